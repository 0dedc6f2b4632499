"""Notices a coroutine that is dropped without ever having run."""

import functools
import gc
import threading
import warnings
from collections.abc import Callable
from typing import Any

from pacenote.errors import PacenoteError

STREAM = "http.stream"
"""The name of the coroutine behind a stream of the HTTP client."""

_collector: int | None = None


class NeverAwaited(PacenoteError):
    @classmethod
    def of(cls, coroutine: Any) -> "NeverAwaited":
        if coroutine.__qualname__ == STREAM:
            return cls(
                "stream() was called but never entered, so it sent nothing.",
                hint="Use it in a 'with' or an 'async with'.",
            )
        return cls(
            f"{coroutine.__qualname__}() was called but never awaited, so it did nothing.",
            hint="Put 'await' before the call, in an 'async def'.",
        )


@functools.cache
def listen(listener: Callable[[NeverAwaited], bool]) -> None:
    """Tell ``listener`` of each. If it returns False, the earlier listeners or Python go on."""
    # Python calls this function as it drops one, and no warning filter can prevent that.
    earlier = vars(warnings)["_warn_unawaited_coroutine"]
    vars(warnings)["_warn_unawaited_coroutine"] = lambda each: (
        listener(NeverAwaited.of(each)) or earlier(each)
    )
    if _note_collection not in gc.callbacks:
        gc.callbacks.append(_note_collection)


def is_collecting() -> bool:
    """Whether this thread is collecting garbage, so that what it drops may be anyone's."""
    return _collector == threading.get_ident()


def _note_collection(phase: str, info: object) -> None:
    global _collector
    _collector = threading.get_ident() if phase == "start" else None
