"""Keeps secrets out of everything that is printed or stored.

Plugins need only ``register``. Each function acts on the redactor of the run that calls it.
"""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pacenote._core.masking import data, keys, redactor
from pacenote._core.masking.exits import MASK, holds_secret, mask, mask_data, mask_json, mask_name
from pacenote._core.masking.index import Guess
from pacenote._core.masking.keys import is_wording
from pacenote._core.masking.redactor import Known, new_run, note, whole_process

__all__ = [
    "MASK",
    "Known",
    "adopt",
    "all_of",
    "collect",
    "collect_variables",
    "declare",
    "holds_secret",
    "is_secret_key",
    "is_wording",
    "known",
    "mask",
    "mask_data",
    "mask_json",
    "mask_name",
    "may_hold_secrets",
    "new_run",
    "note",
    "on_failure",
    "register",
    "secrets_in",
    "tend",
    "whole_process",
]

Path = Iterable[Any]

_SCHEMES = ("bearer", "basic", "token")
_TELLING_LINE = 16
_SIGNS = (*(hint.encode() + rb'[^"]{,40}+" ?:' for hint in keys.HINTS), rb'://[^"@]{,300}+@')


def register(*secrets: str) -> None:
    """Mask these values wherever this run reports text, here or in a worker that it starts."""
    for each in redactor.current():
        for secret in secrets:
            if each.lasting.secrets.get(secret, "") is None and secret not in each.lasting.guesses:
                continue
            each.room -= 1
            if each.room < 0:
                note(_forms, secret)
            else:
                for form in _forms(secret):
                    each.lasting.add(form)


@contextmanager
def on_failure(*secrets: str) -> Iterator[None]:
    """For values that each iteration makes anew, which an error in the block may repeat."""
    for secret in filter(None, secrets):
        note(_forms, str(secret))
    yield


def secrets_in(value: Any, path: Path = (), *, written: bool = True) -> Iterator[str]:
    """What stands in ``value`` under a key like ``password``, also within its texts.

    :param path: the keys that ``value`` itself stands under
    :param written: False for what a server or a plugin made, where ``token`` may be any word
    """
    return (form for form, _ in _found(value, data.place_at(path), written=written))


def collect(value: Any, path: Path = ()) -> None:
    """Register the ``secrets_in`` a value."""
    found = list(_found(value, data.place_at(path), written=True))
    for each in redactor.current():
        for secret, key in found:
            each.lasting.add(secret, key)


def collect_variables(environ: Mapping[str, str]) -> None:
    """Register the secrets among environment variables, which any plugin may read and repeat."""
    # A short value is a switch, and a path says only where the secret is kept.
    collect({name: text for name, text in environ.items() if len(text) >= 8 and text[0] != "/"})


def declare(value: Any, path: Path, *, secret: bool) -> None:
    """Settle that all of ``value`` is secret, or that none is, whatever its keys suggest."""
    for leaf, place in _declarable(value, path):
        for each in redactor.current():
            (each.declared if secret else each.ordinary).add((place.key, str(leaf)))
            if not secret:
                for guess in data.secrets_of(leaf, place, (), written=True):
                    for form in _forms(guess):
                        each.lasting.retract(form, place.key)
    if secret:
        register(*all_of(value))


def all_of(value: Any) -> Iterator[str]:
    """Each text and number in a value that is a secret as a whole."""
    return (form for leaf, _ in _declarable(value, ()) for form in _forms(str(leaf)))


def may_hold_secrets(encoded: bytes) -> bool:
    """A quick test of JSON text, for a key that may be a secret's or a URL with credentials."""
    lowered = encoded.lower()
    return any(re.search(sign, lowered) for sign in _SIGNS)


def is_secret_key(*path: Any) -> bool:
    """Whether a value under this key, or at the end of these, may be a secret."""
    return bool(data.place_at(path).secrecy)


def known() -> Known:
    """All that a worker must know. What contexts have noted so far stays for good, here too."""
    for each in redactor.current():
        for secret in each.recent.index():
            each.lasting.add(secret)
    everyone = redactor.consulted()
    secrets = [secret for each in everyone for secret in each.lasting]
    return Known(
        tuple(secret for secret in secrets if not isinstance(secret, Guess)),
        tuple(pair for each in everyone for pair in tuple(each.declared)),
        tuple(pair for each in everyone for pair in tuple(each.ordinary)),
        tuple(str(secret) for secret in secrets if isinstance(secret, Guess)),
    )


def adopt(told: Known) -> None:
    """In a worker, before each of its loads."""
    own = redactor.PROCESS
    for secret in (*told.secrets, *map(Guess, told.guesses)):
        own.lasting.add(secret)
    own.declared.update(told.declared)
    own.ordinary.update(told.ordinary)
    own.recent.tended, own.room = True, float("inf")


def tend() -> None:
    """Called after each batch of results is masked, so that old notes can go."""
    for each in redactor.current():
        each.recent.tend()
        if each.recent.tended:
            each.room = min(each.room, redactor.REGISTERED_IN_A_LOAD)


def _found(value: Any, place: data.Place, *, written: bool) -> Iterator[tuple[str, str]]:
    ordinary = redactor.current()[0].ordinary
    for leaf, at in data.leaves(value, place, written=written):
        if found := list(data.secrets_of(leaf, at, ordinary, written=written)):
            sure = set(data.secrets_of(leaf, at, ordinary, written=written, guesses=False))
            for secret in found:
                for form in _forms(secret):
                    yield form if secret in sure else Guess(form), at.key


def _declarable(value: Any, path: Path) -> Iterator[tuple[Any, data.Place]]:
    for leaf, place in data.leaves(value, data.place_at(path), written=True):
        if type(leaf) is bytes:
            yield leaf.decode(errors="replace"), place
        elif isinstance(leaf, str | int | float) and not isinstance(leaf, bool):
            yield leaf, place


def _forms(secret: str) -> Iterator[str]:
    """A message may repeat a header's value without its scheme, or one line of a key."""
    if not secret.strip("* \t\r\n"):
        return
    yield secret.strip()
    scheme, _, rest = secret.strip().partition(" ")
    if rest and scheme.lower() in _SCHEMES:
        yield rest.strip()
    if scheme.lower() == "basic":
        with suppress(ValueError):
            if password := base64.b64decode(rest, validate=True).decode().partition(":")[2].strip():
                yield password
    if "\n" in secret:
        lines = map(str.strip, secret.splitlines())
        yield from (line for line in lines if len(line) >= _TELLING_LINE and line[:5] != "-----")
