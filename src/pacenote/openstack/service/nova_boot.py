"""The options with which a task boots a server, and the request that they stand for."""

import base64
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from pacenote.errors import PacenoteError, suggest
from pacenote.typeutils import Field

from ..arguments import Network
from . import Record, given

_SomeNetwork = Network | Literal[""] | None  # scripts leave unused keys empty
Nic = TypedDict(
    "Nic",
    {
        "net-id": Annotated[_SomeNetwork, Field(description="A network, by id or name.")],
        "net-name": Annotated[_SomeNetwork, Field(description="The same as net-id.")],
        "port-id": Annotated[str | None, Field(description="The id of a port to use.")],
        "v4-fixed-ip": Annotated[str | None, Field(description="An address on the network.")],
        "v6-fixed-ip": Annotated[str | None, Field(description="The same, for IPv6.")],
        "tag": Annotated[str | None, Field(description="Needs microversion 2.42.")],
    },
    total=False,
    closed=True,
)


class BootOptions(TypedDict, total=False):
    """They have the names that python-novaclient gives them."""

    nics: Annotated[
        list[Nic] | Literal["auto", "none"] | None,
        Field(description="Networks or ports. By default, the first network of a context."),
    ]
    auto_assign_nic: Annotated[
        bool, Field(description="Spread the servers over the networks of a context.")
    ]
    availability_zone: Annotated[str | None, Field(description="Where to boot.")]
    security_groups: Annotated[list[str] | None, Field(description="Their names or ids.")]
    key_name: Annotated[str | None, Field(description="The name of a key pair.")]
    meta: Annotated[dict[str, str] | None, Field(description="The server's metadata.")]
    userdata: Annotated[str | None, Field(description="User data, as text.")]
    files: Annotated[dict[str, str] | None, Field(description="Text to inject, by path.")]
    config_drive: Annotated[bool | str | None, Field(description="Attach a config drive.")]
    scheduler_hints: Annotated[dict[str, Any] | None, Field(description="Such as a group.")]
    block_device_mapping: Annotated[
        dict[str, str] | None, Field(description="For each device, id:type:size:delete.")
    ]
    block_device_mapping_v2: Annotated[
        list[dict[str, Any]] | None, Field(description="Block devices, as Nova's API takes them.")
    ]
    min_count: Annotated[int | None, Field(ge=1, description="The fewest servers to boot.")]
    max_count: Annotated[int | None, Field(ge=1, description="The most servers to boot.")]
    admin_pass: Annotated[str | None, Field(description="The administrator's password.")]
    disk_config: Annotated[str | None, Field(description="AUTO or MANUAL partitioning.")]
    access_ip_v4: Annotated[str | None, Field(description="The IPv4 address for access.")]
    access_ip_v6: Annotated[str | None, Field(description="The IPv6 address for access.")]
    description: Annotated[str | None, Field(description="At boot, needs microversion 2.19.")]
    tags: Annotated[list[str] | None, Field(description="Needs microversion 2.52.")]
    trusted_image_certificates: Annotated[
        list[str] | None, Field(description="Needs microversion 2.63.")
    ]
    host: Annotated[str | None, Field(description="Needs microversion 2.74.")]
    hypervisor_hostname: Annotated[str | None, Field(description="Needs microversion 2.74.")]
    hostname: Annotated[str | None, Field(description="Needs microversion 2.90.")]
    reservation_id: Annotated[bool | str | None, Field(description="Has no effect.")]


class LastingOptions(BootOptions, total=False):
    """For a scenario that leaves its server to the cleanup."""

    force_delete: Annotated[bool, Field(description="Has no effect, as nothing is deleted.")]


_FIELDS = {
    "access_ip_v4": "accessIPv4",
    "access_ip_v6": "accessIPv6",
    "admin_pass": "adminPass",
    "disk_config": "OS-DCF:diskConfig",
    "meta": "metadata",
}
_TRANSLATED = {
    "auto_assign_nic",
    "block_device_mapping",
    "files",
    "nics",
    "reservation_id",
    "scheduler_hints",
    "security_groups",
    "userdata",
}
_COPIED = BootOptions.__optional_keys__ - _TRANSLATED


def with_context_defaults(options: BootOptions, context: Mapping[str, Any]) -> BootOptions:
    """The options, with the security group and the network that contexts have made."""
    options = options.copy()
    if group := context.get("user", {}).get("secgroup"):
        groups = list(dict.fromkeys(options.get("security_groups") or ()))
        if group["name"] not in groups and group.get("id") not in groups:
            groups.append(group["name"])
        options["security_groups"] = groups
    networks = context.get("tenant", {}).get("networks")
    if networks and options.get("auto_assign_nic") and not options.get("nics"):
        options["nics"] = [{"net-id": networks[context["iteration"] % len(networks)]["id"]}]
    elif networks and "nics" not in options:
        options["nics"] = [{"net-id": networks[0]["id"]}]
    return options


def boot_request(
    image: str | None, flavor: str, options: Mapping[str, Any]
) -> tuple[Record, Record]:
    """The server's fields, and what goes beside them."""
    for key in options.keys() - LastingOptions.__optional_keys__:
        hint = suggest(key, BootOptions.__optional_keys__)
        raise PacenoteError(f"A server has no boot option {key!r}.", hint=hint)
    options = {key: value for key, value in options.items() if value}
    body = {_FIELDS.get(key, key): value for key, value in options.items() if key in _COPIED}
    body |= {"imageRef": image or "", "flavorRef": flavor}
    if body.keys() & {"min_count", "max_count"}:
        body["min_count"] = int(body.get("min_count", 1))
        body["max_count"] = int(body.get("max_count", body["min_count"]))
    if nics := options.get("nics"):
        body["networks"] = nics if isinstance(nics, str) else [_network(nic) for nic in nics]
    if groups := options.get("security_groups"):
        body["security_groups"] = [{"name": name} for name in groups]
    if text := options.get("userdata"):
        body["user_data"] = _base64(text)
    if files := options.get("files"):
        body["personality"] = [{"path": path, "contents": _base64(files[path])} for path in files]
    if devices := options.get("block_device_mapping"):
        body["block_device_mapping"] = [_device(*each) for each in devices.items()]
    if devices := options.get("block_device_mapping_v2"):
        boots = any(str(device.get("boot_index")) == "0" for device in devices)
        root = [_root_disk(image)] if image and not boots else []
        body["block_device_mapping_v2"] = [*root, *map(_deleted_with_server, devices)]
    return body, given(**{"os:scheduler_hints": options.get("scheduler_hints")})


def _network(nic: Mapping[str, str]) -> Record:
    return given(
        uuid=nic.get("net-id") or nic.get("net-name") or None,
        port=nic.get("port-id") or None,
        fixed_ip=nic.get("v4-fixed-ip") or nic.get("v6-fixed-ip") or None,
        tag=nic.get("tag") or None,
    )


def _device(name: str, mapping: str) -> Record:
    id, source, size, delete = (*mapping.split(":"), "", "", "")[:4]
    key = "snapshot_id" if source.startswith("snap") else "volume_id"
    optional = given(volume_size=size or None, delete_on_termination=delete or None)
    return _deleted_with_server({"device_name": name, key: id, **optional})


def _deleted_with_server(device: Record) -> Record:
    """A volume that Nova creates is not in the ledger, so it has to go with its server."""
    exists = "volume_id" in device or device.get("source_type") == "volume"
    is_volume = "snapshot_id" in device or device.get("destination_type") == "volume"
    return {**device, "delete_on_termination": True} if is_volume and not exists else device


def _root_disk(image: str) -> Record:
    return {
        "uuid": image,
        "source_type": "image",
        "destination_type": "local",
        "boot_index": 0,
        "delete_on_termination": True,
    }


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
