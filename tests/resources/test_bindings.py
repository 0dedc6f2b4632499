"""Where a value can be bound to a resource type, and what is checked about it."""

from __future__ import annotations

import asyncio
import logging
import time
from typing import Annotated, Any, Generic, Literal, NotRequired, TypedDict, TypeVar, Unpack

import pytest
import typing_extensions as extensions
from hypothesis import given
from hypothesis import strategies as st

from pacenote import context, scenario, settings, testing, types
from pacenote._core import resources, schema
from pacenote.errors import InvalidInput
from pacenote.types import Convert
from pacenote.typeutils import ArgsOf, Field

T = TypeVar("T")


class Options(types.ConvertConfig, total=False):
    suffix: str


class Word(TypedDict):
    word: str


@types.configure(name="upper")
class Upper(types.ResourceType):
    def pre_process(
        self,
        *,
        resource_spec: Annotated[str, Field(min_length=1)] | Word,
        config: Options,
        output_type,
    ):
        word = resource_spec if isinstance(resource_spec, str) else resource_spec["word"]
        return word.upper() + config.get("suffix", "")


@types.configure(name="echo")
class Echo(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        return output_type if resource_spec == "output_type" else resource_spec


class Numbered(types.DeferredResource):
    def resolve(self, scenario):
        return scenario.context["iteration"]


@types.configure(name="deferring")
class Deferring(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        return types.ByProject(resource_spec) if resource_spec else Numbered()


Up = Annotated[str, Convert("upper")]
Ups = extensions.TypeAliasType("Ups", list[Up])


class Nic(TypedDict):
    net: Up
    mtu: NotRequired[int]
    children: NotRequired[list[Nic]]


class Box(extensions.TypedDict, Generic[T]):
    item: T


class Plain(TypedDict):
    kind: Literal["plain"]
    value: str


class Loud(TypedDict):
    kind: Literal["loud"]
    value: Up


def create(name: Up, size: int = 1): ...


def ref(type_name, spec):
    return {"$resource": {type_name: spec}}


def taking(hint):
    class Taking(scenario.Scenario):
        def run(self, x): ...

    Taking.run.__annotations__["x"] = hint
    return Taking


def resolve(cls, written):
    checked = resources.check(cls, written)
    assert checked.problems == []
    return resources.Resolver({}, None).resolve(cls, checked.value).value


def problems(cls, written):
    return sorted(str(problem) for problem in resources.check(cls, written).problems)


@pytest.mark.parametrize(
    ("hint", "written", "resolved"),
    [
        (Up, {"word": "a"}, "A"),
        (Annotated[str, Convert("upper", suffix="!")], "a", "A!"),
        (Up | None, None, None),
        (Up | None, "a", "A"),
        (Annotated[str | None, Convert("upper")], None, None),
        (list[Up], ["a", "b"], ["A", "B"]),
        (Ups, ["a"], ["A"]),
        (Annotated[list[Up], Field(min_length=1)] | None, ["a"], ["A"]),
        (tuple[str, Up], ["a", "b"], ["a", "B"]),
        (dict[str, list[Up]], {"k": ["a"]}, {"k": ["A"]}),
        (Nic, {"net": "a", "children": [{"net": "b"}]}, {"net": "A", "children": [{"net": "B"}]}),
        (Box[Up], {"item": "a"}, {"item": "A"}),
        (Up | list[Up] | int, ["a"], ["A"]),
        (Up | list[Up] | int, 3, 3),
        (list[Up | Literal["auto"]], ["a", "auto"], ["A", "auto"]),
        (Plain | Loud, {"kind": "plain", "value": "a"}, {"kind": "plain", "value": "a"}),
        (Plain | Loud, {"kind": "loud", "value": "a"}, {"kind": "loud", "value": "A"}),
        (Annotated[dict, ArgsOf(create)], {"name": "a"}, {"name": "A"}),
        (Any, [{"a": [ref("upper", "a")]}], [{"a": ["A"]}]),
        (int, ref("echo", 3), 3),
        (list[Nic] | str, [{"net": "a", "mtu": ref("echo", 9)}], [{"net": "A", "mtu": 9}]),
        (Up, ref("echo", "as it is"), "as it is"),
        (Up, {"word": ref("echo", "inner")}, "INNER"),
        (Any, ref("upper", ref("echo", "inner")), "INNER"),
    ],
)
def test_bindings_at_any_depth(hint, written, resolved):
    assert resolve(taking(hint), {"x": written}) == {"x": resolved}


def test_keyword_arguments_and_defaults():
    class Cls(scenario.Scenario):
        def run(self, absent: Up = "kept", null: Up = None, **more: Unpack[Nic]): ...

    assert resolve(Cls, {"null": None, "net": "a"}) == {"null": None, "net": "A"}


def test_the_decorator_binds_too_and_the_annotation_wins():
    @types.convert(**{name: {"type": "echo"} for name in ("inline", "typed", "bare", "extra")})
    @scenario.configure(name="Bindings.decorated")
    class Cls(scenario.Scenario):
        def run(self, inline: Up, bare, typed: dict | None = None, **more): ...

    written = dict.fromkeys(["inline", "typed", "bare", "extra", "other"], "output_type")
    expected = {**written, "inline": "OUTPUT_TYPE", "typed": dict}
    assert resolve(Cls, written) == expected
    assert types.preprocess("Bindings.decorated", {}, written) == expected


@pytest.mark.parametrize(
    ("hint", "written", "said"),
    [
        (Up, "", "x: found the text ''"),
        (Up, {"wrod": "a"}, "Did you mean 'word'?"),
        (list[Up], ["a", [3]], "x[1]: found a list"),
        (Annotated[str, Convert("uper")], "a", "Did you mean 'upper'?"),
        (Annotated[str, Convert("upper", sufix="")], "a", "Did you mean 'suffix'?"),
        (Annotated[str, Convert("upper", suffix=1)], "a", "options of Convert('upper')"),
        ("Undefined", "a", "cannot be evaluated"),
        (dict[Up, int], {"a": 1}, "cannot bind the keys"),
        (str, ref("uper", "a"), "x.$resource.uper: There is no resource type"),
        (str, ref("upper", {"wrod": "a"}), "x.$resource.upper.wrod: unknown key"),
        (str, {"$resource": "upper"}, "expected one key"),
        (str, {**ref("upper", "a"), "b": 1}, "must be the only key"),
        (Any, {"$resources": {"upper": "a"}}, "unknown key '$resources'"),
        (Nic, {"net": "a", "mut": ref("echo", 1)}, "x.mut: unknown key 'mut'"),
    ],
)
def test_one_mistake_is_one_located_problem(hint, written, said):
    (problem,) = problems(taking(hint), {"x": written})
    assert said in problem


def test_all_mistakes_come_at_once_with_the_types_that_are_used():
    written = {"x": [{"net": []}, {"net": ref("nope", 1), "mtu": ref("echo", 1)}], "y": 1}
    checked = resources.check(taking(list[Nic]), written)
    assert len(checked.problems) == 3
    assert checked.types == [Upper, Echo]


def test_a_spec_that_yaml_took_for_a_number_gets_its_text_back():
    written = {"x": [22.1, ref("upper", {"word": 22.1})]}
    checked = resources.check(taking(list[Up]), written, lambda path: "22.10")
    assert checked.value == {"x": ["22.10", ref("upper", {"word": "22.10"})]}


@pytest.mark.parametrize(
    ("hint", "written"),
    [
        (int, ref("upper", "a")),
        (Annotated[int, Field(ge=1)], ref("echo", 0)),
        (list[Nic], [{"net": "a", "mtu": ref("upper", "a")}]),
        (int, ref("deferring", {"a": 1, "b": "two"})),
        (Up, {"word": ref("echo", [5])}),
    ],
)
def test_a_resolved_value_must_fit_its_place(hint, written):
    with pytest.raises(InvalidInput, match="does not fit x"):
        resolve(taking(hint), {"x": written})


@pytest.mark.parametrize("cls", [taking(int), taking(Annotated[bytes, Field(max_length=1)]), "mtu"])
def test_a_secret_that_does_not_fit_is_not_quoted(cls, monkeypatch):
    monkeypatch.setenv("LONG_SECRET", "kilo" + "0123456789" * 9)
    secret = ref("secret", {"env": "LONG_SECRET"})
    with pytest.raises(InvalidInput, match=r"does not fit \w+: found text \(not shown\)") as error:
        resolve(WithSchema, {"mtu": secret}) if cls == "mtu" else resolve(cls, {"x": secret})
    assert "kilo" not in str(error.value)


def test_a_deferred_value_that_cannot_be_listed_is_checked_in_each_iteration():
    cls = taking(Annotated[int, Field(le=2)])
    testing.run_iteration(cls, {"x": ref("deferring", None)}, iteration=2)
    with pytest.raises(Exception, match="does not fit x: found 3"):
        testing.run_iteration(cls, {"x": ref("deferring", None)}, iteration=3)


def test_a_deferred_value_cannot_be_part_of_a_spec():
    with pytest.raises(InvalidInput, match="cannot be part of a spec"):
        resolve(taking(Up), {"x": {"word": ref("deferring", None)}})


@context.configure(name="bindings_typed", order=1)
class Typed(context.Context):
    config: Nic
    DEFAULT_CONFIG = {"mtu": 1500}


@types.convert(net={"type": "upper"})
@context.configure(name="bindings_schema", order=1)
class WithSchema(context.Context):
    CONFIG_SCHEMA = {
        "type": "object",
        "properties": {"net": {"type": "integer"}, "mtu": {"type": "integer"}},
        "additionalProperties": False,
    }


@pytest.mark.parametrize("cls", [Typed, WithSchema])
def test_contexts_bind_their_config(cls):
    assert resolve(cls, {"net": {"word": "a"}, "mtu": ref("echo", 9)}) == {"net": "A", "mtu": 9}
    assert len(problems(cls, {"net": {"wrod": "a"}, "mut": 1})) == 2
    for mtu, said in [
        (ref("echo", "big"), "does not fit mtu"),
        (ref("deferring", None), "set up only once"),
        (ref("deferring", {"a": 1, "b": 2}), "takes one value for all"),
    ]:
        with pytest.raises(InvalidInput, match=said):
            resolve(cls, {"net": "a", "mtu": mtu})


def test_schemas_describe_the_spec_and_not_the_value():
    rows = schema.schema_rows(resources.input_schema(Typed))
    assert [(row.name, row.type) for row in rows[:2]] == [
        ("net", "str (at least 1 character) or dict"),
        ("net.word", "str"),
    ]
    assert resources.spec_schema(Echo) == {}


def test_one_instance_and_cache_serve_a_workload():
    @types.configure(name="counting")
    class Counting(types.ResourceType):
        async def pre_process(self, *, resource_spec, config, output_type):
            await asyncio.sleep(0)
            self._cache["calls"] = self._cache.get("calls", 0) + 1
            return self._cache["calls"], self._context["mark"], self._scenario_cls

    cls = taking(list[Annotated[Any, Convert("counting")]])
    for _ in range(2):
        resolved = resources.Resolver({"mark": "m"}, cls).resolve(cls, {"x": [0, 0]}).value
        assert resolved == {"x": [(1, "m", cls), (2, "m", cls)]}


def test_the_legacy_form_works_with_one_warning(caplog):
    @types.configure(name="legacy")
    class Legacy(types.ResourceType):
        def __init__(self, context, cache):
            super().__init__(context, cache)

        def pre_process(self, spec, settings):
            return spec * settings["times"]

    cls = taking(list[Annotated[str, Convert("legacy", times=2)]])
    with caplog.at_level(logging.WARNING):
        assert resolve(cls, {"x": ["a", "b"]}) == {"x": ["aa", "bb"]}
    assert ["deprecated" in message for message in caplog.messages] == [True]


def test_the_two_step_form_without_its_second_step_gives_a_constant():
    @types.configure(name="one_step")
    class OneStep(types.ResourceType):
        def preprocess(self, context, resource_config: int):
            return resource_config + context["seed"]

    assert testing.resolve(OneStep, 1, context={"seed": 2}) == 3
    with pytest.raises(InvalidInput, match="expected int"):
        testing.resolve(OneStep, "a")


def test_a_type_that_hangs_crashes_or_exits_is_reported(monkeypatch):
    @types.configure(name="faulty")
    class Faulty(types.ResourceType):
        def pre_process(self, *, resource_spec, config, output_type):
            while resource_spec == "hang":
                time.sleep(0.01)
            raise SystemExit(3) if resource_spec == "exit" else KeyError("k")

    monkeypatch.setattr(settings, "_values", {("DEFAULT", "resource_timeout"): ("1", "")})
    with pytest.raises(InvalidInput) as error:
        resolve(taking(list[Annotated[str, Convert("faulty")]]), {"x": ["hang", "exit", "bug"]})
    hang, leave, bug = map(str, error.value.problems)
    assert "did not finish within 1 s" in hang
    assert "SystemExit" in leave
    assert "raised KeyError: 'k'" in bug
    assert f"{__file__}:" in bug


def test_a_type_without_a_preview_of_its_own_is_not_called_early():
    @types.configure(name="other_file")
    class OtherFile(types.ResourceType.get("file")):
        def pre_process(self, *, resource_spec, config, output_type):
            raise AssertionError

    assert testing.preview(OtherFile, "absent").note == "resolved at run time"


KEYS = st.sampled_from(["$resource", "upper", "echo", "word", "net", "mtu", "children"])
DATA = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(["", "a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=8,
)
FUZZED = [taking(hint) for hint in (Any, Up, list[Nic] | Up | None)]


@given(st.sampled_from([*FUZZED, Typed, WithSchema]), DATA)
def test_any_input_gives_problems_or_a_value_without_references(cls, data):
    checked = resources.check(cls, {"x": data} if cls in FUZZED else data)
    if not checked.problems:
        try:
            resolved = resources.Resolver({}, None).resolve(cls, checked.value).value
        except InvalidInput as error:
            assert "does not fit" in str(error)
        else:
            assert "$resource" not in repr(resolved)
