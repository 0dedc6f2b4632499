"""The registry of services, and how each is found in a cloud's catalog."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

import msgspec

from pacenote import plugin
from pacenote.errors import PluginNotFound, suggest

A = TypeVar("A", bound=type)

# Plugins may require these by name although no API is registered for them, and use the SDK.
_TYPES_WITHOUT_API = {
    "ceilometer": ("metering",),
    "trove": ("database",),
}


class ServiceFacts(msgspec.Struct, frozen=True):
    """The arguments of :func:`configure`."""

    types: tuple[str, ...]
    root: str = ""
    microversions: str = ""
    creates_in: tuple[str, ...] = ()

    @property
    def major(self) -> str:
        return self.root.removeprefix("v").partition(".")[0]


@plugin.base()
class CloudService(plugin.Plugin):
    """A service's entry among the plugins. Its ``Api`` cannot be one, as both have a ``get``."""

    KIND = "OpenStack service"
    NAME_PATTERN = r"[^.]+"  # a dot ends it in the names of its kinds

    API: ClassVar[Any]
    FACTS: ClassVar[ServiceFacts]


def configure(
    name: str,
    *,
    types: Sequence[str],
    root: str = "",
    microversions: str = "",
    creates_in: Sequence[str] = (),
) -> Callable[[A], A]:
    """Register a service's API, which becomes ``clients.<name>``.

    The kinds called ``<name>.<noun>`` that its module defines or imports belong to it.

    :param types: those that a catalog may list it under, best first
    :param root: the version in its URLs, such as ``v2``, which some catalogs leave out
    :param microversions: its name in the OpenStack-API-Version header, if it has microversions
    :param creates_in: the other services in which it creates resources on a user's behalf
    """

    facts = ServiceFacts(tuple(as_list(types)), root, microversions, tuple(as_list(creates_in)))

    def decorate(api: A) -> A:
        members = {"API": api, "FACTS": facts, "__module__": api.__module__, "__doc__": api.__doc__}
        plugin.configure(name, "openstack")(type(api.__name__, (CloudService,), members))
        _find.cache_clear()
        return api

    return decorate


def as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@functools.cache
def _find(name: str) -> type[CloudService] | None:
    try:
        return CloudService.get(name, "openstack")
    except PluginNotFound:
        return None


def api_class(name: str) -> Any:
    """The class that is registered for a service, or None. Its module is imported on demand."""
    service = _find(name)
    return service.API if service else None


def registered() -> list[str]:
    """The names of the services that have an API."""
    return [cls.get_name() for cls in CloudService.get_all("openstack")]


def known() -> list[str]:
    """The registered services, and the others whose catalog types are known."""
    return sorted({*registered(), *_TYPES_WITHOUT_API})


def meant_instead(name: str) -> str:
    """A hint if the name is a known service's type or a slip, so that it would choose nothing."""
    if _find(name) or name in _TYPES_WITHOUT_API:
        return ""
    for each in known():
        if name in facts_of(each).types:
            return f"Call it {each!r}."
    return suggest(name, known(), likeness=0.75)


def facts_of(name: str) -> ServiceFacts:
    """A name that is not known is taken as a type of the catalog."""
    if service := _find("cinder" if name == "cinderv3" else name):  # Rally's other name for it
        return service.FACTS
    return ServiceFacts(_TYPES_WITHOUT_API.get(name, (name,)))
