"""How many workers a cloud load gets, and that they stop before the cleanup."""

import os
import signal
import threading

import psutil
import pytest

NETWORKS = "NeutronNetworks.create_and_delete_networks"
OWN_SCENARIO = """
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.networks")
    class Networks(OpenStackScenario):
        def run(self):
            self.clients.neutron.create_network()
"""
TWO = min(2, len(os.sched_getaffinity(0)))


@pytest.fixture
def start(pacenote, relay):
    def start(runner, *options, scenario=NETWORKS):
        spec = pacenote.write("env.json", relay.env)
        pacenote("env", "create", "--name", "relayed", "--spec", spec)
        task = pacenote.write("task.json", {"scenario": {scenario: {}}, "runner": runner})
        return pacenote.spawn("task", "start", task, *options)

    return start


@pytest.mark.parametrize(
    ("runner", "options", "scenario", "processes"),
    [
        ({"concurrency": 10}, (), NETWORKS, 1),
        ({"concurrency": 11}, (), NETWORKS, TWO),
        ({"concurrency": 2}, ("--workers", 2), NETWORKS, 2),
        ({"concurrency": 2}, (), "Test.networks", TWO),
    ],
    ids=["light", "heavier", "asked for", "the user's code"],
)
def test_a_light_load_of_our_own_code_gets_one_worker(
    pacenote, start, relay, footprint, runner, options, scenario, processes
):
    children = set()

    def count(request, forward):
        if request.startswith("POST /neutron"):
            children.update(psutil.Process(run.pid).children())
        return forward()

    relay.meddle = count
    if scenario != NETWORKS:
        pacenote.plugin(OWN_SCENARIO)
    times = runner["concurrency"]
    run = start({"constant": {**runner, "times": times}}, *options, scenario=scenario)
    assert run.wait(100) == 0, run.stdout.read()
    assert len(children) == processes
    assert pacenote.last_run().workloads[0].summary.iterations == times


def test_an_aborted_iteration_sends_nothing_once_the_cleanup_has_begun(
    pacenote, start, relay, footprint
):
    created, cleaning = threading.Event(), threading.Event()

    def answer_during_cleanup(request, forward):
        if request.startswith("GET /neutron") and created.is_set():
            cleaning.set()
        answer = forward()
        if request.startswith("POST /neutron"):
            created.set()
            cleaning.wait(60)
        return answer

    relay.meddle = answer_during_cleanup
    run = start({"constant": {"times": 5}})
    assert created.wait(60)
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == 130, run.stdout.read()
    # An iteration that had lived to get its answer would have deleted the network too.
    assert len(relay.times("POST /neutron")) == len(relay.times("DELETE /neutron")) == 1
    assert pacenote.last_run().workloads[0].steps[0].cut_short == 1
    assert pacenote.last_run().store.ledger.counts() == {}
