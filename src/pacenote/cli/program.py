"""The ``pacenote`` command: its global options, and how errors become exit codes."""

import logging
import os
import sys

import click

import pacenote
from pacenote.cli.parsing import Group
from pacenote.cli.terminal import echo
from pacenote.errors import PacenoteError


@click.group(cls=Group, lazy={"task": "pacenote.cli.task"})
@click.option("--plugin-paths", multiple=True)
@click.option("--debug", "-d", "--rally-debug", is_flag=True)
@click.version_option(pacenote.__version__)
def root(plugin_paths: tuple[str, ...], debug: bool) -> None:
    """Scenario benchmarks and load tests."""
    from pacenote import api

    logging.basicConfig(level=logging.DEBUG if debug else logging.WARNING)
    given = [*plugin_paths, os.environ.get("PACENOTE_PLUGIN_PATHS", "")]
    api.load_plugins(*(path for paths in given for path in paths.split(",") if path))


def run() -> None:
    try:
        root()
    except PacenoteError as error:
        echo(str(error), err=True)
        sys.exit(error.exit_code)
