"""What is text on the wire is sent as the task wrote it, and a key's secrets stay secret."""

import base64
import json
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from pacenote import api, http

IN_JSON_TOO = ["true", "false", "1.10", "1e3", "1E+3", "-0", "7", "12345678901234567890123"]
TRICKY = [
    *IN_JSON_TOO,
    *("0123", "0189", "12:30", "NO", "on", "True", "0x1F", "0b11", "1_000", "+5", ".5", "1."),
    *("2024-01-02", "2024-01-02T03:04:05Z", ".inf"),
]


def fields(text):
    return parse_qsl(text, keep_blank_values=True)


def query(seen):
    return fields(urlsplit(seen["target"]).query)


@pytest.fixture
def send(run_task, server, tmp_path):
    """Runs a task file whose request has these options, given as text that is JSON or YAML."""

    def run(options, times=1, **more):
        args = f'"url": "{server.url}", "method": "POST", "status_code": 200, {options}'
        runner = f'"runner": {{"type": "serial", "times": {times} }}'
        path = tmp_path / "task"
        path.write_text(f'{{"HttpRequests.check_request": [{{"args": {{ {args} }}, {runner} }}]}}')
        result = run_task(path, **more)
        assert result.passed
        return result

    return run


@pytest.mark.parametrize("values", [TRICKY, IN_JSON_TOO], ids=["yaml", "json"])
def test_every_text_of_a_request(send, server, values):
    named = ", ".join(f'"n{at}": {value}' for at, value in enumerate(values))
    pairs = ", ".join(f"[{value}, [{value}, null]]" for value in values)
    both = f'{{{named}, "gone": null}}'
    send(f'"params": [{pairs}], "data": {both}, "headers": {both}, "cookies": {both}')
    (seen,) = server.seen
    expected = [(f"n{at}", value) for at, value in enumerate(values)]
    assert query(seen) == [(value, value) for value in values]
    assert fields(seen["body"]) == expected
    assert seen["headers"]["cookie"] == "; ".join(map("=".join, expected))
    assert [(name, seen["headers"][name]) for name, _ in expected] == expected
    assert "gone" not in seen["headers"]


def test_keys_anchors_and_merges_beside_a_json_body_that_keeps_its_types(send, server):
    send("json: &all {on: NO, 010: &v 1.10}, params: {<<: *all, again: *v}")
    (seen,) = server.seen
    assert query(seen) == [("on", "NO"), ("010", "1.10"), ("again", "1.10")]
    assert json.loads(seen["body"]) == {"on": False, "010": 1.1}


def test_multipart_fields_and_a_password(send, server):
    run = send("data: {a: 0123}, files: {b: NO, c: [007, 1.10]}, auth: [007, 0123456]")
    (seen,) = server.seen
    for part in ('"a"\r\n\r\n0123\r\n', '"b"\r\n\r\nNO\r\n', 'filename="007"\r\n\r\n1.10\r\n'):
        assert part in seen["body"]
    assert base64.b64decode(seen["headers"]["authorization"][6:]) == b"007:0123456"
    assert run.workloads[0].workload.args["auth"] == ["007", "***"]


@pytest.mark.parametrize("values", [TRICKY, IN_JSON_TOO], ids=["yaml", "json"])
@pytest.mark.parametrize("printed", ["", " | tojson"])
def test_template_arguments(send, server, values, printed):
    args = api.template_args(f'{{"all": [{", ".join(values)}]}}')
    each = "{% for it in all %}{{ it" + printed + " }}, {% endfor %}"
    send('"params": {"each": [' + each + '], "all": {{ all' + printed + " }} }", args=args)
    assert query(server.seen[0]) == [(name, it) for name in ("each", "all") for it in values]


def test_arguments_written_as_a_python_dict(send, server):
    args = api.template_args("{'query': {'v': 1.10, 'on': True, 'off': None}}")
    send("params: {{ query }}", args=args)
    assert server.seen[0]["target"] == "/?v=1.10&on=True"


def test_tojson_within_a_text_is_still_json(send, server):
    args = api.template_args("{body: {smoke: no, n: 010}}")
    send("data: '{{ body | tojson }}', params: {{ body | tojson }}", args=args)
    assert json.loads(server.seen[0]["body"]) == {"smoke": False, "n": 8}
    assert dict(query(server.seen[0])) == {"smoke": "no", "n": "010"}


def test_a_listed_request(run_task, server, tmp_path):
    (tmp_path / "task").write_text(
        "HttpRequests.check_random_request: [args: {status_code: 200, requests: "
        f"[{{url: '{server.url}', method: GET, params: {{zip: 0150}} }}] }}]"
    )
    assert run_task(tmp_path / "task").passed
    assert server.seen[0]["target"] == "/?zip=0150"


def test_values_from_resources(send, server, tmp_path):
    (tmp_path / "rows.csv").write_text("zip\n0150\n")
    (tmp_path / "rows.json").write_text('[{"ok": true, "v": 1.10, "n": [7, false], "no": null}]')
    specs = {
        "zip": "dataset: {path: rows.csv, column: zip}",
        **{name: f"dataset: {{path: rows.json, column: {name} }}" for name in ("ok", "v", "n")},
        "count": "generate: sequence",
        "country": "generate: {choice: [NO]}",
    }
    bound = {name: f"{{$resource: {{ {spec} }} }}" for name, spec in specs.items()}
    params = ", ".join(f"{name}: {value}" for name, value in bound.items())
    row = "{$resource: {dataset: rows.json} }"
    send(f"params: {{ {params} }}, data: {row}, headers: {{ok: {bound['ok']} }}", times=2)
    from_row = [("ok", "true"), ("v", "1.10"), ("n", "7"), ("n", "false")]
    for count, seen in zip("12", server.seen, strict=True):
        assert query(seen) == [("zip", "0150"), *from_row, ("count", count), ("country", "NO")]
        assert fields(seen["body"]) == from_row
        assert seen["headers"]["ok"] == "true"


def test_whole_requests_from_a_dataset(run_task, server, tmp_path):
    row = {"url": server.url, "method": "PUT", "status_code": 200, "json": {"n": 1}}
    (tmp_path / "rows.json").write_text(json.dumps([row | {"params": [["n", 1], ["ok", True]]}]))
    listed = {"$resource": {"dataset": {"path": str(tmp_path / "rows.json"), "order": "exclusive"}}}
    args = {"requests": [listed], "status_code": 500}
    assert run_task({"scenario": {"HttpRequests.check_random_request": args}}).passed
    assert (server.seen[0]["target"], server.seen[0]["body"]) == ("/?n=1&ok=true", '{"n":1}')


def test_it_survives_restart_export_and_import(pacenote, server, tmp_path):
    pacenote.plugin(f"""
        from pacenote import context, http

        @context.configure(name="ask", order=1)
        class Ask(context.Context):
            config: dict[str, str]

            def setup(self):
                http.get("{server.url}", params=self.config)
        """)
    task = f"""
        HttpRequests.check_request:
          - args: {{url: "{server.url}", method: GET, status_code: 200, params: {{a: 0123}} }}
            context: {{ask: {{b: 010}} }}
        """
    pacenote("task", "start", pacenote.write("task.yaml", task))
    pacenote("task", "restart")
    pacenote("task", "report", "--json", "--out", "run.json")
    pacenote("task", "delete", pacenote.last_run().uuid)
    pacenote("task", "import", "--file", "run.json")
    pacenote("task", "restart", pacenote.last_run().uuid)
    assert [seen["target"] for seen in server.seen] == ["/?b=010", "/?a=0123"] * 3


@pytest.mark.parametrize("option", ["params", "data"])
def test_from_python_scalars_go_as_in_requests_and_nesting_is_refused(client, server, option):
    client.post("/", **{option: {"a": True, "b": 1.10, "c": (1, None, b"x"), "d": None}})
    assert "a=True&b=1.1&c=1&c=x" in (server.seen[0]["target"][2:], server.seen[0]["body"])
    for nested in ({"city": "Oslo"}, {}, [[1, 2]], [{"a": 1}]):
        with pytest.raises(http.InvalidRequest, match=r"(?s)'address' holds a.*json"):
            client.post("/", **{option: {"address": nested}})
    assert len(server.seen) == 1


@pytest.mark.parametrize("form", ["pkcs8", "ec -aes128"])
def test_a_pass_phrase_and_a_key_given_as_text_are_masked(pacenote, server, pki, form):
    certificate, phrase = Path(pki.pair[0]).read_text(), "open sesame"
    command = ["openssl", *form.replace("pkcs8", "pkcs8 -topk8").split(), "-in", pki.pair[1]]
    key = subprocess.check_output([*command, "-passout", f"pass:{phrase}"], text=True)
    lookup = {"get": server.url, "name": "a", "cert": [certificate, key, phrase]}
    request = {"url": server.url, "method": "GET", "status_code": 200}
    shown = ""
    for options in (
        {"cert": [certificate, key, phrase, "too many"]},
        {"params": {"a": {"$resource": {"http_lookup": lookup}}}},
        {"cert": [certificate + key, None, phrase], "verify": Path(pki.ca).read_text()},
    ):
        workload = {"scenario": {"HttpRequests.check_request": request | options}}
        shown += pacenote.start(workload, code=None).output
        shown += pacenote("task", "detailed", code=None).output
        shown += pacenote("task", "report", "--json", code=None).output
        shown += repr(pacenote.last_run().workloads)
    files = [each for each in pacenote.home.rglob("*") if each.is_file()]
    shown += "".join(each.read_text("latin-1") for each in files)
    assert pacenote.last_run().workloads[0].workload.args["cert"][1:] == [None, "***"]
    for secret in (phrase, *(line for line in key.splitlines() if len(line) == 64)):
        assert secret not in shown
