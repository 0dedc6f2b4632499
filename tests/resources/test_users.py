"""Values that differ by user, for users with or without projects."""

import json
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote import context, scenario, testing, types, users
from pacenote.errors import ContextError, InvalidInput


@types.configure(name="own_key")
class OwnKey(types.Lookup):
    """Each user's entry says which key it has under the name "main"."""

    NOUN = "key"
    looked = []

    def listing(self, view, query):
        self.looked.append(view)
        key = view.identity["key"]
        return [] if key is None else [{"id": key, "name": "main", "for": view.identity["tag"]}]


@types.configure(name="project_key")
class ProjectKey(OwnKey):
    SCOPE = "project"


@types.configure(name="common_key")
class CommonKey(OwnKey):
    SCOPE = "workload"


@types.configure(name="given_by_user")
class Given(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        return types.ByUser(dict(map(tuple, resource_spec)))


class Check(scenario.Scenario):
    def run(
        self,
        key: Annotated[int, types.Convert("own_key")],
        text: Annotated[str, types.Convert("own_key")],
        record: Annotated[dict, types.Convert("own_key")],
    ):
        user = self.context["user"]
        assert (key, text, record["for"]) == (user["key"], str(user["key"]), user["tag"])
        assert self.context.get("project", {}).get("id") == user.get("tenant_id")


def crowd(*rows):
    """Each row is a user's id, project and key."""
    whole = {"user_choice_method": "round_robin"}
    users.publish(
        whole,
        [
            users.Identity(id=id, project=project, data={"key": key, "tag": f"{id}/{project}"})
            for id, project, key in rows
        ],
    )
    return whole


ROWS = st.lists(
    st.tuples(
        st.sampled_from([0, 1, "1", "a"]), st.sampled_from([None, 0, 1, "p"]), st.integers(0, 2)
    ),
    min_size=1,
    max_size=5,
    unique_by=lambda row: row[:2],
)


@given(ROWS, st.integers(1, 12))
def test_each_iteration_gets_what_its_own_user_sees(rows, iteration):
    for name, output_type, field in [("own_key", int, None), ("own_key", dict, "for")]:
        whole = crowd(*rows)
        value = testing.resolve(
            name, "main", output_type=output_type, context=whole, iteration=iteration
        )
        user = testing.resolve("whoever", None, context=whole, iteration=iteration)
        assert (value[field] if field else value) == user["tag" if field else "key"]


class Whoever(types.DeferredResource):
    def resolve(self, scenario):
        return scenario.context["user"]


@types.configure(name="whoever")
class WhoeverType(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        return Whoever()


@pytest.mark.parametrize(
    "whole",
    [
        {"users": [{"key": 1, "tag": "a"}, {"key": 2, "tag": "b"}]},
        {
            "users": [{"tenant_id": 7, "key": n, "tag": n} for n in (1, 2)],
            "tenants": {7: {"id": 7}},
        },
        crowd((1, None, 5), (2, None, 5)),
    ],
)
def test_users_need_no_project_and_no_id(whole):
    args = dict.fromkeys(["key", "text", "record"], "main")
    tags = {
        testing.run_iteration(Check, args, context=whole, iteration=n).context["user"]["tag"]
        for n in (1, 2)
    }
    assert len(tags) == 2


@pytest.mark.parametrize(("name", "count"), [("own_key", 4), ("project_key", 2), ("common_key", 1)])
def test_the_scope_says_who_looks(name, count):
    OwnKey.looked.clear()
    testing.resolve(name, "main", context=crowd(*((n, n % 2, 1) for n in range(4))))
    assert len(OwnKey.looked) == count


def test_a_project_scope_serves_users_without_a_project_too():
    rows = (1, "red", 5), (2, "red", 5), (3, None, 6)
    found = [
        testing.resolve("project_key", "main", context=crowd(*rows), iteration=n) for n in (1, 2)
    ]
    assert found == [5, 6]


def test_those_without_a_match_are_named():
    rows = [("ann", "red", 1), ("bob", "red", None), ("cat", "blue", 1)]
    with pytest.raises(InvalidInput, match="For the user bob: No key matches"):
        testing.resolve("own_key", "main", context=crowd(*rows))
    with pytest.raises(InvalidInput, match="For the project green: No key matches"):
        testing.resolve("own_key", "main", context=crowd(rows[0], (1, "green", None)))


def test_a_user_without_a_value_is_refused_before_the_load():
    whole = crowd((1, None, 0), (2, None, 0))
    assert testing.resolve("given_by_user", [[1, "a"], [2, "b"]], context=whole, iteration=2) == "b"
    with pytest.raises(InvalidInput, match=r"for the user 2\.\s.* under the key 2,"):
        testing.resolve("given_by_user", [[1, "a"], ["2", "b"]], context=whole)


def test_records_in_place_of_dicts_are_refused():
    with pytest.raises(ContextError, match=r"users\.publish"):
        users.identities({"users": [users.Identity(id=1)]})


@context.configure(name="key_holders", order=1)
class KeyHolders(context.Context):
    config: list[int]

    def setup(self):
        names = zip(["ann", "bob"], self.config, strict=True)
        self.context.update(crowd(*((name, "red", key) for name, key in names)))


@context.configure(name="key_reader", order=2)
class KeyReader(context.Context):
    PER_PROJECT = True
    config: dict[str, int]

    def setup(self): ...


def test_a_context_takes_a_value_only_if_a_projects_users_agree():
    reader = {"key": {"$resource": {"own_key": "main"}}}
    with testing.contexts({"key_holders": [1, 1], "key_reader": reader}):
        pass
    with (
        pytest.raises(InvalidInput, match="gives a value for each user"),
        testing.contexts({"key_holders": [1, 2], "key_reader": reader}),
    ):
        pass


def test_every_output_says_for_whom_a_value_is(pacenote, run_task):
    def run(keys):
        task = {
            "scenario": {"Dummy.dummy": {"key": {"$resource": {"own_key": "main"}}}},
            "contexts": {"key_holders": keys},
            "runner": {"serial": {"times": 2}},
        }
        return run_task(task)

    first, swapped = run([11, 22]), run([22, 11])
    matches = first.workloads[0].resolutions[0].matches
    assert [(each.id, each.users, each.projects) for each in matches] == [
        ("11", ("ann",), ()),
        ("22", ("bob",), ()),
    ]
    assert "11  for the user ann" in pacenote("task", "detailed", first.uuid).stdout
    pacenote("task", "report", first.uuid, "--out", "report.html")
    assert "the user bob" in (pacenote.folder / "report.html").read_text()
    pacenote("task", "report", first.uuid, "--json", "--out", "report.json")
    assert '"users": ["ann"]' in json.dumps(
        json.loads((pacenote.folder / "report.json").read_text())
    )
    said = " ".join(pacenote("task", "compare", first.uuid, swapped.uuid, code=None).output.split())
    assert "was main (11) for the user ann and is now main (22) for the user ann" in said
