"""Where the store is: in the home folder, unless Rally's ``[database] connection`` names a file."""

import functools
import logging
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pacenote import settings
from pacenote._core.core_settings import DATABASE

LOG = logging.getLogger(__name__)

_FILE = "results.sqlite"
_KEYS = (
    (DATABASE.section, DATABASE.name),
    *(("database", "sql_connection"), ("DEFAULT", "sql_connection"), ("sql", "connection")),
)
"""Rally reads the older names too."""
_SQLITE = re.compile(r"sqlite(?:\+\w+)?:///(?!:memory:|file:)([^?$\0]+)(?:\?.*)?")
_REMARK = re.compile(r"\s+[#;].*")
_SCHEME = re.compile(r"(\w+)(?:\+\w+)?://")


class Location(NamedTuple):
    file: Path
    folder: Path
    """Of all that belongs with that file: the envs, the locks, and which task is current."""
    chosen_by: str = "PACENOTE_HOME"
    """What a user sets to have another."""


def location(home: str | os.PathLike[str] | None = None) -> Location:
    """:param home: a folder to use whatever the settings say"""
    if home:
        return _in_folder(Path(home))
    written = settings.values()
    key = next(filter(written.__contains__, _KEYS), None)
    if key is None or not written[key][0]:
        return _in_folder(settings.home())
    return _configured(key, *written[key], _in_folder(settings.home()))


def _in_folder(folder: Path) -> Location:
    return Location(folder / _FILE, folder)


@functools.cache  # so that a process says each thing once, and stays with one store
def _configured(key: tuple[str, str], url: str, source: str, home: Location) -> Location:
    setting = f"[{key[0]}] {key[1]}"

    def report(what: str) -> None:
        LOG.warning(
            "%s: %s %s To use the store in %s without this warning, write 'connection =' "
            "under [database] in pacenote.conf there, or in the file of --config-file.",
            *(settings.locate(source, *key), setting, what, home.folder),
        )

    if (file := _file_of(url, source)) is None:
        scheme = _SCHEME.match(url)  # the rest of it may hold a password
        what = f"a {scheme[1]} database" if scheme and scheme[1] != "sqlite" else "no SQLite file"
        report(f"names {what}, so it is not used. Only sqlite:////PATH is.")
        return home
    # All who use one file must see the same locks, or they would take a live task for crashed.
    if file == Path(os.path.realpath(home.file)) or (
        file.name == _FILE and os.path.exists(file.with_name("results.lock"))
    ):
        return Location(file, file.parent, setting)  # some home's own, as 'db show' prints it
    folder = Path(f"{file}.pacenote")
    beside = Location(folder / _FILE, folder, setting)
    if os.path.exists(beside.file):
        return beside
    if _is_foreign(file):
        # That was written for Rally, and is no reason to lose sight of a ledger or an env.
        in_use = os.path.exists(home.file) or os.path.exists(home.folder / "envs")
        chosen = home if in_use else beside
        report(f"names another program's database, which is left as it is for {chosen.file}.")
        return chosen
    if not os.path.exists(folder) and os.path.exists(home.file):
        report("starts a new store, without the earlier tasks and envs.")
    return Location(file, folder, setting)


def _file_of(url: str, source: str) -> Path | None:
    """A relative path starts at the file that has it, so that cron and a shell share a store."""
    if not (found := _SQLITE.fullmatch(_REMARK.sub("", url))):
        return None
    folder = os.path.dirname(os.path.realpath(source))
    file = os.path.realpath(os.path.join(folder, os.path.expanduser(found[1])))
    return Path(file) if os.path.isfile(file) or not os.path.exists(file) else None


def _is_foreign(file: Path) -> bool:
    """Whether it has another program's tables, such as Rally's."""
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as connection:
            names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error:
        return False  # it is not there yet, or opening it will say what is wrong
    return bool(names) and not {"batches", "ledger"} <= names
