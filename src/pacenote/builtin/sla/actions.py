"""The criteria on times that can name an action, at any depth, or a request."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typing_extensions import TypedDict

from pacenote import sla
from pacenote.builtin.sla.iterations import NO_SUCCESS, against
from pacenote.builtin.sla.parts import KINDS, NamesParts, Part, parts_in
from pacenote.errors import suggest
from pacenote.typeutils import Field
from pacenote.validation import ValidationError

if TYPE_CHECKING:
    from pacenote.samples import Batch, Samples


@sla.configure(name="max_avg_duration_per_atomic")
class MaxAveragePerAction(NamesParts):
    """Limit the mean time of one call of an action, over successful iterations."""

    config: Annotated[
        dict[str, Annotated[float, Field(ge=0)]],
        Field(min_length=1, description="Actions, each with the most seconds for an average call."),
    ]

    def __init__(self, criterion_value: Mapping[str, float]) -> None:
        super().__init__(criterion_value)
        self._calls: Counter[str] = Counter()
        self._seconds: defaultdict[str, float] = defaultdict(float)

    def _mean(self, action: str) -> float:
        return self._seconds[action] / max(self._calls[action], 1)

    def add_batch(self, batch: "Batch") -> None:
        super().add_batch(batch)
        for action in self.config:
            calls = batch.named(action)
            seconds = calls.duration[~batch.failed[calls.row]]
            self._calls[action] += len(seconds)
            self._seconds[action] += float(seconds.sum())
        self.success = all(self._mean(name) <= most for name, most in self.config.items())

    def finish(self, samples: "Samples") -> None:
        limits = self.config.items()
        missed = (name for name, most in limits if not self._calls[name] or self._mean(name) > most)
        self.conclude([Part("actions", name) for name in missed])

    def details(self) -> str:
        return sla.Figures(
            "; ".join(
                f"{action!r} took on average {against(self._mean(action), limit, ' s')}"
                if self._calls[action]
                else self.without_data(Part("actions", action))
                for action, limit in self.config.items()
            )
        )


_PERCENTILE = re.compile(r"[pP]?(100|[0-9]{1,2}(\.[0-9]+)?)")
_Seconds = Annotated[float, Field(gt=0, description="The most seconds at that percentile.")]
_Limits = Annotated[dict[str, _Seconds], Field(min_length=1)]


class PercentilesConfig(TypedDict, total=False, extra_items=_Seconds):  # type: ignore[call-arg]
    """
    :param actions: The names of actions, each with limits of the same form.
    :param requests: The names of HTTP requests, each with limits of the same form.
    """

    p50: _Seconds
    p95: _Seconds
    p99: _Seconds
    actions: Annotated[dict[str, _Limits], Field(min_length=1)]
    requests: Annotated[dict[str, _Limits], Field(min_length=1)]


@sla.configure(name="max_percentiles")
class MaxPercentiles(NamesParts):
    """Limit percentiles of the iterations' latency, of their time in an action, or of a request.

    Each is taken over the successful ones and over all of them, and the greater is judged.
    So neither quick errors nor timeouts can improve it.
    """

    config: Annotated[
        PercentilesConfig,
        Field(
            min_length=1, description="Limits for whole iterations, such as {p95: 0.5, p99.9: 2}."
        ),
    ]

    _findings: tuple[str, ...] = ()

    @classmethod
    def check_config(cls, config: Any) -> None:
        paths: list[tuple[str, ...]] = [(key,) for key in config if key not in KINDS]
        paths += [(*part, key) for part, limits in parts_in(config) for key in limits]
        for path in paths:
            if not _PERCENTILE.fullmatch(key := str(path[-1])):
                hint = suggest(key, KINDS) or "Write a percentile, such as p95 or p99.9."
                raise ValidationError(f"unknown key {key!r}", hint=hint, path=path)

    def request_names(self) -> Iterable[str]:
        return self.config.get("requests", {})

    def finish(self, samples: "Samples") -> None:
        total: dict[str, Any] = {k: v for k, v in self.config.items() if k not in KINDS}
        verdicts: list[tuple[bool, str]] = []
        failing: list[Part | None] = []
        for part, limits in [*([(None, total)] if total else []), *parts_in(self.config)]:
            percents = [float(str(key).lstrip("pP")) for key in limits]
            found = _percentiles(samples, part, percents)
            if not found or any(map(operator.gt, found, limits.values())):
                failing.append(part)
            if not found:
                verdicts.append((False, self.without_data(part) if part else NO_SUCCESS))
            subject = f" of {part}" if part else ""
            verdicts += [
                (seconds <= limit, f"p{percent:g}{subject} is {against(seconds, limit, ' s')}")
                for percent, limit, seconds in zip(percents, limits.values(), found, strict=False)
            ]
        self.conclude(failing)
        self._findings = tuple(text for _, text in sorted(verdicts, key=lambda each: each[0]))

    def details(self) -> str:
        return sla.Figures(
            "; ".join(self._findings) or "Percentiles are judged when the load has ended"
        )


def _percentiles(samples: "Samples", part: Part | None, percents: list[float]) -> list[float]:
    """Nothing if there was no success."""
    import numpy as np

    from pacenote.samples import percentiles

    # One array serves both: successes fill it from the front, failures from the back.
    is_request = part and part.kind == "requests"
    most = len(samples.requests(part.name) if part and is_request else samples)
    seconds = np.empty(most, np.float32)
    front, back = 0, len(seconds)
    for batch in samples.batches():
        if part is None:
            values, failed = batch.latency, batch.failed
        else:
            found = part.read(batch)
            values = found.duration
            failed = found.failed if is_request else found.failed | batch.failed[found.row]
        good, bad = values[~failed], values[failed]
        seconds[front : front + len(good)], seconds[back - len(bad) : back] = good, bad
        front, back = front + len(good), back - len(bad)
    if not front:
        return []
    of_successes = percentiles(seconds[:front], percents)
    if not (failures := len(seconds) - back):
        return of_successes
    seconds[front : front + failures] = seconds[back:]
    return list(map(max, of_successes, percentiles(seconds[: front + failures], percents)))
