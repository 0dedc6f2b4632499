"""Environments, each in a private file of its own, since they hold credentials."""

import logging
import os
import tempfile
from pathlib import Path
from typing import Literal

import msgspec

from pacenote._core import masking
from pacenote._core.records.env import Env
from pacenote._core.records.plain import Loss, plain
from pacenote._core.store.encoding import UNREADABLE, decode
from pacenote._core.store.location import location
from pacenote.errors import NotFound, StoreError, suggest

LOG = logging.getLogger(__name__)

Default = Literal["env", "task"]


class Envs:
    """The stored envs, and which env and task commands use when none is named."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.home = location(home).folder

    def all(self) -> list[Env]:
        """Oldest first. One that cannot be read is left out, with a warning."""
        envs = []
        for path in (self.home / "envs").glob("*.json"):
            try:
                envs.append(decode(path.read_bytes(), Env))
            except (OSError, *UNREADABLE) as error:
                LOG.warning("Cannot read the env in %s: %s.", path, error)
        platforms = (each for env in envs for each in env.platforms.values())
        masking.register(*(secret for each in platforms for secret in each.secrets))
        return sorted(envs, key=lambda env: env.created_at)

    def get(self, name_or_uuid: str) -> Env:
        envs = self.all()
        for env in envs:
            if name_or_uuid in (env.uuid, env.name):
                return env
        hint = suggest(name_or_uuid, (env.name for env in envs)) or "'env list' shows them all."
        raise NotFound(f"There is no env {name_or_uuid!r}.", hint=hint)

    def save(self, env: Env) -> None:
        fields = msgspec.structs.asdict(env)
        fields["platforms"] = {
            name: msgspec.structs.asdict(platform) for name, platform in env.platforms.items()
        }
        data = plain(fields, "The env", Loss.KEYS | Loss.NOT_FINITE | Loss.BYTES)
        _write(self.home, self._path(env), msgspec.json.encode(data))

    def delete(self, env: Env) -> None:
        self._path(env).unlink()
        self.forget_default("env", env.uuid)

    def default(self, what: Default) -> str | None:
        """The one that an environment variable names, or else the last to be used."""
        names = [f"PACENOTE_{what.upper()}", f"RALLY_{what.upper()}"]
        for name in [*names, "RALLY_DEPLOYMENT"] if what == "env" else names:
            if given := os.environ.get(name):
                return given
        return self._remembered(what)

    def set_default(self, what: Default, uuid: str) -> None:
        _write(self.home, self.home / f"current-{what}", uuid.encode())

    def forget_default(self, what: Default, uuid: str | None = None) -> None:
        """Forget it if it is ``uuid``, or with None whichever it is."""
        if uuid in (None, self._remembered(what)):
            (self.home / f"current-{what}").unlink(missing_ok=True)

    def _remembered(self, what: Default) -> str | None:
        try:
            return (self.home / f"current-{what}").read_text(errors="replace").strip() or None
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _path(self, env: Env) -> Path:
        return self.home / "envs" / f"{env.uuid}.json"


def _write(home: Path, path: Path, data: bytes) -> None:
    """Replace a file whole or not at all. A temporary file has mode 0600 from the start."""
    try:
        for folder in (home, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            try:
                file.write(data)
                file.flush()
                os.replace(file.name, path)
            except OSError:
                os.unlink(file.name)
                raise
    except OSError as error:
        hint = "Check that its disk has room, and that PACENOTE_HOME is yours to write."
        raise StoreError(f"Cannot write {path}: {error.strerror}.", hint=hint) from error
