"""Magnum, with a cluster driver that starts no servers."""

from .. import config, database, seed, services
from ..group import Group
from ..layout import IMAGE_NAME, conf, url


def settings() -> config.Sections:
    return {
        "api": {"api_paste_config": config.PACKAGED / "magnum/api-paste.ini", "max_limit": 10},
        "certificates": {"cert_manager_type": "x509keypair"},  # in its own database
        "cinder": {"default_boot_volume_size": 1},  # with 0, a template needs both flavors
        "conductor": {"workers": 1},
    }


def name_distribution() -> None:
    """Magnum takes only an image that has an os_distro."""
    admin = seed.Admin()
    image = admin.get(url("glance", f"/v2/images?name={IMAGE_NAME}")).json()["images"][0]
    admin.patch(
        url("glance", image["self"]),
        json=[{"op": "add", "path": "/os_distro", "value": "cirros"}],
        headers={"Content-Type": "application/openstack-images-v2.1-json-patch"},
    )


def on_up() -> None:
    seed.Admin().get(url("magnum", "/v1/clusters"))


GROUP = Group(
    "magnum",
    [
        [
            services.api("magnum", "magnum.wsgi.api", "--config-file", conf("magnum")),
            services.worker("magnum-conductor", "magnum-conductor"),
        ]
    ],
    projects={"magnum": settings},
    catalog=[("magnum", "container-infra", "/v1")],
    entry_points={"magnum.drivers": {"lab": "lab_magnum:Driver"}},
    setup=lambda: database.manage("magnum-db-manage", "upgrade"),
    seed=name_distribution,
    on_up=on_up,
)
