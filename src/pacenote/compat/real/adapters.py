"""Changes to a few of rally-openstack's modules, each made as soon as it is imported.

A base class is replaced with one that has both Rally's methods and ours.
"""

import functools
import logging
import random
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any

from pacenote import users, validation
from pacenote._core.calling import finish
from pacenote.compat import cfg
from pacenote.compat.real import accounts, managers, seeking
from pacenote.openstack import context, requirements, scenario
from pacenote.openstack.connection import catalog
from pacenote.openstack.context.by_name import record_names
from pacenote.openstack.context.users import UserMaker


class _BothClients:
    """Called, it gives one of Rally's clients. Its attributes are those of ours."""

    def __init__(self, rallys: Callable[..., Any], ours: Callable[[], Any]) -> None:
        self._rallys, self._ours = rallys, functools.cache(ours)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._rallys(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ours(), name)


def _adapt_package(module: Any) -> None:
    # Its older import paths work, and each worker would repeat the warning about them.
    warnings.filterwarnings("ignore", r"Module rally_openstack\.\S+ is deprecated")
    # neutronclient says that it is deprecated whenever an iteration makes a client.
    logging.getLogger("neutronclient.v2_0.client").addFilter(
        lambda record: "deprecated in favor" not in str(record.msg)
    )
    cfg.declare_listed()


def _adapt_scenario(module: Any) -> None:
    rallys: Any = module.OpenStackScenario

    class OpenStackScenario(rallys, scenario.OpenStackScenario):  # type: ignore[misc]
        @functools.cached_property
        def clients(self) -> Any:
            return _BothClients(super().clients, functools.partial(self._clients_of, "user"))

        @functools.cached_property
        def admin_clients(self) -> Any:
            return _BothClients(super().admin_clients, functools.partial(self._clients_of, "admin"))

        @classmethod
        def _generate_random_part(cls, length: int) -> str:
            return "".join(random.choices(cls.RESOURCE_NAME_ALLOWED_CHARACTERS, k=length))

        @classmethod
        def get_default_context(cls) -> dict[str, Any]:
            return managers.with_managers(super().get_default_context())

        @classmethod
        def prepare_worker(cls, context: Mapping[str, Any]) -> None:
            """Rally imports a client library at its first use, which no iteration may pay for."""
            super().prepare_worker(context)
            for user in context.get("users", ())[:1]:
                clients = accounts.clients_of(user["credential"])
                for service in requirements.services_of([cls]):
                    with suppress(Exception):  # an iteration that needs it will report this
                        getattr(clients, service)()

    _replace(module, OpenStackScenario, configure=scenario.configure)


def _adapt_context(module: Any) -> None:
    class OpenStackContext(module.OpenStackContext, context.OpenStackContext):  # type: ignore[misc]
        def __init__(self, ctx: dict[str, Any]) -> None:
            super().__init__(ctx)
            if not isinstance(self, UserMaker):
                _cover_until_cleanup(self)

    _replace(module, OpenStackContext, configure=context.configure)


def _cover_until_cleanup(owner: Any) -> None:
    """What has the context's random names is deleted, if its own ``cleanup`` never finishes."""
    setup, cleanup, entries = owner.setup, owner.cleanup, []

    def covered_setup() -> Any:
        ctx, prefix, services = owner.context, [owner.name_prefix()], catalog.registered()
        if not ctx.get("temporary_users"):  # or their projects are emptied in any case
            entries.extend(record_names(owner, ctx.get("users", ()), prefix, services))
        if "admin" in ctx:
            entries.extend(record_names(owner, [ctx["admin"]], prefix, services, admin=True))
        return setup()

    def covered_cleanup() -> None:
        finish(cleanup())
        for entry in entries:
            owner.ledger.forget(entry)

    owner.setup, owner.cleanup = covered_setup, covered_cleanup


def _adapt_users(module: Any) -> None:
    rallys = module.UserGenerator

    @validation.add_default("required_platform", platform="openstack", users=True)
    class UserGenerator(rallys, UserMaker):  # type: ignore[misc, valid-type]
        """Its projects and users are in the ledger, which deletes them after ``cleanup``."""

        _made: tuple[str, ...] = ()

        def setup(self) -> None:
            self.log_in_admin()
            super().setup()
            # A subclass may have put its users into a project that exists already.
            self.context["temporary_users"] = set(self.context["tenants"]) == set(self._made)

        def use_existing_users(self) -> None:
            users.publish(self.context, self.log_in_users())

        def _create_tenants(self, threads: int) -> dict[str, Any]:
            made = {each["id"]: each["name"] for each in self.create_projects()}
            self._made = tuple(made)
            return {id: {"id": id, "name": name, "users": []} for id, name in made.items()}

        def _create_users(self, threads: int) -> Any:
            listed: dict[str, Any] = {}
            users.publish(listed, self.create_users_in(self.context["tenants"].values()))
            return listed["users"]

        def _left_to_the_ledger(self) -> None:
            pass

        _remove_default_security_group = _delete_users = _delete_tenants = _left_to_the_ledger

    UserGenerator._registration = rallys._registration  # which a plugin may unregister
    _replace(module, UserGenerator)


def _replace(module: ModuleType, cls: type, **more: Any) -> None:
    """In a copy of the module, since the original class names itself in its calls of ``super``."""
    cls.__module__, cls.__qualname__ = module.__name__, cls.__name__
    copy = sys.modules[module.__name__] = ModuleType(module.__name__)
    vars(copy).update(vars(module), **{cls.__name__: cls}, **more)


_ADAPTERS: dict[str, Callable[[Any], None]] = {
    "rally_openstack": _adapt_package,
    "rally_openstack.common.credential": accounts.adapt_credential,
    "rally_openstack.common.osclients": accounts.adapt_osclients,
    "rally_openstack.task.cleanup.manager": seeking.adapt_manager,
    "rally_openstack.task.context": _adapt_context,
    "rally_openstack.task.contexts.keystone.users": _adapt_users,
    "rally_openstack.task.scenario": _adapt_scenario,
}


def adapt(module: ModuleType) -> None:
    if adapter := _ADAPTERS.get(module.__name__):
        adapter(module)
