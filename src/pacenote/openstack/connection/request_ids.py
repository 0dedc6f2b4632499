"""The ids of the requests that created and changed resources, by which the logs know them."""

import contextlib
from collections import deque
from collections.abc import Iterator
from contextvars import ContextVar

from pacenote.waiting import ResourceFailed, WaitTimeout

_CHANGES_KEPT = 200

# A context's threads share one set of clients.
_latest = ContextVar("the id of the latest request that changed something", default="")


class RequestIds:
    def __init__(self) -> None:
        self._creations: dict[str, str] = {}
        self._changes: deque[tuple[str, str]] = deque(maxlen=_CHANGES_KEPT)

    def note_change(self, path: str, request_id: str) -> None:
        _latest.set(request_id)
        self._changes.append((path, request_id))

    def note_creation(self, id: str) -> None:
        """Call this right after the request that created it."""
        self._creations[id] = _latest.get()

    def about(self, id: str) -> str:
        """A sentence to append to a message about a resource, or "" if no request is known."""
        changes = [each for path, each in self._changes.copy() if id in path.split("/")]
        known = {"created": self._creations.get(id), "last changed": changes and changes[-1]}
        said = [f"{verb} by request {each}" for verb, each in known.items() if each]
        return f" It was {', and '.join(said)}." if said else ""

    @contextlib.contextmanager
    def naming(self, id: str) -> Iterator[None]:
        """Add that sentence to the error of a wait for the resource."""
        try:
            yield
        except (ResourceFailed, WaitTimeout) as error:
            error.message += self.about(id)
            error.args = (error.message,)
            raise
