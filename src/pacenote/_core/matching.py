"""Picks the one record that a name means, or says why there is none."""

import math
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from pacenote.errors import ResourceError, suggest

EXACT = "exact"

# A dot alone is no sign of a pattern: names such as m1.tiny are full of them.
_PATTERN_SYNTAX = re.compile(r"[\\^$*+?{}\[\]|()]")
# Digits that name an architecture, or run on into a unit or a hash, are no version.
_VERSION = re.compile(
    r"x86[-_]?(?:64|32)?|x64|i[3-6]86|(?:amd|arm|aarch|ppc|riscv|mips|sparc)v?\d+"
    r"|\d++[-_ ]?bit|\d++(?:\.\d++)*+[^\W\d_]|(\d++(?:\.\d++)*+)",
    re.IGNORECASE,
)
_REPEAT = re.compile(r"(\)?)\{(\d+)")
_LONGEST_PATTERN = 2000
_MOST_REPEATS = 100_000
_PATTERN_SECONDS = 2.0
_MOST_LISTED = 10


class Candidate(msgspec.Struct, frozen=True, kw_only=True):
    """One record of a listing, as far as matching needs to know it."""

    id: str | int
    name: str | None
    owner: str | int | None = None
    """The id of the project that owns it."""
    unusable: str = ""
    """Why it cannot be used, in words that follow "is", such as ``deactivated``."""
    checksum: str | None = None
    unlisted: bool = False
    """Found only by its exact name or its id."""
    record: Any = None

    def __str__(self) -> str:
        owner = "" if self.owner in (None, "") else f", owner {self.owner}"
        return f"{self.name!r} (id {self.id}{owner})"


class NoMatch(ResourceError):
    pass


class AmbiguousMatch(ResourceError):
    pass


class Matcher:
    """The rules for one spec, which can be put to any number of listings.

    :param spec: ``{id}``, ``{name}``, ``{regex}``, or text that is a name or an id
    :param noun: what messages call a record
    :param versioned: also try a name as the first words of one, and take the highest version
    """

    def __init__(
        self, spec: str | Mapping[str, Any], noun: str = "resource", *, versioned: bool = False
    ) -> None:
        self.bare = not isinstance(spec, Mapping)
        keys: Mapping[str, Any] = spec if isinstance(spec, Mapping) else {"name": spec}
        self.id, self.name, self.regex = (
            "" if keys.get(key) is None else str(keys[key]) for key in ("id", "name", "regex")
        )
        if not (self.id or self.name or self.regex):
            raise ResourceError(f"The spec names no {noun}.", hint="Give an id, a name or a regex.")
        self.is_pattern = bool(_PATTERN_SYNTAX.search(self.name))
        self._noun = noun
        self._versioned = versioned
        self._accurate = bool(keys.get("accurate"))
        self._search = _Pattern(self.regex, "search") if self.regex else None
        self._from_start: _Pattern | None = None
        self._misses = 0

    def __str__(self) -> str:
        if self.bare:
            return f"the name or id {self.name!r}"
        given = {"id": self.id, "name": self.name, "regex": self.regex}
        return " and ".join(f"the {key} {text!r}" for key, text in given.items() if text)

    def accepts(self, name: str) -> bool:
        """Whether a record of this name would be a match, if it were the only one."""
        try:
            self.choose([Candidate(id="", name=name)])
        except ResourceError:
            return False
        return True

    def exact(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Those that have the very name or id."""
        return [
            each
            for each in self._allowed(candidates)
            if (each.name == self.name if self.name else self.id)
            or (self.bare and str(each.id) == self.name)
        ]

    def choose(
        self, candidates: Sequence[Candidate], project: str | int = ""
    ) -> tuple[Candidate, str]:
        """The match for a project, and how it matched. Raises ``NoMatch`` or ``AmbiguousMatch``."""
        found, how, project = self.exact(candidates), EXACT, str(project)
        if not found:
            found, how = self._inexact(candidates)
        usable = [each for each in found if not each.unusable]
        if not usable:
            reasons = _listed(f"{each} is {each.unusable}" for each in found)
            raise NoMatch(f"No usable {self._noun} matches {self}: {reasons}.")
        best, newest = self._best(usable, project, exact=how == EXACT)
        if len(best) > 1:
            raise AmbiguousMatch(
                f"More than one {self._noun} matches {self}: {_listed(map(str, best))}.",
                hint="Give an id." if how == EXACT else "Give an exact name or an id.",
            )
        if newest:
            how += f", highest of {len({each.name for each in usable})} versions"
        if len(usable) < len(found):
            preferred = self._best(found, project, exact=how == EXACT)[0]
            if best[0] not in preferred:
                how += f", as {preferred[0]} is {preferred[0].unusable}"
        return best[0], how

    def _allowed(self, candidates: Iterable[Candidate]) -> Iterable[Candidate]:
        """A spec with several keys must be met in all of them."""
        if self.id:
            candidates = (each for each in candidates if str(each.id) == self.id)
        if search := self._search:
            candidates = (each for each in candidates if each.name and search(each.name))
        return candidates

    def _inexact(self, candidates: Sequence[Candidate]) -> tuple[list[Candidate], str]:
        test, how = self._loose_rule()
        listed = [each for each in candidates if each.name and not each.unlisted]
        if found := [each for each in self._allowed(listed) if test(each.name or "")]:
            return found, how
        self._misses += 1
        hint = ""
        # Finding the nearest name is slow, and of many projects' hints only the first are read.
        if listed and not self.id and self._misses <= _MOST_LISTED:
            names = sorted({each.name for each in listed if each.name})
            hint = suggest(self.name or self.regex, names) or (
                f"There {'is' if len(names) == 1 else 'are'} {_listed(map(repr, names))}."
            )
        raise NoMatch(f"No {self._noun} matches {self}.", hint=hint)

    def _loose_rule(self) -> tuple[Callable[[str], bool], str]:
        if not self.name:
            return bool, "regex"
        if self.is_pattern:
            try:
                self._from_start = self._from_start or _Pattern(self.name, "match")
            except ResourceError as error:
                raise NoMatch(f"No {self._noun} is named {self.name!r}. {error}") from error
            return self._from_start, "name as a pattern"
        if self._versioned:
            first_words = re.compile(rf"{re.escape(self.name)}(?![^\W_])")
            return lambda name: bool(first_words.match(name)), "first words of the name"
        return lambda name: False, ""

    def _best(
        self, found: list[Candidate], project: str, *, exact: bool
    ) -> tuple[list[Candidate], bool]:
        """Those that nothing else outranks, and whether their version decided it."""
        own = {each.name for each in found if project and str(each.owner) == project}
        found = [each for each in found if str(each.owner) == project or each.name not in own]
        if exact or not self._versioned or self._accurate:
            return found, False
        parts = {each.name: _split_version(each.name or "") for each in found}
        if len(parts) == 1 or len({rest for rest, _ in parts.values()}) > 1:
            return found, False
        highest = max(version for _, version in parts.values())
        return [each for each in found if parts[each.name][1] == highest], True


class _Pattern:
    """A user's regex, which remembers its verdicts and may take only so long over all of them."""

    def __init__(self, text: str, method: str) -> None:
        import regex

        self._text = text
        self._verdicts: dict[str, bool] = {}
        self._seconds_left = _PATTERN_SECONDS
        if len(text) > _LONGEST_PATTERN or _repeats(text) > _MOST_REPEATS:
            raise ResourceError(
                f"The regex {text[:60]!r} is too large.",
                hint=f"The limits are {_LONGEST_PATTERN} characters and {_MOST_REPEATS} repeats.",
            )
        try:
            self._find = getattr(regex.compile(text), method)
        except (regex.error, RecursionError, OverflowError) as error:
            hint = "For any text, write .* rather than *." if text.startswith("*") else ""
            raise ResourceError(f"{text!r} is not a valid regex: {error}.", hint=hint) from error

    def __call__(self, name: str) -> bool:
        if name not in self._verdicts:
            start = time.thread_time()
            try:
                if self._seconds_left <= 0:
                    raise TimeoutError
                self._verdicts[name] = bool(self._find(name, timeout=self._seconds_left))
            except TimeoutError:
                raise ResourceError(
                    f"The regex {self._text!r} took more than {_PATTERN_SECONDS:g} s.",
                    hint="Avoid a repeat within a repeat, such as (a+)+.",
                ) from None
            finally:
                self._seconds_left -= time.thread_time() - start
        return self._verdicts[name]


def _repeats(pattern: str) -> int:
    """An upper bound on how far compiling unrolls a pattern."""
    counts = [(group, max(int(count), 1)) for group, count in _REPEAT.findall(pattern)]
    single = max((count for group, count in counts if not group), default=1)
    return single * math.prod(count for group, count in counts if group)


def _split_version(name: str) -> tuple[str, list[list[int]]]:
    """A name without its version numbers, and those numbers."""
    numbers = [found for found in _VERSION.findall(name) if found]
    rest = _VERSION.sub(lambda found: "\0" if found[1] else found[0], name)
    return rest, [[int(part) for part in number.split(".")] for number in numbers]


def _listed(items: Iterable[str]) -> str:
    texts = sorted(items)
    more = f" and {len(texts) - _MOST_LISTED} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(texts[:_MOST_LISTED]) + more
