"""Stores a run that is refused before it reaches the API, which stores its own refusals.

Otherwise the commands that follow would answer for the run before it.
"""

import itertools
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress

from pacenote.errors import StoreError


class Attempt:
    """What is known so far of the run that this command line asks for, if it asks for one."""

    tags: Iterable[str] = ()
    labels: Mapping[str, str] | None = None
    source = ""
    env: str | None = None
    restart_of = ""
    stored = False

    def use(self, uuid: str | None) -> None:
        """Make that task the current one, or with None no task, unless ``--no-use`` is given."""
        from pacenote import api

        if "--no-use" not in sys.argv:
            with suppress(StoreError, OSError):
                api.use_task(uuid)

    def failed(self, error: BaseException) -> None:
        # The words themselves are read, since they may be what could not be parsed.
        pairs = set(itertools.pairwise(sys.argv[1:]))
        if self.stored or pairs.isdisjoint({("task", "start"), ("task", "restart")}):
            return
        from pacenote import api

        task = api.store_refusal(
            error,
            source=self.source,
            tags=self.tags,
            labels=self.labels,
            env=self.env,
            restart_of=self.restart_of,
        )
        self.use(task.uuid if task else None)


attempt = Attempt()
