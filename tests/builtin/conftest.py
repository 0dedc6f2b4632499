import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        server = self.server
        with server.lock:
            now = time.time()
            server.busy += 1
            server.arrivals.append(now)
            server.levels.append(server.busy)
            # One queue, served at a fixed pace by the clock, so that CPU noise leaves it alone.
            server.free_at = max(server.free_at, now) + 1 / server.capacity
            done_at = max(server.free_at, now + server.seconds)
        time.sleep(max(done_at - time.time(), 0))
        with server.lock:
            server.busy -= 1
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


class Target(ThreadingHTTPServer):
    """Logs when each request arrives, and how many are then under way."""

    request_queue_size = 512
    capacity = float("inf")
    seconds = busy = free_at = 0

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.lock, self.arrivals, self.levels = threading.Lock(), [], []
        url = f"http://127.0.0.1:{self.server_port}/"
        self.scenario = {
            "HttpRequests.check_request": {"url": url, "method": "GET", "status_code": 200}
        }


@pytest.fixture
def target():
    with Target() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_each(run_task):
    """Run some workloads as one task, whose workers they share."""

    def run(*workloads, **options):
        subtask = {"title": "each", "workloads": list(workloads)}
        return run_task({"version": 2, "title": "each", "subtasks": [subtask]}, **options)

    return run
