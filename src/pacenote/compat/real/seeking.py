"""rally-openstack's ``manager.cleanup``, which only logs what it fails to delete."""

import functools
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from pacenote import ledger
from pacenote._core.parallel import map_parallel
from pacenote.compat.common_utils import iterate_per_tenants, name_matches_object, retry
from pacenote.compat.real import managers
from pacenote.context import Context
from pacenote.errors import describe
from pacenote.openstack.connection.base_clients import BaseClients
from pacenote.openstack.context.by_name import Names
from pacenote.scenario import Scenario

_failures: ContextVar[list[str]] = ContextVar("failures")
"""Within ``cleanup``, where one manager's failure must not stop the others."""


def adapt_manager(module: Any) -> None:
    find, rallys = module.find_resource_managers, module.cleanup

    def find_resource_managers(*args: Any, **kwargs: Any) -> Any:
        managers.load_managers()
        return find(*args, **kwargs)

    @functools.wraps(rallys)
    def cleanup(*args: Any, **kwargs: Any) -> None:
        token = _failures.set(failures := list[str]())
        try:
            rallys(*args, **kwargs)
        finally:
            _failures.reset(token)
        managers.raise_any(failures)

    module.find_resource_managers, module.cleanup = find_resource_managers, cleanup
    module.SeekAndDestroy.exterminate = _exterminate


def _exterminate(seeker: Any) -> None:
    """What resists goes to the ledger, so that the rest of its context's cleanup still runs."""
    manager, owner, failures = seeker.manager_cls, _caller(), list[str]()

    def delete(found: Any) -> None:
        try:
            managers.delete(found)
        except Exception as error:
            if owner:
                _record(owner, found)
            else:
                failures.append(managers.refusal(found, error))

    for acting in _identities(seeker):
        try:
            listed = retry(3, managers.listing, manager, acting)
            meant = [each for each in listed if _meant(seeker, each)]
        except Exception as error:
            failures.append(f"Cannot list the {managers.label(manager)}: {describe(error)}")
        else:
            map_parallel(delete, meant, manager._threads)
    if (later := _failures.get(None)) is None:
        managers.raise_any(failures)
    else:
        later += failures


def _caller() -> Context | Scenario | None:
    """Rally's function is not told which plugin calls it."""
    selves = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(None))
    return next((each for each in selves if isinstance(each, Context | Scenario)), None)


def _identities(seeker: Any) -> Iterator[dict[str, Any]]:
    manager, users, admin = (
        seeker.manager_cls,
        seeker.users,
        seeker._get_cached_client(seeker.admin),
    )
    if admin and (manager._perform_for_admin_only or not users):
        yield {"admin": admin}
        return
    if manager._tenant_resource:
        users = [user for user, _ in iterate_per_tenants(users)]
    for user in users:
        clients = seeker._get_cached_client(user)
        yield {"admin": admin, "user": clients, "tenant_uuid": user["tenant_id"]}


def _meant(seeker: Any, found: Any) -> bool:
    if not isinstance(name := found.name(), str):
        return type(name).__name__ == "NoName"
    return name_matches_object(name, *seeker.resource_classes, task_id=seeker.task_id, exact=False)


def _record(owner: Context | Scenario, found: Any) -> None:
    credential, name = (found.user or found.admin).credential, found.name()
    owner.ledger.intend(
        "rally.resource@openstack",
        name if isinstance(name, str) else "",
        id=str(found.id()),
        place=credential.place,
        manager=_path(type(found)),
        admin=not found.user,
        temporary=False,  # emptying a project does not reach a plugin's own services
        **BaseClients(credential)("keystone").cleanup_data(),
    )


def _path(manager: Any) -> str:
    return f"{managers.label(manager)} ({manager.__qualname__})"


@ledger.configure(name="rally.resource", order=40, platform="openstack", hidden=True)
class Resisting(Names):
    """A resource that a plugin told a resource manager to delete, in vain."""

    def delete_as(self, entry: ledger.Entry, clients: BaseClients) -> None:
        known = [each for each in managers.every() if _path(each) == entry.data["manager"]]
        if not known:
            raise managers.not_loaded([entry.data["manager"]])
        acting = managers.acting_as(clients, self.accounts.admin(entry))
        listed = managers.listing(known[0], acting)
        managers.raise_any(managers.delete_each(e for e in listed if str(e.id()) == entry.id))
