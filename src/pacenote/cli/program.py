"""The ``pacenote`` command: its global options, and how errors become exit codes."""

import logging
import os
import signal
import threading
from typing import Any

import click

import pacenote
from pacenote import settings
from pacenote._core import masking
from pacenote.cli import logs, terminal
from pacenote.cli.attempt import attempt
from pacenote.cli.layout import paragraph
from pacenote.cli.parsing import CommandGroup
from pacenote.cli.terminal import Styled, echo
from pacenote.errors import InvalidInput, PacenoteError, describe, format_path

_ERROR = Styled("Error: ", "bold red")
_EXIT_SECONDS = 3.0
_MODULES = {
    "env": "pacenote.cli.env",
    "plugin": "pacenote.cli.plugin",
    "deployment": "pacenote.compat.commands.deployment",
    "db": "pacenote.compat.commands.db",
    "init": "pacenote.cli.extras",
    "completion": "pacenote.cli.extras",
    "verify": "pacenote.compat.commands.verify",
}
_TASK_MODULES = {
    **dict.fromkeys(("start", "validate", "resolve", "restart", "schema"), "pacenote.cli.starting"),
    **dict.fromkeys(
        ("list", "status", "detailed", "sla-check", "use", "abort", "cleanup", "delete", "prune"),
        "pacenote.cli.stored_tasks",
    ),
    **dict.fromkeys(("report", "export", "import", "trends", "compare"), "pacenote.cli.reporting"),
    "results": "pacenote.compat.commands.results",
}


@click.group(
    cls=CommandGroup, lazy=_MODULES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option(
    "--plugin-paths",
    multiple=True,
    metavar="PATHS",
    type=click.Path(readable=False),
    help="Plugin files or folders, separated by commas. Also PACENOTE_PLUGIN_PATHS.",
)
@click.option(
    "--config-file",
    "config_files",
    multiple=True,
    type=click.Path(readable=False),
    help="Read the settings from this file, and from none of the usual ones.",
)
@click.option("-d", "--debug", "--rally-debug", is_flag=True, help="Log all, with tracebacks.")
@click.option("-v", "--verbose", is_flag=True, help="Log what plugins report as they work.")
@click.version_option(pacenote.__version__, message="Pacenote %(version)s")
def root(
    plugin_paths: tuple[str, ...], config_files: tuple[str, ...], debug: bool, verbose: bool
) -> None:
    """Scenario benchmarks and load tests.

    To try it, write the demo into a folder with 'init', and run that with 'task start'.
    """
    logs.configure(logging.DEBUG if debug else logging.INFO if verbose else logging.WARNING)
    if config_files:
        settings.load(map(os.path.expanduser, config_files))


root.add_command(CommandGroup("task", help="Run tasks and read their results.", lazy=_TASK_MODULES))


def run() -> Any:
    """Carry out the command line, and return its exit code."""
    flush = terminal.shield_streams()
    with masking.whole_process():  # an error is shown after its run has ended
        code = _invoke()
    if error := flush():
        echo(_ERROR, f"Cannot write the output: {error.strerror}.", err=True)
    code = code or int(error is not None)
    _exit_despite_threads(code)
    return code


def _exit_despite_threads(code: Any) -> None:
    """Python would wait without end for a thread that a plugin left running."""
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        timer = threading.Timer(_EXIT_SECONDS, os._exit, [code if isinstance(code, int) else 1])
        timer.daemon = True
        timer.start()


def _invoke() -> Any:
    try:
        return root.main(prog_name=terminal.program(), standalone_mode=False) or 0
    except SystemExit as leaving:
        return leaving.code
    except click.ClickException as error:
        error.show()
        attempt.failed(PacenoteError(error.format_message()))
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        attempt.failed(PacenoteError("It was interrupted before it started."))
        return 128 + signal.SIGINT
    except Exception as error:
        logging.getLogger(__name__).debug("The command stopped here:", exc_info=True)
        _explain(error)
        attempt.failed(error)
        return error.exit_code if isinstance(error, PacenoteError) else 1


def _explain(error: Exception) -> None:
    if isinstance(error, InvalidInput):
        for problem in error.problems:
            where = masking.mask_name(problem.where or format_path(problem.path))
            # Editors and logs find a mistake by "file:line:" at the start of its own line.
            lead = [Styled(f"{terminal.one_line(where)}: ", "bold")] if where else []
            echo(*lead, masking.mask(problem.message).replace("\n", "\n  "), err=True)
            _advise("  ", problem.hint)
        count = len(error.problems)
        if count > 1:
            echo(_ERROR, f"{count} problems were found.", err=True)
        _advise("", error.hint)
        return
    if isinstance(error, PacenoteError):
        message, hint = error.message, error.hint
    elif isinstance(error, UnicodeEncodeError):  # Python keeps such bytes as surrogates
        message = f"{error.object[:200]!r} holds bytes that are not UTF-8."
        hint = "Type it in a UTF-8 terminal, or rename the file or folder."
    else:
        message = describe(error)
        hint = "" if logs.debugging() else f"'{terminal.program()} --debug ...' shows where."
    terminal.show(paragraph([_ERROR], masking.mask(message)), err=True)
    _advise(" " * len(_ERROR), hint)


def _advise(indent: str, hint: str) -> None:
    if hint:
        terminal.show(paragraph([indent], masking.mask(hint), "cyan"), err=True)
