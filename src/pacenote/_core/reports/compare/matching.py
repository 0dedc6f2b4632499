"""Pairs the workloads of two runs, and finds what differed in their inputs."""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from pacenote._core.records.results import Criterion, Match, Resolution, WorkloadResult
from pacenote._core.records.selection import Selection
from pacenote._core.records.task import MIX, MixEntry
from pacenote._core.reports.figures import for_whom
from pacenote.errors import KeyPath, format_path
from pacenote.exporter import Results

_ABSENT = object()
_SHOWN = 120
_MADE_BY_THE_RUN = re.compile(r"[sc][-_]rally[-_][0-9a-f]{8}[-_]")

T = TypeVar("T")
Rule = Callable[[str, WorkloadResult], Any]
"""Takes a title and a workload, and gives what two workloads must share to be a pair."""
_Titled = list[tuple[str, WorkloadResult]]

# One with another title and other arguments is another workload, and stands in for nothing.
_RULES: tuple[Rule, ...] = (
    lambda title, result: [title, inputs(result)],
    lambda title, result: inputs(result),
    lambda title, result: [title, _arguments(result)],
    lambda title, result: [title, inputs(result)["runner"]],
    lambda title, result: title,
    lambda title, result: _arguments(result),
)
# An entry without a name is numbered by its place, so its arguments say more than its name does.
_ENTRY_RULES: tuple[Callable[[MixEntry], Any], ...] = (
    lambda entry: entry.name if entry.is_named else None,
    lambda entry: [entry.scenario, entry.args, entry.sla, entry.weight],
    lambda entry: [entry.scenario, entry.args, entry.name],
    lambda entry: [entry.scenario, entry.args],
    lambda entry: [entry.scenario, entry.name],
)


def inputs(result: WorkloadResult) -> dict[str, Any]:
    """All that the task says of the load. Its SLA and hooks only watch it."""
    written = result.workload
    mix = {
        it.name: {"weight": it.weight, "scenario": it.scenario, "args": it.args}
        for it in written.mix
    }
    return {
        "args": written.args,
        **({MIX: mix} if mix else {}),
        "runner": {written.runner: written.runner_config},
        "contexts": {name.partition("@")[0]: each for name, each in written.contexts.items()},
    }


def _arguments(result: WorkloadResult) -> list[str]:
    """Neither the names, the order nor the weights of its entries make a mix another one."""
    return sorted(_key(each.scenario, each.args) for each in result.workload.entries)


def identity(result: WorkloadResult) -> str:
    return _key(result.workload.scenario, inputs(result))


def pair_up(
    base: Results, new: Results, selection: Selection
) -> tuple[dict[int, int], list[int], list[int]]:
    """The selected workloads by position: new ones with their match, then each run's unmatched."""

    def selected(run: Results) -> list[int]:
        return [
            place
            for place, result in enumerate(run.workloads)
            for subtask in [run.task.subtasks[result.subtask]]
            if selection.keeps(result.workload.names, subtask.title, subtask.tags)
        ]

    def titled(run: Results) -> _Titled:
        return [(run.task.subtasks[each.subtask].title, each) for each in run.workloads]

    pairs = _matches(titled(base), titled(new), map(_within_a_scenario, _RULES))
    in_base, in_new = set(selected(base)), set(selected(new))
    selection.refuse_unused()
    return (
        {place: match for place, match in pairs.items() if place in in_new or match in in_base},
        sorted(in_base - set(pairs.values())),
        sorted(in_new - set(pairs)),
    )


def pair_entries(base: WorkloadResult, new: WorkloadResult) -> dict[str, str]:
    """For each entry of a mix that has a match in ``base``, the name of that."""
    before, after = base.workload.mix, new.workload.mix
    pairs = _matches(before, after, _ENTRY_RULES)
    return {after[place].name: before[pairs[place]].name for place in sorted(pairs)}


def with_new_names(base: WorkloadResult, new: WorkloadResult) -> WorkloadResult:
    """The base, with each entry's input, resources and criteria under the name of its match."""
    taken = {entry.name for entry in new.workload.mix}
    names = {"": "", **{name: f"{name} in the base run" for name in taken}}
    names |= {was: name for name, was in pair_entries(base, new).items()}

    def now(name: str) -> str:
        return names.get(name, name)

    def renamed(each: Criterion) -> Criterion:
        name = each.name.replace(f" ({each.entry})", f" ({now(each.entry)})", 1)
        return replace(each, name=name, entry=now(each.entry))

    mix = tuple(replace(entry, name=now(entry.name)) for entry in base.workload.mix)
    return replace(
        base,
        workload=replace(base.workload, mix=mix),
        resolutions=tuple(replace(each, entry=now(each.entry)) for each in base.resolutions),
        criteria=tuple(map(renamed, base.criteria)),
    )


def _matches(
    base: Sequence[T], new: Sequence[T], rules: Iterable[Callable[[T], Any]]
) -> dict[int, int]:
    """For each item of ``new`` that has one, the position of its match in ``base``.

    The closest rule goes first, so that adding or moving an item disturbs no other. A rule that
    gives None does not apply to that item.
    """

    def keys(run: Sequence[T], taken: set[int], rule: Callable[[T], Any]) -> dict[int, str]:
        found = ((place, rule(item)) for place, item in enumerate(run) if place not in taken)
        return {place: _key(shared) for place, shared in found if shared is not None}

    pairs: dict[int, int] = {}
    for rule in rules:
        free: defaultdict[str, deque[int]] = defaultdict(deque)
        for place, key in keys(base, set(pairs.values()), rule).items():
            free[key].append(place)
        for place, key in keys(new, set(pairs), rule).items():
            if free[key]:
                pairs[place] = free[key].popleft()
    return pairs


def _within_a_scenario(rule: Rule) -> Callable[[tuple[str, WorkloadResult]], Any]:
    return lambda titled: [titled[1].workload.scenario, rule(*titled)]


def differences(base: WorkloadResult, new: WorkloadResult) -> list[str]:
    return [*_resources(base, new), *_changed(inputs(base), inputs(new), ())]


def _changed(before: Any, after: Any, path: KeyPath) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            yield from _changed(before.get(key, _ABSENT), after.get(key, _ABSENT), (*path, key))
    elif before != after:
        yield f"The input {format_path(path)} was {_shown(before)} and is now {_shown(after)}."


def _resources(base: WorkloadResult, new: WorkloadResult) -> Iterator[str]:
    earlier = {each.label: each for each in base.resolutions}
    for after in new.resolutions:
        before = earlier.get(after.label)
        if before is None or not (before.matches and after.matches):
            continue
        was, now = _stable_matches(before.matches), _stable_matches(after.matches)
        if was.keys() == now.keys():  # the same resources, which may have changed hands
            was, now = _by_holder(before), _by_holder(after)
            moved = [key for key in was if key in now and _mark(was[key]) != _mark(now[key])]
            if not moved:
                continue
            was, now = (_stable_matches([each[moved[0]]]) for each in (was, now))
        yield (
            f"The resource {after.label} was {_listed(was, now)} and is now {_listed(now, was)}."
        )


def _mark(match: Match) -> tuple[str, str]:
    """What would stay the same if nothing had changed."""
    if _MADE_BY_THE_RUN.search(match.name):
        return "", match.checksum
    # A file is the same wherever it is checked out.
    return match.id or ("" if match.checksum else match.name), match.checksum


def _stable_matches(matches: Iterable[Match]) -> dict[tuple[str, str], Match]:
    return {_mark(match): match for match in matches}


def _by_holder(resolution: Resolution) -> dict[tuple[str, str], Match]:
    """The match of each user or project whose name tells it from the others."""
    held = [
        ((noun, name), match)
        for match in resolution.matches
        for noun, names in (("user", match.users), ("project", match.projects))
        for name in names
    ]
    counts = Counter(holder for holder, _ in held)
    return {holder: match for holder, match in held if counts[holder] == 1}


def _described(match: Match) -> str:
    facts = [match.id if match.id != match.name else "", match.checksum]
    text = f"{match.name} ({', '.join(filter(None, facts))})".removesuffix(" ()").strip()
    return f"{text} for {whom}" if (whom := for_whom(match, 3)) else text


def _listed(these: dict[tuple[str, str], Match], others: dict[tuple[str, str], Match]) -> str:
    matches = [match for key, match in these.items() if key not in others] or [*these.values()]
    more = f" and {len(matches) - 2} more" if len(matches) > 2 else ""
    return ", ".join(map(_described, matches[:2])) + more


def _shown(value: Any) -> str:
    text = "not set" if value is _ABSENT else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN else text[:_SHOWN] + "…"


def _key(*parts: Any) -> str:
    return json.dumps(parts, sort_keys=True)
