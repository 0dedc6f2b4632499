"""A user logs in once, and is renewed once, on any number of workers."""

import re
import runpy
from pathlib import Path

import pytest

from pacenote import users
from pacenote.errors import PluginError

SERVICE = runpy.run_path(str(Path(__file__).with_name("token_service.py")))

MORE_PLUGINS = """
    import threading
    from pacenote import scenario, types, users

    @scenario.configure(name="Token.count")
    class Count(scenario.Scenario):
        def run(self):
            login, name = self.context["user"]["login"], self.context["user"]["id"]
            visits = login.current().get("visits", 0) + 1
            login.current()["visits"] = -1  # only in a copy
            login.update(visits=visits)
            with open("visits", "a") as file:
                file.write(f"{name} {visits}\\n")

    @scenario.configure(name="Token.block")
    class Block(scenario.Scenario):
        async def run(self):
            self.context["user"]["login"].current()

    class Greeting(users.Session):
        def __init__(self, name, kind):
            self.name, self.kind = name, kind

        def log_in(self):
            return {"lock": threading.Lock(), "nothing": None}.get(self.kind, f"hush-{self.name}")

    @types.configure(name="greeting")
    class Greetings(types.ResourceType):
        def pre_process(self, *, resource_spec, config, output_type):
            everyone = users.identities(self._context)
            return types.ByUser({each.id: Greeting(each.id, resource_spec) for each in everyone})

    @scenario.configure(name="Token.greet")
    class Greet(scenario.Scenario):
        def run(self, greeting: users.Session):
            print("said", greeting.current())
            assert greeting.current() == "hush-" + self.context["user"]["id"]
"""


@pytest.fixture
def service(pacenote):
    pacenote.plugin(SERVICE["PLUGINS"])
    pacenote.plugin(MORE_PLUGINS, "more.py")
    with SERVICE["token_service"]() as service:
        yield service


def start(pacenote, service, name, size, runner, *, args=None, choice=None, code=0):
    task = {
        "scenario": {name: args or {}},
        "contexts": {"accounts": {"url": service.url, "size": size, "choice": choice}},
        "runner": runner,
    }
    output = pacenote.start(task, "--workers", 2, code=code).output
    (result,) = pacenote.last_run().workloads
    assert "hush" not in output + repr(result)
    return result


@pytest.mark.parametrize("name", ["Token.use", "Token.use_async"])
def test_50_users_make_50_logins_and_spend_no_refresh_token_twice(pacenote, service, name):
    service.lifetime = 3
    start(pacenote, service, name, 50, {"constant_for_duration": {"duration": 4, "concurrency": 8}})
    assert (service.counts["/login"], service.counts["refused"]) == (50, 0)
    assert service.counts["/refresh"] >= 50
    assert set(service.offered.values()) == {1}
    assert len(service.workers) == 2


@pytest.mark.parametrize("name", ["Token.use", "Token.use_async"])
def test_a_renewal_is_not_measured(pacenote, service, name):
    service.lifetime, service.delay = 3, 1.0
    runner = {"rps": {"duration": 2.5, "rps": 40}}
    result = start(pacenote, service, name, 1, runner)
    assert service.counts["/refresh"] >= 1
    assert result.summary.duration.max < service.delay * 0.8


def test_a_refused_token_is_renewed_once(pacenote, service):
    service.revoke_at = 100
    runner = {"constant": {"times": 600, "concurrency": 8}}
    result = start(pacenote, service, "Token.use", 1, runner, code=2)
    assert (service.counts["/login"], service.counts["/refresh"]) == (1, 1)
    assert 0 < result.summary.failed < 50


def test_a_renewal_that_fails_gives_way_to_a_login(pacenote, service):
    service.lifetime, service.refreshes = 2, False
    start(pacenote, service, "Token.use", 3, {"rps": {"duration": 2.5, "rps": 50}})
    assert service.counts["/login"] - 3 == service.counts["/refresh"] > 0
    assert set(service.offered.values()) == {1}


def test_a_failed_login_stops_the_workload_and_names_the_user(pacenote, service):
    service.locked_out = ["user2"]
    result = start(pacenote, service, "Token.use", 3, {"serial": {"times": 9}}, code=None)
    assert "Cannot log in as the user user2" in result.error.message
    assert "401" in result.error.message
    assert not service.counts["/use"]


def test_an_exclusive_user_finds_what_its_last_iteration_left(pacenote, service):
    service.lifetime = 0.2
    runner = {"rps": {"times": 1500, "rps": 1500}}  # one user, who passes between the workers
    start(pacenote, service, "Token.count", 1, runner, choice="exclusive")
    counted = (pacenote.folder / "visits").read_text().splitlines()
    assert counted == [f"user0 {n}" for n in range(1, 1501)]
    assert service.counts["/login"] == 1 < service.counts["/refresh"]
    assert set(service.offered.values()) == {1}


def test_the_blocking_call_is_refused_on_an_event_loop(pacenote, service):
    result = start(pacenote, service, "Token.block", 1, {"serial": {}}, code=2)
    assert "await session.current_async()" in result.summary.errors[0].messages[0][0]


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("text", None),
        ("nothing", "Cannot log in as the user user0: Greeting.log_in() returned nothing"),
        ("lock", "state is no plain data"),
    ],
)
def test_a_resource_type_gives_each_user_a_session(pacenote, service, kind, answer):
    args = {"greeting": {"$resource": {"greeting": kind}}}
    runner = {"constant": {"times": 8, "concurrency": 2}}
    result = start(pacenote, service, "Token.greet", 1, runner, args=args, code=None)
    assert answer in result.error.message if answer else result.passed


def test_a_session_works_outside_a_run():
    class Counter(users.Session):
        logins = 0

        def log_in(self):
            self.logins += 1
            return {"number": self.logins}

    session = Counter()
    with pytest.raises(PluginError, match="has logged in"):
        session.update(colour="red")
    first = session.current()
    session.refuse(first)
    assert session.current() == {"number": 2}
    session.refuse(first)
    session.update(colour="red")
    assert session.current() == {"number": 2, "colour": "red"}


def test_the_guides_example(pacenote):
    guide = (Path(__file__).parents[2] / "docs/resource-types.md").read_text()
    pacenote.plugin("\n\n".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)))
    (task,) = re.findall(r"```yaml\n(Shop\..*?)```", guide, re.DOTALL)
    with SERVICE["token_service"]() as service:
        path = pacenote.write("task.yaml", task.replace("https://shop.example.com", service.url))
        pacenote("task", "start", path, env={"API_TOKEN": "hush-ann", "no_proxy": "*"})
    assert (service.counts["/login"], service.counts["/use"]) == (1, 100)
