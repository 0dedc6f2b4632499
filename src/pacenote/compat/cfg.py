"""The part of oslo.config that Rally plugins use, over our settings."""

import importlib
import logging
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, ClassVar

from pacenote import settings
from pacenote._core import discovery
from pacenote._core.preloading import before_load
from pacenote.errors import PacenoteError, describe, suggest

__all__ = [
    "CONF",
    "BoolOpt",
    "DictOpt",
    "FloatOpt",
    "HostAddressOpt",
    "HostnameOpt",
    "IPOpt",
    "IntOpt",
    "ListOpt",
    "NoSuchOptError",
    "Opt",
    "OptGroup",
    "PortOpt",
    "StrOpt",
    "URIOpt",
    "register_opts",
]

LOG = logging.getLogger(__name__)


class NoSuchOptError(PacenoteError, AttributeError):
    pass


class Opt:
    """An option. Keywords other than these are accepted and have no effect."""

    _EXAMPLE: ClassVar[Any] = ""
    """Gives the setting its type."""

    def __init__(self, name: str, default: Any = None, help: str = "", **ignored: Any) -> None:
        self.name, self.default, self.help = name, default, help
        self.dest = name.replace("-", "_")

    def _parse(self, value: Any) -> Any:
        return value

    def _value_in(self, group: str) -> Any:
        # oslo.config's defaults may be None, so the setting only reads what is written.
        if (group, self.dest) not in settings.values():
            return self.default
        ours = settings.declared.get((group, self.dest))
        setting = ours or settings.Setting(group, self.dest, self._EXAMPLE, self.help)
        return self._parse(setting.get())


class StrOpt(Opt):
    pass


class BoolOpt(Opt):
    _EXAMPLE = False


class IntOpt(Opt):
    _EXAMPLE = 0


class FloatOpt(Opt):
    _EXAMPLE = 0.0


class ListOpt(Opt):
    def _parse(self, value: Any) -> Any:
        return [item.strip() for item in str(value).split(",") if item.strip()]


class DictOpt(ListOpt):
    def _parse(self, value: Any) -> Any:
        pairs = (item.partition(":") for item in super()._parse(value))
        return {key.strip(): item.strip() for key, _, item in pairs}


PortOpt = IntOpt
HostAddressOpt = HostnameOpt = IPOpt = URIOpt = StrOpt


class OptGroup:
    def __init__(self, name: str, title: str = "", help: str = "", **ignored: Any) -> None:
        self.name, self.title, self.help = name, title, help


Group = OptGroup | str | None

_options: dict[tuple[str, str], Opt] = {}
_overrides: dict[tuple[str, str], Any] = {}


def _section(group: Group) -> str:
    name = getattr(group, "name", group) or "DEFAULT"
    return "DEFAULT" if str(name).upper() == "DEFAULT" else str(name).lower()


_listed: set[str] = set()


def register_opts(groups: Iterable[tuple[Group, Iterable[Opt]]]) -> None:
    for group, options in groups:
        CONF.register_opts(options, group)


def declare_listed() -> None:
    """Those that the ``options`` entry points of packages list. Rally's own wait for its import."""
    for entry in discovery.entry_points().select(group="rally_plugins", name="options"):
        package = entry.module.partition(".")[0]
        if entry.value in _listed or (package in discovery.LENDERS and package not in sys.modules):
            continue
        _listed.add(entry.value)  # first, since its module may read an option
        try:
            listed = getattr(importlib.import_module(entry.module), entry.attr or "list_opts")()
            register_opts(listed.items() if isinstance(listed, Mapping) else listed)
        except Exception as error:
            LOG.warning("Cannot read the options of %s: %s", entry.value, describe(error))


def declare_everything() -> None:
    """Options are declared by the entry points of packages, and by plugin modules."""
    declare_listed()
    discovery.load_everything()


def known_keys() -> set[tuple[str, str]]:
    """The section and name of each option and setting that has been declared so far."""
    return {*_options, *settings.declared}


class _Section:
    def __init__(self, section: str) -> None:
        self._section = section

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        for declare in (declare_listed, discovery.load_everything):
            with suppress(NoSuchOptError):
                return self._read(name)
            declare()
        return self._read(name)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __contains__(self, name: str) -> bool:
        return hasattr(self, name)

    def _read(self, name: str) -> Any:
        key = (self._section, name)
        if key in _overrides:
            return _overrides[key]
        if key in _options:
            return _options[key]._value_in(self._section)
        if key in settings.declared:
            return settings.declared[key].get()
        known = known_keys()
        if self._section == "DEFAULT" and any(section == name for section, _ in known):
            return _Section(name)
        raise NoSuchOptError(
            f"There is no option {name!r} in the section [{self._section}].",
            hint=suggest(name, (each for section, each in known if section == self._section))
            or "Declare it with CONF.register_opts().",
        )


class _Conf(_Section):
    def register_group(self, group: OptGroup) -> None:
        """A group exists as soon as it has an option."""

    def register_opt(self, opt: Opt, group: Group = None) -> None:
        _options[_section(group), opt.dest] = opt

    def register_opts(self, opts: Iterable[Opt], group: Group = None) -> None:
        for opt in opts:
            self.register_opt(opt, group)

    def set_override(self, name: str, override: Any, group: Group = None) -> None:
        """Holds in this process only; workers do not inherit it."""
        _overrides[_section(group), name] = override

    def clear_override(self, name: str, group: Group = None) -> None:
        _overrides.pop((_section(group), name), None)


CONF = _Conf("DEFAULT")
before_load(declare_listed)
