"""Reaches a server from outside: ping, and commands over SSH."""

import contextlib
import io
import ipaddress
import logging
import selectors
import shlex
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from pacenote import waiting
from pacenote.errors import PacenoteError
from pacenote.settings import Setting

from .api.timeouts import WaitSetting

if TYPE_CHECKING:
    import paramiko

__all__ = ["Finished", "Guest", "GuestError"]

PING_TIMEOUT = WaitSetting("vm_ping_timeout", 120, "a server to answer ping")
SSH_TIMEOUT = WaitSetting("vm_ssh_timeout", 120, "a server to accept a login over SSH")
COMMAND_TIMEOUT = Setting(
    "openstack", "vm_command_timeout", 3600.0, "Seconds that a command may run in a server."
)

LONGEST_OUTPUT = 2**20
"""In bytes, of each stream. Of more than that, the end is kept."""

_ATTEMPT_SECONDS = 15.0
_CHUNK = 2**16
_LINGER_SECONDS = 1.0
"""Output may follow the exit status. It has no end if the command has left a daemon behind."""

# Paramiko logs a traceback for each attempt on a server that is still booting.
_QUIET = logging.getLogger(f"{__name__}.transport")
_QUIET.propagate = False
_QUIET.addHandler(logging.NullHandler())


class GuestError(PacenoteError):
    """A command could not be run in a server, or failed there."""


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Guest:
    """One server's address, with an account on it. Use it in a ``with`` block.

    Only the given key and password are offered: no agent, and nothing from ``~/.ssh``. A new
    server's host key cannot be known, so any is accepted. No method here times an action.
    """

    def __init__(
        self,
        address: str,
        username: str,
        *,
        private_key: str | None = None,
        password: str | None = None,
        port: int = 22,
    ) -> None:
        """:param private_key: its text. Reading it takes time, so make this outside an action"""
        self.address, self.port = str(ipaddress.ip_address(address)), int(port)
        self._username, self._password = username, password
        self._key = _read_key(private_key) if private_key else None
        self._transport: paramiko.Transport | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.close()
            with contextlib.suppress(RuntimeError):  # its thread has not been started
                transport.join(_ATTEMPT_SECONDS)

    def wait_for_ping(self) -> None:
        def silence() -> str:
            argv = ["ping", "-n", "-c", "1", "-W", "1", self.address]
            done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
            if not done.returncode:
                return ""
            return done.stderr.strip() or "no answer"

        self._wait(silence, PING_TIMEOUT, "an answer to ping")

    def wait_for_ssh(self) -> None:
        """Until a login succeeds. A refused key is tried again, as it may not be in place yet."""
        import paramiko

        def refusal() -> str:
            try:
                self._log_in()
            except (OSError, EOFError, paramiko.SSHException) as error:
                self.close()
                return getattr(error, "strerror", "") or str(error) or "the connection was closed"
            return ""

        self._wait(refusal, SSH_TIMEOUT, f"a login as {self._username} on port {self.port}")

    def run(self, command: str | Sequence[str], stdin: bytes = b"") -> Finished:
        """Run a command to its end, whatever its exit status. It logs in first if need be.

        :param command: a line for the server's shell, or words, each of which is quoted
        """
        import paramiko

        if not self._transport:
            self.wait_for_ssh()
        assert self._transport
        line = command if isinstance(command, str) else shlex.join(command)
        try:
            with self._transport.open_session(timeout=_ATTEMPT_SECONDS) as channel:
                channel.exec_command(line)
                finished = _communicate(channel, memoryview(stdin))
        except (OSError, EOFError, paramiko.SSHException) as error:
            raise GuestError(f"The connection to {self.address} failed: {error}") from error
        if finished.status < 0:
            raise GuestError(
                f"The command on {self.address} ended without an exit status.",
                hint="A signal killed it, or the connection was lost.",
            )
        return finished

    def upload(self, content: bytes, path: str, mode: int = 0o755) -> None:
        """It goes through the shell, since small images have no SFTP server."""
        quoted = shlex.quote(path)
        finished = self.run(f"cat > {quoted} && chmod {mode:o} -- {quoted}", content)
        if finished.status:
            raise GuestError(f"Cannot write {path} on {self.address}: {finished.stderr.strip()}")

    def _wait(self, obstacle: Callable[[], str], timeout: WaitSetting, goal: str) -> None:
        waiting.until(
            obstacle,
            lambda found: not found,
            limit=timeout,
            goal=goal,
            describe=lambda found: f"{self.address}: {found.rstrip('.')}.",
            interval=timeout.poll_interval(),
            delay=timeout.prepoll_delay(),
            state=lambda found: found or "up",
        )

    def _log_in(self) -> None:
        import paramiko

        self.close()
        seconds = min(_ATTEMPT_SECONDS, SSH_TIMEOUT.get())
        connection = socket.create_connection((self.address, self.port), seconds)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        transport = self._transport = paramiko.Transport(connection)
        transport.set_log_channel(_QUIET.name)
        transport.set_keepalive(30)  # or a router may forget a silent command's connection
        transport.auth_timeout = seconds
        transport.start_client(timeout=seconds)
        if self._key:
            try:
                transport.auth_publickey(self._username, self._key)
            except paramiko.AuthenticationException:
                if self._password is None:
                    raise
        if self._password is not None and not transport.is_authenticated():
            transport.auth_password(self._username, self._password)
        if not transport.is_authenticated():
            raise paramiko.AuthenticationException("it asks for another way to log in")


def _read_key(text: str) -> "paramiko.PKey":
    import paramiko

    for kind in (paramiko.RSAKey, paramiko.Ed25519Key, paramiko.ECDSAKey):
        with contextlib.suppress(paramiko.SSHException, ValueError):
            return kind.from_private_key(io.StringIO(text))
    raise GuestError("The private key is no RSA, Ed25519 or ECDSA key without a passphrase.")


def _communicate(channel: "paramiko.Channel", stdin: memoryview) -> Finished:
    """Feeds and drains it in turn, so that neither side waits for the other's full buffer."""
    out, err, feeding = bytearray(), bytearray(), True
    streams = (
        (out, channel.recv_ready, channel.recv),
        (err, channel.recv_stderr_ready, channel.recv_stderr),
    )
    busy_at = time.monotonic()
    deadline = busy_at + COMMAND_TIMEOUT.get()
    while True:
        drained = channel.eof_received or time.monotonic() - busy_at > _LINGER_SECONDS
        has_status = channel.exit_status_ready()
        ended = channel.closed or (has_status and drained)
        if feeding and not stdin:
            channel.shutdown_write()
            feeding = False
        if moved := feeding and not channel.closed and channel.send_ready():
            try:
                stdin = stdin[channel.send(bytes(stdin[:_CHUNK])) :]
            except OSError:  # the command has ended without reading it all
                feeding = False
        for kept, ready, receive in streams:
            if ready():
                kept += receive(_CHUNK)
                del kept[:-LONGEST_OUTPUT]
                moved = True
        if moved or not has_status:
            busy_at = time.monotonic()
        if ended and not moved:
            texts = (each.decode(errors="replace") for each in (out, err))
            return Finished(channel.recv_exit_status(), *texts)
        if time.monotonic() > deadline:
            raise waiting.timed_out(COMMAND_TIMEOUT, "the command to end")
        if not moved and channel.eof_received:
            channel.status_event.wait(0.005 if feeding else 0.2)
        elif not moved:
            with selectors.PollSelector() as selector:
                selector.register(channel, selectors.EVENT_READ)
                selector.select(0.005 if feeding else 0.2)
