"""How clouds.yaml and the OS_* variables combine. The lab's tests compare with the client."""

import pytest
from two_regions import ENDPOINTS, environment, furnish, last_visit

from pacenote import api
from pacenote.errors import PacenoteError

NETWORKS = {"scenario": {"NeutronNetworks.create_and_delete_networks": {}}}


@pytest.fixture
def reached(fake, run_task, monkeypatch, tmp_path):
    """Runs a task with these keys in clouds.yaml, and these variables. Tells who went where."""
    furnish(fake)

    def run(keys, **variables):
        for name, value in environment(fake, tmp_path, keys, variables).items():
            monkeypatch.setenv(name, value)
        assert run_task(NETWORKS).passed
        return last_visit(fake)

    return run


@pytest.mark.parametrize(("keys", "variables", "expected"), ENDPOINTS)
def test_the_endpoint(reached, keys, variables, expected):
    assert reached(keys, **variables)[0] == expected


def test_a_run_records_where_it_went_even_if_it_cannot_log_in(reached, fake):
    reached({"region_name": "Two"})
    with pytest.raises(PacenoteError):
        reached({"region_name": "Two"}, password="outdated")
    ran, refused = api.list_tasks()
    target = {"cloud": "mine", "region": "Two", "auth_url": fake.auth_url}
    assert ran.targets == refused.targets == {"openstack": target}


def test_variables_alone(reached, fake):
    variables = {"auth_url": fake.auth_url, **fake.account("guest"), "region_name": "Two"}
    found = reached({}, cloud="", endpoint_type="internalURL", **variables)
    assert found == ("Two-internal", "guest-user", "guest-project")


def test_a_region_that_the_file_does_not_have_is_refused(reached):
    with pytest.raises(PacenoteError, match="Region Two is not a valid region name for cloud mine"):
        reached({"region_name": "One"}, region_name="Two")


@pytest.mark.parametrize("variable", ["project_name", "tenant_name"])
def test_a_variable_chooses_another_project(reached, fake, variable):
    fake.grants.add(("demo-user", "guest-project", "member"))
    assert reached({}, **{variable: "guest"})[1:] == ("demo-user", "guest-project")


def test_variables_choose_another_user(reached, fake):
    assert reached({}, **fake.account("guest"))[1:] == ("guest-user", "guest-project")


@pytest.mark.parametrize("in_the_file", [None, "outdated"])
def test_the_password_may_come_from_a_variable(reached, fake, in_the_file):
    password = fake.users["demo-user"]["password"] = fake.users["demo-user"]["password"] + "{a}"
    assert reached({"auth": {"password": in_the_file}}, password=password)[1] == "demo-user"


def test_an_auth_url_of_the_variables_is_pointed_out(reached, fake, caplog):
    reached({"auth": {"auth_url": f"{fake.url}/elsewhere"}}, auth_url=fake.auth_url)
    assert "OS_AUTH_URL takes the place" in caplog.text


@pytest.mark.parametrize("variable", ["default_domain", "default_domain_id", "default_domain_name"])
def test_the_default_domain(reached, fake, variable):
    fake.domains.add(id="staff", name="staff")
    fake.add_account("clerk", domain="staff")
    auth = fake.account("clerk") | {"user_domain_id": None, "project_domain_id": None}
    assert reached({"auth": auth}, **{variable: "staff"})[1] == "clerk-user"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"service_provider": "far"}, "service provider 'far'"),
        ({"networks": ["public"]}, "Check the form of clouds.yaml"),
        ({"auth": {"password": None}}, "has no password"),
        ({"auth_type": "telepathy"}, "telepathy could not be found"),
    ],
)
def test_a_mistake_is_named(reached, keys, message):
    with pytest.raises(PacenoteError, match=message):
        reached(keys)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("clouds: {yours: {}}", "clouds.yaml has: yours."),
        ("clouds:\n\tmine: {}", "line 2, column 1"),
        ("clouds:\n  mine: {auth: {password: *Tq81LmZp}}", "line 2, column 27"),
        ("clouds:\n  mine: {auth: {password: !Tq81LmZp }}", "line 2, column 27"),
        ("clouds:\n  mine: {auth: {password: !!int Tq81LmZp}}", "cannot be parsed"),
    ],
)
def test_a_cloud_that_is_not_found(pacenote, text, expected):
    file = pacenote.write("clouds.yaml", text)
    variables = {"OS_CLOUD": "mine", "OS_CLIENT_CONFIG_FILE": str(file)}
    output = " ".join(pacenote.start(NETWORKS, env=variables, code=1).output.split())
    assert "The cloud mine was not found." in output
    assert expected in output
    assert "Tq81LmZp" not in output


def test_logins_that_lack_their_package_are_not_complained_of(reached, fake, caplog):
    reached({}, **fake.account("guest"))
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
