"""What a type's author may get wrong either works, or gets a message that says what to change."""

import asyncio
import itertools
from pathlib import Path
from typing import Annotated, Any, TypedDict

import pytest

from pacenote import scenario, testing, types
from pacenote.errors import InvalidInput, ResourceError

_names = (f"authored_{n}" for n in itertools.count())


def registered(base, **members):
    name = next(_names)
    types.configure(name=name)(type(name, (base,), members))
    return name


def giving(value):
    return registered(
        types.ResourceType, pre_process=lambda self, *, resource_spec, config, output_type: value
    )


def listing(records):
    return registered(types.Lookup, listing=lambda self, view, query: records)


class Trial(scenario.Scenario):
    def run(self, value):
        self.value = value


def through_resource(name, spec="inbox"):
    return testing.run_iteration(Trial, {"value": {"$resource": {name: spec}}}).value


def test_a_listing_may_be_async_and_may_yield():
    async def returns(self, view, query):
        await asyncio.sleep(0)
        return [{"id": 1, "name": "inbox"}]

    async def yields(self, view, query):
        yield {"id": 2, "name": "inbox"}

    names = [registered(types.Lookup, listing=each) for each in (returns, yields)]
    assert [testing.resolve(name, "inbox") for name in names] == [1, 2]


@pytest.mark.parametrize(
    ("records", "answer"),
    [
        ({"items": [], "next": None}, "gave a dict with the keys 'items', 'next'. If an answer"),
        (None, "but it gave None"),
        ([{"uuid": 1, "name": "inbox"}], "without an 'id': a dict with the keys 'uuid', 'name'"),
        (["inbox"], "without an 'id': a str"),
        ([{"id": 1, "title": "inbox"}], "No record has a name. The first is a dict with the keys"),
    ],
)
def test_a_listing_of_another_shape(records, answer):
    with pytest.raises(InvalidInput, match=answer):
        testing.resolve(listing(records), "inbox")


def test_a_misspelt_scope():
    name = registered(types.Lookup, SCOPE="tenant", listing=lambda self, view, query: [])
    with pytest.raises(InvalidInput, match="SCOPE must be"):
        testing.resolve(name, "inbox")


@pytest.mark.parametrize(
    ("members", "answer"),
    [
        ({"pre_proces": lambda self: 1}, "defines no pre_process, but has 'pre_proces'"),
        ({"pre_process": lambda self, spec: 1}, r"has pre_process\(self, spec\)\.\s+Define"),
        ({"pre_process": lambda self, *, spec, config, output_type: 1}, r"\(self, spec, config,"),
    ],
)
def test_a_method_that_cannot_be_called(members, answer):
    with pytest.raises(InvalidInput, match=answer):
        testing.resolve(registered(types.ResourceType, **members), "inbox")


def test_a_forgotten_return_is_told_from_a_meant_none():
    def forgets(self, *, resource_spec, config, output_type):
        resource_spec.upper()

    def only_checks(self, *, resource_spec, config, output_type) -> None:
        resource_spec.upper()

    def says_so(self, *, resource_spec, config, output_type):
        return None

    forgetful, *others = (
        registered(types.ResourceType, pre_process=each) for each in (forgets, only_checks, says_so)
    )
    with pytest.raises(InvalidInput, match="has no 'return'"):
        through_resource(forgetful)
    assert [through_resource(name) for name in others] == ["inbox", "inbox"]
    assert testing.resolve(forgetful, "inbox") == "inbox"  # a bound argument stays as it is


class Later(types.DeferredResource):
    def __init__(self, value):
        self.value = value

    def resolve(self, scenario):
        return self.value


class Awaited(Later):
    async def resolve(self, scenario):
        await asyncio.sleep(0)
        return self.value


class Point(TypedDict):
    x: int


@pytest.mark.parametrize("wrap", [lambda value: value, Later, Awaited])
@pytest.mark.parametrize(
    ("hint", "fits", "misfits"),
    [
        (int, [3], ["3", 3.5, [3]]),
        (str | None, ["a"], [3, {"name": "a"}]),
        (float, [3, 3.5], ["a"]),
        (list[str], [["a"], ("a",)], [[1], "a"]),
        (Point, [{"x": 1}], [{"x": "1"}]),
        (dict[str, Any], [{"a": Path("a"), "b": {1: b"2"}}], ["a"]),
        (bytes, [b"\xff"], [3]),
        (Path, [Path("a")], []),
        (set[int], [{1}], []),
        (dict[int, str], [{1: "a"}], []),
        (Any, [object, 3], []),
    ],
)
def test_a_value_is_checked_against_its_annotation(wrap, hint, fits, misfits):
    for value in fits:
        assert testing.resolve(giving(wrap(value)), "", output_type=hint) == value
    for value in misfits:
        with pytest.raises((InvalidInput, ResourceError), match="does not fit value"):
            testing.resolve(giving(wrap(value)), "", output_type=hint)


def test_one_deferred_value_cannot_hold_another():
    name = registered(
        types.ResourceType,
        pre_process=lambda self, **given: types.ByProject({"red": [Later(1)]}),
    )
    with pytest.raises(InvalidInput, match="cannot hold a Later"):
        testing.resolve(name, "")


@types.configure(name="awaited_words")
class AwaitedWords(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        return Awaited(resource_spec)


Words = Annotated[list[str], types.Convert("awaited_words")]


@scenario.configure(name="Awaited.plain")
class Plain(scenario.Scenario):
    def run(self, words: Words, more: dict):
        assert (words.pop(), more) == ("a", {"inner": [["b"]]})


@scenario.configure(name="Awaited.coroutine")
class Coroutine(scenario.Scenario):
    async def run(self, words: Words, more: dict):
        assert (words.pop(), more) == ("a", {"inner": [["b"]]})


@pytest.mark.parametrize("name", ["Awaited.plain", "Awaited.coroutine"])
def test_resolve_may_be_async(run_task, name):
    args = {"words": ["a"], "more": {"inner": [{"$resource": {"awaited_words": ["b"]}}]}}
    runner = {"constant": {"times": 20, "concurrency": 4}}
    (result,) = run_task({"scenario": {name: args}, "runner": runner}).workloads
    assert (result.passed, result.summary.iterations) == (True, 20)
