"""Warns of keys in the settings files that nothing declares, which are mostly typing mistakes."""

import logging
import os
from contextlib import suppress

import pacenote
from pacenote import settings
from pacenote._core import core_settings  # noqa: F401 (importing it declares them)
from pacenote.errors import PluginError, suggest

LOG = logging.getLogger(__name__)

_Key = tuple[str, str]


def warn_of_unknown_settings() -> None:
    """Rally's own files are left out, since they hold many keys that only Rally reads."""
    files = {
        key: file
        for key, (_, file) in settings.values().items()
        if key not in settings.declared and "rally" not in os.path.basename(file)
        if key[0] and "=" not in key[1]  # not a variable, nor a line that a later one repeats
    }
    if not files:
        return
    # To tell if some plugin declares a key takes importing them all. So that only the first run
    # with that key pays for it, the keys that turned out to be known are noted in a file.
    notes, noted = settings.home() / "known-settings", set()
    with suppress(OSError):
        noted = set(notes.read_text("utf-8", "replace").splitlines())
    if noted.issuperset(map(_note, files)):
        return
    known = _every_key()
    for key, file in files.items():
        if key in known:
            noted.add(_note(key))
        elif _note(key) not in noted:
            LOG.warning("%s: %s", settings.locate(file, *key), _complaint(*key, known))
    with suppress(OSError):
        notes.write_text("\n".join(sorted(noted)), "utf-8")


def _note(key: _Key) -> str:
    return " ".join((pacenote.__version__, *key))


def _every_key() -> set[_Key]:
    from pacenote.compat import cfg

    with suppress(PluginError):  # a clash among plugins that the task does not use
        cfg.declare_everything()
    return cfg.known_keys()


def _complaint(section: str, name: str, known: set[_Key]) -> str:
    sections = sorted({each for each, _ in known})
    if section not in sections:
        hint = suggest(section, sections) or f"The sections are {', '.join(sections)}."
        return f"there is no section [{section}], so its {name} has no effect. {hint}"
    hint = suggest(name, (each for within, each in known if within == section))
    if elsewhere := [each for each in sections if (each, name) in known]:
        hint = f"It belongs in [{elsewhere[0]}]."
    hint = hint or "'plugin settings' lists them all."
    return f"[{section}] has no setting {name!r}, so it has no effect. {hint}"
