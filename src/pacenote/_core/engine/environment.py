"""Makes envs from specs, finds the one that a task runs in, and checks its health."""

import math
import os
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

from msgspec.structs import replace

from pacenote._core import masking, resources, schema
from pacenote._core.calling import LENGTHY, call
from pacenote._core.records.env import Env, EnvPlatform
from pacenote._core.records.plain import Loss, plain
from pacenote._core.store import Envs
from pacenote.errors import (
    InvalidInput,
    KeyPath,
    PacenoteError,
    PluginError,
    PluginNotFound,
    Problem,
    describe,
    format_path,
)
from pacenote.platform import Platform

_SPEC_SCHEMA = {
    "type": "object",
    "properties": {
        "!version": {"enum": [1]},
        "!description": {"type": "string"},
        "!extras": {"type": "object"},
        "!config": {"type": "object"},
    },
    "patternProperties": {"^[^!]": {}},
    "additionalProperties": False,
}


def build_env(
    spec: Any,
    name: str,
    undo: ExitStack | None,
    *,
    folder: str = "",
    resolved: bool = False,
    locate: Callable[[KeyPath], str] = format_path,
    spelling: Callable[[KeyPath], str | None] = lambda path: None,
) -> Env:
    """Check a spec and create its platforms. An env without a name is for one run only.

    :param undo: gets the destruction of each. With None, those that create anything are left out
    :param folder: that of the spec's file, beside which the files that it names are looked for
    :param resolved: it is a stored env's own spec, which holds values and no resources
    """
    masking.collect(spec)
    problems = schema.check(spec, _SPEC_SCHEMA)
    chosen: dict[str, tuple[type[Platform], Any]] = {}
    resolver = resources.Resolver({"task_folder": folder}, None)
    for key in spec if isinstance(spec, Mapping) else ():
        if str(key).startswith("!"):
            continue
        try:
            cls = Platform.get(key if "@" in str(key) else f"existing@{key}")
        except PluginError as error:
            problems.append(Problem.of(error).under(key))
            continue
        if cls.get_platform() in chosen:
            problems.append(Problem(f"The platform {cls.get_platform()!r} is given twice.", (key,)))
        config = spec[key]
        if not resolved:
            checked = resources.check(cls, config, _within(spelling, key))
            config, found = checked.value, checked.problems
            if not found and (undo is not None or cls.CREATES_NOTHING):
                try:
                    config = resolver.resolve(cls, config).value
                except InvalidInput as error:
                    found = list(error.problems)
            problems += [problem.under(key) for problem in found]
        chosen[cls.get_platform()] = cls, config
    if problems:
        raise InvalidInput(problem.at(locate(problem.path)) for problem in problems)

    now = time.time()
    env = Env(
        uuid=str(uuid.uuid4()) if name else "",
        name=name,
        description=spec.get("!description", ""),
        extras=spec.get("!extras", {}),
        config=spec.get("!config", {}),
        created_at=now,
        updated_at=now,
    )
    for platform, (cls, config) in chosen.items():
        masking.collect(config)
        if undo is None and not cls.CREATES_NOTHING:
            env = replace(env, uncreated=(*env.uncreated, platform))
            continue
        try:
            data, plugin_data = call(call(cls, config).create, deadline=LENGTHY)
        except Exception as error:
            message = f"Cannot create the platform {cls.get_fullname()}: {describe(error)}"
            raise PacenoteError(message) from error
        values = plain([config, data, plugin_data], "", Loss.ANY)  # this refuses nothing
        declared = set(masking.all_of(values)) - set(masking.secrets_in(values))
        created = EnvPlatform(
            plugin=cls.get_fullname(),
            spec=config,
            data=data,
            plugin_data=plugin_data,
            secrets=tuple(each for each in declared if masking.mask(each) == masking.MASK),
        )
        env = replace(env, platforms={**env.platforms, platform: created})
        if undo is not None:
            undo.callback(_destroy, env, platform)
    return env


def destroy_env(env: Env) -> None:
    with ExitStack() as undo:  # one that fails does not spare the others
        for name in env.platforms:
            undo.callback(_destroy, env, name)


def _destroy(env: Env, name: str) -> None:
    try:
        call(lambda: platform_of(env, name).destroy(), deadline=LENGTHY, grace=math.inf)
    except (Exception, SystemExit) as error:
        plugin = env.platforms[name].plugin
        raise PacenoteError(f"Cannot destroy the platform {plugin}: {describe(error)}") from error


def platform_of(env: Env, name: str) -> Platform:
    stored = env.platforms[name]
    cls = Platform.get(stored.plugin)
    return cls(stored.spec, env.uuid, stored.data, stored.plugin_data, env.status)


def targets_of(env: Env) -> dict[str, dict[str, str]]:
    """Where the env's platforms say that they lead."""

    def ask(name: str) -> dict[str, str]:
        try:
            if Platform.get(env.platforms[name].plugin).target is Platform.target:
                return {}
        except PluginNotFound:
            return {}  # a task that does not use a platform runs without its plugin
        try:
            given = dict(call(lambda: platform_of(env, name).target()))
        except Exception as error:
            message = f"The platform {name!r} cannot say where it leads: {describe(error)}"
            raise PluginError(masking.mask(message)) from error
        return _as_text(given)

    return {name: target for name in env.platforms if (target := ask(name))}


def targets_from_environ(needed: Iterable[str]) -> dict[str, dict[str, str]]:
    """Where the environment variables lead, when no env could be made of them."""
    targets = {}
    for name in needed:
        with suppress(Exception):  # the task is being refused, most likely for this very reason
            ask = Platform.get("existing", name).target_from_sys_environ
            if target := _as_text(call(ask, dict(os.environ))):
                targets[name] = target
    return targets


def _as_text(target: Mapping[str, Any]) -> dict[str, str]:
    return {str(key): str(value) for key, value in target.items() if value not in (None, "")}


def spec_from_environ(platforms: Iterable[type[Platform]]) -> tuple[dict[str, Any], dict[str, str]]:
    """The spec that this process's environment variables give, and why others are left out."""
    spec, reasons = {}, {}
    for cls in platforms:
        found = call(cls.create_spec_from_sys_environ, dict(os.environ))
        if found.get("available"):
            spec[cls.get_fullname()] = found["spec"]
        else:
            reasons[cls.get_fullname()] = found.get("message", "")
    return spec, reasons


def choose_env(
    envs: Envs, given: str | Mapping[str, Any] | None, needed: Iterable[str], undo: ExitStack | None
) -> Env:
    """One made from a spec, or the named or current env, or else one from environment variables.

    :param undo: as for ``build_env``
    """
    if isinstance(given, Mapping):
        return build_env(given, "", undo)
    if not isinstance(given, str | None):
        raise PacenoteError(
            f"An env is a stored one's name or a spec, not a {type(given).__name__}."
        )
    if name := given or envs.default("env"):
        env = envs.get(name)
        masking.collect(env.as_context())
        return env
    return env_from_environ(needed, undo)


def env_from_environ(needed: Iterable[str], undo: ExitStack | None) -> Env:
    platforms = []
    for platform in sorted(needed):
        try:
            platforms.append(Platform.get("existing", platform))
        except PluginNotFound:
            continue  # a plugin's platform may be no more than a namespace
    spec, _ = spec_from_environ(platforms)
    return build_env(spec, "", undo) if spec else Env()


def health(env: Env, name: str) -> dict[str, Any]:
    """``available`` and ``message``, whatever the platform's own check does."""
    try:
        found = dict(call(lambda: platform_of(env, name).check_health()))
    except Exception as error:
        found = {"available": False, "message": describe(error)}
    message = found.get("message") or ("OK!" if found.get("available") else "")
    return {"available": bool(found.get("available")), "message": masking.mask(message)}


def _within(spelling: Callable[[KeyPath], str | None], key: str) -> Callable[[KeyPath], str | None]:
    return lambda path: spelling((key, *path))
