"""The part of ledger entries that may hold secrets, which stays out of the database.

Each task has a file of JSON lines. A line is a label and a value, and the entry has the label.
"""

import os
import threading
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

_MOST_REMEMBERED = 50_000


class PrivateData:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._labels: dict[tuple[str, bytes], str] = {}
        """Most values are the same for many entries, and are written once."""

    def put(self, task: str, data: Mapping[str, Any]) -> dict[str, Any]:
        """Gives the data with a label in the place of each value that is not empty."""
        return {key: value and self._label(task, value) for key, value in data.items()}

    def of_task(self, task: str) -> dict[str, Any]:
        """The values by their labels."""
        values = {}
        with suppress(OSError), open(self._folder / task, "rb") as file:
            for line in file:
                with suppress(ValueError, msgspec.DecodeError):  # a crash may cut a line short
                    label, value = msgspec.json.decode(line)
                    values[label] = value
        return values

    def tasks(self) -> list[str]:
        return os.listdir(self._folder) if self._folder.is_dir() else []

    def remove(self, task: str) -> None:
        with self._lock:
            self._labels.clear()
            (self._folder / task).unlink(missing_ok=True)

    def _label(self, task: str, value: Any) -> str:
        text = msgspec.json.encode(value)
        with self._lock:
            if (label := self._labels.get((task, text))) is None:
                # Not a hash, from which a short password could be guessed.
                label = uuid.uuid4().hex
                self._append(task, b'\n["%s",%s]' % (label.encode(), text))
                if len(self._labels) >= _MOST_REMEMBERED:
                    self._labels.clear()
                self._labels[task, text] = label
        return label

    def _append(self, task: str, line: bytes) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with open(self._folder / task, "ab", opener=_privately) as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
