"""Finds plugin modules, and imports each when one of its plugins is named."""

import functools
import importlib
import importlib.util
import logging
import os
import re
import sys
import threading
import traceback
import zlib
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pacenote._core import masking
from pacenote._core.scanning import Declaration, ScannedModule, declarations, python_files, scan
from pacenote.errors import PluginError, describe

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

LOG = logging.getLogger(__name__)

PLUGIN_FOLDERS = ("/opt/rally/plugins", "~/.rally/plugins")
_DEFAULTS = "pacenote.default_plugins"
LENDERS = ("rally", "rally_openstack")
"""The packages whose plugins serve only where no other has the name."""

# Importing a plugin module may name another plugin, and workloads may be set up side by side.
_lock = threading.RLock()
_tried: set[str] = set()
_loose: dict[Path, str] = {}
broken: dict[ScannedModule, str] = {}
"""The modules that failed to load, each with the cause."""


class NameClash(PluginError):
    """Two plugins have one name, and neither gives way to the other."""


def is_replaceable(module: str) -> bool:
    """Whether its package offers defaults, which another plugin of the same name replaces."""
    return any(f"{module}.".startswith(f"{package}.") for package in _packages(_DEFAULTS))


def load_paths(paths: Iterable[str | os.PathLike[str]]) -> None:
    """Import the plugin files at or below each of ``paths``."""
    for given in paths:
        path = Path(given).expanduser().resolve()
        if not path.is_dir() and not python_files(path):
            found = "is not a Python file" if path.exists() else "does not exist"
            raise PluginError(f"The plugin path {os.fspath(given)!r} {found}.")
        folder = str(path if path.is_dir() else path.parent)
        if folder not in sys.path:
            sys.path.append(folder)  # so that plugin files can import their neighbours
        for file in python_files(path):
            load_file(file, _module_name(file, Path(folder)))


def load_user_folders(own_folder: Path) -> None:
    """Import the plugins in those of the user's plugin folders that exist."""
    folders = [own_folder, *(Path(folder).expanduser() for folder in PLUGIN_FOLDERS)]
    load_paths(folder for folder in folders if os.path.isdir(folder))


def load_file(path: Path, module: str) -> None:
    """Import one loose file as ``module``, where pickle will find its classes."""
    with _lock:
        if path not in _loose:
            _loose[path] = module
            try:
                source = scan(module, path)
            except OSError as error:
                raise PluginError(
                    f"Cannot read the plugin file {path}: {error.strerror}."
                ) from error
            _import(source, loose=True)


def loose_files() -> dict[Path, str]:
    """The loose files that were imported, and the module name of each."""
    return {path: module for path, module in _loose.items() if module in sys.modules}


def load_named(name: str) -> None:
    """Import the installed modules that may declare a plugin called ``name``."""
    for source in _candidates(name):
        _import(source)


def borrow(name: str) -> None:
    """Import the modules of an installed lender that declare a plugin called ``name``."""
    for source in _lent():
        if name in source.names:
            _import(source)


def load_everything(pattern: str = "") -> None:
    """:param pattern: import only the modules that may declare a name which matches it"""
    for source in _installed():
        named = (re.fullmatch(pattern, name) for name in source.names)
        if not pattern or source.computes_names or any(named):
            _import(source)


def is_broken(module: str) -> bool:
    return any(source.module == module for source in list(broken))


@functools.cache
def declared_in(source: ScannedModule) -> list[Declaration]:
    return declarations(source.path.read_bytes())


@functools.cache
def importers() -> tuple[Callable[[], None], ...]:
    """What makes other frameworks' import paths work. Each is called before a plugin's import."""
    return tuple(entry.load() for entry in entry_points().select(group="pacenote.importers"))


def install_importers() -> None:
    for install in importers():
        install()


@masking.whole_process()  # a module is imported once, and may register a secret for every run
def _import(source: ScannedModule, *, loose: bool = False) -> None:
    with _lock:
        if source.module in _tried:
            return
        _tried.add(source.module)
        install_importers()
        try:
            if loose:
                _execute(source)
            else:
                importlib.import_module(source.module)
        except NameClash:
            raise
        except (Exception, SystemExit) as error:
            broken[source] = _cause(error, source.path)
            LOG.warning("Cannot load the plugin file %s: %s", source.path, broken[source])
            LOG.debug("The import failed here:", exc_info=True)


def _execute(source: ScannedModule) -> None:
    if source.module in sys.modules:
        return  # a neighbour has imported it
    loader = SourceFileLoader(source.module, str(source.path))
    spec = importlib.util.spec_from_file_location(source.module, source.path, loader=loader)
    assert spec is not None
    module = sys.modules[source.module] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[source.module]
        raise


def _cause(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    return f"line {lines[-1]}: {describe(error)}" if lines else describe(error)


def _dotted(parts: Iterable[str]) -> str:
    return ".".join(parts).removesuffix(".py").removesuffix(".__init__")


def _module_name(file: Path, folder: Path) -> str:
    """The name that ``import`` would give the file, unless that name leads somewhere else."""
    parts = file.relative_to(folder).parts
    top = parts[0].removesuffix(".py")
    if all(part.removesuffix(".py").isidentifier() for part in parts) and top != "__init__":
        try:
            spec = importlib.util.find_spec(top)
        except ValueError:  # a loaded module without a spec, such as __main__
            spec = None
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        if str(folder / parts[0]) in places:
            return _dotted(parts)
    return f"plugin_{zlib.crc32(bytes(file)):08x}_{file.stem.replace('.', '_')}"


@functools.cache
def entry_points() -> "EntryPoints":
    from importlib.metadata import EntryPoints, distributions

    return EntryPoints(entry for package in distributions() for entry in package.entry_points)


@functools.cache
def _packages(group: str, **filters: Any) -> list[str]:
    return [entry.module for entry in entry_points().select(group=group, **filters)]


@functools.cache
def _installed() -> list[ScannedModule]:
    packages = _packages(_DEFAULTS) + _packages("pacenote.plugins")
    packages += [each for each in _packages("rally_plugins", name="path") if each not in LENDERS]
    install_importers()
    return [source for package in dict.fromkeys(packages) for source in _scan_package(package)]


@functools.cache
def _lent() -> list[ScannedModule]:
    packages = [each for each in _packages("rally_plugins", name="path") if each in LENDERS]
    return [source for package in packages for source in _scan_package(package)]


@functools.cache
def _candidates(name: str) -> list[ScannedModule]:
    return [source for source in _installed() if name in source.names or source.computes_names]


def _scan_package(module: str) -> Iterator[ScannedModule]:
    # Locating only the top package leaves every __init__.py below it unexecuted.
    top, *below = module.split(".")
    spec = importlib.util.find_spec(top)
    if spec is None:
        LOG.warning("An entry point names the plugin package %r, which is missing.", module)
        return
    roots = [Path(place) for place in spec.submodule_search_locations or ()]
    if not roots and spec.origin:
        roots = [Path(spec.origin).with_suffix("")]
    for root in roots:
        path = root.joinpath(*below)
        for file in python_files(path if path.is_dir() else path.with_suffix(".py")):
            if file.name != "__main__.py":
                yield scan(_dotted(file.relative_to(root.parent).parts), file)
