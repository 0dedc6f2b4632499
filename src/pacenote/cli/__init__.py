"""The command line: parse, call the engine, print, exit."""

import gc


def main() -> None:
    gc.set_threshold(100_000)  # importing makes many objects and little garbage
    from pacenote.cli.program import run

    raise SystemExit(run())
