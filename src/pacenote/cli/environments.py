"""What the ``env`` and ``deployment`` commands do, under either spelling."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from pacenote._core import masking
from pacenote._core.records.env import Env
from pacenote._core.records.results import TaskResult
from pacenote._core.reports import figures
from pacenote._core.store import Envs, Store
from pacenote.cli import options
from pacenote.errors import PacenoteError, describe

if TYPE_CHECKING:
    from pacenote._core.records.cleanup import TaskCleanup
    from pacenote._core.taskfile import Document

LOG = logging.getLogger(__name__)

DESTROYED = "DESTROYED"


def find(name: str | None) -> Env:
    """The named env, or the current one."""
    name = Envs().default("env") if name is None else name
    if name is None:
        raise PacenoteError(
            "No env is named, and there is no current one.",
            hint="Make one with 'env create', or choose one with 'env use'.",
        )
    return Envs().get(name)


def is_current(env: Env) -> bool:
    return Envs().default("env") in (env.uuid, env.name)


def create(name: str, file: str | None, from_environ: bool, **fields: Any) -> Env:
    """Store a new env, with those of ``fields`` that are not empty in place of its spec's."""
    from pacenote._core.taskfile import read_document

    if not name.strip():
        raise PacenoteError("An env's name cannot be empty.")
    if file and from_environ:
        raise PacenoteError("Take the spec from a file or from the environment, not from both.")
    if any(name in (env.name, env.uuid) for env in Envs().all()):
        raise PacenoteError(
            f"There is an env named {name!r} already.",
            hint="Choose another name, or remove that one with 'env delete --force'.",
        )
    options.load_plugins()
    spec = read_document(file) if file is not None else _spec_from_environ() if from_environ else {}
    return _built(spec, name, **{key: value for key, value in fields.items() if value})


def recreate(env: Env, file: str | None) -> Env:
    from pacenote._core.taskfile import read_document

    spec = read_document(file) if file is not None else env.as_context()["spec"]
    options.load_plugins()
    destroy(env)
    kept = {} if file else {"description": env.description, "extras": env.extras}
    return _built(spec, env.name, uuid=env.uuid, created_at=env.created_at, **kept)


def clean_up(env: Env) -> tuple[list["TaskCleanup"], dict[str, dict[str, Any]]]:
    """Finish the cleanup of the env's tasks. Also returns what its platforms say of their own."""
    from pacenote.cli import cleanups

    with Store() as store:
        tasks = _dependents(store, env)
        done = cleanups.clean_up(store, tasks, env=env.uuid)
    # A platform's own sweep cannot tell a running task's resources from leftovers.
    if any(each.live for each in done):
        return done, {}
    found = {name: _ask(env, name, "cleanup") for name in env.platforms}
    return done, {name: report for name, report in found.items() if report}


def destroy(env: Env, *, cleanup: bool = True) -> None:
    """Undo the env's platforms, unless a task still needs them."""
    from pacenote._core.engine.environment import destroy_env
    from pacenote.cli import cleanups, terminal

    if env.status == DESTROYED:
        return
    options.load_plugins()
    if cleanup:
        done, reports = clean_up(env)
        if done:
            terminal.show(cleanups.cleanup_lines(done), err=True)
        if errors := [error for report in reports.values() for error in errors_in(report)]:
            raise PacenoteError(f"Cannot clean up the env {env.name!r}: {errors[0]}")
    _require_unused(env)
    destroy_env(env)
    Envs().save(replace(env, status=DESTROYED))


def delete(env: Env) -> None:
    """Forget the env and its credentials. Its tasks' results stay."""
    _require_unused(env)
    Envs().delete(env)


def health(env: Env) -> dict[str, dict[str, Any]]:
    from pacenote._core.engine import environment

    if env.status == DESTROYED:
        raise PacenoteError(f"The env {env.name!r} has been destroyed.")
    options.load_plugins()
    masking.collect(env.as_context())
    return {name: environment.health(env, name) for name in env.platforms}


def info(env: Env) -> dict[str, dict[str, Any]]:
    options.load_plugins()
    return {name: _ask(env, name, "info") for name in env.platforms}


def errors_in(report: Mapping[str, Any]) -> list[str]:
    """The failures in a platform's answer."""
    found = [report["error"]] if report.get("error") else report.get("errors") or []
    return [str(each.get("message") if isinstance(each, Mapping) else each) for each in found]


def shown(env: Env) -> dict[str, Any]:
    """The env as plain data, without its credentials."""
    masking.collect([env.as_context(), env.extras, [each.spec for each in env.platforms.values()]])
    return {
        "uuid": env.uuid,
        "name": env.name,
        "status": env.status,
        "created_at": figures.moment(env.created_at, "T"),
        "updated_at": figures.moment(env.updated_at, "T"),
        "description": masking.mask(env.description),
        "extras": masked(env.extras),
        "spec": {each.plugin: masked(each.spec) for each in env.platforms.values()},
        "platforms": {
            name: {"plugin_name": each.plugin, "platform_data": masked(each.data)}
            for name, each in env.platforms.items()
        },
    }


def masked(value: Any, under: Any = None) -> Any:
    """Stricter than for a task's arguments, since a spec is there to hold credentials."""
    if isinstance(value, Mapping):
        return {
            key: masking.MASK
            if item
            and key != "auth"  # it also says who logs in, and where
            and (masking.is_secret_key(key) or str(key).lower().endswith("key"))
            else masked(item, key)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [masked(item, under) for item in masking.mask_data(value, under)]
    return masking.mask_data(value, under)


def _built(spec: "Document | dict[str, Any]", name: str, /, **fields: Any) -> Env:
    """Create and store an env. Its platforms are destroyed unless all of that succeeds."""
    from pacenote._core.engine.environment import build_env

    with ExitStack() as undo:
        if isinstance(spec, dict):
            env = build_env(spec, name, undo)
        else:
            env = build_env(spec.value, name, undo, locate=spec.locate, spelling=spec.spelling)
        env = replace(env, **fields)
        Envs().save(env)
        undo.pop_all()
    return env


def _spec_from_environ() -> dict[str, Any]:
    from pacenote._core.calling import call
    from pacenote._core.engine.environment import spec_from_environ
    from pacenote.platform import Platform

    spec, reasons = spec_from_environ(Platform.get_all())
    for name, reason in reasons.items():
        # If it says the same of no variables at all, then the user set none for it.
        if reason != call(Platform.get(name).create_spec_from_sys_environ, {}).get("message", ""):
            raise PacenoteError(f"The environment's settings for {name} do not work: {reason}")
    if not spec:
        LOG.warning("The env has no platform. %s", " ".join(reasons.values()))
    return spec


def _ask(env: Env, platform: str, method: str) -> dict[str, Any]:
    from pacenote._core.calling import LENGTHY, call
    from pacenote._core.engine.environment import platform_of

    masking.collect(env.as_context())
    try:
        answer = call(lambda: getattr(platform_of(env, platform), method)(), deadline=LENGTHY) or {}
    except Exception as error:
        LOG.debug("The platform failed here:", exc_info=True)
        answer = {"error": describe(error)}
    return dict(masked(answer))


def _dependents(store: Store, env: Env) -> list[TaskResult]:
    """The env's tasks that are running, or that left something behind."""
    unfinished = store.ledger.counts()
    return [
        task
        for task in store.tasks()
        if task.env_uuid == env.uuid and (task.uuid in unfinished or store.is_live(task.uuid))
    ]


def _require_unused(env: Env) -> None:
    with Store() as store:
        for task in _dependents(store, env):
            if store.is_live(task.uuid):
                message = f"Task {task.uuid} is running in the env {env.name!r}."
                raise PacenoteError(message, hint="Wait for it, or stop it with 'task abort'.")
            raise PacenoteError(
                f"Task {task.uuid} left resources that need the env {env.name!r} to delete them.",
                hint=f"Run 'task cleanup {task.uuid}' first, with --forget to give up on them.",
            )
