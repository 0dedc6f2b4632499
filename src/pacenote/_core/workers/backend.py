"""What a back end does: start workers somewhere, and make a job fit for that place."""

import functools
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from pacenote import settings
from pacenote._core import discovery, masking, registry
from pacenote._core.load.work import Lineup
from pacenote._core.workers.messages import Channel, Job
from pacenote.errors import KeyPath, WorkerError, describe, format_path


class Process(Channel, Protocol):
    """The coordinator's end of one worker: a channel, and the means to end it."""

    name: str

    def clock_offset(self) -> float:
        """The worker's ``perf_counter`` less the coordinator's."""

    def how_it_ended(self) -> str | None:
        """How it ended, as in "was killed by SIGKILL"; None while it lives."""

    def resume(self) -> None:
        """Let it go on after ``Suspend``, even if it has yet to read that."""

    def kill(self) -> None:
        """End it and whatever it started, and return once it can do no more."""


class Backend:
    LEAD_SECONDS = 0.003
    """Time enough for the order to start to reach every worker."""
    SPREADS = False
    """Its users want the load to come from many places, even if one worker could carry it."""

    def connect(self, plugins: Iterable[type]) -> None:
        """Called first, with the task's plugins. Raises if there can be no workers."""

    def capacity(self) -> int:
        """How many workers a workload gets, unless it or the user says otherwise."""
        raise NotImplementedError

    def start(self) -> Process:
        """Begin to start a worker, without waiting for it."""
        raise NotImplementedError

    def close(self) -> None:
        """Called last, when every worker has been killed."""

    def job(self, lineup: Lineup, context: Any, pacer: Any) -> Job:
        try:
            payload = self.dumps((lineup, context, pacer))
        except Exception as error:
            pairs = zip(lineup.classes, lineup.args, strict=True)
            entries = [{"scenario": cls, "args": args} for cls, args in pairs]
            own = {"mix": entries} if any(lineup.contexts) else entries[0]
            parts = {"context": context, **own, "runner": pacer}
            where = format_path(max(self._unpicklable(parts, ()), key=len, default=()))
            raise WorkerError(
                f"{where} cannot be sent to the workers: {describe(error)}.",
                hint="Keep plain data there, such as ids and URLs. Make a live object in each "
                "worker, with types.PerWorker or the scenario's prepare_worker().",
            ) from error
        return Job(
            sys_path=sys.path,
            plugin_files=discovery.loose_files(),
            importers=discovery.importers(),
            folder=_working_folder(),
            environ=dict(os.environ),
            settings=settings.for_worker(),
            secrets=masking.for_worker(),
            log_level=logging.getLogger().level,
            payload=payload,
        )

    def dumps(self, value: Any) -> bytes:
        import cloudpickle  # type: ignore[import-untyped]

        # Plugins that no import can reach, such as those of a script or a test, go as code.
        for module in registry.plugin_modules() - set(discovery.loose_files().values()):
            if module in sys.modules and not _importable(module.partition(".")[0]):
                cloudpickle.register_pickle_by_value(sys.modules[module])
        return bytes(cloudpickle.dumps(value))

    def _unpicklable(self, value: Any, path: KeyPath) -> Iterator[KeyPath]:
        """The paths on the way down to the first thing that cannot be pickled."""
        items: Any = ()
        if isinstance(value, dict):
            items = value.items()
        elif isinstance(value, list | tuple):
            items = enumerate(value)
        elif not isinstance(value, type):
            items = getattr(value, "__dict__", {}).items()
        for key, item in items if len(path) < 12 else ():
            try:
                self.dumps(item)
            except Exception:
                yield (*path, key)
                yield from self._unpicklable(item, (*path, key))
                return


def _working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:  # an earlier context went into a temporary folder
        return os.sep


@functools.cache
def _importable(package: str) -> bool:
    # importlib.util.find_spec() would answer from sys.modules, which a worker does not share.
    return any(finder.find_spec(package, None) for finder in sys.meta_path)
