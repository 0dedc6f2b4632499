"""Runs a function over many items on a bounded number of threads."""

import contextvars
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

__all__ = ["map_parallel"]

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_parallel(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    limit: int = 20,
    progress: Callable[[int, int], None] | None = None,
) -> list[Result]:
    """The results in the order of ``items``.

    After a call raises, no more are started; the error is raised once those under way end.
    ``progress`` is told how many are done, and of how many.
    """
    pending = list(items)
    queue = enumerate(pending)
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def work() -> None:
        for position, item in queue:
            if errors:
                return
            try:
                results[position] = function(item)
            except BaseException as error:
                errors.append(error)
            if progress:
                progress(len(results), len(pending))

    # Unlike an executor's threads, daemons don't hold up the exit of an aborted run.
    threads = [
        threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
        for _ in range(min(limit, len(pending)))
    ]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(0.1)  # an interruption reaches a thread only between waits
    except BaseException as error:
        errors.append(error)
        raise
    if errors:
        raise errors[0]
    return [results[position] for position in range(len(pending))]
