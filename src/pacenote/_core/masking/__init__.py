"""Keeps secrets out of everything that is printed or stored.

What plugins may use is in ``pacenote.masking``.
Each function acts on the redactor of the run that calls it.
"""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pacenote._core.masking import data, keys, redactor
from pacenote._core.masking.exits import (
    MASK,
    Masker,
    holds_secret,
    mask,
    mask_data,
    mask_json,
    mask_name,
)
from pacenote._core.masking.index import UnsureSecret
from pacenote._core.masking.keys import is_plain_words
from pacenote._core.masking.recent import Notes
from pacenote._core.masking.redactor import (
    WorkerSecrets,
    latest_notes,
    new_run,
    note,
    whole_process,
)

__all__ = [
    "MASK",
    "Masker",
    "Notes",
    "WorkerSecrets",
    "adopt",
    "all_of",
    "collect",
    "collect_variables",
    "declare",
    "drop_old_notes",
    "for_worker",
    "holds_secret",
    "is_plain_words",
    "is_secret_key",
    "latest_notes",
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
    "whole_process",
]

Keys = Iterable[Any]

_SCHEMES = ("bearer", "basic", "token")
_SHORTEST_SECRET_LINE = 16
_SIGNS = (*(hint.encode() + rb'[^"]{,40}+" ?:' for hint in keys.HINTS), rb'://[^"@]{,300}+@')


def register(*secrets: str) -> None:
    """Mask these values in all that the run prints or stores from now on. Any thread may call it.

    What a context registers reaches the workers, but what an iteration registers stays in its own.
    """
    for each in redactor.current():
        for secret in secrets:
            if each.lasting.is_settled(secret):
                continue
            each.places_left -= 1
            if each.places_left < 0:
                note(_variants, secret)
            else:
                for form in _variants(secret):
                    each.lasting.add(form)


@contextmanager
def on_failure(*secrets: str) -> Iterator[None]:
    """Mask these values in an error that the block raises, and in what its iteration prints.

    Unlike ``register``, this lets them be forgotten later. Use it for a secret that each iteration
    makes anew, such as the password of a user that it creates.
    """
    for secret in filter(None, secrets):
        note(_variants, str(secret))
    yield


def secrets_in(value: Any, path: Keys = (), *, from_task: bool = True) -> Iterator[str]:
    """What stands in ``value`` under a key like ``password``, also within its texts.

    :param path: the keys that ``value`` itself stands under
    :param from_task: False for what a server or a plugin made, where ``token`` may be any word
    """
    return (form for form, _ in _found(value, data.place_at(path), from_task=from_task))


def collect(value: Any, path: Keys = ()) -> None:
    """Register each secret in plain data: under a key like ``password``, or within a text.

    :param path: the keys that ``value`` itself stands under, such as ``["auth"]``
    """
    found = list(_found(value, data.place_at(path), from_task=True))
    for each in redactor.current():
        for secret, key in found:
            each.lasting.add(secret, key)


def collect_variables(environ: Mapping[str, str]) -> None:
    """Register the secrets among environment variables, which any plugin may read and repeat."""
    # A short value is a switch, and a path says only where the secret is kept.
    collect({name: text for name, text in environ.items() if len(text) >= 8 and text[0] != "/"})


def declare(value: Any, path: Keys, *, secret: bool) -> None:
    """Settle that all of ``value`` is secret, or that none is, whatever its keys suggest."""
    for leaf, place in _scalars(value, path):
        for each in redactor.current():
            (each.declared if secret else each.not_secret).add((place.key, str(leaf)))
            if not secret:
                for found in data.secrets_of(leaf, place, (), from_task=True):
                    for form in _variants(found):
                        each.lasting.retract(form, place.key)
    if secret:
        register(*all_of(value))


def all_of(value: Any) -> Iterator[str]:
    """Each text and number in a value that is a secret as a whole."""
    return (form for leaf, _ in _scalars(value, ()) for form in _variants(str(leaf)))


def may_hold_secrets(encoded: bytes) -> bool:
    """Whether JSON text has a key that may be a secret's, or a URL with credentials.

    It decodes nothing, so it suits data that is too large for ``collect``. It errs towards True.
    """
    lowered = encoded.lower()
    return any(re.search(sign, lowered) for sign in _SIGNS)


def is_secret_key(*path: Any) -> bool:
    """Whether a value under this key may be a secret, so that a message should not quote it.

    :param path: the key, or nested ones from the outside in, such as ``"headers", "X-Api-Key"``
    """
    return bool(data.place_at(path).secrecy)


def for_worker() -> WorkerSecrets:
    """All that a worker must know. It also makes what contexts have noted last for the run."""
    for each in redactor.current():
        for secret in each.recent.index():
            each.lasting.add(secret)
    everyone = redactor.for_masking()
    return WorkerSecrets(
        tuple(secret for each in everyone for secret in each.lasting),
        tuple(pair for each in everyone for pair in tuple(each.declared)),
        tuple(pair for each in everyone for pair in tuple(each.not_secret)),
    )


def adopt(given: WorkerSecrets) -> None:
    """In a worker, before each of its loads."""
    own = redactor.PROCESS
    for secret in given.secrets:
        own.lasting.add(secret)
    own.declared.update(given.declared)
    own.not_secret.update(given.not_secret)
    own.recent.in_a_load = True
    own.places_left = float("inf")  # no limit until the first results, as for prepare_worker


def drop_old_notes() -> None:
    """Call this after each batch of results is masked."""
    for each in redactor.current():
        each.recent.drop_old_notes()
        if each.recent.in_a_load:
            each.places_left = min(each.places_left, redactor.REGISTERED_IN_A_LOAD)


def _found(value: Any, place: data.KeyPlace, *, from_task: bool) -> Iterator[tuple[str, str]]:
    not_secret = redactor.current()[0].not_secret
    for leaf, at in data.leaves(value, place, from_task=from_task):
        if found := list(data.secrets_of(leaf, at, not_secret, from_task=from_task)):
            sure = set(data.secrets_of(leaf, at, not_secret, from_task=from_task, unsure=False))
            for secret in found:
                for form in _variants(secret):
                    yield form if secret in sure else UnsureSecret(form), at.key


def _scalars(value: Any, path: Keys) -> Iterator[tuple[Any, data.KeyPlace]]:
    for leaf, place in data.leaves(value, data.place_at(path), from_task=True):
        if type(leaf) is bytes:
            yield leaf.decode(errors="replace"), place
        elif isinstance(leaf, str | int | float) and not isinstance(leaf, bool):
            yield leaf, place


def _variants(secret: str) -> Iterator[str]:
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
        for line in map(str.strip, secret.splitlines()):
            if len(line) >= _SHORTEST_SECRET_LINE and not line.startswith("-----"):
                yield line
