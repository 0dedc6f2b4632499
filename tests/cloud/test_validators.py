"""The validators that third-party scenarios declare, each with a case that it must refuse."""

import itertools

import pytest

from pacenote import api, validation
from pacenote.errors import InvalidWorkload
from pacenote.openstack.scenario import OpenStackScenario, configure

_numbers = itertools.count()
THING = {"param_name": "thing"}
NOVA_2_60 = {"api_versions": {"nova": {"version": "2.60"}}}
ONE_PROJECT = {"context_name": "users", "context_config": {"tenants": 1}}


@pytest.fixture
def check(admin_env):
    def check(validator, options, thing=None, contexts=None):
        name = f"Validated.number_{next(_numbers)}"

        @validation.add(validator, **options)
        @configure(name)
        class Validated(OpenStackScenario):
            def run(self, thing=None):
                pass

        workload = {"title": "t", "scenario": {name: {"thing": thing}}, "contexts": contexts or {}}
        api.check_task({"version": 2, "title": "t", "subtasks": [workload]}, env=admin_env)

    return check


@pytest.mark.parametrize(
    ("validator", "options", "good", "bad", "said"),
    [
        ("image_exists", {**THING, "nullable": True}, None, {"name": "^nonesuch$"}, "nonesuch"),
        (
            "image_exists",
            {**THING, "nullable": False},
            {"name": "^cirros.*disk$"},
            None,
            "required",
        ),
        ("flavor_exists", THING, {"name": "m1.tiny"}, {"id": "nonesuch"}, "nonesuch"),
        ("external_network_exists", THING, "public", "nonesuch", "nonesuch"),
        ("volume_type_exists", THING, "", "nonesuch", "nonesuch"),
        ("volume_type_exists", {**THING, "nullable": False}, "lab", "", "required"),
    ],
)
def test_an_argument_must_name_something(check, validator, options, good, bad, said):
    check(validator, options, good)
    with pytest.raises(InvalidWorkload, match=said):
        check(validator, options, bad)


@pytest.mark.parametrize(
    ("validator", "key", "good", "bad", "said"),
    [
        ("required_cinder_services", "services", "cinder-volume", "cinder-backup", "cinder-backup"),
        ("required_clients", "components", ["nova", "heat"], ["trove"], "no client for 'trove'"),
        ("required_compute_hosts", "count", 2, 3, "the cloud has 2"),
    ],
)
def test_the_cloud_must_have_something(check, validator, key, good, bad, said):
    check(validator, {key: good})
    with pytest.raises(InvalidWorkload, match=said):
        check(validator, {key: bad})


def test_the_version_in_use_must_be_one_of_those_required(check):
    def versions(component, *wanted, contexts=None):
        options = {"component": component, "versions": wanted}
        check("required_api_versions", options, contexts=contexts)

    versions("keystone", 2.0, 3)
    versions("neutron", "2.0")
    versions("nova", "2.60", contexts=NOVA_2_60)
    with pytest.raises(InvalidWorkload, match=r"version 2\.0 of keystone, but the workload uses 3"):
        versions("keystone", 2.0)
    with pytest.raises(InvalidWorkload, match=r"uses 2\.1"):
        versions("nova", "2.60")


def test_a_context_must_have_the_required_config(check):
    check("required_context_config", ONE_PROJECT, contexts={"users": {"tenants": 1}})
    with pytest.raises(InvalidWorkload, match="needs tenants: 1"):
        check("required_context_config", ONE_PROJECT, contexts={"users": {"tenants": 2}})


def test_what_a_context_will_create_counts_as_there(check):
    check("flavor_exists", THING, {"name": "later"}, {"flavors": [{"name": "later", "ram": 64}]})


def test_heat_must_accept_a_template(check, tmp_path):
    template = tmp_path / "stack.yaml"
    template.write_bytes(b"\xef\xbb\xbfheat_template_version: 2016-10-14\r\nresources: {}\r\n")
    check("validate_heat_template", {"params": "thing"}, str(template))
    template.write_text("heat_template_version: 2016-10-14\nresources: {a: {type: Nonesuch}}\n")
    with pytest.raises(InvalidWorkload, match="Nonesuch"):
        check("validate_heat_template", {"params": "thing"}, str(template))
