"""Shows this machine's other processes that a task is running, whichever home each uses."""

import contextlib
import socket
from collections.abc import Iterator


@contextlib.contextmanager
def announced(task: str) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sign:
        with contextlib.suppress(OSError):  # only Linux has such addresses
            sign.bind(_address(task))
            sign.shutdown(socket.SHUT_RD)
        yield


def is_announced(task: str) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe, contextlib.suppress(OSError):
        probe.connect(_address(task))
        return True
    return False


def _address(task: str) -> str:
    """It is no file, so it needs no shared folder, and vanishes with a killed process."""
    return f"\0pacenote-task-{task}"
