"""``pacenote env``."""

import json
import sys
from typing import Any

import click
import msgspec

from pacenote import api
from pacenote._core.reports.figures import inline, moment
from pacenote.cli import cleanup_output, options, stored_tasks
from pacenote.cli.layout import boxed
from pacenote.cli.parsing import CommandGroup
from pacenote.cli.terminal import Styled, echo, echo_json, program, show

group = CommandGroup("env", help="Keep the systems that tasks run against.")

_detailed = click.option("--detailed", is_flag=True, hidden=True, expose_value=False)


@group.command()
@click.option("--name", "-n", required=True, help="What to call it.")
@click.option("--spec", "-s", type=click.Path(readable=False), help="A JSON or YAML file.")
@click.option("--from-sysenv", is_flag=True, help="Take the spec from environment variables.")
@click.option("--description", "-d", help="A few words on it.")
@click.option("--extras", "-e", metavar="TEXT", help="Data of your own: JSON, YAML or a=1,b=x.")
@click.option("--no-use", is_flag=True, help="Do not make it the current env.")
@options.as_json
def create(
    name: str,
    spec: str | None,
    from_sysenv: bool,
    description: str | None,
    extras: str | None,
    no_use: bool,
    as_json: bool,
) -> None:
    """Store a new env, and make it the current one."""
    variables = api.template_args(extras)
    options.load_plugins()
    env = api.create_env(
        name, spec, from_environ=from_sysenv, description=description, extras=variables
    )
    if not no_use:
        api.use_env(env.uuid)
        if not as_json:
            echo(f"Using environment: {env.uuid}")
    _show(env, as_json)


@group.command()
@options.env_name
@_detailed
@options.as_json
def check(name: str | None, as_json: bool) -> None:
    """Check that the env's platforms answer. Exits with 1 if one does not."""
    env = api.get_env(name)
    options.load_plugins()
    found = api.check_env(env.uuid)
    healthy = all(each["available"] for each in found.values())
    if as_json:
        echo_json(found)
    else:
        echo(f"{_title(env)} ", _face(healthy))
        rows = [[_face(each["available"]), key, each["message"]] for key, each in found.items()]
        boxed(("Available", "Platform", "Message"), rows)
    sys.exit(0 if healthy else 1)


@group.command()
@options.env_name
@options.as_json
def use(name: str | None, as_json: bool) -> None:
    """Make an env the current one. Tasks run in it when none is named."""
    env = api.use_env(name)
    if as_json:
        _show(env, as_json)
    else:
        echo(f"Using environment: {env.uuid}")


@group.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the stored envs, the newest first."""
    envs = api.list_envs()[::-1]
    if as_json:
        echo_json([{**_data(env), "default": is_current(env)} for env in envs])
    elif envs:
        keys = ("uuid", "name", "status", "created_at", "description")
        rows = ([*map(_data(env).get, keys), "*" if is_current(env) else ""] for env in envs)
        boxed((*keys, "default"), rows)
    else:
        echo(f"There are no envs. Make one with '{program()} env create'.")


@group.command("show")
@options.env_name
@click.option("--only-spec", is_flag=True, help="Print the spec alone, as JSON.")
@options.as_json
def show_(name: str | None, only_spec: bool, as_json: bool) -> None:
    """Show an env, with its credentials masked."""
    env = api.get_env(name)
    if only_spec:
        echo_json(env.spec)
    else:
        _show(env, as_json)


@group.command()
@options.env_name
@options.as_json
def info(name: str | None, as_json: bool) -> None:
    """Ask the env's platforms what they offer."""
    env = api.get_env(name)
    options.load_plugins()
    found = api.inspect_env(env.uuid)
    if as_json:
        echo_json(found)
    else:
        echo(_title(env))
        rows = []
        for platform, answer in found.items():
            first, *rest = _info_lines(answer.get("info")) or [""]
            rows += [[platform, first, answer.get("error", "")], *(["", line, ""] for line in rest)]
        boxed(("platform", "info", "error"), rows)
    sys.exit(1 if any(answer.get("error") for answer in found.values()) else 0)


@group.command()
@options.env_name
@options.as_json
@click.pass_context
def cleanup(ctx: click.Context, name: str | None, as_json: bool) -> None:
    """Delete what the env's tasks left behind. Exits with 1 if anything is still left."""
    if name is None and not api.current_env():
        ctx.invoke(stored_tasks.cleanup, listed=(), flagged=(), as_json=as_json)
        return
    options.load_plugins()
    with cleanup_output.CleanupDisplay() as display:
        done = api.clean_up_env(name, observer=display)
    if as_json:
        echo_json({"tasks": cleanup_output.cleanup_data(done.tasks), "platforms": done.platforms})
    else:
        if done.tasks or not done.platforms:
            show(cleanup_output.cleanup_lines(done.tasks))
        for platform, answer in done.platforms.items():
            echo(f"Platform {platform}: {json.dumps(answer, default=repr)}")
    sys.exit(0 if done.complete else 1)


@group.command()
@options.env_name
@click.option("--task", metavar="UUID", help="Only what this task made, by its id or a tag.")
@click.option("--older-than", metavar="AGE", help="Only tasks that made nothing for so long: 6h.")
@click.option("--yes", is_flag=True, help="Delete it. Needs --task or --older-than.")
@options.as_json
def sweep(
    name: str | None, task: str | None, older_than: str | None, yes: bool, as_json: bool
) -> None:
    """List what tasks have left, even those whose machine and ledger are lost.

    Exits with 1 if a part could not be searched, or if --yes left anything.
    """
    narrowed = task is not None or older_than is not None
    if yes and not narrowed:
        raise click.UsageError("--yes needs --task or --older-than, to spare the runs under way.")
    options.load_plugins()
    with cleanup_output.CleanupDisplay() as display:
        done = api.sweep(task=task, older_than=older_than, env=name, delete=yes, observer=display)
    if as_json:
        echo_json(cleanup_output.sweep_data(done))
    else:
        show(cleanup_output.sweep_lines(done, deleting=yes, narrowed=narrowed))
    # To spare a task is a failure only if it was asked for by its id.
    left = any(each.leftovers for each in done.tasks if task or not each.spared)
    sys.exit(1 if done.unsearched or (yes and left) else 0)


@group.command()
@options.env_name
@click.option("--skip-cleanup", is_flag=True, help="Do not run 'env cleanup' first.")
@_detailed
@options.as_json
def destroy(name: str | None, skip_cleanup: bool, as_json: bool) -> None:
    """Clean up, and undo what 'env create' set up. The record stays."""
    options.load_plugins()
    with cleanup_output.DestroyDisplay() as display:
        env = api.destroy_env(name, cleanup=not skip_cleanup, observer=display)
    if as_json:
        _show(env, as_json)
    else:
        echo(f"{_title(env)} is destroyed.")


@group.command()
@options.env_name
@click.option("--force", is_flag=True, help="Even if it has not been destroyed.")
def delete(name: str | None, force: bool) -> None:
    """Forget an env and its credentials. Its tasks' results stay."""
    env = api.get_env(name)
    api.delete_env(env.uuid, force=force)
    echo(f"{_title(env)} is deleted.")


def _show(env: api.EnvInfo, as_json: bool) -> None:
    data = _data(env)
    if as_json:
        echo_json(data)
        return
    rows = [[key, value] for key, value in data.items() if isinstance(value, str)]
    rows.append(["extras", json.dumps(env.extras, ensure_ascii=False)])
    for name, platform in env.platforms.items():
        first, *rest = _info_lines(env.spec[platform["plugin_name"]]) or [""]
        rows += [[f"platform: {name}", first], *(["", line] for line in rest)]
    boxed((), rows)


def _data(env: api.EnvInfo) -> dict[str, Any]:
    times = {"created_at": moment(env.created_at, "T"), "updated_at": moment(env.updated_at, "T")}
    return msgspec.structs.asdict(env) | times


def is_current(env: api.EnvInfo) -> bool:
    return api.current_env() in (env.uuid, env.name)


def _info_lines(value: Any, depth: int = 2) -> list[str]:
    """Data in the manner of YAML, with whatever lies below ``depth`` on one line."""
    if not (depth and value and isinstance(value, dict | list)):
        return [] if value is None else [inline(value)]
    if isinstance(value, list):
        return [f"- {inline(item)}" for item in value]
    lines = []
    for key, item in value.items():
        if depth > 1 and item and isinstance(item, dict | list):
            lines += [f"{key}:", *(f"  {line}" for line in _info_lines(item, depth - 1))]
        else:
            lines.append(f"{key}: {inline(item)}")
    return lines


def _title(env: api.EnvInfo) -> str:
    return f"Env `{env.name} ({env.uuid})'"


def _face(healthy: bool) -> str:
    return Styled(":-)", "green") if healthy else Styled(":-(", "red")
