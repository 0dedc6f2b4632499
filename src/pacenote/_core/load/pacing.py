"""What the loop asks of a pacer, which decides when iterations start."""

import math
from collections.abc import Callable, Iterator

from pacenote._core.load.arrivals import Pacing
from pacenote._core.load.failures import Error
from pacenote._core.load.slots import Slot

NextIteration = tuple[int, float]
"""An iteration's number, and when it is due; 0 under closed load."""
Claim = Callable[[int, int, Callable[[range | None], None]], None]
"""Asks for iteration numbers: how many are needed, how many are wanted, and what gets them."""


class Pacer:
    """Decides when a slot may start an iteration, and how many slots there are.

    Its moments are readings of ``clock.now()``.
    """

    numbers: Iterator[int] = iter(())
    """Iterations that may start at once. Taking one is a single step, so needs no lock."""
    until = math.inf
    """A slot whose iteration ends later than this starts no other."""
    last_start = math.inf
    """An iteration that still waits for a lease at this moment is passed to ``miss``."""

    def __init__(self) -> None:
        self.pacing = Pacing()

    async def wait(self, slot: Slot) -> NextIteration | None:
        """The slot's next iteration, once ``numbers`` is empty. None ends the slot."""
        raise NotImplementedError

    def adjust_slots(self) -> bool:
        """Start or retire slots as needed. Returns whether any iteration is yet to start."""
        raise NotImplementedError

    def next_change(self) -> float:
        """When ``adjust_slots`` must next be called, if it matters."""
        return math.inf

    def miss(self, number: int, due: float, cause: str) -> None:
        """Record that an iteration which was due never started."""
        raise NotImplementedError

    def lost(self, slot: Slot, error: Error | None) -> None:
        """The slot will never ask again. ``error`` is what its iteration was recorded with."""


class Once(Pacer):
    """For a slot on a thread that runs one iteration in place of a slot on the event loop."""

    def __init__(self, upcoming: NextIteration) -> None:
        super().__init__()
        self._upcoming = iter([upcoming])

    async def wait(self, slot: Slot) -> NextIteration | None:
        return next(self._upcoming, None)
