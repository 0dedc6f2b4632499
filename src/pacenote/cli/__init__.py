"""The command line: parse, call the engine, print, exit."""


def main() -> None:
    from pacenote.cli.program import run

    raise SystemExit(run())
