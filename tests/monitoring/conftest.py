"""A mix that sends requests, and whose progress a test controls through files."""

from http.server import BaseHTTPRequestHandler

import pytest

PLUGINS = """
    import time
    from pathlib import Path

    from pacenote import atomic, http, scenario


    def pass_gates(number):
        while Path(f"gate-{number}").exists():
            time.sleep(0.01)


    @scenario.configure(name="Shop.visit")
    class Visit(scenario.Scenario):
        def run(self, url: str, status: int):
            pass_gates(self.context["iteration"])
            with atomic.ActionTimer(self, 'say "hi" \\\\ é'), http.Client() as client:
                assert client.get(f"{url}/items/{status}").status_code == 200
"""


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(int(self.path.rpartition("/")[2]))
        self.end_headers()


@pytest.fixture
def visits(pacenote, serve_http):
    """The file of a task of 40 iterations. The Nth waits while the file gate-N exists."""
    pacenote.plugin(PLUGINS)
    url = serve_http(Shop).url
    mix = [
        {"name": name, "weight": weight, "scenario": {"Shop.visit": {"url": url, "status": n}}}
        for name, weight, n in (("browse", 3, 200), ("buy", 1, 503))
    ]
    workload = {"title": "shop", "mix": mix, "runner": {"rps": {"rps": 40, "times": 40}}}
    return pacenote.write("task.json", {"version": 2, "title": "t", "subtasks": [workload]})
