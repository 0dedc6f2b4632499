"""Runs the validators that a workload's plugins carry."""

import functools
from collections.abc import Iterable
from typing import Any

from pacenote._core.calling import DeadlinePassed, call
from pacenote._core.engine.plan import PluginUse
from pacenote._core.records.task import Workload
from pacenote.context import Context
from pacenote.errors import KeyPath, PacenoteError, Problem, describe
from pacenote.validation import Phase, Validator, validators_of


def run_validators(
    phase: Phase,
    uses: Iterable[PluginUse],
    workload: Workload,
    contexts: Iterable[tuple[type[Context], Any, KeyPath]],
    context: dict[str, Any],
    **more: Any,
) -> list[Problem]:
    """The problems that the validators of one phase find, with paths within the workload."""
    config = {
        "name": workload.scenario,
        "description": workload.description,
        "args": workload.args,
        "contexts": {path[-1]: written for _, written, path in contexts},
        "runner_type": workload.runner,
        "runner": workload.runner_config,
        "sla": workload.sla,
        "hooks": [hook.as_config() for hook in workload.hooks],
        **more,
    }
    context = {**context, "platforms": context.get("env", {}).get("platforms", {})}
    problems = []
    for use in uses:
        for name, args, kwargs in validators_of(use.plugin):
            try:
                cls = Validator.get(name, allow_hidden=True)
                if cls.get_phase() == phase:
                    validator = call(functools.partial(cls, *args, **kwargs))
                    call(validator.validate, context, config, use.plugin, use.config)
            except DeadlinePassed as error:
                message = f"The validator {name!r} failed. {error.message}"
                problems.append(Problem(message, use.path, error.hint))
            except PacenoteError as error:
                path = (*use.path, *getattr(error, "path", ()))
                problems.append(Problem(error.message, path, error.hint))
            except (Exception, SystemExit) as error:
                message = f"The validator {name!r} failed: {describe(error)}"
                problems.append(Problem(message, use.path))
    return problems


def platforms_needed(uses: Iterable[PluginUse]) -> set[str]:
    needed = set()
    for use in uses:
        needed.add(use.plugin.get_platform())
        for name, args, kwargs in validators_of(use.plugin):
            if name == "required_platform":
                needed.add(args[0] if args else kwargs.get("platform", "default"))
    return needed - {"default"}
