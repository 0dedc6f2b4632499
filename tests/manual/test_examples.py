"""The manual's examples do what its pages say, and its links lead somewhere."""

import os
import re
import subprocess
import textwrap
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "lab/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    found = BLOCK.findall((ROOT / "docs" / page).read_text())
    return [code for language, code in found if language in languages]


def save(pacenote, code):
    """Write an example to the file that its first line names."""
    return pacenote.write(code.split()[1], code)


def shell(pacenote, script):
    env = {**os.environ, "PATH": f"{Path(pacenote.program).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=pacenote.folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Shop(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, body))
        self.send_response_only(200)
        self.end_headers()

    do_GET = do_POST = answer


@pytest.fixture
def shop(serve_http):
    return serve_http(Shop, seen=[])


def test_the_task_files_run(pacenote):
    for code in blocks("task-files.md", "yaml"):
        save(pacenote, code)
    output = shell(pacenote, "".join(blocks("task-files.md", "sh")))
    assert re.findall(r"^PASSED  (\d) workload", output, re.MULTILINE) == ["1", "1", "3", "2"]
    assert [each.summary.iterations for each in pacenote.last_run().workloads] == [20, 20]


def test_the_mix_has_its_shares(pacenote):
    save(pacenote, *blocks("mixes.md", "yaml"))
    assert "PASS  max_percentiles (pay)" in shell(pacenote, *blocks("mixes.md", "sh"))
    summaries = pacenote.last_run().workloads[0].entry_summaries
    assert [each.iterations for each in summaries] == [160, 30, 10]


def test_the_mistakes_are_reported_as_shown(pacenote):
    save(pacenote, *blocks("task-files.md", "json"))
    (session,) = blocks("task-files.md", "console")
    command, shown = session.split("\n", 1)
    assert shown in pacenote(*command.split()[2:], code=113).stderr


@pytest.mark.parametrize(
    ("sla", "code"), [({}, 2), ({"max_avg_duration": 60}, 2), ({"failure_rate": {"max": 1}}, 0)]
)
def test_only_failure_rate_allows_a_failed_iteration(pacenote, sla, code):
    scenario = {"Dummy.failure": {"sleep": 0, "from_iteration": 1, "to_iteration": 1}}
    workload = {"scenario": scenario, "runner": {"serial": {"times": 100}}, "sla": sla}
    pacenote.start(workload, code=code)
    assert pacenote.last_run().workloads[0].summary.failed == 1


def test_the_first_commands_run_and_leave_nothing(pacenote):
    shell(pacenote, blocks("commands.md", "sh")[0] + blocks("cleanup.md", "sh")[0])
    assert "Library.read_and_copy" in (pacenote.folder / "report.html").read_text()


def test_the_ledgers_example_is_the_demos_code():
    (example,) = blocks("cleanup.md", "python")
    demo = (ROOT / "src/pacenote/starter/library.py").read_text()
    assert textwrap.indent(example, " " * 8) in demo


def test_a_link_named_rally_runs_a_task(pacenote):
    pacenote.write("my-task.yaml", "Dummy.dummy: [{}]")
    script = "mkdir -p ~/.local/bin; PATH=~/.local/bin:$PATH\n"
    output = shell(pacenote, script + blocks("coming-from-rally.md", "sh")[0])
    assert "\trally task report " in output


def test_the_http_examples_send_their_requests(pacenote, shop):
    (task,) = blocks("http-client.md", "yaml")
    pacenote("task", "start", save(pacenote, task.replace("http://127.0.0.1:8000", shop.url)))
    pacenote.plugin(blocks("http-client.md", "python")[0])
    pacenote.start({"scenario": {"Shop.order": {"url": shop.url, "token": "t0ken"}}})
    assert shop.seen == [("GET", "/", b"")] * 100 + [("POST", "/orders", b'{"item":7}')]


def test_a_plugins_files_must_exist(pacenote):
    pacenote.plugin(*blocks("several-machines.md", "python"))
    workload = {"scenario": {"Orders.read": {}}}
    assert "'orders/*.json' in its WORKER_FILES" in pacenote.start(workload, code=114).stderr
    pacenote.write(pacenote.home / "plugins/orders/first.json", "{}")
    pacenote.start(workload)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_between_pages_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]+\.md)?(?:#([\w-]+))?\)", BLOCK.sub("", page.read_text()))
    broken = []
    for path, anchor in set(links):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
