"""Logging in, keeping a token fresh, and accounts without a project."""

import time

import pytest
from fake_cloud import KEYSTONE, refusal

from pacenote.context import map_parallel
from pacenote.errors import PacenoteError
from pacenote.openstack.connection.credentials import LoginFailed

LOGIN = f"{KEYSTONE}/auth/tokens"
NO_PROJECT = {"project_name": None, "project_domain_id": None}


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"user_domain_id": None, "project_domain_id": None},
        {"user_domain_id": None, "project_domain_id": None, "domain_name": "Default"},
        {"username": None, "user_id": "demo-user", "project_id": "demo-project"},
        {"auth_type": "v3password", "reauthenticate": True},  # through keystoneauth
    ],
)
def test_ways_to_name_an_account(fake, change):
    session = fake.clients(**change).session
    assert (session.user_id, session.project_id) == ("demo-user", "demo-project")
    assert not session.is_admin


@pytest.mark.parametrize("ending", ["", "/", "/v3/", "/v2.0"])
def test_ways_to_write_the_auth_url(fake, ending):
    assert fake.clients("admin", auth_url=f"{fake.url}/identity{ending}").session.is_admin


def test_a_wrong_password_is_tried_once_and_not_shown(fake):
    with pytest.raises(LoginFailed, match="Cannot log in as demo at http") as caught:
        fake.clients(password="not-the-password").has("nova")
    assert "not-the-password" not in str(caught.value)
    assert len(fake.requests) == 1


def test_a_login_waits_out_a_rate_limit(fake):
    fake.route("POST", LOGIN, 429, times=1, public=True)
    assert fake.clients().has("keystone")


def test_threads_share_one_login(fake):
    assert len(set(map_parallel(lambda _: fake.clients().session.token, range(8)))) == 1
    assert len(fake.seen("POST", LOGIN)) == 1


def test_a_token_is_renewed_halfway_through_a_short_life(fake):
    fake.token_seconds = 0.6
    clients = fake.clients()
    first = clients.session.token
    fake.token_seconds = 3600
    time.sleep(0.31)
    clients.keystone.get("/domains")
    assert fake.requests[-1].headers["X-Auth-Token"] != first
    assert len(fake.seen("GET")) == 1


def test_a_revoked_token_fails_one_timed_call_and_no_other(fake):
    timed, patient = fake.clients().keystone, fake.clients(patient=True).keystone
    timed.get("/domains")
    fake.tokens.clear()
    with pytest.raises(PacenoteError, match="answered 401"):
        timed.get("/domains")
    assert timed.get("/domains")
    fake.tokens.clear()
    assert patient.get("/domains")


@pytest.fixture
def system_env(fake):
    fake.grants.add(("admin-user", "system", "admin"))
    fake.service("block-storage", "/cinder/v3/{project}")
    fake.collection("/cinder/v3/{project}/volumes")

    def env(*users):
        spec = fake.env("admin", *users)
        spec["openstack"]["admin"] |= {**NO_PROJECT, "auth": {"system_scope": "all"}}
        return spec

    return env


VOLUMES = {"scenario": {"CinderVolumes.list_volumes": {}}}


def test_a_system_scoped_admin_is_told_why_a_service_is_not_listed(system_env, run_task):
    with pytest.raises(
        PacenoteError, match=r"(?s)no cinder for an account .* scoped to the system"
    ):
        run_task(VOLUMES, env=system_env())


def test_the_catalog_of_a_user_serves_beside_such_an_admin(system_env, run_task):
    assert run_task(VOLUMES, env=system_env("demo")).passed


def test_such_an_admin_can_make_users_for_a_service_that_it_sees(fake, system_env, run_task):
    fake.collection(fake.service("network", "/neutron/v2.0") + "/networks")
    task = {"scenario": {"NeutronNetworks.create_and_delete_networks": {}}}
    assert run_task(task, env=system_env()).passed
    assert len(fake.projects) == len(fake.users) == 2


def test_a_refusal_names_the_scope(fake, nova):
    fake.grants.add(("admin-user", "default", "admin"))
    fake.route("GET", "/nova/*", refusal(403, "Policy does not allow it."))
    clients = fake.clients("admin", **NO_PROJECT, domain_id="default")
    with pytest.raises(PacenoteError, match=r"does not allow it\..* is scoped to a domain"):
        clients.nova.list_servers()


def test_an_account_without_any_scope(fake, run_task):
    env = fake.env("demo")
    env["openstack"]["users"][0] |= NO_PROJECT
    with pytest.raises(PacenoteError, match="is unscoped"):
        run_task(VOLUMES, env=env)
