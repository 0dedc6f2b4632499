"""The identities that a workload acts as."""

import functools
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from pacenote import users, validation
from pacenote.errors import ContextError
from pacenote.settings import Setting
from pacenote.typeutils import Field

from .. import requirements
from ..arguments import Count
from ..connection import catalog, passwords, sessions
from ..connection.credentials import Accounts, LoginFailed
from ..connection.transport import ignoring
from ..service.keystone import DEFAULT_ROLE, QUOTAS_FIELD, SERVICES_FIELD
from . import OpenStackContext, configure

_WORKERS = Setting(
    "openstack",
    "users_context_resource_management_workers",
    20,
    "How many projects or users are created at once.",
)
_DOMAINS = {
    key: Setting("openstack", key, "", f"The domain of temporary {what}, in place of the admin's.")
    for key, what in (("project_domain", "projects"), ("user_domain", "users"))
}


class UsersConfig(TypedDict, total=False, closed=True):
    tenants: Annotated[Count, Field(description="How many projects to create. The default is 1.")]
    users_per_tenant: Annotated[Count, Field(description="How many users in each; 1 by default.")]
    user_password: Annotated[str, Field(description="Their password, in place of a random one.")]
    resource_management_workers: Annotated[Count, Field(description="How many to create at once.")]
    project_domain: Annotated[str, Field(description="The name or id of the projects' domain.")]
    user_domain: Annotated[str, Field(description="The name or id of the users' domain.")]
    user_choice_method: Annotated[
        Literal["random", "round_robin", "exclusive"],
        Field(description="How an iteration gets its user. No two at once share an exclusive one."),
    ]


@validation.configure(name="users_can_be_created", platform="openstack")
class UsersCanBeCreated(validation.Validator):
    """Temporary users need an admin to create them."""

    PHASE = "env"

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if "openstack" not in context["env"]["platforms"]:
            return  # required_platform says so
        accounts = Accounts.of(context["env"])
        if accounts.need_temporary_users(plugin_cfg) and not accounts.admin:
            self.fail(
                "Creating projects and users needs an admin account, and this env has none.",
                hint="Leave the users context out, or empty, to run as the env's own users.",
                unavailable=True,
            )


@validation.configure(name="enough_exclusive_users", platform="openstack")
class EnoughExclusiveUsers(validation.Validator):
    """With ``user_choice_method: exclusive``, there is a user for each running iteration."""

    PHASE = "env"

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if "openstack" not in context["env"]["platforms"]:
            return  # required_platform says so
        if plugin_cfg["user_choice_method"] != "exclusive":
            return
        accounts, needed = Accounts.of(context["env"]), context["planned_concurrency"]
        count = len(accounts.users)
        if accounts.need_temporary_users(plugin_cfg):
            count = int(plugin_cfg.get("tenants", 1)) * int(plugin_cfg.get("users_per_tenant", 1))
        if count < needed:
            self.fail(
                f"{needed:,} iterations run at once, and each needs a user to itself, "
                f"but the workload has only {count:,}.",
                hint="Add more, or lower the concurrency.",
                path=("user_choice_method",),
            )


class UserMaker(OpenStackContext):
    """The steps of a context that gives a workload its users. Its config is a ``UsersConfig``."""

    @property
    def _limit(self) -> int:
        return int(self.config.get("resource_management_workers") or _WORKERS.get())

    def log_in_admin(self) -> None:
        if account := Accounts.of_workload(self.context).admin:
            admin = sessions.identity_of(account)
            self.context["admin"] = {**admin.data, "id": admin.id, "tenant_id": admin.project}

    def log_in_users(self) -> list[users.Identity]:
        accounts = Accounts.of_workload(self.context).users
        return self.for_each(sessions.identity_of, accounts, label="logins", limit=self._limit)

    @functools.cached_property
    def _project_domain(self) -> str:
        return self._domain("project_domain") or self.admin_clients.session.project_domain_id

    def create_projects(self) -> list[dict[str, Any]]:
        admin, project_domain = self.admin_clients, self._project_domain
        services = requirements.services_used(self.context)
        required = requirements.services_beyond_ledger(self.context)
        thorough = requirements.may_bypass_ledger(self.context)
        searched = catalog.registered() if thorough else filter(catalog.api_class, services)
        registered = [name for name in searched if name in services or admin.has(name)]
        for_sweeps = {
            SERVICES_FIELD: " ".join(requirements.services_holding(self.context)),
            QUOTAS_FIELD: " ".join(filter(admin.has, requirements.services_limited(self.context))),
        }

        def create_project(_: int) -> dict[str, Any]:
            return admin.keystone.create_project(
                domain_id=project_domain,
                services=services,
                required=required,
                thorough=thorough,
                registered=registered,
                **for_sweeps,
            )

        numbers = range(int(self.config.get("tenants", 1)))
        return self.for_each(create_project, numbers, label="projects", limit=self._limit)

    def create_users_in(self, projects: Iterable[dict[str, Any]]) -> list[users.Identity]:
        config, admin, project_domain = self.config, self.admin_clients, self._project_domain
        keystone = admin.keystone
        role = keystone.role_id(DEFAULT_ROLE.get())
        user_domain = self._domain("user_domain") or admin.session.user_domain_id
        user_domain_name, project_domain_name = map(self._name_of, (user_domain, project_domain))
        password = config.get("user_password") or passwords.Rule.of(admin).password()

        def create_user(project: dict[str, Any]) -> users.Identity:
            user = keystone.create_user(
                home=project["id"], domain_id=user_domain, password=password
            )
            keystone.add_role(role, user["id"], project["id"])
            credential = admin.credential.for_user(
                username=user["name"],
                password=password,
                project_name=project["name"],
                user_domain_id=user_domain,
                user_domain_name=user_domain_name,
                project_domain_id=project_domain,
                project_domain_name=project_domain_name,
            )
            try:
                return sessions.identity_of(credential)
            except LoginFailed:
                # With change_password_upon_first_use, it has expired. Keystone heeds the option
                # that exempts a user only when the password is changed.
                passwords.reset_password(admin, user["id"], password)
                self.context["passwords_expire_at_once"] = True
                return sessions.identity_of(credential)

        homes = [each for each in projects for _ in range(int(config.get("users_per_tenant", 1)))]
        return self.for_each(create_user, homes, label="users", limit=self._limit)

    def _name_of(self, domain: str) -> str:
        """For plugins that read it. Logins go by the id."""
        admin = self.admin_clients
        if name := dict(admin.session.domain_names).get(domain):
            return name
        with ignoring(403, 404):
            return str(admin.keystone.get(f"/domains/{domain}")["domain"]["name"])
        return ""

    def _domain(self, key: Literal["project_domain", "user_domain"]) -> str:
        """The id of the one that the config or the settings name, if they do."""
        name = self.config.get(key) or _DOMAINS[key].get()
        return name and self.admin_clients.keystone.domain_id(name)


@validation.add("enough_exclusive_users")
@validation.add("users_can_be_created")
@configure("users", order=100, clients_only=True)
class Users(UserMaker):
    """Temporary projects and users, or the env's own users. All log in before the load.

    The env's users serve if it has any, and the config holds no more than ``user_choice_method``.
    """

    PROVIDES, RANDOM_NAMES = (), True
    config: UsersConfig
    DEFAULT_CONFIG = {"user_choice_method": "random"}

    def setup(self) -> None:
        self.log_in_admin()
        temporary = Accounts.of_workload(self.context).need_temporary_users(self.config)
        found = self.create_users_in(self.create_projects()) if temporary else self.log_in_users()
        for user in found:
            if not user.project:
                raise ContextError(f"The user {user.data['credential']!r} has no project.")
        self.context.update(
            users=[],
            tenants={},
            temporary_users=temporary,
            user_choice_method=self.config["user_choice_method"],
        )
        users.publish(self.context, found)
        for entry in self.context["users"]:
            self.context["tenants"][entry["tenant_id"]].setdefault("users", []).append(entry)
