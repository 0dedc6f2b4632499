"""The entry point of a local worker process."""

import fcntl
import os
import resource
import signal
import socket
import sys
import traceback
from contextlib import suppress


def main() -> None:
    channel, lifeline = map(int, sys.argv[1:])
    for descriptor in (channel, lifeline):
        os.set_inheritable(descriptor, False)
    # When the coordinator dies its end of this pipe closes, and the kernel sends SIGIO to the
    # whole process group. That ends the load even if no Python code can get to run.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    if sys.platform == "linux":  # no other signal ends a worker that is suspended
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(ValueError, OSError):  # each iteration under way may hold a connection
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    # Imported only now, so that a coordinator that dies meanwhile ends this process too.
    from pacenote._core.workers.serving import Worker
    from pacenote._core.workers.sockets import SocketChannel

    try:
        Worker(SocketChannel(socket.socket(fileno=channel))).serve()
    except BaseException:
        traceback.print_exc()
    os.killpg(0, signal.SIGKILL)  # Python would wait for the slots' threads


if __name__ == "__main__":
    main()
