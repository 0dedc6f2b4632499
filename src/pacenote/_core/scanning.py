"""Which plugins a source file declares, read from its text without running it."""

import ast
import re
from pathlib import Path

import msgspec

_CALL = re.compile(rb"configure\(")
_NAMED_CALL = re.compile(rb"""configure\(\s*(?:name\s*=\s*)?["']([^"'\n]+)["']\s*[,)]""")
# A package's own configure() only passes a name on. The modules that call it have the literals.
_WRAPPER = re.compile(rb"^def configure\(.*\n(?:[\s)].*\n|\n)*", re.MULTILINE)


class Declaration(msgspec.Struct, frozen=True):
    """One call of ``configure``. A field is "" if only running the file would show it."""

    name: str
    platform: str = ""
    module: str = ""
    """What stands before ``.configure``, such as ``context``."""


class ScannedModule(msgspec.Struct, frozen=True):
    module: str
    path: Path
    names: frozenset[str]
    computes_names: bool
    """It also declares plugins under names that only running it would show."""


def scan(module: str, path: Path) -> ScannedModule:
    text = path.read_bytes()
    found = _NAMED_CALL.findall(text)
    names = {name.decode(errors="replace") for name in found}
    # Parsing is slow, and most files give each name as the first argument.
    if len(_CALL.findall(text)) > len(found) and _CALL.search(
        _NAMED_CALL.sub(b"", _WRAPPER.sub(b"", text))
    ):
        names |= {each.name for each in declarations(text)}
    return ScannedModule(module, path, frozenset(names - {""}), "" in names)


def declarations(text: bytes) -> list[Declaration]:
    """The calls of ``configure`` in a file's code, and not those in its comments or strings."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        names = (name.decode(errors="replace") for name in _NAMED_CALL.findall(text))
        return [Declaration(name) for name in (*names, "")]
    stored = [
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
    stored += [node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)]
    constants = {
        target.id: node.value
        for node in tree.body
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name) and stored.count(target.id) == 1
    }

    def literal(node: ast.expr | None) -> str:
        node = constants.get(node.id) if isinstance(node, ast.Name) else node
        return node.value if isinstance(node, ast.Constant) and type(node.value) is str else ""

    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
            *before, function = ast.unparse(node.func).split(".")
            if function.endswith("configure"):
                given = {each.arg: each.value for each in node.keywords}
                name = literal(given.get("name") or next(iter(node.args), None))
                found.append(Declaration(name, literal(given.get("platform")), *before[-1:]))
    return found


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
