"""No iteration sees another's changes, whatever way it reaches a value."""

import copy
import heapq
import json
import pickle
import random
import threading
import xmlrpc.client

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pacenote import context, scenario, types
from pacenote._core.isolation import Copier
from pacenote._core.load.context_views import context_maker

scalars = st.none() | st.integers() | st.text(max_size=3)
trees = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=5)
        | st.dictionaries(st.text(max_size=2), inner, max_size=5)
        | st.tuples(inner, inner)
        | inner.map(lambda item: [[item], {"a": [1]}] + [0] * 300)
        | inner.map(lambda item: {"first": [item], **dict.fromkeys(map(str, range(300)))})
    ),
    max_leaves=25,
)

DICT_READS = [
    lambda value: list(value.values()),
    lambda value: [item for _, item in value.items()],
    lambda value: [value[key] for key in value],
    lambda value: [value.get(key) for key in value],
    lambda value: [value.setdefault(key) for key in value],
    lambda value: dict(value).values(),
    lambda value: {**value}.values(),
    lambda value: value.copy().values(),
    lambda value: (value | {}).values(),
    lambda value: ({} | value).values(),
    lambda value: copy.copy(value).values(),
    lambda value: [value.pop(key) for key in list(value)],
    lambda value: [value.popitem()[1]] if value else [],
]
LIST_WRITES = [
    lambda value: None,
    lambda value: value.append("changed"),
    lambda value: value.reverse(),
    lambda value: value.clear(),
    lambda value: value.__setitem__(slice(0, 1), ["changed"]),
]
DICT_WRITES = [
    lambda value: None,
    lambda value: value.update(first="changed"),
    lambda value: value.__setitem__("first", "changed"),
    lambda value: value.clear(),
]


def vandalise(value, chance):
    assert type(value) in (tuple, list, dict, str, int, type(None))
    if isinstance(value, tuple | list | dict):
        for item in list(value.values() if isinstance(value, dict) else value):
            vandalise(item, chance)
    if isinstance(value, list | dict):
        chance.choice(LIST_WRITES if isinstance(value, list) else DICT_WRITES)(value)


@given(trees, st.integers())
def test_copies_are_plain_start_equal_and_never_touch_the_original(tree, seed):
    original, chance = copy.deepcopy(tree), random.Random(seed)
    context_for = context_maker({"tree": tree}, Copier())
    for number in range(1, 6):
        assert json.dumps(context_for(number, None)["tree"]) == json.dumps(original)
        for value in list(chance.choice(DICT_READS)(context_for(number, None))):
            vandalise(value, chance)
        assert tree == original
    assert pickle.loads(pickle.dumps(context_for(6, None))) == {"tree": original, "iteration": 6}


@context.configure(name="isolation_stock", order=1)
class Stock(context.Context):
    SHARED_KEYS = ("catalogue",)

    def setup(self):
        self.context["prices"] = list(range(1000))
        self.context["orders"] = [{"id": n, "lines": [n]} for n in range(300)]
        self.context["codes"] = set(map(str, range(1000)))
        self.context["fixed"] = tuple((n, str(n)) for n in range(1000))
        self.context["catalogue"] = [{"id": n} for n in range(1000)]


@scenario.configure(name="Isolation.libraries")
class Libraries(scenario.Scenario):
    SHARED_ARGS = ("table",)
    seen = []

    def run(self, table, basket):
        own = self.context
        for value in (own["orders"], basket):
            yaml.safe_dump(value)
            xmlrpc.client.dumps((value,))
        assert (heapq.heapreplace(own["prices"], 5000), heapq.heappop(basket)) == (0, 0)
        own["codes"].remove("7")
        # Held, so that no later value can come to lie where one of these does.
        self.seen.append([own["fixed"], own["catalogue"], table, own["orders"], basket])
        if len(self.seen) > 1:
            same = [ours is theirs for ours, theirs in zip(*self.seen[-2:], strict=True)]
            assert same == [True, True, True, False, False]


def test_any_library_takes_the_copies_and_what_is_immutable_or_declared_is_shared(run_task):
    args = {"table": [[1], [2]], "basket": list(range(500))}
    run = run_task(
        {
            "scenario": {"Isolation.libraries": args},
            "contexts": {"isolation_stock": None},
            "runner": {"serial": {"times": 4}},
        }
    )
    assert run.passed, run.workloads[0].summary.errors


@context.configure(name="isolation_users", order=1)
class Users(context.Context):
    CONFIG_SCHEMA = {"type": "object"}

    def setup(self):
        tenants = {f"t{n}": {"id": f"t{n}", "users": [], "seen": []} for n in range(300)}
        users = [{"id": f"u{n}", "tenant_id": f"t{n % 300}"} for n in range(600)]
        for user in users:
            tenants[user["tenant_id"]]["users"].append(user)  # and the user leads back to it
            user["tenant"] = tenants[user["tenant_id"]]
        self.context.update(users=users, tenants=tenants, **self.config)


class Basket(types.DeferredResource):
    def __init__(self):
        self.items = {"fruit": ["apple"]}
        self.calls = 0

    def resolve(self, scenario):
        self.calls += 1
        return self.items["fruit"] if self.calls == 1 else None


@types.configure(name="isolation_basket")
class BasketType(types.ResourceType):
    def pre_process(self, *, resource_spec, config, output_type):
        return Basket()


@scenario.configure(name="Isolation.meddle")
class Meddle(scenario.Scenario):
    def run(self, plain, nested):
        assert plain == {"list": [1]}
        assert nested == [{"basket": ["apple"]}]
        assert self.context["project"]["seen"] == []
        assert self.context["user"]["tenant_id"] == self.context["project"]["id"]
        assert "mark" not in self.context
        assert "mark" not in self.context["users"][7]
        plain["list"].append(2)
        nested[0]["basket"].append("pear")
        self.context["project"]["seen"].append(1)
        self.context["mark"] = self.context["users"][7]["mark"] = True
        assert self.context["tenant"]["seen"] == [1]
        user = self.context["user"]["id"]
        self.add_output(complete={"title": user, "chart_plugin": "TextArea", "data": []})


def meddle(run_task, method, times, **options):
    args = {"plain": {"list": [1]}, "nested": [{"basket": {"$resource": {"isolation_basket": 1}}}]}
    run = run_task(
        {
            "scenario": {"Isolation.meddle": args},
            "contexts": {"isolation_users": {"user_choice_method": method}},
            "runner": {"constant": {"times": times, "concurrency": 4}},
        },
        **options,
    )
    assert run.passed, (run.workloads[0].criteria, run.workloads[0].summary.errors)
    rows = sorted(run.samples().iterations(), key=lambda row: row["iteration"])
    return [row["output"]["complete"][0]["title"] for row in rows]


@pytest.mark.parametrize("method", ["random", "round_robin"])
def test_iterations_are_isolated_and_every_user_gets_a_turn(run_task, method):
    users = meddle(run_task, method, 1200)
    assert sorted(users) == sorted(2 * [f"u{n}" for n in range(600)])
    assert (users[:3] == ["u0", "u1", "u2"]) == (method == "round_robin")


def test_the_seed_decides_the_users_whatever_the_workers(run_task):
    first = meddle(run_task, "random", 20, seed=1, workers=1)
    assert meddle(run_task, "random", 20, seed=1, workers=2) == first
    assert meddle(run_task, "random", 20, seed=2) != first


@pytest.mark.parametrize("extra", [None, threading.Lock()], ids=["plain", "live object"])
def test_thousands_of_users_each_get_a_turn_and_a_private_copy(extra):
    users = [{"id": n, "tenant_id": n % 7, "keys": [], "extra": extra} for n in range(5000)]
    tenants = {n: {"id": n, "seen": []} for n in range(7)}
    order = []
    context_for = context_maker({"users": users, "tenants": tenants}, Copier())
    for number in range(1, 10_001):
        own = context_for(number, None)
        assert own["user"]["tenant_id"] == own["project"]["id"]
        assert own["user"]["keys"] == own["project"]["seen"] == []
        own["user"]["keys"].append(number)
        own["project"]["seen"].append(number)
        order.append(own["user"]["id"])
    assert sorted(order[:5000]) == list(range(5000)) != order[:5000]
