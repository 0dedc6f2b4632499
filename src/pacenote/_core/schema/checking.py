"""Check a value against a schema, and say what is wrong in the user's terms."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pacenote._core import masking
from pacenote._core.records.task import is_reference
from pacenote._core.schema.compiling import PATTERN_SECONDS, TOO_SLOW, errors_of
from pacenote._core.schema.describing import describe_schema, describe_value, either, quoted
from pacenote._core.schema.references import Schema, branches_of, part_at
from pacenote._core.schema.secrecy import declare_secrets, declared_at
from pacenote._core.schema.text_places import text_of
from pacenote.errors import KeyPath, Problem, suggest

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

Spelling = Callable[[KeyPath], str | None]

_UNIONS = ("anyOf", "oneOf")
_LIMITS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "pattern"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)


def check(value: Any, schema: Schema) -> list[Problem]:
    """Every way in which ``value`` breaks ``schema``."""
    return _conform(value, schema, None)[1]


def conform(value: Any, schema: Schema, spelling: Spelling | None) -> tuple[Any, list[Problem]]:
    """Like ``check``, after giving back its text to each scalar that YAML took for another type.

    Where only text will do, an unquoted ``no``, ``22.10`` or ``007`` becomes ``spelling(path)``,
    or its JSON if no spelling is known. Without ``spelling``, it is a mistake.
    ``value`` itself is left as it is. The run learns which of its parts the schema calls secrets.
    """
    declare_secrets(value, schema)
    conformed, problems = _conform(value, schema, spelling)
    if conformed is not value:
        declare_secrets(conformed, schema)
    return conformed, problems


def _conform(value: Any, schema: Schema, spelling: Spelling | None) -> tuple[Any, list[Problem]]:
    while errors := errors_of(value, schema):
        explainer = _Explainer(schema, spelling)
        errors = list(explainer.closest(errors))
        texts = {
            tuple(error.instance_path): text
            for error in errors
            if (text := explainer.intended_text(error)) is not None
        }
        if not texts:
            return value, explainer.explain(errors)
        value = replaced(value, texts)
    return value, []


def replaced(value: Any, texts: Mapping[KeyPath, Any]) -> Any:
    """``value`` with new contents at these paths. Only what leads to them is copied."""
    if () in texts:
        return texts[()]
    by_key: dict[Any, dict[KeyPath, Any]] = {}
    for path, text in texts.items():
        by_key.setdefault(path[0], {})[path[1:]] = text
    copy: Any = dict(value) if isinstance(value, Mapping) else list(value)
    for key, inner in by_key.items():
        copy[key] = replaced(copy[key], inner)
    return copy


class _Explainer:
    """Decides what a validator's errors mean."""

    def __init__(self, schema: Schema, spelling: Spelling | None) -> None:
        self._schema = schema
        self._spelling = spelling
        self._tags: dict[KeyPath, list[Any]] = {}
        """The values that any branch takes at a place where each branch wants its own."""

    def closest(self, errors: "Iterable[ValidationError]") -> "Iterator[ValidationError]":
        """The errors, with each of a union replaced by those of the branch that was meant."""
        for error in errors:
            branches = _branches(error)
            if not branches or not all(branches) or _missing_alternatives(error):
                yield error
                continue
            candidates = [list(self.closest(branch)) for branch in branches]
            here = error.instance_path
            fitting = [
                candidate
                for candidate in candidates
                if not any(
                    each.instance_path == here and _is_wrong_kind(each) for each in candidate
                )
            ]
            self._note_tags(fitting)
            yield from min(fitting, key=self._distance, default=[error])

    def _note_tags(self, candidates: "list[list[ValidationError]]") -> None:
        wanted = [
            {tuple(each.instance_path): _options(each) for each in errors if _is_tag(each)}
            for errors in candidates
        ]
        for path in wanted[0] if wanted else ():
            if all(path in tags for tags in wanted):
                self._tags[path] = [option for tags in wanted for option in tags[path]]

    def _distance(self, errors: "list[ValidationError]") -> tuple[int, float]:
        """Orders branches. A wrong tag, such as ``unit: time``, says most; then unknown keys."""
        tags, faults = 0, 0.0
        for error in errors:
            if is_reference(error.instance):
                continue  # its value may fit any branch
            if self.intended_text(error) is not None:
                faults += 0.01
            elif error.kind.name == "additionalProperties":
                known = self._owner(error).get("properties", ())
                faults += sum(1 if suggest(key, known) else 2 for key in error.kind.value[:20])
            elif _is_tag(error):
                tags += 1
            else:
                faults += 1
        return tags, faults

    def intended_text(self, error: "ValidationError") -> str | None:
        """The scalar as it was written, if text is wanted in its place."""
        value = error.instance
        if not (self._spelling and isinstance(value, int | float) and _is_wrong_kind(error)):
            return None
        text = self._spelling(tuple(error.instance_path)) or text_of(value)
        return text if _admits_text(error, text) else None

    def explain(self, errors: "list[ValidationError]") -> list[Problem]:
        wrong_kind = {tuple(error.instance_path) for error in errors if _is_wrong_kind(error)}
        problems = [
            problem
            for error in errors
            if _is_wrong_kind(error) or tuple(error.instance_path) not in wrong_kind
            for problem in self._problems(error)
        ]
        # A misspelt key is one mistake, though it is also a missing one.
        suggested = {(problem.path[:-1], problem.hint) for problem in problems if problem.hint}
        explained = {
            self._missing(error)
            for error in errors
            if error.kind.name == "required"
            and (tuple(error.instance_path), suggest(error.kind.value, [error.kind.value]))
            in suggested
        }
        return [problem for problem in dict.fromkeys(problems) if problem not in explained]

    def _owner(self, error: "ValidationError") -> Mapping[str, Any]:
        """The schema whose keyword failed."""
        owner = part_at(self._schema, error.evaluation_path[:-1])
        return owner if isinstance(owner, Mapping) else {}

    def _problems(self, error: "ValidationError") -> Iterator[Problem]:
        path, keyword = tuple(error.instance_path), error.kind.name
        if keyword in ("additionalProperties", "unevaluatedProperties"):
            yield from self._unknown_keys(error)
        elif keyword == "required":
            yield self._missing(error)
        elif keyword == "falseSchema":
            yield Problem("this is not allowed here", path, "Remove it.")
        elif keyword == "propertyNames":
            wanted = {"type": "string", **self._owner(error)}
            key = error.kind.as_dict()["error"].instance
            message = f"found the key {quoted(key)}, expected {self._words(wanted)}"
            yield Problem(message, (*path, key), suggest(key, map(str, wanted.get("enum", ()))))
        elif keys := _missing_alternatives(error):
            yield Problem(f"missing a key: expected {either(map(quoted, keys))}", path)
        else:
            secret = self._is_secret(path)
            found = describe_value(error.instance, secret=secret)
            if keyword.endswith("Properties") and isinstance(error.instance, dict):
                keys = [quoted(key) for key in error.instance]
                found += f" with {', '.join(keys[:6])}" if keys else ""
            hint = _hint(error, self._tags.get(path) or _options(error), secret=secret)
            hint = hint or self._owner(error).get("x-hint", "")
            yield Problem(f"found {found}, expected {self._expected(error)}", path, hint)

    def _is_secret(self, path: KeyPath) -> bool:
        declared = declared_at(self._schema, path)
        if declared is not None:
            return declared
        return any(masking.is_secret_key(*path[:end]) for end in range(1, len(path) + 1))

    def _expected(self, error: "ValidationError") -> str:
        keyword, owner = error.kind.name, self._owner(error)
        if keyword == "oneOf" and not all(_branches(error)):
            keys = [key for branch in branches_of(owner) for key in _required_by(branch)]
            clashing = [
                key for key in keys if isinstance(error.instance, dict) and key in error.instance
            ]
            if len(set(clashing)) > 1:
                return f"only one of the keys {either(map(quoted, clashing))}"
            return "a value that fits only one of the allowed forms"
        if _is_tag(error) and (tags := self._tags.get(tuple(error.instance_path))):
            return either(map(quoted, tags))
        if keyword in _LIMITS:
            if keyword == "pattern" and TOO_SLOW in error.kind.as_dict().get("message", ""):
                return f"text that {owner.get('pattern')} can match within {PATTERN_SECONDS} s"
            kinds: dict[type, str] = {str: "string", list: "array", tuple: "array", dict: "object"}
            whole = "integer" in owner.get("type", ())
            kind = kinds.get(type(error.instance), "integer" if whole else "number")
            return self._words({**owner, "type": kind})
        if keyword in ("type", "enum", "const", *_UNIONS):
            return self._words(owner)
        if keyword == "not":
            if len(keys := _required_by(owner.get("not"))) > 1:
                return f"only one of the keys {either(map(quoted, keys))}"
            return f"no key {quoted(keys[0])}" if keys else "something else"
        return {
            "uniqueItems": "no item to be repeated",
            "multipleOf": f"a multiple of {owner.get(keyword)}",
            "additionalItems": "fewer items",
            "contains": f"an item that is {self._words(owner.get(keyword, {}))}",
        }.get(keyword, f"a value that meets the schema's {keyword!r}")

    def _words(self, schema: Any) -> str:
        return describe_schema(schema, self._schema)

    def _missing(self, error: "ValidationError") -> Problem:
        key = error.kind.value
        wanted = self._words(self._owner(error).get("properties", {}).get(key, {}))
        detail = "" if wanted == "any" else f" ({wanted})"
        return Problem(f"missing the key {quoted(key)}{detail}", tuple(error.instance_path))

    def _unknown_keys(self, error: "ValidationError") -> Iterator[Problem]:
        properties = self._owner(error).get("properties", {})
        known = [key for key, part in properties.items() if part is not False]
        expected = f", expected {either(map(quoted, known))}" if known else ""
        for key in error.kind.value:
            hint = suggest(key, known) or self._owner(error).get("x-hint", "")
            path = (*error.instance_path, key)
            name, colon, _ = key.partition(":")
            if colon and name in known:
                # "{password:x}" is one key to YAML, and what follows the colon may be secret.
                yield Problem(f"the key {name!r} needs a space after its colon", path[:-1])
            else:
                yield Problem(f"unknown key {quoted(key)}{'' if hint else expected}", path, hint)


def _branches(error: "ValidationError") -> "list[list[ValidationError]]":
    return list(getattr(error.kind, "context", ()))


def _required_by(schema: Any) -> list[str]:
    return list(schema.get("required", ())) if isinstance(schema, Mapping) else []


def _missing_alternatives(error: "ValidationError") -> list[str]:
    """The keys of which any one would satisfy a union, if it wants nothing else."""
    keys = []
    for branch in _branches(error):
        here = [each for each in branch if each.instance_path == error.instance_path]
        if len(branch) == len(here) == 1 and here[0].kind.name == "required":
            keys.append(here[0].kind.value)
        elif not any(each.kind.name in ("type", "enum", "const") for each in here):
            return []
    return keys if len(set(keys)) > 1 else []


def _is_wrong_kind(error: "ValidationError") -> bool:
    """Whether the value is of the wrong kind altogether, not merely beyond a limit."""
    if error.kind.name in _UNIONS:
        return all(_branches(error)) and not _missing_alternatives(error)
    return error.kind.name in ("type", "enum", "const")


def _is_tag(error: "ValidationError") -> bool:
    return error.kind.name in ("enum", "const") and len(_options(error)) == 1


def _options(error: "ValidationError") -> list[Any]:
    if error.kind.name == "enum":
        return list(error.kind.value)
    if error.kind.name == "const":
        return [error.kind.value]
    return [option for branch in _branches(error) for each in branch for option in _options(each)]


def _admits_text(error: "ValidationError", text: str) -> bool:
    if error.kind.name == "type":
        return "string" in error.kind.value
    inner = (each for branch in _branches(error) for each in branch)
    return text in _options(error) or any(_admits_text(each, text) for each in inner)


def _hint(error: "ValidationError", options: list[Any], *, secret: bool) -> str:
    value = error.instance
    wanted = error.kind.value if error.kind.name == "type" else ()
    if not isinstance(value, str) or secret:
        return ""
    if hint := suggest(value, [option for option in options if isinstance(option, str)]):
        return hint
    number = value.removeprefix("-").replace(".", "", 1 if "number" in wanted else 0).isdecimal()
    if (number and {"integer", "number"} & set(wanted)) or (
        value.lower() in ("true", "false") and "boolean" in wanted
    ):
        return "Write it without quotes."
    return "Write null for no value." if value == "None" and "null" in wanted else ""
