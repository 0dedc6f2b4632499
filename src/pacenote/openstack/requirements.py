"""What a plugin declares about its use of the cloud, and what follows for a whole workload."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast

from pacenote import plugin, validation
from pacenote.context import Context
from pacenote.errors import PluginError
from pacenote.scenario import Scenario
from pacenote.types import ResourceType

from .connection import catalog
from .connection.catalog import as_list
from .connection.credentials import context_config

P = TypeVar("P", bound="type[plugin.Plugin]")

_CLIENTS_ONLY = "_openstack_clients_only"


def declare(cls: P, services: Sequence[str], admin: bool, clients_only: bool) -> P:
    if services:
        validation.add("required_services", services=services)(cls)
    if admin:
        validation.add("required_platform", platform="openstack", admin=True)(cls)
    setattr(cls, _CLIENTS_ONLY, clients_only)
    return cls


def is_clients_only(cls: type) -> bool:
    """Whether that very class was declared so. A parent cannot speak for a subclass's code."""
    return bool(vars(cls).get(_CLIENTS_ONLY))


def loaded(base: P) -> Iterator[P]:
    """The registered subclasses, of the modules that have been imported so far."""
    for child in base.__subclasses__():
        with contextlib.suppress(PluginError):
            child.get_fullname()  # raises for a class that is not registered
            yield cast(P, child)
        yield from loaded(cast(P, child))


def may_bypass_ledger(context: Mapping[str, Any]) -> bool:
    """Whether a plugin that gets the users' credentials may create things in any service."""
    # The context does not say which resource types the workload uses, so all loaded ones count.
    online = (cls for cls in loaded(ResourceType) if not cls.LOCAL)
    return not all(map(is_clients_only, (*_plugins(context), *online)))


def services_used(context: Mapping[str, Any]) -> list[str]:
    """Those that the workload's plugins require, and those that they in turn create things in."""
    return services_of(_plugins(context))


def services_of(plugins: Iterable[type[plugin.Plugin]]) -> list[str]:
    required = _required(plugins)
    return sorted(required.union(*(catalog.facts_of(name).creates_in for name in required)))


def services_beyond_ledger(context: Mapping[str, Any]) -> list[str]:
    """Those in which the workload is known beforehand to make things that the ledger lacks.

    That is Neutron, with its default security group, and whatever a plugin requires that is not
    ``clients_only``.
    """
    plugins = _plugins(context)
    others = [cls for cls in plugins if not is_clients_only(cls)]
    neutron = {"neutron"} & {*_required(plugins), *services_of(others)}
    return sorted(_required(others) | neutron)


def services_holding(context: Mapping[str, Any]) -> list[str]:
    """Those in which the workload's projects may hold something once their stacks are gone."""
    required = _required(_plugins(context))
    more = (
        ("neutron",) if name == "heat" else catalog.facts_of(name).creates_in for name in required
    )
    return sorted(required.union(*more))


def services_limited(context: Mapping[str, Any]) -> list[str]:
    """Those in which the workload changes its projects' quotas."""
    quotas = context_config(context, "quotas") or {}
    if "$resource" in quotas:  # the whole config is yet to be resolved, and may name any of them
        return ["cinder", "neutron", "nova"]
    changed = context_config(context, "restore_quotas")
    return sorted({name for name in quotas if quotas[name]} | ({changed} if changed else set()))


def scenarios_of(context: Mapping[str, Any]) -> list[type[Scenario]]:
    """The workload's scenario, or those of its mix."""
    names = context.get("scenario_names") or [context["scenario_name"]]
    return [Scenario.get(name, allow_hidden=True) for name in names]


def _plugins(context: Mapping[str, Any]) -> list[type[plugin.Plugin]]:
    return [
        *scenarios_of(context),
        *(Context.get(name, allow_hidden=True) for name in context["config"]),
    ]


def _required(plugins: Iterable[type[plugin.Plugin]]) -> set[str]:
    return {
        name
        for cls in plugins
        for validator, args, options in validation.validators_of(cls)
        if validator in ("required_services", "required_services@openstack")
        for names in (*args, options.get("services", ()))
        for name in as_list(names)
    }
