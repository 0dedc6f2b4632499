"""The criterion on the share that fails: of iterations, of an action or of a request."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from pacenote import sla
from pacenote.builtin.sla.iterations import against
from pacenote.builtin.sla.parts import NamesParts, Part, parts_in
from pacenote.typeutils import Field

if TYPE_CHECKING:
    from pacenote.samples import Batch, Samples

_Percent = Annotated[float, Field(ge=0, le=100)]


class FailureLimits(TypedDict, total=False):
    """
    :param min: The least percentage that must fail; by default 0.
    :param max: The greatest percentage that may fail; by default 100.
    """

    min: _Percent
    max: _Percent


_ByName = Annotated[dict[str, Annotated[FailureLimits, Field(min_length=1)]], Field(min_length=1)]


class FailureRateConfig(TypedDict, total=False):
    """
    :param min: The least percentage of iterations that must fail; by default 0.
    :param max: The greatest percentage of iterations that may fail; by default 0, or 100 with min.
    :param actions: The names of actions, each with limits on the iterations in which it fails.
    :param requests: The names of HTTP requests, each with limits on those that fail.
    """

    min: _Percent
    max: _Percent
    actions: _ByName
    requests: _ByName


class _Share:
    """How many of something have failed, beside the limits on that."""

    def __init__(self, limits: Mapping[str, Any]) -> None:
        self._limits = limits
        self.count = self._failed = 0

    def add(self, failed: Any) -> None:
        self.count += len(failed)
        self._failed += int(failed.sum())

    @property
    def _percent(self) -> float:
        return 100 * self._failed / max(self.count, 1)

    @property
    def too_many(self) -> bool:
        return bool(self._percent > self._limits.get("max", 100))

    @property
    def _too_few(self) -> bool:
        return bool(self._percent < self._limits.get("min", 0))

    @property
    def holds(self) -> bool:
        return self.count > 0 and not self.too_many and not self._too_few

    def described(self, what: str) -> str:
        least = self._too_few or "max" not in self._limits
        share = against(self._percent, self._limits["min" if least else "max"], "%", least=least)
        return f"{self._failed} of {self.count} {what}: {share}"


@sla.configure(name="failure_rate")
class FailureRate(NamesParts):
    """Limit the share of iterations that fail, and that of named actions and requests."""

    config: Annotated[FailureRateConfig, Field(min_length=1)]
    JUDGES_TIME = False

    def __init__(self, criterion_value: Any) -> None:
        super().__init__(criterion_value)
        # This criterion replaces the default one, which naming a request must not switch off.
        self._by_default = self.config.keys().isdisjoint(("min", "max"))
        self._shares: dict[Part | None, _Share] = {
            None: _Share({"max": 0} if self._by_default else self.config),
            **{part: _Share(limits) for part, limits in parts_in(self.config)},
        }

    def request_names(self) -> Iterable[str]:
        return self.config.get("requests", {})

    def add_batch(self, batch: "Batch") -> None:
        super().add_batch(batch)
        for part, share in self._shares.items():
            share.add(part.read(batch).failed if part else batch.failed)
        self.success = not any(share.too_many for share in self._shares.values())

    def finish(self, samples: "Samples") -> None:
        self.conclude([part for part, share in self._shares.items() if not share.holds])

    def details(self) -> str:
        failed_first = sorted(self._shares, key=lambda part: self._shares[part].holds)
        return sla.Figures("; ".join(map(self._described, failed_first)))

    def _described(self, part: Part | None) -> str:
        share = self._shares[part]
        if part is None:
            hint = " unless 'max' is given" if self._by_default and share.too_many else ""
            return share.described("iterations failed") + hint
        if not share.count:
            return self.without_data(part)
        if part.kind == "requests":
            return share.described(f"requests {part.name!r} failed")
        return share.described(f"iterations that ran {part.name!r} failed in it")
