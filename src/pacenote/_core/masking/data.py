"""Applies the rules about key names and about text to plain data, such as a config or a row."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pacenote._core.masking import keys, text
from pacenote._core.masking.keys import Level
from pacenote._core.masking.text import NotSecret

_GIVEN_AS_PAIRS = ("params", "data", "headers")
_REFERENCE = "$resource"
_SMALLEST_PIN = 1000


class KeyPlace(NamedTuple):
    """Where a value stands: under which key, and what that key and those above it say."""

    key: str = ""
    secrecy: Level = Level.NONE


_AFTER_OPTION = KeyPlace("password", Level.PASSWORD)


def place_at(path: Iterable[Any]) -> KeyPlace:
    place = KeyPlace()
    for step in path:
        place = below(place, step) if isinstance(step, str) else _of_item(place, step)
    return place


@functools.lru_cache(4096)
def below(place: KeyPlace, key: str, *, from_task: bool = True) -> KeyPlace:
    """The place of a key in the dict at ``place``.

    :param from_task: the data is the task's own. A server's ``token`` also lists roles and regions.
    """
    if place.key == _REFERENCE:
        return KeyPlace()  # this key names a resource type, whose spec says only where a secret is
    if key == _REFERENCE:
        return KeyPlace(key)
    if place.key == "cookies":
        return KeyPlace(key, keys.secrecy_of_cookie(key))
    secrecy = keys.secrecy_in_query(key) if place.key == "params" else keys.secrecy_of(key)
    if place.secrecy and (key in ("key", "value") or (place.key, key) == ("token", "id")):
        secrecy = place.secrecy
    elif from_task and place.secrecy >= Level.TOKEN and not keys.is_describing_key(key):
        secrecy = max(secrecy, Level.TOKEN)
    return KeyPlace(key, secrecy if from_task else keys.outside_a_task(secrecy, key))


def entries(
    container: Any, place: KeyPlace, *, from_task: bool
) -> Iterator[tuple[Any, Any, KeyPlace]]:
    """The key or position, the value and the place of each thing in a dict or a list."""
    if isinstance(container, Mapping):
        # As Kubernetes lists variables, and a HAR file headers.
        name = container.get("name", container.get("key")) if "value" in container else None
        for key, item in list(container.items()):
            inner = below(place, str(key), from_task=from_task)
            if key == "value" and isinstance(name, str) and isinstance(item, str):
                named = below(KeyPlace(place.key), name, from_task=from_task)
                inner = KeyPlace(key, max(inner.secrecy, named.secrecy))
            yield key, item, inner
    elif place.key in _GIVEN_AS_PAIRS and [type(item) for item in container[:3]] == [str, str]:
        yield 0, container[0], place
        yield 1, container[1], below(place, container[0], from_task=from_task)
    elif not place.secrecy and _is_command(container):
        yield from _arguments(container, place, from_task=from_task)
    else:
        for position, item in enumerate(container):
            yield position, item, _of_item(place, position)


def leaves(value: Any, place: KeyPlace, *, from_task: bool) -> Iterator[tuple[Any, KeyPlace]]:
    """All that is no dict or list, however deep it lies, and though the data may hold itself."""
    pending = [(value, place)]
    seen = set()
    while pending:
        value, place = pending.pop()
        if not isinstance(value, dict | list | tuple):
            yield value, place
        elif (id(value), place) not in seen:
            seen.add((id(value), place))
            pending += [(item, at) for _, item, at in entries(value, place, from_task=from_task)]
            if place.key == "auth" and not isinstance(value, dict) and len(value) == 2:
                yield text.as_basic(f"{value[0]}:{value[1]}"), KeyPlace("auth", Level.PASSWORD)
            elif not isinstance(value, dict) and _is_command(value):
                line = " ".join(map(str, value))
                for start, end in text.after_short_options(line):
                    yield line[start:end], _AFTER_OPTION


def is_secret(leaf: Any, place: KeyPlace) -> bool:
    """Whether the key makes a secret of all of this value."""
    if isinstance(leaf, str):
        return keys.is_secret(leaf, place.secrecy)
    # A password of digits, which YAML reads as a number.
    return place.secrecy is Level.PASSWORD and type(leaf) is int and leaf >= _SMALLEST_PIN


def secrets_of(
    leaf: Any, place: KeyPlace, not_secret: NotSecret, *, from_task: bool, unsure: bool = True
) -> Iterator[str]:
    """The value if it is a secret, and those within it."""
    if type(leaf) is bytes and place.secrecy:
        leaf = leaf.decode(errors="replace")
    if not isinstance(leaf, str | int) or (place.key, str(leaf)) in not_secret:
        return
    if isinstance(leaf, str) and place.key.lower().endswith("cookie") and "=" in leaf.rstrip("="):
        yield from (leaf[start:end] for start, end in text.cookies_in(leaf, unsure=unsure)[0])
    elif is_secret(leaf, place) and (unsure or keys.is_sure(str(leaf), *place)):
        yield str(leaf)
    if isinstance(leaf, str) and not leaf.isalnum():
        yield from text.secrets_in(leaf, not_secret, from_task=from_task, unsure=unsure)


def _is_command(items: Any) -> bool:
    return any(type(item) is str and item[:1] == "-" for item in items) and all(
        isinstance(item, str | int | float) for item in items
    )


def _arguments(
    command: Any, place: KeyPlace, *, from_task: bool
) -> Iterator[tuple[int, Any, KeyPlace]]:
    """An option is the key of the argument after it."""
    words = list(map(str, command))
    secret_ends = {end for _, end in text.after_short_options(" ".join(words))}
    option, end = "", -1
    for position, word in enumerate(words):
        end += 1 + len(word)
        at = _AFTER_OPTION if end in secret_ends and " " not in word else place
        if keys.secrecy_of(option) and not (word.startswith("-") or text.is_placeholder(word)):
            at = below(place, option, from_task=from_task)
        yield position, command[position], at
        option = word if word.startswith("--") and "=" not in word else ""


def _of_item(place: KeyPlace, position: int) -> KeyPlace:
    if place.key == "auth":  # a user name and a password
        return KeyPlace("password", Level.PASSWORD) if position else KeyPlace("username")
    return place
