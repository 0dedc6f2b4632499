"""Compile schemas once, and run them."""

import functools
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from pacenote._core.schema.references import Schema
from pacenote.errors import PluginError, format_path

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

PATTERN_SECONDS = 1
TOO_SLOW = "too slow"


def errors_of(value: Any, schema: Schema) -> "list[ValidationError]":
    try:
        validator = _compiled(_ENCODER.encode(schema))
    except TypeError as error:
        raise PluginError(f"A plugin's schema is not JSON: {error}.") from error
    try:
        return list(validator.iter_errors(value))
    except ValueError:
        # Resolved values and values from Python callers hold bytes, sets, paths and the like.
        return list(validator.iter_errors(_plain(value)))


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, bytes | bytearray):
        return value.decode("latin-1")
    if isinstance(value, Mapping):
        return {_plain(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, Sequence | set | frozenset):
        return [_plain(item) for item in value]
    return msgspec.to_builtins(value, enc_hook=lambda other: {type(other).__name__: None})


class _PatternKeyword:
    """The "pattern" keyword in Python's syntax, which plugins are written in, with a timeout."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]):
        re.compile(value)
        self._pattern = value

    def validate(self, instance: Any) -> None:
        if not isinstance(instance, str):
            return
        import regex

        try:
            if not regex.search(self._pattern, instance, timeout=PATTERN_SECONDS):
                raise ValueError("no match")
        except TimeoutError:
            raise ValueError(TOO_SLOW) from None


_ENCODER = msgspec.json.Encoder(enc_hook=dict)


@functools.lru_cache(maxsize=2048)
def _compiled(text: bytes) -> "Validator":
    """Cached by content, so that a schema which is changed or built anew gets the right one."""
    import jsonschema_rs

    schema = json.loads(text)
    try:
        # Rally takes "format" as a remark, in every draft.
        return jsonschema_rs.validator_for(
            schema, offline=True, validate_formats=False, keywords={"pattern": _PatternKeyword}
        )
    except (ValueError, re.error, jsonschema_rs.ReferencingError) as error:
        place = format_path(tuple(getattr(error, "instance_path", ())))
        at, reason = f" at {place}" if place else "", getattr(error, "message", error)
        raise PluginError(f"A plugin's schema is not valid JSON Schema{at}: {reason}.") from error
