"""Settings that belong to an installation rather than a task, read from INI files."""

import configparser
import functools
import itertools
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pacenote._core import masking
from pacenote.errors import PacenoteError

__all__ = ["Setting", "declared", "home", "load", "use", "values"]

T = TypeVar("T", str, int, float, bool)

Key = tuple[str, str]
Written = tuple[str, str]
Values = dict[Key, Written]
"""From section and name to the written value and the file that holds it, in the order of reading.

A line that a later one repeats is kept under ``name=NUMBER``, which no file can use as a name.
"""

_VARIABLE = re.compile(r"OS_(?!DATABASE__CONNECTION$).+__.+")
"""Only a file moves the store: that variable is often set for another OpenStack service."""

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
        found = written([(self.section, self.name)])
        return self.parse(*found[-1]) if found else self.default

    def parse(self, text: str, source: str) -> T:
        hide(self.name, text)
        try:
            if isinstance(self.default, bool):
                return configparser.ConfigParser.BOOLEAN_STATES[text.lower()]
            return type(self.default)(text)
        except (KeyError, ValueError):
            raise PacenoteError(
                f"{source}: [{self.section}] {self.name} is {masking.mask(text)!r}.",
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
    lines = [line for file in files for line in _read(os.fspath(file))]
    last = {key: number for number, (key, _) in enumerate(lines)}
    use(
        {
            key if last[key] == number else (key[0], f"{key[1]}={number}"): value
            for number, (key, value) in enumerate(lines)
        }
    )


def use(new: Values) -> None:
    """Take what ``values`` gave, earlier or in another process."""
    global _values
    _values = new


def for_worker() -> Values:
    """With the variables that stand for settings, which another machine does not inherit."""
    variables = filter(_VARIABLE.fullmatch, os.environ)
    return values() | {("", name): (os.environ[name], name) for name in variables}


def written(keys: Sequence[Key], *, every: bool = False) -> list[Written]:
    """What is set under a key, or under the former names that follow it. The last one wins.

    :param every: include the lines that later ones repeat
    """
    known, variable = values(), "OS_{}__{}".format(*keys[0]).upper()
    if passed_on := known.get(("", variable)):
        return [passed_on]
    if variable in os.environ and _VARIABLE.fullmatch(variable):
        return [(os.environ[variable], variable)]
    present = [key for key in reversed(keys) if key in known]
    if len(present) < 2 and not every:
        return [known[key] for key in present]
    files = {file: number for number, (_, file) in enumerate(known.values())}
    found = [
        value
        for key in present
        for (section, name), value in known.items()
        if (section, name.partition("=")[0]) == key
    ]
    return sorted(found, key=lambda value: files[value[1]])


@functools.lru_cache(1024)
def hide(name: str, text: str, secret: bool = False) -> None:
    """Mask what is secret in a value. A plugin may keep it beyond the run that reads it."""
    with masking.whole_process():
        masking.collect({name: text})
        if secret:
            masking.declare(text, [name], secret=True)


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


def _unquoted(text: str) -> str:
    return text[1:-1] if text.startswith(("'", '"')) and text[0] == text[-1] else text


def _read(file: str) -> list[tuple[Key, Written]]:
    # [DEFAULT] is an ordinary section in these files, not one that the others inherit from.
    parser = configparser.ConfigParser(interpolation=None, strict=False, default_section="")
    numbers = itertools.count()  # keeps the lines of a repeated name apart
    parser.optionxform = lambda optionstr: f"{optionstr.lower()}={next(numbers)}"  # type: ignore[method-assign]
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
    return [
        ((_section(section), name.partition("=")[0]), (_unquoted(text), file))
        for section in parser.sections()
        for name, text in parser.items(section)
    ]
