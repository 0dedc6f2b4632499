"""Masks what is about to be printed, logged or stored."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import msgspec

from pacenote._core.masking import data, escapes, keys, redactor, text
from pacenote._core.masking.index import SecretIndex
from pacenote._core.masking.recent import DROPPED, Notes
from pacenote._core.masking.text import Span

MASK = "***"

_SHORTEST_MASKED_NAME = 8
_NAMES_REMEMBERED = 4096
_NOTES_READ_IN_PASSING = 500
_PLAIN_NAME = re.compile(rf"(?!{text.VENDOR_PREFIX})[\w .:/-]{{,40}}")
"""Such as "password: reset", in which nothing is a label."""


def mask(text: str) -> str:
    """Free text, such as an error's message, without the secrets that it repeats."""
    return Masker().text(text)


def mask_name(name: str) -> str:
    """A name or an id, without those secrets that it cannot hold by chance.

    It stays as it is when the password is ``admin`` or ``1``.
    """
    # Every batch of results has the same names, and they are no reason to read the notes.
    seen = redactor.current()[0].names
    masked = Masker(read_notes=name not in seen).name(name)
    if len(seen) >= _NAMES_REMEMBERED:
        seen.clear()
    if masked == name:
        seen.add(name)
    return masked


def mask_data(value: Any, under: Any = None, *, names: bool = False) -> Any:
    """A copy of arguments or a config that is safe to store. Names and figures are kept.

    :param under: the key that ``value`` stands under
    :param names: take all of its texts for names, as those of a ledger entry are
    """
    return Masker().data(value, data.place_at([under] if under else ()), names=names)


def mask_json(encoded: bytes) -> bytes:
    """JSON text with the secrets in its strings masked."""
    masker, decoded = Masker(), encoded.decode()
    if any(map(decoded.lower().__contains__, keys.HINTS)) or masker.text(decoded) != decoded:
        value = msgspec.json.decode(encoded)
        return msgspec.json.encode(masker.data(value, data.KeyPlace(), names=False))
    return encoded


def holds_secret(value: Any) -> str:
    """Why plain data surely holds a secret, or "" if it may hold none.

    The name or the id of one is none, and nor is a name that happens to equal a weak password.
    """
    masker = Masker()
    reasons = (
        masker.why_secret(str(leaf), place, keyed=data.is_secret(leaf, place))
        for leaf, place in data.leaves(value, data.KeyPlace(), from_task=False)
        if isinstance(leaf, str | int)
    )
    return next(filter(None, reasons), "")


class Masker:
    """The secrets that are known at one moment."""

    def __init__(self, *, read_notes: bool = True) -> None:
        self._redactors = redactors = redactor.for_masking()
        indexes = [
            i
            for each in redactors
            for i in (each.lasting, each.recent.index(read_notes=read_notes))
        ]
        self._indexes = [index for index in indexes if index.secrets]
        self._not_secret = redactors[0].not_secret

    @classmethod
    def knowing(
        cls, secrets: Iterable[str], batches: Iterable[Notes], *, at_any_cost: bool
    ) -> "Masker":
        """For what one iteration has to say, long after it left these notes.

        :param at_any_cost: read the notes of other iterations even if that holds up the load
        """
        unread = sum(each.recent.unread for each in redactor.for_masking())
        reads_all = at_any_cost or unread <= _NOTES_READ_IN_PASSING
        masker, index = cls(read_notes=reads_all), SecretIndex()
        distinct = {id(it): it for it in batches if DROPPED in it or not reads_all}.values()
        notes = {note for batch in distinct for note in list(batch)}
        for secret in chain(secrets, *(read(source) for read, source in notes)):
            index.add(secret)
        if index.secrets:
            masker._indexes.append(index)
        return masker

    def under(self, path: Iterable[Any], value: Any) -> Any:
        """Plain data that stands under those keys."""
        return self.data(value, data.place_at(path), names=False)

    def text(self, value: str, *, words: bool = True, labels: bool = True) -> str:
        def search(reading: str) -> Iterator[Span]:
            for index in self._indexes:
                yield from index.spans_in(reading, words=words)
            if labels:
                yield from text.spans_in(reading, self._not_secret)

        return _encodable(_with_masks(value, escapes.in_any_reading(value, search)))

    def name(self, value: str) -> str:
        if len(value) < _SHORTEST_MASKED_NAME:
            return _encodable(value)
        return self.text(value, words=False, labels=not _PLAIN_NAME.fullmatch(value))

    def leaf(self, value: Any, place: data.KeyPlace, *, names: bool) -> Any:
        if not isinstance(value, str | int | float):
            return value
        pair = place.key, str(value)
        if any(pair in each.declared for each in self._redactors):
            return MASK
        if pair in self._not_secret:
            return self.text(value, words=False, labels=False) if isinstance(value, str) else value
        if data.is_secret(value, place) and not (names and keys.is_id(str(value), place.key)):
            return MASK
        if not isinstance(value, str):
            return value
        return self.name(value) if names or keys.is_name_key(place.key) else self.text(value)

    def why_secret(self, value: str, place: data.KeyPlace, *, keyed: bool) -> str:
        def known(reading: str) -> Iterator[Span]:
            for index in self._indexes:
                yield from index.spans_in(reading, words=False, unsure=False)

        def labelled(reading: str) -> Iterator[Span]:
            return text.spans_in(reading, self._not_secret, unsure=False)

        if any((place.key, value) in each.declared for each in self._redactors):
            return "a schema declares it to be one"
        is_exempt = (place.key, value) in self._not_secret
        if keyed and not is_exempt and keys.is_sure(value, *place):
            return f"it stands under the key {self.name(place.key)!r}"
        if len(value) < _SHORTEST_MASKED_NAME:
            return ""
        may_have_labels = not (is_exempt or _PLAIN_NAME.fullmatch(value))
        if may_have_labels and any(escapes.in_any_reading(value, labelled)):
            return "its text has a password or a token, by its label or its form"
        if any(escapes.in_any_reading(value, known)):
            return "it repeats a value that this run was given, sent or issued as a credential"
        return ""

    def data(self, value: Any, place: data.KeyPlace, *, names: bool) -> Any:
        if not isinstance(value, Mapping | list | tuple):
            return self.leaf(value, place, names=names)
        inner = [
            (key, self.data(item, at, names=names))
            for key, item, at in data.entries(value, place, from_task=not names)
        ]
        if isinstance(value, Mapping):
            return {self.name(key) if isinstance(key, str) else key: item for key, item in inner}
        return [item for _, item in inner]


def _with_masks(value: str, spans: Iterable[Span]) -> str:
    if not (spans := sorted(spans)):
        return value
    parts: list[str] = []
    done = 0
    for start, end in spans:
        if start >= done:
            parts += value[done:start], MASK
        done = max(done, end)
    return "".join([*parts, value[done:]])


def _encodable(value: str) -> str:
    """No UTF-8 file or database can hold a lone surrogate."""
    return value if value.isascii() else value.encode(errors="backslashreplace").decode()
