"""What a wait notes of its course, for the iteration that it is in."""

import msgspec

_MOST_STATES = 30


class SeenWait(msgspec.Struct, gc=False):
    """Moments are on ``clock.now()``."""

    goal: str
    start: float
    end: float = 0.0
    failed: bool = False
    states: list[tuple[float, str]] = []
    """Each change of state, and when it was seen."""

    def saw(self, moment: float, state: str) -> None:
        if self.states and self.states[-1][1] == state:
            return
        if len(self.states) >= _MOST_STATES:  # such as a percentage
            self.states[-1] = self.states[-1][0], "…"
            if self.states[-2][1] == "…":
                self.states.pop()
        self.states.append((moment, state))
