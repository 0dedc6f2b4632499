"""The target of the HTTP benchmarks: nginx on loopback, on a core of its own."""

import contextlib
import resource
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import peers
from meter import SERVER_CORE, Unsound

from pacenote import http

TOKEN = "5f2b8c1e9a7d4e06b3c8f1a2d9e74b60"
HEADERS = {f"X-Field-{number}": f"value-{number}-of-a-usual-length" for number in range(30)}
"""What /headers asks for, and answers with."""

_COOKIES = ("session", "csrf", "basket", "visitor", "region")
# Each place refuses a request that skipped its part of the work, such as a cookie or the proxy.
_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 16000; multi_accept on; }}
http {{
    access_log off;
    keepalive_requests 1000000000;
    default_type application/json;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    ssl_protocols TLSv1.3;
    limit_req_zone $connection zone=slow:16m rate=20r/m;
    {temporary_folders}
    server {{
        listen 127.0.0.1:{plain} backlog=16000;
        listen 127.0.0.1:{tls} ssl;
        location / {{ return 200 '{{"status": "ok"}}'; }}
        location /files/ {{ root .; sendfile on; gzip_static on; }}
        location /files/slow {{ root .; limit_req zone=slow burst=5; }}
        location = /status {{ stub_status; }}
        location = /proxied {{ return 421; }}
        location = /headers {{
            if ($http_x_field_29 = "") {{ return 400; }}
            {add_headers}
            return 200 '{{"status": "ok"}}';
        }}
        location = /login {{ {set_cookies} return 200 '{{"status": "ok"}}'; }}
        location = /account {{ {require_cookies} return 200 '{{"status": "ok"}}'; }}
        {orders}
    }}
    server {{
        listen 127.0.0.1:{http2} ssl http2;
        if ($server_protocol != HTTP/2.0) {{ return 505; }}
        {orders}
    }}
    # It answers in the origin's place: a client's work is the same, and a request counts once.
    server {{
        listen 127.0.0.1:{proxy};
        return 200 '{{"status": "ok"}}';
    }}
}}
"""
_ORDERS = f"""
        location = /orders {{
            if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }}
            return 201 '{{"id": "$request_id", "item": 7, "quantity": 2, "status": "new"}}';
        }}
        location ~ ^/orders/(?<order>[0-9a-f]+)$ {{
            if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }}
            if ($request_method = DELETE) {{ return 204; }}
            return 200 '{{"id": "$order", "item": 7, "quantity": 2, "status": "new"}}';
        }}
"""
_MAKE_CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -subj /CN=bench "
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
)
_web = http.Client(proxies={"all": None})


class Counts(NamedTuple):
    connections: int
    requests: int


class Nginx:
    def __init__(self, folder: Path, ports: Mapping[str, int]) -> None:
        self.url = f"http://127.0.0.1:{ports['plain']}"
        self.tls_url = f"https://127.0.0.1:{ports['tls']}"
        """It offers only HTTP/1.1."""
        self.http2_url = f"https://127.0.0.1:{ports['http2']}"
        self.proxy_url = f"http://127.0.0.1:{ports['proxy']}"
        self.certificate = folder / "certificate.pem"
        self.files = folder / "files"
        """What is put here is served under /files/; "slow" every 3 s on each connection."""

    def counts(self) -> Counts:
        """What it has had so far, this request included."""
        _, connections, requests = _web.get(f"{self.url}/status").text.splitlines()[2].split()
        return Counts(int(connections), int(requests))

    def confirm(
        self, before: Counts, claimed: int, unfinished: int = 0, connections: int = 0
    ) -> None:
        """Check a generator's count against the server's, since ``counts()`` gave ``before``.

        :param connections: the fewest that the work takes
        """
        now = self.counts()
        seen, opened = now.requests - before.requests - 1, now.connections - before.connections
        if not claimed <= seen <= claimed + unfinished:
            raise Unsound(f"{claimed:,} requests were reported, but nginx had {seen:,}")
        if opened < connections:
            raise Unsound(f"the work takes {connections:,} connections, but nginx had {opened:,}")


def _free_ports(*names: str) -> dict[str, int]:
    with contextlib.ExitStack() as stack:
        held = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names}
        return {name: each.getsockname()[1] for name, each in held.items()}


def _config(ports: Mapping[str, int]) -> str:
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    return _CONFIG.format(
        **ports,
        orders=_ORDERS,
        temporary_folders=" ".join(f"{kind}_temp_path {kind};" for kind in kinds),
        add_headers=" ".join(f"add_header {name} {value};" for name, value in HEADERS.items()),
        set_cookies=" ".join(
            f'add_header Set-Cookie "{name}=$request_id; Path=/; Max-Age=3600; HttpOnly";'
            for name in _COOKIES
        ),
        require_cookies=" ".join(f'if ($cookie_{it} = "") {{ return 401; }}' for it in _COOKIES),
    )


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[Nginx]:
    program = peers.require("nginx")
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    ports = _free_ports("plain", "tls", "http2", "proxy")
    server = Nginx(folder, ports)
    server.files.mkdir(parents=True)
    subprocess.run(_MAKE_CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(_config(ports))
    command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(["taskset", "--cpu-list", str(SERVER_CORE), *command]) as process:
        try:
            while not _answers(server):
                if process.poll() is not None:
                    raise Unsound("nginx did not start")
                time.sleep(0.05)
            yield server
        finally:
            process.terminate()


def _answers(server: Nginx) -> bool:
    try:
        return server.counts().requests > 0
    except http.ConnectionFailed:
        return False
