"""Redirects, and where a token or a password may follow them."""

from urllib.parse import urlencode

import pytest
from fake_cloud import FakeCloud

from pacenote.errors import PacenoteError
from pacenote.openstack.service.neutron_kinds import Network

NETWORKS = {"scenario": {"NeutronNetworks.create_and_delete_networks": {}}}


@pytest.fixture
def front():
    """Another server on the cloud's host."""
    with FakeCloud() as server:
        yield server


def redirect(server, status, target):
    """All under /old leads on to the target."""

    def answer(request):
        query = f"?{urlencode(request.query)}" * bool(request.query)
        return status, b"", {"Location": target + request.path.removeprefix("/old") + query}

    server.route("*", "/old/*", answer, public=True)
    return f"{server.url}/old"


@pytest.mark.parametrize("status", [307, 308])
@pytest.mark.parametrize("port", ["same", "other"])
def test_a_whole_run_is_redirected(fake, front, run_task, status, port):
    old = redirect(fake, status, "") if port == "same" else redirect(front, status, fake.url)
    fake.service("network", f"{old}/neutron")
    networks = fake.collection("/neutron/v2.0/networks")
    overrides = {"keystone": {"endpoint": f"{old}/identity"}}
    env = fake.env("admin", auth_url=f"{old}/identity", api_info=overrides)
    (workload,) = run_task(NETWORKS, env=env).workloads
    assert workload.passed
    assert {each.stats.failed for each in workload.summary.requests} == {0}
    assert len(fake.seen("POST", "/neutron/*")) == len(fake.seen("DELETE", "/neutron/*")) == 1
    assert (networks, len(fake.projects)) == ({}, 2)


@pytest.mark.parametrize("source", ["file", "url"])
def test_an_image_is_uploaded_again_from_its_start(fake, run_task, tmp_path, source):
    fake.service("image", redirect(fake, 307, "") + "/glance")
    fake.collection("/glance/v2/images", one="", owner="owner", status="active")
    fake.route("PUT", "/glance/v2/images/{id}/file", 204)
    fake.route("*", "/disk", (200, disk := bytes(range(256)) * 999), public=True)
    (tmp_path / "disk").write_bytes(disk)
    location = str(tmp_path / "disk") if source == "file" else f"{fake.url}/disk"
    arguments = {"image_location": location, "container_format": "bare", "disk_format": "raw"}
    task = {"scenario": {"GlanceImages.create_and_delete_image": arguments}}
    assert run_task(task, env=fake.env("demo")).passed
    assert [each.body == disk for each in fake.seen("PUT", "/glance/*")] == [True]


@pytest.mark.parametrize(
    ("status", "host", "reason"),
    [
        (307, "localhost", "not sent to another host"),
        (301, "127.0.0.1", "would turn it into a GET"),
        (302, "127.0.0.1", "would turn it into a GET"),
    ],
)
def test_a_write_is_not_followed(fake, front, status, host, reason):
    target = front.url.replace("127.0.0.1", host)
    fake.service("network", redirect(fake, status, target))
    with pytest.raises(PacenoteError, match=f"{status}, pointing to {target}/v2.0/.*{reason}"):
        fake.clients().neutron.delete(Network, "a")
    assert front.requests == []


def test_a_password_is_not_sent_to_another_host(fake, front):
    old = redirect(fake, 307, front.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(PacenoteError, match="not sent to another host"):
        fake.clients(auth_url=old).has("nova")
    assert front.requests == []


def test_data_that_was_read_is_not_sent_in_part(fake):
    fake.service("network", redirect(fake, 307, "/new"))
    with pytest.raises(PacenoteError, match="cannot be read again"):
        fake.clients().neutron.request("PUT", "/a", data=iter([b"once"]))
    assert fake.seen("*", "/new/*") == []


def test_a_download_is_followed_to_another_host_without_the_token(fake, front):
    fake.service("image", redirect(fake, 302, front.url.replace("127.0.0.1", "localhost")))
    front.route("GET", "/v2/images/a/file", (200, b"a disk"), public=True)
    assert fake.clients().glance.download_image("a") == 6
    assert "X-Auth-Token" not in front.requests[0].headers


def test_a_loop_ends(fake):
    fake.service("network", redirect(fake, 307, "/old"))
    with pytest.raises(PacenoteError, match="redirected 10 times"):
        fake.clients().neutron.delete(Network, "a")
