"""What happens when the way to a service is unusual, or unreliable."""

import json
import ssl
import subprocess
import time
from datetime import datetime, timedelta

import pytest

from pacenote import api
from pacenote.errors import PacenoteError

NETWORKS = {"scenario": {"NeutronNetworks.create_and_delete_networks": {}}}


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
