"""A queue service to test against: ``python -m pacenote_queues.service PORT``."""

import json
import os
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class Service(ThreadingHTTPServer):
    request_queue_size = 128  # the default of 5 drops connections under load

    def __init__(self, api_key: str, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api_key = api_key
        self.queues: dict[str, dict[str, Any]] = {}
        self.lock = threading.Lock()

    def answer(self, method: str, path: str, body: Any) -> tuple[int, Any]:
        for queue in self.queues.values():
            queue["ready"] = time.time() > queue["created"] + 0.2
        match method, path.strip("/").split("/"):
            case "GET", ["queues"]:
                return 200, list(self.queues.values())
            case "POST", ["queues"]:
                queue = {"id": uuid.uuid4().hex, "name": body["name"], "labels": body["labels"]}
                self.queues[queue["id"]] = queue | {"created": time.time(), "messages": []}
                return 202, queue
            case "GET", ["queues", id] if id in self.queues:
                return 200, self.queues[id]
            case "DELETE", ["queues", id] if id in self.queues:
                return 200, self.queues.pop(id)
            case "POST", ["queues", id, "messages"] if id in self.queues:
                if not self.queues[id]["ready"]:
                    return 409, {"error": "The queue is not ready."}
                self.queues[id]["messages"].append(body)
                return 201, body
        return 404, {"error": "There is no such queue."}


class Handler(BaseHTTPRequestHandler):
    server: Service

    def respond(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, content = 401, b'{"error": "The API key is wrong."}'
        if self.headers["X-API-Key"] == self.server.api_key:
            with self.server.lock:
                status, answer = self.server.answer(self.command, self.path, body)
                content = json.dumps(answer).encode()
        self.send_response_only(status)  # send_response would log each request
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = respond


if __name__ == "__main__":
    Service(os.environ["QUEUES_API_KEY"], int(sys.argv[1])).serve_forever()
