"""Commands in the lab's servers. Every address that is connected to here is a loopback one."""

import hashlib
import random
import re
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.group("guests")

PAGE = (Path(__file__).parents[2] / "docs/commands-in-servers.md").read_text()
SERVER = {"image": "cirros", "flavor": "m1.tiny", "username": "cirros"}
NAME = "VMTasks.boot_runcommand_delete"


def workload(command, **more):
    scenario = {NAME: {**SERVER, "command": command, **more}}
    return {"scenario": scenario, "contexts": {"network": {}}}


def together(*workloads):
    subtask = {"title": "guests", "run_in_parallel": True, "workloads": list(workloads)}
    return {"version": 2, "title": "guests", "subtasks": [subtask]}


def outputs(run, result, kind="complete"):
    (iteration,) = run.samples(result).iterations()
    return {chart["title"]: chart["data"] for chart in iteration["output"][kind]}


def test_the_manuals_task_has_rallys_actions(passing):
    (task,) = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    run = passing(yaml.safe_load(task))
    (result,) = run.workloads
    assert [each.path[0] for each in result.summary.actions if len(each.path) == 1] == [
        *("nova.boot_server", "neutron.create_floating_ip", "nova.associate_floating_ip"),
        *("vm.wait_for_ping", "vm.wait_for_ssh", "vm.run_command_over_ssh"),
        *("nova.dissociate_floating_ip", "neutron.delete_floating_ip", "nova.delete_server"),
    ]
    assert outputs(run, result)["Script Output"][2].startswith("Linux s-rally-")


def test_files_and_words_arrive_as_they_are(passing, tmp_path):
    (program := tmp_path / "program").write_text('#!/bin/sh\nprintf "[%s]" "$@"\n')
    (data := tmp_path / "data").write_bytes(random.Random(1).randbytes(5_000_000))
    words = ["two words", "$HOME; `id`", "'", "", 7]
    # It prints more than any buffer holds before it reads its input.
    noisy = ["/bin/sh", "-c", "yes | head -c 5000000; sha256sum"]
    run = passing(
        together(
            workload({"local_path": str(program), "remote_path": "./a b", "command_args": words}),
            workload({"interpreter": noisy, "script_file": str(data)}),
        )
    )
    first, second = (outputs(run, each)["Script Output"] for each in run.workloads)
    assert first[2] == "[two words][$HOME; `id`]['][][7]"
    assert second[-2].startswith(hashlib.sha256(data.read_bytes()).hexdigest())
    assert len("\n".join(second)) < 2**20 + 100


def test_failures_say_why_and_free_their_servers(pacenote, footprint):
    limits = "[openstack]\nvm_ssh_timeout = 8\nvm_command_timeout = 3\n"
    pacenote.write(pacenote.home / "pacenote.conf", limits)

    def script(text, **more):
        return workload({"interpreter": "/bin/sh", "script_inline": text}, **more)

    failing = script("echo no disk >&2; exit 3") | {"runner": {"serial": {"times": 2}}}
    failing["contexts"]["quotas"] = {"nova": {"instances": 1}}
    task = together(failing, script("true", username="nobody"), script("sleep 60"))
    pacenote.start(task, env={"OS_CLOUD": "lab-admin"}, code=2)
    run = pacenote.last_run()
    (exited,), (refused,), (slow,) = (each.summary.errors for each in run.workloads)
    assert exited.messages == (("The command ended with status 3: no disk", 2),)
    assert re.search("Authentication failed.*a login as nobody", refused.messages[0][0])
    assert "vm_command_timeout" in slow.messages[0][0]
    assert outputs(run, run.workloads[1])["Console Output"]


def test_the_load_test_gives_charts_at_a_fixed_address(passing, admin_env):
    # Only an admin may boot on the external network, the one whose addresses are loopback.
    shared = dict(admin_env["openstack"])
    env = {"openstack": {"users": [shared.pop("admin")], **shared}}
    arguments = {**SERVER, "use_floating_ip": False, "nics": [{"net-id": "public"}]}
    run = passing({"scenario": {"VMTasks.dd_load_test": arguments}}, env=env)
    (result,) = run.workloads
    assert not [each for each in result.summary.actions if "floating" in each.path[0]]
    times = dict(outputs(run, result, "additive")["Write, read and gzip file"])
    assert list(times) == ["write_50M", "read_50M", "gzip_50M"] and times["gzip_50M"] > 0
    usage = dict(outputs(run, result)["Generate load by spawning processes"])
    for name in ("CPU", "Memory", "Disk"):
        assert [count for count, _ in usage[name]] == list(range(1, 21))
        assert all(0 <= percent <= 100 for _, percent in usage[name])
