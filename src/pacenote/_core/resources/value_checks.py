"""Holds what ``$resource`` resolved to against the place that it goes to."""

import copy
import itertools
import re
from typing import Any

from pacenote._core import masking, schema
from pacenote._core.resources.bindings import Binding, conform_around_references
from pacenote._core.resources.deferred import ByProject, DeferredResource
from pacenote._core.resources.hints import is_bound
from pacenote._core.resources.input_schemas import input_schema, resolved_schema
from pacenote.context import Context
from pacenote.errors import KeyPath, Problem, ResourceError, format_path
from pacenote.plugin import Configurable, Plugin
from pacenote.scenario import Scenario

_BATCH = 2000


def checked_value(value: Any, binding: Binding, cls: type[Plugin] | None, written: Any) -> Any:
    """``value``, once it is known to fit; or a deferred value that will check itself.

    ``cls`` is the plugin that receives it, or None if it goes into another binding's spec.
    """
    deferred = isinstance(value, DeferredResource)
    configurable = cls is not None and issubclass(cls, Configurable)
    if cls and configurable and deferred and (binding.from_task or not issubclass(cls, Context)):
        _refuse_unless_expected(value, binding, cls)
    if not binding.from_task:
        return value
    wanted = resolved_schema(binding.hint)
    if configurable and not (wanted or is_bound(binding.hint)):
        # The place has no hint of its own, as in a JSON Schema, so the whole config is checked.
        whole = input_schema(cls)
        before = conform_around_references(written, whole)[1]
        for each in value.possible_values() if deferred else [value]:
            filled = schema.replaced(written, {binding.path: each})
            after = conform_around_references(filled, whole)[1]
            _refuse([new for new in after if new not in before], binding, each)
    if not wanted:
        return value
    possible = value.possible_values() if deferred else [value]
    if possible is None:
        return _CheckedEachTime(value, wanted, binding.path)
    remaining = iter(possible)
    while batch := list(itertools.islice(remaining, _BATCH)):
        if schema.check(batch, {"items": wanted}):
            for each in batch:
                problems = schema.check(each, wanted)
                _refuse([problem.under(*binding.path) for problem in problems], binding, each)
    return value


def _refuse(problems: list[Problem], binding: Binding, value: Any) -> None:
    if problems:
        raise _misfit(f"What {binding.type.get_name()!r} gives", problems[0], value)


def _misfit(subject: str, problem: Problem, value: Any) -> ResourceError:
    message = problem.message
    # A message shortens and escapes what it quotes, after which no mask would know it.
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    if masking.mask_data(text) != text or any(map(masking.is_secret_key, problem.path)):
        message = re.sub(r"^found .*, expected", "expected", message, flags=re.DOTALL)
    return ResourceError(
        f"{subject} does not fit {format_path(problem.path) or 'here'}: {message}."
    )


def _refuse_unless_expected(value: DeferredResource, binding: Binding, cls: type[Plugin]) -> None:
    if not isinstance(value, ByProject):
        raise ResourceError(
            f"{binding.type.get_name()!r} gives a value for each iteration, "
            f"but the {cls.KIND} {cls.get_name()!r} is set up only once."
        )
    if not (issubclass(cls, Context) and (cls.PER_PROJECT or is_bound(binding.hint))):
        raise ResourceError(
            f"This differs by project, but the {cls.KIND} {cls.get_name()!r} "
            "takes one value for all."
        )


class _CheckedEachTime(DeferredResource):
    def __init__(self, deferred: DeferredResource, wanted: schema.Schema, place: KeyPath) -> None:
        self.deferred = deferred
        self.wanted = wanted
        self.place = place

    def resolve(self, scenario: Scenario) -> Any:
        value = copy.copy(self.deferred).resolve(scenario)
        if problems := schema.check(value, self.wanted):
            raise _misfit("The resolved value", problems[0].under(*self.place), value)
        return value
