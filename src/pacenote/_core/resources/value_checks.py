"""Holds what a resource type gave against the place that it goes to."""

import itertools
from collections.abc import Iterable
from time import perf_counter
from typing import Any

from pacenote._core import branches, masking, schema
from pacenote._core.resources.bindings import Binding
from pacenote._core.resources.deferred import (
    ByProject,
    ByUser,
    DeferredResource,
    PerWorker,
    Wrapper,
)
from pacenote._core.resources.hints import is_bound
from pacenote._core.resources.input_schemas import input_schema, resolved_schema
from pacenote._core.schema.references import parts_of
from pacenote.context import Context
from pacenote.errors import KeyPath, Problem, ResourceError, format_path
from pacenote.plugin import Configurable, Plugin

_BATCH = 2000
_TEXT_LIMITS = {"pattern", "minLength", "maxLength", "enum", "const"}


def checked_value(value: Any, binding: Binding, cls: type[Plugin] | None, written: Any) -> Any:
    """``value``, once it is known to fit; or a deferred value that will check itself.

    ``cls`` is the plugin that receives it, or None if it goes into another binding's spec.
    """
    deferred = isinstance(value, DeferredResource)
    configurable = cls is not None and issubclass(cls, Configurable)
    if cls and configurable and deferred and (binding.from_task or not issubclass(cls, Context)):
        _refuse_unless_expected(value, binding, cls)
    if isinstance(value, PerWorker):
        return value
    wanted, subject = resolved_schema(binding.hint), f"What {binding.type.get_name()!r} gives"
    if binding.from_task and wanted and not (configurable and deferred):
        value = _with_text(value, schema.TextPlaces(wanted))
    possible = value.possible_values() if deferred else [value]
    if configurable and not binding.path and not is_bound(binding.hint):
        wanted = {}  # the config's own schema knows which keys have defaults
    if configurable and not (wanted or is_bound(binding.hint)):
        # The place has no hint of its own, as in a JSON Schema, so the whole config is checked.
        for each in possible if binding.from_task else ():
            whole = _hiding(input_schema(cls), each, binding.path)
            before = schema.check(written, whole) if binding.path else []
            others = [it for it in before if it.path != binding.path]
            problems = schema.check(schema.replaced(written, {binding.path: each}), whole)
            _refuse(subject, [it for it in problems if it not in others])
    if not wanted:
        return value
    if possible is None:
        return _CheckedEachTime(value, wanted, binding.path)
    remaining = iter(possible)
    while batch := list(itertools.islice(remaining, _BATCH)):
        if schema.check(batch, {"items": wanted}):
            for each in batch:
                _require_fit(subject, each, wanted, binding.path)
    return value


def _with_text(value: Any, places: schema.TextPlaces) -> Any:
    """Its numbers and booleans become text where only text will do, as those of a task do."""
    if not isinstance(value, DeferredResource):
        return places.converted(value)
    possible = value.possible_values()
    if possible is None or any(places.converted(each) is not each for each in possible):
        return _WithText(value, places)
    return value


def _require_fit(subject: str, value: Any, wanted: dict[str, Any], place: KeyPath) -> None:
    if schema.check(value, wanted):
        problems = schema.check(value, _hiding(wanted, value, place))
        _refuse(subject, [problem.under(*place) for problem in problems])


def _hiding(wanted: dict[str, Any], value: Any, place: KeyPath) -> dict[str, Any]:
    """A message shortens and escapes what it quotes, after which no mask would know a secret."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    secret = masking.mask_data(text) != text or any(map(masking.is_secret_key, place))
    return {**wanted, "x-secret": True} if secret else wanted


def _refuse(subject: str, problems: list[Problem]) -> None:
    for problem in problems:
        where = format_path(problem.path) or "here"
        message = f"{subject} does not fit {where}: {problem.message}."
        raise ResourceError(message, hint=problem.hint)


def _refuse_unless_expected(value: DeferredResource, binding: Binding, cls: type[Plugin]) -> None:
    if not isinstance(value, ByProject):
        each = {ByUser: "user", PerWorker: "worker"}
        noun = next((noun for base, noun in each.items() if isinstance(value, base)), "iteration")
        raise ResourceError(
            f"{binding.type.get_name()!r} gives a value for each {noun}, "
            f"but the {cls.KIND} {cls.get_name()!r} is set up only once."
        )
    if not (issubclass(cls, Context) and (cls.PER_PROJECT or is_bound(binding.hint))):
        raise ResourceError(
            f"This differs by project, but the {cls.KIND} {cls.get_name()!r} "
            "takes one value for all."
        )


class _WithText(Wrapper):
    def __init__(self, inner: DeferredResource, places: schema.TextPlaces) -> None:
        super().__init__(inner)
        self.places = places

    def passed_on(self, value: Any) -> Any:
        return self.places.converted(value)

    def possible_values(self) -> Iterable[Any] | None:
        values = self.inner.possible_values()
        return None if values is None else map(self.places.converted, values)


class _CheckedEachTime(Wrapper):
    def __init__(self, inner: DeferredResource, wanted: dict[str, Any], place: KeyPath) -> None:
        super().__init__(inner)
        self.wanted, self.place = wanted, place
        self.fitting_types: set[type] = set()
        # Whether a float is a whole number depends on its value.
        self.type_decides = wanted.keys() <= {"type", "description"}
        self.takes_any_text = not any(part.keys() & _TEXT_LIMITS for part in parts_of(wanted))

    def passed_on(self, value: Any) -> Any:
        if type(value) not in self.fitting_types:
            start = perf_counter()
            _require_fit("The resolved value", value, self.wanted, self.place)
            branches.leave_out(start)
            kind = type(value)
            if (self.type_decides and kind is not float) or (self.takes_any_text and kind is str):
                self.fitting_types.add(kind)
        return value
