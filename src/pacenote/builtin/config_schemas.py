"""Short spellings for the JSON Schemas of the built-in plugins' configs."""

from typing import Any

Schema = dict[str, Any]


def mapping(*required: str, **properties: Schema) -> Schema:
    """An object that has these keys and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def integer(description: str, minimum: int = 1, **keywords: Any) -> Schema:
    return {"type": "integer", "minimum": minimum, "description": description, **keywords}


def positive(description: str, **keywords: Any) -> Schema:
    return {"type": "number", "exclusiveMinimum": 0, "description": description, **keywords}


def non_negative(description: str, **keywords: Any) -> Schema:
    return {"type": "number", "minimum": 0, "description": description, **keywords}
