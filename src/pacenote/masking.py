"""Keeps secrets out of everything that is printed or stored."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, quote_plus, unquote

import msgspec

__all__ = ["MASK", "collect", "mask", "mask_data", "on_failure", "register"]

MASK = "***"

_SECRET_KEY = re.compile(
    r"(passw(or)?d|passphrase|token|secret|authorization|cookie|(api|access|secret|private).?key)s?$",
    re.IGNORECASE,
)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]+(?=@)")
_WORD = re.compile(r"\w+")
# A shorter secret may occur by chance inside a name, an id or a figure.
_UNMISTAKABLE_LENGTH = 12
# Each user of a large run has a token. Past this many, secrets are looked up by their longest
# word, so that masking a message costs the same however many there are.
_SEARCHED_ONE_BY_ONE = 200

_registered: dict[str, None] = {}
_searched: list[str] = []
_by_word: dict[str, list[str]] = {}


def register(*secrets: str) -> None:
    """Mask these values wherever this process, or a worker that it starts, reports text."""
    for secret in secrets:
        if secret in _registered or not secret.strip():
            continue
        _registered[secret] = None
        for spelling in _spellings(secret):
            word = max(_WORD.findall(spelling), key=len, default="")
            if word and len(_searched) >= _SEARCHED_ONE_BY_ONE:
                _by_word.setdefault(word, []).append(spelling)
            else:
                _searched.append(spelling)


@contextmanager
def on_failure(*secrets: str) -> Iterator[None]:
    """Register values only if the block raises: for those that each iteration makes anew."""
    try:
        yield
    except BaseException:
        register(*secrets)
        raise


def known() -> tuple[str, ...]:
    return tuple(_registered)


@functools.lru_cache(4096)
def is_secret_key(key: object) -> bool:
    return isinstance(key, str) and _SECRET_KEY.search(key) is not None


def collect(value: Any) -> None:
    """Register the text in ``value`` that stands under a key like ``password``, or in a URL."""
    pending: list[tuple[Any, Any]] = [(value, None)]
    seen = set()
    while pending:
        value, under = pending.pop()
        if isinstance(value, str):
            if is_secret_key(under):
                register(value)
            for credentials in _URL_CREDENTIALS.findall(value) if "@" in value else ():
                password = credentials.partition(":")[2] or credentials
                register(password, unquote(password))
        elif isinstance(value, dict | list | tuple) and (id(value), under) not in seen:
            seen.add((id(value), under))
            pending += [(item, key) for _, item, key in _entries(value, under)]


def mask(text: str) -> str:
    """Free text, such as an error's message, without the secrets that it repeats."""
    if not text.isascii():  # no UTF-8 file or database can hold a lone surrogate
        text = text.encode(errors="backslashreplace").decode()
    found = [secret for secret in _searched if secret in text]
    if _by_word:
        found += {secret for word in _WORD.findall(text) for secret in _by_word.get(word, ())}
    for secret in sorted(found, key=len, reverse=True):
        if len(secret) >= _UNMISTAKABLE_LENGTH:
            text = text.replace(secret, MASK)
        else:
            text = re.sub(rf"(?<!\w)(?<!\w[-.]){re.escape(secret)}(?![-.]?\w)", MASK, text)
    return _URL_CREDENTIALS.sub(MASK, text) if "@" in text else text


def mask_data(value: Any, under: Any = None) -> Any:
    """A copy of arguments or a config that is safe to store. Keys and numbers are kept.

    :param under: the key that ``value`` stands under
    """
    if isinstance(value, str):
        return MASK if value and is_secret_key(under) else mask(value)
    if not isinstance(value, Mapping | list | tuple):
        return value
    masked = {key: mask_data(item, name) for key, item, name in _entries(value, under)}
    return masked if isinstance(value, Mapping) else list(masked.values())


def mask_json(data: bytes) -> bytes:
    """JSON text with the secrets in its strings masked."""
    text = data.decode()
    if mask(text) == text:
        return data
    return msgspec.json.encode(mask_data(msgspec.json.decode(data)))


def _entries(container: Any, under: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each key and value of what stands ``under`` a key, and the key that decides its secrecy."""
    if not isinstance(container, Mapping):
        for position, item in enumerate(container):
            # "auth" is a user name and a password.
            yield position, item, "password" if under == "auth" and position else under
    elif under == "$resource":
        # These keys name resource types. The spec of a secret says only where it is kept.
        yield from ((key, item, None) for key, item in container.items())
    else:
        for key, item in container.items():
            yield key, item, "cookie" if under == "cookies" and isinstance(item, str) else key


def _spellings(secret: str) -> set[str]:
    """How a message may repeat it: escaped by Python, JSON or a URL, or without its scheme."""
    scheme, _, rest = secret.partition(" ")
    bare = rest if scheme.lower() in ("bearer", "basic", "token") else ""
    in_urls = (escape(secret, safe="", errors="replace") for escape in (quote, quote_plus))
    return {
        secret,
        secret.strip(),
        bare,
        repr(secret)[1:-1],
        json.dumps(secret)[1:-1],
        *in_urls,
    } - {""}
