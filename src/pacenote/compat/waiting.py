"""What plugins use of ``rally.task.utils``: polling an object of some client library."""

import functools
import traceback
from collections.abc import Callable, Collection, Mapping
from typing import Any

from pacenote import waiting
from pacenote.compat import exceptions

__all__ = [
    "format_exc",
    "get_from_manager",
    "get_status",
    "manager_list_size",
    "resource_is",
    "wait_for",
    "wait_for_delete",
    "wait_for_status",
    "wait_is_ready",
]

Update = Callable[..., Any]


def _field(resource: Any, name: str) -> Any:
    found = getattr(resource, name, None)
    return resource.get(name) if found is None and isinstance(resource, Mapping) else found


def get_status(resource: Any, status_attr: str = "status") -> str:
    """In upper case, or "NONE"."""
    found = [getattr(resource, name, None) for name in ("stack_status", "state")]
    found.append(_field(resource, status_attr))
    return next((status for status in found if isinstance(status, str)), "none").upper()


class resource_is:
    """A test for ``wait_is_ready``."""

    def __init__(self, desired_status: str, status_getter: Update | None = None) -> None:
        self.desired_status, self.status_getter = desired_status, status_getter or get_status

    def __call__(self, resource: Any) -> bool:
        return bool(self.status_getter(resource) == self.desired_status.upper())

    def __str__(self) -> str:
        return self.desired_status


def get_from_manager(error_statuses: Collection[str] | None = None) -> Update:
    """An ``update_resource`` for objects that have a ``manager``, as those of novaclient do."""
    failed = _statuses(error_statuses or ["error"])

    def update(resource: Any, id_attr: str = "id") -> Any:
        try:
            fresh = resource.manager.get(getattr(resource, id_attr))
        except Exception as error:
            if 404 in (getattr(error, "code", None), getattr(error, "http_status", None)):
                raise exceptions.GetResourceNotFound(resource=resource) from error
            raise exceptions.GetResourceFailure(resource=resource, err=error) from error
        if get_status(fresh) in ("DELETED", "DELETE_COMPLETE"):
            raise exceptions.GetResourceNotFound(resource=fresh)
        _refuse_if_failed(fresh, get_status(fresh), failed)
        return fresh

    return update


def manager_list_size(sizes: Collection[int]) -> Callable[[Any], bool]:
    return lambda manager: len(manager.list()) in sizes


def wait_for_status(
    resource: Any,
    ready_statuses: Collection[str],
    failure_statuses: Collection[str] | None = ("error",),
    status_attr: str = "status",
    update_resource: Update | None = None,
    timeout: float = 60,
    check_interval: float = 1,
    check_deletion: bool = False,
    id_attr: str = "id",
) -> Any:
    """The resource, once it is ready; None if it is gone and ``check_deletion`` allows that."""
    ready, failed = _statuses(ready_statuses), _statuses(failure_statuses)
    if not ready or ready & failed or update_resource is None:
        raise ValueError(
            "Waiting needs update_resource, and ready_statuses that are no failure_statuses."
        )
    if id_attr != "id":
        update_resource = functools.partial(update_resource, id_attr=id_attr)

    def is_ready(fresh: Any) -> bool:
        status = get_status(fresh, status_attr)
        _refuse_if_failed(fresh, status, failed)
        return status in ready

    goal = " or ".join(sorted(ready))
    try:
        return _poll(
            resource, is_ready, update_resource, timeout, check_interval, goal, status_attr
        )
    except exceptions.GetResourceNotFound:
        if not check_deletion:
            raise
        return None


def wait_is_ready(
    resource: Any,
    is_ready: Callable[[Any], bool],
    update_resource: Update | None = None,
    timeout: float = 60,
    check_interval: float = 1,
) -> Any:
    return _poll(resource, is_ready, update_resource, timeout, check_interval, str(is_ready))


def wait_for(
    resource: Any,
    is_ready: Callable[[Any], bool] | None = None,
    ready_statuses: Collection[str] = (),
    failure_statuses: Collection[str] | None = None,
    status_attr: str = "status",
    update_resource: Update | None = None,
    timeout: float = 60,
    check_interval: float = 1,
    id_attr: str = "id",
) -> Any:
    polling = (update_resource, timeout, check_interval)
    if is_ready is not None:
        return wait_is_ready(resource, is_ready, *polling)
    return wait_for_status(
        resource, ready_statuses, failure_statuses, status_attr, *polling, id_attr=id_attr
    )


def wait_for_delete(
    resource: Any, update_resource: Update, timeout: float = 60, check_interval: float = 1
) -> None:
    wait_for_status(
        resource, ["deleted"], (), "status", update_resource, timeout, check_interval, True
    )


def format_exc(exc: BaseException) -> list[str]:
    return [type(exc).__name__, str(exc), "".join(traceback.format_exception(exc))]


def _statuses(given: Collection[str] | None) -> set[str]:
    return {status.upper() for status in ([given] if isinstance(given, str) else given or ())}


def _refuse_if_failed(resource: Any, status: str, failed: set[str]) -> None:
    if status in failed:
        fault = _field(resource, "fault") or "it gives no reason"
        raise exceptions.GetResourceErrorStatus(resource=resource, status=status, fault=fault)


def _poll(
    resource: Any,
    is_ready: Callable[[Any], bool],
    update: Update | None,
    timeout: float,
    interval: float,
    goal: str,
    status_attr: str = "status",
) -> Any:
    for saw in waiting.polls(timeout, interval=interval, goal=goal):
        resource = update(resource) if update else resource
        if isinstance(status := _field(resource, status_attr), str):
            saw(status.upper())
        if is_ready(resource):
            return resource
    raise exceptions.TimeoutException(
        timeout=timeout,
        desired_status=goal,
        resource_type=type(resource).__name__,
        resource_name=_field(resource, "name") or "without a name",
        resource_id=_field(resource, "id") or "no id",
        resource_status=get_status(resource, status_attr),
    )
