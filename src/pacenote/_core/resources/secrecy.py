"""Makes known the secrets among the values that resource types give."""

import functools
import operator
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pacenote._core import masking, schema
from pacenote._core.resources.bindings import Binding
from pacenote._core.resources.deferred import (
    ByProject,
    ByUser,
    DeferredResource,
    Lease,
    PerWorker,
    Wrapper,
)
from pacenote._core.resources.input_schemas import resolved_schema
from pacenote._core.resources.lookup import Lookup
from pacenote.errors import KeyPath, ResourceError


class Secrecy:
    """Which parts of one binding's value are secrets."""

    def __init__(self, binding: Binding, declared: bool | None, value: Any) -> None:
        """:param declared: what the plugin's schema says of the place, or of one around it"""
        wanted = resolved_schema(binding.hint)
        if declared is not None:
            wanted = {"x-secret": declared, **wanted}
        self._schema = wanted if schema.declares_secrets(wanted) else {}
        # What a look-up finds for an argument called "secret" is only its id.
        is_deferred = isinstance(value, DeferredResource)
        is_given = isinstance(value, ByUser | Lease) and not issubclass(binding.type, Lookup)
        is_own = binding.type.LOCAL or is_given or (binding.from_task and not is_deferred)
        self._path = binding.path
        self._keyed: list[KeyPath] = []
        if is_own and masking.is_secret_key(*binding.path):
            self._keyed.append(binding.path)
        if is_deferred and value.masked_as is not None and not issubclass(binding.type, Lookup):
            self._keyed.append(value.masked_as)

    def register(self, value: Any) -> None:
        """Before any message can repeat the value."""
        if isinstance(value, ByProject | ByUser):
            for each in value.possible_values():
                self.register(each)
        elif not isinstance(value, DeferredResource):
            schema.declare_secrets(value, self._schema, self._path)
            for path in self._keyed:
                masking.collect(value, path)

    def watched(self, value: Any) -> Any:
        """``value``, or one that leaves a note of what it gives to each iteration."""
        if not isinstance(value, DeferredResource) or not (self._schema or self._keyed):
            return value
        if isinstance(value, ByProject | ByUser | PerWorker):
            return value
        ahead = isinstance(value, Lease) or (value.SHARED and hasattr(value, "of_iteration"))
        return NotedAhead(value, self) if ahead else _Noted(value, self)

    def secrets_in(self, value: Any) -> Iterator[str]:
        declared = list(schema.declared_leaves(value, self._schema)) if self._schema else []
        yield from masking.all_of([leaf for _, leaf, secret in declared if secret])
        if declared:
            value = schema.replaced(value, {path: None for path, _, _ in declared})
        for path in self._keyed:
            yield from masking.secrets_in(value, path)


class _Noted(Wrapper):
    """Tells masking of each value as an iteration gets it.

    Registering all of a dataset's passwords at once would delay each worker and each message.
    """

    def __init__(self, inner: DeferredResource, secrecy: Secrecy) -> None:
        super().__init__(inner)
        self._secrecy = secrecy

    def passed_on(self, value: Any) -> Any:
        if isinstance(value, dict | list):
            # A copy, because the scenario may take the password out of its row.
            copied = _copied(value, {})
            masking.note(operator.call, functools.partial(self._secrecy.secrets_in, copied))
        elif isinstance(value, str | bytes | int):
            masking.note(self._secrecy.secrets_in, value)
        return value


class NotedAhead(Wrapper):
    """For a value that can be found again: a lease's, or what ``of_iteration(number)`` gives.

    Its note is left before the clock starts, and needs no copy of the value.
    """

    inner: Any

    def __init__(self, inner: DeferredResource, secrecy: Secrecy) -> None:
        super().__init__(inner)
        self._secrecy = secrecy
        self._key = inner.key if isinstance(inner, Lease) else ""

    def note(self, number: int, leased: Mapping[str, int] | None) -> None:
        masking.note(self._secrets_of, leased[self._key] if leased and self._key else number)

    def _secrets_of(self, number: int) -> Iterator[str]:
        with suppress(ResourceError):  # the iteration got no value either
            value = self.inner.values[number] if self._key else self.inner.of_iteration(number)
            yield from self._secrecy.secrets_in(value)


def register_given(deferred: DeferredResource, value: Any) -> None:
    """Make known the secrets in one of the possible values, outside any iteration."""
    masking.register(*secrets_given(deferred, value))


def secrets_given(deferred: DeferredResource, value: Any) -> Iterator[str]:
    """Those in one of its values that were not registered before the load."""
    if isinstance(deferred, _Noted | NotedAhead):
        yield from deferred._secrecy.secrets_in(value)


def _copied(value: Any, copies: dict[int, Any]) -> Any:
    """Its dicts and lists at any depth. ``deepcopy`` is too slow for the timed span."""
    if id(value) not in copies:
        own = copies[id(value)] = value.copy()
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, dict | list):
                own[key] = _copied(item, copies)
    return copies[id(value)]
