"""Criteria on single requests and actions."""

import re
from pathlib import Path

import pytest
import yaml

CHECKOUT = """
    web.get("/items/7", name="read")
    if n % 20 == 0:
        with atomic.ActionTimer(self, "checkout"):
            web.post(f"/pay?status={503 if n <= 160 else 200}", name="pay").raise_for_status()
"""


def test_a_checkout_that_fails_8_times_in_10_does_not_hide_within_5_percent(visit):
    visit(CHECKOUT, times=200, sla={"failure_rate": {"max": 5}})
    limits = {"max": 5, "requests": {"pay": {"max": 1}}, "actions": {"checkout": {"max": 80}}}
    visited = visit(CHECKOUT, times=200, sla={"failure_rate": limits}, code=2)
    assert visited.details["failure_rate"] == (
        "8 of 10 requests 'pay' failed: 80%, at most 1% allowed; "
        "8 of 200 iterations failed: 4%, at most 5% allowed; "
        "8 of 10 iterations that ran 'checkout' failed in it: 80%, at most 80% allowed"
    )
    limits = {"max": 5, "actions": {"checkout": {"max": 79}}}
    visit(CHECKOUT, times=200, sla={"failure_rate": limits}, code=2)


def test_naming_a_request_does_not_let_iterations_fail(visit):
    sla = {"failure_rate": {"requests": {"read": {"max": 0}}}}
    visited = visit(CHECKOUT, times=20, sla=sla, code=2)
    assert "at most 0% allowed unless 'max' is given" in visited.details["failure_rate"]


def test_a_name_that_never_occurred_fails_with_a_hint(visit):
    visited = visit(
        "web.get('/items/7'); web.get('/?status=500', name='down')",
        sla={
            "failure_rate": {
                "requests": {"GET /items/7": {"max": 1}},
                "actions": {"a": {"max": 1}},
            },
            "max_percentiles": {"requests": {"zzz": {"p95": 9}, "down": {"p95": 9}}},
        },
        code=2,
    )
    assert not any(each.success for each in visited.result.criteria)
    assert "was sent (Did you mean 'GET /items/{id}'?)" in visited.details["failure_rate"]
    assert "No action named 'a' ran" in visited.details["failure_rate"]
    assert visited.details["max_percentiles"] == (
        "No request named 'zzz' was sent (there are 'GET /items/{id}', 'down'); "
        "The request 'down' never succeeded"
    )


def test_percentiles_are_of_single_requests_and_quick_errors_do_not_help(visit):
    visited = visit(
        """
        for status in (200, 200, 500, 500, 500):
            web.get("/", params={"status": status, "wait": 0.1 * (status == 200)}, name="read")
        """,
        times=2,
        sla={"max_percentiles": {"p50": 60, "requests": {"read": {"p50": 0.09}}}},
        code=2,
    )
    judged = re.match(r"p50 of the request 'read' is (\S+) s", visited.details["max_percentiles"])
    assert 0.1 <= float(judged[1]) <= visited.requests["read"].stats.max * 1.01


def test_a_failing_request_stops_the_load(visit):
    visited = visit(
        "web.get('/?status=500&wait=0.01', name='pay')",
        "--abort-on-sla-failure",
        runner={"constant_for_duration": {"duration": 60}},
        sla={"failure_rate": {"requests": {"pay": {"max": 1}}}},
        code=None,
    )
    assert visited.run.task.status == "aborted"
    assert "because failure_rate failed" in visited.output


def test_a_search_judges_each_probe_by_its_own_requests(visit):
    visited = visit(
        "web.get(f'/?status={500 if n > 15 else 200}', name='pay')",
        runner={"find_limit": {"start": 10, "max_rps": 20, "duration": 1, "precision": 100}},
        sla={"failure_rate": {"requests": {"pay": {"max": 0}}}},
    )
    assert [step.passed for step in visited.result.steps] == [True, False]
    assert visited.counts == {"pay": 10}


def test_a_name_that_sounds_secret_keeps_its_limits(visit):
    limits = {"requests": {"token": {"max": 12.5}, "POST /auth/password": {"max": 12.5}}}
    visited = visit(
        "web.post('/', name='token'); web.post('/auth/password')", sla={"failure_rate": limits}
    )
    assert visited.result.workload.sla == {"failure_rate": limits}
    assert "***" not in visited.output


@pytest.mark.parametrize(
    ("sla", "said"),
    [
        ({"failure_rate": {"requests": {"pay": 1}}}, "requests.pay"),
        ({"failure_rate": {"requests": {"pay": {}}}}, "requests.pay"),
        ({"failure_rate": {"requests": {"pay": {"max": 101}}}}, "requests.pay.max"),
        ({"failure_rate": {"request": {"pay": {"max": 1}}}}, "Did you mean 'requests'?"),
        ({"max_percentiles": {"requests": {"pay": {"max": 1}}}}, "Write a percentile"),
    ],
)
def test_a_mistake_is_refused(pacenote, sla, said):
    assert said in pacenote.start({"scenario": {"Dummy.dummy": {}}, "sla": sla}, code=114).output


def test_anyones_sla_can_read_requests(visit, pacenote):
    pacenote.plugin(
        """
        from pacenote import sla

        @sla.configure(name="max_bytes")
        class MaxBytes(sla.SLA):
            config: dict[str, int]
            size = 0

            def request_names(self):
                return self.config

            def add_batch(self, batch):
                self.size += sum(batch.requests(name).size.sum() for name in self.config)
                self.success = self.size <= sum(self.config.values())

            def details(self):
                return f"{self.size} bytes"
        """,
        "bytes.py",
    )
    visited = visit("web.get('/?size=40')", times=3, sla={"max_bytes": {"GET /": 100}}, code=2)
    assert visited.details["max_bytes"] == "120 bytes"


def test_the_manuals_example(visit):
    page = (Path(__file__).parents[2] / "docs" / "load-and-slas.md").read_text()
    example = yaml.safe_load(re.search(r"```yaml\n(# A shop.*?)```", page, re.S)[1])
    visit("web.get('/items/7'); web.post('/', name='pay')", times=20, **example)
