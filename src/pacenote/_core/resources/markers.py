"""How a plugin's author binds an argument to a resource type."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from typing_extensions import TypedDict

from pacenote import plugin
from pacenote.errors import PluginError

P = TypeVar("P", bound="type[plugin.Plugin]")


class ConvertConfig(TypedDict):
    """What ``Convert`` was given. A resource type declares its options in a subclass."""

    type: str


class Convert:
    """Binds a value to a resource type: ``image: Annotated[str, Convert("glance_image")]``."""

    def __init__(self, type_: str, /, **config: Any) -> None:
        if not isinstance(type_, str):
            raise PluginError(f"Convert takes the name of a resource type, not {type_!r}.")
        self.type = type_
        self.config = {**config, "type": type_}

    def __repr__(self) -> str:
        options = (f", {key}={value!r}" for key, value in self.config.items() if key != "type")
        return f"Convert({self.type!r}{''.join(options)})"


def convert(**bindings: Mapping[str, Any]) -> Callable[[P], P]:
    """Bind a scenario's arguments, or the keys of a context's config, by name.

    ``@convert(image={"type": "glance_image"})``. A ``Convert`` in the annotation wins over this.
    """
    for name, config in bindings.items():
        if not isinstance(config, Mapping) or "type" not in config:
            raise PluginError(
                f"convert() was given {name}={config!r}.",
                hint=f'Write {name}={{"type": "<the name of a resource type>"}}.',
            )
    markers = {name: Convert(config["type"], **config) for name, config in bindings.items()}

    def decorate(cls: P) -> P:
        cls._meta_set("converts", converts_of(cls) | markers)
        return cls

    return decorate


def converts_of(cls: type[plugin.Plugin]) -> dict[str, Convert]:
    return dict(cls._meta_get("converts", {}))
