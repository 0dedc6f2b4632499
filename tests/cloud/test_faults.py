"""What happens when the way to a service is unusual, or unreliable."""

import copy
import json
import ssl
import subprocess
import threading
import time
from datetime import datetime, timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pacenote import api
from pacenote.errors import PacenoteError

NETWORKS = {"scenario": {"NeutronNetworks.create_and_delete_networks": {}}}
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


@pytest.fixture
def relay(user_env):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    url = f"http://127.0.0.1:{server.server_port}"
    server.seen, server.meddle = [], lambda request, forward: forward()
    server.times = lambda start: [at for request, at in server.seen if request.startswith(start)]
    server.env = copy.deepcopy(user_env)
    server.env["openstack"] |= {
        "auth_url": f"{url}/keystone",
        "api_info": {"neutron": {"endpoint": f"{url}/neutron"}},
    }
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_create_whose_answer_is_lost_is_sent_once_and_cleaned_up(relay, run_task, footprint):
    def lose_answer(request, forward):
        answer = forward()
        return None if request.startswith("POST /neutron") else answer

    relay.meddle = lose_answer
    (workload,) = run_task(NETWORKS, env=relay.env).workloads
    assert workload.summary.failed == 1
    assert len(relay.times("POST /neutron")) == len(relay.times("DELETE /neutron")) == 1
    assert footprint.ids() == set()


def test_a_rate_limit_fails_a_timed_call_and_delays_cleanup(relay, run_task, footprint):
    def limit(request, forward):
        if request.startswith("DELETE") and len(relay.times("DELETE")) <= 2:
            return 429, {"Retry-After": "2"}, b"Slow down"
        return forward()

    relay.meddle = limit
    (workload,) = run_task(NETWORKS, env=relay.env).workloads
    assert "429: Slow down" in workload.summary.errors[0].messages[0][0]
    _, refused, accepted = relay.times("DELETE")
    assert accepted - refused >= 2


def test_tokens_are_renewed_before_they_expire(relay, passing):
    def shorten(request, forward):
        status, headers, content = forward()
        if request.endswith("/auth/tokens"):
            token = json.loads(content)["token"]
            expiry = datetime.fromisoformat(token["issued_at"]) + timedelta(seconds=2)
            content = json.dumps({"token": token | {"expires_at": expiry.isoformat()}}).encode()
        return status, headers, content

    relay.meddle = shorten
    passing({**NETWORKS, "runner": {"rps": {"times": 3, "rps": 0.8}}}, env=relay.env)
    first, *_ = relay.times("POST /neutron")
    assert any(at > first for at in relay.times("POST /keystone"))


def test_nobody_logs_in_during_the_load(relay, passing):
    passing({**NETWORKS, "runner": {"constant": {"times": 2}}}, env=relay.env)
    assert len(relay.times("POST /keystone")) == 1


def test_cleanup_refuses_another_cloud(relay, run_task, user_env, footprint):
    relay.meddle = lambda request, forward: (400, {}, b"") if "DELETE" in request else forward()
    assert not run_task(NETWORKS, env=relay.env).passed

    (refused,) = api.clean_up(env=user_env)
    assert "but the env leads to" in refused.leftovers[0].reason

    relay.meddle = lambda request, forward: forward()
    (finished,) = api.clean_up(env=relay.env)
    assert (len(finished.deleted), finished.leftovers) == (1, ())


def test_a_server_in_error_fails_with_its_fault(run_task, user_env, cloud, footprint):
    fields = {"name": f"unplaceable-{time.time_ns()}", "ram": 2**30, "vcpus": 1, "disk": 1}
    flavor = cloud.call("POST", "compute", "/flavors", {"flavor": fields})["flavor"]["id"]
    try:
        arguments = {"image": "cirros", "flavor": {"id": flavor}, "nics": "none"}
        task = {
            "scenario": {"NovaServers.boot_and_delete_server": arguments},
            "contexts": {"api_versions": {"nova": {"version": "2.37"}}},
        }
        (workload,) = run_task(task, env=user_env).workloads
    finally:
        cloud.call("DELETE", "compute", f"/flavors/{flavor}")
    assert "is ERROR: No valid host" in workload.summary.errors[0].messages[0][0]


def test_tls_is_verified_and_a_client_certificate_is_sent(relay, run_task, passing, tmp_path):
    cert, key = str(tmp_path / "cert.pem"), str(tmp_path / "key.pem")
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=lab -addext"
    arguments = ["subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*request.split(), *arguments], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cert)
    tls.load_cert_chain(cert, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    relay.get_request = lambda: (tls.wrap_socket(relay.socket.accept()[0], server_side=True), ())
    spec = json.loads(json.dumps(relay.env["openstack"]).replace("http:", "https:"))
    spec |= {"https_cert": cert, "https_key": key}

    with pytest.raises(PacenoteError, match="certificate"):
        run_task(NETWORKS, env={"openstack": spec})
    assert relay.seen == []
    passing(NETWORKS, env={"openstack": spec | {"https_cacert": cert}})
    passing(NETWORKS, env={"openstack": spec | {"https_insecure": True}})
