"""The command line: parse, call the API, print, exit."""

import gc


def main() -> None:
    # Exports and imports unpack iterations into many small objects that have no cycles. At the
    # default threshold, scanning those adds about a fifth to the command's CPU time.
    gc.set_threshold(100_000)
    from pacenote.cli.program import run

    raise SystemExit(run())
