"""How often ``task compare`` raises a false alarm, and how often it catches a regression.

Each round runs a workload twice as it is, then once with each fault. The first two runs are
compared with each other, and the second with each of the others, so no two rounds share a run.
Any verdict but "ok" is an alarm, and only "regression" is a catch.

    python benchmarks/compare_alarms.py --rounds 40
"""

import argparse
import itertools
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pacenote import api

SLOWDOWN = 1.25
SERVICE_SECONDS = 0.02
REQUESTS = 500
HICCUP_SECONDS = 0.3

# By how far the run is: how many times slower the service answers, and with what status.
FAULTS = {
    "none": lambda at: (1, 200),
    "cold start": lambda at: (1 if at else 50, 200),
    "hiccup": lambda at: (1, 200),
    "25% slower": lambda at: (SLOWDOWN, 200),
    "first 10% five times slower": lambda at: (5 if at < 0.1 else 1, 200),
    "middle 5% ten times slower": lambda at: (10 if 0.5 <= at < 0.55 else 1, 200),
    "last 50% twice as slow": lambda at: (2 if at >= 0.5 else 1, 200),
    "outage in 5%": lambda at: (1, 503 if 0.5 <= at < 0.55 else 200),
    "drift to twice as slow": lambda at: (1 + at, 200),
}
HARMLESS = ("none", "cold start", "hiccup")
WITH_EVERY_FAULT = ("http", "http-rate")


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def begin(self, fault):
        self.fault, self.numbers, self.frozen_until = fault, itertools.count(), 0


class Service(BaseHTTPRequestHandler):
    """Answers after a random time around the one in the path, with a long tail."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        server = self.server
        number = next(server.numbers)
        if server.fault == "hiccup" and number == REQUESTS // 2:
            server.frozen_until = time.monotonic() + HICCUP_SECONDS
        factor, status = FAULTS[server.fault](number / REQUESTS)
        time.sleep(factor * float(self.path[1:]) * random.lognormvariate(0, 0.2))
        time.sleep(max(server.frozen_until - time.monotonic(), 0))
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


def workloads(url, factor):
    """:param factor: for those that sleep, and so have no service to slow them"""
    closed = {"constant": {"times": REQUESTS, "concurrency": 5}}
    seconds = SERVICE_SECONDS * factor
    actions = {"actions_num": 3, "sleep_min": seconds / 4, "sleep_max": seconds / 2}

    def request(seconds):
        args = {"url": f"{url}/{seconds}", "method": "GET", "status_code": 200}
        return {"HttpRequests.check_request": args}

    return {
        "sleep": ({"Dummy.dummy_random_action": actions}, closed),
        "sleep-short": ({"Dummy.dummy": {"sleep": 5 * seconds}}, {"serial": {"times": 10}}),
        "http": (request(SERVICE_SECONDS), closed),
        "http-fast": (request(SERVICE_SECONDS / 10), closed),
        "http-rate": (request(SERVICE_SECONDS), {"rps": {"rps": 200, "times": REQUESTS}}),
    }


def measure(name, server, rounds):
    """For each fault, how often each verdict was given."""

    def run(fault):
        server.begin(fault)
        url = f"http://127.0.0.1:{server.server_port}"
        scenario, runner = workloads(url, FAULTS[fault](0)[0])[name]
        # An outage is for the comparison to find, and not for the SLA.
        subtask = {"title": name, "scenario": scenario, "runner": runner}
        subtask["sla"] = {"failure_rate": {"max": 100}}
        task = {"version": 2, "title": f"{name}: {fault}", "subtasks": [subtask]}
        done = api.run_task(task, workers=1)
        if not done.passed:
            sys.exit(f"{task['title']} did not run: {done.workloads[0].criteria}")
        done.close()
        return done.uuid

    faults = list(FAULTS) if name in WITH_EVERY_FAULT else ["none", "25% slower"]
    verdicts = {fault: Counter() for fault in faults}
    for _ in range(rounds):
        first, second = run("none"), run("none")
        verdicts["none"][api.compare(first, second).verdict] += 1
        for fault in faults[1:]:
            verdicts[fault][api.compare(second, run(fault)).verdict] += 1
    return verdicts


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
        Server(("127.0.0.1", 0), Service) as server,
    ):
        os.environ["PACENOTE_HOME"] = options.home or home
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in options.only or names:
            rounds = options.rounds
            for fault, verdicts in measure(name, server, rounds).items():
                if fault in HARMLESS:
                    count, what = rounds - verdicts["ok"], "false alarms"
                    held &= count <= rounds / 20
                else:
                    count, what = verdicts["regression"], "caught"
                    held &= count >= 0.8 * rounds
                unsure = f"{verdicts['inconclusive']} inconclusive"
                print(f"{name}, {fault}: {count}/{rounds} {what} ({unsure})", flush=True)
        server.shutdown()
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
