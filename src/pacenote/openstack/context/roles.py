"""More roles for the workload's users."""

from typing import Annotated, Any

from pacenote import ledger, validation
from pacenote.context import will_provide
from pacenote.errors import PacenoteError
from pacenote.settings import Setting
from pacenote.types import Matcher
from pacenote.typeutils import Field

from ..cleanup.entries import CloudEntry
from ..cloud import Clients
from ..connection import sessions
from ..connection.credentials import Accounts
from ..service import ignoring
from . import OpenStackContext, configure

_WORKERS = Setting(
    "openstack",
    "roles_context_resource_management_workers",
    30,
    "How many roles are granted at once.",
)
_KIND = "keystone.grant"

Ids = tuple[str, str, str]
"""Of a role, a user and a project."""


@ledger.configure(name="keystone.grant", order=830, platform="openstack")
class RoleGrant(CloudEntry):
    """A run's need for a role that one of the env's users did not have.

    Runs that overlap have an entry each. The last of them revokes the role.
    """

    def delete(self, entry: ledger.Entry) -> None:
        admin = self.accounts.admin(entry)
        if admin is None:
            raise PacenoteError("Revoking a role needs an admin account, and this env has none.")
        role, user, project = entry.id.split("/")
        with self.storage.exclusive():
            needed = any(
                (other.id, other.place) == (entry.id, entry.place) and other.key != entry.key
                for other in self.storage.entries(_KIND)
            )
            if not needed:
                with ignoring(404):
                    admin.keystone.revoke_role(role, user, project)
            # Under the lock, or two runs that end together would each leave it to the other.
            self.storage.erase(_KIND, entry.key)
        # Services cache a token's roles, so later workloads must not inherit this one's token.
        sessions.drop_user(entry.place, user)


@validation.configure(name="roles_can_be_granted", platform="openstack")
class RolesCanBeGranted(validation.Validator):
    """The roles exist, and an admin can grant them or the users have them already."""

    PHASE = "env"

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if "openstack" not in context["env"]["platforms"]:
            return  # required_platform says so
        accounts = Accounts.of_workload(context)
        if accounts.admin is None:
            for user in accounts.users:
                held = {role.strip("_") for role in sessions.current(user).roles}
                if lacking := [name for name in plugin_cfg if name.lower().strip("_") not in held]:
                    self.fail(
                        f"The user {user!r} lacks the role {lacking[0]!r}, and granting it needs "
                        "an admin account.",
                        hint="Add an admin to the env, or leave the roles context out.",
                    )
            return
        others = context["config"].keys() - {plugin_cls.get_fullname()}
        for name in plugin_cfg:
            answers = (
                will_provide(context, each, "keystone_role", Matcher(name)) for each in others
            )
            if all(answer is False for answer in answers):
                try:
                    Clients(accounts.admin).keystone.role_id(name)
                except PacenoteError as error:
                    self.fail(error.message, hint=error.hint)


@validation.add("roles_can_be_granted")
@configure("roles", order=330, services=["keystone"], clients_only=True)
class Roles(OpenStackContext):
    """Grant each user these roles in their project. Roles that they had before are kept."""

    config: list[Annotated[str, Field(description="The name of a role.")]]

    def provides(self, resource_type: str, matcher: Matcher) -> bool | None:
        return None  # a role may reveal anything

    def setup(self) -> None:
        if "admin" not in self.context:
            return  # the validator has seen that the users have them
        keystone = self.admin_clients.keystone
        roles = self.context["roles"] = {keystone.role_id(name): name for name in self.config}
        users = self.context.get("users", ())
        grants = {(role, user["id"], user["tenant_id"]) for role in roles for user in users}
        if self.context.get("temporary_users"):
            # These go with the users, who may need them until their project is empty.
            self._grant(grants)
        else:
            with self.ledger.storage.exclusive(), keystone.changing("roles"):
                self._grant(self._record_lacking(grants))
        if users:
            self.log_in_again()

    def _record_lacking(self, grants: set[Ids]) -> set[Ids]:
        """Enter in the ledger those that the users do not have in their own right."""
        keystone = self.admin_clients.keystone
        place = keystone.clients.credential.place
        recorded = {
            entry.id for entry in self.ledger.storage.entries(_KIND) if entry.place == place
        }
        lacking = {
            ids for ids in grants if "/".join(ids) in recorded or not keystone.is_granted(*ids)
        }
        for ids in lacking:
            name = self.context["roles"][ids[0]]
            self.ledger.intend(
                _KIND, name, id="/".join(ids), place=place, **keystone.cleanup_data()
            )
        return lacking

    def _grant(self, grants: set[Ids]) -> None:
        add_role = self.admin_clients.keystone.add_role
        self.for_each(
            lambda ids: add_role(*ids), sorted(grants), label="roles", limit=_WORKERS.get()
        )
