"""Values that are finished after ``pre_process``: in each worker, or in each iteration."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from pacenote._core.identities import Identity
from pacenote._core.isolation import SCALARS
from pacenote._core.sessions import Session
from pacenote.errors import PluginError, ResourceError
from pacenote.scenario import Scenario


class DeferredResource:
    """A value that depends on the iteration. It goes to the workers, so it holds plain data."""

    SHARED: ClassVar[bool] = False
    """A promise that ``resolve`` changes nothing, and returns immutable or fresh values.

    Iterations then share this object, and nothing is copied for them.
    """
    masked_as: tuple[str, ...] | None = None
    """Set if its values may be or hold secrets: the keys that they count as standing under.

    ``("password",)`` masks each value, and ``()`` what a value's own keys show to be secret.
    """

    def resolve(self, scenario: Scenario) -> Any:
        """The value for one iteration. It is timed, so keep it cheap. It may be ``async def``."""
        raise PluginError(f"{type(self).__name__} defines no resolve(self, scenario).")

    def possible_values(self) -> Iterable[Any] | None:
        """What ``resolve`` may return, if that is known, to be checked before the load.

        Give all values, or else some that stand for the rest, such as the ends of a range.
        """
        return None


class ByProject(DeferredResource):
    """One value for each project, by the project's id."""

    def __init__(self, by_project: Mapping[Any, Any]) -> None:
        self.by_project = dict(by_project)
        _inspect_values(self, self.by_project.values(), ByProject)

    def __repr__(self) -> str:
        return f"<a value for each of {len(self.by_project)} projects>"

    def resolve(self, scenario: Scenario) -> Any:
        user = scenario._given.identity
        if user and user.project is not None:
            return self.for_project(user.project)
        return self._without_own_project(user, scenario.context)

    def _without_own_project(self, user: Identity | None, context: Mapping[str, Any]) -> Any:
        """A context may also name one project for all iterations."""
        if (project_id := context.get("project", {}).get("id")) is None:
            who = f"the user {user.label}" if user else "the iteration"
            raise ResourceError(
                f"This value differs by project, but {who} has no project.",
                hint="A context must publish users that have projects.",
            )
        return self.for_project(project_id)

    def for_project(self, project_id: str | int) -> Any:
        try:
            return self.by_project[project_id]
        except KeyError:
            raise ResourceError(f"Nothing was resolved for the project {project_id}.") from None

    def possible_values(self) -> Iterable[Any]:
        return self.by_project.values()


class ByUser(DeferredResource):
    """One value for each user, by the user's id.

    The key of a user who is in several projects may be a pair: its id, and the project's.
    """

    masked_as = ()

    def __init__(self, by_user: Mapping[Any, Any]) -> None:
        self.by_user = dict(by_user)
        _inspect_values(self, self.by_user.values(), ByUser)

    def __repr__(self) -> str:
        return f"<a value for each of {len(self.by_user)} users>"

    def resolve(self, scenario: Scenario) -> Any:
        if (user := scenario._given.identity) is None:
            raise ResourceError("This value differs by user, but the iteration has no user.")
        return self.for_user(user)

    def for_user(self, user: Identity) -> Any:
        for key in ((user.id, user.project), user.id):
            if key in self.by_user:
                return self.by_user[key]
        raise ResourceError(
            f"Nothing was resolved for the user {user.label}.",
            hint=f"Give ByUser a value under the key {user.id!r}, which is that user's id.",
        )

    def possible_values(self) -> Iterable[Any]:
        return self.by_user.values()


class Lease(DeferredResource):
    """Gives each running iteration one of ``values``, which no other holds meanwhile.

    :param name: what messages call the values, such as "accounts"
    :param key: leases with one key have the same holders, also in workloads that run in parallel.
        By default it stands for the values themselves, in their order
    """

    masked_as: tuple[str, ...] | None = ()

    def __init__(self, values: Sequence[Any], *, name: str = "values", key: str = "") -> None:
        self.values = values if isinstance(values, Sequence) else list(values)
        self.name = name
        if not self.values:
            raise ResourceError(f"There are no {name} to lease.")
        self._has_own_key = bool(key)
        if not key:  # whoever gives a key may have too many values to look at
            _inspect_values(self, self.values, Lease)
            if len(set(map(ascii, self.values))) < len(self.values):
                raise ResourceError(
                    f"One of the {name} is listed twice, so two iterations could hold it at once.",
                    hint="Give each only once.",
                )
            key = hashlib.sha256(ascii(list(self.values)).encode()).hexdigest()
        self.key = f"{key}/{len(self.values)}"

    def __repr__(self) -> str:
        return f"<one of {len(self.values)} {self.name}>"

    def resolve(self, scenario: Scenario) -> Any:
        return self.values[scenario._given.leased[self.key]]

    def release(self, value: Any) -> None:
        """Make a value fit for its next holder, once all of an iteration's code has ended.

        It is not timed, and also runs after an error or a timeout. It may be ``async def``.
        """

    def possible_values(self) -> Iterable[Any]:
        return self.values

    def _require(self, count: int, where: str = "") -> None:
        if count > len(self.values):
            raise ResourceError(
                f"{count:,} iterations run at once{where}, and each needs one of the {self.name} "
                f"to itself, but there are only {len(self.values):,}.",
                hint="Add more, or lower the concurrency.",
            )

    def _require_apart_from(self, other: "Lease") -> None:
        """Holders are known by positions, which mean the same only within one key."""
        if self._has_own_key or other._has_own_key or self.name != other.name:
            return
        if self.key != other.key and set(map(ascii, self.values)) & set(map(ascii, other.values)):
            raise ResourceError(
                f"Two lists of {self.name} are leased at the same time and have some in common, "
                "so two iterations could hold the same one.",
                hint="Make the lists equal, also in their order, or give each its own.",
            )


class PerWorker(DeferredResource):
    """A live object, such as a pool of connections, that the iterations of one worker share.

    Define ``open``. Under an ``async def run``, it and ``close`` run on the iterations' loop.
    """

    SHARED = True

    _value: Any = None

    def open(self) -> Any:
        """Make the object, before the clock starts. It may be ``async def``."""
        raise PluginError(f"{type(self).__name__} defines no open(self).")

    def close(self, value: Any) -> Any:
        """Called after the load. By default it calls the object's ``aclose`` or ``close``."""
        method = closer_of(value)
        return method() if method else None

    def resolve(self, scenario: Scenario) -> Any:
        return self._value


class Wrapper(DeferredResource):
    """Does something with each value that another gives."""

    def __init__(self, inner: DeferredResource) -> None:
        self.inner = inner

    def resolve(self, scenario: Scenario) -> Any:
        return self.passed_on(self.inner.resolve(scenario))

    def passed_on(self, value: Any) -> Any:
        return value

    def possible_values(self) -> Iterable[Any] | None:
        return self.inner.possible_values()


def unwrapped(value: DeferredResource) -> DeferredResource:
    return unwrapped(value.inner) if isinstance(value, Wrapper) else value


def deferred_in(value: Any, seen: set[int] | None = None) -> Iterator[DeferredResource]:
    """Each deferred value within dicts, lists and tuples, once, and without its wrappers."""
    seen = set() if seen is None else seen
    if isinstance(value, DeferredResource):
        value = unwrapped(value)
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, DeferredResource):
        yield value
    elif type(value) in (dict, list, tuple):
        for item in value.values() if type(value) is dict else value:
            if type(item) not in SCALARS:
                yield from deferred_in(item, seen)


def closer_of(value: Any) -> Any:
    if isinstance(value, type):
        return None
    return next(filter(callable, (getattr(value, name, 0) for name in ("aclose", "close"))), None)


def for_project(value: Any, project_id: str | int) -> Any:
    """A copy of ``value`` in which each ``ByProject``, at any depth, is one project's value."""
    if isinstance(value, ByProject):
        return value.for_project(project_id)
    if isinstance(value, dict):
        return {key: for_project(item, project_id) for key, item in value.items()}
    if isinstance(value, list) or type(value) is tuple:
        return [for_project(item, project_id) for item in value]
    return value


def _inspect_values(owner: DeferredResource, values: Iterable[Any], base: Any) -> None:
    others = [
        each for each in values if type(each) not in SCALARS and not isinstance(each, Session)
    ]
    for inner in deferred_in(others):
        raise PluginError(
            f"A {base.__name__} holds finished values, and cannot hold a {type(inner).__name__}."
        )
    if not others and type(owner).resolve is base.resolve:
        owner.SHARED = True  # type: ignore[misc]
