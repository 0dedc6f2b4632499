"""What the results call each request: the name that it was given, or its method and its path."""

from pacenote._core import masking
from pacenote._core.load import folding
from pacenote._core.records.rows import OTHER_REQUESTS, KeptNames, RequestName
from pacenote._core.sent_requests import SentRequest

_LONGEST_NAME = 200
_REMEMBERED = 4096
_OTHER: RequestName = OTHER_REQUESTS, False


class RequestNamer:
    """Names the requests of one workload in one worker."""

    def __init__(self) -> None:
        self.kept = KeptNames()
        """The coordinator decides which names are kept. Knowing that saves masking the others."""
        self._masked: dict[str, str] = {}

    def number(self, requests: list[SentRequest]) -> tuple[list[RequestName], list[int]]:
        """The distinct names in order of appearance, and the position of each request's."""
        # No method holds a space, so a leading one tells a given name from a URL.
        keys = [f" {each.name}" if each.name else f"{each.method} {each.url}" for each in requests]
        shapes = dict(zip(keys, keys, strict=True))
        if lines := [key for key in shapes if key[0] != " "]:
            shapes.update(zip(lines, folding.without_common_ids(lines), strict=True))
        names: dict[RequestName, int] = {}
        positions = {
            shape: names.setdefault(self._name(shape, key), len(names))
            for shape, key in dict(zip(shapes.values(), shapes, strict=True)).items()
        }
        return list(names), [positions[shapes[key]] for key in keys]

    def _name(self, shape: str, example: str) -> RequestName:
        """:param example: one of the keys that have this shape"""
        method, _, rest = shape.partition(" ")
        given = not method
        name = rest if given else _automatic(method, rest)
        if (masked := self._masked.get(name)) is None:
            if self.kept.refuses(shortened(name), given):
                return _OTHER
            if len(self._masked) >= _REMEMBERED:
                self._masked.clear()
            safe = name if given else _without_split_secrets(name, example)
            masked = self._masked[name] = shortened(masking.mask_name(safe))
        return masked, given


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _automatic(method: str, url: str) -> str:
    return f"{method} {folding.folded(folding.path_of(url))}"


def _without_split_secrets(name: str, line: str) -> str:
    """Folding may take part of a secret, after which masking would not recognize the rest.

    That can happen if it spans several segments, as a webhook's does, or ends in what is no verb.
    """
    method, _, url = line.partition(" ")
    masked = masking.mask_name(url)
    spans = folding.path_of(masked).count("/") != folding.path_of(url).count("/")
    return _automatic(method, masked) if spans or f"{folding.ID}:" in name else name
