"""What we know of the connections that libcurl keeps, each by its local port."""

import contextlib
import select
import socket

_HANG_UP = getattr(select, "POLLRDHUP", select.POLLHUP)

used_at: dict[int, float] = {}
"""When it last finished a request."""
descriptors: dict[int, int] = {}
"""An entry may be out of date, and name any other file by now."""


def cut_if_closed(port: int, peer_port: int) -> bool:
    """If the server has closed the connection, see to it that nothing more can be sent on it.

    libcurl overlooks the close of an idle HTTP/2 connection that came without a GOAWAY.
    """
    if (descriptor := descriptors.get(port, -1)) < 0:
        return False
    poll = select.poll()
    poll.register(descriptor, _HANG_UP)
    if not poll.poll(0):
        return False
    # On a copy, which an interruption can leave to be closed.
    family = socket.AF_INET6  # which has room for either kind of address
    kind = socket.SOCK_STREAM
    with contextlib.suppress(OSError), socket.fromfd(descriptor, family, kind) as link:
        is_it = link.getsockname()[1:2] == (port,) and link.getpeername()[1] == peer_port
        # What is still unread may be a GOAWAY, and the answers to other streams.
        if is_it and not link.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
            link.shutdown(socket.SHUT_WR)
            return True
    return False
