"""Run tasks and read their results from Python.

::

    from pacenote import api

    run = api.run_task("task.yaml", args={"times": 100})
    print(run.passed, run.workloads[0].summary.duration.p95)
    seconds = run.samples(0).column("duration")  # a NumPy array
"""

import os
import random
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from pacenote import settings
from pacenote._core import discovery, masking
from pacenote._core.engine.control import Control
from pacenote._core.engine.observer import Observer
from pacenote._core.engine.refusal import store_refusal
from pacenote._core.records.task import Task
from pacenote._core.store import Envs, Run, Store
from pacenote.errors import Interrupted, NotFound, PacenoteError

if TYPE_CHECKING:
    from datetime import timedelta

    from pacenote._core.engine.preflight import CheckedTask
    from pacenote._core.records.cleanup import Sweep, TaskCleanup
    from pacenote._core.records.results import TaskResult
    from pacenote._core.workers.backend import Backend

__all__ = [
    "Control",
    "Observer",
    "Run",
    "check_task",
    "clean_up",
    "list_tasks",
    "load_plugins",
    "load_run",
    "run_task",
    "store_refusal",
    "sweep",
]

PathLike = str | os.PathLike[str]
TaskSource = PathLike | Mapping[str, Any] | Task
"""A task file, "-" for standard input, a task as plain data, or one that is loaded."""
EnvSource = str | Mapping[str, Any] | None
"""A stored env's name, a spec to use without storing it, or None for the usual choice."""

_ABORTED_EARLY = "The task was aborted before it started."


def load_plugins(*paths: PathLike) -> None:
    """Import the user's plugin folders, and the plugin files at or below ``paths``."""
    discovery.load_user_folders(settings.home() / "plugins")
    discovery.load_paths(paths)


@masking.new_run()
def check_task(
    task: TaskSource,
    *,
    args: Mapping[str, Any] | None = None,
    env: EnvSource = None,
    only: Iterable[str] = (),
    seed: int = 0,
) -> "CheckedTask":
    """Check a task and preview its resources, creating nothing. Raises all its problems at once."""
    return _check(task, args, env, only, seed, None)


def _check(
    task: TaskSource,
    args: Mapping[str, Any] | None,
    env: EnvSource,
    only: Iterable[str],
    seed: int,
    undo: ExitStack | None,
) -> "CheckedTask":
    from pacenote._core import taskfile
    from pacenote._core.engine import preflight, selection

    masking.collect_variables(os.environ)
    masking.collect(dict(args or {}))
    load_plugins()
    if isinstance(task, Mapping):
        task = taskfile.from_mapping(task)
    elif not isinstance(task, Task):
        task = taskfile.load(task, args)
    try:
        return preflight.check_task(selection.select(task, only), Envs(), env, seed, undo)
    except SystemExit as leaving:  # its code must not pass for the task's verdict
        message = f"A plugin called sys.exit({leaving.code!r}) while the task was being checked."
        raise PacenoteError(message) from leaving


@masking.new_run()
def run_task(
    task: TaskSource,
    *,
    args: Mapping[str, Any] | None = None,
    env: EnvSource = None,
    tags: Iterable[str] = (),
    only: Iterable[str] = (),
    seed: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    abort_on_sla_failure: bool = False,
    observer: Observer | None = None,
    control: Control | None = None,
) -> Run:
    """Check, run and store a task. A failed SLA is no error: see the run's ``passed``.

    A task that is refused raises its problems, and is stored as crashed.

    :param args: the variables of the file's template
    :param only: run just the workloads that match one of these patterns
    :param workers: how many worker processes to use; by default up to one for each core
    :param ray: the address of a Ray cluster to run the workers on
    :param control: lets another thread abort the task. Without one, Ctrl-C aborts it, and
        ``KeyboardInterrupt`` is raised after the cleanup
    """
    if control is None:
        return _with_signals(run_task, locals())
    from pacenote._core.calling import call, yielding_to
    from pacenote._core.workers.pool import Pool

    chosen_seed = random.SystemRandom().randrange(2**31) if seed is None else seed
    display, tags = observer or Observer(), tuple(tags)
    with ExitStack() as platforms, ExitStack() as stack:
        try:
            pool = stack.enter_context(Pool(_backend(ray, workers, control), workers))
            with yielding_to(control.aborted):
                arguments = task, args, env, only, chosen_seed, platforms
                checked = call(_check, *arguments, deadline=None)
            pool.backend.connect()
        except (Exception, Interrupted) as error:
            reason = error if isinstance(error, Exception) else PacenoteError(_ABORTED_EARLY)
            source = os.fspath(task) if isinstance(task, str | os.PathLike) else ""
            name = env if isinstance(env, str) else None
            if refused := store_refusal(reason, source=source, tags=tags, env=name):
                display.task_refused(refused)
            raise reason from reason.__cause__
        if ray is None:
            pool.prestart(1)  # it starts up while the rest of the engine is imported
        from pacenote._core.engine import task as engine

        store = Store()
        uuid = engine.run_task(
            checked,
            store,
            pool,
            control,
            display,
            destroy_env=platforms.close,
            seed=chosen_seed,
            tags=tags,
            abort_on_sla_failure=abort_on_sla_failure,
        )
    return store.run(uuid)


def load_run(uuid: str | None = None) -> Run:
    """A stored run, by its id or the start of it. By default the latest."""
    store = Store()
    if uuid is None:
        tasks = store.tasks()
        if not tasks:
            raise NotFound("No task has been run yet.")
        uuid = tasks[-1].uuid
    return store.run(uuid)


def list_tasks() -> list["TaskResult"]:
    """Every stored task, oldest first."""
    with Store() as store:
        return store.tasks()


@masking.new_run()
def clean_up(
    uuid: str | None = None,
    *,
    env: EnvSource = None,
    dry_run: bool = False,
    observer: Observer | None = None,
) -> list["TaskCleanup"]:
    """Delete what one task, or every task that has ended, left in its ledger."""
    from pacenote._core.engine import recovery

    masking.collect_variables(os.environ)
    load_plugins()
    with Store() as store:
        tasks = [store.task(uuid)] if uuid else recovery.unfinished(store)
        return [
            recovery.clean_up(store, task, env=env, dry_run=dry_run, observer=observer)
            for task in tasks
        ]


def sweep(
    *,
    task: str | None = None,
    older_than: "str | float | timedelta | None" = None,
    env: EnvSource = None,
    delete: bool = False,
    observer: Observer | None = None,
) -> "Sweep":
    """Find what tasks have left on an env's platforms, without their ledgers.

    :param task: only this one, by its id or at least eight characters of it
    :param older_than: spare tasks that have made anything since; in seconds, or as in "6h"
    :param delete: needs ``task`` or ``older_than``, since other machines may have runs under way
    """
    from pacenote._core.engine import sweeping

    masking.collect_variables(os.environ)
    load_plugins()
    with Store() as store, ExitStack() as undo:
        return sweeping.sweep(
            store,
            sweeping.env_to_sweep(store, env, undo),
            task=task,
            older_than=older_than,
            delete=delete,
            observer=observer or Observer(),
        )


def _backend(ray: str | None, workers: int | None, control: Control) -> "Backend":
    if ray is not None:
        from pacenote._core.workers.ray_backend import RayBackend

        return RayBackend(ray, workers, control.aborted)
    from pacenote._core.workers.local import LocalBackend

    return LocalBackend()


def _with_signals(function: Callable[..., Run], arguments: dict[str, Any]) -> Run:
    """Let a signal abort the task in good order, then have its usual effect."""
    import signal

    def leave_at_once() -> None:
        raise KeyboardInterrupt

    control = Control()
    try:
        with control.catching_signals(leave_at_once):
            return function(**{**arguments, "control": control})
    finally:
        if control.signal:
            signal.raise_signal(control.signal)
