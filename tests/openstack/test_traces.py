"""What leads from an iteration to the services' logs and traces."""

import base64
import hmac
import json

import pytest

from pacenote import api

BOOT = {"NovaServers.boot_and_delete_server": {"image": "cirros", "flavor": "tiny"}}
SERVER = "/nova/v2.1/servers/{id}"
KEY = "swordfish"


def test_a_failed_server_names_its_creation_and_its_states(fake, nova, run_task):
    def create(request):
        server = nova.add(tenant_id=request.token["project"], **request.json["server"])
        return 202, {"server": server}, {"X-Openstack-Request-Id": "req-born"}

    tasks = iter(["scheduling", "scheduling", "spawning"])

    def show(request):
        if server := nova.get(request.parts["id"]):
            task = next(tasks, None)
            server["status"], server["OS-EXT-STS:task_state"] = "BUILD" if task else "ERROR", task
            server["fault"] = {"message": "No room."}

    fake.route("POST", "/nova/v2.1/servers", create)
    fake.route("GET", SERVER, show)
    (story,) = run_task({"scenario": BOOT}, env=fake.env("demo")).stories(0)
    assert story.error.endswith("is ERROR: No room. It was created by request req-born.")
    states = [each.name for each in story.waits[0].states]
    assert states == ["BUILD (scheduling)", "BUILD (spawning)", "ERROR"]
    assert story.user == "demo" and nova == {}


@pytest.mark.parametrize("enabled", [True, False])
def test_the_profilers_key_has_each_iteration_traced(fake, nova, run_task, configure, enabled):
    configure(enable_profiler=enabled)
    env = fake.env("demo")
    env["openstack"] |= {"profiler_hmac_key": KEY, "profiler_conn_str": "redis://:tulip-bulb@db"}
    run = run_task({"scenario": BOOT, "runner": {"serial": {"times": 2}}}, env=env)

    traced = set()
    for request in fake.seen("POST", "/nova/v2.1/servers"):
        if info := request.headers["X-Trace-Info"]:
            signature = hmac.new(KEY.encode(), info.encode(), "sha1").hexdigest()
            assert request.headers["X-Trace-HMAC"] == signature
            traced.add(json.loads(base64.urlsafe_b64decode(info))["base_id"])
    assert len(traced) == 2 * enabled
    assert traced == {each.trace_id for each in run.stories(0)} - {""}
    report = b"".join(api.export(run, kind="json").printed).decode()
    assert all(f"osprofiler trace show --html {each}" in report for each in traced)
    assert KEY not in report and "tulip" not in report
