"""Whom a run trusts: for the cloud's services, and for the URL of an image."""

import ssl
import subprocess
from contextlib import ExitStack

import pytest
import yaml
from fake_cloud import FakeCloud

from pacenote.errors import PacenoteError

NETWORKS = {"scenario": {"NeutronNetworks.create_and_delete_networks": {}}}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Two self-signed certificates, each its own authority."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("private", "public"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
            " -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def serve(keys, monkeypatch):
    """Starts a cloud with one of the certificates. The machine trusts the public one alone."""
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(keys / "public.pem"))
    with ExitStack() as stack:

        def start(name, *, client_certificate=False):
            context = ssl.create_default_context(
                ssl.Purpose.CLIENT_AUTH, cafile=keys / f"{name}.pem"
            )
            context.load_cert_chain(keys / f"{name}.pem", keys / f"{name}.key")
            context.verify_mode = ssl.CERT_REQUIRED if client_certificate else ssl.CERT_NONE
            return stack.enter_context(FakeCloud(context))

        yield start


@pytest.fixture
def run_with(serve, keys, run_task, monkeypatch, tmp_path):
    """Runs a task with these keys in clouds.yaml, and these variables, from the keys' folder."""
    monkeypatch.chdir(keys)

    def run(settings, variables, **server):
        cloud = serve("private", **server)
        cloud.collection(cloud.service("network", "/neutron/v2.0") + "/networks")
        auth = {"auth_url": cloud.auth_url, **cloud.account("demo")}
        file = tmp_path / "clouds.yaml"
        file.write_text(yaml.safe_dump({"clouds": {"mine": {"auth": auth, **settings}}}))
        for name, value in {"cloud": "mine", "client_config_file": file, **variables}.items():
            monkeypatch.setenv(f"OS_{name.upper()}", str(value))
        return run_task(NETWORKS)

    return run


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        ({"verify": "private.pem"}, {}),
        ({"cacert": "private.pem"}, {}),
        ({"verify": "public.pem", "cacert": "private.pem"}, {}),
        ({"cacert": "public.pem"}, {"cacert": "private.pem"}),
        ({"verify": False}, {}),
        ({"insecure": True, "cacert": "public.pem"}, {}),
    ],
)
def test_the_cloud_is_trusted(run_with, settings, variables):
    assert run_with(settings, variables).passed


@pytest.mark.parametrize("settings", [{}, {"verify": None}, {"verify": "public.pem"}])
def test_the_cloud_is_not_trusted(run_with, settings):
    with pytest.raises(PacenoteError, match="certificate"):
        run_with(settings, {})


def test_a_file_of_authorities_that_is_missing(run_with):
    with pytest.raises(PacenoteError, match=r"absent\.pem, is missing"):
        run_with({"verify": "absent.pem"}, {})


def test_a_client_certificate_from_the_variables(run_with):
    variables = {"cert": "private.pem", "key": "private.key"}
    assert run_with({"verify": "private.pem"}, variables, client_certificate=True).passed


@pytest.fixture
def upload(serve, run_task):
    """Has a private cloud take an image from another server. Returns what arrived."""

    def run(source, host, **settings):
        cloud = serve("private")
        root = cloud.service("image", "/glance/v2")
        cloud.collection(f"{root}/images", one="", owner="owner", status="active")
        cloud.route("PUT", root + "/images/{id}/file", 204)
        source.route("*", "/image.raw", (200, b"a disk"), public=True)
        url = source.url.replace("127.0.0.1", host) + "/image.raw"
        arguments = {"image_location": url, "container_format": "bare", "disk_format": "raw"}
        task = {"scenario": {"GlanceImages.create_and_delete_image": arguments}}
        task["runner"] = {"serial": {"times": 2}}
        assert run_task(task, env=cloud.env("demo", **settings)).passed
        assert not any("X-Auth-Token" in each.headers for each in source.requests)
        return [each.body for each in cloud.seen("PUT")]

    return run


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("authority", ["private", "public"])
def test_an_image_is_signed_by_the_clouds_authority_or_the_machines(
    upload, serve, keys, authority, host
):
    assert upload(serve(authority), host, https_cacert=str(keys / "private.pem")) == [b"a disk"] * 2


def test_only_the_clouds_own_host_goes_unverified(upload, serve):
    assert upload(serve("private"), "127.0.0.1", https_insecure=True) == [b"a disk"] * 2
    with pytest.raises(PacenoteError, match="certificate"):
        upload(serve("private"), "localhost", https_insecure=True)


def test_only_the_clouds_own_host_is_shown_the_client_certificate(upload, serve, keys):
    files = {"cacert": "private.pem", "cert": "private.pem", "key": "private.key"}
    settings = {f"https_{key}": str(keys / name) for key, name in files.items()}
    source = serve("private", client_certificate=True)
    assert upload(source, "127.0.0.1", **settings) == [b"a disk"] * 2
    with pytest.raises(PacenoteError):
        upload(source, "localhost", **settings)
    assert all("127.0.0.1" in each.headers["Host"] for each in source.requests)
