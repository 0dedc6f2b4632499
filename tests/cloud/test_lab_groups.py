"""The lab's optional groups come and go without a restart of anything else."""

import pytest
from inventory import Cloud
from lab_groups import lab


def processes():
    return {tuple(line.split()[:3]) for line in lab("status").splitlines()}


def listed():
    return bool(Cloud().call("GET", "identity", "/services?type=load-balancer")["services"])


@pytest.mark.group("octavia")
def test_a_group_is_in_the_catalog_only_while_it_runs():
    before = processes()
    assert listed()
    lab("down", "octavia")
    try:
        assert not listed()
        assert {name for name, *_ in before - processes()} == {"octavia", "octavia-worker"}
    finally:
        lab("up", "octavia")
    assert listed()
