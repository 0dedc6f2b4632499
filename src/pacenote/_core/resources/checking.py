"""Checks what a task wrote for a plugin, without any I/O."""

import functools
import inspect
import json
import traceback
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from pacenote._core import schema
from pacenote._core.calling import finish
from pacenote._core.records.task import paths_where
from pacenote._core.resources import bindings
from pacenote._core.resources.base import ResourceType
from pacenote._core.resources.bindings import Binding
from pacenote._core.resources.input_schemas import (
    input_schema,
    options_schema,
    resolved_schema,
    spec_schema,
)
from pacenote._core.schema.checking import Spelling
from pacenote.errors import KeyPath, PacenoteError, PluginError, Problem, describe
from pacenote.plugin import Configurable, Plugin


class Checked(msgspec.Struct, frozen=True):
    value: Any
    """What was written, with text given back to the scalars that YAML took for other types."""
    problems: list[Problem]
    types: list[type[ResourceType]]
    """The resource types that the value uses."""


def check(
    cls: type[Plugin],
    written: Any,
    spelling: Spelling = lambda path: None,
    scenario: type[Plugin] | None = None,
) -> Checked:
    """Every mistake in a scenario's arguments, or in another plugin's config.

    :param scenario: that of the workload, on whose platform resource types are looked up first
    """
    try:
        value, problems = bindings.conform_around_references(written, input_schema(cls), spelling)
    except PluginError as error:
        return Checked(written, [Problem(error.message, hint=error.hint)], [])
    value = _with_spellings(value, getattr(cls, "SPELLED_ARGS", ()), spelling)
    found, malformed = bindings.find(cls, value, scenario)
    problems += malformed
    used = list(bindings.flatten(found))
    for binding in reversed(used):
        if binding.from_task:
            value, more = _conform_spec(binding, value, spelling)
            problems += more
    faulty = {problem.path[:end] for problem in problems for end in range(len(problem.path) + 1)}
    for binding in used:
        try:
            problems += _option_problems(binding)
            if not binding.inner and binding.spec_path not in faulty:
                binding.type.check_spec(bindings.value_at(value, binding.spec_path))
        except Exception as error:
            problems.append(problem_of(error, binding))
    if not (problems or used):
        problems = config_problems(cls, value)
    return Checked(value, problems, list(dict.fromkeys(binding.type for binding in used)))


def config_problems(cls: type[Plugin], config: Any) -> list[Problem]:
    """What the plugin's own ``check_config`` finds, in a config that holds no specs."""
    try:
        if issubclass(cls, Configurable):
            finish(cls.check_config(cls.with_defaults(config)))
    except Exception as error:
        return [Problem.of(error)]
    return []


def problem_of(error: BaseException, binding: Binding) -> Problem:
    """What a resource type raised, as a problem with its spec."""
    if isinstance(error, PacenoteError):
        return Problem.of(error).under(*binding.spec_path)
    file = getattr(inspect.getmodule(binding.type), "__file__", None)
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
    return Problem(
        f"The resource type {binding.type.get_name()!r} raised {describe(error)}",
        binding.spec_path,
        f"That was at {file}:{lines[-1]}." if lines else "",
    )


def _with_spellings(args: Any, names: Collection[str], spelling: Spelling) -> Any:
    """They are made part of the data, so that a stored task has them too."""
    both = {}
    for path in paths_where(lambda each: isinstance(each, int | float), args) if names else ():
        value = bindings.value_at(args, path)
        text = spelling(path) if path[0] in names and "$resource" not in path else None
        if text and text != json.dumps(value):
            both[path] = {"$value": value, "$written": text}
    return schema.replaced(args, both) if both else args


def _conform_spec(binding: Binding, value: Any, spelling: Spelling) -> tuple[Any, list[Problem]]:
    # The spec is checked under its type's name, so that no message quotes a secret's.
    above: KeyPath = binding.spec_path[:-1]
    name = binding.spec_path[-1]
    body = bindings.value_at(value, above)
    conformed, problems = bindings.conform_around_references(
        body,
        {"properties": {name: spec_schema(binding.type)}},
        functools.partial(_below, spelling, above),
    )
    if conformed is not body:
        value = schema.replaced(value, {above: conformed})
    if not problems:
        value = _conform_values(binding, value, spelling)
    return value, [problem.under(*above) for problem in problems]


def _conform_values(binding: Binding, value: Any, spelling: Spelling) -> Any:
    """A value that a spec lists is read as it would be in the place that it goes to."""
    wanted, conformed = resolved_schema(binding.hint), {}
    for inner in binding.type.values_in(bindings.value_at(value, binding.spec_path)):
        at = (*binding.spec_path, *inner)
        written, within = bindings.value_at(value, at), functools.partial(_below, spelling, at)
        conformed[at], _ = schema.conform(written, wanted, within)
    return schema.replaced(value, conformed) if conformed else value


def _below(spelling: Spelling, above: KeyPath, path: KeyPath) -> str | None:
    return spelling((*above, *path))


def _option_problems(binding: Binding) -> Iterator[Problem]:
    for problem in schema.check(binding.config, options_schema(binding.type)):
        message = f"in the options of Convert({binding.config['type']!r}), {problem.message}"
        yield Problem(message, binding.path, problem.hint)
