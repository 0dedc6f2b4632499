"""The ways of handing over an account."""

import uuid

import pytest
from inventory import Cloud

from pacenote.errors import PacenoteError

NETWORKS = {"scenario": {"NeutronNetworks.create_and_delete_networks": {}}}


@pytest.fixture
def variables(monkeypatch, footprint):
    """Sets OS_* variables in place of the lab's OS_CLOUD."""
    monkeypatch.delenv("OS_CLOUD")

    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"OS_{name.upper()}", value)

    return set_all


def test_the_variables_of_a_plain_user(variables, passing, footprint):
    variables(**Cloud("lab-user").auth, interface="internal")
    passing(NETWORKS, env=None)
    assert footprint.ids("keystone.project") == set()


def test_the_variables_of_an_admin(variables, passing, footprint, cloud):
    variables(**cloud.auth)
    passing(NETWORKS, env=None)
    assert len(footprint.ids("keystone.project")) == 1


def test_an_application_credential(variables, passing, home):
    user = Cloud("lab-user")
    path = f"/users/{user.session.get_user_id()}/application_credentials"
    body = {"application_credential": {"name": uuid.uuid4().hex}}
    made = user.call("POST", "identity", path, body)["application_credential"]
    try:
        variables(
            auth_url=user.auth["auth_url"],
            auth_type="v3applicationcredential",
            application_credential_id=made["id"],
            application_credential_secret=made["secret"],
        )
        passing(NETWORKS, env=None)
    finally:
        user.call("DELETE", "identity", f"{path}/{made['id']}")
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert made["secret"].encode() not in stored


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"password": "not-the-password"}, "Cannot log in as demo"),
        ({"region_name": "Elsewhere"}, "in the region Elsewhere"),
        ({"cloud": "unheard-of"}, "unheard-of was not found"),
    ],
)
def test_a_mistake_is_named(variables, run_task, change, message):
    variables(**Cloud("lab-user").auth | change)
    with pytest.raises(PacenoteError, match=message):
        run_task(NETWORKS)
