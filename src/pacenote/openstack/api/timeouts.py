"""The settings of a wait. They keep the names that they have in rally.conf."""

import math

from pacenote.errors import PacenoteError
from pacenote.settings import Setting


class WaitSetting(Setting[float]):
    """Declares ``NAME_timeout``, and with it ``NAME_prepoll_delay`` and ``NAME_poll_interval``."""

    def __init__(self, name: str, seconds: float, what: str) -> None:
        """:param what: completes "Seconds to wait for", as "a server to boot" does"""
        super().__init__("openstack", name, float(seconds), f"Seconds to wait for {what}.")
        stem = name.removesuffix("_timeout")
        self._delay = Setting(
            "openstack", f"{stem}_prepoll_delay", 0.0, f"Seconds before polling for {what}."
        )
        self._interval = Setting(
            "openstack",
            f"{stem}_poll_interval",
            0.0,
            f"Seconds between polls for {what}; 0 adapts.",
        )

    def prepoll_delay(self) -> float:
        return _seconds(self._delay)

    def poll_interval(self) -> float | None:
        return _seconds(self._interval) or None


def _seconds(setting: Setting[float]) -> float:
    seconds = setting.get()
    if not 0 <= seconds < math.inf:
        raise PacenoteError(
            f"The setting {setting.name} is {seconds:g}.", hint="Give seconds, from 0."
        )
    return seconds
