"""``pacenote deployment``: Rally's older spelling of the ``env`` commands."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import click

from pacenote import api
from pacenote._core.masking import MASK
from pacenote._core.reports import figures
from pacenote.cli import options
from pacenote.cli.cleanup_output import DestroyDisplay
from pacenote.cli.env import is_current
from pacenote.cli.layout import boxed
from pacenote.cli.parsing import CommandGroup
from pacenote.cli.terminal import Styled, echo, echo_json, program

group = CommandGroup("deployment", help="The env commands, as older scripts spell them.")

_STATUSES = {"READY": "deploy->finished", "DESTROYED": "cleanup->finished"}
_LISTED = ("uuid", "created_at", "name", "status", "active")
_ACCOUNT = ("auth_url", "username", "password", "tenant_name", "region_name", "endpoint_type")

_file = click.option(
    "--filename", "--file", "file", type=click.Path(readable=False), help="A JSON or YAML spec."
)


@group.command()
@click.option("--name", required=True, help="What to call it.")
@_file
@click.option("--fromenv", is_flag=True, help="Take the spec from environment variables.")
@click.option("--no-use", is_flag=True, help="Do not make it the current env.")
def create(name: str, file: str | None, fromenv: bool, no_use: bool) -> None:
    """Store a new env, and make it the current one."""
    if file is None and not fromenv:
        echo("With neither --file nor --fromenv, the env has no platform.", err=True)
    options.load_plugins()
    env = api.create_env(name, file, from_environ=fromenv)
    _print([env])
    if not no_use:
        _use(env.uuid)


@group.command()
@options.env_name
def check(name: str | None) -> None:
    """Check the credentials and list the services. Exits with 1 on a failure."""
    env = api.get_env(name)
    options.load_plugins()
    health = api.check_env(env.uuid)
    if not health:
        echo(f"The env {env.name!r} has no platform to check.")
    healthy = all(each["available"] for each in health.values())
    answers = api.inspect_env(env.uuid) if healthy else {}
    for platform, found in health.items():
        echo(Styled(f"Platform {platform}:", "bold"))
        if not found["available"]:
            echo(Styled("Error while checking credentials: ", "red"), found["message"])
            continue
        offered = answers.get(platform, {}).get("info")
        if services := isinstance(offered, Mapping) and offered.get("services"):
            echo("Available services:")
            rows = [[each.get("name", ""), each.get("type", ""), "Available"] for each in services]
            boxed(("Service", "Service Type", "Status"), rows)
        else:
            echo("Available.")
    sys.exit(0 if healthy else 1)


@group.command()
@options.env_name
def use(name: str | None) -> None:
    """Make an env the current one."""
    _use(name)


@group.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the stored envs."""
    envs = api.list_envs()
    if as_json:
        echo_json([dict(zip(_LISTED, _row(env), strict=True)) for env in envs])
    elif envs:
        _print(envs)
    else:
        echo(f"There are no deployments. Make one with '{program()} deployment create'.")


@group.command()
@options.env_name
@options.as_json
def show(name: str | None, as_json: bool) -> None:
    """List the env's accounts, with their passwords masked."""
    rows = [
        [str(account.get(key) or "") for key in _ACCOUNT]
        for account in _accounts(api.get_env(name))
    ]
    if as_json:
        echo_json([dict(zip(_ACCOUNT, row, strict=True)) for row in rows])
    else:
        boxed(_ACCOUNT, rows)


@group.command()
@options.env_name
def config(name: str | None) -> None:
    """Print the env's spec as JSON, with its credentials masked."""
    spec = api.get_env(name).spec
    echo_json({key.removeprefix("existing@"): value for key, value in spec.items()})


@group.command()
@options.env_name
def destroy(name: str | None) -> None:
    """Clean up an env, destroy it and forget it. Its tasks' results stay."""
    options.load_plugins()
    with DestroyDisplay() as display:
        api.delete_env(api.destroy_env(name, observer=display).uuid)


@group.command()
@options.env_name
@_file
def recreate(name: str | None, file: str | None) -> None:
    """Destroy an env and create it again, from its own spec or a new one."""
    options.load_plugins()
    with DestroyDisplay() as display:
        env = api.recreate_env(name, file, observer=display)
    _print([env])


def _use(name: str | None) -> None:
    echo(f"Using deployment: {api.use_env(name).uuid}")


def _row(env: api.EnvInfo) -> list[Any]:
    created, status = figures.moment(env.created_at, "T"), _STATUSES.get(env.status, env.status)
    return [env.uuid, created, env.name, status, is_current(env)]


def _print(envs: list[api.EnvInfo]) -> None:
    boxed(_LISTED, ([*row, "*" if active else ""] for *row, active in map(_row, envs)))


def _accounts(env: api.EnvInfo) -> Iterator[dict[str, Any]]:
    for platform in env.platforms.values():
        data = platform["platform_data"]
        if not isinstance(data, Mapping):
            continue
        for account in (data.get("admin"), *(data.get("users") or ())):
            if isinstance(account, Mapping):
                project = account.get("tenant_name") or account.get("project_name")
                yield {**account, "tenant_name": project, "password": MASK}
