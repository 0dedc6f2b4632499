"""The commands that belong to no group: ``init`` and ``completion``."""

import shlex
from pathlib import Path

import click

from pacenote import api
from pacenote.cli.terminal import echo, program


@click.command()
@click.argument("folder", metavar="DIR", default=".", type=click.Path(path_type=Path))
def init(folder: Path) -> None:
    """Write two demos into a folder: a journey, and a tour of the plugins."""
    files = api.write_demo(folder)
    for file in files:
        echo(f"Wrote {file}")
    plugins = ",".join(str(file) for file in files if file.suffix == ".py")
    words = ["--plugin-paths", plugins, "task", "start", str(folder / "task.yaml")]
    journey = ["task", "start", str(folder / "journey.yaml")]
    echo(f"\nRun the journey:\n  {program()} {shlex.join(journey)}")
    echo(f"Run the tour of the plugins:\n  {program()} {shlex.join(words)}")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a script that makes the Tab key complete commands.

    \b
    In ~/.bashrc:  eval "$(pacenote completion bash)"
    """
    from click.shell_completion import shell_complete

    variable = f"_{program()}_COMPLETE".replace("-", "_").replace(".", "_").upper()
    shell_complete(ctx.find_root().command, {}, program(), variable, f"{shell}_source")
