"""Sends every log record and warning to standard error, without its secrets."""

import logging

from pacenote._core.printing import masked
from pacenote.cli import terminal
from pacenote.cli.terminal import Styled

_COLOURS = {"DEBUG": "dim", "INFO": "dim", "WARNING": "yellow"}


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = self.format(record)
        except Exception:  # the standard complaint would print the arguments unmasked
            text = f"{record.msg} (its arguments do not fit it)"
        level = Styled(f"{record.levelname}: ", _COLOURS.get(record.levelname, "red"))
        terminal.echo(level, masked(text).rstrip().replace("\n", "\n  "), err=True)


def configure(level: int) -> None:
    layout = "%(asctime)s %(name)s: %(message)s" if level == logging.DEBUG else "%(message)s"
    logging.basicConfig(level=level, format=layout, handlers=[_Handler()], force=True)
    logging.captureWarnings(True)


def debugging() -> bool:
    return logging.root.isEnabledFor(logging.DEBUG)
