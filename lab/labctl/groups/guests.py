"""An SSH server and a shell for each of Nova's servers that has an address in FLOATING."""

import ipaddress
import socket

from .. import seed, services
from ..group import Group, folder
from ..layout import BIN, FLOATING, RUN, RUNTIME


def listens() -> bool:
    gateway = ipaddress.ip_network(FLOATING)[1]
    with socket.create_connection((str(gateway), 22), timeout=2) as connection:
        return not connection.recv(1)  # the host's own sshd would send a greeting


ARGUMENTS = (FLOATING, RUN / "mariadb.sock", folder("guests") / "files")

GROUP = Group(
    "guests",
    [
        [
            services.Service(
                "guests", [BIN / "python", RUNTIME / "lab_guests.py", *ARGUMENTS], listens
            )
        ]
    ],
    on_up=seed.public_subnet,
)
