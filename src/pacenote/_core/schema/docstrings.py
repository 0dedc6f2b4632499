"""The parts of a plugin's docstring."""

import inspect
import re

import msgspec

_FIELD = re.compile(r"^:(param|returns?|raises?|type|rtype)\b([^:\n]*):", re.MULTILINE)


class Docstring(msgspec.Struct, frozen=True):
    title: str = ""
    """The first paragraph, on one line."""
    description: str = ""
    """The other paragraphs, up to the first field."""
    params: dict[str, str] = {}
    returns: str = ""


def parse_docstring(text: str | None) -> Docstring:
    """Split a docstring that documents its parameters with ``:param name:``."""
    prose, *fields = _FIELD.split(inspect.cleandoc(text or ""))
    title, _, description = prose.strip().partition("\n\n")
    params, returns = {}, ""
    for kind, subject, body in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if kind == "param" and subject.strip():
            # The name may follow a type, as in ":param int size:".
            params[subject.split()[-1].lstrip("\\*")] = _one_line(body)
        elif kind.startswith("return"):
            returns = _one_line(body)
    return Docstring(_one_line(title), description.strip(), params, returns)


def _one_line(text: str) -> str:
    return " ".join(text.split())
