"""Plants a secret and markup by every route, and searches all that is printed or stored."""

import base64
import csv
import html.parser
import io
import json
import re
import sqlite3
import stat
import xml.etree.ElementTree as ElementTree
import zlib
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import msgspec
import pytest

PLUGINS = {"PACENOTE_PLUGIN_PATHS": str(Path(__file__).with_name("careless.py"))}
# Every secret starts with "hush", but for the password of digits.
SECRET = re.compile(r".{,60}(?:hush|90817263).{,20}")
MARKUP = "</script><planted onload=x>]]>\x1b[31m\u202e"
SETTINGS = {"SHOP_TOKEN": "hush-variable-1", "KEPT": "hush-kept-1", **PLUGINS}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        body = f"{self.path}\n{self.headers}{MARKUP}".encode()
        self.send_response(403, self.path)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def mirror(serve_http):
    """The address of a server that refuses each request, and repeats it."""
    return serve_http(Mirror).url.removeprefix("http://")


def planted_task(address):
    request = {
        "url": f"http://{address}/a?page=1&token=hush-query-1",
        "params": {"api_key": "hush-param-1"},
        "headers": {"X-Auth-Token": "hush-header-1"},
        "cookies": {"session_id": "hush-cookie-1"},
        "auth": ["ann", "hush-basic-1"],
    }
    linked = {
        "url": f"http://ann:hush-url-1@{address}/",
        "params": [["access_token", "hush-pair-1"]],
        "headers": {"Cookie": "a=hush-crumb-1; b=hush-crumb-2"},
    }
    args = {
        "markup": MARKUP,
        "link": "https://ann:hush@at-1@example.test/?sig=hush-signed-1",
        "kept": {"$resource": {"secret": {"env": "KEPT"}}},
        "filed": {"$resource": {"secret": {"file": "key.txt"}}},
        "row": {"$resource": {"dataset": "users.csv"}},
        "password": {"$resource": {"dataset": {"path": "words.csv", "column": "word"}}},
        "found": {"$resource": {"echo": {"token": "hush-spec-1"}}},
        "adminPass": "hush",
        "db_password": 90817263,
        "tokens": ["hush-list-1", 'hush "é" \\ 2'],
        "secrets": {"db": "hush-dict-1", "more": [{"deep": "hush-dict-2"}]},
        "headers": {"Authorization": "Bearer hush-bearer-1"},
        "form": "user=ann&password=hush-form-1",
        "body": '{"token": "hush-json-1"}',
        "given": "{{ password }}",
        "source_token": "hush-in-source-1",
    }
    command = "sh -c 'echo $*; echo $* >&2; exit 1' - --password=hush-flag-1 --token hush-flag-2"
    trigger = {"event": {"unit": "iteration", "at": [1]}}
    text = f"{MARKUP} hush-list-1"
    careless = {
        "scenario": {"Careless.run": args},
        "description": text,
        "contexts": {"careless": {"password": "hush-context-1", "markup": MARKUP}},
        "runner": {"careless": {"token": "hush-runner-1"}},
        "sla": {"careless": {"token": "hush-sla-1", "markup": MARKUP}},
        "hooks": [
            {"description": text, "action": action, "trigger": trigger}
            for action in ({"careless": {"secret": "hush-hook-1"}}, {"sys_call": command})
        ],
    }
    checked = {**request, "method": "GET", "status_code": 200}
    workloads = [
        careless,
        {"scenario": {"Careless.answer": request}},
        {"scenario": {"Careless.answer": linked}},
        {"scenario": {"HttpRequests.check_request": checked}},
        {"scenario": {"Dummy.dummy": {}}, "contexts": {"broken": None}},
    ]
    about = {"title": f"={text}", "description": text, "tags": ["hush-list-1", MARKUP]}
    return {"version": 2, **about, "subtasks": [{**about, "workloads": workloads}]}


def unpacked(value):
    """Each text in a stored value, however it is packed or compressed."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from unpacked(item)
    elif isinstance(value, bytes):
        yield value.decode(errors="replace")
        with suppress(zlib.error):
            yield from unpacked(zlib.decompress(value))
        with suppress(msgspec.DecodeError, UnicodeError):
            yield from unpacked(msgspec.msgpack.decode(value))
    else:
        yield str(value)


def stored(home):
    """All that is in the home folder, but for the envs, which must keep their credentials."""
    files = [path for path in home.rglob("*") if path.is_file() and path.parent.name != "envs"]
    found = {path.name: path.read_bytes().decode(errors="replace") for path in files}
    with closing(sqlite3.connect(home / "results.sqlite")) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            found[table] = "\n".join(
                unpacked(database.execute(f"SELECT * FROM {table}").fetchall())
            )
    return found


def leaks(texts):
    basic = [base64.b64encode(each).decode() for each in (b"ann:hush-basic-1", b"ann:hush-url-1")]
    found = {
        name: [
            *(SECRET.findall(text)[:3] if "hush" in text or "90817263" in text else ()),
            *(each for each in basic if each in text),
        ]
        for name, text in texts.items()
    }
    return {name: quotes for name, quotes in found.items() if quotes}


def tags_of(page):
    tags = set()
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.feed(page)
    return tags


@pytest.mark.timeout(400)
def test_nothing_that_is_planted_gets_out(pacenote, home, mirror):
    shown = {}

    def run(line, *more, code=0):
        done = pacenote(*line.split(), *more, code=code, env=SETTINGS)
        shown[line] = done.output
        return done.stdout

    shop = {"password": "hush-cloud-1", "url": "https://ann:hush-cloud-2@example.test"}
    spec = {"!description": "hush-cloud-1", "!extras": {"token": "hush-extra-1"}, "shop": shop}
    pacenote.write("env.json", json.dumps(spec))
    pacenote.write("key.txt", "hush-file-1\n")
    pacenote.write("users.csv", "name,password\nann,hush-row-1\nbob,hush-row-2\n")
    pacenote.write("words.csv", "word\nhush-column-1\nhush-column-2\n")
    pacenote.write("task.json", planted_task(mirror))
    given = ("--task-args", "password=hush-given-1")

    run("--debug env create --name shop --spec env.json")
    # While another connection is open, the write-ahead log stays, and is searched too.
    run("db create")
    with closing(sqlite3.connect(home / "results.sqlite")) as reader:
        reader.execute("SELECT * FROM tasks").fetchall()
        run("task resolve task.json", *given)
        run("task resolve --json task.json", *given)
        run("task start task.json --tag one hush-given-1", *given, code=2)
        run("--debug task start task.json --tag two", *given, code=2)
        kept = stored(home)
    for line in (
        *("task list", "task list --json", "task detailed --tracebacks --iterations-data"),
        *("task detailed --json", "task sla-check", "task sla-check --json", "task results"),
        *("task cleanup --dry-run", "--debug task cleanup", "task restart --no-use"),
        *("task compare one two", "task compare one two --markdown", "task compare one two --json"),
        *("env list", "env list --json", "env show", "env show --json", "env check", "env info"),
        *("env cleanup", "deployment config", "deployment show"),
    ):
        run(line, code=None)
        assert "Usage:" not in shown[line]
    pages = [
        run(f"task {line}", code=None) for line in ("report", "trends", "compare one two --html")
    ]
    exported = {
        kind: run(f"task export --type {kind}")
        for kind in ("json", "junit-xml", "csv", "openmetrics")
    }

    assert not (found := leaks(shown)), json.dumps(found, indent=1)
    assert leaks(kept) == {}
    assert leaks(stored(home)) == {}
    # The routes were taken, and the search reads what they lead to.
    assert kept["results.sqlite-wal"]
    assert "refused" in kept["batches"] and "***" in kept["batches"]
    for words in ("printed", "logged", "X-Auth-Token: ***", "Left behind", "Cannot set up"):
        assert words in shown["task start task.json --tag one hush-given-1"]

    for page in pages:
        assert "planted" in page
        assert "planted" not in tags_of(page)
    assert "planted" not in tags_of(shown["task compare one two --markdown"].replace("\\<", ""))
    assert "planted" not in {
        each.tag for each in ElementTree.fromstring(exported["junit-xml"]).iter()
    }
    cells = [cell for row in csv.reader(io.StringIO(exported["csv"])) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]
    assert [line for line, text in shown.items() if "\x1b" in text and "export" not in line] == []

    private = [home, *home.glob("results.sqlite*"), *(home / "envs").iterdir(), home / "envs"]
    assert [path for path in private if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


LONG = "hush-" + "0123456789" * 8
MISTAKES = {
    "yaml": "Dummy.dummy:\n- args: {password: hush-1234: [}\n",
    "json": '{"Dummy.dummy": [{"args": {"password": "hush-1234" "a": 1}}]}',
    "repeated": "Dummy.dummy:\n- args: {token: hush-1234, token: hush-5678}\n",
    "template": "Dummy.dummy: {{ {}[password] }}",
    "included": "{% include password %}",
    "rendered": "Dummy.dummy:\n- args: {a: {{ password }}: [}\n",
    "structure": "Dummy.dummy:\n- runner: {{ password }}\n  password: hush-1234",
    "schema": f"Dummy.dummy:\n- args: {{sleep: {LONG}, token: {LONG}}}",
    "url": "Dummy.dummy:\n- args: {sleep: 'http://a:hush-1234@h/?token=hush-5678'}",
    "request": "HttpRequests.check_request:\n- args: {url: 'ht://a:hush/1@h', method: GET, "
    "status_code: 200, auth: [a, hush-1234, hush-5678]}",
    "validator": "Careless.refused:\n- args: {secrets: {a: hush-1234}, b: {{ password }} }",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_refusal_repeats_no_secret(pacenote, mistake):
    pacenote.write("task.yaml", MISTAKES[mistake])
    words = ("--debug", "task", "validate", "task.yaml", "--task-args", "password=hush-given-1")
    done = pacenote(*words, code=None, env=PLUGINS)
    assert done.returncode in (113, 114, 117), done.output
    assert leaks({"output": done.output}) == {}


def test_other_broken_input_repeats_no_secret(pacenote):
    pacenote.write("a.conf", "password = hush-1234\n")
    pacenote.write("env.yaml", "shop: [{password: hush-1234}]\n")
    lines = (
        "--config-file a.conf task list",
        "env create --name a --spec env.yaml",
        "task validate env.yaml --task-args {password:hush-1234,[",
    )
    shown = {line: pacenote("--debug", *line.split(), code=None, env=PLUGINS) for line in lines}
    assert all(done.returncode for done in shown.values())
    assert leaks({line: done.output for line, done in shown.items()}) == {}


def test_an_imported_report_is_stored_without_its_secrets(pacenote, home):
    pacenote.plugin(
        """
        from pacenote import atomic, context, scenario

        @context.configure(name="timed", order=1)
        class Timed(context.Context):
            def setup(self):
                with atomic.ActionTimer(self, "PLANTED"):
                    pass

        @scenario.configure(name="Test.run")
        class Run(scenario.Scenario):
            def run(self, key):
                self.add_output(complete={"title": key, "chart_plugin": "TextArea", "data": [key]})
                with atomic.ActionTimer(self, key):
                    raise ValueError(key)
        """
    )
    about = {"title": "PLANTED", "description": "PLANTED", "tags": ["PLANTED"]}
    workload = {"scenario": {"Test.run": {"key": "PLANTED"}}, "contexts": {"timed": None}}
    pacenote.start({"version": 2, **about, "subtasks": [{**about, **workload}]}, code=2)
    report = pacenote("task", "report", "--json").stdout
    pacenote.write("in.json", report.replace('"key"', '"token"').replace("PLANTED", "hush-old-1"))
    other = {"PACENOTE_HOME": str(home / "other")}
    shown = pacenote("task", "import", "in.json", env=other).output
    page = pacenote("task", "report", "in.json", env=other).output
    kept = stored(home / "other")
    assert "***" in kept["batches"]
    assert leaks({"import": shown, "page": page, **kept}) == {}


@pytest.mark.parametrize("password", ["admin", "1", "Dummy", "administrator"])
def test_a_weak_password_alters_no_name_id_or_figure(pacenote, password):
    pacenote.plugin(
        """
        from pacenote import atomic, context, ledger, scenario, types

        @types.configure(name="thing")
        class Thing(types.ResourceType):
            def pre_process(self, *, resource_spec, config, output_type):
                self.report(types.Match(id=resource_spec["id"], name=resource_spec["id"]))
                return resource_spec["id"]

        @ledger.configure(name="stuck")
        class Stuck(ledger.ResourceKind):
            def delete(self, entry):
                raise OSError("1 of 1 tries failed")

        @context.configure(name="admin", order=1)
        class Admin(context.Context):
            def setup(self):
                pass

        @scenario.configure(name="Dummy.admin")
        class Run(scenario.Scenario):
            def run(self, password, thing):
                self.ledger.intend("stuck", thing, id=thing, owner=thing)
                with atomic.ActionTimer(self, thing):
                    raise ValueError(f"wrong password: {password}")
        """
    )
    args = {"password": password, "thing": {"$resource": {"thing": {"id": password}}}}
    sla = {"max_avg_duration_per_atomic": {password: 100}}
    task = {"Dummy.admin": [{"args": args, "context": {"admin": None}, "sla": sla}]}
    printed = pacenote.start(task, "--tag", password, code=2).output

    run = pacenote.last_run()
    (result,) = run.workloads
    assert run.task.tags == (password,)
    assert run.task.subtasks[0].title == result.workload.scenario == "Dummy.admin"
    assert result.workload.args == {**args, "password": "***"}
    assert [each.name for each in result.contexts] == ["admin@default"]
    assert [each.path for each in result.summary.actions] == [(password,)]
    assert [(each.id, each.name) for each in result.resolutions[0].matches] == [(password,) * 2]
    for entry in (result.leftovers[0].entry, *run.store.ledger.of_task(run.uuid)):
        assert (entry.id, entry.name, entry.data) == (password, password, {"owner": password})
    assert "***" not in "".join(each.detail for each in result.criteria)
    assert result.summary.errors[0].messages == (("wrong password: ***", 1),)
    for text in ("Dummy.admin", run.uuid, "1 of 1 iterations failed", "1 of 1 tries failed"):
        assert text in printed
