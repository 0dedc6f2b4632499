"""Stored envs. Each function takes an env's name or id, and by default the current one."""

import functools
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import msgspec
from msgspec.structs import replace

from pacenote._core import masking
from pacenote._core.engine.observer import Observer
from pacenote._core.records.cleanup import TaskCleanup
from pacenote._core.records.env import Env
from pacenote._core.records.results import TaskResult
from pacenote._core.store import Envs, Store
from pacenote.api._cleaning import clean_up
from pacenote.api._installation import PathLike, load_plugins
from pacenote.errors import PacenoteError, describe

LOG = logging.getLogger(__name__)

_DESTROYED = "DESTROYED"

Spec = PathLike | Mapping[str, Any]
_Build = Callable[..., Env]


class EnvInfo(msgspec.Struct, frozen=True, kw_only=True):
    """A stored env, with its credentials masked."""

    uuid: str
    name: str
    status: str
    """``READY`` or ``DESTROYED``."""
    created_at: float
    updated_at: float
    description: str
    extras: dict[str, Any]
    spec: dict[str, Any]
    """By the full name of each platform's plugin."""
    platforms: dict[str, dict[str, Any]]
    """For each platform, its ``plugin_name`` and its ``platform_data``."""


class EnvCleanup(msgspec.Struct, frozen=True):
    tasks: list[TaskCleanup]
    platforms: dict[str, dict[str, Any]]
    """What each platform says of its own cleanup, if it has one."""

    @property
    def complete(self) -> bool:
        failed = any(_errors_in(each) or each.get("failed") for each in self.platforms.values())
        return not failed and not any(each.leftovers for each in self.tasks)


@masking.new_run()
def create_env(
    name: str,
    spec: Spec | None = None,
    *,
    from_environ: bool = False,
    description: str | None = None,
    extras: Mapping[str, Any] | None = None,
) -> EnvInfo:
    """Create the platforms of a spec, which is data or a JSON or YAML file, and store the env.

    :param from_environ: take the spec from environment variables instead
    """
    if not name.strip():
        raise PacenoteError("An env's name cannot be empty.")
    if spec and from_environ:
        raise PacenoteError("Take the spec from a file or from the environment, not from both.")
    if any(name in (env.name, env.uuid) for env in Envs().all()):
        raise PacenoteError(
            f"There is an env named {name!r} already.",
            hint="Choose another name, or remove that one with 'env delete --force'.",
        )
    load_plugins()
    if spec is None:
        spec = _spec_from_environ() if from_environ else {}
    fields = {"description": description, "extras": dict(extras or {})}
    return _create(_builder(spec), name, **{key: value for key, value in fields.items() if value})


@masking.new_run()
def list_envs() -> list[EnvInfo]:
    """Oldest first."""
    return [_info(env) for env in Envs().all()]


@masking.new_run()
def get_env(name: str | None = None) -> EnvInfo:
    return _info(_find(name))


def current_env() -> str | None:
    """The name or id of the env that is taken when none is named."""
    return Envs().default("env")


def use_env(name: str | None) -> EnvInfo:
    """Make an env the current one."""
    env = get_env(name)
    Envs().set_default("env", env.uuid)
    return env


@masking.new_run()
def check_env(name: str | None = None) -> dict[str, dict[str, Any]]:
    """For each platform, whether it is ``available``, and a ``message``."""
    from pacenote._core.engine.environment import health

    env = _find(name)
    if env.status == _DESTROYED:
        raise PacenoteError(f"The env {env.name!r} has been destroyed.")
    load_plugins()
    return {platform: health(env, platform) for platform in env.platforms}


@masking.new_run()
def inspect_env(name: str | None = None) -> dict[str, dict[str, Any]]:
    """For each platform, what it offers under ``info``, or else an ``error``."""
    env = _find(name)
    load_plugins()
    return {platform: _ask(env, platform, "info") for platform in env.platforms}


@masking.new_run()
def clean_up_env(name: str | None = None, *, observer: Observer | None = None) -> EnvCleanup:
    """Finish the cleanup of the env's tasks, then run each platform's own."""
    env = _find(name)
    load_plugins()
    with Store() as store:
        uuids = [task.uuid for task in _unfinished_tasks(store, env)]
    tasks = clean_up(*uuids, env=env.uuid, observer=observer) if uuids else []
    # A platform's own cleanup cannot tell a running task's resources from leftovers.
    if any(each.live for each in tasks):
        return EnvCleanup(tasks, {})
    answers = {platform: _ask(env, platform, "cleanup") for platform in env.platforms}
    return EnvCleanup(tasks, {platform: each for platform, each in answers.items() if each})


@masking.new_run()
def destroy_env(
    name: str | None = None, *, cleanup: bool = True, observer: Observer | None = None
) -> EnvInfo:
    """Undo what creating its platforms set up, unless a task still needs them. The record stays.

    :param cleanup: call ``clean_up_env`` first
    """
    from pacenote._core.engine import environment

    env = _find(name)
    if env.status == _DESTROYED:
        return _info(env)
    load_plugins()
    if cleanup:
        for answer in clean_up_env(env.uuid, observer=observer).platforms.values():
            if errors := _errors_in(answer):
                raise PacenoteError(f"Cannot clean up the env {env.name!r}: {errors[0]}")
    _require_unused(env)
    environment.destroy_env(env)
    env = replace(env, status=_DESTROYED)
    Envs().save(env)
    return _info(env)


@masking.new_run()
def recreate_env(
    name: str | None = None, spec: Spec | None = None, *, observer: Observer | None = None
) -> EnvInfo:
    """Destroy an env and create it again under the same id, from its own spec or a new one."""
    env = _find(name)
    if spec is None:
        build: _Build = functools.partial(_builder(env.as_context()["spec"]), resolved=True)
    else:
        build = _builder(spec)
    load_plugins()
    destroy_env(env.uuid, observer=observer)
    kept = {"description": env.description, "extras": env.extras} if spec is None else {}
    return _create(build, env.name, uuid=env.uuid, created_at=env.created_at, **kept)


@masking.new_run()
def delete_env(name: str | None = None, *, force: bool = False) -> None:
    """Forget an env and its credentials, unless a task still needs them. Its tasks' results stay.

    :param force: even if it has not been destroyed
    """
    env = _find(name)
    if env.status != _DESTROYED and not force:
        message = f"The env {env.name!r} has not been destroyed."
        raise PacenoteError(message, hint="Run 'env destroy' first, or add --force.")
    _require_unused(env)
    Envs().delete(env)


def _find(name: str | None) -> Env:
    """From now on, its credentials are masked."""
    name = current_env() if name is None else name
    if name is None:
        raise PacenoteError(
            "No env is named, and there is no current one.",
            hint="Make one with 'env create', or choose one with 'env use'.",
        )
    env = Envs().get(name)
    masking.collect(env.as_context())
    return env


def _info(env: Env) -> EnvInfo:
    masking.collect([env.as_context(), env.extras, [each.spec for each in env.platforms.values()]])
    return EnvInfo(
        uuid=env.uuid,
        name=env.name,
        status=env.status,
        created_at=env.created_at,
        updated_at=env.updated_at,
        description=masking.mask(env.description),
        extras=_masked(env.extras),
        spec={each.plugin: _masked(each.spec) for each in env.platforms.values()},
        platforms={
            name: {"plugin_name": each.plugin, "platform_data": _masked(each.data)}
            for name, each in env.platforms.items()
        },
    )


def _masked(value: Any, under: Any = None) -> Any:
    """Stricter than for a task's arguments, since a spec is there to hold credentials."""
    if isinstance(value, Mapping):
        return {
            key: masking.MASK
            if item
            and key != "auth"  # it also says who logs in, and where
            and (masking.is_secret_key(key) or str(key).lower().endswith("key"))
            else _masked(item, key)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_masked(item, under) for item in masking.mask_data(value, under)]
    return masking.mask_data(value, under)


def _builder(spec: Spec) -> _Build:
    """Reads the spec now, and gives the function that will create its platforms."""
    from pacenote._core.engine.environment import build_env
    from pacenote._core.taskfile import read_document

    if isinstance(spec, Mapping):
        return functools.partial(build_env, spec)
    document = read_document(spec)
    return functools.partial(
        build_env,
        document.value,
        folder=os.path.dirname(os.path.abspath(os.path.expanduser(spec))),
        locate=document.locate,
        spelling=document.spelling,
    )


def _create(build: _Build, name: str, /, **fields: Any) -> EnvInfo:
    """Create and store an env. Its platforms are destroyed unless all of that succeeds."""
    with ExitStack() as undo:
        env = replace(build(name, undo), **fields)
        Envs().save(env)
        undo.pop_all()
    return _info(env)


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

    try:
        answer = call(lambda: getattr(platform_of(env, platform), method)(), deadline=LENGTHY) or {}
    except Exception as error:
        LOG.debug("The platform failed here:", exc_info=True)
        answer = {"error": describe(error)}
    return dict(_masked(answer))


def _unfinished_tasks(store: Store, env: Env) -> list[TaskResult]:
    """The env's tasks that are running, or that left something behind."""
    unfinished = store.ledger.counts()
    return [
        task
        for task in store.tasks()
        if task.env_uuid == env.uuid and (task.uuid in unfinished or store.is_live(task.uuid))
    ]


def _require_unused(env: Env) -> None:
    with Store() as store:
        for task in _unfinished_tasks(store, env):
            if store.is_live(task.uuid):
                message = f"Task {task.uuid} is running in the env {env.name!r}."
                raise PacenoteError(message, hint="Wait for it, or stop it with 'task abort'.")
            raise PacenoteError(
                f"Task {task.uuid} left resources that need the env {env.name!r} to delete them.",
                hint=f"Run 'task cleanup {task.uuid}' first, with --forget to give up on them.",
            )


def _errors_in(answer: Mapping[str, Any]) -> list[str]:
    found = [answer["error"]] if answer.get("error") else answer.get("errors") or []
    return [str(each.get("message") if isinstance(each, Mapping) else each) for each in found]
