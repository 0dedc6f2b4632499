"""What became of each figure of the whole iteration, of one action or of one request."""

import math
from typing import Literal

import msgspec

from pacenote._core.records.results import Record
from pacenote._core.reports.compare import estimates, stretches
from pacenote._core.reports.compare.estimates import OWN_NOISE, STALL, Estimate
from pacenote._core.reports.compare.profiles import (
    MIN_SAMPLES,
    MIN_SAMPLES_TO_READ,
    TINY,
    Figure,
    Profile,
)
from pacenote._core.samples.batch import ActionPath

FigureName = Literal["median", "p95", "throughput", "errors", "slow stretch", "outage"]
Finding = Literal[
    "regression", "improvement", "below threshold", "within noise", "hiccup", "too noisy",
    "too few samples", "see the entries",
]  # fmt: skip

TESTS = 6
"""The most statistical tests that are made of one series."""
_LARGE = {"median": 0.25, "throughput": 0.5, "p95": 1.0}
_LARGE_IN_AN_ACTION = 1.0
"""A worsening beyond these is never put down to noise. Noisier figures get a higher limit."""
_LARGE_IN_ERRORS = (0.05, 0.2)
"""A rise in the failed share is large if it doubles that share, within these two bounds."""
_OBVIOUS_GROWTH = 20
"""With n samples, a time has obviously regressed if it grew by more than this, divided by n."""


class FigureChange(Record, frozen=True, kw_only=True):
    action: ActionPath
    """Empty for the whole iteration."""
    request: bool = False
    """If so, ``action`` holds the name of an HTTP request."""
    entry: str = ""
    """The entry of a mix whose iteration, action or request it is."""
    figure: FigureName
    base: float
    new: float
    estimate: Estimate | None = None
    """Relative, but for errors, where it is the difference between the two shares."""
    finding: Finding
    undecided: bool = False
    """It got worse, and the runs cannot tell whether by chance."""
    during: tuple[float, float] | None = None
    """For a slow stretch or an outage: from and to which second of the new run."""


class SeriesPair(msgspec.Struct, frozen=True):
    """The whole iteration, one action or one request, in both runs."""

    action: ActionPath
    base: Profile
    new: Profile
    threshold: float
    risk: float
    rare: bool
    """Few of the iterations ran this action, so the workload holds or not without it."""
    request: bool = False
    entry: str = ""
    blended: bool = False
    """It is the whole of a mix, whose entries are compared too. Their times are the ones judged:
    a percentile of the whole may lie between two entries' times, and jump from one to the other."""

    def changes(self) -> list[FigureChange]:
        slow = None
        # Among dozens of names with scattered times, chance alone gives one a slow stretch.
        if not (self.request or self.blended):
            slow = stretches.slow(self.base, self.new, self.threshold, self.risk)
        is_part = bool(self.action or self.entry)
        if not (slow or is_part):
            slow = stretches.standstill(self.base, self.new, self.threshold)
        outage = stretches.failing(self.base, self.new, self.risk)
        # A part's throughput follows that of the whole, whichever part slowed it.
        names: list[FigureName] = ["median", "p95"]
        names += ["errors"] if is_part else ["throughput", "errors"]
        in_part = {"median": slow, "p95": slow, "throughput": slow or outage, "errors": outage}
        found = {name: self._change(name, in_part[name] is not None) for name in names}
        parts: list[tuple[FigureName, FigureName, stretches.Stretch | None]]
        parts = [("slow stretch", "median", slow), ("outage", "errors", outage)]
        for name, whole, part in parts:
            if part and not (part.share > 0.9 and found[whole].finding == "regression"):
                found[name] = FigureChange(
                    action=self.action,
                    request=self.request,
                    entry=self.entry,
                    figure=name,
                    base=part.base,
                    new=part.new,
                    finding="regression",
                    during=part.during,
                )
        return [*found.values()]

    def _change(self, name: FigureName, in_part: bool) -> FigureChange:
        before: Figure = getattr(self.base, name)
        after: Figure = getattr(self.new, name)
        worse = (after.whole > before.whole) != (name == "throughput")
        moved = abs(after.whole - before.whole) > self.threshold * before.whole
        estimate, undecided = None, False
        finding: Finding
        if self.blended and name in ("median", "p95"):
            finding = "see the entries"
        elif before.blocks is None or after.blocks is None:
            finding = (
                "regression"
                if moved and worse and self._is_obvious_regression(name)
                else "too few samples"
            )
            undecided = moved and worse and finding != "regression" and self._matters(name)
        else:
            if name == "errors":
                estimate = estimates.share_change(self.base, self.new, self.risk)
            else:
                estimate = estimates.ratio_change(name, self.base, self.new, self.risk, in_part)
            if not moved:
                finding = "below threshold"
            elif worse and self._holds_without_hiccups(name):
                by_hiccup = abs(after.whole - after.smoothed) > self.threshold * before.whole
                finding = "hiccup" if by_hiccup else "within noise"
            elif not estimate.low <= 0 <= estimate.high:
                finding = "regression" if worse else "improvement"
            elif undecided := worse and self._matters(name):
                finding = "too noisy"
            else:
                finding = "within noise"
        return FigureChange(
            action=self.action,
            request=self.request,
            entry=self.entry,
            figure=name,
            base=before.whole,
            new=after.whole,
            estimate=estimate,
            finding=finding,
            undecided=undecided,
        )

    def _is_obvious_regression(self, name: FigureName) -> bool:
        """Whether it is a regression, though there are too few samples to measure the noise."""
        base, new = self.base, self.new
        if name == "errors":
            return estimates.share_change(base, new, self.risk).low > 0
        # Under a duration, a run can be so slow that it has hardly any iterations.
        crowded_out = base.stats.count >= MIN_SAMPLES and new.seconds > 0.9 * base.seconds
        if name != "median" or not (
            new.stats.count >= MIN_SAMPLES_TO_READ or (crowded_out and not self.rare)
        ):
            return False
        times = 1 + self.threshold + _OBVIOUS_GROWTH / min(base.stats.count, new.stats.count)
        return new.lower_quartile > times * base.stats.p90 + OWN_NOISE["p95"]

    def _matters(self, name: FigureName) -> bool:
        """Whether a worsening that could not be judged keeps the workload from holding."""
        base, new = self.base, self.new
        few = min(base.stats.count, new.stats.count) < MIN_SAMPLES
        if self.rare:  # one that now mostly fails is no matter of chance
            mostly = new.errors.whole - base.errors.whole > 0.5
            return name == "errors" and mostly and new.stats.failed >= MIN_SAMPLES_TO_READ
        if name == "errors":
            least, most = _LARGE_IN_ERRORS
            rise = new.errors.smoothed - base.errors.whole
            return rise > (0 if few else min(max(base.errors.whole, least), most))
        large = _LARGE_IN_AN_ACTION if self.action else _LARGE[name]
        if few and name != "p95":
            large = 0
        # What waits for a core could do to so few iterations, or to so short a run.
        own = (
            STALL / max(base.p95.whole, TINY)
            if name == "p95"
            else OWN_NOISE["p95"] / max(base.median.whole, TINY)
        )
        if name == "throughput":
            own += STALL / max(base.seconds, TINY)
        bar = math.log1p(max(self.threshold, large, own))
        if few:  # among so few, nothing tells a hiccup from a change
            before, after = (max(getattr(each, name).whole, TINY) for each in (base, new))
            return abs(math.log(after / before)) > bar
        return estimates.log_worsening(name, base, new) > bar

    def _holds_without_hiccups(self, name: FigureName) -> bool:
        """Whether it is below the threshold without one cold start and one hiccup."""
        if name == "errors":
            return False
        ratio = math.exp(estimates.log_worsening(name, self.base, self.new))
        return (1 - 1 / ratio if name == "throughput" else ratio - 1) <= self.threshold
