"""Validators see what each ``$resource`` gives, as early as that is known."""

import json
from typing import Annotated, Any

import pytest

from pacenote import api, context, scenario, types, validation
from pacenote.errors import InvalidWorkload

seen, set_up = [], []


@pytest.fixture(autouse=True)
def _fresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen.clear()
    set_up.clear()


@types.configure(name="after_contexts")
class AfterContexts(types.ResourceType):
    def pre_process(self, *, resource_spec: Any, config: Any, output_type: Any):
        return resource_spec


@validation.configure(name="not_bad")
class NotBad(validation.Validator):
    def validate(self, context, config, plugin_cls, plugin_cfg):
        try:
            text = json.dumps({**plugin_cfg})
        except Exception:
            self.fail("It cannot be read.")
        seen.append(json.loads(text))
        if "bad" in text:
            self.fail(f"Found {text}.")


@validation.add("not_bad")
@scenario.configure(name="Values.any")
class TakesAny(scenario.Scenario):
    def run(self, **kwargs): ...


@validation.add("number", param_name="size", maxval=5)
@validation.add("file_exists", param_name="text", required=False)
@scenario.configure(name="Values.sized")
class Sized(scenario.Scenario):
    def run(self, size, other=None, text: Annotated[str, types.Convert("file")] = ""): ...


@validation.add("not_bad")
@context.configure(name="values", order=2)
class Values(context.Context):
    config: dict[str, Any]
    DEFAULT_CONFIG = {"colour": "red"}

    def setup(self):
        set_up.append(dict(self.config))


@context.configure(name="reads_ahead", order=1)
class ReadsAhead(context.Context):
    def setup(self):
        set_up.append(self.context["config"]["read_ahead@default"])


@context.configure(name="read_ahead", order=3)
class ReadAhead(Values):
    RESOLVED_FIRST = True


def given(name, spec):
    return {"$resource": {name: spec}}


def check(name, **args):
    api.check_task({name: [{"args": args}]})


def test_a_value_that_the_preview_knows_is_judged_before_the_run(tmp_path):
    (tmp_path / "a.txt").write_text("bad")
    with pytest.raises(InvalidWorkload, match=r'Found \{"x": \[1, "bad"\]\}'):
        check("Values.any", x=[1, given("file", "a.txt")])
    assert seen == [{"x": [1, "bad"]}]


def test_a_later_value_is_judged_before_the_load(run_task):
    args = {"size": given("after_contexts", 6)}
    check("Values.sized", **args)
    (workload,) = run_task({"scenario": {"Values.sized": args}}).workloads
    assert "at most 5, found 6" in workload.error.message
    assert workload.summary.iterations == 0


def test_a_validator_does_not_wait_for_a_value_that_it_does_not_read():
    with pytest.raises(InvalidWorkload, match="at most 5"):
        check("Values.sized", size=6, other=given("after_contexts", 1))


def test_a_json_body_waits_for_its_values_but_a_bad_url_does_not():
    request = {"method": "POST", "status_code": 200, "json": {"a": given("after_contexts", 1)}}
    check("HttpRequests.check_request", url="http://127.0.0.1:9", **request)
    with pytest.raises(InvalidWorkload, match="not an HTTP URL"):
        check("HttpRequests.check_request", url="nowhere", **request)


def test_each_distinct_row_is_judged_whole(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n1,2\n3,4\n5,bad\n")
    args = {key: given("dataset", {"path": "a.csv", "column": key}) for key in "ab"}
    with pytest.raises(InvalidWorkload, match="bad"):
        check("Values.any", **args)
    assert seen == [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}, {"a": "5", "b": "bad"}]


def test_a_refusal_does_not_show_a_rows_password(tmp_path):
    (tmp_path / "a.csv").write_text("name,password\nbad,hunter-2-hunter\n")
    with pytest.raises(InvalidWorkload, match="Found") as refusal:
        check("Values.any", row=given("dataset", "a.csv"))
    assert "hunter" not in str(refusal.value)


def test_a_value_in_a_bound_place_is_not_taken_for_its_spec(tmp_path):
    (tmp_path / "a.txt").write_text("no path")
    check("Values.sized", size=1, text=given("file", "a.txt"))
    with pytest.raises(InvalidWorkload, match="does not exist"):
        check("Values.sized", size=1, text="b.txt")


@pytest.mark.parametrize("value", ["bad", "good"])
@pytest.mark.parametrize("whole", [True, False])
def test_a_contexts_config_is_judged_before_its_set_up(run_task, value, whole):
    config = (
        given("after_contexts", {"x": value}) if whole else {"x": given("after_contexts", value)}
    )
    run = run_task({"scenario": {"Dummy.dummy": {}}, "contexts": {"values": config}})
    assert seen == [{"colour": "red", "x": value}]
    assert set_up == (seen if value == "good" else [])
    assert bool(run.workloads[0].error) == (value == "bad")


def test_an_earlier_context_reads_a_config_that_is_resolved_first(run_task):
    contexts = {"reads_ahead": None, "read_ahead": {"x": given("after_contexts", 1)}}
    run_task({"scenario": {"Dummy.dummy": {}}, "contexts": contexts})
    assert set_up == [{"colour": "red", "x": 1}] * 2


def test_whole_configs_of_a_runner_an_sla_and_a_hook(run_task, tmp_path):
    hook = {
        "action": {"sys_call": given("after_contexts", f"touch {tmp_path}/fired")},
        "trigger": {"event": given("after_contexts", {"unit": "iteration", "at": [1]})},
    }
    (workload,) = run_task(
        {
            "scenario": {"Dummy.dummy": {}},
            "runner": {"constant": given("after_contexts", {"concurrency": 1})},
            "sla": {"outliers": given("after_contexts", {"sigmas": 3})},
            "hooks": [hook],
        }
    ).workloads
    assert workload.summary.iterations == 1
    assert all(each.success for each in workload.criteria)
    assert (tmp_path / "fired").exists()
