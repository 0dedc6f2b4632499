"""Scenarios on projects, users and tokens."""

from typing import Annotated, Unpack

from typing_extensions import TypedDict

from pacenote import atomic
from pacenote.typeutils import Field

from ..arguments import Count
from ..connection.passwords import Rule
from ..service import Record, given, untimed
from ..service.keystone import DEFAULT_ROLE, Keystone
from . import OpenStackScenario
from .clients_only import configure

Unused = Annotated[int | None, Field(description="It has no effect, as in Rally.")]
Text = str | None

_password_rules: dict[str, Rule] = {}
"""By workload, so that asking for the rule adds nothing to the load."""


class _Options(TypedDict, total=False):
    domain_name: Annotated[Text, Field(description="Its domain's name or id; or else the default.")]
    description: Annotated[Text, Field(description="Its description.")]


class ProjectOptions(_Options, total=False):
    project_name: Annotated[Text, Field(description="Its name, in place of a random one.")]
    enabled: Annotated[bool, Field(description="Whether it can be used.")]


class UserOptions(_Options, total=False):
    username: Annotated[Text, Field(description="Its name, in place of a random one.")]
    password: Annotated[Text, Field(description="Its password. By default it has none.")]
    email: Annotated[Text, Field(description="Its e-mail address.")]
    project_id: Annotated[Text, Field(description="A project in which it gets a role.")]
    tenant_id: Annotated[Text, Field(description="An older name of project_id.")]
    default_role: Annotated[Text, Field(description="That role; or else keystone_default_role.")]


class AllUserOptions(UserOptions, total=False):
    enabled: Annotated[bool, Field(description="Whether it can log in.")]


class UserChanges(TypedDict, total=False, closed=True):
    name: Annotated[Text, Field(description="A new name.")]
    password: Annotated[Text, Field(description="A new password.")]
    email: Annotated[Text, Field(description="A new e-mail address.")]
    description: Annotated[Text, Field(description="A new description.")]
    enabled: Annotated[bool | None, Field(description="Whether it can log in.")]


class KeystoneScenario(OpenStackScenario):
    @property
    def keystone(self) -> Keystone:
        return self.admin_clients.keystone

    def domain_id(self, name: str | None) -> str | None:
        with untimed(self):
            return self.keystone.domain_id(name) if name else None

    def role_id(self, name: str | None = None) -> str:
        with untimed(self):
            return self.keystone.role_id(name or DEFAULT_ROLE.get())

    def new_password(self) -> str:
        with untimed(self):
            if (workload := self.get_owner_id()) not in _password_rules:
                _password_rules[workload] = Rule.of(self.admin_clients)
            return _password_rules[workload].password()

    def password_if_needed(self) -> Record:
        """Under change_password_upon_first_use, Keystone fails to create a user without one."""
        needed = self.context.get("passwords_expire_at_once")
        return {"password": self.new_password()} if needed else {}

    def create_project(self, **options: Unpack[ProjectOptions]) -> Record:
        fields = given(**options)
        domain = self.domain_id(fields.pop("domain_name", None)) or "default"
        name = fields.pop("project_name", None)
        return self.keystone.create_project(name=name, domain_id=domain, **fields)

    def create_user(self, **options: Unpack[AllUserOptions]) -> Record:
        fields = given(**options)
        domain = self.domain_id(fields.pop("domain_name", None)) or "default"
        project = fields.pop("project_id", fields.pop("tenant_id", None))
        name, role = fields.pop("username", None), fields.pop("default_role", None)
        fields |= given(name=name, domain_id=domain, default_project_id=project)
        user = self.keystone.create_user(**self.password_if_needed() | fields)
        if project:
            self.keystone.add_role(self.role_id(role), user["id"], project)
        return user

    def assert_changed(self, record: Record, changes: Record) -> None:
        for key in changes.keys() - {"password"}:
            self.assertEqual(record.get(key), changes[key], f"The {key} was not updated.")


@configure("KeystoneBasic.create_user", services=["keystone"], admin=True)
class CreateUser(KeystoneScenario):
    def run(self, name_length: Unused = 10, **kwargs: Unpack[AllUserOptions]) -> None:
        """Create a user."""
        self.create_user(**kwargs)


@configure("KeystoneBasic.create_delete_user", services=["keystone"], admin=True)
class CreateDeleteUser(KeystoneScenario):
    def run(self, name_length: Unused = 10, **kwargs: Unpack[AllUserOptions]) -> None:
        """Create a user, then delete it."""
        self.keystone.delete_user(self.create_user(**kwargs)["id"])


@configure("KeystoneBasic.create_user_set_enabled_and_delete", services=["keystone"], admin=True)
class CreateUserSetEnabledAndDelete(KeystoneScenario):
    def run(self, enabled: bool = True, **kwargs: Unpack[UserOptions]) -> None:
        """Create a user, enable or disable it, then delete it.

        :param enabled: its state at first, which is then reversed
        """
        user, changes = self.create_user(enabled=enabled, **kwargs), {"enabled": not enabled}
        self.assert_changed(self.keystone.update_user(user["id"], **changes), changes)
        self.keystone.delete_user(user["id"])


@configure("KeystoneBasic.create_and_list_users", services=["keystone"], admin=True)
class CreateAndListUsers(KeystoneScenario):
    def run(self, name_length: Unused = 10, **kwargs: Unpack[AllUserOptions]) -> None:
        """Create a user, then list all users, or those of the domain that is given."""
        user = self.create_user(**kwargs)
        domain = user["domain_id"] if kwargs.get("domain_name") else None
        self.require_listed([user["id"]], self.keystone.list_users(domain, only=("id",)))


@configure("KeystoneBasic.create_and_update_user", services=["keystone"], admin=True)
class CreateAndUpdateUser(KeystoneScenario):
    def run(
        self,
        create_user_kwargs: AllUserOptions | None = None,
        update_user_kwargs: UserChanges | None = None,
    ) -> None:
        """Create a user, then update it.

        :param create_user_kwargs: options for the user
        :param update_user_kwargs: the changes; by default, a new description
        """
        user = self.create_user(**create_user_kwargs or {})
        changes = given(**update_user_kwargs or {}) or {"description": self.generate_random_name()}
        self.assert_changed(self.keystone.update_user(user["id"], **changes), changes)


@configure("KeystoneBasic.create_user_update_password", services=["keystone"], admin=True)
class CreateUserUpdatePassword(KeystoneScenario):
    def run(self, name_length: Unused = None, password_length: Unused = None) -> None:
        """Create a user, then give it a random password."""
        self.keystone.update_user(self.create_user()["id"], password=self.new_password())


@configure("KeystoneBasic.create_tenant", services=["keystone"], admin=True)
class CreateTenant(KeystoneScenario):
    def run(self, name_length: Unused = 10, **kwargs: Unpack[ProjectOptions]) -> None:
        """Create a project."""
        self.create_project(**kwargs)


@configure("KeystoneBasic.create_tenant_with_users", services=["keystone"], admin=True)
class CreateTenantWithUsers(KeystoneScenario):
    def run(
        self, users_per_tenant: Count, name_length: Unused = 10, **kwargs: Unpack[ProjectOptions]
    ) -> None:
        """Create a project, and users who have the default role in it.

        :param users_per_tenant: how many users
        """
        project, role = self.create_project(**kwargs), self.role_id()
        with atomic.ActionTimer(self, "keystone_v3.create_users"):
            for _ in range(users_per_tenant):
                user = self.keystone.create_user(
                    home=project["id"], domain_id=project["domain_id"], **self.password_if_needed()
                )
                self.keystone.add_role(role, user["id"], project["id"])


@configure("KeystoneBasic.create_and_list_tenants", services=["keystone"], admin=True)
class CreateAndListTenants(KeystoneScenario):
    def run(self, name_length: Unused = 10, **kwargs: Unpack[ProjectOptions]) -> None:
        """Create a project, then list all projects."""
        project = self.create_project(**kwargs)
        self.require_listed([project["id"]], self.keystone.list_projects(only=("id",)))


@configure("KeystoneBasic.create_update_and_delete_tenant", services=["keystone"], admin=True)
class CreateUpdateAndDeleteTenant(KeystoneScenario):
    def run(self, name_length: Unused = None, **kwargs: Unpack[ProjectOptions]) -> None:
        """Create a project, change its name and description, then delete it."""
        project = self.create_project(**kwargs)
        changes = {key: self.generate_random_name() for key in ("name", "description")}
        self.assert_changed(self.keystone.update_project(project["id"], **changes), changes)
        self.keystone.delete_project(project["id"])


@configure("KeystoneBasic.authenticate_user_and_validate_token", services=["keystone"], admin=True)
class AuthenticateUserAndValidateToken(KeystoneScenario):
    def run(self) -> None:
        """Get a new token as the admin, then have Keystone validate it."""
        facts = self.keystone.validate_token(self.keystone.fetch_token())
        self.assertEqual(facts["user"]["id"], self.admin_clients.session.user_id)
