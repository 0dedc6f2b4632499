"""Adapts the legacy and the two-step form of a resource type to the keyword-only one."""

import ast
import copy
import difflib
import functools
import inspect
import logging
import textwrap
from collections.abc import Callable
from typing import Any

from pacenote._core.calling import finish
from pacenote._core.resources.base import ResourceType
from pacenote._core.resources.deferred import DeferredResource
from pacenote._core.schema import hints_of
from pacenote.errors import PluginError
from pacenote.scenario import Scenario

LOG = logging.getLogger(__name__)


class Form:
    """One resource type within one workload. This is the keyword-only form."""

    def __init__(
        self,
        cls: type[ResourceType],
        context: dict[str, Any],
        cache: dict[str, Any],
        scenario_cls: type[Scenario] | None,
    ) -> None:
        self._context = context
        self._build = functools.partial(_build, cls, context, cache, scenario_cls)
        self.instance = self._build()

    @staticmethod
    def hints(cls: type[ResourceType]) -> tuple[Any, Any]:
        """The annotations of the spec and of the config."""
        hints = hints_of(cls.pre_process)
        return hints.get("resource_spec", Any), hints.get("config", Any)

    def pre_process(self, spec: Any, config: Any, output_type: Any) -> Any:
        return self.instance.pre_process(resource_spec=spec, config=config, output_type=output_type)

    def refuse_forgotten_return(self) -> None:
        """None is a valid answer, so only the source can show that it was not meant."""
        method = self.instance.pre_process
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(method)))
        except (OSError, TypeError, SyntaxError):
            return
        returns = any(isinstance(node, ast.Return) for node in ast.walk(tree))
        declared = inspect.signature(method).return_annotation in (None, "None")
        if type(self) is Form and not returns and not declared:
            raise PluginError(
                f"The pre_process of {self.instance.get_name()!r} has no 'return'.",
                hint="Return the value. To pass the spec on as it is, write 'return None'.",
            )


class _Legacy(Form):
    @staticmethod
    def hints(cls: type[ResourceType]) -> tuple[Any, Any]:
        hints = hints_of(cls.pre_process)
        names = [*_parameters(cls.pre_process), "", ""]
        # This form never declared its options, so any are let through.
        return hints.get(names[0], Any), Any

    @functools.cached_property
    def _method(self) -> Any:
        LOG.warning(
            "The resource type %r has the deprecated pre_process(resource_spec, config). "
            "Write pre_process(self, *, resource_spec, config, output_type).",
            self.instance.get_name(),
        )
        return self.instance.pre_process

    def pre_process(self, spec: Any, config: Any, output_type: Any) -> Any:
        return _call(self._method, resource_spec=spec, config=config)


class _TwoStep(Form):
    @staticmethod
    def hints(cls: Any) -> tuple[Any, Any]:
        names = [name for name in _parameters(cls.preprocess) if name != "context"]
        return hints_of(cls.preprocess).get(names[0] if names else "", Any), Any

    def pre_process(self, spec: Any, config: Any, output_type: Any) -> Any:
        # This form keeps its result on self, so each argument needs an instance of its own.
        own: Any = self._build()
        given = {"resource_config": spec}
        if "context" in _parameters(own.preprocess):
            given["context"] = self._context
        own._preprocessed = finish(_call(own.preprocess, **given))
        self.instance.report(*own._matches, note=own._note)
        if type(own).map_for_scenario is ResourceType.map_for_scenario:
            return own._preprocessed
        return _Mapped(own, spec)


class _Mapped(DeferredResource):
    def __init__(self, resource_type: ResourceType, spec: Any) -> None:
        self.resource_type = resource_type
        self.spec = spec

    def resolve(self, scenario: Scenario) -> Any:
        own = copy.copy(self.resource_type)
        return own.map_for_scenario(scenario.context, copy.deepcopy(self.spec))


def form_of(cls: type[ResourceType]) -> type[Form]:
    if cls._depth("preprocess") < cls._depth("pre_process"):
        return _TwoStep
    wanted = "Define pre_process(self, *, resource_spec, config, output_type)."
    if cls.pre_process is ResourceType.pre_process:
        near = difflib.get_close_matches("pre_process", list(vars(cls)), 1, 0.8)
        found = f", but has {near[0]!r}" if near else ""
        raise PluginError(
            f"The resource type {cls.get_name()!r} defines no pre_process{found}.", hint=wanted
        )
    modern = "output_type" in _parameters(cls.pre_process) or _takes_any_keyword(cls.pre_process)
    signature = inspect.signature(cls.pre_process)
    own = [None] if inspect.isfunction(inspect.getattr_static(cls, "pre_process")) else []
    by_name = dict.fromkeys(["resource_spec", "config", *(["output_type"] if modern else [])])
    try:
        if modern or by_name.keys() <= signature.parameters.keys():
            signature.bind(*own, **by_name)
        else:
            signature.bind(*own, *by_name)
    except TypeError:
        taken = ", ".join(signature.parameters)
        raise PluginError(
            f"The resource type {cls.get_name()!r} has pre_process({taken}).", hint=wanted
        ) from None
    return Form if modern else _Legacy


def has_preview(cls: type[ResourceType]) -> bool:
    """A parent's preview does not count once a subclass resolves in a way of its own."""
    return cls._depth("preview") <= min(cls._depth("pre_process"), cls._depth("preprocess"))


def _build(cls: Any, context: Any, cache: Any, scenario_cls: Any) -> ResourceType:
    parameters = inspect.signature(cls).parameters
    if "scenario_cls" in parameters or _takes_any_keyword(cls):
        instance: ResourceType = cls(context=context, cache=cache, scenario_cls=scenario_cls)
    else:
        instance = cls(*(context, cache)[: len(parameters)])
    # An __init__ of the author's own may have passed on only some of these, or none.
    instance._scenario_cls = scenario_cls
    if not getattr(instance, "_context", None):
        instance._context = context
    vars(instance).setdefault("_cache", cache.setdefault(cls._cache_key(), {}))
    return instance


def _parameters(function: Callable[..., Any]) -> list[str]:
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def _takes_any_keyword(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(each.kind is each.VAR_KEYWORD for each in parameters)


def _call(method: Callable[..., Any], **given: Any) -> Any:
    """By keyword where the author kept the documented names, and otherwise by position."""
    if given.keys() <= set(_parameters(method)):
        return method(**given)
    return method(*given.values())
