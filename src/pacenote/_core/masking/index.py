"""Finds any number of known secrets in a text."""

import re
from collections.abc import Iterator

from pacenote._core.masking import keys
from pacenote._core.masking.text import Span

_PREFIX_LENGTH = 4
_SEARCHED_ONE_BY_ONE = 100
"""With more secrets than this, it is quicker to look up each position of the text."""
_UNMISTAKABLE_LENGTH = 12
"""A shorter word may occur by chance inside another."""
_ANY_FIGURE = re.compile(r"[\d.]{,3}")
_BEGINS_WORD = re.compile(r"(?<!\w)(?<!\w[-.])")
_ENDS_WORD = re.compile(r"(?![-.]?\w)")
_LABEL_BEFORE = re.compile(r"([\w-]+)\W{1,4}\Z")


class UnsureSecret(str):
    """A value that may be a secret. It is masked in messages, but the ledger accepts it."""

    __slots__ = ()


class SecretIndex:
    """Any thread may add to it while others search."""

    def __init__(self) -> None:
        self.secrets: dict[str, str | None] = {}
        """Each with the key that it was found under, or None if it has any other reason too."""
        self.unsure: set[str] = set()
        """Those of them that were only ever added as an ``UnsureSecret``."""
        self._lengths: dict[str, set[int]] = {}
        self._short: set[str] = set()

    def add(self, secret: str, key: str | None = None) -> None:
        if not isinstance(secret, UnsureSecret):
            self.unsure.discard(secret)
        elif (secret := str(secret)) not in self.secrets:
            self.unsure.add(secret)
        if len(secret) < _PREFIX_LENGTH:
            self._short.add(secret)
        else:
            self._lengths.setdefault(secret[:_PREFIX_LENGTH], set()).add(len(secret))
        if self.secrets.setdefault(secret, key) != key:
            self.secrets[secret] = None

    def is_settled(self, secret: str) -> bool:
        """Whether it is here for sure, and cannot be retracted."""
        return self.secrets.get(secret, "") is None and secret not in self.unsure

    def retract(self, secret: str, key: str) -> None:
        """Forget a value that only this key made a secret of."""
        if self.secrets.get(secret) == key:
            self.secrets.pop(secret, None)
            self._short.discard(secret)

    def __iter__(self) -> Iterator[str]:
        return (UnsureSecret(each) if each in self.unsure else each for each in tuple(self.secrets))

    def spans_in(self, text: str, *, words: bool, unsure: bool = True) -> Iterator[Span]:
        """:param words: include those secrets that the text may hold by chance"""
        for start, secret in self._occurrences(text):
            if not unsure and secret in self.unsure:
                continue
            end = start + len(secret)
            if not keys.could_be_a_word(secret) or (words and _cannot_be_chance(text, start, end)):
                yield start, end

    def _occurrences(self, text: str) -> Iterator[tuple[int, str]]:
        secrets, lengths = self.secrets, self._lengths
        few = len(secrets) <= _SEARCHED_ONE_BY_ONE
        for secret in filter(text.__contains__, tuple(secrets if few else self._short)):
            start = text.find(secret)
            while start >= 0:
                yield start, secret
                start = text.find(secret, start + len(secret))
        if not few:
            for start in [
                at for at in range(len(text)) if text[at : at + _PREFIX_LENGTH] in lengths
            ]:
                for length in tuple(lengths[text[start : start + _PREFIX_LENGTH]]):
                    if (secret := text[start : start + length]) in secrets:
                        yield start, secret


def _cannot_be_chance(text: str, start: int, end: int) -> bool:
    if end - start >= _UNMISTAKABLE_LENGTH:
        return True
    if not (_BEGINS_WORD.match(text, start) and _ENDS_WORD.match(text, end)):
        return False
    if not _ANY_FIGURE.fullmatch(text, start, end):
        return True
    label = _LABEL_BEFORE.search(text, max(start - 30, 0), start)
    return label is not None and bool(keys.secrecy_of(label[1]))
