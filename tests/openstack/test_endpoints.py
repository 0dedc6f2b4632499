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
