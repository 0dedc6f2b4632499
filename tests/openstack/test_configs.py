"""What the contexts' configs and the env's spec accept."""

import pytest

from pacenote import types
from pacenote.errors import PacenoteError


@pytest.mark.parametrize(
    ("contexts", "message"),
    [
        ({"volume_types": ["fast", "fast"]}, "'fast' is listed twice"),
        ({"volume_types": [""]}, "volume_types"),
        ({"keypair": {"size": 1}}, "size"),
        ({"api_versions": {"nova": {}}}, "nova"),
        ({"api_versions": {"nova": {"endpoint": "http://nova"}}}, "endpoint"),
        ({"api_versions": {"nvoa": {"version": "2.60"}}}, "Did you mean 'nova'"),
        ({"api_versions": {"Nova": {"version": "2.60"}}}, "Did you mean 'nova'"),
        ({"api_versions": {"compute": {"version": "2.60"}}}, "Call it 'nova'"),
        ({"roles": "member"}, "roles"),
    ],
)
def test_a_mistake_in_a_context_is_refused(fake, run_task, contexts, message):
    with pytest.raises(PacenoteError, match=message):
        run_task({"scenario": {"Dummy.openstack": {}}, "contexts": contexts}, env=fake.env("admin"))
    assert fake.seen("POST", "*/projects") == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"endpoint_type": "pubic"}, "pubic"),
        ({"region": "RegionOne"}, "region"),
        ({"api_info": {"nova": {"verison": 2}}}, "verison"),
        ({"api_info": {"block-storage": {"version": "3.42"}}}, "Call it 'cinder'"),
    ],
)
def test_a_mistake_in_the_spec_is_refused(fake, run_task, settings, message):
    with pytest.raises(PacenoteError, match=message):
        run_task({"scenario": {"Dummy.openstack": {}}}, env=fake.env("demo", **settings))
    assert fake.requests == []


def test_versions_may_be_chosen_for_services_that_only_plugins_call(fake, run_task):
    chosen = {name: {"version": 1} for name in ("zaqar", "monasca", "murano", "senlin", "trove")}
    task = {"scenario": {"Dummy.openstack": {}}, "contexts": {"api_versions": chosen}}
    assert run_task(task, env=fake.env("demo")).passed


def test_users_get_api_versions_that_are_known_only_at_run_time(fake, nova, run_task):
    @types.configure(name="late_version")
    class LateVersion(types.ResourceType):
        def pre_process(self, *, resource_spec, config, output_type):
            return resource_spec

    version = {"$resource": {"late_version": "2.1"}}
    contexts = {"api_versions": {"nova": {"version": version}}}
    task = {"scenario": {"NovaServers.list_servers": {}}, "contexts": contexts}
    try:
        assert run_task(task, env=fake.env("demo")).passed
    finally:
        LateVersion.unregister()
    headers = str(dict(fake.seen("GET", "/nova/v2.1/servers*")[-1].headers))
    assert "2.1" in headers
    assert "$resource" not in headers
