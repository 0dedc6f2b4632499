"""``pacenote plugin``."""

import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pacenote import api
from pacenote._core import registry
from pacenote._core.reports.figures import inline
from pacenote.cli import options
from pacenote.cli.layout import boxed, paragraph
from pacenote.cli.parsing import CommandGroup
from pacenote.cli.terminal import Line, Styled, echo, echo_json, one_line, show
from pacenote.errors import PluginError, suggest
from pacenote.plugin import Plugin

if TYPE_CHECKING:
    from pacenote._core.reports.plugin_manual import PluginPage

group = CommandGroup("plugin", help="Look up scenarios, resource types and other plugins.")

_HEADER = ("Plugin base", "Name", "Platform", "Title")

_name = click.argument("listed", required=False, metavar="NAME")
_name_flag = click.option("--name", "flagged", metavar="NAME", help="The same as NAME.")
_platform = click.option("--platform", "--namespace", help="Only the plugins of this platform.")
_base = click.option(
    "--plugin-base", "--kind", "base", metavar="KIND", help="Only this kind, such as Scenario."
)


class _NoMatch(PluginError):
    exit_code = 211  # this and the next are Rally's


class _SeveralMatches(PluginError):
    exit_code = 213


@group.command("list")
@_name
@_name_flag
@_platform
@_base
@options.as_json
def list_(
    listed: str | None, flagged: str | None, platform: str | None, base: str | None, as_json: bool
) -> None:
    """List the plugins, or those whose names contain NAME."""
    options.load_plugins()
    found = _search(options.one_of("plugin", listed, flagged) or "", platform, base)
    if as_json:
        keys = ("base", "name", "platform", "title")
        echo_json([dict(zip(keys, _row(cls), strict=True)) for cls in found])
    elif found:
        boxed(_HEADER, map(_row, found))
    else:
        echo("No plugin matches.")


@group.command("show")
@_name
@_name_flag
@_platform
@_base
@options.as_json
def show_(
    listed: str | None, flagged: str | None, platform: str | None, base: str | None, as_json: bool
) -> None:
    """Show a plugin's documentation and what it takes."""
    written = options.one_of("plugin", listed, flagged)
    if not written:
        raise click.UsageError("Name a plugin.")
    options.load_plugins()
    name, _, suffix = written.partition("@")
    near = _search(name, suffix or platform, base)
    found = [cls for cls in near if cls.get_name().casefold() == name.casefold()]
    if not near:
        gap = registry.why_not_provided(Plugin, name)
        hint = gap.reason if gap else suggest(name, (cls.get_name() for cls in Plugin.get_all()))
        raise _NoMatch(f"No plugin matches {written!r}.", hint=hint)
    if not found and len(near) > 1:
        if not as_json:
            boxed(_HEADER, map(_row, near))
        raise _SeveralMatches(f"{len(near)} plugins match {written!r}.", hint="Name one of them.")
    pages = [api.describe_plugin(cls) for cls in found or near]
    if as_json:
        echo_json(pages)
    else:
        for position, page in enumerate(pages):
            if position:
                echo()
            show(_page_lines(page))


@group.command("settings")
@click.argument("name", default="")
@options.as_json
def settings_(name: str, as_json: bool) -> None:
    """List the settings, or those with NAME in their name or section, with their values."""
    options.load_plugins()
    found = api.list_settings(name)
    if as_json:
        echo_json(found)
        return
    for section, members in itertools.groupby(found, key=lambda each: each.section):
        echo(Styled(f"[{section}]", "bold"))
        for each in members:
            source = f" Set in {each.file}." if each.file else ""
            show(paragraph([Styled("# ", "dim")], (each.description + source).strip(), "dim"))
            texts = [inline(each.value)] if each.texts is None else map(one_line, each.texts)
            lines = [f"{each.name} = {text}\n" for text in texts]
            echo("".join(lines) or f"# {each.name} is not set.\n")


@group.command()
@click.option("--built-in", is_flag=True, help="Leave out your own plugins and other packages'.")
def reference(built_in: bool) -> None:
    """Print the documentation of every plugin and setting, as Markdown."""
    if not built_in:
        options.load_plugins()
    show([line] for line in api.plugin_reference(built_in=built_in).splitlines())


def _search(name: str, platform: str | None, base: str | None) -> list[type[Plugin]]:
    found = [
        cls
        for cls in Plugin.get_all(platform)
        if name.casefold() in cls.get_name().casefold()
        and (not base or base.casefold() in (cls._base.__name__.casefold(), cls.KIND.casefold()))
    ]
    return sorted(found, key=lambda cls: (cls._base.__name__, cls.get_name()))


def _row(cls: type[Plugin]) -> tuple[str, str, str, str]:
    return cls._base.__name__, cls.get_name(), cls.get_platform(), cls.get_info()["title"]


def _page_lines(page: "PluginPage") -> Iterator[Line]:
    about = f"  {page.kind} of the platform {page.platform}, in {page.module}"
    yield Styled(one_line(page.name), "bold"), Styled(one_line(about), "dim")
    for text in filter(None, (page.title, page.description)):
        yield ()
        yield from paragraph(["  "], _unwrapped(text))
    if page.facts:
        yield ()
    for name, text in page.facts.items():
        yield from paragraph([Styled(f"  {name}: ", "dim")], text)
    if page.keys or page.type:
        yield ()
        label = f"{page.takes}: " if page.type else page.takes
        yield from paragraph([Styled(label, "bold")], page.type)
    for row in page.keys:
        indent = "  " * (row.depth + 1)
        default = "required" if row.required else row.default and f"default {row.default}"
        about = ", ".join(filter(None, (row.type, default)))
        yield from paragraph([indent, Styled(row.name, "cyan"), "  "], about, "dim")
        if row.description:
            yield from paragraph([f"{indent}    "], _unwrapped(row.description))


def _unwrapped(text: str) -> str:
    """A docstring's prose without its line breaks and its marks, for the terminal to wrap."""
    return re.sub(r"(?m)^(\S.*)\n(?=[^\s*-])", r"\1 ", text).replace("``", "")
