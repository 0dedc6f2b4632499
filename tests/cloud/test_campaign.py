"""The short form of the fault campaign."""

import os

import pytest
from campaign import CONDITIONS, PHASES, Trial, conduct, full_rounds, subtasks, trials


@pytest.mark.timeout(300)
def test_a_kill_in_each_phase_leaves_the_cloud_as_it_was(home):
    # A kill just before a request is sent would cost the whole of this wait.
    home.mkdir()
    (home / "pacenote.conf").write_text("[openstack]\ncleanup_unanswered_timeout = 10\n")
    planned = [
        Trial("routers", "existing", "load", 0.3, "worker"),
        Trial("routers", "existing", "load", 0.1, "abort"),
        Trial("quotas and roles", "existing", "load", 0.3, "coordinator"),
        Trial("routers", "temporary", "set-up", 0.8, "coordinator", "lost home"),
        Trial("objects and secrets", "temporary", "cleanup", 0.2, "coordinator"),
    ]
    outcomes, changed = conduct(
        home,
        planned,
        whole_cloud=bool(os.environ.get("LAB_EXCLUSIVE")),
        kinds=("neutron.network", "swift.container", "keystone.user"),
    )
    assert [fault for each in outcomes for fault in each.faults] == changed == []
    assert sum(each.entries for each in outcomes) > 0


def test_the_full_form_covers_every_task_user_and_phase():
    planned = list(trials(subtasks(), full_rounds(), seed=1))
    assert len({trial[:2] for trial in planned}) == 2 * len(subtasks())
    assert min(sum(trial.phase == phase for trial in planned) for phase in PHASES) >= 15
    assert {trial.victim for trial in planned} == {"coordinator", "worker"}
    assert min(sum(trial.condition == each for trial in planned) for each in CONDITIONS) >= 3
