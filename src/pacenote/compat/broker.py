"""Rally's way for a context to work through a queue on several threads."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from pacenote._core.parallel import map_parallel
from pacenote.errors import describe

__all__ = ["run"]

LOG = logging.getLogger(__name__)


def run(
    publish: Callable[[deque[Any]], object],
    consume: Callable[[dict[str, Any], Any], object],
    consumers_count: int = 1,
) -> None:
    """Let ``publish`` fill a queue, then call ``consume(cache, item)`` for each of its items.

    Each thread has a cache of its own. An error in ``consume`` is only logged, because callers
    count what they got.
    """
    queue: deque[Any] = deque()
    publish(queue)
    own = threading.local()

    def work(item: Any) -> None:
        try:
            consume(vars(own), item)
        except Exception as error:
            LOG.warning("An item of the queue failed: %s", describe(error))

    map_parallel(work, queue, consumers_count)
