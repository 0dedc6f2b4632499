"""Turns what a task wrote, with its ``${name}``s, into templates that an iteration fills in."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from pacenote.errors import KeyPath, PacenoteError, Problem, suggest

Values = dict[str, Any]
"""What the names of one iteration stand for."""
Encoder = Callable[[Any], str]
Escaping = Callable[[str], Encoder]
"""Is told the text before a name, and says how the value is to be written there."""

PLACEHOLDER = re.compile(r"\$\$\{|\$\{\s*([^{}]*?)\s*\}|\$\{")
_WHOLE = re.compile(r"\$\{\s*([^{}]*?)\s*\}")
_AS_WRITTEN = "#as written "
_ESCAPE_HINT = "For the two characters themselves, write $${."


class Unusable(PacenoteError):
    """A value cannot be put in its place."""


class Template:
    def of(self, values: Values) -> Any:
        raise NotImplementedError


class Constant(Template):
    def __init__(self, value: Any) -> None:
        self.value = value

    def of(self, values: Values) -> Any:
        return self.value


class Name(Template):
    def __init__(self, name: str, keys: Sequence[str] = ()) -> None:
        self.name, self.keys = name, keys

    def of(self, values: Values) -> Any:
        value = values[self.name]
        for key in self.keys:
            value = member(value, key, self.name)
        return value


class _Text(Template):
    def __init__(self, head: str, holes: list[tuple[Template, Encoder, str, str]]) -> None:
        """:param holes: each value, how it is written, the text after it, and its name"""
        self._head, self._holes = head, holes

    def of(self, values: Values) -> str:
        text = self._head
        for template, encode, tail, name in self._holes:
            value = template.of(values)
            try:
                text += encode(value) + tail
            except Unusable as error:
                raise Unusable(f"${{{name}}} {error}") from None
        return text


class _WholeText(Template):
    """Text and bytes are passed on as they are, since there is nothing around them to escape."""

    def __init__(self, name: Template, text: Template) -> None:
        self._name, self._text = name, text

    def of(self, values: Values) -> Any:
        value = self._name.of(values)
        return value if isinstance(value, str | bytes) else self._text.of(values)


class _Container(Template):
    """A dict or a list."""

    def __init__(self, fixed: Any, varying: list[tuple[Any, Template]]) -> None:
        self._fixed, self._varying = fixed, varying

    def of(self, values: Values) -> Any:
        own = self._fixed.copy()
        for key, template in self._varying:
            own[key] = template.of(values)
        return own


class _Call(Template):
    def __init__(self, function: Callable[..., Any], parts: Sequence[Template]) -> None:
        self._function, self._parts = function, parts

    def of(self, values: Values) -> Any:
        return self._function(*[part.of(values) for part in self._parts])


def called(function: Callable[..., Any], *parts: Template) -> Template:
    """What the function makes of the parts. It is called at once if they are constants."""
    call = _Call(function, parts)
    return Constant(call.of({})) if all(type(part) is Constant for part in parts) else call


def container(parts: dict[Any, Template] | list[Template]) -> Template:
    items = list(parts.items() if isinstance(parts, dict) else enumerate(parts))
    fixed: Any = parts.copy()
    for key, part in items:
        fixed[key] = part.value if isinstance(part, Constant) else None
    varying = [(key, part) for key, part in items if not isinstance(part, Constant)]
    return _Container(fixed, varying) if varying else Constant(fixed)


def member(value: Any, key: str, owner: str) -> Any:
    """A key is found in any letter case, as a dataset's column is."""
    if isinstance(value, dict):
        if key in value:
            return value[key]
        alike = [each for each in value if str(each).strip().casefold() == key.casefold()]
        if len(alike) == 1:
            return value[alike[0]]
        raise Unusable(f"${{{owner}}} has no {key!r}.", hint=suggest(key, map(str, value)))
    if isinstance(value, list | tuple) and key.isdecimal() and int(key) < len(value):
        return value[int(key)]
    raise Unusable(f"${{{owner}}} has no {key!r}.")


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if isinstance(value, bool | float):
        return msgspec.json.encode(value).decode()
    kind = "null" if value is None else f"a {type(value).__name__}"
    raise Unusable(f"is {kind}, which cannot stand within text.")


def unescaped(before: str) -> Encoder:
    return as_text


def whole_name(written: Any) -> str | None:
    """The name, if the text is one ``${name}`` and nothing else."""
    found = _WHOLE.fullmatch(written) if isinstance(written, str) else None
    return found[1] if found else None


def names_in(written: Any) -> set[str]:
    """Without their keys."""
    text = written if isinstance(written, str) else ""
    return {found[1].partition(".")[0] for found in PLACEHOLDER.finditer(text) if found[1]}


class Scope:
    """The names that may be used at one point of a journey. It collects the mistakes."""

    def __init__(self) -> None:
        self.constants: Values = {}
        self.examples: dict[str, Sequence[Any]] = {}
        """The names that only an iteration knows, with those of their values that are known."""
        self.saved_later: set[str] = set()
        self.is_open = False
        """In a preview: there are more names than are known yet."""
        self.used: dict[str, Template] = {}
        """By all that stands between the braces."""
        self.problems: list[Problem] = []

    def __contains__(self, name: str) -> bool:
        return name in self.constants or name in self.examples

    def define(self, name: str, examples: Sequence[Any] = ()) -> None:
        for key in [it for it in self.constants if f"{it}.".startswith(f"{_AS_WRITTEN}{name}.")]:
            del self.constants[key]
        self.constants.pop(name, None)
        self.examples[name] = examples

    def spell(self, name: str, text: str) -> None:
        """Within text, the name is to give this, and not its number or switch."""
        self.constants[_AS_WRITTEN + name] = text

    def refuse(self, path: KeyPath, message: str, hint: str = "") -> Constant:
        """Returns a stand-in, so that the search for mistakes can go on."""
        self.problems.append(Problem(message, path, hint))
        return Constant("_")

    def value(self, written: Any, path: KeyPath) -> Template:
        """As in JSON: a name that stands alone keeps its type."""
        if (name := whole_name(written)) is not None:
            return self.name(name, path)
        return self._parts(written, path, self.value) or self._joined(written, path, unescaped)

    def text(self, written: Any, path: KeyPath, escaping: Escaping = unescaped) -> Template:
        """As in a header, a query or a form: each value becomes text."""
        name = whole_name(written)
        if name is not None and is_resource(name):  # checked against its place already
            return self.name(name, path)
        if parts := self._parts(written, path, self.text):
            return parts
        if name is None:
            return self._joined(written, path, escaping)
        value = self._in_text(name, path)
        if isinstance(value, Constant) and isinstance(value.value, str | bytes):
            return value
        text = self._joined(written, path, unescaped)
        return text if isinstance(text, Constant) else _WholeText(value, text)

    def escaped(self, written: str, path: KeyPath, escaping: Escaping) -> Template:
        """As in a URL or a pattern: even a name that stands alone is escaped."""
        return self._joined(written, path, escaping)

    def name(self, text: str, path: KeyPath) -> Template:
        name, *keys = [text] if text in self else text.split(".")
        if name not in self and not self.is_open:
            return self.refuse(path, f"Nothing defines ${{{text}}}.", self._hint(name))
        template: Template = Name(name, keys)
        try:
            if name in self.constants:
                template = Constant(template.of(self.constants))
            for example in self.examples.get(name, ()) if keys else ():
                template.of({name: example})
        except Unusable as error:
            return self.refuse(path, error.message, error.hint)
        self.used[text] = template
        return template

    def _in_text(self, name: str, path: KeyPath) -> Template:
        return self.name(_AS_WRITTEN + name if _AS_WRITTEN + name in self else name, path)

    def _hint(self, name: str) -> str:
        if "[" in name:
            return "For an item of a list, write it like ${tags.0}."
        if name in self.saved_later:
            return "It is saved only by this step or a later one."
        if name == "user":
            return "The workload has no users. Add the context http_users."
        known = [each for each in (*self.constants, *self.examples) if not is_resource(each)]
        return suggest(name, known) or f"Add it to 'vars', or save it first. {_ESCAPE_HINT}"

    def _parts(
        self, written: Any, path: KeyPath, read: Callable[[Any, KeyPath], Template]
    ) -> Template | None:
        """None for text."""
        if isinstance(written, list | tuple):
            return container([read(item, (*path, at)) for at, item in enumerate(written)])
        if not isinstance(written, Mapping):
            return None if isinstance(written, str) else Constant(written)
        parts = {key: read(item, (*path, key)) for key, item in written.items()}
        if not any("${" in key for key in parts):
            return container(parts)
        keys = [self._joined(key, (*path, key), unescaped) for key in parts]
        return called(_zipped, container(keys), container(list(parts.values())))

    def _joined(self, written: str, path: KeyPath, escaping: Escaping) -> Template:
        texts, holes, before, position = [""], [], "", 0
        for found in PLACEHOLDER.finditer(written):
            literal, position = written[position : found.start()], found.end()
            if found[0] == "${":
                return self.refuse(path, "A ${ has no } after its name.", _ESCAPE_HINT)
            literal += "${" if found[1] is None else ""
            texts[-1] += literal
            before += literal
            if found[1] is not None:
                holes.append((self._in_text(found[1], path), escaping(before), found[1]))
                texts.append("")
                before += "_"
        texts[-1] += written[position:]
        filled = [(t, e, tail, n) for (t, e, n), tail in zip(holes, texts[1:], strict=True)]
        text = _Text(texts[0], filled)
        if not all(isinstance(hole[0], Constant) for hole in holes):
            return text
        try:
            return Constant(text.of({}))
        except Unusable as error:
            return self.refuse(path, error.message)


def is_resource(name: str) -> bool:
    """Whether it is one that ``resources.py`` has put in the place of a ``$resource``."""
    return name.startswith("#")


def _zipped(keys: list[str], values: list[Any]) -> dict[str, Any]:
    return dict(zip(keys, values, strict=True))
