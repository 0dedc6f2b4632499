"""Shows the stories of a workload's slowest and failed iterations."""

from collections.abc import Iterator, Sequence
from typing import cast

from pacenote._core.records.results import WorkloadResult
from pacenote._core.records.stories import Story, StoryRequest, thinned
from pacenote._core.reports import story_rows
from pacenote._core.reports.figures import counted, inline, seconds
from pacenote._core.reports.story_rows import Row, length
from pacenote.cli.layout import paragraph, shortened
from pacenote.cli.terminal import Line, Styled, one_line

_MOST_ROWS = 30
_BELOW_A_ROW = 26
"""The width of a row's start and length."""


def story_lines(stories: Sequence[Story], result: WorkloadResult) -> Iterator[Line]:
    for title, chosen in story_rows.sections(stories):
        yield ()
        yield "  ", Styled(title, "bold")
        for story in chosen:
            yield from _story(story, Styled(story_rows.name_of(story, result.steps), "bold"))


def _story(story: Story, name: str) -> Iterator[Line]:
    facts = ", ".join(f"{name} {text}" for name, text in story_rows.facts(story))
    yield from paragraph(["    ", name, f": {seconds(story.duration)}, "], facts, "dim")
    if story.failed:
        error = f"{story_rows.error_of(story)}: {story.error}".removesuffix(": ")
        yield from paragraph(["      "], shortened(error, 700), "red")
    for path, value in story.values.items():
        yield from paragraph([f"      {shortened(path, 60)} = "], shortened(inline(value), 300))
    rows = story_rows.rows_of(story)
    shown = thinned(rows, _MOST_ROWS, lambda row: (row.failed, row.seconds))
    for row in shown:
        yield from _row(row)
    if hidden := len(rows) - len(shown):
        yield (Styled(f"      and {counted(hidden, 'more row')}, which the report shows", "dim"),)
    if omitted := story_rows.omissions(story):
        yield from paragraph(["      "], omitted, "dim")


def _row(row: Row) -> Iterator[Line]:
    start = Styled(f"{'+' + seconds(row.parts[0].start):>14}  ", "dim")
    label, indent = one_line(row.label), "  " * row.depth
    line = [start, f"{seconds(row.seconds):>8}  {indent}", Styled(label, "red" * row.failed)]
    below = [" " * _BELOW_A_ROW + indent + "  "]
    if row.kind == "request":
        request = cast(StoryRequest, max(row.parts, key=length))
        line.append(f"  {story_rows.status_text(request)}")
        if len(row.parts) > 1:
            line.append(f" x{len(row.parts):,}{', the slowest:' if request.request_id else ''}")
        yield *line, f"  {one_line(request.request_id)}".rstrip()
        if request.body:
            yield from paragraph(below, shortened(" ".join(request.body.split()), 300), "dim")
        return
    yield line
    if states := [f"{name} {seconds(time) if time else ''}".strip() for name, time in row.states]:
        yield from paragraph(below, " → ".join(states))
