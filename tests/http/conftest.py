"""Loopback servers, and clients for each way of reaching them. See ``ways.over``."""

import asyncio
import contextlib
import functools
import os
import ssl
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvloop

from pacenote import http
from pacenote._core import masking

sys.path.insert(0, str(Path(__file__).parent))

import loopback
import ways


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
    """A throw-away CA, with a certificate that serves both ends."""
    folder = tmp_path_factory.mktemp("pki")
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    for arguments in (
        f"{new} -subj /CN=ca -keyout ca.key -out ca.pem",
        f"{new} -subj /CN=leaf -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1,IP:::1,DNS:*.shop.test,DNS:*.shop.localhost"
        " -addext basicConstraints=CA:FALSE",
        "pkey -in leaf.key -out locked.key -aes256 -passout pass:open-sesame",
    ):
        subprocess.run(["openssl", *arguments.split()], cwd=folder, check=True, capture_output=True)
    return SimpleNamespace(
        folder=folder,
        ca=str(folder / "ca.pem"),
        pair=(str(folder / "leaf.pem"), str(folder / "leaf.key")),
        locked_key=str(folder / "locked.key"),
    )


@pytest.fixture
def way(request):
    return getattr(request, "param", ways.WAYS[0])


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def server_context(pki):
    @functools.cache
    def make(client_certificate=ssl.CERT_NONE, alpn=("h2", "http/1.1")):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pki.ca)
        context.load_cert_chain(*pki.pair)
        context.verify_mode = client_certificate
        context.sni_callback = lambda secure, name, _: setattr(secure, "asked_for", name)
        if alpn:
            context.set_alpn_protocols(alpn)
        return context

    return make


@pytest.fixture
def start_server(way, server_context, stack):
    def start(tls=way.tls, addresses=("127.0.0.1",), http2=True, **tls_settings):
        server = loopback.Server(server_context(**tls_settings) if tls else None, addresses, http2)
        stack.callback(server.stop)
        return server

    return start


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def proxy(stack):
    stack.callback((proxy := loopback.Proxy()).stop)
    return proxy


@pytest.fixture
def options(way, pki, request):
    """Those that send a request this way."""
    options = {"verify": pki.ca, "http2": way.http2, "timeout": 10}
    if way.proxy:
        options["proxies"] = {"all": request.getfixturevalue("proxy").url}
    return options


@pytest.fixture
def runner(way):
    factory = uvloop.new_event_loop if way.loop == "uvloop" else asyncio.SelectorEventLoop
    complaints = []
    with asyncio.Runner(loop_factory=factory) as runner:
        runner.get_loop().set_exception_handler(lambda loop, context: complaints.append(context))
        yield runner
    assert complaints == []


@pytest.fixture
def make_client(way, options, request):
    kind = http.Client if way.loop == "sync" else ways.awaited(request.getfixturevalue("runner"))
    return functools.partial(kind, **options)


@pytest.fixture
def client(make_client, server):
    return make_client(server.url)


@pytest.fixture
def async_client(options, server):
    """For a test that runs its own coroutine with ``runner``."""
    return http.AsyncClient(server.url, **options)
