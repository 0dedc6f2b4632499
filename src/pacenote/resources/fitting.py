"""Holds what ``$resource`` resolved to against the place that it goes to."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pacenote import masking, schema
from pacenote.context import Context
from pacenote.errors import Problem, ResourceError, format_path
from pacenote.plugin import Plugin
from pacenote.resources.bindings import Binding, conform_around_references
from pacenote.resources.deferred import ByProject, DeferredResource
from pacenote.resources.hints import config_hint, is_bound
from pacenote.resources.schemas import input_schema, resolved_schema

if TYPE_CHECKING:
    from pacenote.scenario import Scenario

_BATCH = 2000


def fitted(value: Any, binding: Binding, cls: type[Plugin], written: Any) -> Any:
    """``value``, once it is known to fit; or a deferred value that will check itself."""
    deferred = isinstance(value, DeferredResource)
    if issubclass(cls, Context):
        if deferred:
            _refuse_unless_expected(value, binding, cls)
        if config_hint(cls) is None and not is_bound(binding.hint):
            for each in value.possible_values() if deferred else [value]:
                filled = schema.replaced(written, {binding.path: each})
                _refuse(conform_around_references(filled, input_schema(cls))[1], binding, ())
            return value
    if not (wanted := resolved_schema(binding.hint)):
        return value
    possible = value.possible_values() if deferred else [value]
    if possible is None:
        return _CheckedEachTime(value, wanted, format_path(binding.path))
    remaining = iter(possible)
    while batch := list(itertools.islice(remaining, _BATCH)):
        if schema.check(batch, {"items": wanted}):
            for each in batch:
                _refuse(_misfits(each, wanted), binding, binding.path)
    return value


def _misfits(value: Any, wanted: schema.Schema) -> list[Problem]:
    # Masked before a message can shorten or escape it beyond recognition.
    if isinstance(value, str) and masking.mask(value) != value:
        problems = schema.check({"secret": value}, {"properties": {"secret": wanted}})
        return [Problem(problem.message) for problem in problems]
    return schema.check(value, wanted)


def _refuse(problems: Iterable[Problem], binding: Binding, under: Any) -> None:
    for problem in problems:
        place = format_path((*under, *problem.path))
        raise ResourceError(
            f"What {binding.type.get_name()!r} gives does not fit {place}: {problem.message}."
        )


def _refuse_unless_expected(value: DeferredResource, binding: Binding, cls: type[Context]) -> None:
    if not isinstance(value, ByProject):
        raise ResourceError(
            f"{binding.type.get_name()!r} gives a value for each iteration, "
            "but a context is set up only once."
        )
    if not is_bound(binding.hint) and not cls.PER_PROJECT:
        raise ResourceError(
            f"This differs by project, but the context {cls.get_name()!r} takes one value for all."
        )


class _CheckedEachTime(DeferredResource):
    def __init__(self, deferred: DeferredResource, wanted: schema.Schema, place: str) -> None:
        self.deferred = deferred
        self.wanted = wanted
        self.place = place

    def resolve(self, scenario: "Scenario") -> Any:
        import copy

        value = copy.copy(self.deferred).resolve(scenario)
        if problems := _misfits(value, self.wanted):
            raise ResourceError(f"The resolved value does not fit {self.place}: {problems[0]}.")
        return value
