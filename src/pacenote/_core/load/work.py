"""What each iteration of a workload runs: its scenario, its context and its arguments."""

import inspect
from collections.abc import Iterable
from typing import Any

from pacenote._core.isolation import Copier
from pacenote._core.load.arguments import Arguments
from pacenote._core.load.context_views import context_maker
from pacenote.scenario import Scenario


class Work:
    def __init__(
        self,
        cls: type[Scenario],
        context: dict[str, Any],
        args: dict[str, Any],
        shared_keys: Iterable[str] = (),
        live: Iterable[Any] = (),
    ) -> None:
        self.cls = cls
        self.context = context
        self.is_async = inspect.iscoroutinefunction(cls.run)
        copier = Copier()
        for values, names in ((context, shared_keys), (args, cls.SHARED_ARGS)):
            for name in names:
                copier.share(values.get(name))
        for each in live:
            copier.share(each)
        self.make_context = context_maker(context, copier)
        self.arguments = Arguments(args, copier)
