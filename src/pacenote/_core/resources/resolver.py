"""Calls the resource types of one workload, and keeps what each argument became."""

import copy
import functools
import logging
import time
from collections.abc import Callable
from typing import Any

import msgspec

from pacenote._core import calling, masking, schema
from pacenote._core.core_settings import RESOURCE_TIMEOUT
from pacenote._core.identities import identities
from pacenote._core.matching import Matcher
from pacenote._core.records.results import Match, Resolution
from pacenote._core.resources import bindings
from pacenote._core.resources.base import AT_RUN_TIME, NOT_YET, TO_BE_CREATED, Missing, ResourceType
from pacenote._core.resources.bindings import Binding
from pacenote._core.resources.checking import check, config_problems, problem_of
from pacenote._core.resources.deferred import ByProject, ByUser, DeferredResource
from pacenote._core.resources.forms import Form, form_of, has_preview
from pacenote._core.resources.hints import PREPARED, is_bound, output_type_of
from pacenote._core.resources.input_schemas import input_schema
from pacenote._core.resources.secrecy import Secrecy
from pacenote._core.resources.value_checks import checked_value
from pacenote.context import Context
from pacenote.errors import InvalidInput, KeyPath, Problem, ResourceError, format_path
from pacenote.plugin import Plugin, Written
from pacenote.scenario import Scenario

LOG = logging.getLogger(__name__)


Where = Callable[[KeyPath], str]

_UNKNOWN = object()
"""The value of a binding that failed, or that a preview cannot tell."""


class Outcome(msgspec.Struct, frozen=True):
    """What became of a scenario's arguments, or of another plugin's config."""

    value: Any
    """With a value in place of each spec. It is of no use unless ``complete``."""
    complete: bool
    resolutions: list[Resolution]
    problems: list[Problem]
    given: dict[KeyPath, Any]
    """What each ``$resource`` gave, by its place, if that is known.

    A bound place is left out, since whoever reads it as written expects its type's spec.
    """


class Resolver:
    """Holds one instance of each resource type, and its cache, for one workload."""

    def __init__(
        self,
        context: dict[str, Any],
        scenario_cls: type[Scenario] | None,
        cache: dict[str, Any] | None = None,
    ) -> None:
        """:param cache: that of the workload, where each entry of its mix has a resolver"""
        self.context = context
        self.scenario_cls = scenario_cls
        self._cache = {} if cache is None else cache
        self._forms: dict[type[ResourceType], Form] = {}

    def resolve(self, cls: type[Plugin], written: Any, where: Where = format_path) -> Outcome:
        """Raises ``InvalidInput`` unless the outcome is complete."""
        outcome = _Attempt(self, cls, written, previewing=False).run(where)
        if outcome.problems:
            raise InvalidInput(outcome.problems)
        return outcome

    def preview(self, cls: type[Plugin], written: Any) -> Outcome:
        """What ``resolve`` would find, as far as that can be told before any context is set up."""
        return _Attempt(self, cls, written, previewing=True).run(format_path)

    def local_problems(self, cls: type[Plugin], written: Any) -> list[Problem]:
        """What can be found without an env, such as a missing file, even beside other mistakes."""
        mistakes = check(cls, written, scenario=self.scenario_cls).problems
        attempt = _Attempt(self, cls, written, previewing=True)
        attempt.problems.clear()  # the check has reported these
        for binding in attempt.bindings:
            if all(each.type.LOCAL for each in bindings.flatten([binding])) and all(
                each.path[: len(binding.path)] != binding.path for each in mistakes
            ):
                attempt.value_of(binding)
        if not mistakes:
            attempt.prepared(Written(written, None, format_path))
        return attempt.problems

    def form(self, cls: type[ResourceType]) -> Form:
        if cls not in self._forms:
            self._forms[cls] = form_of(cls)(cls, self.context, self._cache, self.scenario_cls)
        return self._forms[cls]


class _Attempt:
    """One pass over the bindings of one value, which goes on after a failure."""

    def __init__(
        self, resolver: Resolver, cls: type[Plugin], written: Any, *, previewing: bool
    ) -> None:
        self._resolver = resolver
        self._cls = cls
        self._written = written
        self._previewing = previewing
        self.bindings, self.problems = bindings.find(cls, written, resolver.scenario_cls)
        self.resolutions: list[Resolution] = []
        self._given: dict[KeyPath, Any] = {}
        self._to_expect = specs_by_type(self.bindings)

    def run(self, where: Where) -> Outcome:
        values = {binding.path: self.value_of(binding) for binding in self.bindings}
        value = schema.replaced(self._written, values) if values else self._written
        complete = not self.problems and all(each is not _UNKNOWN for each in values.values())
        if values and complete:
            self.problems += config_problems(self._cls, value)
        known = value if complete and not self.problems else None
        if prepared := self.prepared(Written(self._written, known, where)):
            value = value | prepared
        complete = complete and not self.problems
        return Outcome(value, complete, self.resolutions, self.problems, self._given)

    def prepared(self, written: Written) -> dict[str, Any]:
        """The argument that a scenario makes of the others, if it does."""
        if not (issubclass(self._cls, Scenario) and self._cls._prepares()):
            return {}
        try:
            context = self._resolver.context
            return {PREPARED: calling.call(self._cls.prepare_workload, written, context)}
        except (Exception, SystemExit) as error:
            LOG.debug("The scenario refused its arguments here:", exc_info=True)
            self.problems += masked_problems(error)
            return {}

    def value_of(self, binding: Binding, *, in_spec: bool = False) -> Any:
        known_problems = len(self.problems)
        depth = len(binding.spec_path)
        inner = {each.path[depth:]: self.value_of(each, in_spec=True) for each in binding.inner}
        if len(self.problems) > known_problems:
            return _UNKNOWN
        start = time.perf_counter()
        if self._previewing and (
            not has_preview(binding.type) or any(each is _UNKNOWN for each in inner.values())
        ):
            self._record(binding, start, note=AT_RUN_TIME)
            return _UNKNOWN
        try:
            spec = schema.replaced(binding.spec, inner) if inner else binding.spec
            value, matches, note = self._call(binding, spec)
            if value is None and self._previewing:
                value = _UNKNOWN
            elif value is None:
                if binding.from_task:
                    self._resolver.form(binding.type).refuse_forgotten_return()
                value, note = spec, note or "passed on as written, since the type gave no value"
            _require_one_for_each_user(value, self._resolver.context)
            if in_spec and isinstance(value, DeferredResource):
                raise ResourceError(
                    "This is not one value for all, so it cannot be part of a spec."
                )
            secrecy = Secrecy(binding, schema.declared_at(self._schema, binding.path), value)
            secrecy.register(value)
            if value is not _UNKNOWN:
                value = checked_value(value, binding, None if in_spec else self._cls, self._written)
            value = secrecy.watched(value)
        except (Exception, SystemExit) as error:
            LOG.debug("The resource type failed here:", exc_info=True)
            problem = problem_of(error, binding)
            message, hint = masking.mask(problem.message), masking.mask(problem.hint)
            self.problems.append(Problem(message, problem.path, hint))
            return _UNKNOWN
        self._record(binding, start, matches, note, isinstance(value, DeferredResource))
        if binding.from_task and value is not _UNKNOWN and not is_bound(binding.hint):
            self._given[binding.path] = value
        return value

    @functools.cached_property
    def _schema(self) -> schema.Schema:
        return input_schema(self._cls)

    def _call(self, binding: Binding, spec: Any) -> tuple[Any, tuple[Match, ...], str]:
        arguments = copy.deepcopy(spec), dict(binding.config), output_type_of(binding.hint)

        def call() -> Any:
            form = self._resolver.form(binding.type)
            instance: Any = form.instance
            instance._matches, instance._note = (), ""
            if binding.type in self._to_expect:
                calling.finish(instance.expect(self._to_expect.pop(binding.type)))
            if not self._previewing:
                return form.pre_process(*arguments)
            names = ("resource_spec", "config", "output_type")
            try:
                return calling.finish(instance.preview(**dict(zip(names, arguments, strict=True))))
            except Missing as error:
                named = spec if isinstance(spec, str) and spec else {"regex": "^"}
                provider, might_be_provided = instance._provider(Matcher(named))
                if not (provider or might_be_provided):
                    raise
                note = TO_BE_CREATED.format(provider) if provider else NOT_YET.format(error)
                return instance.report(note=note)

        try:
            value = calling.call(call, deadline=RESOURCE_TIMEOUT)
        except calling.DeadlinePassed as error:
            raise ResourceError(
                f"The resource type {binding.type.get_name()!r} did not finish "
                f"within {RESOURCE_TIMEOUT.get():g} s.",
                hint=error.hint,
            ) from error
        instance = self._resolver.form(binding.type).instance
        return value, instance._matches, instance._note

    def _record(
        self,
        binding: Binding,
        start: float,
        matches: tuple[Match, ...] = (),
        note: str = "",
        deferred: bool = False,
    ) -> None:
        self.resolutions.append(
            Resolution(
                argument=format_path(binding.path),
                context=self._cls.get_name() if issubclass(self._cls, Context) else "",
                type=binding.type.get_name(),
                spec=masking.mask_data(binding.spec),
                matches=tuple(map(_masked, matches)),
                deferred=deferred,
                note=masking.mask(note),
                seconds=time.perf_counter() - start,
            )
        )


def specs_by_type(found: list[Binding]) -> dict[type[ResourceType], list[Any]]:
    """Copies of the specs that wait for no other resource."""
    by_type: dict[type[ResourceType], list[Any]] = {}
    for binding in bindings.flatten(found):
        specs = by_type.setdefault(binding.type, [])
        if not binding.inner:
            specs.append(copy.deepcopy(binding.spec))
    return by_type


def masked_problems(error: BaseException) -> list[Problem]:
    """What a plugin raised about its own input."""
    found = error.problems if isinstance(error, InvalidInput) else [Problem.of(error)]
    return [
        Problem(masking.mask(it.message), it.path, masking.mask(it.hint), "", it.unavailable)
        for it in found
    ]


def _require_one_for_each_user(value: Any, context: dict[str, Any]) -> None:
    if isinstance(value, ByUser):
        for user in identities(context):
            value.for_user(user)
    elif type(value) is ByProject:
        for user in identities(context):
            if user.project is None:
                value._without_own_project(user, context)
            else:
                value.for_project(user.project)


def _masked(match: Match) -> Match:
    return msgspec.structs.replace(
        match, id=masking.mask_name(str(match.id)), name=masking.mask_name(match.name or "")
    )
