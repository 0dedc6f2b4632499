"""Logs a workload's users in, and serves their sessions to its workers."""

import contextvars
import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from pacenote._core import clock, masking
from pacenote._core.calling import call, yielding_to
from pacenote._core.identities import identities
from pacenote._core.parallel import map_parallel
from pacenote._core.resources.deferred import ByUser, deferred_in
from pacenote._core.sessions import Session, SessionGrant
from pacenote._core.workers import messages as m
from pacenote._core.workers.pool import WorkerHandle
from pacenote.errors import Interrupted, PacenoteError, describe

_AT_ONCE = 20
_RETRY_SECONDS = 1.0
"""A login that failed is not tried sooner than this, or a load could lock the account."""


class SessionDesk:
    def __init__(
        self,
        sessions: dict[str, Session[Any]],
        context: Mapping[str, Any],
        args: Any,
        dumps: Callable[[Any], bytes],
    ) -> None:
        self._sessions, self._dumps = sessions, dumps
        self._context, self._args = context, args
        self._run_context = contextvars.copy_context()
        self._threads = ThreadPoolExecutor(_AT_ONCE)
        self._lock = threading.Lock()
        self._holders: defaultdict[str, set[WorkerHandle]] = defaultdict(set)
        """The workers whose copy of each session is the latest."""
        self._failures: dict[str, tuple[float, str]] = {}
        self._turns = {key: threading.Lock() for key in sessions}
        self._closed = False
        for session in sessions.values():
            session._keeper.watchers.append(self._changed)

    def log_in(self, progress: Callable[[int, int], None]) -> None:
        """Raises at the first that fails."""

        def log_in(key: str) -> None:
            if failure := self._freshen(key):
                raise PacenoteError(failure)

        map_parallel(log_in, self._old(self._sessions), _AT_ONCE, progress)

    def receive(self, handle: WorkerHandle, message: m.SessionsWanted | m.SessionUpdate) -> None:
        """It never waits for a login."""
        if isinstance(message, m.SessionUpdate):
            with suppress(PacenoteError):  # a renewal has given a state that is no dict
                self._sessions[message.key]._keeper.update(message.changes, handle)
            return
        for key, generation in message.refused.items():
            self._sessions[key]._keeper.refuse_generation(generation)
        keys = list(message.refused)
        if not self._old(keys):
            self._give(handle, dict.fromkeys(keys, ""))
            return
        with suppress(RuntimeError):  # the desk is closed
            self._threads.submit(self._run_context.copy().run, self._renew_for, handle, keys)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._threads.shutdown(cancel_futures=True)
        for session in self._sessions.values():
            session._keeper.watchers.remove(self._changed)

    def _old(self, keys: Any) -> list[str]:
        return [key for key in keys if self._sessions[key]._keeper.held.is_old()]

    def _renew_for(self, handle: WorkerHandle, keys: list[str]) -> None:
        with suppress(Interrupted), yielding_to(lambda: self._closed):
            failures = map_parallel(self._freshen, keys, _AT_ONCE)
            self._give(handle, dict(zip(keys, failures, strict=True)))

    def _freshen(self, key: str) -> str:
        """Returns why it cannot, or ""."""
        session = self._sessions[key]
        with self._turns[key]:
            until, failure = self._failures.get(key, (0.0, ""))
            if clock.now() < until:
                return failure
            try:
                call(session._keeper.fresh, session)
            except (Exception, SystemExit) as error:
                who = self._names.get(id(session)) or f"with {type(session).__name__}"
                failure = masking.mask(f"Cannot log in {who}: {describe(error)}")
                self._failures[key] = clock.now() + _RETRY_SECONDS, failure
                return failure
        return ""

    def _give(self, handle: WorkerHandle, failures: dict[str, str]) -> None:
        # Read and posted in one step, so that news of a later change comes after it.
        with self._lock:
            grants: dict[str, SessionGrant | str] = {}
            for key, failure in failures.items():
                grants[key] = failure or self._sessions[key]._keeper.held.grant()
                self._holders[key].add(handle)
            try:
                payload = self._dumps(grants)
            except Exception as error:
                failure = (
                    f"A session's state is no plain data, and cannot be sent: {describe(error)}"
                )
                payload = self._dumps(dict.fromkeys(grants, failure))
            if not self._closed:
                handle.post(m.SessionsGiven(payload))

    def _changed(self, key: str, source: object) -> None:
        with self._lock:
            for handle in self._holders[key] - {source}:
                self._holders[key].remove(handle)
                if not self._closed:
                    handle.post(m.SessionChanged(key))

    @functools.cached_property
    def _names(self) -> dict[int, str]:
        users = identities(self._context)
        by_user = [each for each in deferred_in(self._args) if isinstance(each, ByUser)]
        return {
            id(value): f"as the user {user.label}"
            for user in users
            for value in (*user.data.values(), *(each.for_user(user) for each in by_user))
        }
