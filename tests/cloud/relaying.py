"""A server that stands between a run and the lab."""

import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler

PORTS = {"keystone": 15000, "neutron": 15696, "nova": 15774}
PORTS |= {"heat": 15004, "swift": 15080, "designate": 15001, "barbican": 15311, "watcher": 15322}


class Relay(BaseHTTPRequestHandler):
    """Serves the lab's services under path prefixes. The server's ``meddle`` may interfere."""

    def relay(self):
        _, service, path = self.path.split("/", 2)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def forward():
            upstream = HTTPConnection("127.0.0.1", PORTS[service], timeout=60)
            upstream.request(self.command, f"/{path}", body, dict(self.headers))
            response = upstream.getresponse()
            answer = response.status, dict(response.headers), response.read()
            upstream.close()
            return answer

        request = f"{self.command} {self.path.partition('?')[0]}"
        self.server.seen.append((request, time.monotonic()))
        self.server.body = body
        if answer := self.server.meddle(request, forward):
            status, headers, content = answer
            self.send_response(status)
            for name, value in headers.items():
                if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *args):
        pass
