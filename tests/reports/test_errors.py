"""The commonest error message is shown everywhere, with its true count."""

import json
from collections import Counter

import numpy as np
import pytest

from pacenote._core.samples import errors
from pacenote.compat.reports import iterations

TRACEBACK = 'Traceback (most recent call last):\n  File "shop.py", line 3, in run\n'


def failing(files, failures):
    workload = files.workload([0.01] * len(failures))
    for iteration, failure in zip(workload["data"], failures, strict=True):
        iteration["error"] = list(failure)
    return workload


@pytest.mark.parametrize("seed", range(6))
def test_counts_are_exact_however_many_passes_it_takes(files, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(errors, "_HASHES_IN_MEMORY", [100, 10**6][seed % 2])
    monkeypatch.setattr(iterations, "_BATCH_ROWS", 97)
    failures = [(f"E{rng.integers(3)}", f"id {rng.integers(400)}", TRACEBACK) for _ in range(900)]
    groups = files.run(failing(files, failures)).workloads[0].summary.errors
    assert len(groups) == 3
    for group in groups:
        true = Counter(message for kind, message, _ in failures if kind == group.type)
        assert (group.count, list(group.messages)) == (true.total(), true.most_common(5))


def test_an_id_in_the_message_of_a_cause_does_not_split_a_group(files):
    failures = [("E", "down", f"{TRACEBACK}OSError: req-{n}\n\n{TRACEBACK}") for n in range(30)]
    failures.append(("E", "down", TRACEBACK.replace("3", "4")))
    first, second = files.run(failing(files, failures)).workloads[0].summary.errors
    assert (first.messages, second.count) == ((("down", 30),), 1)
    assert "req-0" in first.traceback


@pytest.mark.parametrize("kinds", [1, 25], ids=["after one-offs", "behind larger groups"])
def test_every_report_shows_the_commonest(pacenote, files, kinds):
    failures = [(f"E{n % kinds}", f"request {n} failed", TRACEBACK) for n in range(750)]
    failures += [("E0" if kinds == 1 else "Late", "the database is down", TRACEBACK)] * 20
    pacenote("task", "import", files.write(failing(files, failures)))
    uuid = pacenote.last_run().uuid
    assert "the database is down" in pacenote("task", "detailed", uuid).stdout
    assert "the database is down" in pacenote("task", "report", uuid).stdout
    own = json.loads(pacenote("task", "report", uuid, "--json").stdout)["info"]["pacenote"]
    (groups,) = (each["summary"]["errors"] for each in own.values() if "summary" in each)
    assert ["the database is down", 20] in [group["messages"][0] for group in groups]


def test_the_outcome_of_a_run_shows_the_commonest(pacenote):
    pacenote.plugin("""
        from pacenote import scenario

        @scenario.configure(name="Own.fail")
        class Fail(scenario.Scenario):
            def run(self):
                n = self.context["iteration"]
                if n > 600:
                    raise OSError("the database is down")
                raise type(f"E{n % 12}", (Exception,), {})(f"request {n} failed")
    """)
    task = {"scenario": {"Own.fail": {}}, "runner": {"serial": {"times": 610}}}
    assert "the database is down" in pacenote.start(task, code=2).stdout
