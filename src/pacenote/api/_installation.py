"""The plugins and settings of this installation, and its demo."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

import pacenote
from pacenote import settings
from pacenote._core import discovery, masking
from pacenote.api._unknown_settings import warn_of_unknown_settings
from pacenote.errors import PacenoteError
from pacenote.plugin import Plugin

if TYPE_CHECKING:
    from pacenote._core.reports.plugin_manual import PluginPage

PathLike = str | os.PathLike[str]


class SettingInfo(msgspec.Struct, frozen=True, kw_only=True):
    section: str
    name: str
    value: Any
    """Masked, if it is a secret."""
    default: Any
    file: str | None
    """The one that sets it, if any does."""
    description: str


def several(given: Iterable[str]) -> tuple[str, ...]:
    """Text alone stands for one, and not for its letters."""
    return (given,) if isinstance(given, str) else tuple(given)


def load_plugins(*paths: PathLike) -> None:
    """Import the user's plugin folders, and the plugin files at or below ``paths``."""
    discovery.load_user_folders(settings.home() / "plugins")
    discovery.load_paths(paths)


def describe_plugin(plugin: type[Plugin]) -> "PluginPage":
    """A plugin's documentation, and what it takes. ``Plugin.get`` finds the class."""
    from pacenote._core.reports import plugin_manual

    return plugin_manual.page_of(plugin)


def plugin_reference(*, built_in: bool = False) -> str:
    """The documentation of every plugin and setting, as Markdown.

    :param built_in: only the plugins of the entry point group ``pacenote.default_plugins``
    """
    from pacenote._core.reports import plugin_manual

    plugins = Plugin.get_all()
    if built_in:
        plugins = [cls for cls in plugins if discovery.is_replaceable(cls.__module__)]
    return "".join(f"{line}\n" for line in plugin_manual.markdown(plugins))


def task_schema() -> dict[str, Any]:
    """The JSON Schema of task files, with the inputs of the plugins that are loaded."""
    from pacenote._core.reports import task_schema

    return task_schema.task_schema()


def list_settings(name: str = "") -> list[SettingInfo]:
    """The settings of the core and of every plugin, or those whose names contain ``name``."""
    discovery.load_everything()
    warn_of_unknown_settings()
    return [
        SettingInfo(
            section=setting.section,
            name=setting.name,
            value=masking.mask_data({setting.name: setting.get()})[setting.name],
            default=setting.default,
            file=settings.values().get(key, ("", None))[1],
            description=setting.description,
        )
        for key, setting in sorted(settings.declared.items())
        if name.casefold() in setting.name.casefold()
    ]


def write_demo(folder: PathLike) -> list[Path]:
    """Write a demo journey and a tour of the plugins into a folder. Nothing is overwritten."""
    starter, target = Path(pacenote.__file__).with_name("starter"), Path(folder)
    files = [file for file in sorted(starter.glob("[!_.]*")) if file.is_file()]
    if taken := [file.name for file in files if (target / file.name).exists()]:
        message = f"{target} already has {', '.join(taken)}, so nothing was written."
        raise PacenoteError(message, hint="Name another folder.")
    try:
        target.mkdir(parents=True, exist_ok=True)
        for file in files:
            (target / file.name).write_bytes(file.read_bytes())
    except OSError as error:
        raise PacenoteError(f"Cannot write {error.filename}: {error.strerror}.") from error
    return [target / file.name for file in files]
