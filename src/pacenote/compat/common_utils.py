"""What plugins use of ``rally.common.utils``."""

import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self, TypeVar

from pacenote._core.naming import RandomNames as RandomNameGeneratorMixin
from pacenote.context import _ReadOnlyDict as LockedDict
from pacenote.waiting import sleep

__all__ = [
    "EnumMixin",
    "ImmutableMixin",
    "LockedDict",
    "RandomNameGeneratorMixin",
    "Struct",
    "Timer",
    "generate_random_path",
    "interruptable_sleep",
    "iterate_per_tenants",
    "make_name_matcher",
    "name_matches_object",
    "retry",
]

T = TypeVar("T")
User = TypeVar("User", bound=Mapping[str, Any])


class Timer:
    """Times a ``with`` block."""

    error: tuple[Any, ...] | None = None

    def __enter__(self) -> Self:
        self.start, self._began = time.time(), time.perf_counter()
        return self

    def __exit__(self, *raised: Any) -> None:
        self._seconds = time.perf_counter() - self._began
        self.finish = self.start + self._seconds
        self.error = raised if raised[0] else None

    def timestamp(self) -> float:
        return self.start

    def finish_timestamp(self) -> float:
        return self.finish

    def duration(self, fmt: bool = False) -> float | str:
        return f"{self._seconds:.2f} sec" if fmt else self._seconds


class Struct:
    def __init__(self, **entries: Any) -> None:
        vars(self).update(entries)

    def __getitem__(self, name: str) -> Any:
        return vars(self).get(name)


class ImmutableMixin:
    _frozen = False

    def __init__(self) -> None:
        self._frozen = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._frozen:
            raise AttributeError(f"{type(self).__name__} cannot be changed.")
        super().__setattr__(name, value)


class EnumMixin:
    def __iter__(self) -> Iterator[str]:
        values = (getattr(self, name) for name in dir(self) if not name.startswith("_"))
        return (value for value in values if isinstance(value, str))


def interruptable_sleep(sleep_time: float, atomic_delay: float = 0.1) -> None:
    if sleep_time < 0 or atomic_delay <= 0:
        raise ValueError(f"Cannot sleep for {sleep_time} s in slices of {atomic_delay} s.")
    sleep(sleep_time)


def retry(times: int, func: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Call ``func`` until it succeeds, at most ``times`` times."""
    for _ in range(times - 1):
        with suppress(Exception):
            return func(*args, **kwargs)
    return func(*args, **kwargs)


def iterate_per_tenants(users: Iterable[User]) -> Iterator[tuple[User, str]]:
    """The first user of each tenant, with the tenant's id."""
    firsts: dict[str, User] = {}
    for user in users:
        firsts.setdefault(user["tenant_id"], user)
    return ((user, tenant_id) for tenant_id, user in firsts.items())


def name_matches_object(
    name: str, *objects: Any, task_id: str | None = None, exact: bool = True
) -> bool:
    """Whether any of those plugins, or of the name matchers, could have given that name."""
    return any(each.name_matches_object(name, task_id=task_id, exact=exact) for each in objects)


class _FixedNames(RandomNameGeneratorMixin):
    NAMES: tuple[str, ...]

    @classmethod
    def name_matches_object(cls, name: str, task_id: str | None = None, exact: bool = True) -> bool:
        return name in cls.NAMES


def make_name_matcher(*names: str) -> type:
    """For ``name_matches_object``: what matches those names, and no others."""
    return type("NameMatcher", (_FixedNames,), {"NAMES": names})


def generate_random_path(root_dir: str | None = None) -> str:
    """A path that is not in use, by default in the temporary folder."""
    return os.path.join(root_dir or tempfile.gettempdir(), uuid.uuid4().hex)
