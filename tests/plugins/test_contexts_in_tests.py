"""``testing.contexts``, and what contexts tell a preview."""

from typing import Annotated, TypedDict

import pytest

from pacenote import context, ledger, scenario, testing, types
from pacenote.errors import ContextError, InvalidInput, PacenoteError

events = []


class ShelfConfig(TypedDict, total=False):
    name: str
    fail: str


@ledger.configure(name="trial_box")
class Box(ledger.ResourceKind):
    def delete(self, entry):
        if entry.id == "stuck":
            raise PacenoteError("It will not move.")
        events.append(f"delete {entry.id}")


@context.configure(name="trial_shelf", order=1)
class Shelf(context.Context):
    config: ShelfConfig
    DEFAULT_CONFIG = {"name": "top", "fail": ""}

    def provides(self, resource_type, matcher):
        return resource_type in ("trial_thing", "file") and matcher.accepts(self.config["name"])

    def setup(self):
        self.ledger.confirm(self.ledger.intend("trial_box"), self.config["name"])
        self.context["things"] = [{"id": "t1", "name": self.config["name"]}]
        assert self.config["fail"] != "setup"

    def cleanup(self):
        events.append("cleanup")
        assert self.config["fail"] != "cleanup"


@context.configure(name="trial_bigger_shelf", order=1)
class BiggerShelf(Shelf):
    def setup(self):
        """Its parent cannot know what this creates."""


@types.configure(name="trial_thing")
class Thing(types.Lookup):
    def views(self):
        return [types.View()]

    def listing(self, view, query):
        return self._context.get("things", [])


@scenario.configure(name="Trial.use", context={"trial_shelf": {}})
class Use(scenario.Scenario):
    def run(self, thing: Annotated[str, types.Convert("trial_thing")]):
        self.ledger.confirm(self.ledger.intend("trial_box"), f"on {thing}")


@pytest.fixture(autouse=True)
def no_events():
    events.clear()


def test_iterations_run_within_the_contexts():
    with testing.contexts(scenario=Use) as found:
        for _ in range(2):
            testing.run_iteration(Use, {"thing": "top"}, context=found)
        assert events == ["delete on t1"] * 2
    assert events[2:] == ["cleanup", "delete top"]


@pytest.mark.parametrize(
    ("config", "error", "message", "expected"),
    [
        ({"fail": "setup"}, ContextError, "Cannot set up", ["cleanup", "delete top"]),
        ({"fail": "cleanup"}, ContextError, "Cannot clean up", ["cleanup", "delete top"]),
        ({"name": "stuck"}, PacenoteError, "left behind. It will not move", ["cleanup"]),
        ({"nmae": "x"}, InvalidInput, "Did you mean 'name'", []),
    ],
)
def test_what_goes_wrong_is_raised_after_the_cleanup(config, error, message, expected):
    with pytest.raises(error, match=message), testing.contexts({"trial_shelf": config}):
        pass
    assert events == expected


def test_a_failed_test_is_cleaned_up_too():
    with pytest.raises(KeyError), testing.contexts({"trial_shelf": {}}) as found:
        found["absent"]
    assert events == ["cleanup", "delete top"]


@pytest.mark.parametrize("resource_type", ["trial_thing", "file"])
def test_a_preview_asks_each_context_what_it_will_create(resource_type):
    def note(name, context_name="trial_shelf"):
        return testing.preview(resource_type, name, context={"config": {context_name: {}}}).note

    assert note("top") == "to be created by the context 'trial_shelf'"
    with pytest.raises(InvalidInput, match="bottom"):
        note("bottom")
    assert note("bottom", "trial_bigger_shelf").startswith("resolved at run time")


def test_a_context_is_not_asked_about_a_config_that_is_not_resolved():
    config = {"trial_shelf@default": {"name": {"$resource": {"file": "name.txt"}}}}
    found = testing.preview("trial_thing", "top", context={"config": config})
    assert found.note.startswith("resolved at run time")
