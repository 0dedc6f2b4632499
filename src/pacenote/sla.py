"""SLAs: the criteria that decide whether a workload passes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar

from pacenote import plugin
from pacenote._core import calling

if TYPE_CHECKING:
    from pacenote._core.samples import Batch, Samples

__all__ = ["SLA", "Figures", "configure"]

configure = plugin.configure


class Figures(str):
    """Details that hold only names and figures, in which a short password is not blanked out."""

    __slots__ = ()


@plugin.base()
class SLA(plugin.Configurable):
    """Keeps ``self.success`` up to date as results arrive, and explains it in ``details``.

    Define ``add_iteration``, or ``add_batch`` to keep up with millions of iterations.
    A criterion that was given no iterations fails, whatever it says itself.
    """

    KIND = "SLA"

    JUDGES_TIME: ClassVar[bool] = True
    """If so it cannot pass once iterations were cut short, since their times are unknown."""

    lacks_data = False
    """Set it in ``finish`` if the criterion fails only because what it judges never ran.
    ``find_limit`` does not take that for overload."""

    def __init__(self, criterion_value: Any) -> None:
        self.config = self.criterion_value = self.with_defaults(criterion_value)
        self.success = True

    def add_iteration(self, iteration: dict[str, Any]) -> bool:
        """Take in one iteration, set ``self.success`` and return it.

        The keys are ``duration``, ``latency``, ``idle_duration``, ``timestamp``, ``error``
        (empty on success), ``atomic_actions``, ``requests`` and ``output``.
        """
        raise NotImplementedError

    def add_batch(self, batch: "Batch") -> None:
        """Take in some iterations as columns, and set ``self.success``.

        False stops a run under ``--abort-on-sla-failure``.
        """
        for iteration in batch.iterations():
            calling.finish(self.add_iteration(iteration))

    def request_names(self) -> Iterable[str]:
        """The requests that it judges. They keep their names, however many others there are."""
        return ()

    def add_running(self, latency: float) -> None:
        """Under ``--abort-on-sla-failure``: an iteration that has not ended has taken this long."""

    def finish(self, samples: "Samples") -> None:
        """Set the final ``self.success``, with all the measured iterations at hand."""

    def details(self) -> str:
        """One line that says what was measured and what was allowed."""
        raise NotImplementedError

    def status(self) -> str:
        return "Passed" if self.success else "Failed"

    def result(self) -> dict[str, Any]:
        """The verdict, which is asked for once, after ``finish``."""
        detail = calling.finish(self.details())
        return _format_result(self.get_name(), self.success, detail)


def _format_result(criterion_name: str, success: bool, detail: str) -> dict[str, Any]:
    """Rally's SLAs call it by this name."""
    return {"criterion": criterion_name, "success": success, "detail": detail}
