"""Replaces the ids in a URL's path, so that requests for like things get one name."""

import functools
import re
from urllib.parse import unquote

ID = "{id}"

_ORIGIN = re.compile(r"[^/]*//[^/]*")
_QUERY = re.compile(r"\?.*")
_COMMON_ID = re.compile(r"/(?:[0-9a-f]{8}(?:[0-9a-f]*+|-[0-9a-f-]*+)|[0-9]++)(?![^/\n])")

_ENDING = re.compile(r"(?:\.tar)?\.(?:[a-z]{1,5}|[a-z]{1,3}[0-9]|m3u8|woff2)$|:[a-zA-Z]{3,24}$")
"""A file's extension, or a verb as in ``/jobs/17:cancel``."""
_WORD_WITH_DIGITS = re.compile(
    r"[vV][0-9]{1,3}(?:[._-][0-9]{1,3})*(?:(?:alpha|beta|rc|p)[0-9]{0,2})*|[0-9]\.[0-9]{1,2}"
    r"|(?i:sha-?(?:1|256|384|512)|x509|utf-8|pkcs-?[0-9]{1,2})"
)
_SIGN_OF_ID = re.compile(
    r"""
    ^[-+]?[0-9][0-9.,:_+-]*$                       # a number, a date or an IPv4 address
    | [0-9]{3} | [-_:=(][0-9]+\)?$                 # order12345, user-7, Orders(7)
    | (?<![^\W_])[0-9a-fA-F]{8,}(?![^\W_])         # in a UUID, AUTH_..., or a random name of ours
    | (?=[^\W_]{8})[^\W_]*[0-9][a-zA-Z]+[0-9]      # letters and digits in turn
    | (?=[^\W_]{16})[^\W_]*[0-9](?:[a-z]|[A-Z]{2}) # a digit within a long word
    | [^@]@[^@]+\.                                 # an e-mail address
    | ^[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]+$    # a MAC or an IPv6 address
    """,
    re.VERBOSE,
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_WORD = re.compile(r"(?=.*[aeiouyAEIOU])(?!.*[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ]{4}).[a-z]+")
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-xz]{7}|[B-DF-HJ-NP-TV-XZ]{8}")
_LONGEST_WORDS = 64
_SHORTEST_RANDOM = 8
_LETTERS_IN_A_WORD = 2.7
"""Random text changes its case after two letters on average, and camelCase after four."""


def path_of(url: str) -> str:
    origin = _ORIGIN.match(url)
    return url[origin.end() if origin else 0 :].partition("?")[0].partition("#")[0] or "/"


def folded(path: str) -> str:
    return "/".join(map(_folded_segment, path.split("/")))


def without_common_ids(lines: list[str]) -> list[str]:
    """Lines that end in a URL, without their queries, numbers, UUIDs and hashes.

    It changes nothing that ``folded`` would keep. Done for many URLs at once, it is several times
    quicker, and leaves few distinct ones to look at closely.
    """
    text = "\n".join(lines)
    if text.count("\n") >= len(lines):
        return lines
    return _COMMON_ID.sub(f"/{ID}", _QUERY.sub("", text)).split("\n")


@functools.lru_cache(1024)
def _folded_segment(segment: str) -> str:
    segment = segment.partition(";")[0]  # such as ";jsessionid=..."
    ending = _ENDING.search(segment)
    stem = segment[: ending.start()] if ending else segment
    if _WORD_WITH_DIGITS.fullmatch(stem):
        return segment
    text = unquote(stem)
    if "@" in text[1:]:  # the end of an address is no extension
        return ID if _SIGN_OF_ID.search(unquote(segment)) else segment
    if len(text) > _LONGEST_WORDS or _SIGN_OF_ID.search(text) or _looks_random(text):
        return ID + segment[len(stem) :]
    return segment


def _looks_random(text: str) -> bool:
    if len(text) < _SHORTEST_RANDOM:
        return False
    if _CONSONANTS.search(text):
        return True
    pieces = _PIECE.findall(text)
    if len(pieces) < 4 or text in (text.lower(), text.upper()):
        return False
    letters, in_words = sum(map(len, pieces)), sum(map(len, filter(_WORD.fullmatch, pieces)))
    short_pieces = letters < _LETTERS_IN_A_WORD * len(pieces)
    return in_words < letters * (0.8 if short_pieces else 0.5)
