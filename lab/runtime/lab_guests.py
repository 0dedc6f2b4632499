"""Answer SSH for each active server that has a loopback address: lab_guests.py CIDR DB_SOCKET DIR

Each connection gets a dropbear and a BusyBox shell, in namespaces that have no network. The user
is cirros, with the server's key pair. Its home and /tmp last for as long as the address does.
"""

import getpass
import ipaddress
import os
import selectors
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pymysql

POLL_SECONDS = 0.2
USER, UID = "cirros", 1000
SERVERS = """
    SELECT address, i.uuid, i.hostname, COALESCE(i.key_data, '')
    FROM (
        SELECT floating_ip_address AS address, fixed_port_id AS port FROM neutron.floatingips
        UNION SELECT ip_address, port_id FROM neutron.ipallocations
    ) a
    JOIN neutron.ports p ON p.id = a.port
    JOIN nova.instances i ON i.uuid = p.device_id
    WHERE i.vm_state = 'active' AND NOT i.deleted
"""


class Server(NamedTuple):
    address: str
    id: str
    hostname: str
    key: str


class Guest:
    def __init__(self, server: Server, folder: Path) -> None:
        self.server, self.system = server, folder / "system"
        self.disk = folder / "disks" / server.address
        self.sessions: list[subprocess.Popen[bytes]] = []
        home = self.disk / "home" / USER
        (home / ".ssh").mkdir(parents=True)
        (home / ".ssh/authorized_keys").write_text(f"{server.key}\n")
        (self.disk / "tmp").mkdir()
        for path in (home, self.disk / "tmp"):
            os.chown(path, UID, UID)
        self.listener = socket.create_server((server.address, 22))

    def accept(self) -> None:
        argv: list[object] = ["nice", "-n", 19, "bwrap", "--die-with-parent"]
        argv += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
        argv += ["--hostname", self.server.hostname, "--proc", "/proc", "--dev", "/dev"]
        for inside in ("/bin", "/etc"):
            argv += ["--ro-bind", self.system / inside[1:], inside]
        argv += ["--perms", "755", "--dir", "/usr", "--symlink", "/bin", "/usr/bin"]
        for inside in ("/lib", "/lib64"):
            argv += ["--ro-bind-try", inside, inside]
        for inside in ("/home", "/tmp"):
            argv += ["--bind", self.disk / inside[1:], inside]
        argv += ["/bin/dropbear", "-i", "-s", "-w", "-j", "-k", "-r", "/etc/host.key"]
        with self.listener.accept()[0] as connection:
            stream = connection.fileno()
            session = subprocess.Popen(list(map(str, argv)), stdin=stream, stdout=stream)
        self.sessions = [*(each for each in self.sessions if each.poll() is None), session]

    def close(self) -> None:
        self.listener.close()
        for session in self.sessions:
            session.kill()
            session.wait()
        shutil.rmtree(self.disk, ignore_errors=True)


def build_system(root: Path) -> None:
    """What all guests share."""
    for name in ("bin", "etc"):
        (root / name).mkdir(parents=True)
    for program in ("/bin/busybox", "/usr/sbin/dropbear"):
        shutil.copy(program, root / "bin")
    for applet in subprocess.check_output(["busybox", "--list"], text=True).split():
        if applet != "busybox":
            (root / "bin" / applet).symlink_to("busybox")
    (root / "bin/sudo").write_text('#!/bin/sh\necho "not run: $*"\n')  # a guest has no root
    (root / "bin/sudo").chmod(0o755)
    (root / "etc/passwd").write_text(f"{USER}:x:{UID}:{UID}::/home/{USER}:/bin/sh\n")
    (root / "etc/group").write_text(f"{USER}:x:{UID}:\n")
    subprocess.run(["dropbearkey", "-t", "ed25519", "-f", root / "etc/host.key"], check=True)


def main(cidr: str, database_socket: str, place: str) -> None:
    network, folder = ipaddress.ip_network(cidr), Path(place)
    assert network.is_loopback
    shutil.rmtree(folder, ignore_errors=True)
    build_system(folder / "system")
    database = pymysql.connect(unix_socket=database_socket, user=getpass.getuser(), autocommit=True)
    selector, guests = selectors.DefaultSelector(), dict[Server, Guest]()
    # The gateway's address tells that this is ready, and that no sshd has port 22 everywhere.
    gateway = socket.create_server((str(network[1]), 22))
    selector.register(gateway, selectors.EVENT_READ, lambda: gateway.accept()[0].close())
    while True:
        with database.cursor() as sql:
            sql.execute(SERVERS)
            wanted = {Server(*row) for row in sql if ipaddress.ip_address(row[0]) in network}
        for server in guests.keys() - wanted:
            selector.unregister(guests[server].listener)
            guests.pop(server).close()
        for server in wanted - guests.keys():
            guest = guests[server] = Guest(server, folder)
            selector.register(guest.listener, selectors.EVENT_READ, guest.accept)
        next_poll = time.monotonic() + POLL_SECONDS
        while (left := next_poll - time.monotonic()) > 0:
            for key, _ in selector.select(left):
                key.data()


if __name__ == "__main__":
    os.umask(0o022)
    main(*sys.argv[1:])
