"""Prints a benchmark's rows as a Markdown table, each as soon as it is measured."""

import argparse
import datetime
import itertools
import platform
import re
import statistics
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import nginx
import psutil
from generators import Generator
from meter import CORES, Unsound
from peers import Missing

T = TypeVar("T")
G = TypeVar("G", bound=Generator)

COMPARISON = ("Work", "Pacenote", "Peers", "Ratio", "Target")


class Row(NamedTuple):
    cells: Sequence[str]
    met: bool | None
    """None if the row has no target, or lacks the peer that its target names."""


class Bench:
    """What the rows of one table share."""

    def __init__(self, options: argparse.Namespace, stack: ExitStack, rounds: int) -> None:
        self.options = options
        self.rounds: int = options.rounds or rounds
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self._stack = stack
        self.used: dict[type[Generator], Any] = {}

    def fresh(self, kind: type[G]) -> G:
        """The program with an empty home folder."""
        self.tool(kind)  # so that its version is listed
        return kind(self.scratch)

    def tool(self, kind: type[G]) -> G:
        """The program with the home folder that rows share."""
        if kind.NAME.lower() in self.options.without.lower().split(","):
            raise Missing(f"{kind.NAME} is left out")
        if kind not in self.used:
            self.used[kind] = kind(self.scratch)
        return self.used[kind]

    @cached_property
    def server(self) -> nginx.Nginx:
        return self._stack.enter_context(nginx.serving(self.scratch / "nginx"))

    def sized(self, amount: int) -> int:
        return max(1, round(amount * self.options.scale))

    def medians(
        self, trials: Mapping[str, Callable[[], float]], rounds: int = 0
    ) -> dict[str, float]:
        """Take the trials in turn, so that a slow minute hits all alike.

        One whose program is missing is left out.

        :param rounds: in place of the table's usual number, unless the command line gives one
        """
        found: dict[str, list[float]] = {}
        for _ in range(self.options.rounds or rounds or self.rounds):
            for name, trial in trials.items():
                if (figure := unless_missing(trial)) is not None:
                    found.setdefault(name, []).append(figure)
        return {name: statistics.median(figures) for name, figures in found.items()}


B = TypeVar("B", bound=Bench)


def unless_missing(trial: Callable[[], T]) -> T | None:
    try:
        return trial()
    except Missing:
        return None


def against(
    work: str, ours: float, peers: Mapping[str, float | None], goals: Mapping[str, float], unit=""
) -> Row:
    """A rate, which should be higher than the peers'; or with a unit a cost, to be lower."""
    ratios = {
        name: theirs / ours if unit else ours / theirs for name, theirs in peers.items() if theirs
    }
    shown = (f"{n} {figure(v)}{unit}" if v else f"{n} missing" for n, v in peers.items())
    held = [ratios[name] >= goal for name, goal in goals.items() if name in ratios]
    cells = (
        *(work, figure(ours) + unit, "; ".join(shown)),
        "; ".join(f"{figure(ratio)}x {name}" for name, ratio in ratios.items()),
        "; ".join(f"{goal:g}x {name}" for name, goal in goals.items()),
    )
    undecided = all(held) and (not goals or len(held) < len(goals))
    return Row(cells, None if undecided else all(held))


def main(
    kind: type[B],
    description: str,
    header: Sequence[str],
    groups: Mapping[str, Callable[[B], Iterable[Row]]],
    rounds: int = 0,
) -> int:
    """Print the groups of rows that the command line names, or all.

    Returns the exit code: 1 if a target was missed or a run was unsound.
    """
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("rows", nargs="*", help=f"some of: {', '.join(groups)}")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the size of each run")
    parser.add_argument("--without", default="", help="peers to leave out, such as Locust,Rally")
    if rounds:
        parser.add_argument("--rounds", type=int, help="runs in each median")
    parser.set_defaults(rounds=0)
    options = parser.parse_args()
    chosen = {
        asked: [name for name in groups if asked in (name, name.partition("-")[0])]
        for asked in options.rows or groups
    }
    if unknown := [asked for asked, names in chosen.items() if not names]:
        parser.error(f"there is no row {', '.join(sorted(unknown))}; try {', '.join(groups)}")
    held = True
    with ExitStack() as stack:
        bench = kind(options, stack, rounds)
        _print_line([*header, "Result"])
        print("|---" * (len(header) + 1) + "|")
        for name in itertools.chain(*chosen.values()):
            try:
                for cells, met in groups[name](bench):
                    _print_line([*cells, {True: "met", False: "**missed**", None: ""}[met]])
                    held &= met is not False
            except (Missing, Unsound) as error:
                _print_line([name, *[""] * (len(header) - 1), f"**not measured**: {error}"])
                held &= isinstance(error, Missing)
        _print_setting(bench)
    return 0 if held else 1


def _print_setting(bench: Bench) -> None:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = f"{len(CORES)} cores of {named[1] if named else platform.machine()}"
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    print(f"\n{datetime.date.today()}: {processor}, {memory}, Python {platform.python_version()}.")
    print(", ".join(dict.fromkeys(tool.version() for tool in bench.used.values())) + ".")
    if bench.options.scale != 1:
        print(f"Sizes are scaled by {bench.options.scale:g}.")


def figure(value: float) -> str:
    """Three significant digits, which is more than a shared machine repeats."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB"


def _print_line(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
