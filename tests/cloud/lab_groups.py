"""Starts the lab's optional groups when they are needed, and stops them afterwards."""

import subprocess
from pathlib import Path

import pytest

LAB = Path(__file__).parents[2] / "lab" / "lab"


def lab(*arguments):
    done = subprocess.run([LAB, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def is_up(name):
    return dict(line.split() for line in lab("groups").splitlines())[name] == "up"


def groups_of(subtask):
    """Those that its tags name, as in ``lab:octavia``."""
    return [tag.removeprefix("lab:") for tag in subtask.get("tags", ()) if tag.startswith("lab:")]


def marks_of(subtask):
    marks = [pytest.mark.full] if "full" in subtask.get("tags", ()) else []
    return marks + [pytest.mark.group(name) for name in groups_of(subtask)]


class Groups:
    """A group that was already up belongs to someone else, and is left up."""

    def __init__(self):
        self.started = set()

    def need(self, *names):
        """Have these groups up, and no other that was started here."""
        if spare := self.started - set(names):
            lab("down", *spare)
            self.started -= spare
        if down := {name for name in set(names) - self.started if not is_up(name)}:
            self.started |= down
            lab("up", *down)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.need()
