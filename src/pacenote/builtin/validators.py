"""The checks that a plugin can ask for with ``validation.add``."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pacenote import validation
from pacenote.context import Context
from pacenote.errors import KeyPath, PluginNotFound, suggest

Names = Sequence[str | Sequence[str]]
"""Names that are all needed. A nested list stands for any one of its names."""


def _arguments(config: Any) -> Mapping[str, Any]:
    return (config or {}).get("args") or {}


def _quoted(names: Iterable[Any], joint: str = ", ") -> str:
    return joint.join(map(repr, names))


def _missing(needed: Names, present: Iterable[str]) -> str:
    choices = [[names] if isinstance(names, str) else names for names in needed]
    known = set(present)
    return ", ".join(_quoted(names, " or ") for names in choices if known.isdisjoint(names))


def _has_context(context: Any, plugin_cls: Any, name: str) -> bool:
    """Another platform's context serves only if the plugin's own platform has none of that name."""
    bare, _, platform = name.partition("@")
    present = (context or {}).get("config", {})
    for each in [platform] if platform else validation.platforms_of(plugin_cls):
        with suppress(PluginNotFound):
            return Context.get(bare, each, allow_hidden=True).get_fullname() in present
    return any(full.partition("@")[0] == bare for full in present)


class _OfArgument(validation.Validator):
    """Checks one argument of the scenario."""

    param_name: str
    _optional: bool

    def _check(self, value: Any, context: Any) -> None:
        raise NotImplementedError

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        value = _arguments(config).get(self.param_name)
        if self._is_absent(value):
            if not self._optional:
                self.fail(f"The argument {self.param_name!r} is required.")
        else:
            self._check(value, context)

    def _is_absent(self, value: Any) -> bool:
        return not value

    def _refuse(self, value: Any, expected: str, hint: str = "") -> None:
        self.fail(f"Expected {expected}, found {value!r}.", hint=hint, path=(self.param_name,))


@validation.configure(name="number")
class Number(_OfArgument):
    """Require an argument to be a number, within inclusive limits."""

    def __init__(
        self,
        param_name: str,
        minval: float | None = None,
        maxval: float | None = None,
        nullable: bool = False,
        integer_only: bool = False,
    ) -> None:
        self.param_name, self._optional = param_name, nullable
        self.minval, self.maxval, self.integer_only = minval, maxval, integer_only

    def _is_absent(self, value: Any) -> bool:
        return value is None

    def _check(self, value: Any, context: Any) -> None:
        kind = "a whole number" if self.integer_only else "a number"
        try:
            # Through text, so that "5" passes and 5.5 is not cut down to 5.
            number = int(str(value)) if self.integer_only else float(str(value))
        except ValueError:
            number = math.nan
        if isinstance(number, float) and math.isnan(number):
            self._refuse(value, kind)
        if self.minval is not None and number < self.minval:
            self._refuse(value, f"{kind} of at least {self.minval}")
        if self.maxval is not None and number > self.maxval:
            self._refuse(value, f"{kind} of at most {self.maxval}")


@validation.configure(name="enum")
class OneOf(_OfArgument):
    """Require an argument to be one of some values. ``missed`` lets it be absent or empty."""

    def __init__(
        self,
        param_name: str,
        values: Iterable[Any],
        missed: bool = False,
        case_insensitive: bool = False,
    ) -> None:
        self.param_name, self._optional = param_name, missed
        self.values, self.case_insensitive = list(values), case_insensitive

    def _is_absent(self, value: Any) -> bool:
        return not value and value not in self.values

    def _check(self, value: Any, context: Any) -> None:
        def folded(each: Any) -> Any:
            return each.lower() if self.case_insensitive and isinstance(each, str) else each

        if folded(value) not in map(folded, self.values):
            hint = suggest(str(value), map(str, self.values))
            self._refuse(value, f"one of {_quoted(self.values)}", hint)


@validation.configure(name="map_keys")
class MapKeys(_OfArgument):
    """Check the keys of an argument that is a mapping.

    With ``allowed``, or with ``additional=False``, keys that are not listed are refused.
    """

    def __init__(
        self,
        param_name: str,
        required: Sequence[str] | None = None,
        allowed: Sequence[str] | None = None,
        additional: bool = True,
        missed: bool = False,
    ) -> None:
        self.param_name, self._optional = param_name, missed
        self.required = required or ()
        self.known = [*self.required, *(allowed or ())] if allowed or not additional else None

    def _check(self, value: Any, context: Any) -> None:
        if not isinstance(value, Mapping):
            self._refuse(value, "a mapping")
        if missing := _missing(self.required, value):
            self.fail(f"Required keys are missing: {missing}.", path=(self.param_name,))
        for key in value:
            if self.known is not None and key not in self.known:
                hint = suggest(key, self.known) or f"The keys are {_quoted(self.known)}."
                self.fail(f"The key {key!r} is unknown.", hint=hint, path=(self.param_name, key))


@validation.configure(name="file_exists")
class FileExists(_OfArgument):
    """Require an argument to name a file, in the working directory or beside the task."""

    def __init__(self, param_name: str, mode: int = os.R_OK, required: bool = True) -> None:
        self.param_name, self._optional, self.mode = param_name, not required, mode

    def _check(self, value: Any, context: Any) -> None:
        if not isinstance(value, str) or "\0" in value:
            self._refuse(value, "the path of a file")
        folders = ("", (context or {}).get("task_folder") or "")
        paths = [os.path.join(folder, os.path.expanduser(value)) for folder in folders]
        if not any(os.access(path, self.mode) for path in paths):
            fault = "lacks the permissions" if any(map(os.path.exists, paths)) else "does not exist"
            self.fail(f"The file {value!r} {fault}.", path=(self.param_name,))


class _OfKeys(validation.Validator):
    """Checks which arguments are given, or which keys the argument ``subdict`` has."""

    subdict: str | None

    def _check(self, given: Mapping[str, Any], path: KeyPath) -> None:
        raise NotImplementedError

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        arguments = _arguments(config)
        if not self.subdict:
            self._check(arguments, ())
        else:
            inner = arguments.get(self.subdict) or {}
            if not isinstance(inner, Mapping):
                self.fail(f"Expected a mapping, found {inner!r}.", path=(self.subdict,))
            self._check(inner, (self.subdict,))


@validation.configure(name="required_params")
class RequiredParams(_OfKeys):
    """Require some arguments. A nested list stands for any one of its names."""

    def __init__(self, params: Names | None = None, subdict: str | None = None) -> None:
        self.params, self.subdict = params or (), subdict

    def _check(self, given: Mapping[str, Any], path: KeyPath) -> None:
        if missing := _missing(self.params, given):
            self.fail(f"Required arguments are missing: {missing}.", path=path)


@validation.configure(name="restricted_parameters")
class RestrictedParameters(_OfKeys):
    """Refuse some arguments, such as a name that the scenario must choose itself."""

    def __init__(self, param_names: str | Sequence[str], subdict: str | None = None) -> None:
        self.names = [param_names] if isinstance(param_names, str) else param_names
        self.subdict = subdict

    def _check(self, given: Mapping[str, Any], path: KeyPath) -> None:
        if found := [name for name in self.names if name in given]:
            self.fail(
                f"A task cannot set {_quoted(found)} here.",
                hint="Remove it.",
                path=(*path, found[0]),
            )


@validation.configure(name="required_contexts")
class RequiredContexts(validation.Validator):
    """Require some contexts. A nested tuple stands for any one of its names."""

    def __init__(self, *args: str | Sequence[str], contexts: Names | str = ()) -> None:
        if len(args) == 1 and not isinstance(args[0], str) and not contexts:
            contexts, args = args[0], ()
        self.contexts = [*([contexts] if isinstance(contexts, str) else contexts), *args]

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        names = [
            name for each in self.contexts for name in ([each] if isinstance(each, str) else each)
        ]
        present = [name for name in names if _has_context(context, plugin_cls, name)]
        if missing := _missing(self.contexts, present):
            self.fail(
                f"Required contexts are missing: {missing}.", hint="Add them to the workload."
            )


@validation.configure(name="required_param_or_context")
class RequiredParamOrContext(validation.Validator):
    """Require an argument, unless the workload has a context that stands in for it."""

    def __init__(self, param_name: str, ctx_name: str) -> None:
        self.param_name, self.ctx_name = param_name, ctx_name

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if self.param_name in _arguments(config) or _has_context(
            context, plugin_cls, self.ctx_name
        ):
            return
        self.fail(f"Give the argument {self.param_name!r}, or add the context {self.ctx_name!r}.")


@validation.configure(name="required_platform")
class RequiredPlatform(validation.Validator):
    """Require the env to have a platform, and in its data each keyword that is true.

    An ``admin`` also serves for ``users``, since it can create them.
    """

    PHASE = "env"

    def __init__(self, platform: str, **needs: Any) -> None:
        self.platform = platform
        self.needs = [key for key, needed in needs.items() if needed]

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        platforms = (context or {}).get("platforms") or {}
        if self.platform not in platforms:
            self.fail(
                f"The env has no platform {self.platform!r}.",
                hint="Create one that has it with 'env create', or choose another with --env.",
            )
        data = platforms[self.platform] or {}
        for need in self.needs:
            keys = ("users", "admin") if need == "users" else (need,)
            if not any(data.get(key) for key in keys):
                self.fail(
                    f"The env's platform {self.platform!r} has no {_quoted(keys, ' or ')}.",
                    hint="Use an env that has these credentials.",
                    unavailable=True,
                )


class _AlwaysOn(validation.Validator):
    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        """The engine has made this check already, as it does for every plugin."""


@validation.configure(name="jsonschema")
class ConfigSchema(_AlwaysOn):
    """Check a config against its declared type. This happens whether or not it is asked for."""


@validation.configure(name="args-spec")
class ArgumentsSchema(_AlwaysOn):
    """Check arguments against ``run``. This happens whether or not it is asked for."""
