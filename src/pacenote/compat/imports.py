"""Leads Rally's import paths to our own modules."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pacenote.errors import suggest

MODULES = {
    "rally.common.broker": "pacenote.compat.broker",
    "rally.common.cfg": "pacenote.compat.cfg",
    "rally.common.logging": "pacenote.compat.logging",
    "rally.common.plugin.plugin": "pacenote.plugin",
    "rally.common.utils": "pacenote.compat.common_utils",
    "rally.common.validation": "pacenote.validation",
    "rally.consts": "pacenote.compat.consts",
    "rally.env.platform": "pacenote.platform",
    "rally.exceptions": "pacenote.compat.exceptions",
    "rally.task.atomic": "pacenote.atomic",
    "rally.task.context": "pacenote.context",
    "rally.task.exporter": "pacenote.exporter",
    "rally.task.hook": "pacenote.hook",
    "rally.task.runner": "pacenote.runner",
    "rally.task.scenario": "pacenote.scenario",
    "rally.task.sla": "pacenote.sla",
    "rally.task.types": "pacenote.types",
    "rally.task.utils": "pacenote.compat.waiting",
    "rally.task.validation": "pacenote.validation",
    "rally.utils.typeutils": "pacenote.typeutils",
    "rally_openstack.common.consts": "pacenote.compat.consts",
    "rally_openstack.consts": "pacenote.compat.consts",
    "rally_openstack.scenario": "pacenote.openstack.scenario",
    "rally_openstack.task.context": "pacenote.openstack.context",
    "rally_openstack.task.scenario": "pacenote.openstack.scenario",
    "rally_openstack.task.types": "pacenote.openstack.types",
    "rally_openstack.types": "pacenote.openstack.types",
}

# By a part of the path that is missing. The first that matches is given.
_ADVICE = {
    "cleanup": "Record what the plugin creates with self.ledger, which deletes it.",
    "osclients": "Use self.clients and self.admin_clients; their .sdk is an openstacksdk client.",
    "sshutils": "Use an SSH library, such as Paramiko, directly.",
    "rally.plugins": "Find a built-in plugin by its name, as in Scenario.get('Dummy.dummy'). "
    "OpenStackScenario is in rally_openstack.task.scenario.",
    "rally_openstack": "Inherit from OpenStackScenario, OpenStackContext or OpenStackResourceType, "
    "and call the cloud through self.clients, whose .sdk is an openstacksdk client.",
}

_PACKAGES = {name.rsplit(".", n)[0] for name in MODULES for n in range(1, name.count(".") + 1)}


class _Alias(ModuleType):
    """Stands under Rally's name and reads from our module, which the import system never sees."""

    def __getattr__(self, name: str) -> Any:
        if self.__name__ in MODULES and (name == "__all__" or not name.startswith("__")):
            target = importlib.import_module(MODULES[self.__name__])
            if name == "__all__":
                return _names_in(self.__name__)
            if hasattr(target, name):
                return getattr(target, name)
        if name.startswith("__"):
            raise AttributeError(name)
        raise AttributeError(_explain(f"{self.__name__}.{name}"), name=name)

    def __dir__(self) -> list[str]:
        return _names_in(self.__name__)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not _is_rallys(name):
            return None
        if name not in MODULES and name not in _PACKAGES:
            # With a ``name``, ``from ... import`` would replace the message with its own.
            raise ModuleNotFoundError(_explain(name))
        # As a package, so that ``from alias import missing`` also ends up here.
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Alias(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in MODULES:
            importlib.import_module(MODULES[module.__name__])


_FINDER = _Finder()


def install() -> None:
    """From now on Rally's import paths lead to our modules, even if Rally is installed."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
        for name in list(filter(_is_rallys, sys.modules)):
            del sys.modules[name]


def _is_rallys(name: str) -> bool:
    return name.partition(".")[0] in ("rally", "rally_openstack")


def _names_in(module: str) -> list[str]:
    if module in MODULES:
        target = importlib.import_module(MODULES[module])
        return list(getattr(target, "__all__", None) or (n for n in vars(target) if n[0] != "_"))
    paths = (path.rpartition(".") for path in (*MODULES, *_PACKAGES))
    return sorted(name for parent, _, name in paths if parent == module)


def _explain(missing: str) -> str:
    parent, _, name = missing.rpartition(".")
    known = _names_in(parent)
    advice = next((text for part, text in _ADVICE.items() if part in missing), "")
    others = suggest(name, known) or f"{parent} has {', '.join(known)}."
    return f"Pacenote does not provide {missing}. {advice or others}"
