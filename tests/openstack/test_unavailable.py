"""What a cloud lacks may be skipped. An outage or a mistake may not."""

import pytest

from pacenote import api
from pacenote.errors import InvalidWorkload

FINE = {"title": "fine", "scenario": {"Dummy.dummy": {}}}


def skipped(fake, workload):
    task = {"version": 2, "title": "t", "subtasks": [{"title": "t", **workload}, FINE]}
    return api.check_task(task, env=fake.env("admin"), skip_unavailable=True).skipped


def test_a_service_that_is_down_is_not_skipped(fake):
    fake.service("volumev3", "/cinder/v3")
    services = fake.collection("/cinder/v3/os-services", many="services", owner="")
    backup = services.add(id="1", binary="cinder-backup", state="down", status="disabled")
    workload = {"scenario": {"CinderVolumes.create_volume_backup": {"size": 1}}}
    assert len(skipped(fake, workload)) == 1
    backup["status"] = "enabled"
    with pytest.raises(InvalidWorkload, match="cinder-backup"):
        skipped(fake, workload)


def test_a_misspelt_catalog_entry_is_not_skipped(fake):
    workload = {
        "scenario": {"NovaServers.list_servers": {}},
        "contexts": {"api_versions": {"nova": {"service_type": "comptue"}}},
    }
    fake.service("compute", "/nova/v2.1")
    with pytest.raises(InvalidWorkload, match="comptue"):
        skipped(fake, workload)
