"""The Ray driver: a process beside the coordinator that does all the talking to Ray.

Ray publishes its driver's command line and folder, replaces its signal handlers, and ends it when
the cluster fails. None of that may happen to the coordinator, which must live to clean up.
"""

import math
import os
import pickle
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError
from ray.util.placement_group import placement_group, placement_group_table
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pacenote._core.parallel import map_parallel
from pacenote._core.workers.ray_node import Node
from pacenote._core.workers.ray_streams import MOST_PIECES, OUTPUT_KEYS, PIECE_BYTES, Streams
from pacenote._core.workers.sockets import SocketChannel
from pacenote.errors import WorkerError, describe

_HEARTBEAT_SECONDS = 0.25
_CLOCK_SAMPLES = 40
_FILE_BLOCK_BYTES = 1 << 20

RemoteNode = ray.remote(Node)


class NodeLink:
    """One node: the calls to its actor, its clock, and whether it is still there."""

    def __init__(self, node_id: str, name: str, lease: float, outputs: list[int]) -> None:
        self.name = name
        self.lost = False
        self._lease = lease
        self._actor: Any = RemoteNode.options(
            **_on(node_id), max_restarts=0, max_task_retries=0, max_concurrency=8
        ).remote(lease)
        self._outputs = dict(zip(OUTPUT_KEYS, outputs, strict=True))
        self._sockets: dict[int, socket.socket] = {}
        self._streams = Streams()
        self._clock: deque[tuple[float, float]] = deque(maxlen=_CLOCK_SAMPLES)
        self._answered = math.inf
        self._failing = False
        self._expected = 1

    def open(self) -> str:
        """Returns the node's folder, once its clock has been measured."""
        folder: str = self.call("folder")
        for _ in range(_CLOCK_SAMPLES // 2):
            self._heartbeat()
        for work in (self._wait_and_heartbeat, self._relay_to_node, self._relay_from_node):
            threading.Thread(target=self._until_lost, args=(work,), daemon=True).start()
        return folder

    def call(self, method: str, *args: Any) -> Any:
        data = pickle.dumps((method, args))
        pieces = [data[at : at + PIECE_BYTES] for at in range(0, len(data), PIECE_BYTES)]
        result, error = self._wait_for(self._actor.call.remote(*pieces))
        if error:
            raise WorkerError(f"On the Ray {self.name}: {error}")
        return result

    def _wait_for(self, answer: Any) -> Any:
        while self._lease_left() > 0:
            try:
                return ray.get(answer, timeout=_HEARTBEAT_SECONDS)
            except GetTimeoutError:
                continue
            except RayError as failure:
                if self._answered == math.inf:
                    raise WorkerError(f"Ray cannot start on {self.name}: {failure}") from failure
                break
        self._give_up()
        raise WorkerError(f"The Ray {self.name} was lost.")

    def start(self, key: int, connection: socket.socket) -> None:
        self._sockets[key] = connection
        try:
            self.call("start", key)
        except WorkerError:
            _hang_up(connection)
            raise
        self._streams.add(key, connection)

    def clock_offset(self) -> float:
        """From the quickest recent exchange, so wrong by at most half of its round trip."""
        return min(self._clock.copy())[1]

    def _heartbeat(self) -> None:
        sent = time.perf_counter()
        theirs = self.call("heartbeat")
        self._answered = now = time.perf_counter()
        self._clock.append((now - sent, theirs - (sent + now) / 2))

    def _lease_left(self) -> float:
        # One more heartbeat may have arrived after the last that was answered.
        return self._answered + self._lease + 2 * _HEARTBEAT_SECONDS - time.perf_counter()

    def _give_up(self) -> None:
        """Whatever Ray says of the node, its workers may run on until their lease is over."""
        self._failing = True
        while self._lease_left() > 0:
            time.sleep(0.05)
        self.lost = True
        for connection in list(self._sockets.values()):
            _hang_up(connection)

    def _until_lost(self, work: Callable[[], None]) -> None:
        try:
            while not self._failing:
                work()
        finally:
            self._give_up()

    def _wait_and_heartbeat(self) -> None:
        time.sleep(_HEARTBEAT_SECONDS)
        self._heartbeat()

    def _relay_to_node(self) -> None:
        if chunks := self._streams.gather(1.0):
            self.call("write", chunks)

    def _relay_from_node(self) -> None:
        count = self._expected
        pieces = self._wait_for(self._actor.read.options(num_returns=count).remote(count))
        pieces = pieces if count > 1 else [pieces]
        self._expected = min(max(pieces[0][1], 1), MOST_PIECES)
        for key, data in (item for piece, _ in pieces for item in piece):
            with suppress(OSError):
                if key in self._outputs:
                    with open(self._outputs[key], "wb", closefd=False) as output:
                        output.write(data)
                elif data:
                    self._sockets[key].sendall(data)
                else:
                    _hang_up(self._sockets.pop(key))


class Bridge:
    """What the coordinator may ask for. Each request has a thread of its own."""

    def __init__(self) -> None:
        self._links: list[NodeLink] = []
        self._names: dict[str, str] = {}

    def join(self, address: str) -> int:
        """Returns the number of CPUs in the cluster."""
        ray.init(address, log_to_driver=False, include_dashboard=False)
        return int(ray.cluster_resources().get("CPU", 0))

    def reserve(self, count: int) -> dict[str, int]:
        """Hold a CPU for each worker until this process ends. Returns how many each node gave."""
        group = placement_group([{"CPU": 1}] * count, strategy="SPREAD")
        while not group.wait(1):
            pass
        node_ids = list(placement_group_table(group)["bundles_to_node_id"].values())
        for node in ray.nodes():  # type: ignore[no-untyped-call]
            self._names[node["NodeID"]] = f"node {node['NodeID'][:8]} at {node['NodeName']}"
        return {node_id: node_ids.count(node_id) for node_id in sorted(set(node_ids))}

    def versions(self, node_ids: list[str]) -> list[tuple[str, str, str]]:
        """Each node's name, and its versions of Pacenote and Python."""
        task = ray.remote(_versions)
        answers = [task.options(**_on(each), max_retries=0).remote() for each in node_ids]
        return [
            (self._names[node_id], *versions)
            for node_id, versions in zip(node_ids, ray.get(answers), strict=True)
        ]

    def open(self, node_ids: list[str], lease: float, *outputs: int) -> list[str]:
        """Returns each node's folder. From here on, a node goes by its place in this list."""
        self._links = [NodeLink(each, self._names[each], lease, list(outputs)) for each in node_ids]
        return map_parallel(NodeLink.open, self._links, len(self._links))

    def start(self, node: int, key: int, descriptor: int) -> None:
        self._links[node].start(key, socket.socket(fileno=descriptor))

    def call(self, node: int, method: str, key: int) -> Any:
        return self._links[node].call(method, key)

    def clock_offsets(self) -> list[float]:
        return [link.clock_offset() for link in self._links]

    def lost(self) -> list[str]:
        return [link.name for link in self._links if link.lost]

    def ship(self, path: str, name: str) -> None:
        def send(link: NodeLink) -> None:
            with open(path, "rb") as file:
                mode = os.fstat(file.fileno()).st_mode & 0o700
                link.call("create", name, mode, file.read(_FILE_BLOCK_BYTES))
                while data := file.read(_FILE_BLOCK_BYTES):
                    link.call("append", name, data)

        map_parallel(send, self._links, 8)

    def close(self) -> None:
        def close(link: NodeLink) -> None:
            with suppress(WorkerError):
                link.call("close")

        map_parallel(close, self._links, max(len(self._links), 1))


def _on(node_id: str) -> dict[str, Any]:
    strategy = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return {"num_cpus": 0, "scheduling_strategy": strategy, "enable_task_events": False}


def _versions() -> tuple[str, str]:
    """Travels as code, since the node may have no Pacenote to import it from."""
    import platform

    try:
        from pacenote import __version__ as version
    except ImportError:
        version = ""
    return version, platform.python_version()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _answer(bridge: Bridge, descriptor: int, *more: int) -> None:
    with socket.socket(fileno=descriptor) as connection, suppress(EOFError):
        channel = SocketChannel(connection)
        method, args = channel.receive()
        try:
            answer = getattr(bridge, method)(*args, *more), ""
        except Exception as error:
            answer = None, describe(error)
        channel.send(answer)


def main() -> None:
    requests, bridge = socket.socket(fileno=int(sys.argv[1])), Bridge()
    # A request is a new connection, handed over together with any descriptors that it needs.
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        threading.Thread(target=_answer, args=(bridge, *descriptors), daemon=True).start()
    # The coordinator has died. Saying so stops the workers sooner than their lease would.
    threading.Timer(2, os._exit, [1]).start()
    bridge.close()
    os._exit(1)


if __name__ == "__main__":
    main()
