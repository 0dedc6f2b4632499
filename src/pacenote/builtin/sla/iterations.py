"""The criteria on whole iterations. Each keeps a few running figures, however long the load."""

import math
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from pacenote import sla
from pacenote.typeutils import Field

if TYPE_CHECKING:
    from pacenote.samples import Batch, Samples

NO_SUCCESS = "No iteration succeeded, so there is nothing to judge"


def against(value: float, limit: float, unit: str, *, least: bool = False) -> str:
    """A figure beside its limit, with enough digits to tell the two apart."""
    digits = next((n for n in range(3, 17) if f"{value:.{n}g}" != f"{limit:.{n}g}"), 12)
    shown = float(f"{value:.{max(digits, len(f'{value:.0f}'))}g}")
    return f"{shown:.15g}{unit}, {'at least' if least else 'at most'} {limit:.15g}{unit} allowed"


@sla.configure(name="max_seconds_per_iteration")
class MaxSeconds(sla.SLA):
    """Limit the latency of every iteration, failed ones included."""

    config: Annotated[
        float, Field(gt=0, description="The most seconds that an iteration may take.")
    ]

    _slowest = 0.0

    def add_batch(self, batch: "Batch") -> None:
        self.add_running(float(batch.latency.max(initial=0)))

    def add_running(self, latency: float) -> None:
        self._slowest = max(self._slowest, latency)
        self.success = self._slowest <= self.config

    def details(self) -> str:
        return sla.Figures(
            f"The slowest iteration took {against(self._slowest, self.config, ' s')}"
        )


class _OfSuccesses(sla.SLA):
    """Judges the latencies of successful iterations, and fails if there are none."""

    _count = 0

    def _add(self, latencies: Any) -> bool:
        """Take in some latencies, which ``_count`` already includes, and give the verdict."""
        raise NotImplementedError

    def _measured(self) -> str:
        raise NotImplementedError

    def add_batch(self, batch: "Batch") -> None:
        latencies = batch.latency[~batch.failed]
        if len(latencies):
            self._count += len(latencies)
            self.success = bool(self._add(latencies))

    def finish(self, samples: "Samples") -> None:
        self.success = self.success and self._count > 0

    def details(self) -> str:
        return sla.Figures(self._measured() if self._count else NO_SUCCESS)


@sla.configure(name="max_avg_duration")
class MaxAverage(_OfSuccesses):
    """Limit the mean latency of successful iterations."""

    config: Annotated[
        float, Field(gt=0, description="The most seconds that an iteration may take on average.")
    ]

    _sum = 0.0

    def _add(self, latencies: Any) -> bool:
        self._sum += float(latencies.sum())
        return bool(self._sum / self._count <= self.config)

    def _measured(self) -> str:
        mean = against(self._sum / self._count, self.config, " s")
        return f"The average iteration took {mean}"


class DegradationConfig(TypedDict):
    """:param max_degradation: The greatest difference, as a percentage of the fastest."""

    max_degradation: Annotated[float, Field(ge=0)]


@sla.configure(name="performance_degradation")
class Degradation(_OfSuccesses):
    """Limit how much slower the slowest successful iteration is than the fastest."""

    config: DegradationConfig

    _fastest, _slowest = math.inf, 0.0

    @property
    def _percent(self) -> float:
        # No clock tells a time of zero from one of a nanosecond.
        return 100 * (self._slowest - self._fastest) / max(self._fastest, 1e-9)

    def _add(self, latencies: Any) -> bool:
        self._fastest = float(latencies.min(initial=self._fastest))
        self._slowest = float(latencies.max(initial=self._slowest))
        return bool(self._percent <= self.config["max_degradation"])

    def _measured(self) -> str:
        percent = against(self._percent, self.config["max_degradation"], "%")
        return f"The slowest iteration was slower than the fastest by {percent}"


class OutliersConfig(TypedDict):
    """
    :param max: How many outliers there may be.
    :param min_iterations: The first iteration that can be an outlier.
    :param sigmas: Standard deviations above the mean that make an outlier.
    """

    max: Annotated[int, Field(ge=0)]
    min_iterations: Annotated[int, Field(ge=3)]
    sigmas: Annotated[float, Field(gt=0)]


@sla.configure(name="outliers")
class Outliers(_OfSuccesses):
    """Limit how many successful iterations are far slower than those that ended before them."""

    config: OutliersConfig
    DEFAULT_CONFIG = {"max": 0, "min_iterations": 3, "sigmas": 3}

    _outliers = 0
    # The sums are of distances from the first latency, which keeps the variance accurate.
    _origin = _sum = _squares = 0.0

    def _add(self, latencies: Any) -> bool:
        import numpy as np

        earlier = np.arange(self._count - len(latencies), self._count)
        if not earlier[0]:
            self._origin = float(latencies[0])
        values = latencies - self._origin
        sums = np.cumsum(np.append(self._sum, values))
        squares = np.cumsum(np.append(self._squares, values**2))
        self._sum, self._squares = float(sums[-1]), float(squares[-1])

        means = sums[:-1] / np.maximum(earlier, 1)
        variances = np.maximum(squares[:-1] - means * sums[:-1], 0) / np.maximum(earlier - 1, 1)
        thresholds = means + self.config["sigmas"] * np.sqrt(variances)
        judged = earlier + 1 >= self.config["min_iterations"]
        self._outliers += int(np.count_nonzero(judged & (values > thresholds)))
        return bool(self._outliers <= self.config["max"])

    def _measured(self) -> str:
        count = against(self._outliers, self.config["max"], "")
        return f"Outliers among {self._count} iterations: {count}"


@sla.configure(name="min_throughput")
class MinThroughput(sla.SLA):
    """Require a rate of successful iterations, from the first start to the last end."""

    config: Annotated[float, Field(gt=0, description="The least successful iterations a second.")]

    _successes = 0
    _rate = 0.0

    def add_batch(self, batch: "Batch") -> None:
        self._successes += len(batch) - int(batch.failed.sum())

    def finish(self, samples: "Samples") -> None:
        first, last = samples.span
        self._rate = self._successes / max(last - first, 1e-6)
        self.success = self._rate >= self.config

    def details(self) -> str:
        rate = against(self._rate, self.config, "/s", least=True)
        return sla.Figures(f"Successful iterations came at {rate}")
