"""The examples of the pages on journeys, and on k6 and Locust."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

import grpc
import jsonschema_rs
import pytest
import yaml
from grpc_health.v1 import health, health_pb2_grpc
from websockets.sync.server import serve

from pacenote import api, scenario

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    text = (ROOT / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("code", blocks("docs/journeys.md", "yaml"), ids=lambda code: code[:20])
def test_each_example_passes(run_task, service, code):
    example = yaml.safe_load(code.replace("https://notes.example.com", service.url))
    if isinstance(example, list):
        if "until" in example[0] or "link" in example[-1]:
            service.interfere = lambda request, answer: (
                (200, {"state": "busy"}) if answer[0] == 404 else answer
            )
        example = service.workload(example, {"serial": {"times": 1}})
        example["scenario"]["Http.journey"]["vars"]["marker"] = {"$resource": {"generate": "uuid"}}
    elif "http_users" in example:
        journey = {"Http.journey": {"steps": [{"get": "/echo"}]}}
        example = {"contexts": example, "scenario": journey}
    assert run_task(example).passed
    assert service.log
    assert service.notes == {}


def test_the_python_example_uses_the_logins(pacenote, service):
    pacenote.plugin(*blocks("docs/journeys.md", "python"))
    pacenote.start(service.workload() | {"scenario": {"Notes.who": {}}})
    assert (sum(service.counts.values()), len(service.seen("/me"))) == (3, 6)


def test_the_readme_shows_the_journey_that_init_writes():
    shown = yaml.safe_load(blocks("README.md", "yaml")[0])
    assert shown == yaml.safe_load((ROOT / "src/pacenote/starter/journey.yaml").read_text())


class Tree(TypedDict):
    children: list["Tree"]


def test_an_editor_can_check_a_journey_also_beside_a_recursive_type():
    @scenario.configure(name="Tree.walk")
    class Walk(scenario.Scenario):
        def run(self, tree: Tree): ...

    try:
        validator = jsonschema_rs.validator_for(api.task_schema())
    finally:
        Walk.unregister()
    code = blocks("docs/journeys.md", "yaml")[0]
    assert validator.is_valid(yaml.safe_load(code))
    for right, wrong in [("expect:", "expects:"), ("token_url", "url"), ("201", "2001")]:
        assert not validator.is_valid(yaml.safe_load(code.replace(right, wrong)))


def run_example(pacenote, position, written_port, port):
    page = "docs/coming-from-k6-and-locust.md"
    pacenote.plugin(blocks(page, "python")[position])
    task = blocks(page, "yaml")[position].replace(written_port, str(port))
    pacenote("task", "start", pacenote.write("task.yaml", task), "--workers", 2)
    assert pacenote.last_run().workloads[0].summary.iterations == 100


def test_the_websocket_example_opens_its_sockets_once(pacenote):
    opened = []

    def echo(socket):
        opened.append(socket)
        for message in socket:
            socket.send(message)

    with serve(echo, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        run_example(pacenote, 0, "8765", server.socket.getsockname()[1])
    assert len(opened) == 20


def test_the_grpc_example_has_a_channel_for_each_worker(pacenote):
    peers = set()

    class Health(health.HealthServicer):
        def Check(self, request, context):
            peers.add(context.peer())
            return super().Check(request, context)

    server = grpc.server(ThreadPoolExecutor(4))
    health_pb2_grpc.add_HealthServicer_to_server(Health(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        run_example(pacenote, 1, "50051", port)
    finally:
        server.stop(0)
    assert 1 <= len(peers) <= 2
