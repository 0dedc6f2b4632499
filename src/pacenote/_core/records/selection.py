"""Which workloads the patterns of ``--only`` stand for."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from pacenote.errors import PacenoteError, suggest


class Selection:
    """A pattern may have shell wildcards, matches anywhere, and ignores case."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = list(patterns)
        self._unused = dict.fromkeys(self.patterns)
        self._scenarios: list[str] = []

    def keeps(self, scenarios: list[str], title: str, tags: Iterable[str]) -> bool:
        """With no pattern, it keeps every workload."""
        self._scenarios += scenarios
        names = [name.casefold() for name in (*scenarios, title, *tags)]
        hits = [p for p in self.patterns if any(fnmatchcase(n, f"*{p.casefold()}*") for n in names)]
        for pattern in hits:
            self._unused.pop(pattern, None)
        return bool(hits) or not self.patterns

    def refuse_unused(self) -> None:
        """Once ``keeps`` has seen every workload."""
        for pattern in self._unused:
            hint = suggest(pattern, self._scenarios)
            raise PacenoteError(f"No workload matches {pattern!r}.", hint=hint)
