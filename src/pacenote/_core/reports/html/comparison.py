"""A comparison as a page."""

from collections.abc import Iterator

from pacenote._core.reports.compare import text
from pacenote._core.reports.compare.comparison import Comparison
from pacenote._core.reports.html.page import render


def comparison_page(comparison: Comparison) -> Iterator[str]:
    return render("comparison.html", title="Comparison", comparison=comparison, text=text)
