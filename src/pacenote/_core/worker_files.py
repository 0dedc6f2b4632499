"""Finds the files that a plugin names in ``WORKER_FILES``."""

import glob
import os
import sys
from pathlib import Path

from pacenote.errors import PluginError


def declared_by(plugin: type) -> list[Path]:
    """The files and folders of a class and its parents, each beside its own module."""
    found = []
    for cls in plugin.__mro__:
        names = vars(cls).get("WORKER_FILES", ())
        for name in names if isinstance(names, list | tuple | set) else [names]:
            found += _matches(cls, name)
    return found


def _matches(cls: type, name: object) -> list[Path]:
    declares = f"The class {cls.__name__} has {name!r} in its WORKER_FILES"
    module_file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    if not module_file:
        raise PluginError(f"{declares}, but is defined in no file.", hint="Put it in a module.")
    folder = Path(module_file).absolute().parent
    if isinstance(name, str | Path) and name != "":
        is_literal = os.path.exists(folder / name)
        names = [name] if is_literal else glob.glob(str(name), root_dir=folder, recursive=True)
        if names:
            return [Path(os.path.abspath(folder / each)) for each in sorted(names)]
    raise PluginError(
        f"{declares}, which matches nothing in {folder}.",
        hint="Name a file, a folder or a pattern such as 'data/*.json', relative to its module.",
    )
