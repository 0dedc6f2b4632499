"""What a plugin's author writes inside ``Annotated``."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import msgspec

from pacenote.errors import PluginError

_LENGTH_KEYWORDS = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}


class UnsupportedType(PluginError):
    """No value in a task file can stand for an annotation."""

    def __init__(self, detail: str, *, location: Sequence[str] = ()) -> None:
        super().__init__(f"{' -> '.join(location)}: {detail}" if location else detail)
        self.detail = detail
        self.location = tuple(location)


class Field(msgspec.Struct, frozen=True, kw_only=True):
    """Limits on a value: ``size: Annotated[int, Field(ge=1, le=10)]``.

    The two lengths count the characters of a text, the items of a list or the keys of a dict.
    ``secret`` settles whether the value is masked, whatever its name suggests.
    ``hint`` says what to try when the value is refused.
    """

    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None
    description: str | None = None
    secret: bool | None = None
    hint: str | None = None

    def as_schema(self, types: Collection[str] = tuple(_LENGTH_KEYWORDS)) -> dict[str, Any]:
        """The JSON Schema keywords of these limits, for a value of one of the JSON ``types``."""
        keywords = {
            "minimum": self.ge,
            "exclusiveMinimum": self.gt,
            "maximum": self.le,
            "exclusiveMaximum": self.lt,
            "pattern": self.pattern,
            "description": self.description,
            "x-secret": self.secret,
            "x-hint": self.hint,
        }
        for name, (least, most) in _LENGTH_KEYWORDS.items():
            if name in types:
                keywords |= {least: self.min_length, most: self.max_length}
        return {keyword: limit for keyword, limit in keywords.items() if limit is not None}


class ArgsOf(msgspec.Struct, frozen=True):
    """A dict whose keys are a function's parameters: ``Annotated[dict, ArgsOf(create)]``."""

    target: Callable[..., Any]
    ignore: Sequence[str] = ()

    def __post_init__(self) -> None:
        # A tuple, because a union hashes the markers of its members.
        names = (self.ignore,) if isinstance(self.ignore, str) else tuple(self.ignore)
        msgspec.structs.force_setattr(self, "ignore", names)
