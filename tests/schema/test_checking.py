import copy
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote._core.schema import check, conform
from pacenote.errors import PluginError

DRAFT_4 = "http://json-schema.org/draft-04/schema"
DRAFT_7 = "http://json-schema.org/draft-07/schema"
TEXT, INT = {"type": "string"}, {"type": "integer"}


def keys(*required, **properties):
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def said(value, schema):
    return [" ".join(str(problem).split()) for problem in check(value, schema)]


def test_every_mistake_is_reported_once_with_its_path_and_a_hint():
    schema = keys("times", times=INT, mode={"enum": ["fast", "slow"]}, sizes={"items": INT})
    assert sorted(said({"tims": 1, "mode": "fsat", "sizes": [1, "2"]}, schema)) == [
        "mode: found the text 'fsat', expected 'fast' or 'slow' Did you mean 'fast'?",
        "sizes[1]: found the text '2', expected int Write it without quotes.",
        "tims: unknown key 'tims' Did you mean 'times'?",
    ]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"nmae": "a"}, "nmae: unknown key 'nmae' Did you mean 'name'?"),
        ({"id": []}, "id: found an empty list, expected str"),
        ({}, "missing a key: expected 'id' or 'name'"),
        ([], "found an empty list, expected str or dict"),
    ],
)
def test_a_union_is_explained_by_its_closest_branch(value, message):
    assert said(value, {"anyOf": [TEXT, keys("id", id=TEXT), keys("name", name=TEXT)]}) == [message]


def test_a_tag_picks_the_branch():
    time = keys(unit={"enum": ["time"]}, at=INT | {"minimum": 0})
    iteration = keys(unit={"enum": ["iteration"]}, at=INT | {"minimum": 1})
    schema = {"oneOf": [time, iteration]}
    assert said({"unit": "iteration", "at": 0}, schema) == ["at: found 0, expected int >= 1"]
    assert "Did you mean 'iteration'?" in said({"unit": "iterations", "at": 1}, schema)[0]


def test_keys_that_exclude_each_other_are_named():
    schema = {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}
    assert said({"a": 1, "b": 1}, schema) == [
        "found a dict, expected only one of the keys 'a' or 'b'"
    ]


@pytest.mark.parametrize(
    ("draft", "positive"),
    [(DRAFT_4, {"minimum": 0, "exclusiveMinimum": True}), (DRAFT_7, {"exclusiveMinimum": 0})],
)
def test_older_drafts(draft, positive):
    schema = keys(rate={"$ref": "#/definitions/rate"}, mail={"format": "email", "pattern": r"\Ax"})
    schema |= {"$schema": draft, "definitions": {"rate": {"type": "number", **positive}}}
    assert said({"rate": 0, "mail": "x"}, schema) == ["rate: found 0, expected number > 0"]


@pytest.mark.parametrize(
    "schema", [{"type": "txet"}, {"pattern": "("}, {"enum": [object()]}, {"$ref": "#/no"}]
)
def test_an_invalid_schema_is_the_plugins_fault(schema):
    with pytest.raises(PluginError, match="schema"):
        check("a", schema)


def test_a_remote_reference_is_not_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(PluginError):
            check(1, {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema"})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_changed_schema_is_compiled_again():
    schema = {"type": "string"}
    assert check(1, schema)
    schema["type"] = "integer"
    assert not check(1, schema)


@pytest.mark.parametrize(
    "value",
    [
        {"password": "hunter2"},
        {"X-Auth-Token": ["hunter2"]},
        {"url": "http://me:hunter2@host/"},
        {"admin": {"password:hunter2": None}},
    ],
)
def test_a_secret_is_never_quoted(value):
    schema = {"additionalProperties": {"items": INT, "type": ["integer", "array"]}}
    (message,) = said(value, schema | {"properties": {"admin": keys(password=TEXT)}})
    assert "hunter2" not in message


def test_a_long_value_is_shortened():
    (message,) = said("x" * 10_000, INT)
    assert len(message) < 120


def test_a_pattern_that_backtracks_without_end_is_stopped():
    (message,) = said("a" * 80 + "b", {"pattern": "^(a|aa)+$"})
    assert "within 1 s" in message


def test_spellings_come_back_only_where_text_is_expected():
    schema = keys(
        name=TEXT,
        mode={"enum": ["on", "off"]},
        count=INT,
        either={"type": ["string", "integer"]},
        images={"items": {"anyOf": [TEXT, keys("name", name=TEXT), keys("id", id=INT)]}},
    )
    value = {"name": 7, "mode": True, "count": 7, "either": 7, "images": [22.1, {"name": False}]}
    before = copy.deepcopy(value)
    written = {("mode",): "on", ("images", 0): "22.10", ("images", 1, "name"): "no"}
    assert conform(value, schema, lambda path: written.get(path, "007")) == (
        {"name": "007", "mode": "on", "count": 7, "either": 7, "images": ["22.10", {"name": "no"}]},
        [],
    )
    assert value == before


def test_a_number_beyond_its_limit_does_not_escape_as_text():
    _, problems = conform(0, {"anyOf": [TEXT, INT | {"minimum": 1}]}, lambda path: "0")
    assert [problem.message for problem in problems] == ["found 0, expected int >= 1"]


NAMES = st.sampled_from(["a", "b", "password"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | NAMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
    max_leaves=6,
)
SCHEMAS = st.recursive(
    st.sampled_from(
        [
            *(TEXT, INT, True, False, {"minimum": 1}, {"const": "a"}, {"enum": [1, "b"]}),
            *({"required": ["a"]}, {"uniqueItems": True}, {"multipleOf": 2}, {"pattern": "^a"}),
            *({"maxProperties": 1}, {"dependentRequired": {"a": ["b"]}}, {"minItems": 2}),
        ]
    ),
    lambda inner: (
        st.dictionaries(
            st.sampled_from(
                [
                    "items",
                    "not",
                    "contains",
                    "additionalProperties",
                    "propertyNames",
                    "if",
                    "then",
                    "else",
                    "unevaluatedProperties",
                    "unevaluatedItems",
                ]
            ),
            inner,
            max_size=3,
        )
        | st.dictionaries(
            st.sampled_from(["anyOf", "oneOf", "allOf", "prefixItems"]),
            st.lists(inner, min_size=1, max_size=3),
            max_size=2,
        )
        | st.dictionaries(NAMES, inner).map(lambda properties: keys(**properties))
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(VALUES, SCHEMAS)
def test_there_are_problems_exactly_when_the_validator_refuses(value, schema):
    import jsonschema_rs

    assert bool(check(value, schema)) != jsonschema_rs.is_valid(schema, value)
    conformed, problems = conform(value, schema, lambda path: "a")
    assert bool(problems) != jsonschema_rs.is_valid(schema, conformed)
