"""From annotations to JSON Schema, and from a schema's verdict to mistakes in plain words."""

from pacenote._core.schema.checking import check, conform, replaced
from pacenote._core.schema.deriving import arguments_schema, hint_to_schema
from pacenote._core.schema.describing import Row, describe_schema, schema_rows
from pacenote._core.schema.docstrings import parse_docstring
from pacenote._core.schema.hints import hints_of
from pacenote._core.schema.markers import ArgsOf, Field, UnsupportedType
from pacenote._core.schema.references import Schema
from pacenote._core.schema.secrecy import (
    declare_secrets,
    declared_at,
    declared_leaves,
    declares_secrets,
)
from pacenote._core.schema.text_places import TextPlaces

__all__ = [
    "ArgsOf",
    "Field",
    "Row",
    "Schema",
    "TextPlaces",
    "UnsupportedType",
    "arguments_schema",
    "check",
    "conform",
    "declare_secrets",
    "declared_at",
    "declared_leaves",
    "declares_secrets",
    "describe_schema",
    "hint_to_schema",
    "hints_of",
    "parse_docstring",
    "replaced",
    "schema_rows",
]
