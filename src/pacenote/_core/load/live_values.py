"""Opens the live objects that a worker's iterations share, and closes them after the load."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from pacenote._core import branches
from pacenote._core.calling import LENGTHY, call
from pacenote._core.isolation import SCALARS
from pacenote._core.load.async_tasks import BranchCoroutine
from pacenote._core.resources.deferred import PerWorker, closer_of, deferred_in
from pacenote.errors import PluginError, ResourceError, describe
from pacenote.scenario import Scenario

_PLAIN = (dict, list, tuple, set, frozenset)


class LiveValues(ExitStack):
    """Closes what it has opened when its block ends, the last first."""

    def __init__(self) -> None:
        super().__init__()
        self.objects: list[Any] = []

    def open(self, context: dict[str, Any], uses: Iterable[tuple[type[Scenario], Any]]) -> None:
        """:param uses: each scenario with its arguments"""
        on_loop: dict[int, bool] = {}
        found: dict[int, PerWorker] = {}
        for cls, args in uses:
            for each in deferred_in([args, context]):
                if isinstance(each, PerWorker):
                    found[id(each)] = each
                    on_loop[id(each)] = on_loop.get(id(each)) or _is_async(cls)
        for key, each in found.items():
            name = type(each).__name__
            each._value = _started(f"{name}.open()", _placed(each.open, on_loop[key]))
            if each._value is None:
                raise PluginError(f"{name}.open() returned nothing.", hint="Return the object.")
            self._keep(each._value, _placed(each.close, on_loop[key]))
        if self.objects:
            _with_objects(context, set())

    def prepare(self, cls: type[Scenario], context: dict[str, Any]) -> None:
        if prepare := getattr(cls, "prepare_worker", None):
            earlier = _reachable(cls, context)
            try:
                _started("prepare_worker()", prepare, context)
            finally:
                for key, value in _reachable(cls, context).items():
                    if key not in earlier:
                        self._keep(value, _placed(PerWorker().close, _is_async(cls)))

    @property
    def closes_any(self) -> bool:
        return any(map(closer_of, self.objects))

    def _keep(self, value: Any, close: Callable[[Any], Any]) -> None:
        self.objects.append(value)
        self.callback(self._close, value, close)

    def _close(self, value: Any, close: Callable[[Any], Any]) -> None:
        try:
            call(close, value)
        except (Exception, SystemExit) as error:
            message = f"Cannot close the worker's {type(value).__name__}: {describe(error)}"
            raise ResourceError(message) from error


def _is_async(cls: type[Scenario]) -> bool:
    return inspect.iscoroutinefunction(cls.run)


def _reachable(cls: type[Scenario], context: dict[str, Any]) -> dict[int, Any]:
    return {id(each): each for each in _objects_in([context, [*vars(cls).values()]], set())}


def _placed(function: Callable[..., Any], on_loop: bool) -> Callable[..., Any]:
    """Even a plain function may make an object that belongs to the running loop or thread."""
    if not on_loop or inspect.isgeneratorfunction(function):
        return function

    async def awaited(*args: Any) -> Any:
        returned = function(*args)
        return await returned if inspect.isawaitable(returned) else returned

    return awaited


def _started(what: str, function: Callable[..., Any], *args: Any) -> Any:
    """What it starts may go on, but like an iteration's threads it ends before the cleanup."""
    root = branches.Branch()

    @functools.wraps(function)
    def start() -> Any:
        returned = root.run(function, *args)
        if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
            raise PluginError("It contains 'yield', so its body never ran.", hint="Return instead.")
        return BranchCoroutine(returned, root) if inspect.iscoroutine(returned) else returned

    try:
        value = call(start, deadline=LENGTHY)
    except (Exception, SystemExit) as error:
        raise ResourceError(f"{what} failed: {describe(error)}") from error
    root.its_iteration().over = True
    for branch in root.its_iteration().branches.copy():
        branch.role = None
    return value


def _with_objects(value: Any, seen: set[int]) -> Any:
    """With its object in place of each ``PerWorker``. Dicts and lists are changed in place."""
    if isinstance(value, PerWorker):
        return value._value
    if type(value) is tuple:
        return tuple(_with_objects(item, seen) for item in value)
    if type(value) in (dict, list) and id(value) not in seen:
        seen.add(id(value))
        for key, item in value.items() if type(value) is dict else enumerate(value):
            value[key] = _with_objects(item, seen)
    return value


def _objects_in(value: Any, seen: set[int]) -> Iterator[Any]:
    """What is no plain data, at any depth within plain data."""
    if type(value) in SCALARS or id(value) in seen:
        return
    seen.add(id(value))
    if not isinstance(value, _PLAIN):
        yield value
        return
    for item in value.values() if isinstance(value, dict) else value:
        yield from _objects_in(item, seen)
