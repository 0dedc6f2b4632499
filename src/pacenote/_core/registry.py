"""Every configured plugin class, and the rules that pick one for a name."""

import functools
import logging
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase

import msgspec

from pacenote._core import discovery
from pacenote.errors import PluginError, PluginNotFound, suggest

LOG = logging.getLogger(__name__)

Preference = Iterable[str | Collection[str]]

_KINDS = {
    "context": "context",
    "runner": "runner",
    "scenario": "scenario",
    "types": "resource type",
    "validation": "validator",
}
"""What the ``configure`` of a module of that name declares. Any other may declare anything."""


class Registration(msgspec.Struct, frozen=True):
    plugin: type
    base: type
    name: str
    platform: str
    hidden: bool
    file: str

    @property
    def replaceable(self) -> bool:
        return discovery.is_replaceable(self.plugin.__module__)

    @property
    def borrowed(self) -> bool:
        return self.plugin.__module__.partition(".")[0] in discovery.LENDERS

    @property
    def fullname(self) -> str:
        return f"{self.name}@{self.platform}"


class NotProvided(msgspec.Struct, frozen=True):
    """Names that users may know from elsewhere, and that a package does not provide."""

    base: type
    patterns: tuple[str, ...]
    reason: str


_by_name: defaultdict[str, list[Registration]] = defaultdict(list)
not_provided: list[NotProvided] = []


def register(plugin: type, base: type, name: str, platform: str, hidden: bool) -> Registration:
    file = getattr(sys.modules.get(plugin.__module__), "__file__", None) or plugin.__module__
    new = Registration(plugin, base, name, platform, hidden, file)
    for old in _working(name, base):
        if (old.base, old.platform) != (base, platform) or old.replaceable != new.replaceable:
            continue
        if old.borrowed != new.borrowed:
            continue
        if (old.file, old.plugin.__qualname__) != (file, plugin.__qualname__):
            raise discovery.NameClash(
                f"Two plugins are named {new.fullname!r}: {old.plugin.__name__} in {old.file} "
                f"and {plugin.__name__} in {file}.",
                hint="Rename or remove one of them.",
            )
        unregister(old)  # the same definition, run again
    _by_name[name].append(new)
    return new


def unregister(registration: Registration) -> None:
    _by_name[registration.name].remove(registration)


def find(
    base: type, name: str, platform: str | None, allow_hidden: bool, prefer: Preference
) -> Registration:
    """The one plugin of that kind and name, as ``Plugin.get`` describes."""
    bare, _, suffix = name.partition("@")
    platform = suffix or platform
    groups = [[each] if isinstance(each, str) else each for each in (*prefer, "default")]
    discovery.load_named(bare)
    matches = _matching(base, bare, platform, allow_hidden)
    if not matches:
        _refuse_if_broken(base, bare, lambda theirs: platform in (None, theirs))
        discovery.load_everything()
        matches = _matching(base, bare, platform, allow_hidden)
    if not matches and kind_of(base) in _KINDS.values():
        discovery.borrow(bare)
        matches = _matching(base, bare, platform, allow_hidden)
    if not matches:
        raise _not_found(base, name, allow_hidden)
    candidates = _without_replaced(matches)

    def rank(of: str) -> int:
        return next((at for at, group in enumerate(groups) if of in group), len(groups))

    best = min(rank(found.platform) for found in candidates)
    candidates = [found for found in candidates if rank(found.platform) == best]
    _refuse_if_broken(
        base, bare, lambda theirs: platform in (None, theirs) and rank(theirs) <= best
    )
    if len(candidates) > 1:
        names = ", ".join(sorted(found.fullname for found in candidates))
        raise PluginError(f"The name {name!r} is ambiguous.", hint=f"Write one of: {names}.")
    chosen = candidates[0]
    if any(found.platform == chosen.platform and found is not chosen for found in matches):
        _announce_replacement(chosen.name, kind_of(chosen.base), chosen.file)
    return chosen


def find_all(base: type, platform: str | None, allow_hidden: bool) -> list[Registration]:
    discovery.load_everything(getattr(base, "NAME_PATTERN", ""))
    return [
        found
        for name in sorted(_by_name)
        for found in _without_replaced(_matching(base, name, platform, allow_hidden))
    ]


def why_not_provided(base: type, name: str) -> NotProvided | None:
    """Why there is no such plugin, if a package says. Call it once all are loaded."""
    bare = name.partition("@")[0]
    for missing in not_provided:
        if issubclass(missing.base, base) and any(
            fnmatchcase(bare, each) for each in missing.patterns
        ):
            return missing
    return None


def plugin_modules() -> set[str]:
    """The modules that the loaded plugins come from."""
    return {found.plugin.__module__ for same_name in list(_by_name.values()) for found in same_name}


def kind_of(base: type) -> str:
    """What messages call the plugins of one base class."""
    return str(getattr(base, "KIND", "plugin"))


def _working(name: str, base: type) -> list[Registration]:
    return [
        found
        for found in _by_name.get(name, ())
        if issubclass(found.plugin, base) and not discovery.is_broken(found.plugin.__module__)
    ]


def _matching(
    base: type, name: str, platform: str | None, allow_hidden: bool
) -> list[Registration]:
    working = _working(name, base)
    taken = {(found.base, found.platform) for found in working if not found.borrowed}
    return [
        found
        for found in working
        if platform in (None, found.platform) and (allow_hidden or not found.hidden)
        if not (found.borrowed and taken & {(found.base, found.platform), (found.base, "default")})
    ]


def _without_replaced(matches: list[Registration]) -> list[Registration]:
    def place(found: Registration) -> tuple[type, str]:
        return found.base, found.platform

    # Of two in one place, exactly one is replaceable, or they would have clashed.
    counts = Counter(map(place, matches))
    return [found for found in matches if counts[place(found)] == 1 or not found.replaceable]


@functools.cache
def _announce_replacement(name: str, kind: str, file: str) -> None:
    LOG.warning("The %s %r in %s replaces the built-in one.", kind, name, file)


def _refuse_if_broken(base: type, name: str, could_win: Callable[[str], bool]) -> None:
    """:param could_win: whether a plugin of that platform would be chosen, had it loaded"""
    kind = kind_of(base)
    for source, cause in discovery.broken.copy().items():
        for each in discovery.declared_in(source) if name in source.names else ():
            of_this_kind = kind in (_KINDS.get(each.module, kind), "plugin")
            if (
                each.name == name
                and of_this_kind
                and (not each.platform or could_win(each.platform))
            ):
                raise PluginError(
                    f"The plugin {name!r} is declared in {source.path}, "
                    f"which failed to load: {cause}"
                )


def _not_found(base: type, name: str, allow_hidden: bool) -> PluginNotFound:
    known = find_all(base, None, allow_hidden)
    if missing := why_not_provided(base, name):
        error = PluginNotFound(
            f"The {kind_of(missing.base)} {name!r} is not provided. {missing.reason}",
            hint="Leave it out, or load a plugin of that name with --plugin-paths.",
        )
        error.unavailable = True
        return error
    hints = [suggest(name, (found.fullname if "@" in name else found.name for found in known))]
    hints += [
        f"{source.path} failed to load: {cause}"
        for source, cause in discovery.broken.copy().items()
        if source.computes_names
    ]
    hint = " ".join(filter(None, hints)) or "'plugin list' shows what is installed."
    error = PluginNotFound(f"There is no {kind_of(base)} named {name!r}.", hint=hint)
    # A slip of the hand, or a plugin file that is broken, must not pass for a missing package.
    slip = suggest(name.partition("@")[0], (found.name for found in known), likeness=0.8)
    family, dot, _ = name.partition(".")
    is_foreign = dot and not any(found.name.startswith(f"{family}.") for found in known)
    error.unavailable = bool(is_foreign and not (slip or discovery.broken))
    return error
