"""What the report draws of a workload's stories."""

from collections.abc import Iterator, Sequence

import msgspec

from pacenote._core.records.results import LoadStep
from pacenote._core.records.stories import Part, Story, StoryRequest
from pacenote._core.reports import story_rows
from pacenote._core.reports.figures import inline, seconds, size
from pacenote._core.reports.story_rows import Row

_COLOURS = ("c1", "c2", "c3", "c4", "c5", "c6", "c7")


class Line(msgspec.Struct, kw_only=True):
    """One line of a waterfall, in the page's own terms."""

    label: str
    stressed: str
    depth: int
    failed: str
    time: str
    title: str
    bars: list[tuple[str, str]]
    """The class and the style of each."""
    states: list[tuple[str, str, str]]
    """The colour, the name and the time of each."""
    count: int = 0
    request_id: str = ""
    body: str = ""


class Waterfall:
    def __init__(self, story: Story, steps: Sequence[LoadStep]) -> None:
        self.story = story
        self.name = story_rows.name_of(story, steps)
        self.error = story_rows.error_of(story)
        self.facts = [(name.capitalize(), text) for name, text in story_rows.facts(story)]
        self.facts += [(path, inline(value)) for path, value in story.values.items()]
        self.ticks = "0", seconds(story.end / 2), seconds(story.end)
        self.omissions = story_rows.omissions(story)
        states = dict.fromkeys(state.name for wait in story.waits for state in wait.states)
        self._colours = {name: _COLOURS[at % len(_COLOURS)] for at, name in enumerate(states)}
        self.lines = [(self._line(row), self._looks(row)) for row in story_rows.rows_of(story)]
        """Each with the lines that it unfolds to."""

    def _line(self, row: Row) -> Line:
        first, is_action = row.parts[0], row.kind == "action"
        line = Line(
            label="" if is_action else row.label,
            stressed=row.label if is_action else "",
            depth=row.depth,
            failed=" bad" if row.failed else "",
            time=seconds(row.seconds),
            title=f"From {self._began(first)} UTC",
            bars=[bar for part in row.parts for bar in self._bars(row.kind, part)],
            states=[(self._colours[it], it, seconds(t) if t else "") for it, t in row.states],
        )
        if isinstance(first, StoryRequest):
            line.stressed = story_rows.status_text(first)
            line.request_id, line.body = first.request_id, first.body
            if len(row.parts) > 1:
                line.count = len(row.parts)
            elif first.first_byte:
                waited = seconds(first.first_byte - first.start)
                line.title += f"; first byte after {waited}; {size(first.size)}"
        return line

    def _looks(self, row: Row) -> list[Line]:
        parts = row.parts if len(row.parts) > 1 else []
        return [
            self._line(Row(row.kind, self._began(it)[11:], [it], row.depth + 1)) for it in parts
        ]

    def _bars(self, kind: str, part: Part) -> list[tuple[str, str]]:
        if states := getattr(part, "states", ()):
            return [(self._colours[state.name], self._place(state)) for state in states]
        colour = "bad" if part.failed else "c0" if kind == "request" else "faint"
        return [(f"{colour} {kind}", self._place(part))]

    def _place(self, part: Part) -> str:
        whole = max(self.story.end, 1e-9)
        left, right = (min(max(100 * at / whole, 0), 100) for at in (part.start, part.end))
        return f"left:{left:.2f}%;width:{max(right - left, 0):.2f}%"

    def _began(self, part: Part) -> str:
        return story_rows.time_of_day(self.story.started_at + part.start)


def waterfalls(
    stories: Sequence[Story], steps: Sequence[LoadStep]
) -> Iterator[tuple[str, Iterator[Waterfall]]]:
    """Under their headings. Each is made only when the page comes to it."""
    for title, chosen in story_rows.sections(stories):
        yield title, (Waterfall(story, steps) for story in chosen)
