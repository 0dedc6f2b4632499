"""A user's login, which lasts across iterations and is the same on every worker.

Only the process that made a session logs in and renews, so that no refresh token is spent twice.
A worker keeps the state that it was last given, and asks again when that is old or has changed.
"""

import contextvars
import logging
import math
import sys
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from typing import Any, Generic, Self, TypeVar

import msgspec

from pacenote._core import branches, masking
from pacenote._core.calling import finish
from pacenote._core.isolation import Copier
from pacenote.errors import PluginError, describe

LOG = logging.getLogger(__name__)

State = TypeVar("State")

_RENEWAL_MARGIN = 600.0
_SHORTEST_REPRIEVE = 1.0
"""A state that has fewer seconds left is not used again after its renewal has failed."""
_SHORTEST_SECRET = 8


class Session(Generic[State]):
    """Define ``log_in``. It goes to the workers, so its attributes are plain data."""

    _keeper: "Keeper"

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        vars(self)["_keeper"] = Keeper()  # here, so that a subclass's __init__ need not know of it
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        if (found := _collected.get()) is not None:
            found[self._keeper.key] = self
            self._collect_secrets()  # in time for the workers to be told of them
        return vars(self)

    def log_in(self) -> State:
        """The user's state, such as a token. It may be ``async def``."""
        raise PluginError(f"{type(self).__name__} defines no log_in().")

    def renew(self, state: State) -> State:
        """The state that follows an old one, which is never passed here twice.

        If this raises, or is not defined, ``log_in`` is called. It may be ``async def``.
        """
        return self.log_in()

    def lifetime(self, state: State) -> float | None:
        """The seconds for which a new state is valid; by default its ``expires_in``, if any."""
        return state.get("expires_in") if isinstance(state, Mapping) else None

    def secrets(self, state: State) -> Iterable[str]:
        """What to mask. By default, each text of 8 or more characters, and all that is named so."""
        fields = {"token": state} if isinstance(state, str | bytes) else _fields(state)
        texts = (each for each in masking.all_of(fields) if len(each) >= _SHORTEST_SECRET)
        return [*texts, *masking.secrets_in(fields)]

    def current(self, *, blocking: bool = False) -> State:
        """A copy of the state, which is renewed first if it is old. That time is not measured.

        :param blocking: allow the call on an event loop, which a renewal then holds up
        """
        asyncio = sys.modules.get("asyncio")
        if not blocking and asyncio and asyncio._get_running_loop():
            raise PluginError(
                "current() would block the event loop whenever the session is renewed.",
                hint="In async code, write 'await session.current_async()'.",
            )
        held = self._keeper.held
        if held.is_old():
            with branches.Pause(untimed=True):
                held = self._keeper.fresh(self)
        return self._hand_out(held)

    async def current_async(self) -> State:
        """:meth:`current` for async code."""
        held = self._keeper.held
        if held.is_old():
            import asyncio

            branch = branches.current.branch
            # On an event loop that is not watched, other tasks may be at work meanwhile.
            with branches.Pause(untimed=True) if branch and branch.task else nullcontext():
                held = await asyncio.wrap_future(self._keeper.fresh_later(self))
        return self._hand_out(held)

    def refuse(self, state: State) -> None:
        """Say that the service no longer takes this state, so that it is renewed, once."""
        self._keeper.refuse(state)

    def update(self, **changes: Any) -> None:
        """Set keys of a state that is a dict, for this user's later iterations on any worker."""
        self._keeper.update(Copier().copy(changes, {}))

    def _collect_secrets(self) -> None:
        masking.collect({key: each for key, each in vars(self).items() if key != "_keeper"})

    def _hand_out(self, held: "Held") -> State:
        masking.note(self._secrets_of, held)
        state: State = held.copier.untimed_copy(held.state, {}) if held.mutable else held.state
        return state

    def _secrets_of(self, held: "Held") -> Iterable[str]:
        return self.secrets(held.state)


class SessionGrant(msgspec.Struct, frozen=True):
    """A state as it is sent to a worker, whose clock may differ."""

    state: Any
    generation: int
    seconds_left: float


class Held:
    """One state of a session. It is replaced as a whole, so reading it needs no lock."""

    __slots__ = ("copier", "generation", "mutable", "renew_at", "state")

    def __init__(self, state: Any, generation: int, renew_at: float) -> None:
        self.state, self.renew_at = state, renew_at
        self.generation = generation
        """Counts the logins and renewals that led to it."""
        self.copier = Copier()
        self.mutable = self.copier.is_mutable(state)

    def is_old(self) -> bool:
        return time.time() >= self.renew_at

    def grant(self) -> SessionGrant:
        return SessionGrant(self.state, self.generation, self.renew_at - time.time())


class Keeper:
    """Holds a session's state in the process that made it."""

    def __init__(self) -> None:
        self.key = uuid.uuid4().hex
        self.held = Held(None, 0, 0.0)
        self.watchers: list[Callable[[str, object], None]] = []
        """Each is told the key after a change, and who made it if that was an update."""
        self.refused = 0
        """The latest generation that the service has refused."""
        self._expires_at = 0.0
        self._spent = 0
        """The latest generation that has been given to ``renew``."""
        self._updates: dict[str, Any] = {}
        """Those since a new state was last asked for, which that state may lack."""
        self._pending: Future[Held] | None = None
        self._lock = threading.RLock()
        self._renewing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        _own[self.key] = self
        return _keeper_for, (self.key,)

    def fresh(self, session: Session[Any]) -> Held:
        with self._renewing:
            with self._lock:
                old, self._updates = self.held, {}
            if (asked := time.time()) < old.renew_at:
                return old
            try:
                state = self._next_state(session, old)
            except Exception as error:
                if (left := self._expires_at - time.time()) < _SHORTEST_REPRIEVE:
                    raise
                LOG.warning(
                    "A login cannot be renewed, and is used while it lasts: %s", describe(error)
                )
                with self._lock:
                    self.held = Held(self.held.state, old.generation, time.time() + left / 2)
                    return self.held
            masking.register(*session.secrets(state))
            lifetime = session.lifetime(state)
            seconds = math.inf if lifetime is None else float(lifetime)
            renew_at = asked + seconds - min(seconds / 2, _RENEWAL_MARGIN)
            self._expires_at = asked + seconds
            held = self._accept(state, old.generation + 1, renew_at)
        self._changed(None)
        return held

    def fresh_later(self, session: Session[Any]) -> Future[Held]:
        """All who ask before it is done get the same future."""
        with self._lock:
            if self._pending is not None and not self._pending.done():
                return self._pending
            answer = self.expect()
        self.ask(session, answer)
        return answer

    def expect(self) -> Future[Held]:
        with self._lock:
            self._pending = Future()
            self._pending.set_running_or_notify_cancel()  # so that no waiter can cancel it
            return self._pending

    def ask(self, session: Session[Any], answer: Future[Held]) -> None:
        def fetch() -> None:
            try:
                answer.set_result(self.fresh(session))
            except BaseException as error:
                answer.set_exception(error)

        with branches.OutsideIteration():
            run = contextvars.copy_context().run
            threading.Thread(target=run, args=(fetch,), daemon=True).start()

    def refuse(self, state: Any) -> None:
        with self._lock:
            if self.held.generation and state == self.held.state:
                self.refuse_generation(self.held.generation)

    def refuse_generation(self, generation: int) -> None:
        with self._lock:
            if generation == self.held.generation:
                self.refused, self._expires_at = generation, 0.0
                self.expire()

    def expire(self) -> None:
        with self._lock:
            self.held = Held(self.held.state, self.held.generation, 0.0)

    def update(self, changes: dict[str, Any], source: object = None) -> None:
        with self._lock:
            held = self.held
            if not isinstance(held.state, dict):
                raise PluginError("update() needs a session that has logged in, and has a dict.")
            self.held = Held(held.state | changes, held.generation, held.renew_at)
            self._updates |= changes
        self._changed(source)

    def _next_state(self, session: Session[Any], old: Held) -> Any:
        session._collect_secrets()
        if old.generation > self._spent and type(session).renew is not Session.renew:
            self._spent = old.generation  # even if no answer comes, the service may have taken it
            masking.register(*session.secrets(old.state))  # an update may have brought more
            try:
                return _returned(session.renew(old.copier.copy(old.state, {})), session, "renew")
            except Exception as error:
                name = type(session).__name__
                LOG.warning("%s cannot renew, so it logs in again: %s", name, describe(error))
        return _returned(session.log_in(), session, "log_in")

    def _accept(self, state: Any, generation: int, renew_at: float) -> Held:
        with self._lock:
            if self._updates and isinstance(state, dict):
                state = state | self._updates
            self.held = Held(state, generation, renew_at)
            return self.held

    def _changed(self, source: object) -> None:
        for watcher in self.watchers.copy():
            watcher(self.key, source)


keeper_in_worker: Callable[[str], Keeper] | None = None
"""In a worker, makes the keeper of a session that the coordinator owns."""
_own: "weakref.WeakValueDictionary[str, Keeper]" = weakref.WeakValueDictionary()
_collected: contextvars.ContextVar[dict[str, Session[Any]] | None] = contextvars.ContextVar(
    "sessions that were pickled", default=None
)


@contextmanager
def collecting() -> Iterator[dict[str, Session[Any]]]:
    """Gives the sessions that are pickled within the block, by their keys."""
    found: dict[str, Session[Any]] = {}
    token = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(token)


def _keeper_for(key: str) -> Keeper:
    return _own.get(key) or (keeper_in_worker(key) if keeper_in_worker else Keeper())


def _returned(value: Any, session: Session[Any], method: str) -> Any:
    if (state := finish(value)) is None:
        raise PluginError(
            f"{type(session).__name__}.{method}() returned nothing.",
            hint="Return the user's state, such as its token.",
        )
    return state


def _fields(state: Any) -> Any:
    """A record's fields are searched as a dict's keys are."""
    return msgspec.to_builtins(state, builtin_types=(bytes,), str_keys=True, enc_hook=_attributes)


def _attributes(value: Any) -> Any:
    return getattr(value, "__dict__", None)
