"""The part of oslo.config that Rally plugins use, over our settings."""

import importlib
import logging
import string
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pacenote import settings
from pacenote._core import discovery, masking
from pacenote._core.preloading import before_load
from pacenote.compat.logging import is_debug
from pacenote.compat.option_kinds import (
    BoolOpt,
    DeprecatedOpt,
    DictOpt,
    FloatOpt,
    HostAddressOpt,
    HostDomainOpt,
    HostnameOpt,
    IntOpt,
    IPOpt,
    ListOpt,
    MultiOpt,
    MultiStrOpt,
    Opt,
    OptGroup,
    PortOpt,
    StrOpt,
    SubCommandOpt,
    URIOpt,
)
from pacenote.errors import PacenoteError, describe, suggest
from pacenote.settings import Key

__all__ = [
    "CONF",
    "BoolOpt",
    "ConfigFileValueError",
    "DeprecatedOpt",
    "DictOpt",
    "Error",
    "FloatOpt",
    "HostAddressOpt",
    "HostDomainOpt",
    "HostnameOpt",
    "IPOpt",
    "IntOpt",
    "ListOpt",
    "MultiOpt",
    "MultiStrOpt",
    "NoSuchGroupError",
    "NoSuchOptError",
    "Opt",
    "OptGroup",
    "PortOpt",
    "StrOpt",
    "SubCommandOpt",
    "TemplateSubstitutionError",
    "URIOpt",
    "register_opts",
    "set_defaults",
]

LOG = logging.getLogger(__name__)


class Error(PacenoteError):
    pass


class NoSuchOptError(Error, AttributeError):
    pass


class ConfigFileValueError(Error, ValueError):
    pass


class TemplateSubstitutionError(Error):
    pass


NoSuchGroupError = NoSuchOptError

Group = OptGroup | str | None

options: dict[Key, Opt] = {}
_groups: set[str] = set()
_defaults: dict[Key, Any] = {}
_overrides: dict[Key, Any] = {}

_DEBUG = {("DEFAULT", name): BoolOpt(name, default=False) for name in ("debug", "rally_debug")}
"""Plugins read these, but they are no settings of ours: they do not turn on our debug log."""


def _section(group: Group) -> str:
    name = getattr(group, "name", group) or "DEFAULT"
    return "DEFAULT" if str(name).upper() == "DEFAULT" else str(name).lower()


_listed: set[str] = set()


def register_opts(groups: Iterable[tuple[Group, Iterable[Opt]]]) -> None:
    for group, options in groups:
        CONF.register_opts(options, group)


def set_defaults(opts: Iterable[Opt], **defaults: Any) -> None:
    for opt in opts:
        opt.default = defaults.get(opt.dest, opt.default)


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


def known_keys() -> set[Key]:
    """Each key that a file may set, by what has been declared so far."""
    return {*settings.declared, *(name for key in options for name in _names(key))}


def _names(key: Key) -> list[Key]:
    """Those under which a file may set an option: its own, and then its former ones."""
    section, dest = key
    names = [key]
    for old in options[key].deprecated_opts if key in options else ():
        group, name = _section(old.group or section), old.name or dest
        names += [(group, name), (group, name.replace("-", "_"))]
    return list(dict.fromkeys((group, name.lower()) for group, name in names))


def written(key: Key) -> list[settings.Written]:
    """The texts that give an option its value, and where each stands."""
    multi = key in options and options[key].multi
    found = settings.written(_names(key), every=multi)
    return found if multi else found[-1:]


def _hide(opt: Opt, value: Any) -> None:
    if isinstance(value, dict):
        for name, item in value.items():
            settings.hide(str(name), str(item))
            _hide(opt, item)
    elif isinstance(value, list | tuple):
        for item in value:
            _hide(opt, item)
    elif value is not None and not isinstance(value, bool):
        settings.hide(opt.dest, str(value), opt.secret)


def _value(key: Key, opt: Opt, within: tuple[Key, ...]) -> Any:
    """:param within: the options whose values refer to this one"""
    found = [] if key in _overrides else written(key)
    given: list[tuple[Any, str]] = list(found)
    if not found:
        own = _overrides[key] if key in _overrides else _defaults.get(key, opt.default)
        if own is None:
            return None
        given = [(item, "Its plugin") for item in (own if opt.multi else [own])]
    ours = settings.declared.get(key)
    values = []
    for raw, source in given:
        _hide(opt, raw)
        where = f"{source}: [{key[0]}] {key[1]}"
        value = _substituted(raw, where, (*within, key))
        _hide(opt, value)
        if found and ours and not isinstance(ours.default, str):
            # Ours may take a fraction where Rally's option of that name is a whole number.
            values.append(ours.parse(value, source))
            continue
        try:
            values.append(opt.type(value))
        except (KeyError, TypeError, ValueError):
            message = f"{where} is {masking.mask(str(value))!r}."
            raise ConfigFileValueError(message, hint=f"Expected {opt.EXPECTED}.") from None
    _hide(opt, values)
    return values if opt.multi else values[0]


class _Template(string.Template):
    idpattern = r"[_a-z][._a-z0-9]*"


def _substituted(value: Any, where: str, within: tuple[Key, ...]) -> Any:
    """With the values of the options that it names as ``$name`` or ``${group.name}``."""
    if isinstance(value, list):
        return [_substituted(item, where, within) for item in value]
    if isinstance(value, dict):
        pairs = (_substituted(list(pair), where, within) for pair in value.items())
        return dict(pairs)
    if not isinstance(value, str) or "$" not in value:
        return value
    template, values = _Template(value.replace("\\$", "$$")), {}
    for name in template.get_identifiers():
        try:
            values[name] = _referred(name, within)
        except LookupError as error:
            # What follows a $ in a password is a part of the password.
            shown = "a name" if masking.mask(value) != value else f"${name}"
            raise TemplateSubstitutionError(
                f"{where} refers to {shown}, which {error}.", hint="Write $$ for a dollar sign."
            ) from None
    return template.safe_substitute(values)


def _referred(name: str, within: tuple[Key, ...]) -> Any:
    group, dot, rest = name.partition(".")
    for key in (_section(group), rest) if dot else (within[-1][0], name), ("DEFAULT", name):
        if key in within:
            raise LookupError("leads back to it")
        with suppress(NoSuchOptError):
            if not isinstance(value := _find(key, within), _Section):
                return "" if value is None else value
    raise LookupError("is not an option")


def _find(key: Key, within: tuple[Key, ...] = ()) -> Any:
    for declare in (declare_listed, discovery.load_everything):
        with suppress(NoSuchOptError):
            return _read(key, within)
        declare()
    return _read(key, within)


def _read(key: Key, within: tuple[Key, ...]) -> Any:
    section, name = key
    if key in options:
        return _value(key, options[key], within)
    if key in _overrides:
        return _overrides[key]
    if key in settings.declared:
        return settings.declared[key].get()
    if key in _DEBUG:
        return is_debug() or _value(key, _DEBUG[key], within)
    if section == "DEFAULT" and _section(name) in _sections():
        return _Section(_section(name))
    raise NoSuchOptError(
        f"There is no option {name!r} in the section [{section}].",
        hint=suggest(name, _Section(section)) or "Declare it with CONF.register_opts().",
    )


def _sections() -> set[str]:
    return {*_groups, *(section for section, _ in settings.declared)} - {"DEFAULT"}


class _Section(Mapping[str, Any]):
    def __init__(self, section: str) -> None:
        self._section = section

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Any:
        return _find((self._section, name))

    def __contains__(self, name: object) -> bool:
        key = (self._section, str(name))
        try:
            if key not in options:
                _find(key)
        except NoSuchOptError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        keys = dict.fromkeys([*options, *settings.declared])
        yield from (name for section, name in keys if section == self._section)
        if self._section == "DEFAULT":
            yield from sorted(_sections())

    def __len__(self) -> int:
        return sum(1 for _ in self)


class _Conf(_Section):
    def register_group(self, group: OptGroup) -> None:
        _groups.add(_section(group))

    def register_opt(self, opt: Opt, group: Group = None) -> None:
        key = (_section(group), opt.dest)
        options[key] = opt
        _groups.add(key[0])
        # Even if this process never reads it: a server or a worker may repeat it.
        _hide(opt, [text for text, _ in written(key)])

    def register_opts(self, opts: Iterable[Opt], group: Group = None) -> None:
        for opt in opts:
            self.register_opt(opt, group)

    def set_default(self, name: str, default: Any, group: Group = None) -> None:
        _defaults[_section(group), name] = default

    def clear_default(self, name: str, group: Group = None) -> None:
        _defaults.pop((_section(group), name), None)

    def set_override(self, name: str, override: Any, group: Group = None) -> None:
        """Holds in this process only; workers do not inherit it."""
        _overrides[_section(group), name] = override

    def clear_override(self, name: str, group: Group = None) -> None:
        _overrides.pop((_section(group), name), None)


CONF = _Conf("DEFAULT")
before_load(declare_listed)
