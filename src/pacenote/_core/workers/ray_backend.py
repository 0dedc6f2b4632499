"""Workers on the nodes of a Ray cluster: the coordinator's side, which never imports Ray."""

import importlib.metadata
import importlib.util
import itertools
import logging
import os
import platform
import select
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

import pacenote
from pacenote._core import worker_files
from pacenote._core.core_settings import RAY_LEASE, RAY_WAIT
from pacenote._core.load.work import Lineup
from pacenote._core.workers import messages as m
from pacenote._core.workers.backend import Backend
from pacenote._core.workers.local import LocalProcess
from pacenote._core.workers.ray_files import Shipment, mirrored
from pacenote._core.workers.ray_streams import OUTPUT_KEYS
from pacenote._core.workers.sockets import SocketChannel
from pacenote.errors import Interrupted, WorkerError

_STUCK_SECONDS = 20
_DRIVER_VARIABLES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under "uv run", Ray would upload the working folder.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Keeps Ray from probing for an outward-facing address. A driver has that of its node.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_INSTALL_HINT = "Install it on every machine with: pip install 'ray>=2.52'"
_JOIN_HINT = (
    "The command must run on a node of the cluster. "
    "To make this machine one that runs no workers: ray start --address=HOST:PORT --num-cpus=0"
)


class _NodeInfo(Struct):
    position: int
    name: str
    folder: str
    cpus: int
    workers: set[int] = set()
    """The keys of those that have not been killed."""


class RayBackend(Backend):
    LEAD_SECONDS = 0.1
    SPREADS = True

    def __init__(self, address: str, workers: int | None, aborted: Callable[[], bool]) -> None:
        host, _, port = address.rpartition(":")
        if address != "auto" and not (host and "/" not in host and port.isdecimal()):
            raise WorkerError(
                f"The address of a Ray cluster is its head's HOST:PORT, or auto; not {address!r}.",
                hint=_JOIN_HINT if "://" in address else "The usual port is 6379.",
            )
        if importlib.util.find_spec("ray") is None:
            raise WorkerError(
                "Running on a Ray cluster needs Ray, which is not installed.",
                hint=_INSTALL_HINT,
            )
        release = importlib.metadata.version("ray")
        if [int(part) for part in release.split(".")[:2]] < [2, 52]:
            raise WorkerError(
                f"Ray {release} is too old: it ignores RAY_AUTH_MODE, and lets anyone in.",
                hint=_INSTALL_HINT,
            )
        self._address, self._workers, self._aborted = address, workers, aborted
        self._nodes: list[_NodeInfo] = []
        self._keys = itertools.count(max(OUTPUT_KEYS) + 1)
        self._lock = threading.Lock()
        self._shipping = threading.Lock()
        self._declared: set[Path] = set()
        self._shipped: dict[str, tuple[int, int]] = {}
        self._offsets: tuple[float, list[float]] = (-1.0, [])
        quiet = not logging.getLogger().isEnabledFor(logging.DEBUG)
        self._bridge = LocalProcess(
            "pacenote._core.workers.ray_bridge",
            cwd="/",
            env={**os.environ, **_DRIVER_VARIABLES},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL if quiet else None,
        )

    def connect(self, plugins: Iterable[type]) -> None:
        self._declared = {path for cls in plugins for path in worker_files.declared_by(cls)}
        lease = max(RAY_LEASE.get(), 1.0)
        cpus = self._join()
        count = self._workers or max(cpus, 1)
        if count > cpus:
            raise WorkerError(
                f"The Ray cluster has too few CPUs: {cpus}, where the workers need {count}.",
                hint="Add nodes, or ask for fewer --workers.",
            )
        shares = self._wait_for(
            "reserve",
            count,
            late=f"The Ray cluster did not have {count} of its {cpus} CPUs free",
            hint="Other jobs hold them. Wait for those, or ask for fewer --workers.",
        )
        late = "The nodes of the Ray cluster did not answer"
        versions = self._wait_for("versions", list(shares), late=late)
        _require_our_versions(versions)
        folders = self._wait_for("open", list(shares), lease, late=late, descriptors=OUTPUT_KEYS)
        self._nodes = [
            _NodeInfo(position, versions[position][0], folders[position], share)
            for position, share in enumerate(shares.values())
        ]

    def capacity(self) -> int:
        return sum(node.cpus for node in self._nodes)

    def start(self) -> "RayProcess":
        with self._lock:
            node = min(self._nodes, key=lambda node: len(node.workers) / node.cpus)
            node.workers.add(key := next(self._keys))
        return RayProcess(self, node, key)

    def close(self) -> None:
        if self._nodes:
            with suppress(WorkerError):
                self.ask("close")
        self._bridge.kill()
        self._bridge.socket.close()

    def job(self, lineup: Lineup, context: Any, pacer: Any) -> m.Job:
        if lost := self.ask("lost"):
            raise WorkerError(f"The Ray {lost[0]} was lost.")
        job = super().job(lineup, context, pacer)
        shipment = Shipment(lineup, context, pacer, self._declared)
        with self._shipping:
            for path, stamp in shipment.files.items():
                if self._shipped.get(path) != stamp:
                    self._shipped.pop(path, None)
                    self.ask("ship", path, mirrored(path), cancelled=self._aborted)
                    self._shipped[path] = stamp
        roots = tuple(shipment.import_roots)
        return replace(job, sys_path=[], copied_roots=roots, environ=None, payload=shipment.payload)

    def clock_offset(self, node: _NodeInfo) -> float:
        """Kept for a second, so that all workers of a schedule get offsets of one moment."""
        if time.perf_counter() - self._offsets[0] > 1 or not self._offsets[1]:
            self._offsets = time.perf_counter(), self.ask("clock_offsets")
        return self._offsets[1][node.position]

    def ask(
        self,
        method: str,
        *args: Any,
        descriptors: Sequence[int] = (),
        cancelled: Callable[[], bool] | None = None,
    ) -> Any:
        """Call a method of the bridge. Unless it can be ``cancelled``, it must be quick."""
        deadline = time.monotonic() + RAY_LEASE.get() + _STUCK_SECONDS
        ours, theirs = socket.socketpair()
        with ours:
            try:
                with theirs:
                    socket.send_fds(self._bridge.socket, [b"?"], [theirs.fileno(), *descriptors])
                channel = SocketChannel(ours)
                channel.send((method, args))
                poller = select.poll()
                poller.register(ours, select.POLLIN)
                while not poller.poll(50):
                    if cancelled and cancelled():
                        raise Interrupted
                    if not cancelled and time.monotonic() > deadline:
                        self._bridge.kill()
                result, error = channel.receive()
            except (OSError, EOFError) as failure:
                raise WorkerError(
                    f"The connection to the Ray cluster at {self._address} was lost."
                ) from failure
        if error:
            raise WorkerError(error)
        return result

    def _join(self) -> int:
        cannot = f"Cannot reach a Ray cluster at {self._address}"
        if self._address != "auto":
            host, _, port = self._address.rpartition(":")
            try:  # Ray itself would keep trying for minutes
                socket.create_connection((host.strip("[]"), int(port)), RAY_WAIT.get()).close()
            except (OSError, OverflowError, UnicodeError) as error:
                raise WorkerError(
                    f"{cannot}: {getattr(error, 'strerror', None) or error}.",
                    hint="Give the address that 'ray start --head' printed.",
                ) from error
        try:
            return int(self._wait_for("join", self._address, late="There was no answer"))
        except WorkerError as error:
            raise WorkerError(f"{cannot}. {error}", hint=_JOIN_HINT) from error

    def _wait_for(
        self, method: str, *args: Any, late: str, hint: str = "", descriptors: Sequence[int] = ()
    ) -> Any:
        deadline = time.monotonic() + RAY_WAIT.get()

        def cancelled() -> bool:
            if time.monotonic() > deadline:
                raise WorkerError(f"{late} within {RAY_WAIT.get():g} s.", hint=hint)
            return self._aborted()

        return self.ask(method, *args, descriptors=descriptors, cancelled=cancelled)


class RayProcess(SocketChannel):
    """Its socket leads to the bridge, and from there byte for byte to the worker's."""

    def __init__(self, backend: RayBackend, node: _NodeInfo, key: int) -> None:
        self._backend, self._node, self._key = backend, node, key
        self._how_it_ended: str | None = None
        self.name = f"on the Ray {node.name}"
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        with theirs:
            try:
                backend.ask("start", node.position, key, descriptors=[theirs.fileno()])
            except WorkerError as error:
                self._how_it_ended = f"could not start. {error}"

    def send(self, message: Any) -> None:
        if isinstance(message, m.Job):
            folder = self._node.folder
            message = replace(
                message,
                folder=folder,
                copied_roots=tuple(f"{folder}/{mirrored(root)}" for root in message.copied_roots),
                plugin_files={
                    Path(folder, mirrored(str(path))): module
                    for path, module in message.plugin_files.items()
                },
            )
        super().send(message)

    def receive(self) -> Any:
        message = super().receive()
        if isinstance(message, m.Write):
            # A sweep reckons from this date how long a creation may still take, by our clock.
            return replace(message, entry=replace(message.entry, created_at=time.time()))
        return message

    def clock_offset(self) -> float:
        return self._backend.clock_offset(self._node)

    def how_it_ended(self) -> str | None:
        self._how_it_ended = self._how_it_ended or self._ask("how_it_ended")
        return self._how_it_ended

    def resume(self) -> None:
        self._ask("resume")

    def kill(self) -> None:
        if self._key in self._node.workers:
            self._node.workers.discard(self._key)
            self._ask("kill")

    def _ask(self, method: str) -> str | None:
        try:
            answer: str | None = self._backend.ask("call", self._node.position, method, self._key)
        except WorkerError as error:
            return f"is gone. {error}"
        return answer


def _require_our_versions(nodes: list[tuple[str, str, str]]) -> None:
    """Messages and pickled code mean the same only within one version of each."""
    ours, python = pacenote.__version__, platform.python_version()
    for name, their_version, their_python in nodes:
        if (their_version, their_python.split(".")[:2]) != (ours, python.split(".")[:2]):
            theirs = f"Pacenote {their_version}" if their_version else "no Pacenote"
            raise WorkerError(
                f"The Ray {name} has {theirs} on Python {their_python}, "
                f"but this machine has Pacenote {ours} on Python {python}.",
                hint="Install the same versions on every node, where Ray is installed.",
            )
