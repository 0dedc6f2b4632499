"""Keeps what a ``$resource`` gives apart from what a task wrote.

A file or a password may hold "${", and is no template for that. So each ``$resource`` is replaced
by a name of its own, before any text is read.
"""

import functools
import itertools
import operator
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pacenote import plugin, types
from pacenote.builtin.data.secret import SecretValue
from pacenote.builtin.http.templates import Scope
from pacenote.errors import KeyPath, ResourceError

_REFERENCE = "$resource"
_WITH_SECRETS = "$with_secrets"
_MOST_EXAMPLES = 1000
_AROUND_OPTIONS = ("steps", "login", "cleanup", "find")


class Resources:
    def __init__(self, written: plugin.Written, scope: Scope, context: Mapping[str, Any]) -> None:
        self._written, self._scope, self._context = written, scope, context
        self._count = itertools.count()
        self.varying: dict[str, KeyPath] = {}
        """Where an iteration finds, among its arguments, each value that differs."""
        self._secrets: dict[str, Any] = {}
        """The spec of each secret that can be read again, by its text."""

    def named(self, value: Any, path: KeyPath = ()) -> Any:
        """``value``, with a name in the place of each ``$resource``."""
        if isinstance(value, list | tuple):
            return [self.named(item, (*path, at)) for at, item in enumerate(value)]
        if isinstance(value, str) and _is_for_tls(path):
            with suppress(ResourceError):  # it is PEM text or a folder, or the client reports it
                return str(types.find_file(value, self._context))  # a cleanup may run elsewhere
        if not isinstance(value, Mapping):
            return value
        if _REFERENCE not in value:
            return {key: self.named(item, (*path, key)) for key, item in value.items()}
        name = f"#{next(self._count)}"
        if self._written.resolved is None:
            self._scope.define(name)
        elif isinstance(given := at(self._written.resolved, path), types.DeferredResource):
            examples = itertools.islice(given.possible_values() or (), _MOST_EXAMPLES)
            self._scope.define(name, list(examples))
            self.varying[name] = path
        else:
            self._scope.constants[name] = given
            self._note_secret(value[_REFERENCE].get("secret"), given)
        return f"${{{name}}}"

    def without_secrets(self, value: Any) -> Any:
        """Plain data that says where to find those of its secrets that the task has only named."""
        if isinstance(value, list | tuple):
            return list(map(self.without_secrets, value))
        if isinstance(value, Mapping):
            return {key: self.without_secrets(item) for key, item in value.items()}
        if not isinstance(value, str) or not any(map(value.__contains__, self._secrets)):
            return value
        texts = sorted(self._secrets, key=len, reverse=True)
        parts = re.split(f"({'|'.join(map(re.escape, texts))})", value)
        parts[1::2] = map(self._secrets.__getitem__, parts[1::2])
        return {_WITH_SECRETS: parts}

    def _note_secret(self, spec: Any, text: Any) -> None:
        if not spec or not isinstance(text, str):
            return
        if isinstance(spec.get("env"), str):
            self._secrets[text] = spec
        elif path := lasting_path(spec.get("file"), self._context):
            self._secrets[text] = {"file": path}


def _is_for_tls(path: KeyPath) -> bool:
    keys = [key for key in path if isinstance(key, str) and key not in _AROUND_OPTIONS]
    return keys in (["verify"], ["cert"]) and path[-2:] != ("cert", 2)


def with_secrets(value: Any) -> Any:
    """Undoes ``without_secrets``, perhaps in a later process."""
    if isinstance(value, list):
        return list(map(with_secrets, value))
    if not isinstance(value, dict):
        return value
    if _WITH_SECRETS not in value:
        return {key: with_secrets(item) for key, item in value.items()}
    read = functools.partial(SecretValue().pre_process, config={"type": "secret"}, output_type=str)
    parts = value[_WITH_SECRETS]
    return "".join(it if isinstance(it, str) else str(read(resource_spec=it)) for it in parts)


def lasting_path(written: Any, context: Mapping[str, Any]) -> str:
    """The whole path of a file, or "" for a pipe, which cannot be read again."""
    path = os.path.realpath(types.find_file(written, context)) if isinstance(written, str) else ""
    return path if os.path.isfile(path) else ""


def at(value: Any, path: KeyPath) -> Any:
    return functools.reduce(operator.getitem, path, value)
