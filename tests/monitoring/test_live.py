"""What ``--metrics`` serves, where, and for how long."""

import json
import signal
import socket
import struct
import time
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from pacenote import api, atomic, http, scenario
from pacenote._core.monitoring.totals import BOUNDS, Histogram
from pacenote.errors import PacenoteError

DUMMY = {"scenario": {"Dummy.dummy": {}}}
AS_PROMETHEUS = {"X-Prometheus-Scrape-Timeout-Seconds": "10"}


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def scrape(url, headers=None):
    with http.Client() as client:
        text = client.get(url, headers=headers).text
    return [each for family in text_string_to_metric_families(text) for each in family.samples]


def values(samples, name, by="workload"):
    return {it.labels.get(by): it.value for it in samples if it.name == f"pacenote_live_{name}"}


class Scraper(api.Observer):
    def metrics_served(self, url):
        self.url, self.port = url, int(url.rpartition(":")[2].removesuffix("/metrics"))

    def workload_finished(self, workload):
        self.between = getattr(self, "between", None) or scrape(self.url)

    def task_finished(self, task):
        self.last = scrape(self.url)


@scenario.configure(name="Live.many_names")
class ManyNames(scenario.Scenario):
    def run(self, password: str):
        for name in (f"log in with {password}", f"item {self.context['iteration']}"):
            with atomic.ActionTimer(self, name):
                pass


def test_the_totals_are_the_stored_ones_and_each_verdict_waits_for_its_end(run_task):
    spread = {"scenario": {"Dummy.dummy": {"sleep": 0.0008}}}
    runner = {"constant": {"times": 60, "concurrency": 4, "warmup": 0.05}}
    subtasks = [{**spread, "runner": runner}, {"scenario": {"Dummy.dummy_exception": {}}}]
    task = {"version": 2, "title": "t", "subtasks": [{"title": "s", **it} for it in subtasks]}
    run = run_task(task, metrics="127.0.0.1:0", observer=(seen := Scraper()), workers=2)
    assert values(seen.between, "workload_passed") == {"1": 1}
    assert values(seen.between, "task_passed") == {}
    assert values(seen.last, "task_passed") == {None: 0}
    assert values(seen.last, "task_end_seconds") == {None: run.task.updated_at}
    assert values(seen.last, "iterations_total") == {"1": 60, "2": 1}
    assert values(seen.last, "failed_iterations_total") == {"1": 0, "2": 1}
    assert values(seen.last, "warmup_iterations_total")["1"] == run.workloads[0].steps[0].finished
    durations = run.samples(0).column("duration")
    buckets = values(seen.between, "duration_seconds_bucket", "le")
    assert buckets == {end: (durations <= float(end)).sum() for end in buckets}
    assert buckets["+Inf"] == 60
    with pytest.raises(http.ConnectionFailed):
        scrape(seen.url)


@given(st.lists(st.lists(st.sampled_from(BOUNDS) | st.floats(0, 4000) | st.floats(0, 0.01))))
def test_a_bucket_counts_every_time_up_to_its_bound(batches):
    histogram = Histogram()
    for batch in batches:
        histogram.add(np.array(batch, float))
    times = [each for batch in batches for each in batch]
    assert histogram.counts.tolist() == [sum(t <= end for t in times) for end in (*BOUNDS, np.inf)]


def test_names_are_masked_and_bounded_and_nothing_goes_uncounted(run_task):
    many = {"Live.many_names": {"password": "hunter2-hunter2"}}
    mix = [{"name": "as hunter2-hunter2", "weight": 1, "scenario": many}]
    subtask = {"title": "s", "mix": mix, "runner": {"serial": {"times": 300}}}
    task = {"version": 2, "title": "t", "subtasks": [subtask]}
    labels = {"note": "hunter2-hunter2"}
    run_task(task, metrics="127.0.0.1:0", observer=(seen := Scraper()), labels=labels)
    counts = values(seen.last, "action_seconds_count", "action")
    assert (len(counts), sum(counts.values())) == (101, 600)
    assert (counts["log in with ***"], counts["(other actions)"]) == (300, 201)
    assert list(values(seen.last, "entry_iterations_total", "entry").values()) == [300]
    assert "hunter2" not in repr(seen.last)


@pytest.mark.parametrize("address", [None, "127.0.0.1:0", "localhost:0"])
def test_it_listens_only_where_it_is_told_to(run_task, address):
    def listening():
        sockets = psutil.Process().net_connections()
        return {tuple(each.laddr) for each in sockets if each.status == "LISTEN"}

    class Watcher(Scraper):
        def workload_finished(self, workload):
            self.opened = listening() - before

        def task_finished(self, task): ...

    before, seen = listening(), Watcher()
    run_task(DUMMY, metrics=address, observer=seen)
    assert seen.opened == ({("127.0.0.1", seen.port)} if address else set())


def test_an_address_that_cannot_be_used_refuses_the_task(run_task):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = f"127.0.0.1:{other.getsockname()[1]}"
        wrong = ("", "9464", ":9464", "127.0.0.1", "127.0.0.1:70000", "::1:9464", "a..b:1", taken)
        for address in wrong:
            with pytest.raises(PacenoteError, match="metrics"):
                run_task(DUMMY, metrics=address)
    assert [task.status for task in api.list_tasks()] == ["crashed"] * len(wrong)


def test_clients_that_hang_or_break_off_do_not_disturb_the_run(run_task, capfd):
    class Clients(Scraper):
        def task_started(self, task, workloads):
            for start in (b"", b"GET /met", b"\x16\x03\x01\r\n\r\n"):
                hanging, broken = (
                    stack.enter_context(socket.create_connection(("127.0.0.1", self.port)))
                    for _ in range(2)
                )
                hanging.sendall(start)
                broken.sendall(start)
                broken.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                broken.close()

    with ExitStack() as stack:
        assert run_task(DUMMY, metrics="127.0.0.1:0", observer=(seen := Clients())).passed
    assert values(seen.last, "task_passed") == {None: 1}
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("ending", ["scrape", "signal", "limit"])
def test_the_end_waits_for_a_scraper_that_has_been_there(pacenote, visits, ending):
    linger = 0.2 if ending == "limit" else 600
    pacenote.write(pacenote.home / "pacenote.conf", f"[DEFAULT]\nmetrics_linger = {linger}")
    task = json.loads(visits.read_text())
    task["subtasks"][0]["runner"] = {"serial": {"times": 4}}
    gate = pacenote.write("gate-1", "")
    process = pacenote.spawn(
        "task", "start", pacenote.write(visits, task), "--metrics", "127.0.0.1:0"
    )
    url = process.stdout.readline().split()[-1]
    scrape(url, AS_PROMETHEUS)
    gate.unlink()
    if ending != "limit":
        pacenote.wait_until(lambda: api.list_tasks(status="finished"))
        time.sleep(0.3)
        assert process.poll() is None
    if ending == "scrape":
        assert values(scrape(url, AS_PROMETHEUS), "task_passed") == {None: 0}
    elif ending == "signal":
        process.send_signal(signal.SIGINT)
    assert "FAILED" in process.communicate(timeout=60)[0]
    assert process.returncode == (130 if ending == "signal" else 2)
