"""``pacenote db``. The store makes itself when first used, so these are mostly for old scripts."""

import click

from pacenote._core.store import Envs, Store
from pacenote._core.store.database import FORMAT
from pacenote.cli.parsing import CommandGroup
from pacenote.cli.terminal import echo

group = CommandGroup("db", help="Look after the store. No set-up is needed before the first task.")


@group.command()
def create() -> None:
    """Make the store if it is not there. One that is there is kept."""
    with Store() as store:
        echo(f"The store is ready: {store.database.path}")


group.add_command(click.Command("ensure", callback=create.callback, help="The same as create."))


@group.command()
def recreate() -> None:
    """Delete every task and env, unless a task is running or left resources."""
    envs = Envs()
    with Store() as store:
        store.clear()
        for env in envs.all():
            envs.delete(env)
        envs.forget_default("task")
        echo(f"The store is empty: {store.database.path}")


@group.command()
def upgrade() -> None:
    """Check that the store has this version's format."""
    with Store() as store:
        echo(f"The store is up to date: {store.database.path}")


@group.command()
def revision() -> None:
    """Print the number of the store's format."""
    with Store():
        echo(str(FORMAT))


@group.command()
@click.option("--creds", is_flag=True, hidden=True, expose_value=False)
def show() -> None:
    """Print where the store is, as a URL."""
    with Store() as store:
        echo(f"sqlite:///{store.database.path}")
