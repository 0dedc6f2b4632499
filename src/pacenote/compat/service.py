"""``rally.task.service``: a layer over a client library, which times actions for its plugin."""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from pacenote.atomic import Action
from pacenote.compat.discover import itersubclasses
from pacenote.errors import RallyException

__all__ = [
    "Service",
    "UnifiedService",
    "compat_layer",
    "make_resource_cls",
    "service",
    "should_be_overridden",
]

S = TypeVar("S", bound="type[Service]")
F = TypeVar("F", bound=Callable[..., Any])


class Service:
    """Its timed methods add to ``atomic_inst``, the list of the plugin's own actions."""

    _meta: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._meta = {}
        inherited = (name for name in dir(cls) if name not in vars(cls))
        if missing := [name for name in inherited if hasattr(getattr(cls, name), "require_impl")]:
            raise RallyException(f"{cls.__name__} has to define {', '.join(missing)}.")

    def __init__(
        self,
        clients: Any,
        name_generator: Callable[[], str] | None = None,
        atomic_inst: list[Action] | None = None,
    ) -> None:
        self._clients, self._name_generator = clients, name_generator
        self._atomic_actions = [] if atomic_inst is None else atomic_inst
        self.version = self._meta.get("version")

    @classmethod
    def _meta_get(cls, key: str, default: Any = None) -> Any:
        return cls._meta.get(key, default)

    @classmethod
    def _meta_is_inited(cls, raise_exc: bool = True) -> bool:
        return bool(cls._meta)

    def generate_random_name(self) -> str:
        if self._name_generator is None:
            raise RallyException(f"{type(self).__name__} was given no name_generator.")
        return self._name_generator()


class UnifiedService(Service):
    """One interface over the versions of a service. ``_impl`` is that of the version in use."""

    def __init__(
        self,
        clients: Any,
        name_generator: Callable[[], str] | None = None,
        atomic_inst: list[Action] | None = None,
    ) -> None:
        super().__init__(clients, name_generator, atomic_inst)
        chosen = self._meta.get("impl") or self.discover_impl()[0]
        if chosen is None:
            raise RallyException(f"No version of {type(self).__name__} fits the clients.")
        self._impl = chosen(clients, name_generator, self._atomic_actions)
        self.version = self._impl.version

    def discover_impl(self) -> tuple[Any, dict[Any, Any]]:
        """The first layer that fits the clients, and each layer with the class that it wraps."""
        _import_package(getattr(sys.modules.get(type(self).__module__), "__package__", None))
        found = itersubclasses(type(self))
        layers = {cls: cls._meta["impl"] for cls in found if "impl" in cls._meta}
        names = {each._meta["name"] for each in layers.values()}
        if len(names) > 1:  # several services do the job, and the system may lack some
            names &= set(self._clients.services().values())
        present = (cls for cls, wrapped in layers.items() if wrapped._meta["name"] in names)
        return next((cls for cls in present if cls.is_applicable(self._clients)), None), layers

    @classmethod
    def is_applicable(cls, clients: Any) -> bool:
        facts = cls._meta.get("impl", cls)._meta
        return bool(
            facts and getattr(clients, facts["client_name"]).choose_version() == facts["version"]
        )


@functools.cache
def _import_package(name: str | None) -> None:
    """Rally imports every module at its start, so nothing imports a service's versions."""
    if name:
        for module in pkgutil.walk_packages(sys.modules[name].__path__, f"{name}."):
            importlib.import_module(module.name)


def service(
    service_name: str, service_type: str, version: object, client_name: str | None = None
) -> Callable[[S], S]:
    """Mark a class as one version of a service."""
    return _marking(
        name=service_name.lower(),
        type=service_type.lower(),
        version=str(version),
        client_name=client_name or service_name,
    )


def compat_layer(original_impl: type[Service]) -> Callable[[S], S]:
    """Mark a ``UnifiedService`` as the layer over that version."""
    return _marking(impl=original_impl)


def _marking(**facts: Any) -> Callable[[S], S]:
    def decorate(cls: S) -> S:
        cls._meta = facts
        return cls

    return decorate


def should_be_overridden(func: F) -> F:
    vars(func)["require_impl"] = True
    return func


class _Record:
    _fields: ClassVar[Sequence[str]]
    _id_property: ClassVar[str]

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name, None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self[self._id_property] == other[self._id_property]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} id={self[self._id_property]}>"

    def _as_dict(self) -> dict[str, Any]:
        return {name: self[name] for name in self._fields}


def make_resource_cls(name: str, properties: Sequence[str], id_property: str = "id") -> type:
    """A class of records, whose fields are both attributes and keys."""
    key = id_property if id_property in properties else properties[0]
    return type(name.title(), (_Record,), {"_fields": properties, "_id_property": key})
