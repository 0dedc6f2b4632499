"""Runs the validators that a workload's plugins carry, on values and never on ``$resource``."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from pacenote._core import schema
from pacenote._core.calling import DeadlinePassed, call
from pacenote._core.engine.plan import PluginUse, ValidatorUse
from pacenote._core.engine.unknown import UNKNOWN, UNKNOWN_AS_TEXT, UnknownRead, guarded, known
from pacenote._core.records.task import Workload, is_reference, paths_where
from pacenote._core.resources.deferred import DeferredResource
from pacenote._core.resources.resolver import Outcome
from pacenote._core.resources.secrecy import register_given
from pacenote.context import Context
from pacenote.errors import KeyPath, PacenoteError, Problem, describe
from pacenote.plugin import Plugin
from pacenote.scenario import Scenario
from pacenote.validation import Validator, ValidatorPhase, lookup_order, validators_of

_MOST_VALUES = 1000
"""Of a value that differs by iteration. A validator may make a request for each."""

Values = Mapping[KeyPath, Any]
"""What each ``$resource`` gives, by its path within the workload."""


class Validators:
    """Those of one workload. One that reads a ``$resource`` waits until its value is known."""

    def __init__(
        self,
        workload: Workload,
        scenarios: Sequence[type[Scenario] | None],
        uses: Sequence[PluginUse[Plugin]],
        contexts: Iterable[PluginUse[Plugin]],
        waiting: Iterable[ValidatorUse] = (),
    ) -> None:
        """
        :param scenarios: that of each of the workload's entries, if it was found
        :param contexts: the workload's contexts. Other plugins among them are ignored
        """
        self._workload, self._scenarios, self._uses = workload, scenarios, uses
        self._resolved_args: Sequence[Any] = ()
        self._contexts: list[PluginUse[Any]] = [
            use for use in contexts if issubclass(use.plugin, Context)
        ]
        self._values: dict[KeyPath, Any] = {}
        self.waiting = list(waiting)

    def run(
        self, phase: ValidatorPhase, context: dict[str, Any], resolved_args: Sequence[Any] = ()
    ) -> list[Problem]:
        """The problems that the validators of one phase find, with paths within the workload.

        A validator sees a workload of one scenario. So those of the plugins that the entries of a
        mix share run once for each entry.
        """
        self._resolved_args = resolved_args
        problems = []
        for use in self._uses:
            for entry in range(len(self._scenarios)) if use.entry is None else [use.entry]:
                # Its author chose the name, so the scenario's platform only settles a doubt.
                scenario = self._scenarios[entry]
                platforms = [*lookup_order(use.plugin), ["default"], *lookup_order(scenario)]
                for name, args, kwargs in validators_of(use.plugin):
                    try:
                        cls = Validator.get(name, allow_hidden=True, prefer=platforms)
                    except PacenoteError as error:
                        problems.append(Problem.of(error).under(*use.path))
                        continue
                    if cls.get_phase() == phase:
                        build = functools.partial(cls, *args, **kwargs)
                        problems += self._problems(ValidatorUse(name, build, use, entry), context)
        return list(dict.fromkeys(problems))

    def learn(self, use: PluginUse[Plugin], outcome: Outcome) -> None:
        self._values |= {(*use.path, *path): value for path, value in outcome.given.items()}

    def run_waiting(self, context: dict[str, Any]) -> list[Problem]:
        """The problems that waiting validators find with the values that are known by now."""
        waiting, self.waiting = self.waiting, []
        found = (problem for each in waiting for problem in self._problems(each, context))
        return list(dict.fromkeys(found))

    def _problems(self, each: ValidatorUse, context: dict[str, Any]) -> list[Problem]:
        try:
            if not self._validate(each, context):
                self.waiting.append(each)
        except DeadlinePassed as error:
            message = f"The validator {each.name!r} failed. {error.message}"
            return [Problem(message, each.use.path, error.hint)]
        except PacenoteError as error:
            return [Problem.of(error).under(*each.use.path)]
        except (Exception, SystemExit) as error:
            message = f"The validator {each.name!r} failed: {describe(error)}"
            return [Problem(message, each.use.path)]
        return []

    def _validate(self, each: ValidatorUse, context: dict[str, Any]) -> bool:
        """False if it has to wait. It runs once, unless it reads what differs by iteration."""
        ran = functools.partial(self._ran, each, context)
        deferred = {
            path: value
            for path, value in self._values.items()
            if isinstance(value, DeferredResource)
        }
        fixed = {path: value for path, value in self._values.items() if path not in deferred}
        if ran(fixed):
            return True
        cases = _cases(deferred)
        for case in cases:
            try:
                if not ran({**fixed, **case}):
                    return False
            except Exception:
                for path, value in case.items():  # the message may quote one
                    register_given(deferred[path], value)
                raise
        return bool(cases)

    def _ran(self, each: ValidatorUse, context: dict[str, Any], values: Values) -> bool:
        """False if it read a value that is not among ``values``."""
        unknown: list[KeyPath] = []

        def failure(stand_in: Any) -> Exception | None:
            def value_at(path: KeyPath) -> Any:
                if path not in values:
                    unknown.append(path)
                return values.get(path, stand_in)

            arguments = self._arguments(each, value_at, context)
            try:
                call(call(each.build).validate, *arguments)
            except DeadlinePassed:
                raise
            except Exception as error:
                return error
            return None

        try:
            if (error := failure(UNKNOWN)) is None:
                return True
            # Compiled code, such as a JSON encoder, reads past the guards. So a failure counts
            # only if it stays the same with another stand-in.
            if unknown and str(failure(UNKNOWN_AS_TEXT)) != str(error):
                return False
        except UnknownRead:
            return False
        raise error

    def _arguments(
        self, validator: ValidatorUse, value_at: Callable[[KeyPath], Any], context: dict[str, Any]
    ) -> tuple[Any, Any, Any, Any]:
        """Those of ``Validator.validate``."""

        def filled(written: Any, *path: str | int) -> Any:
            given = {at: value_at((*path, *at)) for at in paths_where(is_reference, written)}
            return schema.replaced(written, given) if given else written

        workload, use = self._workload, validator.use
        entry, here = workload.entries[validator.entry], workload.path_of(validator.entry)
        sla = {name: filled(each, "sla", name) for name, each in workload.sla.items()}
        sla |= {name: filled(each, *here, "sla", name) for name, each in entry.sla.items()}
        contexts = {
            each.path: each.plugin.with_defaults(filled(each.config, *each.path))
            for each in self._contexts
        }
        hooks = [
            replace(
                hook,
                action_config=filled(hook.action_config, "hooks", at, "action"),
                trigger_config=filled(hook.trigger_config, "hooks", at, "trigger"),
            )
            for at, hook in enumerate(workload.hooks)
        ]
        config = {
            "name": entry.scenario,
            "description": workload.description,
            "args": filled(entry.args, *here, "args"),
            "contexts": {path[-1]: config for path, config in contexts.items()},
            "runner_type": workload.runner,
            "runner": filled(workload.runner_config, "runner"),
            "sla": sla,
            "hooks": [hook.as_config() for hook in hooks],
        }
        by_name = {each.plugin.get_fullname(): contexts[each.path] for each in self._contexts}
        # Where a context is set up, its bound values are resolved too.
        by_name |= {
            name: config
            for name, config in context.get("config", {}).items()
            if not list(paths_where(is_reference, config))
        }
        context = {
            **context,
            **entry.context,
            "config": guarded(by_name),
            "platforms": context.get("env", {}).get("platforms", {}),
        }
        is_context = issubclass(use.plugin, Context)
        own = contexts[use.path] if is_context else filled(use.config, *use.path)
        config = guarded(config)
        if self._resolved_args:
            config["resolved_args"] = self._resolved_args[validator.entry]
        return context, config, use.plugin, guarded(known(own))


def _cases(deferred: Values) -> list[Values]:
    """The first value of each, the second of each, and so on, so that a row stays together."""
    possible = {
        path: values
        for path, each in deferred.items()
        if (values := list(itertools.islice(each.possible_values() or (), _MOST_VALUES)))
    }
    cases: list[Values] = []
    for turn in range(max(map(len, possible.values()), default=0)):
        case = {path: values[turn % len(values)] for path, values in possible.items()}
        if case not in cases:
            cases.append(case)
    return cases
