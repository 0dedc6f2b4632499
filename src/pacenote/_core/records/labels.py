"""The labels that users add to a run's metrics."""

import re
from collections.abc import Mapping

from pacenote.errors import PacenoteError

TAKEN = (
    *("workload", "scenario", "entry", "criterion"),
    *("action", "request", "status", "quantile", "le"),
)
"""These tell the series of one run apart."""
_NAME = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")


def is_label_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name not in TAKEN


def checked_labels(given: Mapping[str, object] | None) -> dict[str, str]:
    for name in given or ():
        if name in TAKEN:
            raise PacenoteError(
                f"The metrics have a label {name!r} of their own.",
                hint=f"Choose a name other than {', '.join(TAKEN)}.",
            )
        if not (isinstance(name, str) and is_label_name(name)):
            raise PacenoteError(
                f"{name!r} cannot be the name of a label.",
                hint="Use ASCII letters, digits and _, and begin with neither a digit nor __.",
            )
    return {name: str(value) for name, value in (given or {}).items()}
