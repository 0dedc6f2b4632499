"""The parts of iterations that a criterion can name: actions and HTTP requests."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pacenote import sla
from pacenote.errors import suggest

if TYPE_CHECKING:
    from pacenote.samples import ActionCalls, Batch, Requests

KINDS = ("actions", "requests")
_LISTED = 10


class Part(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return f"the request {self.name!r}" if self.kind == "requests" else repr(self.name)

    def read(self, batch: "Batch") -> "ActionCalls | Requests":
        """Each request, or an action's calls in each iteration as one."""
        if self.kind == "requests":
            return batch.requests(self.name)
        return batch.named(self.name).per_iteration()


def parts_in(config: Mapping[str, Any]) -> Iterator[tuple[Part, Any]]:
    """Each part that a config names, with its limits."""
    for kind in KINDS:
        for name, limits in config.get(kind, {}).items():
            yield Part(kind, name), limits


class NamesParts(sla.SLA):
    """Remembers which parts there were, to explain a name that has no data."""

    def __init__(self, criterion_value: Any) -> None:
        super().__init__(criterion_value)
        self._seen: dict[str, set[str]] = {kind: set() for kind in KINDS}
        self._any_success = False

    def add_batch(self, batch: "Batch") -> None:
        self._seen["actions"].update(path[-1] for path in batch.action_paths)
        self._seen["requests"].update(batch.request_names)
        self._any_success = self._any_success or not batch.failed.all()

    def conclude(self, failing: Sequence[Part | None]) -> None:
        """:param failing: the parts that miss their limits; None for the whole iteration"""
        self.success = not failing
        # Where every iteration failed, that may be why none came as far as the part.
        self.lacks_data = self._any_success and all(
            part and part.name not in self._seen[part.kind] for part in failing
        )

    def without_data(self, part: Part) -> str:
        name, seen = part.name, self._seen[part.kind]
        listed = ", ".join(map(repr, sorted(seen)[:_LISTED]))
        hint = seen and (suggest(name, seen) or f"there are {listed}")
        if part.kind == "actions":
            if name in seen:
                return f"{name!r} never ran in a successful iteration"
            return f"No action named {name!r} ran ({hint or 'the scenario timed none'})"
        if name in seen:
            return f"The request {name!r} never succeeded"
        return f"No request named {name!r} was sent ({hint or 'pacenote.http sent none'})"
