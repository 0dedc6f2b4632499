"""What ``--ray`` says before it gets as far as a cluster."""

import sys

import pytest

from pacenote.errors import WorkerError

TASK = {"scenario": {"Dummy.dummy": {}}}


def test_without_the_extra_it_says_what_to_install(run_task, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(WorkerError, match=r"pip install 'pacenote\[ray\]'"):
        run_task(TASK, ray="127.0.0.1:1")


@pytest.mark.parametrize("address", ["", "local", "127.0.0.1", "ray://127.0.0.1:1"])
def test_an_address_needs_a_host_and_a_port(run_task, address):
    with pytest.raises(WorkerError, match="HOST:PORT"):
        run_task(TASK, ray=address)
