"""A PostgreSQL server that lasts for the tests, and a new database for each of them."""

import os
import pwd
import shutil
import subprocess
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Database:
    programs: Path
    socket_folder: Path
    name: str = "postgres"
    password: str = "tulip-Kx81-meadow"

    def dsn(self, password=None):
        login = f"tester:{password or self.password}"
        return f"postgresql://{login}@/{self.name}?host={self.socket_folder}&port=5432"

    def ask(self, sql):
        command = [self.programs / "psql", "--no-psqlrc", "-At", "-c", sql, self.dsn()]
        return subprocess.check_output(command, text=True).strip()

    def sessions(self):
        """The server's count of this database's sessions, once they have all ended."""
        # Asking through another database adds no session to the count.
        other = Database(self.programs, self.socket_folder)
        here = f"datname = '{self.name}'"
        deadline = time.monotonic() + 20
        while left := other.ask(f"SELECT query FROM pg_stat_activity WHERE {here}"):
            assert time.monotonic() < deadline, f"Sessions are still open: {left}"
            time.sleep(0.05)
        counts = other.ask(
            "SELECT sessions, sessions_abandoned, sessions_fatal + sessions_killed"
            f" FROM pg_stat_database WHERE {here}"
        )
        return dict(zip(("all", "abandoned", "failed"), map(int, counts.split("|")), strict=True))


def find_programs():
    # Debian keeps the server's programs off the PATH.
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    return Path(initdb).resolve().parent


@pytest.fixture(scope="session")
def server():
    programs = find_programs()
    # Not in tmp_path, which another user cannot enter and which may be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        folder = Path(name)
        database = Database(programs, folder)
        (folder / "password").write_text(database.password)
        owner = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

        def run(program, *args):
            command = [programs / program, "--pgdata=data", *args]
            subprocess.run(command, cwd=folder, check=True, **owner)

        login = ("--username=tester", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *login, "--no-locale", "--encoding=UTF8", "--no-sync")
        with open(folder / "data/postgresql.conf", "a") as settings:
            settings.write(
                f"listen_addresses = ''\nunix_socket_directories = '{folder}'\nport = 5432\n"
                "autovacuum = off\nfsync = off\n"
            )
        run("pg_ctl", "start", "--log=log")
        try:
            yield database
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def database(server):
    name = f"test_{uuid.uuid4().hex}"
    server.ask(f"CREATE DATABASE {name}")
    return Database(server.programs, server.socket_folder, name)
