"""Keeps secrets out of everything that is printed or stored."""

import base64
import functools
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, quote_plus, unquote

import msgspec

__all__ = [
    "MASK",
    "collect",
    "holds_secret",
    "mask",
    "mask_data",
    "mask_name",
    "on_failure",
    "register",
]

MASK = "***"

_PASSWORD = r"passw(?:or)?d|passphrase|adminpass|(?<![a-z])(?:pass|pwd)"
_SECRET = rf"(?:{_PASSWORD}|token|secret|authorization|cookie|(?:api|access|private|secret).?key)"
_SECRET_KEY = re.compile(rf"{_SECRET}(?:s|\d|.?value)?$", re.IGNORECASE)
_PASSWORD_KEY = re.compile(rf"(?:{_PASSWORD})$", re.IGNORECASE)
_NAME_KEY = re.compile(r"(?:^|[-_])(?:(?:uu)?id|name|ref)s?$|^username$")
# Inside a dict of secrets, these say where one is kept or whose it is.
_DESCRIBING = frozenset(("env", "file", "path", "column", "order", "regex", "type", "user"))
_PAIRED = ("params", "data", "headers")

_URL_CREDENTIALS = re.compile(r"""(?<=://)[^/\s@]+(?:@[^/\s@?#"']+)*(?=@)""")
_IN_QUERY = re.compile(
    rf"""([?&][\w.-]{{0,40}}?(?:{_SECRET}|signature|(?<![a-z])sig)=)([^&#\s"'<>\\]+)""",
    re.IGNORECASE,
)
# A form, a command line, a header or JSON, written as one text.
_IN_TEXT = re.compile(
    rf"""(?:{_SECRET}(?:=|["']:\s*)|(?<!\S)--[\w-]{{0,40}}?{_SECRET}\s+(?!-)"""
    rf"""|(?:-token|-key|authorization):\s*(?:(?:bearer|basic|token)\s+)?)"""
    r"""(?:"([^"]+)"|'([^']+)'|([^\s&;,"'{\[]+))""",
    re.IGNORECASE,
)
_KEYWORDS = frozenset(("null", "true", "false", "None", "True", "False"))
_SECRET_WORD = re.compile("pass|pwd|token|secret|auth|cookie|key")
"""A quick test for text that may have a secret key."""
_WORD = re.compile(r"\w+")
# A shorter secret may occur by chance inside another word.
_UNMISTAKABLE_LENGTH = 12
_ANY_NAME_LENGTH = 7
_COULD_BE_A_NAME = re.compile(
    rf".{{,{_ANY_NAME_LENGTH}}}|[A-Za-z_. -]{{,23}}|[\d.]{{,15}}", re.DOTALL
)
_COULD_BE_ANY_FIGURE = re.compile(r"[\d.]{,3}")
# Each user of a large run has a token. Past this many, secrets are looked up by their longest
# word, so that masking a message costs the same however many there are.
_SEARCHED_ONE_BY_ONE = 200

_registered: dict[str, None] = {}
_searched: list[str] = []
_by_word: dict[str, list[str]] = {}


def register(*secrets: str) -> None:
    """Mask these values wherever this process, or a worker that it starts, reports text."""
    for secret in secrets:
        if secret in _registered or not secret.strip() or secret == MASK:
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
    """Register what stands in ``value`` under a key like ``password``, also within its texts."""
    pending: list[tuple[Any, Any]] = [(value, None)]
    seen = set()
    while pending:
        value, under = pending.pop()
        if isinstance(value, str):
            if is_secret_key(under):
                register(value)
            if "=" in value or ":" in value or "--" in value:
                register(*_within(value, under in ("cookie", "Cookie")))
        elif isinstance(value, dict | list | tuple) and (id(value), under) not in seen:
            seen.add((id(value), under))
            pending += [(item, key) for _, item, key in _entries(value, under)]
            if under == "auth" and not isinstance(value, dict):
                register(_as_basic(":".join(map(str, value))))
        elif _is_pin(value, under):
            register(str(value))


def collect_variables(environ: Mapping[str, str]) -> None:
    """Register the secrets among environment variables, which any plugin may read and repeat."""
    # A short value is a switch, and a path says only where the secret is kept.
    collect({name: text for name, text in environ.items() if len(text) >= 8 and text[0] != "/"})


def mask(text: str) -> str:
    """Free text, such as an error's message, without the secrets that it repeats."""
    text = _encodable(text)
    for secret in _found(text):
        escaped = re.escape(secret)
        if len(secret) >= _UNMISTAKABLE_LENGTH or not _COULD_BE_A_NAME.fullmatch(secret):
            text = text.replace(secret, MASK)
        elif _COULD_BE_ANY_FIGURE.fullmatch(secret):
            text = re.sub(rf"(?i)({_SECRET}\W{{1,4}}){escaped}(?![-.]?\w)", rf"\1{MASK}", text)
        else:
            text = re.sub(rf"(?<!\w)(?<!\w[-.]){escaped}(?![-.]?\w)", MASK, text)
    return _without_url_secrets(text)


def mask_name(name: str) -> str:
    """A name or an id, without those secrets that it cannot hold by chance.

    It stays as it is when the password is ``admin`` or ``1``.
    """
    name = _encodable(name)
    for secret in _found(name) if len(name) > _ANY_NAME_LENGTH else ():
        if not _COULD_BE_A_NAME.fullmatch(secret):
            name = name.replace(secret, MASK)
    return _without_url_secrets(name)


def mask_data(value: Any, under: Any = None, *, names: bool = False) -> Any:
    """A copy of arguments or a config that is safe to store. Names and figures are kept.

    :param under: the key that ``value`` stands under
    :param names: take all of its texts for names
    """
    if isinstance(value, str):
        if value and is_secret_key(under):
            return MASK
        return mask_name(value) if names or _is_name_key(under) else mask(value)
    if isinstance(value, Mapping):
        return {
            mask_name(key) if isinstance(key, str) else key: mask_data(item, name, names=names)
            for key, item, name in _entries(value, under)
        }
    if isinstance(value, list | tuple):
        return [mask_data(item, name, names=names) for _, item, name in _entries(value, under)]
    return MASK if _is_pin(value, under) else value


def holds_secret(value: Any, under: Any = None) -> bool:
    """Whether plain data holds a secret. The name or the id of one is none."""
    if isinstance(value, str):
        if is_secret_key(under) and _PASSWORD_KEY.search(under):
            return bool(value)
        if is_secret_key(under) and not _COULD_BE_A_NAME.fullmatch(value):
            return True
        in_urls = any(":" in each for each in _URL_CREDENTIALS.findall(value))
        known = any(not _COULD_BE_A_NAME.fullmatch(secret) for secret in _found(value))
        return in_urls or known or _IN_QUERY.search(value) is not None
    if isinstance(value, Mapping | list | tuple):
        return any(holds_secret(item, key) for _, item, key in _entries(value, under))
    return _is_pin(value, under)


def mask_json(data: bytes) -> bytes:
    """JSON text with the secrets in its strings masked."""
    text = data.decode()
    if _found(text) or _SECRET_WORD.search(text.lower()) or _without_url_secrets(text) != text:
        return msgspec.json.encode(mask_data(msgspec.json.decode(data)))
    return data


def _encodable(text: str) -> str:
    """No UTF-8 file or database can hold a lone surrogate."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _found(text: str) -> list[str]:
    """The registered secrets that ``text`` holds, longest first."""
    found = [secret for secret in _searched if secret in text]
    if _by_word:
        near = {secret for word in _WORD.findall(text) for secret in _by_word.get(word, ())}
        found += [secret for secret in near if secret in text]
    return sorted(found, key=len, reverse=True)


def _without_url_secrets(text: str) -> str:
    if "@" in text:
        text = _URL_CREDENTIALS.sub(MASK, text)
    return _IN_QUERY.sub(rf"\1{MASK}", text) if "=" in text else text


def _within(text: str, is_cookie: bool) -> Iterator[str]:
    """The secrets that a text labels as such."""
    for credentials in _URL_CREDENTIALS.findall(text) if "@" in text else ():
        password = credentials.partition(":")[2] or credentials
        yield from (password, unquote(password), _as_basic(unquote(credentials)))
    if _SECRET_WORD.search(lower := text.lower()) or "sig" in lower:
        for _, written in _IN_QUERY.findall(text):
            yield from (written, unquote(written))
        # Scripts and templates also say "password: null" and "token=$1".
        labelled = ("".join(groups) for groups in _IN_TEXT.findall(text))
        yield from (each for each in labelled if each[0] != "$" and each not in _KEYWORDS)
    if is_cookie:
        yield from re.findall(r"=([^;\s]{8,})", text)


def _as_basic(credentials: str) -> str:
    """What an Authorization header makes of them, which a server's answer may repeat."""
    return base64.b64encode(credentials.encode(errors="replace")).decode()


def _is_pin(value: Any, under: Any) -> bool:
    """A password of digits, which YAML reads as a number."""
    return type(value) is int and value >= 1000 and bool(_PASSWORD_KEY.search(str(under)))


@functools.lru_cache(4096)
def _is_name_key(key: object) -> bool:
    return isinstance(key, str) and _NAME_KEY.search(key) is not None


def _entries(container: Any, under: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each key and value of what stands ``under`` a key, and the key that decides its secrecy."""
    if not isinstance(container, Mapping):
        for position, item in enumerate(container):
            if under == "auth":  # a user name and a password
                yield position, item, "password" if position else None
            elif under in _PAIRED and _is_secret_pair(item):
                yield position, item, "auth"
            else:
                yield position, item, under
        return
    inherited = is_secret_key(under)
    for key, item in list(container.items()):
        if under == "$resource":
            # These keys name resource types. The spec of a secret says only where it is kept.
            yield key, item, None
        elif under == "cookies" or (inherited and _holds_the_secret(key, under)):
            yield key, item, key if key == "$resource" else "secret"
        else:
            yield key, item, key


def _is_secret_pair(item: Any) -> bool:
    return (
        isinstance(item, list | tuple)
        and len(item) == 2
        and all(isinstance(each, str) for each in item)
        and is_secret_key(item[0])
    )


def _holds_the_secret(key: Any, under: str) -> bool:
    return (key, under) == ("id", "token") or not (key in _DESCRIBING or _is_name_key(key))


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
        repr(secret.encode(errors="replace"))[2:-1],
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        *in_urls,
    } - {""}
