"""How a service is found: in the catalog, or by an override."""

import pytest

from pacenote.errors import PacenoteError

NETWORKS = {
    "scenario": {"NeutronNetworks.create_and_delete_networks": {}},
    "runner": {"constant": {"times": 4, "concurrency": 2}},
    "contexts": {"users": {"tenants": 2, "user_choice_method": "round_robin"}},
}


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("/v1/AUTH_%(project_id)s", "/v1/AUTH_demo-project"),
        ("/v1/AUTH_%(tenant_id)s/", "/v1/AUTH_demo-project"),
        ("/v1/AUTH_$(project_id)s", "/v1/AUTH_demo-project"),
        ("/v1/AUTH_$(tenant_id)s", "/v1/AUTH_demo-project"),
        ("/v1/%(user_id)s.%(project_id)s", "/v1/demo-user.demo-project"),
        ("/my%20swift/v1/%(project_id)s", "/my%20swift/v1/demo-project"),
        ("/my%%20swift/v1/%(project_id)s", "/my%20swift/v1/demo-project"),
    ],
)
def test_an_override_is_filled_in(fake, written, filled):
    clients = fake.clients(api_info={"swift": {"endpoint": fake.url + written}})
    assert clients.endpoint("swift") == fake.url + filled


def test_an_unknown_placeholder_is_refused(fake):
    clients = fake.clients(api_info={"swift": {"endpoint": fake.url + "/v1/%(project)s"}})
    with pytest.raises(PacenoteError, match=r"override of swift has %\(project\)s"):
        clients.endpoint("swift")


def test_an_account_without_a_project_cannot_fill_one_in(fake):
    fake.grants.add(("admin-user", "system", "admin"))
    clients = fake.clients(
        "admin",
        api_info={"swift": {"endpoint": fake.url + "/v1/AUTH_%(project_id)s"}},
        auth_type="v3password",
        project_name=None,
        project_domain_id=None,
        system_scope="all",
    )
    with pytest.raises(PacenoteError, match="has no project"):
        clients.endpoint("swift")


def test_each_temporary_user_fills_in_their_own_project(fake, run_task):
    networks = fake.collection("/neutron/{project}/v2.0/networks")
    override = {"neutron": {"endpoint": fake.url + "/neutron/%(project_id)s"}}
    assert run_task(NETWORKS, env=fake.env("admin", api_info=override)).passed
    creations = fake.seen("POST", "/neutron/*")
    assert [each.path.split("/")[2] for each in creations] == [
        each.token["project"] for each in creations
    ]
    assert len({each.path for each in creations}) == 2
    assert networks == {}
    assert set(fake.projects) == {"admin-project", "demo-project"}


@pytest.mark.parametrize(
    ("type", "listed", "service", "used"),
    [
        ("image", "/glance/", "glance", "/glance/v2"),
        ("image", "/image/v1", "glance", "/image/v2"),
        ("network", "/v2.0/", "neutron", "/v2.0"),
        ("volumev3", "/volume/v3/{project}", "cinder", "/volume/v3/demo-project"),
        ("volume", "/volume/v2/{project}", "cinder", "/volume/v3/demo-project"),
        ("load-balancer", "/lb", "octavia", "/lb/v2"),
        ("sharev2", "/share/v2/{project}", "manila", "/share/v2/demo-project"),
        ("database", "/db", "trove", "/db"),
    ],
)
def test_a_listed_version_may_be_absent_or_old(fake, type, listed, service, used):
    fake.service(type, listed)
    assert fake.clients().endpoint(service) == fake.url + used


def test_a_missing_service_is_explained(fake):
    fake.service("compute", "/nova", region="RegionTwo")
    fake.service("compute", "/nova", interface="internal")
    with pytest.raises(PacenoteError, match=r"no nova.*public .* RegionOne are: identity\."):
        fake.clients(region_name="RegionOne").endpoint("nova")


def test_another_region_for_one_service_is_another_place_to_clean_up(fake):
    apart = fake.clients(api_info={"nova": {"region_name": "RegionTwo"}})
    assert apart.credential.place != fake.clients().credential.place


def test_the_sdk_gets_the_override_filled_in(fake):
    override = {"swift": {"endpoint": fake.url + "/v1/AUTH_$(tenant_id)s"}}
    config = fake.clients(api_info=override).sdk.config
    assert config.get_endpoint("object-store") == fake.url + "/v1/AUTH_demo-project"
