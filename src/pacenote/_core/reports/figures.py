"""Numbers, times and values as people read them."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

from pacenote._core.records.results import Match

_UNITS = ((1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"))
_SIZES = ((1e3, "kB"), (1e6, "MB"), (1e9, "GB"), (1e12, "TB"))
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def seconds(value: float) -> str:
    """Three digits, in the unit that suits: "41.0 µs", "1.25 s", "3m 07s"."""
    if not value:
        return "0"
    for unit, name in _UNITS:
        if abs(value) < unit * 999.5:
            return f"{_three_digits(value / unit)} {name}"
    if value < 99.95:
        return f"{_three_digits(value)} s"
    minutes, rest = divmod(round(value), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def clock(value: float) -> str:
    minutes, rest = divmod(int(value), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"


def rate(value: float) -> str:
    return f"{number(value)}/s"


def size(count: float) -> str:
    """Bytes, such as "512 B" or "1.25 MB"."""
    if count < 1000:
        return f"{count:.0f} B"
    unit, name = next((each for each in _SIZES if count < each[0] * 999.5), _SIZES[-1])
    return f"{_three_digits(count / unit)} {name}"


def share(part: float, whole: float) -> str:
    """A percentage that reads 0% or 100% only if it is exactly so."""
    percent = 100 * part / whole if whole else 0.0
    if 0 < percent < 0.1:
        return "<0.1%"
    return ">99.9%" if 99.9 < percent < 100 else f"{percent:.1f}".removesuffix(".0") + "%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(timestamp: float, separator: str = " ") -> str:
    """In UTC."""
    return time.strftime(f"%Y-%m-%d{separator}%H:%M:%S", time.gmtime(timestamp))


def inline(value: Any) -> str:
    """Plain data much as YAML writes it on one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    return value if value and isinstance(value, str) else json.dumps(value, default=repr)


def writable(text: str) -> str:
    """With the characters that XML and HTML cannot hold spelled out."""
    return _UNWRITABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _three_digits(value: float) -> str:
    return f"{value:.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}"


def for_whom(match: Match, most: int | None = None) -> str:
    """The projects or the users that get a match, or "" if all do.

    :param most: with more names than this, the last are only counted
    """
    names = match.users or match.projects
    shown = names if most is None or len(names) <= most else names[: most - 1]
    text = ", ".join(shown)
    if shown != names:
        text += f" and {len(names) - len(shown):,} more"
    if match.users:
        return f"the user {text}" if len(names) == 1 else f"the users {text}"
    return text
