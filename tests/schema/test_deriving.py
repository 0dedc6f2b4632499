import enum
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Generic,
    Literal,
    Never,
    NewType,
    NotRequired,
    Required,
    TypedDict,
    TypeVar,
    Unpack,
    get_args,
)

import pytest
import typing_extensions as te
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote import typeutils
from pacenote._core.schema import (
    ArgsOf,
    Field,
    UnsupportedType,
    arguments_schema,
    check,
    describe_schema,
    hint_to_schema,
    hints_of,
    parse_docstring,
    schema_rows,
)
from pacenote.errors import PluginError

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Named(TypedDict):
    name: str


class MaybeSized(Named, total=False):
    size: int


class Postponed(TypedDict, total=False):
    key: "Required[Annotated[int, Field(ge=1)]]"
    other: "Annotated[NotRequired[str], 'note']"


class Open(te.TypedDict, closed=False):
    name: str


class OpenChild(Open):
    size: NotRequired[int]


class Counts(te.TypedDict, extra_items=int):
    banned: NotRequired[Never]


class Node(TypedDict):
    name: str
    children: NotRequired["list[Node]"]


class Box(TypedDict, Generic[T]):
    item: T


Tree = te.TypeAliasType("Tree", "int | list[Tree]")
Pair = te.TypeAliasType("Pair", tuple[T, T], type_params=(T,))


def create(name: str, size: int = 1, client=None): ...


CASES = [
    (int, [1, 2.0], [True, 1.5, "1", None]),
    (float | None, [1, 1.5, None], ["1"]),
    (Colour, ["red"], ["RED", None]),
    (Literal["a", 1] | None, ["a", 1, None], ["b"]),
    (Sequence[int], [[1]], [["a"], "a"]),
    (Mapping[str, bool], [{"a": True}], [{"a": 1}, []]),
    (NewType("Id", str), ["a"], [1]),
    (Path, ["a", Path("a")], [1]),
    (bytes, ["a", b"\xff"], [1]),
    (set[int], [[1], {1}], [{"a"}]),
    (tuple[int, str], [[1, "a"]], [[1], ["a", 1], [1, "a", 2]]),
    (Annotated[list[int], Field(min_length=1, max_length=2)], [[1]], [[], [1, 2, 3]]),
    (Annotated[dict, Field(min_length=1)], [{"a": 1}], [{}]),
    (Annotated[str | list[int], Field(min_length=2)], ["ab", [1, 2]], ["a", [1]]),
    (Annotated[float, Field(gt=0, le=1)] | None, [1, None], [0, 1.1]),
    (Annotated[str, Field(pattern=r"(?P<x>\w)\Z")], ["é"], ["a\n", "-"]),
    (MaybeSized, [{"name": "a"}], [{"size": 1}, {"name": "a", "sise": 1}]),
    (Postponed, [{"key": 1}], [{}, {"key": 0}]),
    (OpenChild, [{"name": "a", "more": []}], [{}]),
    (Counts, [{"a": 1}], [{"a": "b"}, {"banned": 1}]),
    (
        Node | None,
        [None, {"name": "a", "children": [{"name": "b"}]}],
        [{"name": "a", "children": [None]}],
    ),
    (tuple[Node, Node], [[{"name": "a"}] * 2], [[{"name": "a"}, {"name": "a", "children": [{}]}]]),
    (TypedDict("A", {"a": TypedDict("A", {"a": int})}), [{"a": {"a": 1}}], [{"a": 1}]),
    (Box[Box[int]], [{"item": {"item": 1}}], [{"item": {"item": "a"}}]),
    (Tree, [1, [[1], 2]], [[["a"]]]),
    (Pair[int], [[1, 2]], [[1, "a"]]),
    (
        Annotated[dict, ArgsOf(create, ignore="client")],
        [{"name": "a"}],
        [{}, {"name": "a", "client": 1}],
    ),
    (Annotated[dict | None, ArgsOf(create)], [None, {"name": "a"}], [{}]),
]


@pytest.mark.parametrize(("hint", "good", "bad"), CASES, ids=[str(case[0])[:40] for case in CASES])
def test_a_hint_accepts_its_values_and_no_others(hint, good, bad):
    schema = hint_to_schema(hint)
    assert [value for value in good if check(value, schema)] == []
    assert [value for value in bad if not check(value, schema)] == []


def test_arguments_carry_defaults_and_descriptions():
    def run(self, name: "str", *rest, limit: int = None, colour: Colour = Colour.RED, zone):  # noqa: RUF013
        """Do it.

        :param name: what to
            call it
        """

    assert arguments_schema(run) == {
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "what to call it"},
            "limit": {"type": ["integer", "null"]},
            "colour": {"enum": ["red", "blue"], "default": "red"},
            "zone": {},
        },
        "additionalProperties": False,
        "required": ["name", "zone"],
    }


def test_keyword_arguments_admit_other_keys():
    def anything(**kwargs): ...
    def unpacked(**kwargs: Unpack[MaybeSized]): ...

    assert check({"a": 1}, arguments_schema(anything)) == []
    assert len(check({"a": 1}, arguments_schema(unpacked))) == 2


def test_an_annotation_that_cannot_be_evaluated_is_named():
    def run(fine: int, image: "Missing") -> "AlsoMissing": ...  # noqa: F821

    with pytest.raises(PluginError, match=r"run, parameter 'image'.*Missing"):
        arguments_schema(run)


def test_hints_are_evaluated_where_a_wrapped_function_was_written():
    def run(node: "Annotated[Node, 1]") -> "Missing": ...  # noqa: F821

    assert hints_of(functools.cache(run)) == {"node": Annotated[Node, 1]}
    assert hints_of(Postponed) == {
        "key": Annotated[int, Field(ge=1)],
        "other": Annotated[str, "note"],
    }


def test_an_unsupported_part_is_refused_or_left_unchecked_with_a_warning(caplog):
    def run(sizes: list[complex]): ...

    with pytest.raises(UnsupportedType, match="sizes"):
        typeutils.arguments_schema(run)
    assert arguments_schema(run)["properties"]["sizes"] == {"type": "array"}
    assert "complex" in caplog.text


def test_plugins_get_the_schema_with_the_signature_and_the_hints():
    schema, signature, hints = typeutils.arguments_schema(create, ignore=["client"])
    assert list(schema["properties"]) == ["name", "size"]
    assert list(signature.parameters) == ["name", "size", "client"]
    assert hints == {"name": str, "size": int}


def test_an_override_is_asked_at_every_depth_and_is_not_changed():
    class Nic(TypedDict):
        net: NotRequired[Annotated[str, "convert"]]

    def run(nics: list[Nic] | None, image: Annotated[str, "convert"] = "x"): ...

    spec = hint_to_schema(Named)
    schema = arguments_schema(
        run, override=lambda hint: spec if "convert" in get_args(hint) else None
    )
    assert check({"nics": [{"net": {"name": "a"}}], "image": {"name": "b"}}, schema) == []
    assert [each.path for each in check({"nics": [{"net": "a"}]}, schema)] == [("nics", 0, "net")]
    assert spec == hint_to_schema(Named)


def test_a_docstring_is_split_into_its_parts():
    parts = parse_docstring(
        """Boot a
        server.

        Then wait.

        :param int size: in GiB
        :raises ValueError: never
        :returns: its id
        """
    )
    assert (parts.title, parts.description) == ("Boot a server.", "Then wait.")
    assert (parts.params, parts.returns) == ({"size": "in GiB"}, "its id")


@pytest.mark.parametrize(
    ("hint", "words"),
    [
        (list[str], "list of str"),
        (Annotated[int, Field(ge=1)], "int >= 1"),
        (Annotated[float, Field(gt=0, le=1)] | None, "number > 0 and <= 1 or null"),
        (dict[str, int | str], "dict of (int or str)"),
        (Colour, "'red' or 'blue'"),
        (Tree, "int or list of Tree"),
        (Any, "any"),
    ],
)
def test_a_schema_in_words(hint, words):
    assert describe_schema(hint_to_schema(hint)) == words


def test_rows_follow_nested_keys_and_merge_a_union():
    def run(nodes: list[Node], image: Named | MaybeSized | str = "cirros"): ...

    rows = [
        (row.name, row.required, row.default, row.depth)
        for row in schema_rows(arguments_schema(run))
    ]
    assert rows == [
        ("nodes", True, "", 0),
        ("nodes[].name", True, "", 1),
        ("nodes[].children", False, "", 1),
        ("image", False, '"cirros"', 0),
        ("image.name", True, "", 1),
        ("image.size", False, "", 1),
    ]


# Each example is a hint, a value that fits it, and a value that does not.
MISFIT = 0.5


def wrapped(examples):
    def of(inner, other):
        hint, good, bad = inner
        return st.sampled_from(
            [
                (list[hint], [good, good], [good, bad]),
                (Sequence[hint], [], [bad]),
                (dict[str, hint], {"a": good}, {"a": bad}),
                (tuple[hint, other[0]], [good, other[1]], [good, other[2]]),
                (Annotated[hint, Field(description="x")], good, bad),
                (Annotated[hint, "a"] | None, None, bad),
                (Annotated[hint, "a"] | other[0], other[1], MISFIT),
                (Box[hint], {"item": good}, {"item": bad}),
                (TypedDict("Made", {"key": hint}), {"key": good}, {"key": good, "kee": good}),
            ]
        )

    return st.tuples(examples, examples).flatmap(lambda pair: of(*pair))


EXAMPLES = st.recursive(
    st.sampled_from(
        [
            (int, 1, "1"),
            (str, "a", 1),
            (bool, True, 1),
            (Colour, "red", "green"),
            (Annotated[int, Field(ge=1)], 1, 0),
            (Node, {"name": "a", "children": [{"name": "b"}]}, {"name": "a", "children": [1]}),
            (Tree, [[1]], [["a"]]),
        ]
    ),
    wrapped,
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(EXAMPLES)
def test_any_nesting_of_hints_tells_a_fit_from_a_misfit(example):
    hint, good, bad = example
    schema = hint_to_schema(hint)
    assert check(good, schema) == []
    assert check(bad, schema)
    assert describe_schema(schema) != "any"
    assert all(row.type for row in schema_rows(schema))


@settings(derandomize=True, deadline=None, database=None)
@given(st.one_of(st.from_type(type), st.text(), st.lists(st.integers()), st.just(Annotated)))
def test_anything_given_as_a_hint_has_a_schema_or_is_refused_plainly(hint):
    try:
        schema = hint_to_schema(hint)
    except UnsupportedType as error:
        assert "no way to write" in str(error)
    else:
        assert describe_schema(schema)
