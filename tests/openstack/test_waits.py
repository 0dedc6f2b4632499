"""Waiting for a resource: on a fake cloud, and in virtual time."""

import uuid
from types import SimpleNamespace

import pytest
from fake_cloud import HANG_UP, refusal
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pacenote import http
from pacenote.errors import PacenoteError
from pacenote.openstack import waiting
from pacenote.openstack.api.nova import Server
from pacenote.openstack.clients import Clients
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
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(waiting, "time", clock)
    monkeypatch.setattr(waiting, "pause", lambda s: setattr(clock, "now", clock.now + max(s, 0)))
    return clock


def looks(clock, ready, series=None, refuse=lambda seconds: None):
    """The seconds at which a wait for a server looks at one that boots in ``ready``."""
    clock.now, found = 0.0, []

    def look():
        found.append(clock.now)
        if error := refuse(clock.now):
            raise error
        return clock.now >= ready

    for booted in waiting.watch(look, Server.READY_TIMEOUT, series):
        if booted:
            break
    return found


def status(code, **headers):
    return http.StatusError(
        f"It answered {code}.", SimpleNamespace(status_code=code, headers=headers)
    )


def test_later_long_waits_take_few_looks(clock):
    series = uuid.uuid4()
    assert [len(looks(clock, 20, series)) for _ in range(4)] == [47, 13, 14, 14]
    assert len(looks(clock, 20, "another")) == 47


@given(st.lists(st.floats(0, 290), min_size=1, max_size=8))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_by_how_much_a_series_of_waits_overstates(clock, times):
    series = uuid.uuid4()
    for position, ready in enumerate(times):
        quickest = min(times[:position], default=0)
        allowed = max(0.1, ready / 10, min(quickest / 10, 2))
        assert 0 <= looks(clock, ready, series)[-1] - ready <= allowed + 1e-9


def test_only_like_waits_of_one_workload_form_a_series(fake, nova, clock):
    def count(workload, until="ACTIVE"):
        clock.now, before = 0.0, len(fake.seen("GET"))
        clients = Clients(fake.clients().credential, owner=Scenario({"owner_id": workload}))
        fake.route("GET", SERVER, lambda r: {"server": {"status": until * (clock.now >= 20)}})
        clients.nova.wait(Server, "id", (until,))
        return len(fake.seen("GET")) - before

    one, other = str(uuid.uuid4()), str(uuid.uuid4())
    assert [count(one), count(one), count(one, "PAUSED"), count(other)] == [47, 13, 47, 47]


def test_rallys_defaults_give_rallys_looks(clock, configure):
    configure(nova_server_boot_prepoll_delay=1, nova_server_boot_poll_interval=2)
    assert looks(clock, 20) == list(range(1, 22, 2))


def test_the_timeout_holds_whatever_the_interval(clock, configure):
    configure(nova_server_boot_timeout=5, nova_server_boot_poll_interval=60)
    assert looks(clock, 20) == [0, 5]


@pytest.mark.parametrize("value", ["-1", "nan", "2s"])
def test_a_bad_interval_is_named(clock, configure, value):
    configure(nova_server_boot_poll_interval=value)
    with pytest.raises(PacenoteError, match="nova_server_boot_poll_interval is"):
        looks(clock, 20)


def test_a_refused_poll_rests_as_long_as_it_is_told(clock):
    limited = status(429, **{"retry-after": "7"})
    assert looks(clock, 1, refuse=lambda seconds: seconds < 5 and limited) == [0, 7]


def test_refusals_are_waited_out_ever_more_slowly_until_the_timeout(clock):
    refused = []
    with pytest.raises(waiting.WaitTimeout, match=r"It answered 503\. Waited 300 s for an answer"):
        looks(clock, 1, refuse=lambda seconds: refused.append(seconds) or status(503))
    assert refused[:4] == [0, 0.25, 0.75, 1.75]
    assert (refused[-1], len(refused)) == (300, 43)


def test_a_service_that_stays_unreachable_fails_the_wait_soon(clock):
    with pytest.raises(http.ConnectionFailed):
        looks(clock, 1, refuse=lambda seconds: http.ConnectionFailed("Refused."))
    assert clock.now == 1.75
