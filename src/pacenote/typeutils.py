"""Describe a plugin's arguments with annotations, and derive their JSON Schema."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from pacenote._core import schema as _schema
from pacenote._core.schema import ArgsOf, Field, UnsupportedType, hint_to_schema

__all__ = ["ArgsOf", "Field", "UnsupportedType", "arguments_schema", "hint_to_schema"]


def arguments_schema(
    target: Callable[..., Any],
    *,
    target_name: str | None = None,
    ignore: Collection[str] = (),
    strict: bool = True,
) -> tuple[dict[str, Any], inspect.Signature, dict[str, Any]]:
    """The schema of a function's keyword arguments, its signature and its evaluated hints.

    :param target_name: what to call the function in messages
    :param ignore: parameters to leave out, besides ``self`` and ``cls``
    :param strict: raise ``UnsupportedType`` for an annotation that has no schema
    """
    schema = _schema.arguments_schema(target, target_name=target_name, ignore=ignore, strict=strict)
    return schema, inspect.signature(target), _schema.hints_of(target)
