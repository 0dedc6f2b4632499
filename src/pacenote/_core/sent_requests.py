"""What the HTTP client notes of each request, for the iteration that makes it."""

import msgspec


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
