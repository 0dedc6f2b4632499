"""What the HTTP client notes of each request, for the iteration that makes it."""

import heapq
import re
from collections import deque
from typing import Any

import msgspec

KEPT_OF_A_BODY = 4096
"""More than is ever shown, so that masking sees the whole of a secret that begins in that part."""
KEPT_OF_A_DOWNLOAD = 448
"""Of a body that goes to a sink. A larger block, among the large pieces, slows the allocator."""
FEW_REQUESTS = 25
"""Up to so many of an iteration's requests keep their answers without ``KeptAnswers``."""

_ID_HEADERS = [
    re.compile(rf"^(?:{names}):[ \t]*([^\r\n]*[^\s])", re.IGNORECASE | re.MULTILINE)
    for names in (
        "x-openstack-request-id",
        "x-request-id",
        r"[\w-]{,40}req(?:uest)?-?id",
        r"[\w-]{,40}(?:correlation|trans|transaction|trace)-?id|audit-id",
        "cf-ray|x-amz-cf-id",
    )
]
_LONGEST_ID = 200


class SentRequest(msgspec.Struct, gc=False):
    """One call of the client, with all of its redirects. Moments are on ``perf_counter``.

    It joins ``Branch.requests`` as it starts, so one that never ends is seen too.
    """

    name: str | None
    method: str
    url: str
    """The first one, without credentials but with its query."""
    start: float
    first_byte: float = 0.0
    """When the head of the last answer had arrived, or 0 if it has not."""
    end: float = 0.0
    status: int = 0
    """0 until an answer has arrived whole."""
    size: int = 0
    """The bytes of the answers' bodies, before they are decoded."""
    connected: bool = False
    failed: bool = True
    head: str | None = ""
    """Of the last answer. None once it is certain that no story will tell of this request."""
    body: bytes = b""
    """The start of the last answer's, decompressed."""
    notes: tuple[Any, ...] = ()
    """Where its secrets are, which the worker may have forgotten before a story tells of it."""


def request_id_in(head: str) -> str:
    """The id under which the server, or else a proxy before it, has logged the request."""
    ids = (found[1] for header in _ID_HEADERS if (found := header.search(head)))
    return next((each for each in ids if len(each) <= _LONGEST_ID), "")


class KeptAnswers:
    """Bounds the memory that the answers of one iteration hold. Any thread may add to it.

    Of those after the first few, it keeps the latest, the first that failed and the slowest.
    """

    __slots__ = ("_failed", "_latest", "_slowest")
    _LATEST, _SLOWEST = 50, 75

    def __init__(self) -> None:
        self._failed = 0
        self._latest: deque[SentRequest] = deque()
        self._slowest: list[tuple[float, int, SentRequest]] = []

    def add(self, ended: SentRequest) -> None:
        self._latest.append(ended)
        if len(self._latest) <= self._LATEST:
            return
        old = self._latest.popleft()  # by now its caller has said whether it failed
        if old.failed and self._failed < FEW_REQUESTS:
            self._failed += 1
            return
        old.body = b""
        ranked = (old.end or old.first_byte) - old.start, id(old), old
        if len(self._slowest) < self._SLOWEST:
            heapq.heappush(self._slowest, ranked)
        else:
            _, _, quickest = heapq.heappushpop(self._slowest, ranked)
            quickest.head, quickest.notes = None, ()
