"""A worker's copies of the sessions that the coordinator owns."""

import pickle
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from pacenote._core.sessions import Held, Keeper, Session, SessionGrant
from pacenote._core.workers import messages as m
from pacenote.errors import PacenoteError


class SessionCopies:
    """Those of one job."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self._send = send
        self._copies: dict[str, _Copy] = {}

    def keeper(self, key: str) -> Keeper:
        if key not in self._copies:
            self._copies[key] = _Copy(key, self._send)
        return self._copies[key]

    def fetch_all(self) -> None:
        """Before the clock starts, so that no iteration has to wait for its first state."""
        old = [each for each in self._copies.values() if each.held.is_old()]
        if answers := [each.expect() for each in old]:
            self._send(m.SessionsWanted({each.key: each.refused for each in old}))
        for answer in answers:
            answer.result()

    def receive(self, message: m.SessionsGiven | m.SessionChanged) -> None:
        if isinstance(message, m.SessionChanged):
            self._copies[message.key].expire()
            return
        for key, given in pickle.loads(message.payload).items():
            self._copies[key].answered(given)

    def close(self) -> None:
        for each in self._copies.values():
            each.expire()
            each.closed = True
            each.answered("The session's workload is over.")


class _Copy(Keeper):
    def __init__(self, key: str, send: Callable[[Any], None]) -> None:
        super().__init__()
        self.key, self._send = key, send
        self.closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Keeper, ()  # a process that the scenario starts logs in by itself

    def fresh(self, session: Session[Any]) -> Held:
        return self.fresh_later(session).result()

    def update(self, changes: dict[str, Any], source: object = None) -> None:
        with self._renewing:  # so that the coordinator gets updates in the order that they had here
            super().update(changes)
            self._send(m.SessionUpdate(self.key, changes))

    def expect(self) -> Future[Held]:
        with self._lock:
            self._updates = {}
            return super().expect()

    def ask(self, session: Session[Any], answer: Future[Held]) -> None:
        if self.closed:
            self.answered("The session's workload is over.")
        else:
            self._send(m.SessionsWanted({self.key: self.refused}))

    def answered(self, given: SessionGrant | str) -> None:
        with self._lock:
            answer, self._pending = self._pending, None
            if answer is None:
                return
            if isinstance(given, str):
                answer.set_exception(PacenoteError(given))
            else:
                renew_at = time.time() + given.seconds_left
                answer.set_result(self._accept(given.state, given.generation, renew_at))
