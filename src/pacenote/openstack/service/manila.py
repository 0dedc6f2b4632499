"""Manila: shares, share networks and security services."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal
from urllib.parse import quote

from typing_extensions import TypedDict

from pacenote import atomic, http, ledger
from pacenote.typeutils import Field
from pacenote.waiting import ResourceFailed

from ..api.facts import KindFacts
from ..api.paging import joined
from ..api.user_messages import ExplainedFailures
from ..connection import transport
from . import Api, Kind, Parents, Record, WaitSetting, configure, given
from .neutron_kinds import Network, Port

_CREATE_TIMEOUT = WaitSetting("manila_share_create_timeout", 300, "a share to be available")
_DELETE_TIMEOUT = WaitSetting("manila_share_delete_timeout", 180, "a share or its server to go")
_ACTIONS = "2.7"  # before it, the actions and the quotas had other names
_USUAL_PAGE = 1000
# Older microversions would ignore these fields.
_FIELD_VERSIONS = {"mount_point_name": "2.84", "scheduler_hints": "2.65", "share_group_id": "2.55"}


SecurityServiceType = Annotated[
    Literal["ldap", "kerberos", "active_directory"],
    Field(description="The security service's type."),
]


class SecurityServiceOptions(TypedDict, total=False):
    dns_ip: Annotated[str | None, Field(description="The address of its name server.")]
    server: Annotated[str | None, Field(description="Its server.")]
    domain: Annotated[str | None, Field(description="Its domain or realm.")]
    user: Annotated[str | None, Field(description="The account that Manila uses there.")]
    password: Annotated[str | None, Field(description="That account's password.")]
    description: Annotated[str | None, Field(description="Any text.")]


def share_network_for(project: Record, turn: int) -> str | None:
    """The id of one of those that the context ``manila_share_networks`` has given a project."""
    networks = project.get("manila_share_networks", {}).get("share_networks")
    return networks[turn % len(networks)]["id"] if networks else None


class _ManilaKind(Kind):
    DETAIL, DESCRIBED = "/detail", True
    ADMIN_QUERY = {"all_tenants": 1}


@ledger.configure(name="manila.share", order=260, platform="openstack")
class Share(_ManilaKind):
    """A share, with its access rules."""

    PATH, ONE, MANY = "/shares", "share", "shares"
    READY, GONE = ("AVAILABLE",), ("DELETED", "DEFERRED_DELETING")
    READY_TIMEOUT, DELETE_TIMEOUT = _CREATE_TIMEOUT, _DELETE_TIMEOUT
    STAMPED = ("metadata",)
    MICROVERSION = "2.31"  # it shows the share's group, without which it cannot be deleted
    BUSY = (403, 409)  # 403 is also its answer for a share in the wrong state

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        share = api.wait(Share, entry.id, _is_at_rest)
        stuck = self.state(share) not in ("AVAILABLE", "ERROR", "INACTIVE")
        if stuck and api.clients.session.is_admin:  # such as after an extension that failed
            api.delete(Share, entry.id, send=lambda: _act(api, entry.id, "force_delete", None))
        else:
            _delete_share(api, share)


def _is_at_rest(share: Record) -> bool:
    busy = ("CREATING", "CREATING_FROM_SNAPSHOT", "EXTENDING", "SHRINKING", "DELETING")
    return Share.state(share) not in busy


def _act(api: Api, share_id: str, action: str, fields: Record | None) -> Any:
    return api.send("POST", f"{Share.url(share_id)}/action", {action: fields}, at_least=_ACTIONS)


def _delete_share(api: Api, share: Record) -> None:
    url, query = Share.url(share["id"]), given(share_group_id=share.get("share_group_id"))
    api.delete(Share, share["id"], send=lambda: api.request("DELETE", url, params=query))


class AccessRule(Kind):
    """A rule of a share, which it never outlives."""

    PATH, ONE, MICROVERSION = "/share-access-rules", "access", "2.45"
    STATUS, READY = "state", ("ACTIVE",)
    READY_TIMEOUT = WaitSetting("manila_access_create_timeout", 300, "an access rule to apply")
    DELETE_TIMEOUT = WaitSetting("manila_access_delete_timeout", 180, "an access rule to go")

    @classmethod
    def get_name(cls) -> str:
        return "manila.access_rule"

    @classmethod
    def deletion_failed(cls, record: Record) -> bool:
        return cls.state(record) == "ERROR"


class _PagedByOffset(_ManilaKind):
    """Manila cuts these listings short without a link or any other sign."""

    STAMPED = ("description",)

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        return _by_offset(api, cls, query, detailed=True, full_page=1)


def _by_offset(
    api: Api, kind: type[KindFacts], query: Mapping[str, Any], *, detailed: bool, full_page: int
) -> list[Record]:
    """:param full_page: a shorter page is taken for the last"""
    path, found = kind.PATH + (kind.DETAIL if detailed else ""), dict[str, Record]()
    offset = int(query.get("offset", 0))
    while True:
        page = api.get(path, {**query, **given(offset=offset or None)})[kind.MANY]
        before, offset = len(found), offset + len(page)
        found |= {each["id"]: each for each in page}
        if len(page) < full_page or len(found) == before or "limit" in query:
            return list(found.values())


@ledger.configure(name="manila.share_network", order=270, platform="openstack")
class ShareNetwork(_PagedByOffset):
    """A share network, with its share servers and their ports in Neutron."""

    PATH, ONE, MANY = "/share-networks", "share_network", "share_networks"

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        network = api.show(ShareNetwork, entry.id).get("neutron_net_id")
        super().remove(api, entry)
        if network and self.accounts.is_in_ledger(Network.get_name(), network, entry.task):
            others = self.owned(api, entry.data["project"])
            if all(each.get("neutron_net_id") != network for each in others):
                _wait_for_servers_to_leave(api, network)


def _wait_for_servers_to_leave(api: Api, network: str) -> None:
    """Manila takes its share servers down afterwards, and their ports hold the network."""
    query = {"network_id": network, "device_owner": "manila:share"}
    api.poll(
        lambda: api.clients("neutron").list_all(Port, query, only=("id",)),
        lambda ports: not ports,
        _DELETE_TIMEOUT,
        describe=lambda ports: f"A share server still has {len(ports)} ports on {network}.",
        goal="the share server to go",
    )


@ledger.configure(name="manila.security_service", order=280, platform="openstack")
class SecurityService(_PagedByOffset):
    """The settings of an LDAP, Kerberos or Active Directory server."""

    PATH, ONE, MANY = "/security-services", "security_service", "security_services"
    BUSY = (403, 409)  # 403 is also its answer while a share network has it

    @classmethod
    def unwrap(cls, answer: Any) -> Record:
        """Manila repeats the password, which has no place in a context or a report."""
        return {key: value for key, value in super().unwrap(answer).items() if key != "password"}


@configure("manila", types=["shared-file-system", "sharev2"], root="v2", microversions="share")
class Manila(ExplainedFailures):
    """Manila: shares, share networks and security services."""

    def messages(self, id: str) -> list[Record]:
        query = {"resource_id": id, "sort_key": "created_at", "sort_dir": "desc", "limit": 1}
        return list(self.get("/messages", query, at_least="2.37")["messages"])

    def latest_microversion(self) -> str:
        root = self.clients.endpoint("manila").rpartition("/v2")[0]
        options: http.Options = {"headers": {"X-Auth-Token": self.clients.session.token}}
        answer = transport.send(
            self.clients.credential, "GET", f"{root}/v2/", options, patient=True
        )
        return str(answer.json()["versions"][0]["version"])

    def microversion_headers(self, microversion: str) -> dict[str, str]:
        return {"X-OpenStack-Manila-API-Version": microversion}

    @atomic.action_timer("manila.create_share")
    def create_share(self, share_proto: str, size: int = 1, **fields: Any) -> Record:
        """Create a share, and wait until it is available.

        :param fields: such as ``share_type`` and ``share_network_id``
        """
        body = given(share_proto=share_proto, size=int(size), **fields)
        version = next(
            (version for key, version in _FIELD_VERSIONS.items() if key in body), Share.MICROVERSION
        )

        def send(named: Record) -> Record:
            return Share.unwrap(self.send("POST", Share.PATH, Share.wrap(named), at_least=version))

        return self.create(Share, body, send=send)

    @atomic.action_timer("manila.list_shares")
    def list_shares(
        self, query: Mapping[str, Any] | None = None, *, detailed: bool = True
    ) -> list[Record]:
        # Manila reads the filters on metadata and extra specs as Python's literals.
        query = {
            key: str(each) if isinstance(each, dict) else each
            for key, each in (query or {}).items()
        }
        pages = self.pages(
            Share.PATH + (Share.DETAIL if detailed else ""),
            Share.MANY,
            query,
            at_least=Share.MICROVERSION,
        )
        return joined(pages, query.get("limit"))

    @atomic.action_timer("manila.extend_share")
    def extend_share(self, id: str, new_size: int) -> Record:
        return self._resize(id, "extend", int(new_size))

    @atomic.action_timer("manila.shrink_share")
    def shrink_share(self, id: str, new_size: int) -> Record:
        return self._resize(id, "shrink", int(new_size))

    def _resize(self, id: str, action: str, size: int) -> Record:
        _act(self, id, action, {"new_size": size})
        share = self.wait(Share, id)
        if share["size"] != size:  # a back end that refuses may leave it available
            raise ResourceFailed(
                f"The share {id} has {share['size']} GiB, not {size}.{self.reason(id)}"
            )
        return share

    @atomic.action_timer("manila.delete_share")
    def delete_share(self, share: Record) -> None:
        _delete_share(self, share)

    def export_locations(self, id: str) -> list[str]:
        """The paths from which a user can mount it, the preferred ones first."""
        found = self.get(f"{Share.url(id)}/export_locations", at_least="2.14")["export_locations"]
        found = [each for each in found if not each.get("is_admin_only")]
        return [each["path"] for each in sorted(found, key=lambda each: not each["preferred"])]

    @atomic.action_timer("manila.access_allow_share")
    def allow_access(self, share_id: str, access_type: str, to: str, level: str = "rw") -> Record:
        """Returns the rule, once it is in force."""
        fields = {"access_type": access_type, "access_to": to, "access_level": level}
        return self.wait(AccessRule, _act(self, share_id, "allow_access", fields)["access"]["id"])

    @atomic.action_timer("manila.access_deny_share")
    def deny_access(self, share_id: str, rule_id: str) -> None:
        fields = {"access_id": rule_id}
        self.delete(AccessRule, rule_id, send=lambda: _act(self, share_id, "deny_access", fields))

    @atomic.action_timer("manila.set_metadata")
    def set_metadata(self, share_id: str, batches: Iterable[Mapping[str, str]]) -> Record:
        """Add each batch by one request. Returns the items that the answers hold."""
        path, stored = f"{Share.url(share_id)}/metadata", dict[str, str]()
        for batch in batches:
            stored |= self.send("POST", path, {"metadata": batch})["metadata"]
        return stored

    @atomic.action_timer("manila.delete_metadata")
    def delete_metadata(self, share_id: str, keys: Iterable[str]) -> None:
        """Manila takes one key in each request."""
        for key in keys:
            self.request("DELETE", f"{Share.url(share_id)}/metadata/{quote(key, safe='')}")

    @atomic.action_timer("manila.create_share_network")
    def create_share_network(self, **fields: Any) -> Record:
        return self.create(ShareNetwork, given(**fields))

    @atomic.action_timer("manila.list_share_networks")
    def list_share_networks(
        self, query: Mapping[str, Any] | None = None, *, detailed: bool = True
    ) -> list[Record]:
        return _by_offset(self, ShareNetwork, query or {}, detailed=detailed, full_page=_USUAL_PAGE)

    @atomic.action_timer("manila.delete_share_network")
    def delete_share_network(self, id: str) -> None:
        self.delete(ShareNetwork, id)

    @atomic.action_timer("manila.create_security_service")
    def create_security_service(self, type: str, **fields: Any) -> Record:
        return self.create(SecurityService, given(type=type, **fields))

    @atomic.action_timer("manila.add_security_service_to_share_network")
    def add_security_service(self, share_network_id: str, security_service_id: str) -> None:
        action = {"add_security_service": {"security_service_id": security_service_id}}
        self.send("POST", f"{ShareNetwork.url(share_network_id)}/action", action)

    @atomic.action_timer("manila.delete_security_service")
    def delete_security_service(self, id: str) -> None:
        self.delete(SecurityService, id)

    @atomic.action_timer("manila.list_share_servers")
    def list_share_servers(self, query: Mapping[str, Any] | None = None) -> list[Record]:
        return joined(self.pages("/share-servers", "share_servers", query))

    def list_share_types(self) -> list[Record]:
        return joined(self.pages("/types", "share_types", at_least=_ACTIONS))
