"""Which files a job needs on a machine that shares no disk with the coordinator."""

import ast
import importlib.util
import io
import logging
import os
import pickle
import re
import site
import stat
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from pacenote._core import discovery, registry
from pacenote._core.load.work import Lineup
from pacenote._core.resources.paths import LocalPath
from pacenote._core.scanning import python_files
from pacenote.errors import WorkerError

LOG = logging.getLogger(__name__)

_NEIGHBOUR_BYTES = 64 << 20
"""A string in a plugin may equal a file's name by chance, so little is copied for one."""
_TLS_KEY = re.compile(r"(cert|certificate|(^|_)ca(_?file|_?path|_bundle)?|_key|key_?file|verify)$")
_TLS_ARGUMENT = re.compile(r"^(verify|cert)$")


def mirrored(path: str) -> str:
    """Where a node keeps its copy, within its folder. Relative paths between files hold."""
    return "files" + os.path.abspath(path)


class Shipment:
    """A job's payload with its paths made portable, and the files to copy."""

    def __init__(self, lineup: Lineup, context: Any, pacer: Any, declared: set[Path]) -> None:
        self.files: dict[str, tuple[int, int]] = {}
        """Each path, with the size and date that tell whether it has changed."""
        self.import_roots: list[str] = []
        self._sources_read: set[Path] = set()
        self._declared = declared
        # An env's paths go by value, as contexts copy them. An argument goes by identity, as
        # the same text elsewhere may be no path.
        self._env_files = set(_tls_files(context.get("env"), _TLS_KEY))
        self._argument_ids = set(map(id, _tls_files(lineup.args, _TLS_ARGUMENT)))
        buffer = io.BytesIO()
        pickler = cloudpickle.Pickler(buffer)
        pickler.persistent_id = self._portable
        pickler.dump((lineup, context, pacer))
        self.payload = pickle.dumps(_Portable(buffer.getvalue()))
        self._add_plugins()
        for path in declared:
            if not _installed(path):
                self._add_all(path)

    def _portable(self, value: Any) -> str | None:
        if not isinstance(value, str) or not (
            type(value) is LocalPath or value in self._env_files or id(value) in self._argument_ids
        ):
            return None
        path = os.path.abspath(value)
        if path not in self.files:
            self._add_all(Path(path))
        return mirrored(path)

    def _add_all(self, path: Path) -> None:
        for file in _files_at(path):
            self._add(file)

    def _add(self, path: Path) -> None:
        try:
            status = path.stat()
        except OSError as error:
            raise WorkerError(f"Cannot copy {path} to the workers: {error.strerror}.") from error
        if not stat.S_ISREG(status.st_mode):
            raise WorkerError(
                f"Cannot copy {path} to the workers: it is a pipe or a device.",
                hint="Save its contents in a file.",
            )
        self.files[str(path)] = status.st_size, status.st_mtime_ns

    def _add_plugins(self) -> None:
        loose = discovery.loose_files()
        for path, name in loose.items():
            self._add_source(path)
            self._add_module(name)
        for name in sorted(registry.plugin_modules() - set(loose.values())):
            if _is_on_every_node(name):
                continue
            self._add_module(name)
            # A script is pickled as code and not copied, but the modules that it imports are.
            file = getattr(sys.modules.get(name), "__file__", None)
            if file and file.endswith(".py") and not _installed(Path(file)):
                for imported in _imports_and_strings(Path(file))[0]:
                    self._add_module(imported)

    def _add_source(self, path: Path) -> None:
        """A Python file, with what it imports and the files beside it that it names."""
        if path in self._sources_read:
            return
        self._sources_read.add(path)
        self._add(path)
        imported, strings = _imports_and_strings(path)
        for name in imported:
            self._add_module(name)
        for name in sorted(os.listdir(path.parent)):
            neighbour = path.parent / name
            if name.endswith(".py") and name.removesuffix(".py") in strings:
                self._add_module(neighbour.stem)  # for importlib.import_module()
            elif name in strings and neighbour != path and neighbour not in self._declared:
                self._add_neighbour(neighbour)

    def _add_module(self, name: str) -> None:
        top = name.partition(".")[0]
        if top == "__main__" or _is_on_every_node(top):
            return
        try:
            spec = importlib.util.find_spec(top)
        except (ImportError, ValueError):
            return
        if spec is None:
            return
        own_file = [spec.origin] if spec.origin and spec.has_location else []
        places = spec.submodule_search_locations or own_file
        for place in (Path(os.path.abspath(each)) for each in places if each):
            if place.exists() and not _installed(place):
                if str(place.parent) not in self.import_roots:
                    self.import_roots.append(str(place.parent))
                for file in python_files(place):
                    self._add_source(file)

    def _add_neighbour(self, neighbour: Path) -> None:
        files, size = [], 0
        for file in filter(Path.is_file, _files_at(neighbour)):
            size += max(file.stat().st_size, 1 << 16)  # many small files are slow too
            if size > _NEIGHBOUR_BYTES:
                LOG.warning(
                    "%s is too large to go to the workers with the plugin beside it. "
                    "If a scenario reads it, name it in the plugin's WORKER_FILES.",
                    neighbour,
                )
                return
            files.append(file)
        for file in files:
            if os.access(file, os.R_OK):
                self._add(file)


class _Portable(bytes):
    """Unpickles as what it holds, with each path leading into the worker's own folder."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_on_node, (bytes(self),)


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> str:
        return os.path.abspath(name)


def _load_on_node(data: bytes) -> Any:
    return _Unpickler(io.BytesIO(data)).load()


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
        yield from filter(Path.is_file, (Path(folder, name) for name in names if name[0] != "."))


def _is_on_every_node(module: str) -> bool:
    """Each node has been seen to have our versions of Pacenote and Python."""
    top = module.partition(".")[0]
    return top == "pacenote" or top in sys.stdlib_module_names


def _installed(path: Path) -> bool:
    """Installed packages are for the nodes to provide."""
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return "site-packages" in path.parts or any(map(path.is_relative_to, libraries))


def _imports_and_strings(path: Path) -> tuple[set[str], set[str]]:
    """The modules that a source file imports, and each of its strings up to the first slash."""
    imported: set[str] = set()
    strings: set[str] = set()
    try:
        nodes: Iterable[ast.AST] = ast.walk(ast.parse(path.read_bytes()))
    except (OSError, SyntaxError, ValueError):
        nodes = ()
    for node in nodes:
        match node:
            case ast.Import(names):
                imported.update(alias.name for alias in names)
            case ast.ImportFrom(str(module), _, 0):
                imported.add(module)
            case ast.Constant(str(text)):
                strings.add(text.removeprefix("./").lstrip("/").partition("/")[0])
    return imported, strings


def _tls_files(value: Any, key_pattern: re.Pattern[str]) -> Iterator[str]:
    """Certificates and keys, which envs and the HTTP client name by plain strings."""
    pending, seen = [("", value)], set()
    while pending:
        key, value = pending.pop()
        if isinstance(value, str):
            if key_pattern.search(key) and _holds_pem(value):
                yield value
        elif isinstance(value, dict | list | tuple) and id(value) not in seen:
            seen.add(id(value))
            items = value.items() if isinstance(value, dict) else ((key, item) for item in value)
            pending += [(str(name), item) for name, item in items]


def _holds_pem(path: str) -> bool:
    if os.path.isdir(path):  # of authorities, each under its hash
        return any(Path(path).glob("????????.0"))
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return b"-----BEGIN " in file.read(1 << 16)
