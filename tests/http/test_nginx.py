"""Every way against a real server."""

import asyncio
import contextlib
import getpass
import hashlib
import io
import os
import random
import shutil
import socket
import subprocess
from types import SimpleNamespace

import loopback
import pytest
from ways import every_way, on_a_loop, over

from pacenote import http

PROGRAM = shutil.which("nginx", path=f"{os.environ.get('PATH')}:/usr/sbin")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="nginx is not installed")

CONTENT = random.Random(0).randbytes(500_000).hex().encode()
CONFIG = """
daemon off;
master_process off;
user {user};
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{plain};
        listen 127.0.0.1:{h2c} http2;
        listen 127.0.0.1:{tls} ssl http2;
        listen 127.0.0.1:{tls_only} ssl;
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        root .;
        client_max_body_size 8m;
        add_header X-Connection $connection always;
        location / {{ return 200 "$server_protocol $request_method $request_uri"; }}
        keepalive_requests 25;
        location /files/ {{ dav_methods PUT DELETE; gzip on; gzip_types *; }}
        location /small {{ client_max_body_size 1k; }}
        location /drop {{ return 444; }}
        location /moved {{ return 308 /files/moved; }}
    }}
}}
"""


@pytest.fixture(scope="module")
def nginx(tmp_path_factory, pki):
    folder = tmp_path_factory.mktemp("nginx")
    (folder / "files").mkdir()
    (folder / "files/text").write_bytes(CONTENT)
    with contextlib.ExitStack() as stack:
        ports = {
            name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for name in ("plain", "h2c", "tls", "tls_only")
        }
    certificate, key = pki.pair
    config = CONFIG.format(user=getpass.getuser(), certificate=certificate, key=key, **ports)
    (folder / "nginx.conf").write_text(config)
    with subprocess.Popen([PROGRAM, "-p", folder, "-c", "nginx.conf", "-e", "log"]) as process:
        try:
            loopback.wait_until(lambda: process.poll() or (folder / "nginx.pid").exists())
            assert process.poll() is None, (folder / "log").read_text()
            loopback.own_ports.update(ports.values())
            yield SimpleNamespace(**ports)
        finally:
            loopback.own_ports.difference_update(ports.values())
            process.kill()


@pytest.fixture
def client(make_client, server):
    """With a connection that has all of its requests before it."""
    with contextlib.closing(make_client(server.url, pooled=False)) as client:
        yield client


@pytest.fixture
def server(nginx, way):
    port = nginx.tls if way.tls else nginx.h2c if way.http2 else nginx.plain
    return SimpleNamespace(url=f"{'https' if way.tls else 'http'}://127.0.0.1:{port}")


@every_way
def test_every_method_on_one_connection(client, way):
    version, connections = "2" if way.http2 else "1.1", set()
    for method in ("GET", "HEAD", "POST", "PUT", "HEAD", "PATCH", "DELETE", "OPTIONS", "PURGE"):
        for data in (None, b"body"):
            response = client.request(method, "/a b", params={"q": "é"}, data=data)
            line = f"HTTP/{float(version)} {method} /a%20b?q=%C3%A9"
            assert response.text == ("" if method == "HEAD" else line)
            assert response.http_version == version
            connections.add(response.headers["x-connection"])
    assert len(connections) == 1


@every_way
def test_a_file_in_every_form(client):
    plain = {"Accept-Encoding": None}
    packed = client.get("/files/text")
    assert (packed.headers["content-encoding"], packed.content) == ("gzip", CONTENT)
    responses = [
        whole := client.get("/files/text", headers=plain),
        client.head("/files/text"),
        client.get("/files/text", headers={"Range": "bytes=5-9", **plain}),
        client.get("/files/text", headers={"If-None-Match": whole.headers["etag"]}),
        client.get("/files/text", sink=http.DISCARD),
    ]
    assert [(each.status_code, each.content) for each in responses] == [
        (200, CONTENT),
        (200, b""),
        (206, CONTENT[5:10]),
        (304, b""),
        (200, b""),
    ]
    assert responses[-1].streamed == len(CONTENT)
    with client.stream("GET", "/files/text") as download:
        assert b"".join(download) == CONTENT
    assert len({each.headers["x-connection"] for each in (packed, *responses, download)}) == 1


@every_way
def test_uploads_arrive_whole(client):
    chunks = [CONTENT[:1], CONTENT[1:70_000], CONTENT[70_000:]]
    for path, options in (
        ("/files/moved", {"data": CONTENT}),
        ("/files/moved", {"data": iter(chunks)}),
        ("/files/moved", {"data": CONTENT, "headers": {"Expect": "100-continue"}}),
        ("/moved", {"data": io.BytesIO(CONTENT)}),
    ):
        assert client.put(path, **options).status_code == 201
        digest = hashlib.sha256()
        client.get("/files/moved", sink=digest.update, headers={"Accept-Encoding": None})
        assert digest.digest() == hashlib.sha256(CONTENT).digest()
        assert client.delete("/files/moved").status_code == 204


@every_way
def test_refusals_are_answers(client):
    assert client.put("/small", data=CONTENT * 7).status_code == 413
    assert client.put("/files/large", data=iter([CONTENT] * 12)).status_code == 413
    assert client.post("/", data=CONTENT * 7).status_code == 200
    assert client.get("/files/none").status_code == 404
    with pytest.raises(http.ConnectionFailed):
        client.post("/drop")
    assert client.get("/").ok


@every_way
def test_a_limit_on_a_connections_requests_fails_none(client):
    responses = [client.post(f"/{n}", data=b"body") for n in range(60)]
    assert [each.text.split()[2] for each in responses] == [f"/{n}" for n in range(60)]
    assert len({each.headers["x-connection"] for each in responses}) == 3


@on_a_loop
def test_that_limit_fails_none_of_many_users(async_client, runner):
    async def user(number):
        for step in range(30):
            data = [None, b"body", io.BytesIO(b"body")][number % 3]
            path = f"/{number}/{step}"
            assert (await async_client.post(path, data=data)).text.endswith(path)

    async def main():
        await asyncio.gather(*map(user, range(12)))

    runner.run(main())


@over("h2", "shared")
def test_http2_fails_where_only_http1_is_on_offer(make_client, nginx):
    for url in (f"https://127.0.0.1:{nginx.tls_only}", f"http://127.0.0.1:{nginx.plain}"):
        with pytest.raises(http.ConnectionFailed) as caught:
            make_client().get(url)
        assert "HTTP/2" in caught.value.hint
