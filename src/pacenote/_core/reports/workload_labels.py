"""Tells workloads of one scenario apart, by what differs among them."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pacenote._core.records.results import TaskResult, WorkloadResult
from pacenote._core.reports import figures
from pacenote._core.reports.compare import matching
from pacenote.errors import KeyPath, format_path

_NAMED = 3
"""How many differences are named at least, if there are as many."""
_LAST_RESORT = ("sla.", "hooks")
"""These only watch the load, so they are named only where nothing else differs."""
_SHOWN = 60
_CONTEXT = 12
"""Characters kept before the place where long values begin to differ."""


class Facts(NamedTuple):
    scenario: str
    shown: tuple[str, str]
    """What the page says of it in any case."""
    number: int
    inputs: dict[str, str]
    """The value at each path of its input."""


def facts_of(task: TaskResult, result: WorkloadResult, shown: str, number: int) -> Facts:
    """:param shown: what the page says of it besides its title"""
    written = result.workload
    inputs = matching.inputs(result) | {"runner": written.runner}
    hooks = [hook.description or hook.action for hook in written.hooks]
    inputs |= {"sla": written.sla, "hooks": hooks}
    args, config = inputs.pop("args"), written.runner_config
    leaves = [*_leaves(args, ()), *_leaves(config, ()), *_leaves(inputs, ())]
    # The scenario's and the runner's keys go by their bare names, unless one is taken.
    if len(dict(leaves)) < len(leaves):
        leaves = [*_leaves({"args": args, "runner": config}, ()), *_leaves(inputs, ())]
    return Facts(
        written.scenario, (task.subtasks[result.subtask].title, shown), number, dict(leaves)
    )


def differences(workloads: Sequence[Facts]) -> list[str]:
    """For each, what sets it apart from the others of its scenario; at worst, its number."""
    by_scenario: defaultdict[str, list[int]] = defaultdict(list)
    for place, each in enumerate(workloads):
        by_scenario[each.scenario].append(place)
    found: dict[int, str] = {}
    for places in by_scenario.values():
        alike = [workloads[place] for place in places]
        texts = _texts([each.inputs for each in alike])
        counts = Counter(zip(texts, (each.shown for each in alike), strict=True))
        for place, each, text in zip(places, alike, texts, strict=True):
            found[place] = (
                text if counts[text, each.shown] == 1 else f"{text} #{each.number}".strip()
            )
    return [found[place] for place in range(len(workloads))]


def _texts(inputs: list[dict[str, str]]) -> list[str]:
    holders: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for place, each in enumerate(inputs):
        for path, value in each.items():
            holders[path][place] = value
    named: list[list[str]] = [[] for _ in inputs]
    # Workloads of one kind are those that the paths so far have not told apart.
    kinds, sizes = [0] * len(inputs), [len(inputs)]
    for path, held in sorted(holders.items(), key=lambda item: item[0].startswith(_LAST_RESORT)):
        if len(distinct := set(held.values())) == 1 and len(held) == len(inputs):
            continue
        parts: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
        for place, value in held.items():
            parts[kinds[place], value].append(place)
        told = {key for key, places in parts.items() if len(places) < sizes[key[0]]}
        shared = len(os.path.commonprefix([*distinct])) if len(distinct) > 1 else 0  # noqa: RUF071
        for (kind, value), places in parts.items():
            if tells := (kind, value) in told:
                sizes[kind] -= len(places)
                sizes.append(len(places))
            for place in places:
                kinds[place] = len(sizes) - 1 if tells else kind
                if tells or (len(named[place]) < _NAMED and not path.startswith(_LAST_RESORT)):
                    named[place].append(f"{path}: {_shortened(value, shared)}")
    return [", ".join(each) for each in named]


def _leaves(value: Any, path: KeyPath) -> Iterator[tuple[str, str]]:
    nested = isinstance(value, list | tuple) and any(isinstance(each, dict) for each in value)
    if nested or (value and isinstance(value, dict)):
        for key, item in enumerate(value) if nested else value.items():
            yield from _leaves(item, (*path, key))
    elif len(path) > 1 or (path and value not in ({}, [])):
        text = figures.inline(value)
        # Text that would read as a number or a constant keeps its quotes.
        ambiguous = isinstance(value, str) and (
            text in ("true", "false", "null") or text.replace(".", "", 1).isdigit()
        )
        yield format_path(path), json.dumps(value) if ambiguous else text


def _shortened(value: str, shared: int) -> str:
    """:param shared: how many characters at its start all values have in common"""
    if len(value) > _SHOWN and shared > _CONTEXT:
        value = "…" + value[shared - _CONTEXT :]
    return value if len(value) <= _SHOWN else f"{value[: _SHOWN - 20]}…{value[-19:]}"
