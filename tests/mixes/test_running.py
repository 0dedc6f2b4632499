"""Each entry of a mix gets what it would get as a workload of its own."""

import asyncio
import itertools
import threading
import time
from collections import Counter, defaultdict

import pytest

from pacenote import atomic, context, ledger, runner, scenario, sla, types, users, validation
from pacenote.errors import InvalidWorkload


class Telling(scenario.Scenario):
    def tell(self, value):
        self.add_output(complete={"title": "", "chart_plugin": "TextArea", "data": [str(value)]})


def told(run):
    """By entry, what its iterations told, in the order of their numbers."""
    found = defaultdict(list)
    for each in sorted(run.samples().iterations(), key=lambda each: each["iteration"]):
        found[each["entry"]] += [chart["data"][0] for chart in each["output"]["complete"]]
    return found


def verdicts(run):
    return {each.name: each.success for each in run.workloads[0].criteria}


def constant(times, concurrency=1, **more):
    return {"constant": {"times": times, "concurrency": concurrency, **more}}


@scenario.configure(name="Mixed.plain")
class Plain(Telling):
    def run(self, value=None, sleep: float = 0, fail: bool = False):
        assert asyncio._get_running_loop() is None
        self.tell(value)
        with atomic.ActionTimer(self, "plain"):
            time.sleep(sleep)
            assert not fail, "plain failed"


@scenario.configure(name="Mixed.awaiting")
class Awaiting(Telling):
    async def run(self, value=None, sleep: float = 0, fail: bool = False):
        self.tell(value)
        with atomic.ActionTimer(self, "awaiting"):
            await asyncio.sleep(sleep)
            assert not fail, "awaiting failed"


def plain(weight, name, sla=None, **args):
    return weight, {"Mixed.plain": args}, {"name": name, "sla": sla}


def awaiting(weight, name, sla=None, **args):
    return weight, {"Mixed.awaiting": args}, {"name": name, "sla": sla}


@scenario.configure(name="Mixed.meeting")
class Meeting(scenario.Scenario):
    """Blocks until an async iteration has run after it began."""

    met = None

    @classmethod
    def prepare_worker(cls, context):
        Meeting.met = threading.Event()

    def run(self):
        Meeting.met.clear()
        assert Meeting.met.wait(10)


@scenario.configure(name="Mixed.greeting")
class Greeting(scenario.Scenario):
    async def run(self):
        for _ in range(20):
            await asyncio.sleep(0.01)
            Meeting.met.set()


def test_a_plain_scenario_does_not_block_an_async_one(run_mix):
    entries = (1, {"Mixed.meeting": {}}), (1, {"Mixed.greeting": {}})
    assert run_mix(*entries, runner=constant(2, 2), workers=1).passed


@pytest.mark.parametrize("load", [constant(40, 8), {"rps": {"times": 40, "rps": 200}}])
def test_each_entry_has_its_own_figures(run_mix, load):
    entries = plain(1, "slow", sleep=0.05, fail=True), awaiting(3, "quick", sleep=0.001)
    run = run_mix(*entries, runner=load, workers=2)
    whole = run.workloads[0]
    slow, quick = (whole.entries[name].summary for name in ("slow", "quick"))
    counts = [(each.iterations, each.failed) for each in (whole.summary, slow, quick)]
    assert counts == [(40, 10), (10, 10), (30, 0)]
    assert slow.duration.min >= 0.05
    assert [[it.path for it in each.actions] for each in (slow, quick)] == [
        [("plain",)],
        [("awaiting",)],
    ]
    assert slow.errors[0].messages == (("plain failed\nassert not True", 10),)
    assert not quick.errors
    assert slow.seconds == quick.seconds == whole.summary.seconds
    own = list(run.samples(whole.entries["slow"]).iterations())
    assert own == [each for each in run.samples().iterations() if each["entry"] == "slow"]


def test_a_timeout_ends_a_plain_iteration_beside_async_ones(run_mix):
    entries = plain(1, "hangs", sleep=30), awaiting(2, "quick")
    run = run_mix(*entries, runner=constant(6, timeout=0.3))
    hangs, quick = (each.summary for each in run.workloads[0].entries.values())
    assert [(it.type, it.count) for it in hangs.errors] == [("Timeout", 2)]
    assert (quick.iterations, quick.failed) == (4, 0)


@sla.configure(name="only_of")
class OnlyOf(sla.SLA):
    config: str
    count = 0

    def add_iteration(self, iteration):
        self.count += 1
        self.success &= [it["name"] for it in iteration["atomic_actions"]] == [self.config]
        return self.success

    def details(self):
        return f"saw {self.count}"


def test_an_entrys_criteria_judge_its_iterations_alone(run_mix):
    limit = {"max_seconds_per_iteration": 0.04}
    run = run_mix(
        plain(1, "slow", {"only_of": "plain", **limit}, sleep=0.05),
        awaiting(4, "quick", {"only_of": "awaiting"}),
        runner=constant(10),
        sla={"only_of": "plain"},
    )
    assert verdicts(run) == {
        "only_of": False,
        "failure_rate": True,
        "only_of (slow)": True,
        "max_seconds_per_iteration (slow)": False,
        "only_of (quick)": True,
    }
    entries = run.workloads[0].entries
    assert [each.detail for each in entries["quick"].criteria] == ["saw 8"]
    assert entries["quick"].passed and not entries["slow"].passed


@pytest.mark.parametrize(
    ("other_fails", "whole", "passed"),
    [(False, None, True), (True, None, False), (False, {"failure_rate": {"max": 10}}, False)],
)
def test_an_entrys_failure_rate_replaces_the_default_for_it_alone(
    run_mix, other_fails, whole, passed
):
    flaky = plain(1, "flaky", {"failure_rate": {"max": 100}}, fail=True)
    run = run_mix(flaky, plain(1, "other", fail=other_fails), runner=constant(4), sla=whole)
    assert verdicts(run) == {"failure_rate": passed, "failure_rate (flaky)": True}


def test_an_entry_that_never_ran_fails_its_criteria(run_mix):
    rare = plain(1e-9, "rare", {"failure_rate": {"max": 100}})
    run = run_mix(plain(1, "common"), rare, runner=constant(5))
    assert verdicts(run) == {"failure_rate": True, "failure_rate (rare)": False}


def test_a_rare_entrys_throughput_is_over_the_whole_load(run_mix):
    rare = plain(1, "rare", {"min_throughput": 20})
    run = run_mix(plain(9, "common", sleep=0.02), rare, runner=constant(10))
    assert not verdicts(run)["min_throughput (rare)"]


def test_an_entry_stops_the_load_only_by_its_own_iterations(run_mix):
    load = {"constant_for_duration": {"duration": 30, "concurrency": 2}}
    limit = {"max_seconds_per_iteration": 0.5}
    entries = awaiting(9, "fine", limit, sleep=0.01), plain(1, "stuck", limit, sleep=30)
    run = run_mix(*entries, runner=load, abort=True, workers=1)
    (reason,) = (it for it in run.workloads[0].criteria if it.name == "aborted_on_sla")
    assert "max_seconds_per_iteration (stuck) failed" in reason.detail


def test_a_probe_breaks_on_an_entrys_criterion(run_mix):
    load = {"find_limit": {"start": 100, "max_rps": 100, "duration": 0.2}}
    entries = plain(1, "a"), plain(1, "b", {"max_avg_duration": 0.001}, sleep=0.002)
    result = run_mix(*entries, runner=load).workloads[0]
    assert result.conclusion.endswith("broke max_avg_duration (b).")


def test_a_probe_without_a_rare_entry_is_no_overload(run_mix):
    load = {"find_limit": {"start": 20, "max_rps": 40, "duration": 0.1}}
    entries = awaiting(15, "a"), awaiting(1, "b", {"max_avg_duration": 60})
    result = run_mix(*entries, runner=load, seed=2).workloads[0]
    assert [it.name for it in result.steps[0].criteria if it.lacks_data] == ["max_avg_duration (b)"]
    assert result.conclusion == "The limit is at least 40/s: the SLA held up to max_rps."
    assert result.passed


@runner.configure(name="mixed_driving")
class Driving(runner.ScenarioRunner):
    def _run_scenario(self, cls, method_name, context, args):
        for index in range(8):
            own = runner._get_scenario_context(index, context)
            self._send_result(runner._run_scenario_once(cls, method_name, own, args, None))


def test_a_runner_written_for_rally_drives_every_entry(run_mix):
    entries = plain(1, "a", value="one"), awaiting(3, "b", value="other")
    run = run_mix(*entries, runner={"mixed_driving": {}})
    assert told(run) == {"a": ["one"] * 2, "b": ["other"] * 6}


def rows(tmp_path, count, order):
    path = tmp_path / "rows.csv"
    path.write_text("n\n" + "".join(f"{n}\n" for n in range(count)))
    spec = {"path": str(path), "column": "n", **({"order": order} if order else {})}
    return {"$resource": {"dataset": spec}}


def test_only_the_entries_that_read_a_file_use_up_its_rows(run_mix, tmp_path):
    unique = rows(tmp_path, 12, "unique")
    entries = plain(1, "a", value=unique), awaiting(2, "b", value=unique), plain(7, "c")
    run = run_mix(*entries, runner=constant(40, 4), workers=2)
    assert run.passed
    assert sorted(map(int, told(run)["a"] + told(run)["b"])) == list(range(12))
    with pytest.raises(InvalidWorkload, match="15 iterations each need a row"):
        run_mix(*entries, runner=constant(50))


@pytest.mark.parametrize("order", ["unique", "exclusive"])
@pytest.mark.parametrize("stating", ["a", "b"])
def test_an_order_that_reserves_rows_holds_for_every_entry(run_mix, tmp_path, order, stating):
    entries = [
        awaiting(1, name, value=rows(tmp_path, 4, name == stating and order), sleep=0.3)
        for name in "ab"
    ]
    found = told(run_mix(*entries, runner=constant(4, 4)))
    assert sorted(found["a"] + found["b"]) == list("0123")


@pytest.mark.parametrize(
    "orders", [("unique", "random"), ("round_robin", "exclusive"), ("unique", "exclusive")]
)
def test_no_entry_may_take_reserved_rows_in_another_order(run_mix, tmp_path, orders):
    with pytest.raises(InvalidWorkload, match="two iterations could get one row"):
        run_mix(*(plain(1, order, value=rows(tmp_path, 4, order)) for order in orders))


def test_orders_that_reserve_nothing_are_each_entrys_own(run_mix, tmp_path):
    entries = [plain(1, it or "b", value=rows(tmp_path, 9, it)) for it in ("random", None)]
    assert told(run_mix(*entries, runner=constant(8)))["b"] == list("0123")


def test_too_few_rows_are_refused_with_every_seed(run_mix, tmp_path):
    entries = plain(1, "a", value=rows(tmp_path, 30, "unique")), plain(2, "b")
    for seed in range(6):
        with pytest.raises(InvalidWorkload, match="Up to 31 iterations each need a row"):
            run_mix(*entries, runner=constant(91), seed=seed)


@scenario.configure(name="Mixed.prepared")
class Prepared(Telling):
    @classmethod
    def prepare_worker(cls, context):
        context["mine"] = context["mix_entry"]

    def run(self):
        self.tell(self.context["mine"])


def test_a_worker_is_prepared_for_each_entry_of_one_scenario(run_mix):
    entries = [(1, {"Mixed.prepared": {}}, {"name": name}) for name in "ab"]
    assert told(run_mix(*entries, runner=constant(2))) == {"a": ["a"], "b": ["b"]}


def test_generated_values_differ_between_entries_and_a_sequence_has_no_gaps(run_mix):
    def generated(kind):
        return {"$resource": {"generate": kind}}

    entries = [plain(1, name, value=generated("sequence")) for name in "ab"]
    entries += [plain(1, name, value=generated("uuid")) for name in "cd"]
    found = told(run_mix(*entries, runner=constant(20, 2)))
    assert sorted(map(int, found["a"] + found["b"])) == list(range(1, 11))
    assert len({*found["c"], *found["d"]}) == 10


def test_an_entry_leases_only_what_it_uses(run_mix, tmp_path):
    account = rows(tmp_path, 1, "exclusive")
    entries = plain(1, "holds", value=account, sleep=0.05), awaiting(9, "free", sleep=0.05)
    run = run_mix(*entries, runner=constant(40, 10), workers=2)
    assert run.passed
    spans = defaultdict(list)
    for each in sorted(run.samples().iterations(), key=lambda each: each["timestamp"]):
        spans[each["entry"]].append((each["timestamp"], each["timestamp"] + each["duration"]))
    gaps = {
        name: min(later[0] - one[1] for one, later in itertools.pairwise(own))
        for name, own in spans.items()
    }
    assert gaps["holds"] > -0.001
    assert gaps["free"] < -0.01


def test_a_queue_for_a_lease_does_not_outlast_the_load(run_mix, tmp_path):
    entries = (
        awaiting(1, "holds", value=rows(tmp_path, 1, "exclusive"), sleep=0.3),
        awaiting(1, "b"),
    )
    result = run_mix(*entries, runner={"rps": {"rps": 100, "duration": 0.5}}).workloads[0]
    holds, other = (each.summary for each in result.entries.values())
    assert (holds.iterations, other.iterations, other.failed) == (25, 25, 0)
    assert [each.type for each in holds.errors] == ["NotStarted"]
    assert [each.name for each in result.criteria] == ["failure_rate"]
    assert "was free" in result.steps[0].bottleneck


def platform_with_its_own_names(name):
    """A scenario, with a context, a resource type and a kind that another platform has too."""

    @context.configure(name="mixed_place", order=10, platform=name)
    class Place(context.Context):
        def setup(self):
            self.context[f"place_{name}"] = name

    @types.configure(name="mixed_thing", platform=name)
    class Thing(types.ResourceType):
        def pre_process(self, *, resource_spec, config, output_type):
            return f"{name}:{self._scenario_cls.get_name()}:{self._context['scenario_name']}"

    @ledger.configure(name="mixed.file", order=1, platform=name)
    class File(ledger.ResourceKind):
        def delete(self, entry):
            with open(entry.data["log"], "a") as log:
                log.write(f"{name} deleted {entry.data['maker']}\n")

    @scenario.configure(f"Mixed.{name}", name, context={"mixed_place": {}})
    class Own(Telling):
        @classmethod
        def prepare_worker(cls, context):
            context["client"] = name

        def run(self, thing, log: str):
            self.ledger.intend(
                "mixed.file", self.generate_random_name(), id="1", log=log, maker=name
            )
            own = [self.context[key] for key in (f"place_{name}", "client", "mix_entry")]
            self.tell(" ".join([thing, *own]))


platform_with_its_own_names("east")
platform_with_its_own_names("west")


def test_names_are_found_by_each_entrys_platform(run_mix, tmp_path):
    log = tmp_path / "log"
    args = {"thing": {"$resource": {"mixed_thing": "x"}}, "log": str(log)}
    run = run_mix((1, {"Mixed.east": args}), (1, {"Mixed.west": args}), runner=constant(2))
    assert told(run) == {
        f"Mixed.{it}": [f"{it}:Mixed.{it}:Mixed.{it} {it} {it} Mixed.{it}"]
        for it in ("east", "west")
    }
    assert sorted(log.read_text().splitlines()) == ["east deleted east", "west deleted west"]
    assert [each.entry for each in run.workloads[0].resolutions] == ["Mixed.east", "Mixed.west"]


@context.configure(name="mixed_people", order=10)
class People(context.Context):
    config: list[str] | dict

    def setup(self):
        users.publish(self.context, [users.Identity(id=name) for name in self.config])
        self.context["user_choice_method"] = "round_robin"


def with_people(name, config):
    @scenario.configure(name=name, context={"mixed_people": config})
    class AsUser(Telling):
        def run(self):
            self.tell(self.context["user"]["id"])

    return 1, {name: {}}


ANN, BOB = with_people("Mixed.ann", ["ann"]), with_people("Mixed.bob", ["bob"])
ONE, TWO = with_people("Mixed.one", {"ann": 1}), with_people("Mixed.two", {"ann": 2})


def test_default_contexts_are_joined_and_every_entry_meets_every_user(run_mix):
    for seen in told(run_mix(ANN, BOB, runner=constant(200))).values():
        assert min(Counter(seen)[name] for name in ("ann", "bob")) > 30


def test_default_contexts_that_disagree_are_refused_unless_the_task_chooses(run_mix):
    with pytest.raises(InvalidWorkload, match=r"mix\[1\].*'mixed_people' another 'ann'"):
        run_mix(ONE, TWO)
    assert run_mix(ONE, TWO, contexts={"mixed_people": ["cy"]}).passed


@validation.configure(name="mixed_even")
class Even(validation.Validator):
    PHASE = "workload"

    def validate(self, context, config, plugin_cls, plugin_cfg):
        if config["resolved_args"]["n"] % 2:
            self.fail(f"{config['name']} in {context['mix_entry']} got {config['args']['n']}")


@validation.add("mixed_even")
@scenario.configure(name="Mixed.even")
class TakesEven(scenario.Scenario):
    def run(self, n: int):
        pass


def test_a_validator_sees_its_own_entry(run_mix):
    run = run_mix(plain(1, "a"), *[(1, {"Mixed.even": {"n": n}}) for n in (2, 3)])
    message = run.workloads[0].error.message
    assert "Mixed.even in Mixed.even #2 got 3" in message
    assert "got 2" not in message
