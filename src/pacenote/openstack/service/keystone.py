"""Keystone: projects, users, roles, services, EC2 credentials and tokens."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from pacenote import atomic, ledger, masking
from pacenote.errors import PacenoteError, suggest
from pacenote.settings import Setting
from pacenote.waiting import polls

from ..api import paging, stamps
from ..api.paging import joined
from ..cleanup import emptying
from ..connection import sessions
from ..requirements import is_clients_only
from . import Api, CloudError, Kind, Record, configure, given, ignoring

DEFAULT_ROLE = Setting(
    "openstack", "keystone_default_role", "member", "The role of new users in their projects."
)
_SECONDS_OF_STALE_ROLES = 10

# What a temporary project tells a sweep that has no ledger: in which services it may hold
# something, and in which it has quotas of its own.
SERVICES_FIELD, QUOTAS_FIELD = f"{stamps.KEY}_services", f"{stamps.KEY}_quotas"
_PAGE = {"limit": 1000}  # Keystone lowers it to its max_db_limit


class _InDomain(Kind):
    SCOPE, WITHIN = "cloud", "domain_id"
    DESCRIBED = True
    STAMPED = (stamps.KEY,)  # Keystone keeps any field that it does not know

    @classmethod
    def sweep_listing(cls, api: Api, *, all_projects: bool) -> list[Record]:
        """A domain's own roles, and users with a back end of their own, are listed only by it."""
        records, session = cls.listing(api, {}, None), api.clients.session
        listed = {record.get("domain_id") for record in records}
        for domain in {session.user_domain_id, session.project_domain_id} - listed:
            records += cls.listing(api, {"domain_id": domain}, None)
        return records


class _Identity(_InDomain):
    UPDATE = "PATCH"

    def waits_for(self, entry: ledger.Entry, leftover: ledger.Entry) -> bool:
        """Without its owners, what is left could no longer be found or deleted."""
        ours = (entry.id, entry.data.get("home"))
        theirs = (leftover.id, *leftover.data.values())
        return leftover.kind != "keystone.user" and any(id and id in theirs for id in ours)


@ledger.configure(name="keystone.project", order=900, platform="openstack")
class Project(_Identity):
    """A project. It is emptied first, while its users still exist."""

    PATH, ONE, MANY = "/projects", "project", "projects"

    def delete(self, entry: ledger.Entry) -> None:
        emptying.empty_project(self, entry)
        super().delete(entry)


@ledger.configure(name="keystone.user", order=910, platform="openstack")
class User(_Identity):
    """A user."""

    PATH, ONE, MANY = "/users", "user", "users"

    def delete(self, entry: ledger.Entry) -> None:
        super().delete(entry)
        sessions.drop_user(entry.place, entry.id)


@ledger.configure(name="keystone.role", order=860, platform="openstack")
class Role(_InDomain):
    """A role."""

    PATH, ONE, MANY = "/roles", "role", "roles"

    def release(self, api: Api, entry: ledger.Entry) -> None:
        """Keystone deletes the application credentials of whoever holds a role that is deleted."""
        for grant in api.get("/role_assignments", {"role.id": entry.id})["role_assignments"]:
            if "user" in grant and "project" in grant["scope"]:
                path = _grants(grant["user"]["id"], grant["scope"]["project"]["id"])
                with ignoring(404):
                    api.send("DELETE", f"{path}/{entry.id}")


@ledger.configure(name="keystone.service", order=870, platform="openstack")
class CatalogEntry(Kind):
    """An entry of the catalog."""

    PATH, ONE, MANY, SCOPE = "/services", "service", "services", "cloud"
    STAMPED = (stamps.KEY,)


@ledger.configure(name="keystone.ec2_credential", order=850, platform="openstack")
class Ec2Credential(Kind):
    """An EC2 credential, known by its access key."""

    PATH, ONE, MANY = "/users/{user}/credentials/OS-EC2", "credential", "credentials"
    ID, NAME, SCOPE, OWNER = "access", "", "user", "tenant_id"
    STAMPED = (stamps.KEY,)

    @classmethod
    def sweep_listing(cls, api: Api, *, all_projects: bool) -> list[Record]:
        """Only the listing of all types of credential shows the stamp."""
        query = {"type": "ec2", "user_id": None if all_projects else api.clients.session.user_id}
        return [
            {
                cls.ID: msgspec.json.decode(record["blob"])["access"],
                cls.OWNER: record["project_id"],
                "user_id": record["user_id"],
                stamps.KEY: record[stamps.KEY],
            }
            for page in api.pages("/credentials", "credentials", query)
            for record in page
            if stamps.read(record.get(stamps.KEY))
        ]

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        # Only a listing shows that it is gone. Keystone may answer its deletion with 401 or 403
        # then, and any request with 404 for a while after one of the user's roles was deleted.
        for _ in polls(_SECONDS_OF_STALE_ROLES):
            with ignoring(404):
                if self.matching_ids(api, entry.data):
                    super().remove(api, entry)
                return
        raise PacenoteError("Keystone keeps answering 404 for the user's EC2 credentials.")


def _grants(user_id: str, project_id: str) -> str:
    return f"/projects/{project_id}/users/{user_id}/roles"


@configure("keystone", types=["identity"], root="v3")
class Keystone(Api):
    """Keystone: projects, users, roles, services, EC2 credentials and tokens."""

    def pages(
        self,
        path: str,
        key: str,
        query: Mapping[str, Any] | None = None,
        *,
        only: tuple[str, ...] = (),
        at_least: str = "",
    ) -> Iterator[list[Record]]:
        """Asked without a limit, Keystone cuts a list of projects or users short in silence.

        Others, such as roles or the users in LDAP, have no second page, and come whole without one.
        """
        try:
            return iter(list(super().pages(path, key, {**_PAGE, **(query or {})}, only=only)))
        except (paging.NoNextPage, CloudError) as error:
            if isinstance(error, CloudError):
                if error.status_code != 400:
                    raise
                error.accept()
            return super().pages(path, key, query, only=only)

    @atomic.action_timer("keystone_v3.create_project")
    def create_project(
        self,
        *,
        services: Sequence[str] = (),
        required: Sequence[str] | None = None,
        thorough: bool | None = None,
        registered: Sequence[str] | None = None,
        **fields: Any,
    ) -> Record:
        """
        :param services: those in which cleanup must look for what the project holds
        :param required: those of them that must answer before it is deleted; by default all
        :param thorough: look in all the others too. By default, unless the caller is
            ``clients_only``.
        :param registered: the services whose plugins cleanup must have
        """
        if thorough is None:
            thorough = not is_clients_only(type(self.clients.owner))
        facts = given(
            services=services, required=required, thorough=thorough, registered=registered
        )
        return self.create(Project, fields, extra=facts)

    @atomic.action_timer("keystone_v3.create_user")
    def create_user(self, *, home: str | None = None, **fields: Any) -> Record:
        """:param home: the project that the user will work in, and is needed to empty"""
        body = given(default_project_id=home) | fields
        with masking.on_failure(body.get("password", "")):
            return self.create(User, body, extra=given(home=home))

    @atomic.action_timer("keystone_v3.get_project")
    def get_project(self, id: str) -> Record:
        return self.show(Project, id)

    @atomic.action_timer("keystone_v3.list_projects")
    def list_projects(self, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Project, only=only)

    @atomic.action_timer("keystone_v3.update_project")
    def update_project(self, id: str, **changes: Any) -> Record:
        return self.update(Project, id, changes)

    @atomic.action_timer("keystone_v3.delete_project")
    def delete_project(self, id: str) -> None:
        self.delete(Project, id)

    @atomic.action_timer("keystone_v3.get_user")
    def get_user(self, id: str) -> Record:
        return self.show(User, id)

    @atomic.action_timer("keystone_v3.list_users")
    def list_users(self, domain_id: str | None = None, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(User, {"domain_id": domain_id}, only=only)

    @atomic.action_timer("keystone_v3.update_user")
    def update_user(self, id: str, **changes: Any) -> Record:
        with masking.on_failure(changes.get("password", "")):
            return self.update(User, id, changes)

    @atomic.action_timer("keystone_v3.delete_user")
    def delete_user(self, id: str) -> None:
        self.delete(User, id)

    @atomic.action_timer("keystone_v3.create_role")
    def create_role(self, **fields: Any) -> Record:
        return self.create(Role, fields)

    @atomic.action_timer("keystone_v3.get_role")
    def get_role(self, id: str) -> Record:
        return self.show(Role, id)

    @atomic.action_timer("keystone_v3.list_roles")
    def list_roles(
        self,
        user_id: str | None = None,
        project_id: str | None = None,
        domain_id: str | None = None,
    ) -> list[Record]:
        """Those granted to a user in a project or a domain; without a user, all that exist."""
        if not user_id:
            return self.list_all(Role, {"domain_id": domain_id})
        path = f"/domains/{domain_id or 'default'}/users/{user_id}/roles"
        pages = self.pages(_grants(user_id, project_id) if project_id else path, "roles")
        return joined(pages)

    @atomic.action_timer("keystone_v3.delete_role")
    def delete_role(self, id: str) -> None:
        self.delete(Role, id)

    @atomic.action_timer("keystone_v3.add_role")
    def add_role(self, role_id: str, user_id: str, project_id: str) -> None:
        """The grant is not in the ledger: it is for a role, a user or a project that is."""
        self.send("PUT", f"{_grants(user_id, project_id)}/{role_id}")

    @atomic.action_timer("keystone_v3.revoke_role")
    def revoke_role(self, role_id: str, user_id: str, project_id: str) -> None:
        self.send("DELETE", f"{_grants(user_id, project_id)}/{role_id}")

    def is_granted(self, role_id: str, user_id: str, project_id: str) -> bool:
        """Whether the user has the role directly, rather than through a group or another role."""
        with ignoring(404):
            self.request("HEAD", f"{_grants(user_id, project_id)}/{role_id}")
            return True
        return False

    @atomic.action_timer("keystone_v3.create_service")
    def create_service(self, **fields: Any) -> Record:
        return self.create(CatalogEntry, fields)

    @atomic.action_timer("keystone_v3.get_services")
    def get_service(self, id: str) -> Record:
        return self.show(CatalogEntry, id)

    @atomic.action_timer("keystone_v3.list_services")
    def list_services(self) -> list[Record]:
        return self.list_all(CatalogEntry)

    @atomic.action_timer("keystone_v3.delete_service")
    def delete_service(self, id: str) -> None:
        self.delete(CatalogEntry, id)

    @atomic.action_timer("keystone_v3.create_ec2creds")
    def create_ec2_credential(self) -> str:
        """Make one for this user and project, and return its access key alone."""
        session = self.clients.session
        parents, project = {"user": session.user_id}, session.project_id
        if self.in_temporary_project():
            # It goes with its user, so it needs no ledger entry.
            answer = self.send("POST", Ec2Credential.url("", parents), {"tenant_id": project})
            return Ec2Credential.id_of(Ec2Credential.unwrap(answer))

        # If the answer were lost, a key of Keystone's choice could not be told from the user's own.
        keys = {"access": secrets.token_hex(16), "secret": secrets.token_hex(16)}
        blob = msgspec.json.encode(keys).decode()
        credential = {"type": "ec2", "user_id": session.user_id, "project_id": project}

        def send(body: Record) -> Record:
            with masking.on_failure(keys["secret"]):
                fields = {**credential, "blob": blob, stamps.KEY: body[stamps.KEY]}
                self.send("POST", "/credentials", {"credential": fields})
            return body

        self.create(Ec2Credential, {"access": keys["access"]}, parents, mark="access", send=send)
        return keys["access"]

    @atomic.action_timer("keystone_v3.list_ec2creds")
    def list_ec2_credentials(self) -> list[str]:
        """The access keys of this user."""
        parents = {"user": self.clients.session.user_id}
        records = self.list_all(Ec2Credential, parents=parents, only=("access",))
        return [record["access"] for record in records]

    @atomic.action_timer("keystone_v3.delete_ec2creds")
    def delete_ec2_credential(self, access: str) -> None:
        self.delete(Ec2Credential, access, {"user": self.clients.session.user_id})

    @atomic.action_timer("keystone_v3.fetch_token")
    def fetch_token(self) -> str:
        return sessions.log_in(self.clients.credential).token

    @atomic.action_timer("keystone_v3.validate_token")
    def validate_token(self, token: str) -> Record:
        with masking.on_failure(token):
            response = self.request("GET", "/auth/tokens", headers={"X-Subject-Token": token})
        facts: Record = response.json()["token"]
        return facts

    def role_id(self, name: str) -> str:
        """Case and underscores are ignored, so that ``member`` finds ``_member_``."""
        roles = {role["name"]: role["id"] for role in self.list_all(Role, {"name": name})}
        if name not in roles:
            roles = {role["name"]: role["id"] for role in self.list_all(Role)}
        alike = [each for each in roles if each.lower().strip("_") == name.lower().strip("_")]
        if not alike:
            hint = suggest(name, roles) or f"Its roles are: {', '.join(sorted(roles))}."
            raise PacenoteError(f"The cloud has no role {name!r}.", hint=hint)
        return str(roles[name if name in roles else alike[0]])

    def domain_id(self, name_or_id: str) -> str:
        if name_or_id == "default":
            return name_or_id
        with ignoring(404):
            if named := self.get("/domains", {"name": name_or_id})["domains"]:
                return str(named[0]["id"])
            return str(self.get(f"/domains/{name_or_id}")["domain"]["id"])
        raise PacenoteError(f"The cloud has no domain with the name or id {name_or_id!r}.")
