"""A task as the user asked for it, in one shape for both file formats."""

import itertools
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

import msgspec

from pacenote.errors import KeyPath, Problem, format_path

REFERENCE = "$resource"
MIX = "mix"
"""Stands where a mix would have its scenario's name. No scenario has it, since it has no dot."""


class Origin:
    """Leads from a place in a workload back to the text that it came from.

    Paths are the same for both file formats. They start with one of::

        ("scenario",)   ("args", ...)   ("runner",)   ("runner", key, ...)
        ("contexts", name, ...)   ("sla", name, ...)
        ("hooks", position, "action" | "trigger", ...)
        ("mix", position, "scenario" | "args" | "sla", ...)

    This base class serves a task that has no text.
    """

    def locate(self, path: KeyPath) -> str:
        """``file:line`` and the path as written, of ``path`` or its nearest written parent."""
        return format_path(path)

    def line_of(self, path: KeyPath) -> str:
        """``file:line``, or the path if there is no file."""
        return format_path(path)

    def located(self, problems: Iterable[Problem]) -> list[Problem]:
        return [problem.at(self.locate(problem.path)) for problem in problems]

    def spelling(self, path: KeyPath) -> str | None:
        """The text of an unquoted scalar that was read as a number or a boolean."""
        return None


class Hook(msgspec.Struct, frozen=True, kw_only=True):
    action: str
    action_config: Any
    trigger: str
    trigger_config: Any
    description: str = ""
    required: bool = True
    """The workload fails if it fails, or never fires."""

    def as_config(self) -> dict[str, Any]:
        """What triggers and validators see."""
        return {
            "description": self.description,
            "action": (self.action, self.action_config),
            "trigger": (self.trigger, self.trigger_config),
        }


class MixEntry(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    weight: float
    scenario: str
    args: dict[str, Any] = {}
    sla: dict[str, Any] = {}

    @property
    def is_named(self) -> bool:
        """Whether its name is more than the default, which is its scenario's with a number."""
        return not re.fullmatch(rf"{re.escape(self.scenario)}( #\d+)?", self.name)

    @property
    def context(self) -> dict[str, str]:
        """What its own plugins find in the context, beside what the whole workload's do."""
        return {"scenario_name": self.scenario, "mix_entry": self.name} if self.name else {}


class Workload(msgspec.Struct, frozen=True, kw_only=True):
    scenario: str
    args: dict[str, Any] = {}
    description: str = ""
    runner: str = "serial"
    runner_config: dict[str, Any] = {}
    contexts: dict[str, Any] = {}
    sla: dict[str, Any] = {}
    hooks: tuple[Hook, ...] = ()
    mix: tuple[MixEntry, ...] = ()
    """If it has entries, ``scenario`` is ``MIX`` and there are no ``args``."""

    @property
    def entries(self) -> tuple[MixEntry, ...]:
        """Those of its mix, or else its scenario as the only one, which has no name."""
        return self.mix or (MixEntry(name="", weight=1, scenario=self.scenario, args=self.args),)

    @property
    def names(self) -> list[str]:
        """What a user may call it by: its scenario, or a mix's entries and their scenarios."""
        return [self.scenario, *(name for it in self.mix for name in (it.name, it.scenario))]

    def path_of(self, entry: int) -> KeyPath:
        """Where the scenario, the arguments and the SLA of one of its ``entries`` are."""
        return (MIX, entry) if self.mix else ()


class SubtaskHeading(msgspec.Struct, frozen=True, kw_only=True):
    """What a subtask has in common with its stored record."""

    title: str
    description: str = ""
    tags: tuple[str, ...] = ()
    group: str = ""
    run_in_parallel: bool = False

    def heading(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SubtaskHeading.__struct_fields__}


class Subtask(SubtaskHeading, frozen=True, kw_only=True):
    workloads: tuple[Workload, ...]
    origins: tuple[Origin, ...]
    """One for each workload."""


class Task(msgspec.Struct, frozen=True, kw_only=True):
    subtasks: tuple[Subtask, ...]
    title: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    source: str = ""
    """The file's name as the user gave it."""
    folder: str = ""
    """The absolute folder of the file, or "" if there is no file."""
    problems: tuple[Problem, ...] = ()
    """Mistakes of structure. The workloads that they spoil are left out of ``subtasks``, so
    that the rest can still be checked and everything reported at once."""
    numbers: tuple[int, ...] = ()
    """If workloads were left out on purpose: the place in the file of each that remains."""

    def numbering(self) -> Iterator[int]:
        """For each workload in turn, its place in the file, from 1."""
        return iter(self.numbers) if self.numbers else itertools.count(1)


def unused_name(name: str, taken: Container[str]) -> str:
    """The name itself, or else with the lowest number that makes it new, as in "read #2"."""
    names = (f"{name} #{number}" if number > 1 else name for number in itertools.count(1))
    return next(each for each in names if each not in taken)


def sets_failure_rate(sla: Mapping[str, Any]) -> bool:
    return any(name.partition("@")[0] == "failure_rate" for name in sla)


def is_reference(value: Any) -> bool:
    return isinstance(value, Mapping) and REFERENCE in value


def paths_where(test: Callable[[Any], bool], value: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    """The paths of the outermost parts of ``value`` that pass the test."""
    if test(value):
        yield path
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from paths_where(test, item, (*path, key))
