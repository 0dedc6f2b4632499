"""Pacenote beside Rally on the lab, on a task of five workloads.

    eval "$(lab/lab env)"; python benchmarks/cloud.py

Both run the same file with their default settings. The lab is listed independently before and
after each run, so nothing else should use it meanwhile.
"""

import json
import os
import runpy
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import table
from generators import Pacenote, Rally, Task, TaskRunner, task, times, workload
from meter import Usage
from table import Bench, Row, against, unless_missing

Cloud = runpy.run_path(str(Path(__file__).parents[1] / "tests/cloud/inventory.py"))["Cloud"]


def mixed_task(iterations: int) -> Task:
    scenarios = {
        "NovaServers.boot_and_delete_server": {
            "flavor": {"name": "m1.tiny"},
            "image": {"name": "^cirros.*-disk$"},
        },
        "CinderVolumes.create_and_delete_volume": {"size": 1},
        "GlanceImages.create_and_delete_image": {
            "image_location": os.environ["LAB_IMAGE_FILE"],
            "container_format": "bare",
            "disk_format": "raw",
        },
        "NeutronNetworks.create_and_delete_networks": {},
        "KeystoneBasic.create_delete_user": {},
    }
    contexts = {"users": {"tenants": 3, "users_per_tenant": 1}}
    runner = times(iterations, 3)
    return task(
        *(workload(name, runner, args, contexts=contexts) for name, args in scenarios.items())
    )


def mixed(bench: Bench) -> Iterator[Row]:
    cloud, content = Cloud(), mixed_task(bench.sized(12))
    admin = dict(cloud.auth)
    spec = {"auth_url": admin.pop("auth_url"), "region_name": "RegionOne", "admin": admin}
    spec_file = bench.scratch / "lab.json"
    spec_file.write_text(json.dumps({"existing@openstack": spec}))
    runs: dict[type[TaskRunner], list[Usage]] = {Pacenote: [], Rally: []}
    left = dict.fromkeys(runs, 0)

    def run(kind: type[TaskRunner]) -> None:
        runner = bench.tool(kind)
        runner.command("env", "create", "--name", f"lab{len(runs[kind])}", "--spec", spec_file)
        before = cloud.inventory()
        runs[kind].append(runner.start(content, pinned=False).usage)
        for item in sorted(cloud.inventory() - before):
            print(f"New in the lab after {runner.NAME}: {item}", file=sys.stderr)
            left[kind] += 1

    for _ in range(bench.options.rounds):
        for kind in runs:
            unless_missing(partial(run, kind))

    for work, field, unit, factor, goals in (
        ("Wall time, end to end", "seconds", " s", 1, {"Rally": 2}),
        ("Client CPU", "cpu", " s", 1, {"Rally": 8}),
        ("Peak memory of a process", "largest", " MB", 1e-6, {}),
    ):
        ours, theirs = (
            factor * median(getattr(usage, field) for usage in usages) if usages else None
            for usages in runs.values()
        )
        yield against(work, ours, {"Rally": theirs}, goals, unit)
    peers = f"Rally {left[Rally] if runs[Rally] else 'missing'}"
    yield Row(("Left in the lab", str(left[Pacenote]), peers, "", "0"), not left[Pacenote])


if __name__ == "__main__":
    sys.exit(table.main(Bench, __doc__, table.COMPARISON, {"mixed": mixed}, rounds=3))
