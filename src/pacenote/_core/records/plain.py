"""Turns what a plugin hands over into plain JSON data, or says what stands in the way."""

import base64
import math
import os
from collections.abc import Mapping
from enum import Flag, auto
from typing import Any

import msgspec

from pacenote.errors import KeyPath, PacenoteError, format_path

DEPTH = 100
"""Whatever reads a value later recurses through it, with less of the stack left."""
_LARGEST = 10**308
"""Charts turn numbers into floats."""
_LISTS = (list, tuple, set, frozenset)


class Loss(Flag):
    """What JSON cannot hold as it is. Each says what becomes of it where the loss is accepted."""

    NONE = 0
    KEYS = auto()
    """A key that is not text becomes text."""
    NOT_FINITE = auto()
    """NaN and the infinities become None."""
    BYTES = auto()
    """They become Base64."""
    SURROGATES = auto()
    """They are spelled out with a backslash."""
    OBJECTS = auto()
    """An object becomes its ``repr``, a huge integer None, and what lies too deep is left out."""
    ANY = KEYS | NOT_FINITE | BYTES | SURROGATES | OBJECTS


def plain(value: Any, what: str, accept: Loss = Loss.NONE) -> Any:
    """A copy made of dicts, lists, text, numbers, booleans and None.

    NumPy's values become Python's, and UUIDs, paths and dates become text.

    :param what: names the value in the error for a loss that is not accepted
    """
    try:
        return _copy(value, accept, [])
    except _Refused as refused:
        path = format_path(refused.path[:8]) + ("..." if refused.path[8:] else "")
        raise PacenoteError(
            f"{what} is not plain JSON: {encodable(path) or 'it'} {refused.reason}.",
            hint="Use text, numbers, lists, and dicts with text for keys.",
        ) from None


def encodable(text: str) -> str:
    """No UTF-8 file or database can hold a lone surrogate."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


class _Refused(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.path: KeyPath = ()


def _lose(loss: Loss, accept: Loss, reason: str) -> None:
    if loss not in accept:
        raise _Refused(reason)


def _copy(value: Any, accept: Loss, parents: list[int]) -> Any:
    kind = type(value)
    if kind is str:
        if not value.isascii() and (spelled := encodable(value)) != value:
            _lose(Loss.SURROGATES, accept, "holds bytes that are not UTF-8")
            return spelled
    elif kind is float:
        if not math.isfinite(value):
            _lose(Loss.NOT_FINITE, accept, f"is {value}")
            return None
    elif kind is int:
        if abs(value) > _LARGEST:
            _lose(Loss.OBJECTS, accept, "is an integer of more than 308 digits")
            return None
    elif isinstance(value, _LISTS):
        return _container(value, False, accept, parents)
    elif value is not None and kind is not bool:
        if kind is dict or isinstance(value, Mapping):
            return _container(value, True, accept, parents)
        return _copy(_simpler(value, accept), accept, parents)
    return value


def _container(value: Any, keyed: bool, accept: Loss, parents: list[int]) -> Any:
    if len(parents) >= DEPTH or id(value) in parents:
        _lose(Loss.OBJECTS, accept, f"holds itself, or is nested more than {DEPTH} deep")
        return {} if keyed else []
    parents.append(id(value))
    copied = {}
    for key, item in list(value.items()) if keyed else enumerate(value):
        name = _key(key, accept) if keyed else key
        try:
            copied[name] = _copy(item, accept, parents)
        except _Refused as refused:
            refused.path = (name, *refused.path)
            raise
    parents.pop()
    return copied if keyed else list(copied.values())


def _key(key: Any, accept: Loss) -> str:
    simple = _copy(key, accept, [])
    if not isinstance(key, str):
        _lose(Loss.KEYS, accept, f"has a key that is not text, {simple!r:.40}")
    return simple if isinstance(simple, str) else msgspec.json.encode(simple).decode()


def _simpler(value: Any, accept: Loss) -> Any:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bytes | bytearray | memoryview | msgspec.Raw):
        _lose(Loss.BYTES, accept, "is bytes")
        return base64.b64encode(value).decode()
    try:
        simpler = msgspec.to_builtins(value, enc_hook=_from_numpy)
        if not isinstance(simpler, type(value)):
            return simpler
    except (TypeError, ValueError, RecursionError):
        pass
    _lose(Loss.OBJECTS, accept, f"is a {type(value).__name__}")
    try:
        return repr(value)
    except Exception:
        return object.__repr__(value)


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError
    listed = value.tolist()
    return float(listed) if type(listed) is type(value) else listed  # a long double stays one
