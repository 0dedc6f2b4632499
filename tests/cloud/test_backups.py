"""A chain of backups is deleted from its newest end, and only as far as it is the run's."""

import json

import pytest
from inventory import Cloud
from lab_groups import is_up
from tenancy import existing_project

from pacenote.errors import InvalidInput

CHAIN = """
    import pathlib, time
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.chain", services=["cinder"], clients_only=True)
    class Chain(OpenStackScenario):
        def run(self, length: int):
            cinder = self.clients.cinder
            volume = cinder.create_volume(1)["id"]
            for link in range(length):
                cinder.create_backup(volume, incremental=link > 0)
            pathlib.Path("volume").write_text(volume)
            while pathlib.Path("hold").exists():
                time.sleep(0.05)
"""


@pytest.fixture
def project(cloud, admin_env, pacenote):
    with existing_project(cloud, admin_env) as project:
        spec = project.env["openstack"]
        project.cloud = Cloud(auth={"auth_url": spec["auth_url"], **spec["users"][0]})
        project.backups = lambda: project.cloud.records(
            "block-storage", "/backups/detail", "backups"
        )
        pacenote(
            "env",
            "create",
            "--name",
            "own",
            "--spec",
            pacenote.write("env.json", json.dumps(project.env)),
        )
        pacenote.plugin(CHAIN)
        yield project


@pytest.mark.group("backup")
def test_a_chain_goes_without_waiting_for_a_turn(project, pacenote, footprint):
    settings = "[openstack]\ncleanup_conflict_timeout = 0\n"
    pacenote.write(pacenote.home / "pacenote.conf", settings)
    pacenote.start({"scenario": {"Test.chain": {"length": 5}}})
    assert len(footprint.ids("cinder.backup")) == 5
    assert project.backups() == []


@pytest.mark.group("backup")
def test_someone_elses_increment_stays_and_holds_the_runs(project, pacenote, footprint):
    def states():
        return [each["status"] for each in project.backups()]

    pacenote.write(pacenote.home / "pacenote.conf", "[openstack]\ncleanup_conflict_timeout = 2\n")
    hold, volume = pacenote.write("hold", ""), pacenote.folder / "volume"
    task = pacenote.write("task.json", {"scenario": {"Test.chain": {"length": 1}}})
    run = pacenote.spawn("task", "start", task)
    pacenote.wait_until(lambda: volume.exists() and volume.read_text())
    body = {"backup": {"volume_id": volume.read_text(), "incremental": True, "name": "theirs"}}
    theirs = project.cloud.call("POST", "block-storage", "/backups", body)["backup"]["id"]
    pacenote.wait_until(lambda: states() == ["available"] * 2)
    (pacenote.folder / hold).unlink()

    assert run.wait(100) != 0
    assert "Incremental backups exist" in run.stdout.read()
    assert states() == ["available"] * 2

    project.cloud.call("DELETE", "block-storage", f"/backups/{theirs}")
    pacenote.wait_until(lambda: len(states()) == 1)
    pacenote("task", "cleanup")
    assert states() == []


@pytest.mark.full
def test_a_cloud_without_backups_is_refused(run_task, admin_env):
    if is_up("backup"):
        pytest.skip("Someone has started the group.")
    with pytest.raises(InvalidInput, match="no cinder-backup that is up"):
        run_task({"scenario": {"CinderVolumes.create_volume_backup": {"size": 1}}}, env=admin_env)
