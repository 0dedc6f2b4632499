"""A listing is whole, or it is an error."""

from urllib.parse import urlencode

import pytest
from fake_cloud import KEYSTONE, refusal

from pacenote import http
from pacenote.errors import PacenoteError
from pacenote.openstack.connection.transport import CloudError
from pacenote.openstack.service.neutron_kinds import Network


def ids(records):
    return [record["id"] for record in records]


def keystone_listing(records, key, *, most=1000, list_limit=None, markers=True):
    """Keystone's way: ``markers`` for users and projects in SQL; none for roles or LDAP."""

    def answer(request):
        query = request.query
        found = [each for each in records.values() if query.get("name") in (None, each["name"])]
        found.sort(key=lambda each: each["id"])
        if markers:
            found = [each for each in found if each["id"] > query.get("marker", "")]
        limit = min(int(query["limit"]), most) if "limit" in query else list_limit
        page = found[: limit or (most if markers else None)]
        if not limit or len(found) < limit + (not markers):
            return {key: page, "links": {"next": None}}
        link = "http://inside/?" + urlencode(query | {"marker": page[-1]["id"], "limit": limit})
        return {key: page, "links": {"next": link}, "truncated": True}

    return answer


def fill(records, count):
    for number in range(count - len(records)):
        records.add(id=f"{number:05}", name=f"name-{number}")


@pytest.mark.parametrize("count", [999, 1000, 1001, 2500])
@pytest.mark.parametrize(
    "way", [{}, {"most": 400}, {"list_limit": 50}, {"markers": False}], ids=str
)
def test_all_of_keystones_users(fake, count, way):
    fill(fake.users, count)
    fake.route("GET", f"{KEYSTONE}/users", keystone_listing(fake.users, "users", **way))
    assert ids(fake.clients("admin").keystone.list_users(only=("id",))) == sorted(fake.users)


def test_a_new_project_is_found_on_a_large_cloud(fake, run_task):
    fill(fake.projects, 1500)
    fake.route("GET", f"{KEYSTONE}/projects", keystone_listing(fake.projects, "projects"))
    task = {"scenario": {"KeystoneBasic.create_and_list_tenants": {}}}
    assert run_task(task, env=fake.env("admin")).passed
    assert len(fake.projects) == 1500


def test_a_keystone_that_refuses_a_limit(fake):
    fake.route("GET", f"{KEYSTONE}/roles", lambda r: refusal(400, "limit") if r.query else None)
    assert ids(fake.clients("admin").keystone.list_roles()) == ["admin", "member"]


def test_a_listing_that_cannot_be_had_whole_is_an_error(fake):
    fill(fake.roles, 30)
    way = {"most": 20, "list_limit": 10, "markers": False}
    fake.route("GET", f"{KEYSTONE}/roles", keystone_listing(fake.roles, "roles", **way))
    keystone = fake.clients("admin").keystone
    with pytest.raises(PacenoteError, match="gave 10 roles, and no way to get the rest"):
        keystone.list_roles()
    assert keystone.role_id("member") == "member"


def test_an_older_keystone_that_only_says_truncated(fake):
    fake.route("GET", f"{KEYSTONE}/users", {"users": [{"id": "a"}], "truncated": True})
    with pytest.raises(PacenoteError, match="list_limit"):
        fake.clients("admin").keystone.list_users()


@pytest.fixture
def networks(fake):
    networks = fake.collection(fake.service("network", "/neutron/v2.0") + "/networks", shared=True)
    fill(networks, 10)
    networks.page_size = 3
    return networks


@pytest.mark.parametrize(
    "link",
    [
        {"next": "/v2/things?marker=a"},
        {"links": {"self": "http://inside/", "next": "http://inside/things?marker=a"}},
        {
            "thing_links": [
                {"rel": "previous", "href": "?x=1"},
                {"rel": "next", "href": "?marker=a"},
            ]
        },
    ],
)
def test_each_form_of_link_is_followed_on_the_endpoint_with_the_filters(fake, networks, link):
    fake.route("GET", "/neutron/v2.0/things", {"things": [{"id": "b"}]})
    fake.route("GET", "/neutron/v2.0/things", {"things": [{"id": "a"}], **link}, times=1)
    pages = fake.clients().neutron.pages("/things", "things", {"name": "x"})
    assert list(map(ids, pages)) == [["a"], ["b"]]
    assert fake.requests[-1].query == {"name": "x", "marker": "a"}


def test_links_that_go_round_are_an_error(fake, networks):
    def answer(request):
        return {"networks": [], "next": f"?marker={'ab'[request.query.get('marker') == 'a']}"}

    fake.route("GET", "/neutron/v2.0/networks", answer)
    with pytest.raises(PacenoteError, match="no way to get the rest"):
        fake.clients().neutron.list_all(Network)


@pytest.mark.parametrize("status", [400, 404])
def test_the_record_between_two_pages_may_be_deleted(fake, networks, status):
    def delete_the_marker(request):
        if request.query.get("marker") == "00005" and networks.pop("00005"):
            return refusal(status, "Marker 00005 could not be found.")
        return None

    expected = list(networks)
    fake.route("GET", "/neutron/v2.0/networks", delete_the_marker)
    assert ids(fake.clients().neutron.list_all(Network)) == expected


def test_a_missing_page_is_not_taken_for_a_missing_listing(fake, networks):
    fake.route("GET", "/neutron/v2.0/networks", lambda r: 404 if r.query else None)
    with pytest.raises(http.InvalidResponse, match="Cannot read the next page") as caught:
        fake.clients().neutron.list_all(Network)
    assert not isinstance(caught.value, CloudError)


@pytest.mark.parametrize("heeds_offset", [True, False])
def test_server_groups_under_a_low_max_limit(fake, nova, heeds_offset):
    groups = [{"id": str(number)} for number in range(5 if heeds_offset else 2)]

    def answer(request):
        return {"server_groups": groups[int(request.query.get("offset", 0)) * heeds_offset :][:2]}

    fake.route("GET", "/nova/v2.1/os-server-groups", answer)
    assert fake.clients().nova.list_server_groups() == groups


def test_transfers_past_the_page_at_which_the_older_path_ends(fake):
    root = fake.service("block-storage", "/cinder/v3")
    transfers = fake.collection(f"{root}/volume-transfers", many="transfers", owner="")
    fill(transfers, 3)
    first = {"transfers": [{"id": "00000"}], "transfers_links": [{"rel": "next", "href": "?m=0"}]}
    fake.route("GET", f"{root}/os-volume-transfer*", {"transfers": []})
    fake.route("GET", f"{root}/os-volume-transfer*", first, times=1)
    assert ids(fake.clients().cinder.list_transfers()) == list(transfers)
    assert fake.requests[-1].headers["OpenStack-API-Version"] == "volume 3.59"
