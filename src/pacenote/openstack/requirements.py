"""What a plugin needs of the cloud, and which services a whole workload may touch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pacenote import plugin, validation
from pacenote.context import Context
from pacenote.openstack.credentials import context_config
from pacenote.openstack.services import service
from pacenote.scenario import Scenario

P = TypeVar("P", bound="type[plugin.Plugin]")


def requires(cls: P, services: Sequence[str], admin: bool) -> P:
    if services:
        validation.add("required_services", services=services)(cls)
    if admin:
        validation.add("required_platform", platform="openstack", admin=True)(cls)
    return cls


def services_used(context: Mapping[str, Any]) -> list[str]:
    """Those that the workload's plugins require, and those that they in turn create things in."""
    return services_of(_plugins(context))


def services_of(plugins: Iterable[type[plugin.Plugin]]) -> list[str]:
    required = _declared(plugins)
    return sorted(required.union(*(service(name).reaches for name in required)))


def services_beyond_ledger(context: Mapping[str, Any]) -> list[str]:
    """Those in which the workload is known beforehand to make things that the ledger lacks.

    That is Neutron, with its default security group, and whatever others' plugins require.
    """
    plugins = _plugins(context)
    foreign = [cls for cls in plugins if is_foreign(cls)]
    neutron = {"neutron"} & {*_declared(plugins), *services_of(foreign)}
    return sorted(_declared(foreign) | neutron)


def services_holding(context: Mapping[str, Any]) -> list[str]:
    """Those in which the workload's projects may hold something once their stacks are gone."""
    declared = _declared(_plugins(context))
    reached = (("neutron",) if name == "heat" else service(name).reaches for name in declared)
    return sorted(declared.union(*reached))


def services_limited(context: Mapping[str, Any]) -> list[str]:
    """Those in which the workload changes its projects' quotas."""
    quotas = context_config(context["config"], "quotas") or {}
    changed = context_config(context["config"], "restore_quotas")
    return sorted({name for name in quotas if quotas[name]} | ({changed} if changed else set()))


def _plugins(context: Mapping[str, Any]) -> list[type[plugin.Plugin]]:
    return [
        Scenario.get(context["scenario_name"], allow_hidden=True),
        *(Context.get(name, allow_hidden=True) for name in context["config"]),
    ]


def _declared(plugins: Iterable[type[plugin.Plugin]]) -> set[str]:
    return {
        name
        for cls in plugins
        for validator, _, options in validation.validators_of(cls)
        if validator == "required_services"
        for name in listed(options.get("services", ()))
    }


def foreign_plugins_loaded() -> bool:
    """Whether code that is not ours may act on the cloud, in ways that it does not declare."""
    return any(map(is_foreign, _descendants(plugin.Plugin)))


def has_foreign_context(context: Mapping[str, Any]) -> bool:
    return any(is_foreign(Context.get(name, allow_hidden=True)) for name in context["config"])


def listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def is_foreign(cls: type[plugin.Plugin]) -> bool:
    return not cls.__module__.startswith("pacenote.")


def _descendants(cls: type[plugin.Plugin]) -> Iterator[type[plugin.Plugin]]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
