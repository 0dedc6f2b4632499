"""Nova: key pairs and server groups, and the whole of its API."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Unpack
from urllib.parse import quote

from typing_extensions import TypedDict

from pacenote import atomic, ledger
from pacenote.typeutils import Field

from ..api import stamps
from . import Api, Kind, Parents, Record, configure, given, untimed
from .nova_actions import NovaActions
from .nova_admin import NovaAdmin


class KeypairOptions(TypedDict, total=False, closed=True):
    public_key: Annotated[str | None, Field(description="Import this key, as text.")]
    key_type: Annotated[Literal["ssh", "x509"] | None, Field(description="ssh by default.")]
    user_id: Annotated[str | None, Field(description="Its owner, where an admin creates it.")]


@ledger.configure(name="nova.server_group", order=210, platform="openstack")
class ServerGroup(Kind):
    """A server group."""

    PATH, ONE, MANY = "/os-server-groups", "server_group", "server_groups"
    MICROVERSION = "2.15"  # names the owner, and has the soft policies
    NAME_FILTER, LISTS_OWN = False, True
    ADMIN_QUERY = {"all_projects": True}

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        """This listing has no links, and does not say when Nova's max_limit has cut it short."""
        groups = page = api.list_all(cls, query)
        offset = 0
        with untimed(api.clients.timer):
            while page:
                known, offset = {group["id"] for group in groups}, offset + len(page)
                page = api.list_all(cls, {**query, "offset": offset})
                if not (new := [group for group in page if group["id"] not in known]):
                    break
                groups = groups + new
        return groups


@ledger.configure(name="nova.keypair", order=220, platform="openstack")
class Keypair(Kind):
    """A key pair. Its parent, if any, is the ``user`` for whom an admin made it."""

    PATH, ONE, MANY, ID = "/os-keypairs", "keypair", "keypairs", "name"
    MICROVERSION = "2.10"  # has types and owners
    SCOPE, OWNER, LISTS_OWN, NAME_FILTER = "user", "", True, False

    @classmethod
    def url(cls, id: str = "", parents: Parents = None) -> str:
        return super().url(id) + (f"?user_id={quote(parents['user'])}" if parents else "")

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        return [cls.unwrap(each) for each in api.list_all(cls, query, parents)]

    @classmethod
    def stamp_of(cls, api: Api, record: Record) -> stamps.Stamp | None:
        """A key that the run generated itself has the stamp as its comment."""
        return stamps.read(record["public_key"].split()[2:])


@configure(
    "nova",
    types=["compute"],
    root="v2.1",
    microversions="compute",
    creates_in=["cinder", "glance", "neutron"],
)
class Nova(NovaActions, NovaAdmin):
    """Nova: servers, key pairs, server groups, flavors, aggregates and hosts."""

    @atomic.action_timer("nova.create_keypair")
    def create_keypair(self, **options: Unpack[KeypairOptions]) -> Record:
        """The record has the ``private_key``, unless a public one is given."""
        key = given(public_key=options.get("public_key") or None)
        if not key and self.has_microversion("2.92"):  # from here on Nova generates none
            with untimed(self.clients.timer):
                key = new_key(self.clients.owner.context)
        owner = options.get("user_id")
        body = given(public_key=key.get("public_key"), type=options.get("key_type"), user_id=owner)
        return key | self.create(Keypair, body, given(user=owner))

    @atomic.action_timer("nova.get_keypair")
    def get_keypair(self, name: str, user_id: str | None = None) -> Record:
        return self.show(Keypair, name, given(user=user_id))

    @atomic.action_timer("nova.list_keypairs")
    def list_keypairs(self, user_id: str | None = None) -> list[Record]:
        return Keypair.listing(self, {}, given(user=user_id))

    @atomic.action_timer("nova.delete_keypair")
    def delete_keypair(self, name: str, user_id: str | None = None) -> None:
        self.delete(Keypair, name, given(user=user_id))

    @atomic.action_timer("nova.create_server_group")
    def create_server_group(self, policy: str, rules: Mapping[str, Any] | None = None) -> Record:
        if not (rules or self.has_microversion("2.64")):
            return self.create(ServerGroup, {"policies": [policy]})

        def send(named: Record) -> Record:
            body = ServerGroup.wrap(named)
            return ServerGroup.unwrap(self.send("POST", ServerGroup.PATH, body, at_least="2.64"))

        return self.create(ServerGroup, given(policy=policy, rules=rules), send=send)

    @atomic.action_timer("nova.get_server_group")
    def get_server_group(self, group_id: str) -> Record:
        return self.show(ServerGroup, group_id)

    @atomic.action_timer("nova.list_server_groups")
    def list_server_groups(self, *, all_projects: bool = False) -> list[Record]:
        return ServerGroup.listing(self, given(all_projects=all_projects or None), None)

    @atomic.action_timer("nova.delete_server_group")
    def delete_server_group(self, group_id: str) -> None:
        self.delete(ServerGroup, group_id)


def new_key(context: Mapping[str, Any], *, rsa: bool = False) -> Record:
    """:param rsa: of the type and in the form that Nova generates, which takes far longer"""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.asymmetric.rsa import generate_private_key

    key = generate_private_key(65537, 2048) if rsa else Ed25519PrivateKey.generate()
    form = forms.PrivateFormat.TraditionalOpenSSL if rsa else forms.PrivateFormat.OpenSSH
    public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    private = key.private_bytes(forms.Encoding.PEM, form, forms.NoEncryption())
    return {
        "public_key": f"{public.decode()} {stamps.new(context)}",
        "private_key": private.decode(),
    }
