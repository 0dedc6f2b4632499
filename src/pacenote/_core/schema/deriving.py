"""Annotations to JSON Schema (draft 2020-12)."""

import collections
import enum
import functools
import inspect
import json
import logging
import os
import re
import types
import typing
from collections import abc
from collections.abc import Callable, Collection
from typing import Annotated, Any, get_args, get_origin

import typing_extensions as extensions

from pacenote._core.schema.docstrings import parse_docstring
from pacenote._core.schema.hints import ALIASES, evaluate_in, hints_of, keys_of, name_of
from pacenote._core.schema.markers import ArgsOf, Field, UnsupportedType
from pacenote._core.schema.references import types_of
from pacenote.errors import PluginError

LOG = logging.getLogger(__name__)

Override = Callable[[Any], dict[str, Any] | None]
"""Gives the schema that stands in for a hint, or None to leave the hint to the usual rules."""

_SCALARS: dict[Any, str] = {
    None: "null",
    types.NoneType: "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    bytes: "string",
    typing.LiteralString: "string",
}
_ARRAYS = (
    *(list, tuple, set, frozenset, collections.deque),
    *(abc.Sequence, abc.MutableSequence, abc.Set, abc.MutableSet, abc.Collection, abc.Iterable),
)
_OBJECTS = (dict, collections.OrderedDict, collections.defaultdict, abc.Mapping, abc.MutableMapping)


def hint_to_schema(
    hint: Any, *, override: Override | None = None, strict: bool = True
) -> dict[str, Any]:
    """The schema of the values that a task file may give for an evaluated ``hint``.

    :param override: asked first about the hint and about each hint inside it
    :param strict: raise ``UnsupportedType`` for a part that has no schema; otherwise that part
        accepts anything, with a warning
    """
    return _Deriver(override, strict).schema(hint)


def arguments_schema(
    func: Callable[..., Any],
    *,
    override: Override | None = None,
    ignore: Collection[str] = (),
    target_name: str | None = None,
    strict: bool = False,
) -> dict[str, Any]:
    """The schema of a function's keyword arguments, with their defaults and descriptions.

    :param ignore: parameters to leave out, besides ``self`` and ``cls``
    :param target_name: what to call the function in messages
    """
    deriver = _Deriver(override, strict, (target_name or name_of(func),))
    return deriver.arguments(func, ignore)


class _Deriver:
    def __init__(self, override: Override | None, strict: bool, location: tuple[str, ...] = ()):
        self._override = override
        self._strict = strict
        self._location = list(location)
        self._variables: dict[Any, dict[str, Any]] = {}
        self._unfinished: dict[tuple[Any, str], bool] = {}
        """The named types being derived, and whether each has turned out to contain itself."""

    def schema(self, hint: Any) -> dict[str, Any]:
        if self._override and (replacement := self._override(hint)) is not None:
            return dict(replacement)
        origin, args = get_origin(hint) or hint, get_args(hint)
        # Evaluation leaves a ForwardRef only where a plain alias refers to itself.
        if hint is Any or hint is object or isinstance(hint, typing.ForwardRef):
            return {}
        if hint in (typing.Never, typing.NoReturn):
            return {"not": {}}
        if origin is Annotated and args:
            return self._annotated(args[0], args[1:])
        if origin in (typing.Union, types.UnionType) and args:
            return _union([self.schema(member) for member in args])
        if origin is typing.Literal and args:
            return self._choice(hint, args)
        if isinstance(hint, typing.NewType):
            return self.schema(hint.__supertype__)
        if isinstance(hint, typing.TypeVar):
            return self._variable(hint)
        if isinstance(origin, ALIASES) or extensions.is_typeddict(origin):
            return self._named(origin, args)
        if origin in _ARRAYS:
            return self._array(origin, args)
        if origin in _OBJECTS:
            values = self.schema(args[1]) if len(args) == 2 else {}
            return {"type": "object", **({"additionalProperties": values} if values else {})}
        if isinstance(origin, abc.Hashable) and origin in _SCALARS:
            return {"type": _SCALARS[origin]}
        if isinstance(origin, type) and issubclass(origin, enum.Enum):
            return self._choice(hint, origin)
        if isinstance(origin, type) and issubclass(origin, os.PathLike):
            return {"type": "string"}
        return self._unsupported(hint)

    def arguments(self, func: Callable[..., Any], ignore: Collection[str]) -> dict[str, Any]:
        parameters = inspect.signature(func).parameters
        if unknown := [name for name in ignore if name not in parameters]:
            raise PluginError(f"{name_of(func)} has no parameter {unknown[0]!r} to ignore.")
        hints = hints_of(func)
        described = parse_docstring(func.__doc__).params
        properties: dict[str, Any] = {}
        required: list[str] = []
        others: Any = False
        for name, parameter in parameters.items():
            if name in ("self", "cls", *ignore) or parameter.kind is parameter.VAR_POSITIONAL:
                continue
            hint = hints.get(name, Any)
            if parameter.kind is not parameter.VAR_KEYWORD:
                schema = _with_default(self._member(name, hint), parameter.default)
                if name in described:
                    schema.setdefault("description", described[name])
                properties[name] = schema
                if parameter.default is parameter.empty:
                    required.append(name)
            elif get_origin(hint) in (typing.Unpack, extensions.Unpack):
                unpacked = self._typed_dict(get_args(hint)[0])
                properties |= unpacked["properties"]
                required += unpacked.get("required", ())
                others = unpacked["additionalProperties"]
            else:
                others = self._member(name, hint) or True
        return _object(properties, required, others)

    def _member(self, name: str, hint: Any) -> dict[str, Any]:
        self._location.append(name)
        schema = self.schema(hint)
        self._location.pop()
        return schema

    def _annotated(self, base: Any, markers: tuple[Any, ...]) -> dict[str, Any]:
        for marker in markers:
            if isinstance(marker, ArgsOf):
                derive = functools.partial(self.arguments, marker.target, marker.ignore)
                schema = self._once(marker.target, marker.ignore, derive)
                if types.NoneType in get_args(base):
                    schema = _union([schema, {"type": "null"}])
                break
        else:
            schema = self.schema(base)
        for marker in markers:
            if isinstance(marker, Field):
                kinds = types_of(schema)
                schema |= marker.as_schema(kinds) if kinds else marker.as_schema()
        return schema

    def _choice(self, hint: Any, options: abc.Iterable[Any]) -> dict[str, Any]:
        try:
            return {"enum": [_as_json(option) for option in options]}
        except (TypeError, ValueError):
            return self._unsupported(hint)

    def _variable(self, variable: Any) -> dict[str, Any]:
        if variable in self._variables:
            return dict(self._variables[variable])
        allowed = variable.__constraints__ or (variable.__bound__ or Any,)
        return _union([self.schema(each) for each in allowed])

    def _array(self, origin: Any, args: tuple[Any, ...]) -> dict[str, Any]:
        if origin is tuple and args and args[-1] is not Ellipsis:
            items = [self.schema(arg) for arg in args]
            size = len(items)
            return {"type": "array", "prefixItems": items, "minItems": size, "maxItems": size}
        item = self.schema(args[0]) if args else {}
        return {"type": "array", **({"items": item} if item else {})}

    def _named(self, named: Any, args: tuple[Any, ...]) -> dict[str, Any]:
        """A TypedDict or a type alias, either of which may be generic."""
        given = [self.schema(arg) for arg in args]
        outer = self._variables
        self._variables = outer | dict(
            zip(getattr(named, "__parameters__", ()), given, strict=False)
        )

        def derive() -> dict[str, Any]:
            if isinstance(named, ALIASES):
                return self.schema(evaluate_in(named, named.__value__, "value"))
            return self._typed_dict(named)

        schema = self._once(named, given, derive)
        self._variables = outer
        return schema

    def _once(
        self, named: Any, variant: abc.Sequence[Any], derive: Callable[[], dict[str, Any]]
    ) -> dict[str, Any]:
        """Derive a type that may contain itself.

        It refers to itself by ``$id``, not by position, so its schema can be put inside any other.
        """
        key = named, str(variant or "")
        if key in self._unfinished:
            self._unfinished[key] = True
            return {"$ref": _identifier(*key)}
        self._unfinished[key] = False
        schema = derive()
        if not self._unfinished.pop(key):
            return schema
        identifier = _identifier(*key)
        definition = {"$id": identifier, "title": named.__name__, **schema}
        return {"$ref": identifier, "$defs": {named.__name__: definition}}

    def _typed_dict(self, typed_dict: Any) -> dict[str, Any]:
        described = _key_descriptions(typed_dict)
        properties: dict[str, Any] = {}
        required = []
        for key, (hint, is_required) in keys_of(typed_dict).items():
            if hint in (typing.Never, typing.NoReturn):
                properties[key] = False
                continue
            properties[key] = self._member(key, hint)
            if key in described:
                properties[key].setdefault("description", described[key])
            if is_required:
                required.append(key)
        return _object(properties, required, self._other_keys(typed_dict) or False)

    def _other_keys(self, typed_dict: Any) -> dict[str, Any] | bool | None:
        """What a TypedDict, or else its nearest base, says of unlisted keys; None if nothing."""
        extra = getattr(typed_dict, "__extra_items__", extensions.NoExtraItems)
        if extra is not extensions.NoExtraItems:
            hint = evaluate_in(typed_dict, extra, "extra_items")
            if get_origin(hint) is extensions.ReadOnly:
                (hint,) = get_args(hint)
            return hint is not typing.Never and (self.schema(hint) or True)
        if (closed := getattr(typed_dict, "__closed__", None)) is not None:
            return not closed
        inherited = map(self._other_keys, getattr(typed_dict, "__orig_bases__", ()))
        return next((rule for rule in inherited if rule is not None), None)

    def _unsupported(self, hint: Any) -> dict[str, Any]:
        error = UnsupportedType(
            f"a task file has no way to write a {inspect.formatannotation(hint)}.",
            location=self._location,
        )
        if self._strict:
            raise error
        LOG.warning("%s Its value is not checked.", error)
        return {}


def _key_descriptions(typed_dict: Any) -> dict[str, str]:
    """From the docstrings of a TypedDict and of its bases."""
    described: dict[str, str] = {}
    for base in filter(extensions.is_typeddict, getattr(typed_dict, "__orig_bases__", ())):
        described |= _key_descriptions(base)
    return described | dict(parse_docstring(typed_dict.__doc__).params)


_NAMESAKES: dict[str, list[Any]] = {}


def _identifier(named: Any, variant: str) -> str:
    """The same in each run, and different for two types of one name."""
    name = re.sub(r"[^\w.:]+", "-", f"{named.__module__}:{name_of(named)}{variant}", flags=re.ASCII)
    namesakes = _NAMESAKES.setdefault(name, [])
    if (named, variant) not in namesakes:
        namesakes.append((named, variant))
    return f"urn:pacenote:{name}:{namesakes.index((named, variant))}"


def _object(properties: dict[str, Any], required: list[str], others: Any) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "additionalProperties": others}
    return schema | {"required": required} if required else schema


def _union(members: list[dict[str, Any]]) -> dict[str, Any]:
    if not all(members):
        return {}
    members = [
        branch
        for member in members
        for branch in (member["anyOf"] if member.keys() == {"anyOf"} else [member])
    ]
    if len(members) == 1:
        return members[0]
    if all(member.keys() == {"type"} for member in members):
        names = list(dict.fromkeys(name for member in members for name in types_of(member)))
        return {"type": names if len(names) > 1 else names[0]}
    others = [member for member in members if member != {"type": "null"}]
    if len(others) == 1 and not others[0].keys() & {"$ref", "$id", "const", *_COMBINERS}:
        nullable = dict(others[0])
        if "enum" in nullable and None not in nullable["enum"]:
            nullable["enum"] = [*nullable["enum"], None]
        if "type" in nullable:
            nullable["type"] = list(dict.fromkeys([*types_of(nullable), "null"]))
        return nullable
    return {"anyOf": [each for at, each in enumerate(members) if each not in members[:at]]}


_COMBINERS = ("anyOf", "oneOf", "allOf", "not", "if")


def _with_default(schema: dict[str, Any], default: Any) -> dict[str, Any]:
    if default is None:
        description = {"description": schema["description"]} if "description" in schema else {}
        return _union([schema, {"type": "null"}]) | description
    try:
        return schema | {"default": _as_json(default)}
    except (TypeError, ValueError):
        # There is no default, or it is an object that a task file could not state.
        return schema


def _as_json(value: Any) -> Any:
    def convert(other: Any) -> Any:
        return other.value if isinstance(other, enum.Enum) else os.fspath(other) + ""

    return json.loads(json.dumps(value, default=convert, allow_nan=False))
