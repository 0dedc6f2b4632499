"""Real loopback servers for the HTTP client, and one way to call either client."""

import asyncio
import hashlib
import json
import os
import select
import socket
import ssl
import subprocess
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
import uvloop

from pacenote import http
from pacenote._core import masking


class Handler(BaseHTTPRequestHandler):
    """Each ``on_NAME`` method answers the path ``/NAME``. Any other path echoes the request."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def body_chunks(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        left = int(self.headers.get("Content-Length", 0))
        while left and (chunk := self.rfile.read(min(left, 1 << 16))):
            left -= len(chunk)
            yield chunk

    def serve(self):
        digest, size, start = hashlib.sha256(), 0, b""
        for chunk in self.body_chunks():
            digest.update(chunk)
            size += len(chunk)
            start = start or chunk
        self.seen = {
            "method": self.command,
            "target": self.path,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "body": start.decode("latin-1"),
            "size": size,
            "sha256": digest.hexdigest(),
            "port": self.client_address[1],
        }
        if isinstance(self.connection, ssl.SSLSocket):
            self.seen["certificate"] = bool(self.connection.getpeercert())
        self.server.seen.append(self.seen)
        url = urlsplit(self.path)
        if action := getattr(self, f"on_{url.path[1:]}", None):
            action(**dict(parse_qsl(url.query)))
        else:
            self.on_echo()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def do_CONNECT(self):
        self.server.seen.append({"method": "CONNECT", "target": self.path})
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", int(self.path.split(":")[1]))) as far:
            self.wfile.write(b"HTTP/1.1 200 Tunnel\r\nX-Proxy: yes\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (end := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[end].sendall(data)

    def answer(self, status=200, body=b"", headers=(), length=None):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", length or len(body))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def on_echo(self, **query):
        self.answer(body=json.dumps(self.seen).encode())

    def on_status(self, code, **query):
        self.answer(int(code), b"the details")

    def on_redirect(self, to, code=302, cookie=None):
        cookies = [("Set-Cookie", cookie)] if cookie else []
        self.answer(int(code), b"moved", [("Location", to), *cookies])

    def on_loop(self):
        self.on_redirect("/loop")

    def on_login(self):
        self.answer(headers=[("Set-Cookie", "session=alice; Path=/"), ("set-cookie", "b=2")])

    def on_gzip(self, times=1):
        packer = zlib.compressobj(wbits=31)
        body = b"".join(packer.compress(b"z" * 100_000) for _ in range(int(times)))
        self.answer(body=body + packer.flush(), headers=[("Content-Encoding", "gzip")])

    def on_latin(self):
        self.answer(body=b"caf\xe9", headers=[("Content-Type", "text/plain; charset=ISO-8859-1")])

    def on_big(self, megabytes):
        self.answer(length=int(megabytes) << 20)
        for index in range(int(megabytes)):
            self.wfile.write(bytes([index % 256]) * (1 << 20))

    def on_cut(self):
        self.answer(body=b"half" * 1_000_000, length=8_000_000)
        self.close_connection = True

    def on_drop(self):
        self.close_connection = True

    def on_drop_if_reused(self):
        if sum(seen["port"] == self.seen["port"] for seen in self.server.seen) > 1:
            self.on_drop()
        else:
            self.on_echo()

    def on_close_when_idle(self):
        self.answer()
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)
        self.server.closed.set()

    def on_hang(self):
        self.server.hanging.set()
        self.server.release.wait(60)
        self.on_echo()

    def on_stall(self):
        self.answer(length=4)
        self.server.release.wait(60)
        self.wfile.write(b"late")

    def on_trickle(self, count, pause):
        self.answer(length=int(count))
        for _ in range(int(count)):
            self.server.release.wait(float(pause))
            self.wfile.write(b".")


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.seen = []
        self.hanging, self.release, self.closed = (threading.Event() for _ in range(3))
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients that hang up are part of the tests."""


@pytest.fixture(autouse=True)
def own_redactor():
    """A password that is sent outside any run would be masked in every later test."""
    with masking.new_run():
        yield


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle")) or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    """A throw-away CA, with a certificate for 127.0.0.1 that serves both ends."""
    folder = tmp_path_factory.mktemp("pki")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for arguments in (
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=leaf -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {arguments}".split(), cwd=folder, check=True, capture_output=True)
    return SimpleNamespace(
        ca=str(folder / "ca.pem"), pair=(str(folder / "leaf.pem"), str(folder / "leaf.key"))
    )


@pytest.fixture
def start_server(request):
    servers = []

    def start(tls=False, client_certificate=ssl.CERT_NONE):
        context = None
        if tls:
            pki = request.getfixturevalue("pki")
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pki.ca)
            context.load_cert_chain(*pki.pair)
            context.verify_mode = client_certificate
        servers.append(Server(context))
        return servers[-1]

    yield start
    for server in servers:
        server.release.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture(params=["sync", "async"])
def make_client(request):
    """Makes a ``Client``, or an ``AsyncClient`` whose calls are awaited for the test."""
    if request.param == "sync":
        yield http.Client
        return
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:

        class Awaited(http.AsyncClient):
            def request(self, *args, **options):
                return runner.run(super().request(*args, **options))

        yield Awaited


@pytest.fixture
def client(make_client, server):
    return make_client(server.url)
