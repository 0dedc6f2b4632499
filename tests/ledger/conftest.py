import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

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
def service(serve_http, monkeypatch):
    """A server at ``$THINGS``, whose ``things`` are the paths that were put and not deleted."""
    events = {name: threading.Event() for name in ("asked", "landed", "overtaken")}
    server = serve_http(Things, things=set(), **events)
    monkeypatch.setenv("THINGS", server.url)
    return server
