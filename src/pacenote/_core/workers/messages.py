"""What the coordinator and a worker say to each other.

A workload is one ``Job``, then for each schedule a ``Step`` and a ``Go``, then ``Release``.
A worker that cannot go on with its job sends a ``Failure``. Leases have messages of their own,
in ``load/leases.py``. A worker that sends a request name with no room is sent ``KeptNames``.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from pacenote._core.load.arrivals import Pacing, Share
from pacenote._core.load.failures import ErrorCount
from pacenote._core.load.story_keeper import Told
from pacenote._core.masking import WorkerSecrets
from pacenote._core.records.ledger import Deleted, Entry
from pacenote._core.records.results import Failure
from pacenote._core.records.rows import Rows
from pacenote._core.records.schedule import Schedule


class Channel(Protocol):
    """Carries messages in order. Both methods raise ``EOFError`` once the other side is gone."""

    def send(self, message: Any) -> None:
        """Any thread may call this."""

    def receive(self) -> Any: ...


# To a worker.


class Job(Struct, frozen=True, kw_only=True):
    sys_path: list[str]
    copied_roots: tuple[str, ...] = ()
    """Folders of modules from another machine, which must hide none of this one's."""
    plugin_files: dict[Path, str]
    importers: tuple[Callable[[], None], ...]
    """They make other frameworks' import paths work."""
    folder: str
    environ: dict[str, str] | None
    settings: dict[tuple[str, str], tuple[str, str]]
    secrets: WorkerSecrets
    log_level: int
    trace: bool = False
    shared_keys: tuple[str, ...] = ()
    """Of the context's values that iterations get as they are."""
    payload: bytes
    """The pickled lineup, context and runner, which need the above first."""


class Step(Struct, frozen=True, kw_only=True):
    schedule: Schedule
    share: Share
    first_number: int
    seed: int
    report_starts: bool
    """Whether a hook is waiting for iterations to start."""
    report_longest: bool = False
    """Whether the coordinator wants to know how long the iterations under way have taken."""


class Go(Struct, frozen=True):
    zero: float
    """When to start, on the worker's ``perf_counter``."""


class Grant(Struct, frozen=True):
    numbers: range | None
    """None once there are no more."""


class Written(Struct, frozen=True):
    key: str
    error: str


class Stop(Struct, frozen=True):
    """Start no more iterations, and cut short those that do not end soon."""


class Suspend(Struct, frozen=True):
    """Stop the whole process group, until it is sent SIGCONT."""


class Release(Struct, frozen=True):
    """Close what the job has opened."""


class SessionsGiven(Struct, frozen=True):
    payload: bytes
    """Pickled as a job's is. By key: a ``SessionGrant``, or text that says why there is none."""


class SessionChanged(Struct, frozen=True):
    key: str


# From a worker.


class Ready(Struct, frozen=True):
    """Answers ``Step``."""


class Claim(Struct, frozen=True):
    needed: int
    wanted: int


class Progress(Struct, frozen=True):
    started: int
    rows: Rows | None
    longest: dict[int, float] = {}
    """By entry: the greatest latency so far of an iteration under way, if the step asks for it."""
    busy: bool = False
    lease_wait: tuple[float, str] = 0.0, ""
    """The longest that a slot has now been waiting for a lease, and that lease's key."""


class Stories(Struct, frozen=True):
    """Of the step under way."""

    told: list[Told]


class Ended(Struct, frozen=True, kw_only=True):
    started: int
    cut_short: int
    abandoned: bool
    """Code of an iteration that was given up on may still be running."""
    cpu_seconds: float
    counters: dict[str, float]
    generator_errors: ErrorCount
    late_errors: ErrorCount
    pacing: Pacing


class Unreleased(Struct, frozen=True):
    """What is leased by code that has not ended. It is sent before the worker closes anything."""

    leased: list[dict[str, int]]


class Released(Struct, frozen=True, kw_only=True):
    """Answers ``Release``."""

    still_running: bool
    """Code that the job started may still be running, so the worker must be ended."""
    reusable: bool
    failure: Failure | None


class SessionsWanted(Struct, frozen=True):
    refused: dict[str, int]
    """By key: the latest generation that a service has refused, or 0."""


class SessionUpdate(Struct, frozen=True):
    key: str
    changes: dict[str, Any]


class Write(Struct, frozen=True):
    entry: Entry
    durable: bool
    """If so, it is answered with ``Written``."""


class Erase(Struct, frozen=True):
    kind: str
    which: str | Deleted


class Log(Struct, frozen=True):
    logger: str
    level: int
    text: str
