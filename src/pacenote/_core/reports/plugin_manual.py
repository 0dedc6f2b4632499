"""What there is to say of a plugin, for ``plugin show`` and for the generated reference."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from pacenote import settings, validation
from pacenote._core import registry, resources, schema
from pacenote._core.reports.figures import inline
from pacenote._core.resources.input_schemas import options_schema
from pacenote.context import Context
from pacenote.errors import PluginError
from pacenote.plugin import Configurable, Plugin
from pacenote.scenario import Scenario


class PluginPage(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    platform: str
    kind: str
    module: str
    title: str
    description: str
    facts: dict[str, str]
    takes: str
    """What a task's input to it is called."""
    type: str
    """That input in a few words, where ``keys`` does not tell all."""
    keys: list[schema.Row]
    schema: Any


def input_of(cls: type[Plugin]) -> tuple[str, Any]:
    """What a task's input to the plugin is called, and its schema if it has one."""
    if issubclass(cls, Scenario):
        return "Arguments", resources.input_schema(cls) if hasattr(cls, "run") else None
    if issubclass(cls, resources.ResourceType):
        return "Spec", resources.spec_schema(cls)
    return "Config", resources.input_schema(cls) if issubclass(cls, Configurable) else None


def page_of(cls: type[Plugin]) -> PluginPage:
    info = cls.get_info()
    facts = dict(_facts(cls))
    try:
        takes, found = input_of(cls)
    except PluginError as error:
        takes, found, facts["Problem"] = "", None, str(error)
    documented = {each["name"]: each["doc"] for each in info["parameters"]}
    keys = [
        replace(row, description=row.description or documented.get(row.name, ""))
        for row in (_rows(found) if found else ())
    ]
    if found is None:
        takes = "Parameters"
        keys = [schema.Row(name, "", description=text) for name, text in documented.items()]
    words = schema.describe_schema(found) if found else ""
    return PluginPage(
        name=info["name"],
        platform=info["platform"],
        kind=cls.KIND,
        module=info["module"],
        title=info["title"],
        description=info["description"],
        facts=facts,
        takes=takes,
        type="" if words == "dict" and (keys or issubclass(cls, Scenario)) else words,
        keys=keys,
        schema=found,
    )


def markdown(plugins: Iterable[type[Plugin]]) -> Iterator[str]:
    """The reference, line by line."""
    by_kind: defaultdict[str, list[PluginPage]] = defaultdict(list)
    for page in map(page_of, plugins):
        by_kind[page.kind].append(page)
    first = ("scenario", "resource type", "context", "runner", "SLA")
    kinds = [kind for kind in dict.fromkeys([*first, *sorted(by_kind)]) if kind in by_kind]
    headings = {kind: f"{kind[0].upper()}{kind[1:]}s" for kind in kinds}
    yield "# Plugin reference\n"
    yield "`pacenote plugin reference` generates this page from the plugins themselves."
    yield "`pacenote plugin show NAME` prints one entry.\n"
    for name in (*headings.values(), "Not provided", "Settings"):
        yield f"- [{name}](#{name.lower().replace(' ', '-')})"
    for kind, name in headings.items():
        yield f"\n## {name}"
        uses = Counter(page.name for page in by_kind[kind])
        for page in by_kind[kind]:
            suffix = f"@{page.platform}" if uses[page.name] > 1 else ""
            yield f"\n### {page.name}{suffix}"
            yield from _entry(page)
    yield "\n## Not provided\n\nA task that names one of these is refused, with the reason.\n"
    yield "| Kind | Names | Reason |\n|---|---|---|"
    for gap in registry.not_provided:
        names = ", ".join(f"`{pattern}`" for pattern in gap.patterns)
        yield _table_row(registry.kind_of(gap.base), names, _prose(gap.reason))
    yield "\n## Settings\n\n| Section | Name | Default | Description |\n|---|---|---|---|"
    for (section, name), setting in sorted(settings.declared.items()):
        default = f"`{inline(setting.default)}`"
        yield _table_row(section, f"`{name}`", default, _prose(setting.description))


def _entry(page: PluginPage) -> Iterator[str]:
    for text in filter(None, (page.title, page.description)):
        yield f"\n{_prose(text)}"
    facts = {"Platform": page.platform} if page.platform != "default" else {}
    facts |= page.facts | ({page.takes: page.type} if page.type else {})
    if facts:
        yield ""
        yield from (f"- {name}: {_prose(text)}" for name, text in facts.items())
    if page.keys:
        yield f"\n| {page.takes} | Type | Default | Description |\n|---|---|---|---|"
    for row in page.keys:
        default = "required" if row.required else row.default and f"`{row.default}`"
        yield _table_row(f"`{row.name}`", _prose(row.type), default, _prose(row.description))


def _rows(found: Any) -> Iterator[schema.Row]:
    """The schema's keys, but not those of a resource's spec, which its type's own page has."""
    bound = dict(_bound(found, ""))
    inside = tuple(f"{name}{mark}" for name in bound for mark in ".[")
    for row in schema.schema_rows(found):
        if row.name.startswith(inside):
            continue
        if row.name in bound:
            yield replace(row, type=f"{bound[row.name]} spec")
        elif f"{row.name}[]" in bound:
            yield replace(row, type=f"list of {bound[f'{row.name}[]']} specs")
        else:
            yield row


def _bound(found: Any, name: str) -> Iterator[tuple[str, str]]:
    """Each place that takes a resource's spec, named as its row is, with the resource type."""
    if not isinstance(found, Mapping):
        return
    if "x-resource-type" in found:
        yield name, found["x-resource-type"]
        return
    keys = {**found.get("properties", {}), "*": found.get("additionalProperties")}
    for key, inner in keys.items():
        yield from _bound(inner, f"{name}.{key}" if name else key)
    yield from _bound(found.get("items"), f"{name}[]")
    for branch in (*found.get("anyOf", ()), *found.get("oneOf", ())):
        yield from _bound(branch, name)


def _facts(cls: type[Plugin]) -> Iterator[tuple[str, str]]:
    if deprecation := cls.is_deprecated():
        yield "Deprecated", deprecation["reason"]
    if issubclass(cls, Context):
        yield "Order", str(cls.get_order())
    if issubclass(cls, Scenario) and (contexts := cls.get_default_context()):
        yield "Default contexts", ", ".join(contexts)
    if issubclass(cls, resources.ResourceType) and (
        rows := schema.schema_rows(options_schema(cls))
    ):
        yield "Options of Convert", ", ".join(f"{row.name} ({row.type})" for row in rows)
    needs = [
        f"{name.removeprefix('required_')} {inline([*args, *_stated(options)])[1:-1]}".strip()
        for name, args, options in validation.validators_of(cls)
        if name.startswith("required_")
    ]
    if needs:
        yield "Needs", "; ".join(dict.fromkeys(needs))


def _stated(options: dict[str, Any]) -> Iterator[Any]:
    """A validator's options as words: the names of its flags, and the values of the rest."""
    for name, value in options.items():
        if value is True:
            yield name
        elif value:
            yield from value if isinstance(value, list | tuple) else [value]


def _prose(text: str) -> str:
    """A docstring's text as Markdown: code stays code, and nothing else becomes markup."""
    pieces = re.split(r"(?::\w+:)?`+([^`]+)`+", text.replace("::\n", ":\n"))
    return "".join(
        f"`{piece}`" if position % 2 else re.sub(r"(?m)^ {4,}.*|[<*\[]", _escaped, piece)
        for position, piece in enumerate(pieces)
    )


def _escaped(found: re.Match[str]) -> str:
    return found[0] if found[0].startswith(" ") else f"\\{found[0]}"


def _table_row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"
