"""Writing a file so that a failure half way leaves the old one whole."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from pacenote.errors import PacenoteError

Pieces = Iterable[str | bytes]


def write_to(stream: BinaryIO, pieces: Pieces) -> None:
    for piece in pieces:
        stream.write(piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece)
    stream.flush()


def write_file(destination: str | os.PathLike[str], pieces: Pieces) -> Path:
    """Returns the file's absolute path. Missing folders are made."""
    path = Path(os.path.expanduser(destination)).absolute()
    try:
        # /dev/stdout may lead to a plain file, which the shell still has open.
        if str(path.parent) in ("/dev", "/dev/fd") or (path.exists() and not path.is_file()):
            with path.open("ab") as stream:
                write_to(stream, pieces)
        else:
            _replace(Path(os.path.realpath(path)), pieces)
    except OSError as error:
        raise PacenoteError(
            f"Cannot write {destination}: {error.strerror or error}.",
            hint="Name a file in a folder that is yours to write, on a disk with room.",
        ) from error
    return path


def _replace(path: Path, pieces: Pieces) -> None:
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".pacenote-{os.urandom(6).hex()}.part")
    stream = draft.open("xb")
    try:
        with stream:
            if path.exists():
                shutil.copymode(path, draft)
            write_to(stream, pieces)
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
