"""OpenStack's scenarios as the entries of one mix, beside one of no platform."""

from collections import Counter


def test_entries_share_users_and_each_cleans_up(passing):
    server = {"flavor": "m1.tiny", "image": "cirros"}
    scenarios = {
        "Dummy.dummy": {},
        "NovaServers.boot_and_list_server": server,
        "NeutronSecurityGroup.create_and_list_security_groups": {},
        "CinderVolumes.create_volume": {"size": 1},
    }
    subtask = {
        "title": "t",
        "mix": [{"weight": 1, "scenario": {name: args}} for name, args in scenarios.items()],
        "contexts": {"users": {"tenants": 2, "users_per_tenant": 1}},
        "runner": {"constant": {"times": 8, "concurrency": 4}},
    }
    run = passing({"version": 2, "title": "t", "subtasks": [subtask]}, workers=2)
    (result,) = run.workloads
    ran = Counter(each["entry"] for each in run.samples().iterations())
    assert ran == dict.fromkeys(scenarios, 2)
    assert {each.entry for each in result.resolutions} == {"NovaServers.boot_and_list_server"}
    sent = result.entries["CinderVolumes.create_volume"].summary.requests
    assert sent and all("volumes" in each.name for each in sent)
