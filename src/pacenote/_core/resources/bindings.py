"""Finds the places in a written value that a resource type is to fill."""

import functools
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec.structs import replace

from pacenote._core import schema
from pacenote._core.records.task import REFERENCE, is_reference, paths_where
from pacenote._core.resources import hints
from pacenote._core.resources.base import ResourceType
from pacenote._core.resources.input_schemas import find_type, spec_hint, written_schema
from pacenote._core.resources.markers import Convert, converts_of
from pacenote._core.schema.checking import Spelling
from pacenote.errors import KeyPath, PluginError, Problem
from pacenote.plugin import Configurable, Plugin
from pacenote.validation import lookup_order

_MISSPELT = {"$resource", "$resources", "$resouce", "$ressource"}
_USAGE = "Write {$resource: {<type>: <spec>}}."


class Binding(msgspec.Struct, frozen=True, kw_only=True):
    path: KeyPath
    """Where the resolved value goes."""
    spec_path: KeyPath
    """Where the spec stands. It differs from ``path`` if the task wrote ``$resource``."""
    spec: Any
    type: type[ResourceType]
    config: dict[str, Any]
    hint: Any
    """The annotation of the place."""
    inner: tuple["Binding", ...] = ()
    """The bindings within the spec, which are resolved first."""

    @property
    def from_task(self) -> bool:
        return self.path != self.spec_path


def find(
    cls: type[Plugin], written: Any, scenario: type[Plugin] | None
) -> tuple[list[Binding], list[Problem]]:
    """The outermost bindings in a scenario's arguments, or in another plugin's config."""
    search = _BindingSearch(cls, scenario)
    try:
        if is_reference(written) and not issubclass(cls, Configurable):
            raise PluginError(f"{REFERENCE} stands for one argument, not for all of them.")
        found = list(search.walk(written, hints.root_hint(cls), ()))
    except PluginError as error:
        return [], [Problem(error.message, hint=error.hint)]
    return found, search.problems


def flatten(bindings: Iterable[Binding]) -> Iterator[Binding]:
    """Every binding, each after those within it."""
    for binding in bindings:
        yield from flatten(binding.inner)
        yield binding


def value_at(value: Any, path: KeyPath) -> Any:
    return functools.reduce(lambda outer, key: outer[key], path, value)


def conform_around_references(
    value: Any, wanted: schema.Schema, spelling: Spelling | None = None
) -> tuple[Any, list[Problem]]:
    """``schema.conform``, taking it on trust that each ``$resource`` will give what is wanted."""
    value, problems = schema.conform(value, wanted, spelling)
    if not problems or not (places := set(paths_where(is_reference, value))):
        return value, problems
    # What is wrong whatever stands in the place, such as an unknown key, is still wrong.
    anyway = set(schema.check(schema.replaced(value, dict.fromkeys(places)), wanted))
    return value, [
        problem
        for problem in problems
        if problem in anyway
        or not any(problem.path[:end] in places for end in range(len(problem.path) + 1))
    ]


class _BindingSearch:
    """Walks a value and its annotation side by side."""

    def __init__(self, cls: type[Plugin], scenario: type[Plugin] | None) -> None:
        self.problems: list[Problem] = []
        self._cls = cls
        self._converts = converts_of(cls)
        self._platforms = lookup_order(scenario) + lookup_order(cls)
        self._key_hints: dict[int, tuple[Any, tuple[dict[str, Any], Any]]] = {}

    def walk(self, value: Any, hint: Any, path: KeyPath) -> Iterator[Binding]:
        if is_reference(value):
            yield from self._reference(value, hint, path)
            return
        hint = self._member_for(value, hint)
        if marker := hints.marker_of(hint, Convert):
            if value is not None or types.NoneType not in hints.bare_members(hint):
                yield from self._binding(marker, value, hint, path, path)
        elif get_origin(hint) is Annotated and not hints.marker_of(hint, schema.ArgsOf):
            yield from self.walk(value, get_args(hint)[0], path)
        elif isinstance(value, Mapping):
            yield from self._keys(value, hint, path)
        elif isinstance(value, list | tuple):
            for position, item in enumerate(value):
                yield from self.walk(item, hints.item_hint(hint, position), (*path, position))

    def _keys(self, value: Mapping[str, Any], hint: Any, path: KeyPath) -> Iterator[Binding]:
        if id(hint) not in self._key_hints:
            self._key_hints[id(hint)] = hint, hints.key_hints(hint)
        named, others = self._key_hints[id(hint)][1]
        converts = {} if path else self._converts
        for key in dict.fromkeys([*converts, *named, *value]):
            if key not in value:
                continue
            if isinstance(key, str) and key.lower() in _MISSPELT:
                self.problems.append(Problem(f"unknown key {key!r}", (*path, key), _USAGE))
            inner = named.get(key, others)
            if issubclass(self._cls, Configurable):  # a scenario's run_of() has these already
                inner = hints.bound(inner, converts.get(key))
            yield from self.walk(value[key], inner, (*path, key))

    def _member_for(self, value: Any, hint: Any) -> Any:
        """The member of a union that the value is written for. A bound one is tried first."""
        members = hints.members_of(hint)
        if value is None and types.NoneType in members:
            return types.NoneType
        members = [member for member in members if member is not types.NoneType]
        if len(members) == 1:
            return members[0]
        if not isinstance(value, Mapping | list | tuple) and not hints.is_bound(hint):
            return Any
        if any(get_origin(each) is Literal and value in get_args(each) for each in members):
            return Any  # a word of its own, such as "auto", is no name to look up
        for member in sorted(members, key=hints.is_bound, reverse=True):
            if not conform_around_references(value, written_schema(member, self._cls))[1]:
                return member
        return Any

    def _reference(self, value: Mapping[str, Any], hint: Any, path: KeyPath) -> Iterator[Binding]:
        body = value[REFERENCE]
        if beside := [key for key in value if key != REFERENCE]:
            message = f"found {beside[0]!r} beside {REFERENCE}, which must be the only key"
            self.problems.append(Problem(message, (*path, beside[0]), _USAGE))
        elif not isinstance(body, Mapping) or len(body) != 1:
            message = "expected one key, the name of a resource type, with its spec"
            self.problems.append(Problem(message, (*path, REFERENCE), _USAGE))
        else:
            ((name, spec),) = body.items()
            declared = (hints.marker_of(member, Convert) for member in hints.members_of(hint))
            same = (marker for marker in declared if marker and marker.type == name)
            marker = next(same, Convert(str(name)))
            yield from self._binding(marker, spec, hint, path, (*path, REFERENCE, name))

    def _binding(
        self, marker: Convert, spec: Any, hint: Any, path: KeyPath, spec_path: KeyPath
    ) -> Iterator[Binding]:
        try:
            if path == spec_path:
                cls = find_type(marker.type, self._cls)
            else:
                cls = ResourceType.get(marker.type, prefer=self._platforms)
            given = {(*spec_path, *each) for each in cls.values_in(spec)}
            inner = tuple(
                replace(each, hint=hint) if each.path in given else each
                for each in self.walk(spec, spec_hint(cls), spec_path)
            )
        except PluginError as error:
            self.problems.append(replace(Problem.of(error), path=spec_path))
            return
        yield Binding(
            path=path,
            spec_path=spec_path,
            spec=spec,
            type=cls,
            config=marker.config,
            hint=hint,
            inner=inner,
        )
