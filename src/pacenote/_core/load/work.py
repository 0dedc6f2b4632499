"""What each iteration of a workload runs: its scenario, its context and its arguments."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec

from pacenote._core.isolation import Copier
from pacenote._core.load.arguments import Arguments
from pacenote._core.load.context_views import context_maker
from pacenote._core.load.leases import leases_in
from pacenote._core.load.live_values import LiveValues
from pacenote._core.load.slots import Host
from pacenote._core.mixing import Picker
from pacenote.scenario import Scenario


class Work:
    """That of one entry of a mix, or of a workload's only scenario."""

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
        self.arguments = arguments = Arguments(args, copier)
        self.parts = (
            cls,
            self.is_async,
            self.make_context,
            arguments,
            arguments.constant,
            arguments.deferred,
            tuple(leases_in(context, args)),
        )
        """What the loop needs at hand. The last is the keys of what an iteration leases."""


class Stage(msgspec.Struct, frozen=True):
    """All that a worker's iterations run, and where."""

    works: Sequence[Work]
    picker: Picker
    host: Host
    """That of the slots: an event loop if any scenario is async, and otherwise ``threads``."""
    threads: Host
    """Where a slot on an event loop sends each iteration that is not async."""

    @property
    def pick(self) -> Callable[[int], int] | None:
        """From an iteration's number to its place in ``works``. None if there is only one."""
        return self.picker.entry_of if self.picker.is_mix else None

    def reserve(self, slots: int) -> None:
        self.host.reserve(slots)
        if self.host is not self.threads:
            plain = {at for at, work in enumerate(self.works) if not work.is_async}
            self.threads.reserve(self.picker.count(plain, slots))


class Lineup(msgspec.Struct, frozen=True):
    """What goes to the workers of a workload's entries. Each sequence has one item for each."""

    classes: Sequence[type[Scenario]]
    args: Sequence[dict[str, Any]]
    contexts: Sequence[dict[str, Any]]
    """What each adds to the workload's context."""
    picker: Picker

    def open(
        self, context: dict[str, Any], shared_keys: Iterable[str], live: LiveValues
    ) -> list[Work]:
        live.open(context, zip(self.classes, self.args, strict=True))
        # Copies, since two entries may both keep their client under one key.
        contexts = [{**context, **own} if own else context for own in self.contexts]
        for cls, own in zip(self.classes, contexts, strict=True):
            live.prepare(cls, own)
        return [
            Work(cls, own, args, shared_keys, live.objects)
            for cls, args, own in zip(self.classes, self.args, contexts, strict=True)
        ]
