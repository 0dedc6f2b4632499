import itertools

import pytest

from pacenote import api, platform, scenario, validation
from pacenote.errors import InvalidWorkload

names = (f"Validated.case_{number}" for number in itertools.count())


@platform.configure(name="existing", platform="validated")
class Accounts(platform.Platform):
    CREATES_NOTHING = True

    def create(self):
        return self.spec, None


def refusal(validator, keywords, args=None, contexts=None, env=None):
    """What a task is told about a scenario that carries the validator; "" if it is accepted."""
    name = next(names)

    @validation.add(validator, **keywords)
    @scenario.configure(name=name)
    class Validated(scenario.Scenario):
        def run(self, **kwargs):
            pass

    try:
        api.check_task({name: [{"args": args or {}, "context": contexts or {}}]}, env=env)
    except InvalidWorkload as error:
        return str(error)
    finally:
        Validated.unregister()
    return ""


X = {"param_name": "x"}
ABSENT = object()
# The validator, its keywords, values of x that pass, and values that fail with what is said.
CASES = [
    (
        "number",
        {**X, "minval": 1, "maxval": 5},
        [1, 5, 2.5, "3"],
        [(0, "at least 1"), (6, "at most 5"), ("nan", "a number"), (ABSENT, "required")],
    ),
    ("number", {**X, "integer_only": True, "nullable": True}, [2, None, ABSENT], [(2.5, "whole")]),
    ("enum", {**X, "values": ["raw", 0]}, ["raw", 0], [("RAW", "mean 'raw'"), ("", "required")]),
    (
        "enum",
        {**X, "values": ["Raw"], "missed": True, "case_insensitive": True},
        ["rAW", "", ABSENT],
        [(["raw"], "one of 'Raw'")],
    ),
    (
        "map_keys",
        {**X, "required": ["a"], "allowed": ["size"]},
        [{"a": 1}, {"a": 1, "size": 2}],
        [({"size": 1}, "'a'"), ({"a": 1, "siz": 1}, "mean 'size'"), ("text", "a mapping")],
    ),
    ("map_keys", {**X, "required": ["a"], "missed": True}, [{"a": 1, "b": 1}, ABSENT], []),
    ("map_keys", {**X, "required": ["a"], "additional": False}, [], [({"a": 1, "b": 1}, "'b'")]),
    ("file_exists", X, [__file__], [("/no/such", "not exist"), (3, "path"), (ABSENT, "required")]),
    ("file_exists", {**X, "required": False}, [ABSENT], [("/no/such", "not exist")]),
    ("required_params", {"params": [["x", "y"]]}, [None], [(ABSENT, "'x' or 'y'")]),
    (
        "required_params",
        {"params": ["a"], "subdict": "x"},
        [{"a": 1}],
        [({}, "'a'"), (1, "mapping")],
    ),
    ("restricted_parameters", {"param_names": "x"}, [ABSENT], [(1, "cannot set 'x'")]),
    (
        "restricted_parameters",
        {"param_names": ["name"], "subdict": "x"},
        [ABSENT, {"size": 1}],
        [({"name": "n"}, "cannot set 'name'")],
    ),
    ("required_param_or_context", {**X, "ctx_name": "dummy_context"}, [1], [(ABSENT, "context")]),
    ("jsonschema", {}, [1], []),
    ("args-spec", {}, [1], []),
]


@pytest.mark.parametrize(("validator", "keywords", "good", "bad"), CASES)
def test_arguments(validator, keywords, good, bad):
    def said(value):
        return refusal(validator, keywords, {} if value is ABSENT else {"x": value})

    assert [said(value) for value in good] == [""] * len(good)
    for value, message in bad:
        assert message in said(value)


@pytest.mark.parametrize(
    ("validator", "keywords"),
    [
        ("number", X),
        ("enum", {**X, "values": [1]}),
        ("map_keys", {**X, "required": ["a"]}),
        ("file_exists", X),
        ("required_params", {"params": ["a"], "subdict": "x"}),
    ],
)
def test_a_resource_is_judged_as_its_value(validator, keywords, tmp_path):
    given = {"$resource": {"expand_user_path": str(tmp_path)}}
    said = (refusal(validator, keywords, {"x": each}) for each in (given, str(tmp_path)))
    assert len({each.partition(": ")[2] for each in said}) == 1


@pytest.mark.parametrize("written", ["dummy_context", "dummy_context@default"])
def test_contexts(written):
    def said(validator, **keywords):
        return refusal(validator, keywords, contexts={written: {}})

    assert said("required_contexts", contexts=["dummy_context"]) == ""
    assert said("required_contexts", contexts="dummy_context@default") == ""
    assert said("required_contexts", contexts=[("other", "dummy_context")]) == ""
    assert "'a', 'b' or 'c'" in said("required_contexts", contexts=["a", ("b", "c")])
    assert said("required_param_or_context", param_name="x", ctx_name="dummy_context") == ""


@pytest.mark.parametrize(
    ("spec", "needs", "message"),
    [
        ({"admin": {"name": "a"}}, {"admin": True, "users": True}, ""),
        ({"users": [{"name": "u"}]}, {"admin": False, "users": True}, ""),
        ({"users": [{"name": "u"}], "admin": None}, {"admin": True}, "has no 'admin'"),
        ({"users": []}, {"users": True}, "has no 'users' or 'admin'"),
        (None, {}, "'validated'"),
    ],
)
def test_platform(spec, needs, message):
    env = {"validated": spec} if spec else {}
    said = refusal("required_platform", {"platform": "validated", **needs}, env=env)
    assert message in said if message else not said
