"""Pacenote beside Rally on the lab, on a task of five workloads.

    eval "$(lab/lab env)"; python benchmarks/cloud.py

Both run the same file with their default settings. Rally runs it once more with its sleeps between
polls as short as Pacenote's, which shows how much of the difference those sleeps explain. The lab
is listed independently before and after each run, so nothing else should use it meanwhile.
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
from table import Bench, Row, against, figure, unless_missing

Cloud = runpy.run_path(str(Path(__file__).parents[1] / "tests/cloud/inventory.py"))["Cloud"]

POLL_SECONDS = 0.09
"""Pacenote's shortest interval between two polls."""
WAITS = ("nova_server_boot", "nova_server_delete", "cinder_volume_create", "glance_image_create")
WAITS_WITHOUT_DELAY = ("cinder_volume_delete", "glance_image_delete")


class FastPollingRally(Rally):
    """In every wait of the task it polls at once, and then as often as Pacenote ever does."""

    SETTINGS = "\n".join(
        [
            "[openstack]",
            *(f"{wait}_prepoll_delay = 0" for wait in WAITS),
            *(f"{wait}_poll_interval = {POLL_SECONDS}" for wait in WAITS + WAITS_WITHOUT_DELAY),
        ]
    )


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
    runs: dict[type[TaskRunner], list[Usage]] = {Pacenote: [], Rally: [], FastPollingRally: []}
    left = dict.fromkeys(runs, 0)

    def run(kind: type[TaskRunner]) -> None:
        runner = bench.tool(kind)
        runner.command("env", "create", "--name", f"lab{len(runs[kind])}", "--spec", spec_file)
        before = cloud.inventory()
        runs[kind].append(runner.start(content).usage)
        for item in sorted(cloud.inventory() - before):
            print(f"New in the lab after {runner.NAME}: {item}", file=sys.stderr)
            left[kind] += 1

    for _ in range(bench.rounds):
        for kind in runs:
            unless_missing(partial(run, kind))

    def medians(field: str, factor: float = 1) -> list[float | None]:
        return [
            factor * median(getattr(usage, field) for usage in usages) if usages else None
            for usages in runs.values()
        ]

    fast = "The same, with Rally polling as often as Pacenote"
    ours, default, polling_fast = medians("seconds")
    yield against("Wall time, end to end", ours, {"Rally": default}, {"Rally": 2}, " s")
    yield against(fast, ours, {"Rally": polling_fast}, {}, " s")
    if default and polling_fast:
        asleep, lead = default - polling_fast, default - ours
        share = f"{figure(asleep)} s of {figure(lead)} s"
        work = "The part of Pacenote's lead that is Rally's sleeping between polls"
        yield Row((work, "", share, f"{asleep / lead:.0%}", ""), None)
    ours, default, polling_fast = medians("cpu")
    yield against("Client CPU", ours, {"Rally": default}, {"Rally": 8}, " s")
    yield against(fast, ours, {"Rally": polling_fast}, {}, " s")
    ours, default, _ = medians("largest", 1e-6)
    yield against("Peak memory of a process", ours, {"Rally": default}, {}, " MB")
    peers = f"Rally {left[Rally] if runs[Rally] else 'missing'}"
    yield Row(("Left in the lab", str(left[Pacenote]), peers, "", "0"), not left[Pacenote])


if __name__ == "__main__":
    sys.exit(table.main(Bench, __doc__, table.COMPARISON, {"mixed": mixed}, rounds=3))
