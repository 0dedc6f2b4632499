"""The regression gate: its statistics on known noise, and its verdicts."""

import json
import re

import numpy as np
import pytest

from pacenote._core.reports.compare import series, text
from pacenote._core.reports.compare.comparison import compare
from pacenote._core.reports.compare.estimates import student_t
from pacenote._core.samples import Samples

STEADY = np.random.default_rng(0).lognormal(-3, 0.05, 200)


def findings(comparison):
    changes = comparison.workloads[0].changes
    return {change.figure: change.finding for change in changes if not change.action}


def drifting(rng, count=600):
    """Durations whose level wanders by about 10%, and remembers some 50 iterations."""
    kernel = 0.98 ** np.arange(300)
    level = np.convolve(rng.normal(0, 0.02, count + 299), kernel, "valid")
    return np.exp(-3 + level + rng.normal(0, 0.05, count))


@pytest.mark.parametrize(("risk", "tabled"), [(0.05, 2.2622), (0.001, 4.7809), (1e-5, 8.8275)])
def test_student_t_agrees_with_the_tables(risk, tabled):
    assert student_t(9, risk) == pytest.approx(tabled, rel=1e-3)


def test_drift_raises_few_alarms_though_it_often_passes_the_threshold(files):
    rng = np.random.default_rng(1)
    found = [compare(files.run(drifting(rng)), files.run(drifting(rng)), 0.03) for _ in range(60)]
    assert sum(each.verdict != "ok" for each in found) <= 3
    assert sum(findings(each)["median"] == "within noise" for each in found) >= 20


def test_a_slowdown_is_caught_and_a_speed_up_is_no_alarm(files):
    rng = np.random.default_rng(2)
    base, slow = (files.run(factor * rng.lognormal(-3, 0.2, 600)) for factor in (1, 1.25))
    found = compare(base, slow)
    assert found.verdict == "regression"
    assert findings(found)["median"] == findings(found)["throughput"] == "regression"
    median = found.workloads[0].changes[0].estimate
    assert median.low < 0.25 < median.high
    assert compare(base, slow, threshold=0.4).verdict == "ok"
    reverse = compare(slow, base)
    assert (reverse.verdict, findings(reverse)["median"]) == ("ok", "improvement")


def test_a_shape_that_both_runs_share_is_not_noise(files):
    ramp = np.linspace(1, 10, 200)
    assert (
        compare(files.run(STEADY * ramp), files.run(1.25 * STEADY[::-1] * ramp)).verdict
        == "regression"
    )


def test_one_cold_start_does_not_hide_a_slowdown(files):
    assert (
        compare(files.run([5, *STEADY[:9]]), files.run(1.5 * STEADY[10:20])).verdict == "regression"
    )


def test_a_slower_tail_alone(files):
    tail = np.where(np.arange(200) % 10, 1, 3)
    found = findings(compare(files.run(STEADY), files.run(STEADY * tail)))
    assert (found["median"], found["p95"]) == ("below threshold", "regression")


def test_errors(files):
    def errors(failed):
        new = files.run(files.workload(STEADY, failed=failed))
        return findings(compare(files.run(STEADY), new))["errors"]

    assert errors(()) == "below threshold"
    assert errors({7}) == "within noise"
    assert errors(range(0, 200, 8)) == errors(range(200)) == "regression"


@pytest.mark.parametrize(
    ("base", "new", "verdict"),
    [
        (STEADY[:9], STEADY[9:18], "ok"),
        (STEADY[:9], STEADY[9:18] / 3, "ok"),
        (STEADY[:9], [5, *STEADY[9:17]], "inconclusive"),
        (STEADY[:8], STEADY[9:17] * [40, 1, 1, 1, 40, 1, 1, 1], "inconclusive"),
        (STEADY[:9], 1.3 * STEADY[9:18], "inconclusive"),
        (STEADY[:9], 3 * STEADY, "inconclusive"),
        (STEADY[:9], STEADY[9:18] * [1, 1, 50, 1, 50, 1, 1, 50, 1], "inconclusive"),
        (STEADY[:1], 100 * STEADY[1:2], "inconclusive"),
        (STEADY[:9], 100 * STEADY[9:18], "regression"),
        (STEADY[:3], 100 * STEADY[9:12], "regression"),
        (STEADY, [5, 5], "regression"),
    ],
)
def test_a_workload_with_few_samples_beside_one_that_holds(files, base, new, verdict):
    steady = files.workload(STEADY, name="Shop.look")
    assert compare(files.run(steady, base), files.run(steady, new)).verdict == verdict


def test_failures_among_few_samples(files):
    def verdict(failed):
        new = files.run(files.workload(STEADY[:9], failed=failed))
        return compare(files.run(STEADY[:9]), new).verdict

    assert (verdict({3}), verdict(range(9))) == ("inconclusive", "regression")


def test_a_p95_needs_more_samples_but_is_not_ignored(files):
    found = findings(compare(files.run(STEADY[:20]), files.run(3 * STEADY[:20])))
    assert (found["median"], found["p95"]) == ("regression", "too few samples")
    tail = STEADY[40:80] * np.where(np.arange(40) % 10 == 3, 4, 1)
    found = compare(files.run(STEADY[:40]), files.run(tail))
    assert found.verdict == "inconclusive"
    assert "judging that takes 100 iterations" in text.headline(found)


def test_noise_does_not_excuse_a_large_change(files):
    scattered = np.random.default_rng(3).lognormal(-3, 1, 20)
    found = compare(files.run(scattered), files.run(1.6 * scattered[::-1]))
    assert (found.verdict, findings(found)["median"]) == ("inconclusive", "too noisy")


def with_actions(files, **seconds):
    """A workload whose iterations are those actions, one after another."""
    workload = files.workload(sum(seconds.values()))
    for place, iteration in enumerate(workload["data"]):
        clock, iteration["atomic_actions"] = iteration["timestamp"], []
        for name, each in seconds.items():
            if took := float(each[place]):
                action = {"name": name, "started_at": clock, "finished_at": clock + took}
                iteration["atomic_actions"].append({**action, "children": []})
                clock += took
    return workload


def test_the_headline_names_the_action_that_changed_and_no_other_is_blamed(files):
    flat = np.full(200, 0.01)
    base, new = (files.run(with_actions(files, look=STEADY, pay=n * flat)) for n in (1, 4))
    found = compare(base, new)
    assert {each.action for each in found.workloads[0].having("regression")} == {(), ("pay",)}
    assert "Shop.buy: pay median +300.0% (10.0 ms to 40.0 ms); iteration" in text.headline(found)


def test_a_stretch_in_an_action_too_small_to_move_the_iteration(files):
    part = np.where((np.arange(200) // 20) == 4, 10, 1)
    base, new = (
        files.run(with_actions(files, boot=100 * STEADY, ping=n * STEADY / 10)) for n in (1, part)
    )
    found = compare(base, new)
    assert {each.action for each in found.workloads[0].having("regression")} == {("ping",)}
    assert "Shop.buy: ping time +" in text.headline(found)


def test_an_action_that_vanished_was_not_compared_unless_it_was_rare(files):
    new = files.run(with_actions(files, look=STEADY))
    found = compare(files.run(with_actions(files, look=STEADY, pay=STEADY)), new)
    assert (found.verdict, found.gaps) == (
        "inconclusive",
        ["Shop.buy no longer runs these actions: pay."],
    )
    retry = STEADY * (np.arange(200) % 70 == 0)
    found = compare(files.run(with_actions(files, look=STEADY, retry=retry)), new)
    assert (found.verdict, found.workloads[0].notes) == (
        "ok",
        ["Actions only in the base run: retry."],
    )


def test_an_action_that_dwindled_was_not_compared(files):
    base, new = (
        files.run(with_actions(files, look=STEADY, pay=STEADY * (np.arange(200) % n == 0)))
        for n in (1, 20)
    )
    assert compare(base, new).gaps == ["Shop.buy runs these actions far less often: pay."]


@pytest.mark.parametrize(("every", "verdict"), [(25, "regression"), (67, "inconclusive")])
def test_a_rare_action_that_now_always_fails(files, every, verdict):
    pay = STEADY * (np.arange(200) % every == 0)
    base, new = (with_actions(files, look=STEADY, pay=pay) for _ in range(2))
    for iteration in new["data"]:
        for action in iteration["atomic_actions"][1:]:
            action["failed"] = True
    assert compare(files.run(base), files.run(new)).verdict == verdict


def test_the_samples_are_read_once_however_many_actions_there_are(files, monkeypatch):
    run = files.run(with_actions(files, **{f"get {n}": STEADY[:12] for n in range(100)}))
    reads, batches = [], Samples.batches
    monkeypatch.setattr(Samples, "batches", lambda self: reads.append(1) or batches(self))
    found = compare(run, run)
    assert (len({each.action for each in found.workloads[0].changes}), len(reads)) == (101, 2)
    monkeypatch.setattr(series, "_ROWS_IN_MEMORY", 100)
    assert compare(run, run) == found


def test_a_base_that_is_no_yardstick(files):
    good = files.run(STEADY)
    for base, said in (
        (files.run([]), "ran no iteration in the base run"),
        (files.run(files.workload(STEADY / 50, failed=range(200))), "no successful iteration"),
        (files.run(files.workload(STEADY, pacenote={"status": "crashed"})), "it is crashed"),
        (files.run(status="crashed"), "has no workload"),
    ):
        found = compare(base, good)
        assert found.verdict == "inconclusive"
        assert said in text.headline(found)
    cut_short = files.run(files.workload(STEADY, pacenote={"status": "crashed"}))
    assert compare(cut_short, files.run(2 * STEADY)).verdict == "regression"
    assert compare(files.run(STEADY, status="crashed"), good).verdict == "ok"
    assert compare(good, files.run(status="crashed")).verdict == "failed"


def test_a_workload_that_newly_fails_is_shown_as_failed_and_first(pacenote, files):
    def run(factor, sla):
        names = {"fine": (STEADY, True), "slow": (factor * STEADY, True), "broken": (STEADY, sla)}
        return files.write(
            *(files.workload(d, name=f"Shop.{n}", sla=s) for n, (d, s) in names.items())
        )

    command = ("task", "compare", run(1, True), run(2, False))
    for flags, pattern in (
        ((), r"^\d\. Shop\.(\w+): .* (\w+)$"),
        (("--markdown",), r"^### \d\. Shop\.(\w+): .*?(?: \((\w+)\))?$"),
    ):
        shown = re.findall(pattern, pacenote(*command, *flags, code=2).stdout, re.M)
        assert shown[:2] == [("broken", "failed"), ("slow", "regression")]
    page = pacenote(*command, "--html", code=2).stdout
    assert re.findall(r'<h2><span class="badge (\w+)', page) == ["failed", "regression", "ok"]
    assert "The new run failed in Shop.broken." in page


def test_only_narrows_both_runs(pacenote, files):
    def named(**durations):
        return files.write(*(files.workload(d, name=f"Shop.{n}") for n, d in durations.items()))

    base = named(look=STEADY, buy=STEADY, gone=STEADY)
    command = ("task", "compare", base, named(look=STEADY, buy=2 * STEADY, added=[]))
    pacenote(*command, code=2)
    assert "Shop.buy" not in pacenote(*command, "--only", "L*K").stdout
    pacenote(*command, "--only", "look", "--only", "buy", code=2)
    assert "Shop.gone" in pacenote(*command, "--only", "look", "--only", "gone", code=3).stdout
    assert "No workload matches 'lok'" in pacenote(*command, "--only", "lok", code=1).stderr


def test_new_failures_fail_and_old_ones_are_noted(files):
    good, bad = files.run(STEADY), files.run(files.workload(STEADY, sla=False))
    assert compare(good, bad).verdict == "failed"
    assert compare(good, files.run(STEADY, status="crashed")).verdict == "failed"
    assert compare(good, files.run(STEADY, files.workload([], name="New.one"))).verdict == "failed"
    assert compare(bad, files.run(files.workload([], sla=False))).verdict == "failed"
    assert compare(bad, good).verdict == "ok"
    assert compare(bad, bad).workloads[0].notes == ["Both runs fail failure_rate."]


def test_workloads_are_matched_by_their_input_and_not_by_their_place(files):
    def sized(size):
        return files.workload(size * STEADY, scenario={"Shop.buy": {"size": size}})

    gone = files.workload(STEADY, name="Shop.gone")
    found = compare(files.run(sized(1), sized(2), gone), files.run(sized(9), sized(2), sized(1)))
    assert (found.verdict, {each.verdict for each in found.workloads}) == ("inconclusive", {"ok"})
    assert found.gaps == ["Only in the base run: workload 3, Shop.gone."]
    assert found.notes == ["Only in the new run: workload 1, Shop.buy."]
    found = compare(files.run(sized(1)), files.run(sized(2)))
    assert found.workloads[0].notes == ["The input args.size was 1 and is now 2."]
    assert compare(files.run(gone), files.run(sized(1))).verdict == "inconclusive"


def test_resources_that_differ_are_named(files):
    def notes(*matches):
        own = [
            {
                "status": "finished",
                "resolutions": [{"argument": "x", "type": "t", "spec": 1, "matches": [each]}],
            }
            for each in matches
        ]
        return (
            compare(*(files.run(files.workload(STEADY, pacenote=each)) for each in own))
            .workloads[0]
            .notes
        )

    assert notes({"id": "1", "name": "cirros"}, {"id": "2", "name": "cirros"}) == [
        "The resource x was cirros (1) and is now cirros (2)."
    ]
    assert not notes({"name": "/a/f", "checksum": "9"}, {"name": "/b/f", "checksum": "9"})
    assert not notes(
        {"id": "1", "name": "c_rally_0a1b2c3d_x"}, {"id": "2", "name": "c_rally_9f8e7d6c_y"}
    )


def test_markdown_holds_no_markup_of_the_users(files):
    name = "a|b <img src=x> [c](http://d) @all `e`\n# f"
    run = files.run(files.workload(STEADY, name=name))
    (heading,) = (
        line for line in "".join(text.markdown(compare(run, run))).splitlines() if "img" in line
    )
    assert r"a\|b &lt;img src=x&gt; \[c\](http\://d) \@all \`e\` \# f" in heading


def test_real_runs_by_tag_and_file_with_a_changed_input_file(pacenote, browser):
    pacenote.plugin("""
        import time
        from pacenote import scenario, types

        @types.convert(pause={"type": "file"})
        @scenario.configure(name="Own.pause")
        class Pause(scenario.Scenario):
            def run(self, pause):
                time.sleep(float(pause))
    """)
    task = {"scenario": {"Own.pause": {"pause": "pause.txt"}}}
    task["runner"] = {"constant": {"times": 100, "concurrency": 20}}
    for tag, pause in (("base", "0.01"), ("new", "0.2")):
        pacenote.write("pause.txt", pause)
        pacenote.start(task, "--tag", tag)
    pacenote("task", "report", "base", "--json", "--out", "base.json")

    printed = pacenote("task", "compare", "base.json", "new", "--out", "c.html", code=2).stdout
    assert "The resource pause was " in printed
    assert printed.splitlines()[-1].startswith("Regression in 1 of 1 workload")
    browser.open(pacenote.folder / "c.html", 360)
    assert "The resource pause was " in browser.open_everything()
    assert browser.complaints == []
    assert (
        "**regression**" in pacenote("task", "compare", "base", "new", "--markdown", code=2).stdout
    )
    assert (
        json.loads(pacenote("task", "compare", "new", "base", "--json").stdout)["verdict"] == "ok"
    )


def test_exit_codes(pacenote, files):
    base = files.write(STEADY)
    assert (
        "Nothing could be compared"
        in pacenote("task", "compare", base, files.write([1]), code=3).stdout
    )
    pacenote("task", "compare", base, files.write(1.3 * STEADY), "--threshold", "50%")
    assert (
        "percentage" in pacenote("task", "compare", base, base, "--threshold", "nan", code=2).stderr
    )
