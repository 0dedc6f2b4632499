"""Rally's way to declare a config: JSON Schema, in the class attribute ``CONFIG_SCHEMA``."""

import inspect
from collections.abc import Mapping
from typing import Any, get_origin


def schema_in(cls: type, annotation: Any) -> dict[str, Any] | None:
    """The schema that this very class declares, unless its annotation of ``config`` says more.

    :param annotation: of ``config`` in this very class; ``inspect.Parameter.empty`` if it has none
    """
    vague = (inspect.Parameter.empty, Any, dict, Mapping)
    if "CONFIG_SCHEMA" not in vars(cls) or (get_origin(annotation) or annotation) not in vague:
        return None
    return dict(_plain(vars(cls)["CONFIG_SCHEMA"]))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
