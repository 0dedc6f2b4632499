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
    """The file or the variable that sets it, if any does."""
    description: str
    texts: tuple[str, ...] | None = None
    """For an option of a Rally plugin: what each line of a file says to give it this value."""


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
    """The settings of the core and of every plugin, or those with ``name`` in name or section."""
    from pacenote.compat import cfg

    cfg.declare_everything()
    warn_of_unknown_settings()
    return [
        _setting_info(*key)
        for key in sorted({*settings.declared, *cfg.options})
        if any(name.casefold() in part.casefold() for part in key)
    ]


def _setting_info(section: str, name: str) -> SettingInfo:
    from pacenote.compat import cfg

    key, texts = (section, name), None
    value: Any
    default: Any
    if setting := settings.declared.get(key):
        value, default, description = setting.get(), setting.default, setting.description
    else:
        opt = cfg.options[key]
        value = (cfg.CONF if section == "DEFAULT" else cfg.CONF[section])[name]
        default, description = opt.default, opt.help or ""
        texts = [] if value is None else opt.texts(value)
        if opt.secret:
            value, default = (each if each is None else masking.MASK for each in (value, default))
            texts = [masking.MASK for _ in texts]
        texts = [masking.mask_data(text, name).replace("$", "$$") for text in texts]
    return SettingInfo(
        section=section,
        name=name,
        value=masking.mask_data(value, name),
        default=masking.mask_data(default, name),
        file=next((source for _, source in reversed(cfg.written(key))), None),
        description=description,
        texts=None if texts is None else tuple(texts),
    )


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
