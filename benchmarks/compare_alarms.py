"""How often ``task compare`` raises a false alarm, and how often it catches a 25% slowdown.

Each round runs a workload twice as it is, then once a quarter slower. The first two runs are
compared with each other, and the second with the third, so no two rounds share a run.

    python benchmarks/compare_alarms.py --rounds 40
"""

import argparse
import os
import random
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pacenote import api
from pacenote.reports.compare.comparison import compare

SLOWDOWN = 1.25
SERVICE_SECONDS = 0.02


class Service(BaseHTTPRequestHandler):
    """Answers after a random time around the one in the path, with a long tail."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        time.sleep(float(self.path[1:]) * random.lognormvariate(0, 0.2))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


def workloads(url, factor):
    closed = {"constant": {"times": 500, "concurrency": 5}}
    seconds = SERVICE_SECONDS * factor
    actions = {"actions_num": 3, "sleep_min": seconds / 4, "sleep_max": seconds / 2}
    request = {"url": f"{url}/{seconds}", "method": "GET", "status_code": 200}
    return {
        "sleep": ({"Dummy.dummy_random_action": actions}, closed),
        "sleep-short": ({"Dummy.dummy": {"sleep": 5 * seconds}}, {"serial": {"times": 10}}),
        "http": ({"HttpRequests.check_request": request}, closed),
        "http-fast": (
            {"HttpRequests.check_request": {**request, "url": f"{url}/{seconds / 10}"}},
            closed,
        ),
        "http-rate": ({"HttpRequests.check_request": request}, {"rps": {"rps": 200, "times": 500}}),
    }


def measure(name, url, rounds):
    def run(factor):
        scenario, runner = workloads(url, factor)[name]
        subtask = {"title": name, "scenario": scenario, "runner": runner}
        return api.run_task({"version": 2, "title": name, "subtasks": [subtask]}, workers=1)

    alarms = caught = 0
    for _ in range(rounds):
        first, second, slower = run(1), run(1), run(SLOWDOWN)
        alarms += compare(first, second).verdict != "ok"
        caught += compare(second, slower).verdict == "regression"
        for each in (first, second, slower):
            each.store.close()
    return alarms, caught


def main():
    names = list(workloads("", 1))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--only", choices=names, action="append")
    parser.add_argument("--home", help="keep the runs in this store")
    options = parser.parse_args()
    held = True
    with (
        tempfile.TemporaryDirectory() as home,
        ThreadingHTTPServer(("127.0.0.1", 0), Service) as server,
    ):
        os.environ["PACENOTE_HOME"] = options.home or home
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in options.only or names:
            rounds = options.rounds
            alarms, caught = measure(name, f"http://127.0.0.1:{server.server_port}", rounds)
            print(
                f"{name}: {alarms}/{rounds} false alarms, {caught}/{rounds} slowdowns caught",
                flush=True,
            )
            held &= alarms <= rounds / 20 and caught >= 0.8 * rounds
        server.shutdown()
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
