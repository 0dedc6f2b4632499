"""JSONPath (RFC 9535), compiled before the load."""

import functools
from typing import Any

from pacenote.errors import PacenoteError


class JsonPath:
    def __init__(self, text: str) -> None:
        self.text = text
        self._keys: list[str | int] | None = None
        if (compiled := _compiled(text)).singular_query():
            # The library takes longer over $.id than the client does over the whole answer.
            selectors = (segment.selectors[0] for segment in compiled.segments)
            self._keys = [each.name if hasattr(each, "name") else each.index for each in selectors]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._keys is None:
            _compiled(self.text)  # in a worker too, before the clock starts

    @property
    def is_singular(self) -> bool:
        return self._keys is not None

    def find(self, value: Any) -> list[Any]:
        if self._keys is None:
            # The library would parse text as JSON once more.
            return [] if isinstance(value, str) else list(_compiled(self.text).findall(value))
        for key in self._keys:
            if type(value) is str:
                return []
            try:
                value = value[key]
            except (LookupError, TypeError):
                return []
        return [value]


@functools.lru_cache(256)
def _compiled(text: str) -> Any:
    import jsonpath

    try:
        return jsonpath.compile(text, strict=True)
    except jsonpath.JSONPathError as error:
        raise PacenoteError(
            f"{text!r} is not a JSONPath: {error.args[0]}.",
            hint="Write it like $.data.items, or $['display-name'] for a key with a dash.",
        ) from error
