"""Leads Rally's import paths to our own modules, and the rest of them to an installed Rally.

The paths of Rally's plugin API always lead to ours, so that every plugin runs on our engine. Those
of rally-openstack lead to ours only where it is not installed.
"""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from pacenote._core.discovery import LENDERS
from pacenote.errors import suggest

MODULES = {
    "rally.common.broker": "pacenote.compat.broker",
    "rally.common.cfg": "pacenote.compat.cfg",
    "rally.common.logging": "pacenote.compat.logging",
    "rally.common.opts": "pacenote.compat.cfg",
    "rally.common.plugin.discover": "pacenote.compat.discover",
    "rally.common.plugin.plugin": "pacenote.plugin",
    "rally.common.utils": "pacenote.compat.common_utils",
    "rally.common.validation": "pacenote.compat.platform_validation",
    "rally.common.version": "pacenote.compat.version",
    "rally.consts": "pacenote.compat.consts",
    "rally.env.platform": "pacenote.platform",
    "rally.exceptions": "pacenote.compat.exceptions",
    "rally.plugins": "pacenote.compat.discover",
    "rally.task.atomic": "pacenote.atomic",
    "rally.task.context": "pacenote.context",
    "rally.task.exporter": "pacenote.exporter",
    "rally.task.hook": "pacenote.hook",
    "rally.task.runner": "pacenote.compat.nested",
    "rally.task.scenario": "pacenote.scenario",
    "rally.task.service": "pacenote.compat.service",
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

_HELPERS = ("rally.common.utils", "rally.consts", "rally.task.atomic", "rally.task.utils")
"""What ours lack of these is taken from an installed Rally, since it involves no engine."""

_OWN_ENGINE = ("rally.api", "rally.cli", "rally.common.db", "rally.task.engine")

_ADAPTERS = "pacenote.compat.real.adapters"
_PACKAGES = {name.rsplit(".", n)[0] for name in MODULES for n in range(1, name.count(".") + 1)}

_real: dict[str, ModuleSpec | None] = {}


class _Alias(ModuleType):
    """Stands under Rally's name and reads from our module, which the import system never sees."""

    def __getattr__(self, name: str) -> Any:
        module = self.__name__
        if module in MODULES and name == "__all__":
            return _names_in(module)
        if name.startswith("__") and not (module in MODULES and name in _names_in(module)):
            raise AttributeError(name)
        if module in MODULES and hasattr(target := importlib.import_module(MODULES[module]), name):
            return getattr(target, name)
        if module in _HELPERS and _real[module] and hasattr(_real_helpers(module), name):
            return getattr(_real_helpers(module), name)
        raise AttributeError(_explain(f"{module}.{name}"), name=name)

    def __dir__(self) -> list[str]:
        return _names_in(self.__name__)


class _Adapted(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        importlib.import_module(_ADAPTERS).adapt(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not _is_rallys(name):
            return None
        if name in _OWN_ENGINE:
            raise ImportError(
                f"{name} belongs to Rally's own engine and database, which Pacenote replaces. "
                "pacenote.api runs tasks and reads their results."
            )
        # An editable installation has a finder of its own for the top package.
        finders: Any = [each for each in sys.meta_path if each is not self]
        specs = (each.find_spec(name, path) for each in ([PathFinder] if "." in name else finders))
        real = _real[name] = next(filter(None, specs), None)
        is_whole = name.startswith("rally_openstack") and _real["rally_openstack"]
        if (name in MODULES or name in _PACKAGES) and not is_whole:
            # As a package, so that ``from alias import missing`` also ends up here.
            spec = ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
            spec.submodule_search_locations = list((real and real.submodule_search_locations) or ())
            return spec
        if real is None and not is_whole:
            # With a ``name``, ``from ... import`` would replace the message with its own.
            raise ModuleNotFoundError(_explain(name))
        if real and is_whole and isinstance(real.loader, SourceFileLoader):
            real.loader = _Adapted(name, real.loader.path)
        return real

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Alias(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in MODULES:
            importlib.import_module(MODULES[module.__name__])


_FINDER = _Finder()


def install() -> None:
    """From now on Rally's import paths lead through here."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
        for name in list(filter(_is_rallys, sys.modules)):
            del sys.modules[name]


def _is_rallys(name: str) -> bool:
    return name.partition(".")[0] in LENDERS


def _names_in(module: str) -> list[str]:
    if module in MODULES:
        target = importlib.import_module(MODULES[module])
        return list(getattr(target, "__all__", None) or (n for n in vars(target) if n[0] != "_"))
    paths = (path.rpartition(".") for path in (*MODULES, *_PACKAGES))
    return sorted(name for parent, _, name in paths if parent == module)


@functools.cache
def _real_helpers(name: str) -> ModuleType:
    spec: Any = _real[name]
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _explain(missing: str) -> str:
    parent, _, name = missing.rpartition(".")
    package = missing.partition(".")[0]
    # Most of rally-openstack is not among ours, so a name that is near one is rarely a slip.
    nearest = suggest(name, _names_in(parent)) if package == "rally" else ""
    needed = "rally" if package == "rally" else "rally rally-openstack"
    install = f"To use Rally's own, run 'pip install {needed}' where Pacenote is installed."
    # Installing Rally adds names to the helpers, and modules below rally.plugins.
    if package == "rally" and parent in MODULES and parent not in (*_HELPERS, "rally.plugins"):
        advice = f"Its own {parent} is used even where Rally is installed, so change the plugin."
    else:
        advice = "" if _real.get(package) else install
    parts = (f"Pacenote does not provide {missing}.", nearest, advice)
    return " ".join(filter(None, parts))
