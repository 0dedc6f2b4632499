"""How often users log in, on any number of workers, and who acts in each iteration."""

import itertools
import json
import uuid

import pytest
from alterations import short_tokens

from pacenote.errors import InvalidInput

PLUGINS = """
    import json, os, pathlib, time
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.ask", services=["keystone"], clients_only=True)
    class Ask(OpenStackScenario):
        def run(self, revoke_at=0, leak=False):
            start, clients = time.time(), self.clients
            token = clients.session.token
            if self.context["iteration"] == revoke_at:
                headers = {"X-Subject-Token": token}
                clients.keystone.request("DELETE", "/auth/tokens", headers=headers)
                pathlib.Path("revoked").touch()
            while 0 < revoke_at < self.context["iteration"] and not os.path.exists("revoked"):
                time.sleep(0.01)  # or all the others might be over before it
            note = {"user": self.context["user"]["id"], "token": token, "worker": os.getpid()}
            try:
                clients.keystone.get(f"/users/{note['user']}")
            finally:
                with open("seen", "a") as file:
                    print(json.dumps(note | {"start": start, "end": time.time()}), file=file)
            if leak:
                print("The token is", token)
                chart = {"title": "Token", "chart_plugin": "TextArea", "data": [token]}
                self.add_output(complete=chart)
                raise ValueError(f"The token is {token}")
"""


@pytest.fixture
def ask(pacenote, footprint, cloud, access_log):
    """Runs the scenario on two workers. Gives what its iterations saw, and the number of logins."""
    pacenote.plugin(PLUGINS)

    def run(env, runner, users=None, args=None, options=(), code=0, **contexts):
        pacenote("env", "create", "--name", "lab", "--spec", pacenote.write("env.json", env))
        before = logins()
        contexts["users"] = users or {}
        task = {"scenario": {"Test.ask": args or {}}, "contexts": contexts}
        file = pacenote.write("task.json", task | {"runner": runner})
        done = pacenote(*options, "task", "start", file, "--workers", 2, code=code)
        done.seen = list(map(json.loads, (pacenote.folder / "seen").read_text().splitlines()))
        done.values = lambda key: {each[key] for each in done.seen}
        done.logins, done.summary = logins() - before, pacenote.last_run().workloads[0].summary
        return done

    def logins():
        # Keystone logs a request only after it has answered it.
        fence = uuid.uuid4().hex
        cloud.call("GET", "identity", f"/users/{fence}", raise_exc=False)
        pacenote.wait_until(lambda: any(fence in line for line in access_log("keystone")))
        ours = (line for line in access_log("keystone") if '"pacenote/' in line)
        return sum("POST /v3/auth/tokens" in line for line in ours)

    return run


@pytest.fixture
def two_users(admin_env, user_env):
    users = [admin_env["openstack"]["admin"], *user_env["openstack"]["users"]]
    return {"openstack": {**user_env["openstack"], "users": users}}


def overlaps(seen):
    ordered = sorted(seen, key=lambda each: (each["user"], each["start"]))
    return [
        (one, other)
        for one, other in itertools.pairwise(ordered)
        if one["user"] == other["user"] and other["start"] < one["end"]
    ]


@pytest.mark.parametrize("choice", ["exclusive", pytest.param("random", marks=pytest.mark.full)])
@pytest.mark.parametrize("temporary", [True, False])
def test_each_user_logs_in_once(ask, admin_env, two_users, temporary, choice):
    env, count, admins = (admin_env, 4, 1) if temporary else (two_users, 2, 0)
    users = {"tenants": 2, "users_per_tenant": 2} if temporary else {}
    runner = {"constant": {"times": 40, "concurrency": count}}
    done = ask(env, runner, users | {"user_choice_method": choice})
    assert done.logins == count + admins
    assert len(done.values("user")) == len(done.values("token")) == count
    assert len(done.values("worker")) == 2
    assert choice != "exclusive" or overlaps(done.seen) == []


@pytest.mark.parametrize("temporary", [True, False])
def test_too_few_exclusive_users_are_refused_at_once(
    run_task, admin_env, two_users, footprint, temporary
):
    users = {"user_choice_method": "exclusive", **({"users_per_tenant": 2} if temporary else {})}
    task = {"scenario": {"Dummy.openstack": {}}, "contexts": {"users": users, "keypair": {}}}
    task["runner"] = {"constant": {"times": 9, "concurrency": 3}}
    with pytest.raises(InvalidInput, match=r"3 iterations run at once, .* only 2"):
        run_task(task, env=admin_env if temporary else two_users)
    assert footprint.entries() == []


def test_a_revoked_token_is_renewed_once_for_all_workers(ask, user_env):
    runner = {"constant": {"times": 40, "concurrency": 4}}
    done = ask(user_env, runner, args={"revoke_at": 10}, code=None)
    assert done.logins == len(done.values("token")) == 2
    # Only a request that was under way, or a worker's first since then, meets the refusal.
    assert 1 <= done.summary.failed <= 4
    assert all("401" in text for group in done.summary.errors for text, _ in group.messages)


@pytest.mark.full
def test_new_roles_take_one_more_login_for_each_user(ask, admin_env):
    users = {"users_per_tenant": 3}
    done = ask(admin_env, {"constant": {"times": 9, "concurrency": 3}}, users, roles=["manager"])
    assert done.logins == 1 + 3 + 3


@pytest.mark.full
def test_tokens_that_expire_during_the_load_fail_nothing(ask, user_env):
    with short_tokens(seconds=6):
        done = ask(user_env, {"rps": {"times": 100, "rps": 10}})
    assert done.summary.failed == 0
    assert len(done.values("worker")) == 2
    # The checks before the run, or a renewal as it ends, may get a token that no iteration uses.
    assert 2 <= len(done.values("token")) <= done.logins <= len(done.values("token")) + 2


def test_no_token_reaches_the_output_or_the_store(ask, admin_env, pacenote, home):
    runner = {"constant": {"times": 5, "concurrency": 1}}
    done = ask(
        admin_env, runner, args={"revoke_at": 3, "leak": True}, options=["--debug"], code=None
    )
    assert "The token is" in done.output
    pacenote("task", "report", "--out", home / "report.html")
    pacenote("task", "report", "--json", "--out", home / "report.json")
    written = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert len(done.values("token")) == 2
    for token in done.values("token"):
        assert token not in done.output
        assert token.encode() not in written
