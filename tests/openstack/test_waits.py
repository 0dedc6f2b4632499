"""Waiting for a resource: on a fake cloud, and in virtual time."""

import uuid
from types import SimpleNamespace

import pytest
from fake_cloud import HANG_UP, refusal

from pacenote import waiting
from pacenote.errors import PacenoteError
from pacenote.openstack.cloud import Clients
from pacenote.openstack.service.nova_servers import Server
from pacenote.scenario import Scenario

BOOT = {"NovaServers.boot_and_delete_server": {"image": "cirros", "flavor": "tiny"}}
SERVER = "/nova/v2.1/servers/{id}"


@pytest.fixture
def boot(fake, nova, run_task):
    """Boots and deletes a server. Returns the errors."""

    def run(scenario=BOOT, **more):
        (workload,) = run_task({"scenario": scenario, **more}, env=fake.env("demo")).workloads
        assert nova == {}
        return [text for group in workload.summary.errors for text, _ in group.messages]

    return run


@pytest.mark.parametrize("answers", [(429, HANG_UP), (503, 502)], ids=["429-dropped", "503-502"])
@pytest.mark.parametrize("after", ["POST", "DELETE"])
def test_a_poll_that_gets_no_answer_does_not_fail_the_iteration(fake, boot, answers, after):
    turns = iter(answers)
    fake.route("GET", SERVER, lambda r: next(turns, None) if fake.seen(after, "/nova/*") else None)
    assert boot() == []
    assert list(turns) == []


def test_nor_does_the_listing_that_awaits_several_servers(fake, nova, boot):
    fake.route("GET", "/nova/v2.1/servers/detail", lambda request: {"servers": [*nova.values()]})
    fake.route("GET", "/nova/v2.1/servers/detail", 429, times=1)
    arguments = {"image": "cirros", "flavor": "tiny", "count": 1}
    assert boot({"NovaServers.boot_and_delete_multiple_servers": arguments}) == []


def test_nor_does_a_check_that_is_not_timed(fake, nova, boot):
    def act(request):
        nova[request.parts["id"]]["locked"] = "lock" in request.json
        fake.route("GET", SERVER, 429, times=1)
        return 202

    fake.route("POST", f"{SERVER}/action", act)
    arguments = {"image": "cirros", "flavor": "tiny"}
    assert boot({"NovaServers.boot_lock_unlock_and_delete": arguments}) == []


@pytest.mark.parametrize("status", [429, 503])
def test_a_call_under_test_still_fails(fake, boot, status):
    fake.route("DELETE", SERVER, refusal(status, "Not now."), times=1)
    (error,) = boot()
    assert f"answered {status}: Not now." in error


def test_a_fault_of_the_service_fails_the_wait(fake, boot):
    fake.route("GET", SERVER, refusal(500, "Broken."), times=1)
    (error,) = boot()
    assert "answered 500: Broken." in error


def test_rallys_settings_reach_the_wait(fake, nova, pacenote):
    conf = "[openstack]\nnova_server_boot_prepoll_delay = 0.6\nnova_server_boot_poll_interval = 0.4"
    pacenote.write(pacenote.home / "pacenote.conf", conf)
    fake.route("GET", SERVER, {"server": {"status": "BUILD"}}, times=1)
    variables = {"auth_url": fake.auth_url, **fake.account("demo")}
    pacenote.start({"scenario": BOOT}, env={f"OS_{k.upper()}": v for k, v in variables.items()})
    created, first, second, *_ = fake.seen("*", "/nova/v2.1/servers*")
    assert first.at - created.at >= 0.6
    assert second.at - first.at >= 0.4


@pytest.fixture
def looks(fake, nova, monkeypatch):
    """The virtual seconds at which a wait for a server looks at one that is ready in 20."""
    clock = SimpleNamespace(time=0.0, now=lambda: clock.time)
    monkeypatch.setattr(waiting, "clock", clock)
    monkeypatch.setattr(waiting, "sleep", lambda s: setattr(clock, "time", clock.time + s))

    def wait(workload="", until="ACTIVE"):
        clock.time, found = 0.0, []

        def answer(request):
            found.append(clock.time)
            return {"server": {"status": until if clock.time >= 20 else "BUILD"}}

        fake.route("GET", SERVER, answer)
        clients = Clients(fake.clients().credential, owner=Scenario({"owner_id": workload}))
        clients.nova.wait(Server, "id", (until,))
        return found

    return wait


def test_only_like_waits_of_one_workload_form_a_series(looks):
    one, other = str(uuid.uuid4()), str(uuid.uuid4())
    waits = [looks(one), looks(one), looks(one, "PAUSED"), looks(other)]
    assert list(map(len, waits)) == [47, 13, 47, 47]


def test_rallys_defaults_give_rallys_looks(looks, configure):
    configure(nova_server_boot_prepoll_delay=1, nova_server_boot_poll_interval=2)
    assert looks() == list(range(1, 22, 2))


def test_the_timeout_holds_whatever_the_interval(fake, looks, configure):
    configure(nova_server_boot_timeout=5, nova_server_boot_poll_interval=60)
    with pytest.raises(waiting.WaitTimeout, match="Waited 5 s for ACTIVE"):
        looks()
    assert len(fake.seen("GET", SERVER)) == 2


@pytest.mark.parametrize("value", ["-1", "nan", "2s"])
def test_a_bad_interval_is_named(looks, configure, value):
    configure(nova_server_boot_poll_interval=value)
    with pytest.raises(PacenoteError, match="nova_server_boot_poll_interval is"):
        looks()


def test_a_waits_three_settings_are_listed(pacenote):
    listed = pacenote("plugin", "settings").stdout
    for ending in ("timeout", "prepoll_delay", "poll_interval"):
        assert f"nova_server_boot_{ending} =" in listed
