"""What a task may say about a server, and what Nova is then asked for."""

import pytest

from pacenote.errors import InvalidWorkload, PacenoteError
from pacenote.openstack.service.nova_boot import boot_request, with_context_defaults

TINY = {"image": "cirros", "flavor": "m1.tiny"}


@pytest.mark.parametrize(
    ("scenario", "arguments", "nearest"),
    [
        ("NovaServers.boot_server", {"availabilty_zone": "a"}, "availability_zone"),
        ("NovaServers.boot_and_delete_server", {"user_data": "a"}, "userdata"),
        ("NovaServers.boot_and_list_server", {"nics": [{"net_id": "a"}]}, "net-id"),
        ("NovaServers.boot_and_bounce_server", {"actions": [{"hard_rebot": 1}]}, "hard_reboot"),
        ("NovaKeypair.boot_and_delete_server_with_keypair", {"keytype": "ssh"}, "key_type"),
        (
            "NovaServers.boot_server_from_volume",
            {"volume_size": 1, "boot_server_kwargs": {"auto_assign_nics": True}},
            "auto_assign_nic",
        ),
    ],
)
def test_a_misspelt_option_is_refused_with_the_nearest(run_task, scenario, arguments, nearest):
    with pytest.raises(InvalidWorkload, match=f"Did you mean '{nearest}'"):
        run_task({"scenario": {scenario: TINY | arguments}})


def test_a_plugin_that_misspells_one_is_told_so_too():
    with pytest.raises(PacenoteError, match="Did you mean 'key_name'"):
        boot_request("image", "flavor", {"keyname": "a"})


def test_options_get_the_names_and_shapes_of_novas_api():
    options = {
        "nics": [{"net-id": "net", "v4-fixed-ip": "", "tag": ""}, {"net-id": "", "port-id": "p"}],
        "security_groups": ["web"],
        "meta": {"a": "b"},
        "userdata": "é",
        "admin_pass": "secret",
        "min_count": 2.0,
        "scheduler_hints": {"group": "g"},
        "key_name": None,
        "force_delete": True,
        "reservation_id": True,
    }
    body, beside = boot_request("image", "flavor", options)
    assert body == {
        "imageRef": "image",
        "flavorRef": "flavor",
        "networks": [{"uuid": "net"}, {"port": "p"}],
        "security_groups": [{"name": "web"}],
        "metadata": {"a": "b"},
        "user_data": "w6k=",
        "adminPass": "secret",
        "min_count": 2,
        "max_count": 2,
    }
    assert beside == {"os:scheduler_hints": {"group": "g"}}


def test_only_the_volumes_that_nova_creates_go_with_the_server():
    devices = [
        {"source_type": source, "destination_type": "volume"}
        for source in ("volume", "blank", "snapshot", "image")
    ]
    body, _ = boot_request(None, "flavor", {"block_device_mapping_v2": devices})
    flags = [each.get("delete_on_termination") for each in body["block_device_mapping_v2"]]
    assert flags == [None, True, True, True]

    body, _ = boot_request(None, "flavor", {"block_device_mapping": {"a": "v", "b": "s:snap::0"}})
    assert body["block_device_mapping"] == [
        {"device_name": "a", "volume_id": "v"},
        {"device_name": "b", "snapshot_id": "s", "delete_on_termination": True},
    ]


@pytest.mark.parametrize(
    ("options", "network"),
    [({}, "first"), ({"auto_assign_nic": True}, "second"), ({"nics": [{"net-id": "own"}]}, "own")],
)
def test_a_contexts_network_is_used_unless_the_task_names_one(options, network):
    context = {"iteration": 1, "tenant": {"networks": [{"id": "first"}, {"id": "second"}]}}
    assert with_context_defaults(options, context)["nics"] == [{"net-id": network}]
