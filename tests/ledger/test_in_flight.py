"""A resource whose id was chosen in advance is not deleted before its create has landed."""

import signal

import pytest

PLUGINS = """
    import os
    from pacenote import context, ledger, scenario
    from pacenote import http

    URL = os.environ["THINGS"]

    @ledger.configure(name="blind")
    class Blind(ledger.ResourceKind):
        SETTLE_SECONDS = float(os.environ.get("SETTLE", 3))

        def delete(self, entry):
            http.delete(URL + entry.id)

    @ledger.configure(name="sighted")
    class Sighted(Blind):
        SETTLE_SECONDS = 3600

        def find(self, entry):
            return [entry.name] if entry.name in http.get(URL).text.split() else []

    def create(owner, kind, path="/slow", patience=60, catch=False, confirm=False):
        entry = owner.ledger.intend(kind, path, id=path)
        try:
            http.put(URL + path, timeout=patience)
        except http.HttpError:
            if not catch:
                raise
        if confirm:
            owner.ledger.confirm(entry)
            raise RuntimeError("after the create")

    @scenario.configure(name="Things.create")
    class Create(scenario.Scenario):
        def run(self, options):
            create(self, **options)

    @context.configure(name="thing", order=1)
    class Thing(context.Context):
        CONFIG_SCHEMA = {"type": "object"}

        def setup(self):
            create(self, **self.config)
"""


@pytest.fixture(autouse=True)
def plugins(pacenote, service):
    pacenote.plugin(PLUGINS)


def in_scenario(**options):
    return {"scenario": {"Things.create": {"options": options}}}


def in_context(**options):
    return {"scenario": {"Dummy.dummy": {}}, "contexts": {"thing": options}}


def assert_nothing_is_left(pacenote, service):
    assert service.landed.wait(60)
    assert service.things == set()
    assert pacenote.last_run().store.ledger.counts() == {}


@pytest.mark.parametrize("kind", ["blind", "sighted"])
def test_after_the_iteration_timed_out(pacenote, service, kind):
    runner = {"constant": {"times": 1, "timeout": 0.5}}
    pacenote.start({**in_scenario(kind=kind), "runner": runner}, code=2)
    assert_nothing_is_left(pacenote, service)


@pytest.mark.parametrize("task", [in_scenario, in_context])
def test_after_the_request_timed_out(pacenote, service, task):
    pacenote.start(task(kind="blind", patience=0.3), code=2)
    assert_nothing_is_left(pacenote, service)


def test_after_a_timeout_that_the_scenario_caught(pacenote, service):
    pacenote.start(in_scenario(kind="sighted", patience=0.3, catch=True))
    assert_nothing_is_left(pacenote, service)


@pytest.mark.parametrize(
    ("task", "kind", "number"),
    [
        (in_scenario, "blind", signal.SIGTERM),
        (in_context, "sighted", signal.SIGTERM),
        (in_scenario, "sighted", signal.SIGKILL),
        (in_context, "blind", signal.SIGKILL),
    ],
)
def test_after_an_abort_or_a_kill(pacenote, service, task, kind, number):
    process = pacenote.spawn("task", "start", pacenote.write("t.json", task(kind=kind)))
    assert service.asked.wait(60)
    process.send_signal(number)
    process.wait(60)
    if number == signal.SIGKILL:
        pacenote("task", "cleanup")
    assert_nothing_is_left(pacenote, service)


@pytest.mark.parametrize(
    ("task", "code"),
    [
        (in_scenario(kind="blind", path="/quick"), 0),
        (in_context(kind="blind", path="/quick"), 0),
        (in_scenario(kind="sighted", path="/quick"), 0),
        (in_scenario(kind="blind", path="/quick", confirm=True), 2),
    ],
)
def test_a_create_that_has_answered_is_not_waited_for(pacenote, service, task, code):
    pacenote.start(task, env={"SETTLE": "3600"}, code=code)
    assert_nothing_is_left(pacenote, service)
