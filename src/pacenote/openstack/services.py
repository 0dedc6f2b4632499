"""The services that have an API module, and how each is found in the catalog."""

import msgspec


class Service(msgspec.Struct, frozen=True):
    types: tuple[str, ...]
    """The types that a catalog may list it under, best first."""
    root: str = ""
    """The version in its URLs, which some catalogs leave out."""
    microversions: str = ""
    """Its name in the OpenStack-API-Version header, if it has microversions."""
    reaches: tuple[str, ...] = ()
    """The services in which it creates resources on a user's behalf."""

    @property
    def major(self) -> str:
        return self.root.removeprefix("v").partition(".")[0]


SERVICES = {
    "barbican": Service(("key-manager",), "v1"),
    "cinder": Service(("block-storage", "volumev3", "volume"), "v3", "volume", ("glance",)),
    "designate": Service(("dns",), "v2"),
    "glance": Service(("image",), "v2"),
    "heat": Service(
        ("orchestration",),
        "v1",
        reaches=("barbican", "cinder", "designate", "glance", "neutron", "nova", "swift"),
    ),
    "keystone": Service(("identity",), "v3"),
    "neutron": Service(("network",), "v2.0"),
    "nova": Service(("compute",), "v2.1", "compute", ("cinder", "glance", "neutron")),
    "swift": Service(("object-store",), "v1"),
    "watcher": Service(("infra-optim", "resource-optimization"), "v1", "infra-optim"),
}

# Other plugins may require these, and reach them through the SDK.
_OTHERS = {
    "ceilometer": ("metering",),
    "cinderv3": SERVICES["cinder"].types,
    "gnocchi": ("metric",),
    "ironic": ("baremetal",),
    "magnum": ("container-infrastructure-management", "container-infra"),
    "manila": ("shared-file-system", "sharev2", "share"),
    "mistral": ("workflow", "workflowv2"),
    "octavia": ("load-balancer",),
    "trove": ("database",),
}


def names() -> list[str]:
    """One code name for each service that is known."""
    return [*SERVICES, *(name for name in _OTHERS if name != "cinderv3")]


def service(name: str) -> Service:
    """The service with this code name. Any other name is taken as a type of the catalog."""
    return SERVICES.get(name) or Service(_OTHERS.get(name, (name,)))
