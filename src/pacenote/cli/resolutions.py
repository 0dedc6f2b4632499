"""Shows what a workload's arguments resolved to."""

from collections.abc import Iterator, Sequence

from pacenote._core.records.results import Match, Resolution
from pacenote._core.reports.figures import counted, for_whom, inline
from pacenote.cli.layout import paragraph, shortened, width_of
from pacenote.cli.terminal import Line, Styled, one_line, size

_MOST_MATCHES = 4
_MOST_NAMES = 3


def resolution_lines(resolutions: Sequence[Resolution], *, whole: bool = False) -> Iterator[Line]:
    """:param whole: show every match and name, however many there are"""
    for each in resolutions:
        spec = f"{shortened(inline(each.spec), 200)} ({each.type})"
        yield from paragraph(["  ", Styled(each.label, "cyan"), ": "], spec)
        # An inexact match must never be among those that are left out.
        matches = sorted(each.matches, key=lambda match: match.how == "exact")
        shown = matches if whole or len(matches) <= _MOST_MATCHES else matches[: _MOST_MATCHES - 1]
        for match in shown:
            yield from _match_lines(match, whole)
        if rest := matches[len(shown) :]:
            projects = sum(len(match.projects) for match in rest)
            users = sum(len(match.users) for match in rest)
            counts = [counted(n, noun) for n, noun in ((projects, "project"), (users, "user")) if n]
            whose = f", for {' and '.join(counts)}" if counts else ""
            inexact = sum(match.how != "exact" for match in rest)
            warning = f" ({inexact:,} inexact)" if inexact else ""
            yield f"    → and {len(rest):,} more{whose}", Styled(warning, "yellow")
        if each.note or not matches:
            plain = "a value for each iteration" if each.deferred else "resolved"
            yield from paragraph(["      " if matches else "    → "], each.note or plain)


def _match_lines(match: Match, whole: bool) -> Iterator[Line]:
    name = one_line(match.name or match.id)
    mark = match.id if match.id != name and match.name else ""
    mark = mark or (match.checksum if whole else shortened(match.checksum, 20))
    line = ["    → ", name, Styled(f"  {one_line(mark)}" if mark else "", "dim")]
    whose = for_whom(match, None if whole else _MOST_NAMES)
    beside = [*line, f"  for {one_line(whose)}"] if whose else line
    if not whose or sum(map(width_of, beside)) <= size().columns:
        yield beside
    else:
        yield line
        yield from paragraph(["      for "], whose)
    if match.how != "exact":
        yield from paragraph(["      "], f"inexact match: {match.how}", "yellow")
