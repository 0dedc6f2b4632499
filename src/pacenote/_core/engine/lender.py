"""Knows which worker has each value that iterations lease, over all workloads of a task."""

import threading
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pacenote._core import clock
from pacenote._core.core_settings import RESOURCE_TIMEOUT
from pacenote._core.load.leases import Borrow, Leased, Recall, Transfer, release
from pacenote._core.parallel import map_parallel
from pacenote._core.records.schedule import Schedule
from pacenote._core.resources.deferred import Lease
from pacenote._core.workers.messages import Progress, Unreleased
from pacenote._core.workers.pool import WorkerHandle
from pacenote.errors import PacenoteError


class _Loans:
    """Those of one key."""

    def __init__(self, lease: Lease) -> None:
        self.lease, self.key = lease, lease.key
        self.holder = np.zeros(len(lease.values), np.int64)
        """For each position, the ``id`` of the handle that has it, or 0."""
        self.workers: list[WorkerHandle] = []
        self.needed: dict[object, int] = {}
        """How many each workload runs at once."""
        self.borrowers: list[WorkerHandle] = []
        self.recalled: set[WorkerHandle] = set()
        self.used_at = clock.now()
        """When an iteration that holds one was last known to be under way."""

    def lend(self, handle: WorkerHandle, positions: np.ndarray) -> Transfer:
        self.holder[positions] = id(handle)
        return Transfer(self.key, positions.tolist())

    def serve_borrowers(self) -> None:
        free = np.flatnonzero(self.holder == 0)
        count = min(len(self.borrowers), len(free))
        for turn in range(count):
            handle = self.borrowers.pop(0)
            handle.post(self.lend(handle, free[turn::count]))
        for handle in self.workers:
            if handle not in self.recalled and set(self.borrowers) - {handle}:
                self.recalled.add(handle)
                handle.post(Recall(self.key))


class Lender:
    """What the workloads of one task share."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.loans: dict[str, _Loans] = {}


class Lending:
    """One workload's dealings with the lender."""

    def __init__(
        self, lender: Lender, leases: Mapping[str, Sequence[Lease]], common: Collection[str]
    ) -> None:
        """:param common: the keys that every iteration holds. It may wait for the others"""
        self._common = common
        self._lender, self._leases, self._lock = lender, leases, lender.lock
        self._loans: dict[str, _Loans] = {}
        self._handles: list[WorkerHandle] = []
        self._unreleased: list[Leased] = []
        self.names = " or ".join(same[0].name for same in leases.values())

    def share_out(self, schedule: Schedule, handles: Sequence[WorkerHandle]) -> None:
        """Before each step: lend what is free to its workers. Raises if there is too little."""
        self._handles += [each for each in handles if each not in self._handles]
        with self._lock:
            for key, (lease, *_) in self._leases.items():
                if key not in self._lender.loans:
                    for other in self._lender.loans.values():
                        lease._require_apart_from(other.lease)
                loans = self._lender.loans.setdefault(key, _Loans(lease))
                self._loans[key] = loans
                loans.needed[self] = schedule.at_once if key in self._common else 0
                loans.used_at = clock.now()
                lease._require(loans.needed[self])
                lease._require(sum(loans.needed.values()), " in parallel workloads")
                loans.workers += [each for each in handles if each not in loans.workers]
                free = np.flatnonzero(loans.holder == 0)
                for turn, handle in enumerate(handles[: len(free)]):
                    handle.post(loans.lend(handle, free[turn :: len(handles)]))

    def receive(self, handle: WorkerHandle, message: Borrow | Transfer | Unreleased) -> None:
        with self._lock:
            if isinstance(message, Unreleased):
                self._unreleased += message.leased
                return
            loans = self._loans[message.key]
            if handle not in loans.workers:
                return
            if isinstance(message, Borrow):
                loans.borrowers.append(handle)
            else:
                loans.recalled.discard(handle)
                loans.holder[message.positions] = 0
            loans.serve_borrowers()

    def deadlock(self, progress: Progress) -> str:
        """Why a worker's wait for a lease will not end, or "" if it may."""
        if progress.busy or progress.rows:
            for loans in self._loans.values():
                loans.used_at = clock.now()
        (seconds, key), limit = progress.lease_wait, RESOURCE_TIMEOUT.get()
        if not (key and limit and min(seconds, clock.now() - self._loans[key].used_at) > limit):
            return ""
        return (
            f"None of the {self._leases[key][0].name} came free within {limit:g} s. They are held "
            "by iterations that timed out or left a thread behind, and whose code still runs."
        )

    def stop(self) -> None:
        """Send its workers nothing more. They keep what they have until ``close``."""
        with self._lock:
            for loans in self._loans.values():
                loans.workers = [each for each in loans.workers if each not in self._handles]
                loans.borrowers = [each for each in loans.borrowers if each not in self._handles]
                loans.recalled -= set(self._handles)

    def close(self) -> list[PacenoteError]:
        """Take all back, once no iteration's code runs. Returns the errors of the last releases."""
        errors = map_parallel(lambda leased: release(self._leases, leased), self._unreleased)
        with self._lock:
            for key, loans in self._loans.items():
                del loans.needed[self]
                loans.holder[np.isin(loans.holder, [id(each) for each in self._handles])] = 0
                loans.serve_borrowers()
                if not loans.needed:
                    del self._lender.loans[key]
        return [error for each in errors for error in each]
