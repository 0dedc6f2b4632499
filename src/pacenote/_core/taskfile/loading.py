"""Turn a document in either format into a task."""

import functools
import os
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from pacenote._core.records.task import (
    MIX,
    Hook,
    MixEntry,
    Origin,
    Subtask,
    Task,
    Workload,
    unused_name,
)
from pacenote._core.schema import check, conform
from pacenote._core.taskfile.document import (
    STDIN,
    ParsedDocument,
    document_of,
    parse_document,
    read_source,
)
from pacenote._core.taskfile.structure import structure_schema
from pacenote._core.taskfile.templates import RenderedText, is_template
from pacenote.errors import KeyPath, Problem

_Entries = list[tuple[KeyPath, dict[str, Any]]]
"""Workloads as written, each with its path."""


def load(source: str | os.PathLike[str], args: Mapping[str, Any] | None = None) -> Task:
    """Read, render and parse a task file, or standard input for "-".

    Raises ``UnreadableFile`` if one of those steps fails. Mistakes of structure are in the
    task's ``problems``.
    """
    name = os.fspath(source)
    text = read_source(name)
    folder = "" if name == STDIN else os.path.dirname(os.path.abspath(os.path.expanduser(name)))
    if is_template(text.text):
        text = RenderedText(text, folder or os.getcwd(), args or {})
    document = parse_document(text)
    if isinstance(text, RenderedText):
        document.as_typed = text.as_typed()
    if document.value is None:
        hint = ""
        if isinstance(text, RenderedText) and text.undefined:
            hint = f"These template variables have no value: {', '.join(text.undefined)}."
        problem = Problem("the task is empty", hint=hint, where=text.name)
        return Task(subtasks=(), source=name, folder=folder, problems=(problem,))
    return msgspec.structs.replace(_Reader(document).task(), source=name, folder=folder)


def from_mapping(data: Any) -> Task:
    """A task from data in either format."""
    return _Reader(document_of(data, "task")).task()


class _FileOrigin(Origin):
    """``routes`` lead from the start of a path, as ``Origin`` defines it, to a written path."""

    def __init__(
        self, document: ParsedDocument, base: KeyPath, routes: dict[KeyPath, KeyPath]
    ) -> None:
        self._document = document
        self._base = base
        self._routes = routes

    def locate(self, path: KeyPath) -> str:
        return self._document.locate(self._as_written(path))

    def line_of(self, path: KeyPath) -> str:
        return self._document.line_of(self._as_written(path))

    def spelling(self, path: KeyPath) -> str | None:
        return self._document.spelling(self._as_written(path))

    def _as_written(self, path: KeyPath) -> KeyPath:
        if path == ("scenario",) and path not in self._routes:
            # In format 1 the name is the key above the list of workloads.
            return self._base[:-1]
        for length in (3, 1):
            if path[:length] in self._routes:
                return self._base + self._routes[path[:length]] + path[length:]
        return self._base + path


@functools.cache
def _schema(part: str = "") -> dict[str, Any]:
    whole = structure_schema()
    return whole["$defs"][part] | {"$defs": whole["$defs"]} if part else whole


class _Reader:
    def __init__(self, document: ParsedDocument) -> None:
        self._document = document
        self._data, self._problems = conform(document.value, _schema(), document.spelling)
        self._problems = list(map(self._about_mixes, self._problems))
        self._faulty = {
            problem.path[:length]
            for problem in self._problems
            for length in range(len(problem.path) + 1)
        }

    def task(self) -> Task:
        data = self._data if isinstance(self._data, dict) else {}
        is_v2 = "subtasks" in data or data.get("version", 1) not in (1, "1")
        subtasks = list(self._v2_subtasks(data) if is_v2 else self._v1_subtasks(data))
        in_order = sorted(self._problems, key=lambda problem: self._document.line(problem.path))
        return Task(
            subtasks=tuple(subtask for subtask in subtasks if subtask.workloads),
            problems=tuple(each.at(self._document.locate(each.path)) for each in in_order),
            **(self._valid_fields(data, (), "title", "description", "tags") if is_v2 else {}),
        )

    def _about_mixes(self, problem: Problem) -> Problem:
        """The schema knows a key that is in the wrong company only as an unknown one."""
        path = problem.path
        if not problem.message.startswith("unknown key"):
            return problem
        if path[0] == "subtasks" and path[-1] == "scenario" and MIX in self._at(path[:-1]):
            hint = "Make the scenario an entry of the mix, or remove one of the two."
            return Problem("a workload has either 'scenario' or 'mix', and not both", path, hint)
        if len(path) == 3 and (MIX in (path[0], path[2])) and path[0] != "subtasks":
            return Problem(problem.message, path, "A mix needs a task of format 2.")
        if path[-3:-2] == (MIX,) and path[-1] in ("runner", "contexts", "hooks"):
            return Problem(problem.message, path, "The entries share it. Write it beside 'mix'.")
        return problem

    def _at(self, path: KeyPath) -> Any:
        return functools.reduce(lambda outer, key: outer[key], path, self._data)

    def _valid_fields(self, data: dict[str, Any], path: KeyPath, *keys: str) -> dict[str, Any]:
        """Those of ``keys`` that are given and have no mistake."""
        return {
            key: tuple(data[key]) if key == "tags" else data[key]
            for key in keys
            if data.get(key) and (*path, key) not in self._faulty
        }

    def _v1_subtasks(self, data: dict[str, Any]) -> Iterator[Subtask]:
        for name, entries in data.items():
            found: _Entries = [((name, at), entry) for at, entry in _numbered(entries)]
            yield Subtask(title=name, **self._workloads(found, name))

    def _v2_subtasks(self, data: dict[str, Any]) -> Iterator[Subtask]:
        for position, subtask in _numbered(data.get("subtasks")):
            path = ("subtasks", position)
            keys = ["title", "description", "tags", "group"]
            found: _Entries
            if "workloads" in subtask:
                keys.append("run_in_parallel")
                entries = _numbered(subtask["workloads"])
                found = [((*path, "workloads", at), entry) for at, entry in entries]
            else:
                # In the short form, the description is the subtask's alone.
                found = [(path, subtask | {"description": None})]
            heading: dict[str, Any] = {"title": ""} | self._valid_fields(subtask, path, *keys)
            yield Subtask(**heading, **self._workloads(found, None))

    def _workloads(self, found: _Entries, v1_scenario: str | None) -> dict[str, Any]:
        workloads, origins = [], []
        for base, entry in found:
            written_as: dict[str, str] = {}
            if base in self._faulty:
                schema = _schema("v2_workload" if v1_scenario is None else "v1_workload")
                written_as = _intended_keys(entry, schema.get("else", schema)["properties"])
                entry = {key: entry[written] for key, written in written_as.items()}
                if check(entry, schema):
                    continue
            workload, routes = _workload(entry, v1_scenario)
            if written_as:
                routes = {
                    start: (written_as.get(str(route[0]), route[0]), *route[1:]) if route else ()
                    for start, route in routes.items()
                }
            workloads.append(workload)
            origins.append(_FileOrigin(self._document, base, routes))
            self._problems += _repeated_names(workload.mix, (*base, written_as.get(MIX, MIX)))
        return {"workloads": tuple(workloads), "origins": tuple(origins)}


def _numbered(entries: Any) -> list[tuple[int, dict[str, Any]]]:
    """The dicts of a list. Anything else has been reported."""
    items = enumerate(entries) if isinstance(entries, list) else ()
    return [(at, entry) for at, entry in items if isinstance(entry, dict)]


def _intended_keys(entry: dict[str, Any], known: Mapping[str, Any]) -> dict[str, str]:
    """Each known key, and how it is written, so that what lies under a typo is checked too."""
    import difflib

    written_as = {key: key for key in entry if key in known}
    for written in entry.keys() - known.keys():
        for key in difflib.get_close_matches(written.casefold()[:200], known, n=1):
            written_as.setdefault(key, written)
    return written_as


def _workload(
    entry: dict[str, Any], v1_scenario: str | None
) -> tuple[Workload, dict[KeyPath, KeyPath]]:
    routes: dict[KeyPath, KeyPath] = {("sla",): ("sla",), ("hooks",): ("hooks",)}
    if v1_scenario is None:
        ((scenario, args),) = entry.get("scenario", {MIX: {}}).items()
        ((runner, config),) = entry.get("runner", {"serial": {}}).items()
        contexts = entry.get("contexts")
        written = (MIX,) if MIX in entry else ("scenario", scenario)
        routes[("scenario",)] = routes[("args",)] = written
        routes |= {("runner",): ("runner", runner), ("contexts",): ("contexts",)}
    else:
        scenario, args, contexts = v1_scenario, entry.get("args"), entry.get("context")
        config = dict(entry.get("runner", {}))
        runner = config.pop("type", "serial")
        routes |= {("args",): ("args",), ("runner",): ("runner",), ("contexts",): ("context",)}
    hooks = [_hook(hook, at, routes) for at, hook in enumerate(entry.get("hooks") or ())]
    sla = entry.get("sla")
    workload = Workload(
        scenario=scenario,
        args=args or {},
        description=entry.get("description") or "",
        runner=runner,
        runner_config=config or {},
        contexts=contexts or {},
        sla=sla or {},
        hooks=tuple(hooks),
        mix=tuple(_mix(entry.get(MIX, ()), routes)),
    )
    return workload, routes


def _mix(entries: list[dict[str, Any]], routes: dict[KeyPath, KeyPath]) -> Iterator[MixEntry]:
    taken = {entry["name"] for entry in entries if "name" in entry}
    for position, entry in enumerate(entries):
        ((scenario, args),) = entry["scenario"].items()
        here = (MIX, position)
        routes[(*here, "scenario")] = routes[(*here, "args")] = (*here, "scenario", scenario)
        routes[(*here, "sla")] = (*here, "sla")
        name = entry.get("name") or unused_name(scenario, taken)
        taken.add(name)
        yield MixEntry(
            name=name,
            weight=entry["weight"],
            scenario=scenario,
            args=args or {},
            sla=entry.get("sla") or {},
        )


def _repeated_names(mix: tuple[MixEntry, ...], path: KeyPath) -> Iterator[Problem]:
    names = [entry.name for entry in mix]
    for position, name in enumerate(names):
        if name in names[:position]:
            message = f"an earlier entry has the name {name!r} too"
            yield Problem(message, (*path, position, "name"), "Give each its own.")


def _hook(entry: dict[str, Any], position: int, routes: dict[KeyPath, KeyPath]) -> Hook:
    here = ("hooks", position)
    if "name" in entry:
        action, action_config = entry["name"], entry["args"]
        trigger, trigger_config = entry["trigger"]["name"], entry["trigger"]["args"]
        routes[(*here, "action")] = (*here, "args")
        routes[(*here, "trigger")] = (*here, "trigger", "args")
    else:
        ((action, action_config),) = entry["action"].items()
        ((trigger, trigger_config),) = entry["trigger"].items()
        routes[(*here, "action")] = (*here, "action", action)
        routes[(*here, "trigger")] = (*here, "trigger", trigger)
    return Hook(
        action=action,
        action_config=action_config,
        trigger=trigger,
        trigger_config=trigger_config,
        required=entry.get("required", True),
        description=entry.get("description") or "",
    )
