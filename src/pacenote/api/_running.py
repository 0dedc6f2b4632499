"""Checking and running tasks."""

import os
import random
import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from pacenote._core import masking
from pacenote._core.engine.control import Control
from pacenote._core.engine.observer import Observer
from pacenote._core.engine.refusal import store_refusal
from pacenote._core.engine.restarting import Restart, task_of
from pacenote._core.records.labels import checked_labels
from pacenote._core.records.task import Task
from pacenote._core.store import Envs, Run, Store
from pacenote._core.store.naming import named
from pacenote.api._installation import PathLike, load_plugins, several
from pacenote.api._unknown_settings import warn_of_unknown_settings
from pacenote.errors import Interrupted, PacenoteError

if TYPE_CHECKING:
    from pacenote._core.engine.preflight import CheckedTask
    from pacenote._core.workers.backend import Backend

TaskSource = PathLike | Mapping[str, Any] | Task | Restart
"""A task file, "-" for standard input, a task as plain data, or one that is loaded or stored."""
EnvSource = str | Mapping[str, Any] | None
"""A stored env's name, a spec to use without storing it, or None for the usual choice."""

_ABORTED_EARLY = "The task was aborted before it started."


def template_args(text: str | None = None, file: str | None = None) -> dict[str, Any]:
    """A template's variables from JSON, YAML or ``a=1,b=x``. Those of ``text`` win."""
    from pacenote._core import taskfile

    return taskfile.template_args(text, file)


@masking.new_run()
def check_task(
    task: TaskSource,
    *,
    args: Mapping[str, Any] | None = None,
    env: EnvSource = None,
    only: Iterable[str] = (),
    skip_unavailable: bool = False,
    seed: int = 0,
) -> "CheckedTask":
    """Check a task and preview its resources, creating nothing. Raises all its problems at once."""
    return _check(task, args, env, only, skip_unavailable, seed, None, {})


def _check(
    task: TaskSource,
    args: Mapping[str, Any] | None,
    env: EnvSource,
    only: Iterable[str],
    skip_unavailable: bool,
    seed: int,
    undo: ExitStack | None,
    targets: dict[str, dict[str, str]],
) -> "CheckedTask":
    from pacenote._core import taskfile
    from pacenote._core.engine import preflight, selection

    masking.collect_variables(os.environ)
    masking.collect(dict(args or {}))
    load_plugins()
    if isinstance(task, Mapping):
        task = taskfile.from_mapping(task)
    elif isinstance(task, Restart):
        task = task_of(task)
    elif not isinstance(task, Task):
        task = taskfile.load(task, args)
    try:
        task = selection.select(task, several(only))
        return preflight.check_task(task, Envs(), env, seed, undo, targets, skip_unavailable)
    except SystemExit as leaving:  # its code must not pass for the task's verdict
        message = f"A plugin called sys.exit({leaving.code!r}) while the task was being checked."
        raise PacenoteError(message) from leaving
    finally:
        warn_of_unknown_settings()  # by now the task's plugins have declared theirs


@masking.new_run()
def run_task(
    task: TaskSource,
    *,
    args: Mapping[str, Any] | None = None,
    env: EnvSource = None,
    tags: Iterable[str] = (),
    labels: Mapping[str, object] | None = None,
    only: Iterable[str] = (),
    skip_unavailable: bool = False,
    seed: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    metrics: str | None = None,
    abort_on_sla_failure: bool = False,
    trace: bool = False,
    observer: Observer | None = None,
    control: Control | None = None,
) -> Run:
    """Check, run and store a task. A failed SLA is no error: see the run's ``passed``.

    A task that is refused raises its problems, and is stored as crashed.

    :param args: the variables of the file's template
    :param labels: for every series of its metrics, live or exported
    :param only: run just the workloads that match one of these patterns
    :param skip_unavailable: leave out the workloads that need what the env or this installation
        lacks. They are in the run's ``task.skipped``
    :param workers: how many worker processes to use; by default up to one for each core
    :param ray: the address of a Ray cluster to run the workers on
    :param metrics: serve Prometheus metrics on this HOST:PORT while it runs
    :param trace: send a W3C ``traceparent`` header with each request of an iteration
    :param control: lets another thread abort the task. Without one, Ctrl-C aborts it, and
        ``KeyboardInterrupt`` is raised after the cleanup
    """
    from pacenote._core.calling import call, yielding_to
    from pacenote._core.workers.pool import Pool

    chosen_seed = random.SystemRandom().randrange(2**31) if seed is None else seed
    display, tags = observer or Observer(), several(tags)
    targets: dict[str, dict[str, str]] = {}
    with ExitStack() as outer, ExitStack() as platforms, ExitStack() as stack:
        control = control or outer.enter_context(_aborting_on_signals())
        try:
            own_labels = checked_labels(labels)
            if metrics is not None:
                from pacenote._core.monitoring.serving import serving_metrics

                display = outer.enter_context(serving_metrics(metrics, display, control))
            pool = stack.enter_context(Pool(_backend(ray, workers, control), workers))
            with yielding_to(control.aborted):
                arguments = task, args, env, only, skip_unavailable, chosen_seed, platforms, targets
                checked = call(_check, *arguments, deadline=None)
            pool.backend.connect({use.plugin for plan in checked.plans for use in plan.uses})
        except (Exception, Interrupted) as error:
            reason = error if isinstance(error, Exception) else PacenoteError(_ABORTED_EARLY)
            if refused := store_refusal(
                reason,
                source=os.fspath(task) if isinstance(task, str | os.PathLike) else "",
                tags=tags,
                labels=labels,
                targets=targets,
                env=env if isinstance(env, str) else None,
                restart_of=task.run.uuid if isinstance(task, Restart) else "",
            ):
                display.task_refused(refused)
            raise reason from reason.__cause__
        if ray is None:
            pool.prestart(1)  # it starts up while the rest of the engine is imported
        from pacenote._core.engine import task as engine
        from pacenote._core.engine.task_run import TaskRun

        store = Store()
        run = TaskRun(
            checked=checked,
            seed=chosen_seed,
            store=store,
            pool=pool,
            control=control,
            observer=display,
            abort_on_sla_failure=abort_on_sla_failure,
            trace=trace,
        )
        uuid = engine.run_task(run, tags, own_labels, destroy_env=platforms.close)
    return store.run(uuid)


def restart_task(
    uuid: str, *, scenarios: Iterable[str] = (), same_plugins: bool = True, **options: Any
) -> Run:
    """Run a stored task again, as a new one. ``options`` are those of ``run_task``.

    It keeps its tags, unless ``tags`` gives others. ``labels`` are added to its own.

    :param scenarios: run only the workloads of these
    :param same_plugins: first import the plugin files that it ran with, if they still exist
    """
    with Store() as store:
        run = store.run(named(store, uuid, strict=True).uuid)
        while run.task.restart_of:  # a restart that was refused stands for the task that it named
            run = store.run(run.task.restart_of)
        if same_plugins:
            load_plugins(*filter(os.path.isfile, run.task.plugin_files))
        options["skip_unavailable"] = options.get("skip_unavailable") or bool(run.task.skipped)
        options["labels"] = {**run.task.labels, **(options.get("labels") or {})}
        return run_task(Restart(run, several(scenarios), not options.get("tags")), **options)


def _backend(ray: str | None, workers: int | None, control: Control) -> "Backend":
    if ray is not None:
        from pacenote._core.workers.ray_backend import RayBackend

        return RayBackend(ray, workers, control.aborted)
    from pacenote._core.workers.local import LocalBackend

    return LocalBackend()


@contextmanager
def _aborting_on_signals() -> Iterator[Control]:
    """Let a signal abort the task in good order, then have its usual effect."""

    def leave_at_once() -> None:
        raise KeyboardInterrupt

    control = Control()
    try:
        with control.catching_signals(leave_at_once):
            yield control
    finally:
        if control.signal:
            signal.raise_signal(control.signal)
