"""An HTTP server on one address, whose clients cannot disturb the run."""

import logging
import re
import socket
import threading
from contextlib import suppress
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import WSGIApplication

from pacenote.errors import PacenoteError

LOG = logging.getLogger(__name__)

_ADDRESS = re.compile(r"(?:\[([0-9A-Za-z:.%]+)\]|([\w.-]+)):([0-9]{1,5})", re.ASCII)
_MOST_CONNECTIONS = 32
"""Each takes a thread and a descriptor of the process that runs the task."""


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *args: Any) -> None:
        pass


class Listener(ThreadingMixIn, WSGIServer):
    daemon_threads = True

    def __init__(self, address: str, app: WSGIApplication) -> None:
        found = _ADDRESS.fullmatch(address)
        if not found or int(found[3]) > 65535:
            raise PacenoteError(
                f"{address!r} is not an address for metrics.",
                hint="Write HOST:PORT, such as 127.0.0.1:9464, or 0.0.0.0:9464 for all interfaces.",
            )
        self._connections: set[Any] = set()
        try:
            places = socket.getaddrinfo(found[1] or found[2], found[3], type=socket.SOCK_STREAM)
            # Of a name with both kinds of address, as localhost is, more clients reach IPv4.
            self.address_family, *_, place = min(places, key=lambda each: each[0])
            super().__init__(place, _Handler)  # type: ignore[arg-type]
        except (OSError, UnicodeError) as error:
            raise PacenoteError(
                f"Cannot serve metrics on {address}: {getattr(error, 'strerror', error)}.",
                hint="Name an address of this machine, and a port that is free.",
            ) from None
        self.url = f"http://{address.rpartition(':')[0]}:{self.server_port}/metrics"
        self.set_app(app)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):  # this wakes its thread, which would otherwise poll
            self.socket.shutdown(socket.SHUT_RDWR)
        self.shutdown()
        self.server_close()

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        TCPServer.server_bind(self)  # HTTPServer's would wait for DNS to tell the address's name
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._connections.add(request)
        return len(self._connections) <= _MOST_CONNECTIONS

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        LOG.debug("A request for the metrics failed:", exc_info=True)
