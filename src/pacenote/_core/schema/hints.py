"""Evaluate annotations one by one, so that a failure names the one at fault."""

import functools
import inspect
import sys
import typing
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

from typing_extensions import ReadOnly, TypeAliasType, is_typeddict

from pacenote.errors import PluginError, describe

ALIASES = (TypeAliasType, getattr(typing, "TypeAliasType", TypeAliasType))


def hints_of(owner: Any) -> dict[str, Any]:
    """The evaluated annotations of a function's parameters or a TypedDict's keys.

    ``Annotated`` is kept; ``Required``, ``NotRequired`` and ``ReadOnly`` are taken off.
    """
    if is_typeddict(owner):
        return {key: hint for key, (hint, _) in keys_of(owner).items()}
    function = inspect.unwrap(owner.__init__ if inspect.isclass(owner) else owner)
    while isinstance(function, functools.partial):
        function = inspect.unwrap(function.func)
    namespace = getattr(function, "__globals__", None) or _module_namespace(function)
    return {
        name: _evaluate(
            parameter.annotation, namespace, {}, f"{name_of(owner)}, parameter {name!r}"
        )
        for name, parameter in inspect.signature(owner).parameters.items()
        if parameter.annotation is not parameter.empty and name not in ("self", "cls")
    }


def keys_of(typed_dict: Any) -> dict[str, tuple[Any, bool]]:
    """Each key of a TypedDict, with its hint and whether it is required."""
    keys = {}
    for key, annotation in typed_dict.__annotations__.items():
        hint = evaluate_in(typed_dict, annotation, f"key {key!r}")
        # With postponed annotations, __required_keys__ knows each base's totality and no more.
        keys[key] = _unqualified(hint, key in typed_dict.__required_keys__)
    return keys


def evaluate_in(owner: Any, annotation: Any, part: str) -> Any:
    """Evaluate a ``part`` of a class or a type alias, which may refer to its owner by name."""
    own_names = {each.__name__: each for each in (owner, *getattr(owner, "__type_params__", ()))}
    return _evaluate(annotation, _module_namespace(owner), own_names, f"{name_of(owner)}, {part}")


def name_of(owner: Any) -> str:
    return str(getattr(owner, "__qualname__", None) or getattr(owner, "__name__", owner))


def _module_namespace(owner: Any) -> dict[str, Any]:
    module = sys.modules.get(owner.__module__)
    return vars(module) if module else {}


def _evaluate(annotation: Any, outer: dict[str, Any], inner: Mapping[str, Any], where: str) -> Any:
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return get_type_hints(holder, outer, inner, include_extras=True)["it"]
    except Exception as error:
        written = getattr(annotation, "__forward_arg__", annotation)
        raise PluginError(
            f"{where}: the annotation {written!r} cannot be evaluated ({describe(error)}).",
            hint="Import or define its names at the top of the module, outside TYPE_CHECKING.",
        ) from error


def _unqualified(hint: Any, required: bool) -> tuple[Any, bool]:
    origin = get_origin(hint)
    if origin is Annotated:
        inner, required = _unqualified(hint.__origin__, required)
        return Annotated[(inner, *hint.__metadata__)], required
    if origin in (Required, NotRequired, ReadOnly):
        return _unqualified(
            get_args(hint)[0], required if origin is ReadOnly else origin is Required
        )
    return hint, required
