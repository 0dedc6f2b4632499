"""Ages and dates, as options such as ``--older-than`` and ``--since`` take them."""

import re
import time
from datetime import UTC, date, datetime, timedelta

from pacenote.errors import PacenoteError

Age = str | float | timedelta
"""Text such as "6h", or seconds."""
Since = Age | date
"""An age, or a date with or without a time. One that names no time zone is in UTC."""

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_AGE = re.compile(r"([0-9]{1,30}(?:\.[0-9]{1,30})?) *([smhdw]) *")
_HINT = "Write it like 90m, 6h, 1h30m, 2d or 4w"


def seconds_of(age: Age) -> float:
    if isinstance(age, str):
        if (text := age.strip()) and not _AGE.sub("", text):
            return sum(float(number) * _UNITS[unit] for number, unit in _AGE.findall(text))
    elif (seconds := age.total_seconds() if isinstance(age, timedelta) else age) >= 0:
        return seconds
    raise PacenoteError(f"{age!r} is not an age.", hint=f"{_HINT}.")


def moment_of(since: Since) -> float:
    """In seconds since the epoch."""
    if not isinstance(since, str | date):
        return time.time() - seconds_of(since)
    try:
        moment = datetime.fromisoformat(str(since).strip())
    except ValueError:
        try:
            return time.time() - seconds_of(str(since))
        except PacenoteError:
            hint = f"{_HINT}, or like 2026-03-01 or 2026-03-01T12:00."
            raise PacenoteError(f"{since!r} is not an age or a date.", hint=hint) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
