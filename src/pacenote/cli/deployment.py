"""``pacenote deployment``: Rally's older spelling of the ``env`` commands."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import click

from pacenote._core.masking import MASK
from pacenote._core.records.env import Env
from pacenote._core.reports import figures
from pacenote._core.store import Envs
from pacenote.cli import environments, options
from pacenote.cli.layout import boxed
from pacenote.cli.parsing import Group
from pacenote.cli.terminal import Styled, echo, echo_json, program

group = Group("deployment", help="The env commands, as older scripts spell them.")
COMMANDS = {"deployment": group}

_STATUSES = {"READY": "deploy->finished", environments.DESTROYED: "cleanup->finished"}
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
    env = environments.create(name, file, fromenv)
    _print([env])
    if not no_use:
        _use(env)


@group.command()
@options.env_name
def check(name: str | None) -> None:
    """Check the credentials and list the services. Exits with 1 on a failure."""
    env = environments.find(name)
    health = environments.health(env)
    if not health:
        echo(f"The env {env.name!r} has no platform to check.")
    well = all(each["available"] for each in health.values())
    answers = environments.info(env) if well else {}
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
    sys.exit(0 if well else 1)


@group.command()
@options.env_name
def use(name: str | None) -> None:
    """Make an env the current one."""
    _use(environments.find(name))


@group.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the stored envs."""
    envs = Envs().all()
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
        for account in _accounts(environments.find(name))
    ]
    if as_json:
        echo_json([dict(zip(_ACCOUNT, row, strict=True)) for row in rows])
    else:
        boxed(_ACCOUNT, rows)


@group.command()
@options.env_name
def config(name: str | None) -> None:
    """Print the env's spec as JSON, with its credentials masked."""
    spec = environments.shown(environments.find(name))["spec"]
    echo_json({key.removeprefix("existing@"): value for key, value in spec.items()})


@group.command()
@options.env_name
def destroy(name: str | None) -> None:
    """Clean up an env, destroy it and forget it. Its tasks' results stay."""
    env = environments.find(name)
    environments.destroy(env)
    environments.delete(env)


@group.command()
@options.env_name
@_file
def recreate(name: str | None, file: str | None) -> None:
    """Destroy an env and create it again, from its own spec or a new one."""
    _print([environments.recreate(environments.find(name), file)])


def _use(env: Env) -> None:
    Envs().set_default("env", env.uuid)
    echo(f"Using deployment: {env.uuid}")


def _row(env: Env) -> list[Any]:
    created, status = figures.moment(env.created_at, "T"), _STATUSES.get(env.status, env.status)
    return [env.uuid, created, env.name, status, environments.is_current(env)]


def _print(envs: list[Env]) -> None:
    boxed(_LISTED, ([*row, "*" if active else ""] for *row, active in map(_row, envs)))


def _accounts(env: Env) -> Iterator[dict[str, Any]]:
    for platform in env.platforms.values():
        data = platform.data if isinstance(platform.data, Mapping) else {}
        for account in (data.get("admin"), *(data.get("users") or ())):
            if isinstance(account, Mapping):
                project = account.get("tenant_name") or account.get("project_name")
                yield {**environments.masked(account), "tenant_name": project, "password": MASK}
