"""Applies the two rules to plain data: arguments, configs, rows and answers."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pacenote._core.masking import keys, text
from pacenote._core.masking.keys import Secrecy
from pacenote._core.masking.text import Ordinary

_PAIRED = ("params", "data", "headers")
_REFERENCE = "$resource"
_SMALLEST_PIN = 1000


class Place(NamedTuple):
    """Where a value stands: under which key, and what that key and those above it say."""

    key: str = ""
    secrecy: Secrecy = Secrecy.NONE


_AFTER_OPTION = Place("password", Secrecy.PASSWORD)


def place_at(path: Iterable[Any]) -> Place:
    place = Place()
    for step in path:
        place = below(place, step) if isinstance(step, str) else _of_item(place, step)
    return place


@functools.lru_cache(4096)
def below(place: Place, key: str, *, written: bool = True) -> Place:
    """The place of a key in the dict at ``place``.

    :param written: the data is the task's own. A server's ``token`` also lists roles and regions.
    """
    if place.key == _REFERENCE:
        return Place()  # this key names a resource type, whose spec says only where a secret is
    if key == _REFERENCE:
        return Place(key)
    if place.key == "cookies":
        return Place(key, keys.secrecy_of_cookie(key))
    secrecy = keys.secrecy_in_query(key) if place.key == "params" else keys.secrecy_of(key)
    if place.secrecy and (key in ("key", "value") or (place.key, key) == ("token", "id")):
        secrecy = place.secrecy
    elif written and place.secrecy >= Secrecy.TOKEN and not keys.is_describing_key(key):
        secrecy = max(secrecy, Secrecy.TOKEN)
    return Place(key, secrecy if written else keys.doubted(secrecy, key))


def entries(container: Any, place: Place, *, written: bool) -> Iterator[tuple[Any, Any, Place]]:
    """The key or position, the value and the place of each thing in a dict or a list."""
    if isinstance(container, Mapping):
        # As Kubernetes lists variables, and a HAR file headers.
        name = container.get("name", container.get("key")) if "value" in container else None
        for key, item in list(container.items()):
            inner = below(place, str(key), written=written)
            if key == "value" and isinstance(name, str) and isinstance(item, str):
                named = below(Place(place.key), name, written=written)
                inner = Place(key, max(inner.secrecy, named.secrecy))
            yield key, item, inner
    elif place.key in _PAIRED and [type(item) for item in container[:3]] == [str, str]:
        yield 0, container[0], place
        yield 1, container[1], below(place, container[0], written=written)
    elif not place.secrecy and _is_command(container):
        yield from _arguments(container, place, written=written)
    else:
        for position, item in enumerate(container):
            yield position, item, _of_item(place, position)


def leaves(value: Any, place: Place, *, written: bool) -> Iterator[tuple[Any, Place]]:
    """All that is no dict or list, however deep it lies, and though the data may hold itself."""
    pending = [(value, place)]
    seen = set()
    while pending:
        value, place = pending.pop()
        if not isinstance(value, dict | list | tuple):
            yield value, place
        elif (id(value), place) not in seen:
            seen.add((id(value), place))
            pending += [(item, at) for _, item, at in entries(value, place, written=written)]
            if place.key == "auth" and not isinstance(value, dict) and len(value) == 2:
                yield text.as_basic(f"{value[0]}:{value[1]}"), Place("auth", Secrecy.PASSWORD)
            elif not isinstance(value, dict) and _is_command(value):
                line = " ".join(map(str, value))
                for start, end in text.after_short_options(line):
                    yield line[start:end], _AFTER_OPTION


def is_secret(leaf: Any, place: Place) -> bool:
    """Whether the key makes a secret of all of this value."""
    if isinstance(leaf, str):
        return keys.is_secret(leaf, place.secrecy)
    # A password of digits, which YAML reads as a number.
    return place.secrecy is Secrecy.PASSWORD and type(leaf) is int and leaf >= _SMALLEST_PIN


def secrets_of(
    leaf: Any, place: Place, ordinary: Ordinary, *, written: bool, guesses: bool = True
) -> Iterator[str]:
    """The value if it is a secret, and those within it."""
    if type(leaf) is bytes and place.secrecy:
        leaf = leaf.decode(errors="replace")
    if not isinstance(leaf, str | int) or (place.key, str(leaf)) in ordinary:
        return
    if isinstance(leaf, str) and place.key.lower().endswith("cookie") and "=" in leaf.rstrip("="):
        yield from (leaf[start:end] for start, end in text.cookies_in(leaf, guesses=guesses)[0])
    elif is_secret(leaf, place) and (guesses or keys.is_sure(str(leaf), *place)):
        yield str(leaf)
    if isinstance(leaf, str) and not leaf.isalnum():
        yield from text.secrets_in(leaf, ordinary, written=written, guesses=guesses)


def _is_command(items: Any) -> bool:
    return any(type(item) is str and item[:1] == "-" for item in items) and all(
        isinstance(item, str | int | float) for item in items
    )


def _arguments(command: Any, place: Place, *, written: bool) -> Iterator[tuple[int, Any, Place]]:
    """An option is the key of the argument after it."""
    words = list(map(str, command))
    secret_ends = {end for _, end in text.after_short_options(" ".join(words))}
    option, end = "", -1
    for position, word in enumerate(words):
        end += 1 + len(word)
        at = _AFTER_OPTION if end in secret_ends and " " not in word else place
        if keys.secrecy_of(option) and not (word.startswith("-") or text.stands_for_one(word)):
            at = below(place, option, written=written)
        yield position, command[position], at
        option = word if word.startswith("--") and "=" not in word else ""


def _of_item(place: Place, position: int) -> Place:
    if place.key == "auth":  # a user name and a password
        return Place("password", Secrecy.PASSWORD) if position else Place("username")
    return place
