import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Things(BaseHTTPRequestHandler):
    """A PUT below /slow lands only after a DELETE of it has been answered, or after 2 s."""

    def answer(self):
        things, status = self.server.things, 200
        if self.command == "PUT":
            self.server.asked.set()
            if self.path.startswith("/slow"):
                self.server.overtaken.wait(2)
            things.add(self.path)
            self.server.landed.set()
        elif self.command == "DELETE":
            status = 200 if self.path in things else 404
            things.discard(self.path)
            self.server.overtaken.set()
        with suppress(OSError):  # the client may have given up
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(" ".join(things).encode())

    do_GET = do_PUT = do_DELETE = answer


@pytest.fixture
def service(monkeypatch):
    """A server at ``$THINGS``, whose ``things`` are the paths that were put and not deleted."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Things) as server:
        server.things = set()
        server.asked, server.landed, server.overtaken = (threading.Event() for _ in range(3))
        monkeypatch.setenv("THINGS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
