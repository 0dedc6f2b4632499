"""Keeps secrets out of everything that is printed or stored."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

import msgspec

__all__ = ["MASK", "collect", "mask", "mask_data", "register"]

MASK = "***"

_SECRET_KEY = re.compile(
    r"(passw(or)?d|passphrase|token|secret|authorization|cookie|(api|access|secret|private).?key)s?$",
    re.IGNORECASE,
)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]+(?=@)")
# A shorter secret may occur by chance inside a name, an id or a figure.
_UNMISTAKABLE_LENGTH = 12

_secrets: set[str] = set()


def register(*secrets: str) -> None:
    """Mask these values wherever this process, or a worker that it starts, reports text."""
    _secrets.update(secret for secret in secrets if secret)


def known() -> frozenset[str]:
    return frozenset(_secrets)


def is_secret_key(key: object) -> bool:
    return isinstance(key, str) and _SECRET_KEY.search(key) is not None


def collect(value: Any, *, secret: bool = False) -> None:
    """Register the text in ``value`` that stands under a key like ``password``, or in a URL."""
    if isinstance(value, str):
        if secret:
            register(value)
        for credentials in _URL_CREDENTIALS.findall(value):
            password = credentials.partition(":")[2] or credentials
            register(password, unquote(password))
    elif isinstance(value, Mapping):
        for key, item in value.items():
            collect(item, secret=is_secret_key(key))
            if key == "auth" and isinstance(item, list | tuple):
                collect(item[1:], secret=True)  # [user name, password]
    elif isinstance(value, list | tuple):
        for item in value:
            collect(item, secret=secret)


def mask(text: str) -> str:
    """Free text, such as an error's message, without the secrets that it repeats."""
    if not text.isascii():  # no UTF-8 file or database can hold a lone surrogate
        text = text.encode(errors="backslashreplace").decode()
    found: Iterable[str] = [secret for secret in tuple(_secrets) if secret in text]
    for secret in sorted(found, key=len, reverse=True):
        if len(secret) >= _UNMISTAKABLE_LENGTH:
            text = text.replace(secret, MASK)
        else:
            text = re.sub(rf"(?<!\w)(?<!\w[-.]){re.escape(secret)}(?![-.]?\w)", MASK, text)
    return _URL_CREDENTIALS.sub(MASK, text) if "@" in text else text


def _mask_entry(key: object, item: Any) -> Any:
    if key == "auth" and isinstance(item, list | tuple):
        return mask_data(item[:1]) + mask_data(item[1:], secret=True)
    if key == "cookies" and isinstance(item, Mapping):
        return {name: mask_data(text, secret=True) for name, text in item.items()}
    return mask_data(item, secret=is_secret_key(key))


def mask_data(value: Any, *, secret: bool = False) -> Any:
    """A copy of arguments or a config that is safe to store. Keys and numbers are kept."""
    if isinstance(value, str):
        return MASK if secret and value else mask(value)
    if isinstance(value, Mapping):
        return {key: _mask_entry(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_data(item, secret=secret) for item in value]
    return value


def mask_json(data: bytes) -> bytes:
    """JSON text with the secrets in its strings masked."""
    if not _secrets and b"://" not in data:
        return data
    return msgspec.json.encode(mask_data(msgspec.json.decode(data)))
