"""A scenario for trying contexts."""

from typing import Any

from pacenote import atomic, waiting

from ..arguments import Seconds
from . import OpenStackScenario
from .clients_only import configure


@configure("Dummy.openstack")
class Idle(OpenStackScenario):
    def run(self, sleep: Seconds = 0, **kwargs: Any) -> None:
        """Do nothing, as a user of the cloud.

        :param sleep: for how many seconds
        :param kwargs: ignored
        """
        with atomic.ActionTimer(self, "foo"), atomic.ActionTimer(self, "bar"):
            waiting.sleep(sleep)
