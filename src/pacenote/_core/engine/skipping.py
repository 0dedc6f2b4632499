"""Sets aside the workloads that need something which this installation or this env lacks."""

from msgspec.structs import replace

from pacenote._core.records.results import Skipped
from pacenote._core.records.task import MIX, Task
from pacenote.errors import Problem

OFFER = "--skip-unavailable leaves out the workloads that cannot run here, and runs the rest."


class Skips:
    def __init__(self, task: Task, *, allowed: bool) -> None:
        self._task, self._allowed = task, allowed
        self._lacks: dict[tuple[int, int], list[Problem]] = {}

    def excuses(self, subtask: int, position: int, problems: list[Problem]) -> bool:
        """Whether a workload is skipped. Its other problems may follow from what it lacks."""
        lacks = [each for each in problems if each.unavailable and self._allowed]
        lacking = {each.path[:2] for each in lacks}
        if all(path[:1] == (MIX,) for path in lacking) and any(
            each.path[:1] == (MIX,) and each.path[:2] not in lacking for each in problems
        ):
            return False  # a mistake in another entry of its mix does not
        if lacks:
            self._lacks[subtask, position] = lacks
        return bool(lacks)

    def records(self) -> tuple[Skipped, ...]:
        places = (
            (subtask, position)
            for subtask, each in enumerate(self._task.subtasks)
            for position in range(len(each.workloads))
        )
        numbers = dict(zip(places, self._task.numbering(), strict=False))
        return tuple(
            Skipped(
                subtask=subtask,
                position=position,
                number=numbers[subtask, position],
                workload=self._task.subtasks[subtask].workloads[position],
                reason=" ".join(dict.fromkeys(each.message for each in lacks)),
            )
            for (subtask, position), lacks in sorted(self._lacks.items())
        )

    def problems(self) -> list[Problem]:
        """None, unless every workload was skipped."""
        total = sum(len(each.workloads) for each in self._task.subtasks)
        if not self._lacks or len(self._lacks) < total:
            return []
        lacks = [each for _, found in sorted(self._lacks.items()) for each in found]
        nothing = Problem("Every workload is skipped, so nothing is left to run.")
        return [
            *(replace(each, unavailable=False) for each in lacks),
            nothing.at(self._task.source),
        ]
