"""Reads the annotations that say what a plugin receives."""

import functools
import inspect
import logging
import operator
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

import typing_extensions as extensions

from pacenote._core.resources.markers import Convert, converts_of
from pacenote._core.schema import ArgsOf, hints_of
from pacenote._core.schema.hints import ALIASES, evaluate_in, keys_of
from pacenote.compat.config_schema import schema_in
from pacenote.errors import PluginError, suggest
from pacenote.plugin import Configurable

LOG = logging.getLogger(__name__)

PREPARED = "prepared"
"""The argument that a scenario's ``prepare_workload`` gives, and no task."""

_OPTIONAL = object()
"""A default that no schema can state."""


def unaliased(hint: Any) -> Any:
    while isinstance(alias := get_origin(hint) or hint, ALIASES):
        value = evaluate_in(alias, alias.__value__, "value")
        hint = filled(value, hint)
    return hint


def filled(inner: Any, generic: Any) -> Any:
    """``inner``, a hint from within a generic type, with that type's arguments put in."""
    variables = getattr(get_origin(generic), "__parameters__", ())
    given = dict(zip(variables, get_args(generic), strict=False))
    if isinstance(inner, typing.TypeVar):
        return given.get(inner, inner)
    if given and get_origin(inner) and (free := getattr(inner, "__parameters__", ())):
        return inner[tuple(given.get(variable, variable) for variable in free)]
    return inner


def members_of(hint: Any) -> list[Any]:
    """The members of a union, or else the hint alone."""
    hint = unaliased(hint)
    if get_origin(hint) in (typing.Union, types.UnionType):
        return [each for member in get_args(hint) for each in members_of(member)]
    return [types.NoneType if hint is None else hint]


def marker_of(hint: Any, kind: type) -> Any:
    """The outermost marker of that kind in ``Annotated``, or None."""
    markers = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    return next((marker for marker in reversed(markers) if isinstance(marker, kind)), None)


def bare_members(hint: Any) -> list[Any]:
    """The members of a union, without ``Annotated``."""
    return [
        each
        for member in members_of(hint)
        for each in (
            bare_members(get_args(member)[0]) if get_origin(member) is Annotated else [member]
        )
    ]


def output_type_of(hint: Any) -> Any:
    """What ``pre_process`` is told of the place that its value goes to."""
    members = [member for member in bare_members(hint) if member is not types.NoneType]
    return None if not members or Any in members else functools.reduce(operator.or_, members)


def is_bound(hint: Any) -> bool:
    return any(marker_of(member, Convert) for member in members_of(hint))


def bound(hint: Any, marker: Convert | None) -> Any:
    return hint if marker is None or is_bound(hint) else Annotated[hint, marker]


def parameter_hints(function: Callable[..., Any]) -> tuple[dict[str, Any], Any]:
    """The hints of a function's named keyword arguments, and the hint of any others."""
    hints = hints_of(function)
    named: dict[str, Any] = {}
    others: Any = Any
    for name, parameter in inspect.signature(function).parameters.items():
        hint = hints.get(name, Any)
        if parameter.kind is not parameter.VAR_KEYWORD:
            named[name] = hint | None if parameter.default is None and is_bound(hint) else hint
        elif get_origin(hint) in (typing.Unpack, extensions.Unpack):
            named |= hints_of(get_args(hint)[0])
        else:
            others = hint
    return named, others


@functools.cache
def run_of(cls: Any) -> Callable[..., Any]:
    """A stand-in for a scenario's ``run``, whose annotations include what ``@convert`` binds."""
    if not callable(getattr(cls, "run", None)):
        raise PluginError(f"The scenario class {cls.__name__} defines no run method.")
    hints, converts = hints_of(cls.run), converts_of(cls)
    parameters = [
        parameter.replace(annotation=bound(hints.get(name, Any), converts.pop(name, None)))
        for name, parameter in inspect.signature(cls.run).parameters.items()
        if name != PREPARED or not cls._prepares()
    ]
    is_method = inspect.isfunction(inspect.getattr_static(cls, "run"))
    if is_method and parameters and parameters[0].kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD:
        del parameters[0]  # the instance, whatever it is called
    if parameters and parameters[-1].kind is inspect.Parameter.VAR_KEYWORD:
        parameters[-1:-1] = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=_OPTIONAL, annotation=bound(Any, it)
            )
            for name, it in converts.items()
        ]
    else:
        _warn_of_unknown(cls, converts, [each.name for each in parameters])

    def run() -> None: ...

    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__doc__, run.__qualname__ = cls.run.__doc__, f"{cls.__name__}.run"
    return run


def declared_config(cls: type[Configurable]) -> tuple[Any, dict[str, Any] | None]:
    """The annotation of ``config``, and the JSON Schema of a plugin that declares one instead."""
    for parent in (each for each in cls.__mro__ if each is not Configurable):
        hint = written = inspect.get_annotations(parent).get("config", inspect.Parameter.empty)
        if annotated := written is not inspect.Parameter.empty:
            hint = evaluate_in(parent, written, "config")
        if (schema := schema_in(parent, hint)) is not None:
            return hint if annotated else Any, schema
        if annotated:
            return hint, None
    return cls._UNDECLARED_CONFIG, None


def root_hint(cls: Any) -> Any:
    """The hint of all that a task writes for a plugin."""
    if issubclass(cls, Configurable):
        return declared_config(cls)[0]
    return Annotated[dict, ArgsOf(run_of(cls))]


def key_hints(hint: Any) -> tuple[dict[str, Any], Any]:
    """For a hint of a dict: the hints of its named keys, and the hint of any others."""
    if marker := marker_of(hint, ArgsOf):
        return parameter_hints(marker.target)
    origin, args = get_origin(hint) or hint, get_args(hint)
    if extensions.is_typeddict(origin):
        extra = getattr(origin, "__extra_items__", extensions.NoExtraItems)
        return (
            {key: filled(inner, hint) for key, (inner, _) in keys_of(origin).items()},
            Any if extra is extensions.NoExtraItems else evaluate_in(origin, extra, "extra_items"),
        )
    if len(args) == 2 and is_bound(args[0]):
        raise PluginError(f"Convert cannot bind the keys of a dict, as in {hint}.")
    return {}, args[1] if len(args) == 2 else Any


def item_hint(hint: Any, position: int) -> Any:
    """For a hint of a list: the hint of one item."""
    args = get_args(hint)
    if get_origin(hint) is tuple and Ellipsis not in args:
        return args[position] if position < len(args) else Any
    return args[0] if args else Any


def _warn_of_unknown(cls: type, converts: dict[str, Convert], known: list[str]) -> None:
    for name in converts:
        message = f"{cls.__name__} binds {name!r} to a resource type, but has no such argument."
        LOG.warning("%s", f"{message} {suggest(name, known)}".strip())
