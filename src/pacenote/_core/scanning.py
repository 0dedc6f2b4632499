"""Which plugins a source file declares, read from its text without running it."""

import re
from pathlib import Path

import msgspec

_CALL = re.compile(rb"configure\(")
_NAMED_CALL = re.compile(rb"""configure\(\s*(?:name\s*=\s*)?["']([^"'\n]+)["']\s*[,)]""")
# A package's own configure() only passes a name on. The modules that call it have the literals.
_WRAPPER = re.compile(rb"^def configure\(.*\n(?:[\s)].*\n|\n)*", re.MULTILINE)


class ScannedModule(msgspec.Struct, frozen=True):
    module: str
    path: Path
    names: frozenset[str]
    computes_names: bool
    """It also declares plugins under names that only running it would show."""

    def may_declare(self, name: str) -> bool:
        if name in self.names:
            return True
        quoted = rb"""["']%s["']""" % re.escape(name.encode())
        return self.computes_names and re.search(quoted, self.path.read_bytes()) is not None


def scan(module: str, path: Path) -> ScannedModule:
    text = path.read_bytes()
    names = _NAMED_CALL.findall(text)
    computed = len(_CALL.findall(text)) > len(names) and bool(
        _CALL.search(_NAMED_CALL.sub(b"", _WRAPPER.sub(b"", text)))
    )
    found = frozenset(name.decode(errors="replace") for name in names)
    return ScannedModule(module, path, found, computed)


def python_files(path: Path) -> list[Path]:
    """``path`` itself, or the Python files below it, less hidden folders and virtual envs."""
    if not path.is_dir():
        return [path] if path.suffix == ".py" and path.is_file() else []
    children = sorted(path.iterdir())
    if any(child.name == "pyvenv.cfg" for child in children):
        return []
    return [
        file
        for child in children
        if not child.name.startswith(".") and child.name != "__pycache__"
        for file in python_files(child)
    ]
