"""Settings that belong to an installation rather than a task, read from INI files."""

import configparser
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pacenote.errors import PacenoteError

__all__ = ["Setting", "declared", "home", "load", "use", "values"]

T = TypeVar("T", str, int, float, bool)

Values = dict[tuple[str, str], tuple[str, str]]
"""From section and name to the written value and the file that holds it."""

declared: dict[tuple[str, str], "Setting[str] | Setting[int] | Setting[float] | Setting[bool]"] = {}
"""Every setting that has been declared, by section and name."""
_values: Values | None = None


class Setting(Generic[T]):
    """One option of ``pacenote.conf`` or ``rally.conf``. Its type is that of its default."""

    def __init__(self, section: str, name: str, default: T, description: str) -> None:
        self.section = section
        self.name = name
        self.default: T = default
        self.description = description
        declared[section, name] = self

    def get(self) -> T:
        written = values().get((self.section, self.name))
        if written is None:
            return self.default
        text, file = written
        try:
            if isinstance(self.default, bool):
                return configparser.ConfigParser.BOOLEAN_STATES[text.lower()]
            return type(self.default)(text)
        except (KeyError, ValueError):
            raise PacenoteError(
                f"{file}: [{self.section}] {self.name} is {text!r}.",
                hint=f"Expected a value like its default, {self.default}.",
            ) from None


def home() -> Path:
    """The folder that holds the store, the environments, the settings and the user's plugins."""
    if given := os.environ.get("PACENOTE_HOME"):
        return Path(given).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("pacenote")


def values() -> Values:
    """What the files set: by default Rally's ``rally.conf``, then ``pacenote.conf``."""
    if _values is None:
        folders = (Path(sys.prefix, "etc/rally"), Path.home() / ".rally", Path("/etc/rally"))
        rallys = [file for folder in folders if os.path.isfile(file := folder / "rally.conf")]
        ours = [file] if os.path.isfile(file := home() / "pacenote.conf") else []
        load([*rallys[:1], *ours])
    assert _values is not None
    return _values


def load(files: Iterable[str | os.PathLike[str]]) -> None:
    """Take the settings from these files alone. Later files win."""
    use({key: value for file in files for key, value in _read(os.fspath(file)).items()})


def use(new: Values) -> None:
    """Take what ``values`` gave, earlier or in another process."""
    global _values
    _values = new


def locate(file: str, section: str, name: str) -> str:
    """``file:line`` of a key that was read from that file. The parser keeps no line numbers."""
    current = ""
    with suppress(OSError), open(file, encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(map(str.strip, lines), 1):
            if header := configparser.ConfigParser.SECTCRE.match(line):
                current = _section(header["header"])
            key = configparser.ConfigParser.OPTCRE.match(line)
            if key and (current, key["option"].lower()) == (section, name):
                return f"{file}:{number}"
    return file


def _section(written: str) -> str:
    return "DEFAULT" if written.upper() == "DEFAULT" else written.lower()


def _read(file: str) -> Values:
    # [DEFAULT] is an ordinary section in these files, not one that the others inherit from.
    parser = configparser.ConfigParser(interpolation=None, strict=False, default_section="")
    try:
        parser.read_string(Path(file).read_text(encoding="utf-8-sig"), source=file)
    except OSError as error:
        raise PacenoteError(f"Cannot read the settings in {file}: {error.strerror}.") from error
    except UnicodeError:
        raise PacenoteError(f"{file} is not UTF-8 text.", hint="Save it as UTF-8.") from None
    except configparser.ParsingError as error:
        # Its own message quotes the line, which may hold a password.
        line = getattr(error, "lineno", None) or error.errors[0][0]
        raise PacenoteError(
            f"{file}:{line}: expected a [section], or 'name = value' below one.",
            hint="'plugin settings' prints a file to start from.",
        ) from None
    return {
        (_section(section), name): (text.strip("\"'"), file)
        for section in parser.sections()
        for name, text in parser.items(section)
    }
