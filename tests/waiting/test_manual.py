"""The examples of docs/waiting.md, against a service that is slow, busy or broken."""

import json
import re
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "waiting.md"


class Disks(BaseHTTPRequestHandler):
    """A disk is ready at the second look. Every other request but a POST is answered with 429."""

    def do_POST(self):
        disk = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        id = str(len(self.server.disks))
        self.server.disks[id] = {**disk, "id": id, "state": "new"}
        self.answer(self.server.create_status, self.server.disks[id])

    def do_GET(self):
        disks, id = self.server.disks, self.path.removeprefix("/disks").strip("/")
        self.server.busy = not self.server.busy
        if self.path == "/forbidden":
            self.answer(403)
        elif self.server.busy:
            self.answer(429)
        elif not id:
            self.answer(200, list(disks.values()))
        elif id not in disks:
            self.answer(404)
        elif self.command == "DELETE":
            self.answer(202, disks.pop(id))
        else:
            shown, disks[id]["state"] = dict(disks[id]), "ready"
            self.server.states.append(shown["state"])
            self.answer(200, shown)

    do_DELETE = do_GET

    def answer(self, status, body=None):
        self.send_response_only(status)
        self.send_header("Location", "/forbidden")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def service(serve_http):
    server = serve_http(Disks, disks={}, states=[], busy=False, create_status=201)
    server.url += "/disks"
    return server


@pytest.fixture
def create(pacenote, service):
    """Runs one iteration of a scenario of the page. Returns the types of its errors."""
    pacenote.plugin("\n\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S)))

    def run(name):
        pacenote.start({"scenario": {name: {"url": service.url}}}, code=None)
        (workload,) = pacenote.last_run().workloads
        assert workload.summary.iterations == 1
        return [group.type for group in workload.summary.errors]

    return run


@pytest.mark.parametrize("name", ["Disks.create", "Disks.create_async"])
def test_a_disk_is_awaited_and_deleted(create, service, name):
    assert create(name) == []
    assert (service.states, service.disks) == (["new", "ready"], {})


@pytest.mark.parametrize("name", ["Disks.create", "Disks.create_async"])
def test_after_a_refusal_a_disk_of_that_name_is_someone_elses(create, service, name):
    service.create_status = 409
    assert create(name) == ["StatusError"]
    assert len(service.disks) == 1


@pytest.mark.parametrize("status", [408, 500, 303])
def test_a_disk_is_found_if_its_request_may_have_landed(create, service, status):
    service.create_status = status
    assert create("Disks.create") == ["StatusError"]
    assert service.disks == {}


def test_a_refusal_after_confirm_keeps_the_entry(pacenote):
    pacenote.plugin("""
        from pathlib import Path
        from pacenote import http, ledger, scenario, waiting

        @ledger.configure(name="thing")
        class Thing(ledger.ResourceKind):
            def delete(self, entry):
                Path("deleted").write_text(entry.id)

        @scenario.configure(name="Things.create")
        class Create(scenario.Scenario):
            def run(self):
                with waiting.creating(self.ledger, "thing") as creation:
                    creation.confirm("7")
                    http.get("no address")
    """)
    pacenote.start({"scenario": {"Things.create": {}}}, code=None)
    (workload,) = pacenote.last_run().workloads
    assert [group.type for group in workload.summary.errors] == ["InvalidRequest"]
    assert (pacenote.folder / "deleted").read_text() == "7"
