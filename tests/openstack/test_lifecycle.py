"""Creating, awaiting and deleting under the ledger, and what each failure is reported as."""

import copy
import json

import pytest
from fake_cloud import HANG_UP, refusal

from pacenote.errors import PacenoteError

SERVERS = "/nova/v2.1/servers"
ARGUMENTS = {"image": "cirros", "flavor": "tiny"}


@pytest.fixture
def run(fake, nova, run_task):
    """Runs a scenario of NovaServers as a plain user. Returns its errors; nothing may be left."""
    bystander = nova.add(name="theirs", tenant_id="demo-project")

    def run(name="boot_and_delete_server", **options):
        task = {"scenario": {f"NovaServers.{name}": ARGUMENTS}}
        (workload,) = run_task(task, env=fake.env("demo", **options)).workloads
        assert list(nova.values()) == [bystander]
        return [text for group in workload.summary.errors for text, _ in group.messages]

    return run


def calls(fake):
    return [request.method for request in fake.seen("*", f"{SERVERS}*")]


def test_a_server_is_booted_awaited_deleted_and_not_looked_for_again(fake, run):
    fake.route("GET", SERVERS + "/{id}", {"server": {"status": "BUILD"}}, times=2)
    assert run() == []
    assert calls(fake) == ["POST", "GET", "GET", "GET", "DELETE", "GET"]
    server = fake.seen("POST", SERVERS)[0].json["server"]
    assert (server["imageRef"], server["flavorRef"]) == ("cirros-id", "1")


def test_calls_are_recorded_and_an_expected_404_is_no_failure(fake, nova, run_task):
    fake.route("GET", SERVERS + "/{id}", 503, times=1)
    task = {"scenario": {"NovaServers.boot_and_delete_server": ARGUMENTS}}
    (workload,) = run_task(task, env=fake.env("demo")).workloads
    requests = {each.name: each for each in workload.summary.requests}
    assert list(requests) == [
        f"POST {SERVERS}",
        f"GET {SERVERS}/{{id}}",
        f"DELETE {SERVERS}/{{id}}",
    ]
    polls = requests[f"GET {SERVERS}/{{id}}"]
    assert {each.status: each.failed for each in polls.statuses} == {503: 1, 200: 0, 404: 0}


def test_what_a_scenario_leaves_is_deleted_after_it(fake, run):
    assert run("boot_server") == []
    assert calls(fake).count("DELETE") == 1


def test_a_server_in_error_fails_with_its_fault(nova, run):
    nova.defaults |= {"status": "ERROR", "fault": {"message": "No valid host was found."}}
    (error,) = run()
    assert "is ERROR: No valid host was found." in error


def test_a_server_that_never_boots_names_the_setting(nova, run, configure):
    configure(nova_server_boot_timeout=0.2)
    nova.defaults["status"] = "BUILD"
    (error,) = run()
    assert "is BUILD. Waited 0.2 s for ACTIVE." in error
    assert "nova_server_boot_timeout" in error


def test_a_refused_create_is_not_repeated_or_looked_for(fake, run):
    fake.route("POST", SERVERS, refusal(403, "Quota exceeded."))
    (error,) = run()
    assert "answered 403: Quota exceeded." in error
    assert calls(fake) == ["POST"]


@pytest.mark.parametrize("answer", [HANG_UP, 500, 504], ids=["dropped", "500", "504"])
def test_a_create_without_an_answer_is_found_by_its_name(fake, nova, run, answer):
    def create(request):
        nova.add(**request.json["server"], tenant_id=request.token["project"])
        return answer

    fake.route("POST", SERVERS, create)
    assert len(run()) == 1
    assert calls(fake).count("POST") == calls(fake).count("DELETE") == 1


@pytest.mark.parametrize(
    "body",
    [
        {"badRequest": {"code": 400, "message": "It is wrong."}},
        {"NeutronError": {"type": "Wrong", "message": "It is wrong.", "detail": ""}},
        {"error_message": json.dumps({"faultstring": "It is wrong."})},
        {"title": "Bad Request", "description": "It is wrong."},
        b"<html><body>It is<br/>\n wrong.</body></html>",
    ],
)
def test_each_services_refusal_is_put_in_a_line(fake, nova, body):
    fake.route("GET", "/nova/*", (400, body, {"X-OpenStack-Request-Id": "req-1"}))
    with pytest.raises(PacenoteError) as caught:
        fake.clients().nova.list_servers()
    assert str(caught.value).endswith("/detail answered 400: It is wrong. (request req-1)")


class TestLegacyNova:
    """Its endpoint is /v2/<project>, which takes no notice of microversions."""

    @pytest.fixture
    def legacy(self, fake, nova):
        (listed,) = (each for each in fake.catalog if each["type"] == "compute")
        listed["endpoints"][0]["url"] = fake.url + "/old/v2/{project}"

        def serve(version, hidden):
            def answer(request):
                request = copy.copy(request)
                request.path = "/nova/v2.1/" + request.path.split("/", 4)[4]
                given = fake.answer(request)
                if isinstance(given, dict) and "server" in given:
                    return {"server": {k: v for k, v in given["server"].items() if k not in hidden}}
                return given

            fake.route("*", f"/old/{version}/demo-project/*", answer)

        def act(request):
            nova[request.parts["id"]]["locked"] = "lock" in request.json
            return 202

        def refuse_if_locked(request):
            return 409 if nova[request.parts["id"]]["locked"] else None

        fake.route("POST", SERVERS + "/{id}/action", act)
        fake.route("DELETE", SERVERS + "/{id}", refuse_if_locked)
        serve("v2", hidden=("locked",))
        return lambda: serve("v2.1", hidden=())

    @pytest.mark.parametrize("scenario", ["boot_server", "boot_lock_unlock_and_delete"])
    def test_alone(self, legacy, run, scenario):
        assert run(scenario) == []

    def test_a_locked_server_is_cleaned_up(self, legacy, nova, run):
        nova.defaults["locked"] = True
        assert run("boot_server") == []

    def test_a_policy_may_forbid_unlocking(self, fake, legacy, run):
        fake.route("POST", SERVERS + "/{id}/action", 403)
        assert run("boot_server") == []

    def test_only_calls_with_a_microversion_go_to_the_endpoint_beside_it(self, fake, legacy, run):
        legacy()
        assert run("boot_lock_unlock_and_delete") == []
        probe, *current = fake.seen("*", "/old/v2.1/*")
        assert probe.path.endswith("/flavors")
        assert [each.headers["OpenStack-API-Version"] for each in current] == ["compute 2.9"] * 2
        assert len(fake.seen("POST", "/old/v2/*/servers")) == 1

    def test_a_chosen_microversion_is_not_ignored(self, legacy, run):
        with pytest.raises(PacenoteError, match="has no microversions"):
            run(api_info={"nova": {"version": "2.60"}})
