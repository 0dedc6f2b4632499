"""The target of the HTTP benchmarks: nginx on loopback, on a core of its own."""

import contextlib
import resource
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import peers
from meter import SERVER_CORE, Unsound

from pacenote import http

_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 16000; multi_accept on; }}
http {{
    access_log off;
    keepalive_requests 1000000000;
    default_type application/json;
    {temporary_folders}
    server {{
        listen 127.0.0.1:{port} backlog=16000;
        listen 127.0.0.1:{tls_port} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        location / {{ return 200 '{{"status": "ok"}}'; }}
        location /files/ {{ root .; sendfile on; }}
        location = /status {{ stub_status; }}
    }}
}}
"""
_MAKE_CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -subj /CN=bench "
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
)
_web = http.Client(proxies={"all": None})


class Nginx:
    def __init__(self, folder: Path, port: int, tls_port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self.tls_url = f"https://127.0.0.1:{tls_port}"
        self.certificate = folder / "certificate.pem"
        self.files = folder / "files"
        """What is put here is served under /files/."""

    def served(self) -> int:
        """How many requests it has had, this one included."""
        return int(_web.get(f"{self.url}/status").text.splitlines()[2].split()[2])

    def confirm(self, before: int, claimed: int, unfinished: int = 0) -> None:
        """Check a generator's count against the server's, since ``served()`` gave ``before``."""
        seen = self.served() - before - 1
        if not claimed <= seen <= claimed + unfinished:
            raise Unsound(f"{claimed:,} requests were reported, but nginx had {seen:,}")


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[Nginx]:
    program = peers.require("nginx")
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        port, tls_port = a.getsockname()[1], b.getsockname()[1]
    server = Nginx(folder, port, tls_port)
    server.files.mkdir(parents=True)
    subprocess.run(_MAKE_CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    config = _CONFIG.format(port=port, tls_port=tls_port, temporary_folders=temporary)
    (folder / "nginx.conf").write_text(config)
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
        return server.served() > 0
    except http.ConnectionFailed:
        return False
