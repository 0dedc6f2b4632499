"""Shows this machine's other processes that a task is running, whichever home each uses."""

import contextlib
import socket
from collections.abc import Iterator


@contextlib.contextmanager
def announced(task: str) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        with contextlib.suppress(OSError):  # only Linux has such addresses
            listener.bind(_address(task))
            listener.shutdown(socket.SHUT_RD)
        yield


def is_announced(task: str) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe, contextlib.suppress(OSError):
        probe.connect(_address(task))
        return True
    return False


def _address(task: str) -> str:
    """An abstract socket is no file, so it needs no shared folder, and ends with its process."""
    return f"\0pacenote-task-{task}"
