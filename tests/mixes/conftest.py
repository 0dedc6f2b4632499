import pytest


@pytest.fixture
def run_mix(run_task):
    """Runs a workload with these entries, each a weight, a scenario, and perhaps more keys."""

    def run(*entries, seed=1, workers=None, abort=False, **workload):
        mix = [
            {"weight": weight, "scenario": scenario, **(more[0] if more else {})}
            for weight, scenario, *more in entries
        ]
        task = {"version": 2, "title": "t", "subtasks": [{"title": "t", "mix": mix, **workload}]}
        return run_task(task, seed=seed, workers=workers, abort_on_sla_failure=abort)

    return run
