"""The commands that belong to no group: ``init``, ``completion`` and ``verify``."""

import shlex
from pathlib import Path

import click

import pacenote
from pacenote.cli.terminal import echo, program
from pacenote.errors import PacenoteError


@click.command()
@click.argument("folder", metavar="DIR", default=".", type=click.Path(path_type=Path))
def init(folder: Path) -> None:
    """Write a demo task and its plugin into a folder."""
    starter = Path(pacenote.__file__).with_name("starter")
    files = [file for file in sorted(starter.glob("[!_.]*")) if file.is_file()]
    if taken := [file.name for file in files if (folder / file.name).exists()]:
        message = f"{folder} already has {', '.join(taken)}, so nothing was written."
        raise PacenoteError(message, hint="Name another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            (folder / file.name).write_bytes(file.read_bytes())
            echo(f"Wrote {folder / file.name}")
    except OSError as error:
        raise PacenoteError(f"Cannot write {error.filename}: {error.strerror}.") from error
    plugins = ",".join(str(folder / file.name) for file in files if file.suffix == ".py")
    words = ["--plugin-paths", plugins, "task", "start", str(folder / "task.yaml")]
    echo(f"\nRun it:\n  {program()} {shlex.join(words)}")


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


@click.command(
    hidden=True,
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
def verify() -> None:
    raise PacenoteError(
        "Pacenote has no 'verify': it does not install or run Tempest.",
        hint="Run Tempest itself ('tempest run'), or keep Rally for that.",
    )


COMMANDS = {"init": init, "completion": completion, "verify": verify}
