"""Runs the validators that a workload's plugins carry."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from pacenote._core.calling import DeadlinePassed, call
from pacenote._core.engine.plan import PluginUse
from pacenote._core.records.task import Workload
from pacenote.context import Context
from pacenote.errors import PacenoteError, Problem, describe
from pacenote.plugin import Plugin
from pacenote.scenario import Scenario
from pacenote.validation import Validator, ValidatorPhase, lookup_order, validators_of


def run_validators(
    phase: ValidatorPhase,
    uses: Sequence[PluginUse[Plugin]],
    workload: Workload,
    contexts: Iterable[PluginUse[Plugin]],
    context: dict[str, Any],
    **more: Any,
) -> list[Problem]:
    """The problems that the validators of one phase find, with paths within the workload.

    :param contexts: the workload's contexts. Other plugins among them are ignored
    """
    contexts = [use for use in contexts if issubclass(use.plugin, Context)]
    config = {
        "name": workload.scenario,
        "description": workload.description,
        "args": workload.args,
        "contexts": {use.path[-1]: use.config for use in contexts},
        "runner_type": workload.runner,
        "runner": workload.runner_config,
        "sla": workload.sla,
        "hooks": [hook.as_config() for hook in workload.hooks],
        **more,
    }
    context = {
        "config": {use.plugin.get_fullname(): use.config for use in contexts},
        **context,
        "platforms": context.get("env", {}).get("platforms", {}),
    }
    scenario = next((use.plugin for use in uses if issubclass(use.plugin, Scenario)), None)
    problems = []
    for use in uses:
        # The plugin's author chose the name, so the scenario's platform only settles a doubt.
        platforms = [*lookup_order(use.plugin), ["default"], *lookup_order(scenario)]
        for name, args, kwargs in validators_of(use.plugin):
            try:
                cls = Validator.get(name, allow_hidden=True, prefer=platforms)
                if cls.get_phase() == phase:
                    validator = call(functools.partial(cls, *args, **kwargs))
                    call(validator.validate, context, config, use.plugin, use.config)
            except DeadlinePassed as error:
                message = f"The validator {name!r} failed. {error.message}"
                problems.append(Problem(message, use.path, error.hint))
            except PacenoteError as error:
                problems.append(Problem.of(error).under(*use.path))
            except (Exception, SystemExit) as error:
                message = f"The validator {name!r} failed: {describe(error)}"
                problems.append(Problem(message, use.path))
    return problems
