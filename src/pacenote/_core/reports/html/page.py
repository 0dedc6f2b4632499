"""Renders a template as a page that can load nothing and runs no script but ours."""

import base64
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

import pacenote
from pacenote._core.reports import figures

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("axes.js", "chart.js", "chart_input.js", "page.js")
_FIGURES = ("seconds", "rate", "size", "share", "number", "counted", "moment", "inline", "for_whom")
_ESCAPES = {code: f"\\u{code:04x}" for code in (ord("<"), *range(0x7F, 0xA0), 0xFFFE, 0xFFFF)}


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in _FIGURES:
        environment.filters[name] = getattr(figures, name)
    environment.filters.update(script_json=_script_json, pretty_json=_pretty_json, clip=clip)
    return environment


def part(template: str, **names: Any) -> Markup:
    """A piece for ``render`` to place, whose size is then known beforehand."""
    return Markup(figures.writable(_environment().get_template(template).render(**names)))


def render(template: str, *, embeds_html: bool = False, **names: Any) -> Iterator[str]:
    """:param embeds_html: whether a sandboxed frame on the page holds a plugin's HTML"""
    script = "\n".join(['"use strict";', *map(_read, _SCRIPTS)])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    stream = (
        _environment()
        .get_template(template)
        .stream(
            script=Markup(script),
            style=Markup(_read("page.css") + _read("stories.css")),
            # A frame inherits the page's policy, and an embedded chart needs its own scripts.
            script_source=Markup("'unsafe-inline'" if embeds_html else f"'sha256-{digest}'"),
            version=pacenote.__version__,
            **names,
        )
    )
    stream.enable_buffering(500)
    return map(figures.writable, stream)


def _read(name: str) -> str:
    return (_TEMPLATES / name).read_text("utf-8")


def _script_json(value: Any) -> Markup:
    """JSON in which nothing can end the element that holds it."""
    text = msgspec.json.encode(value).decode()
    return Markup(text.translate(_ESCAPES))


def _pretty_json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=repr), indent=2).decode()


def clip(text: str, most: int) -> str:
    """Without its middle, if it is too long. The end of a traceback says the most."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
