"""Render a task's template, and lead from a rendered line back to the line that made it."""

import contextlib
import functools
import json
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

from pacenote._core.taskfile import limits
from pacenote._core.taskfile.document import ParsedDocument, SourceText, document_of, parse_document
from pacenote.errors import Problem, UnreadableFile, suggest

_PROGRAM = os.path.join(os.path.dirname(__file__), "sandbox.py")
_GIVE_IT = "Give it with --task-args or --task-args-file, or add '| default(...)'."


def is_template(text: str) -> bool:
    return re.search(r"\{[{%#]", text) is not None


class RenderedText(SourceText):
    """A template's output. Includes are found in ``folder``."""

    def __init__(self, template: SourceText, folder: str, args: Mapping[str, Any]) -> None:
        self.name = template.name
        self._request = {
            "text": template.text,
            "folder": folder,
            "args": document_of(args, "template arguments").value,
            "spellings": list(getattr(args, "spellings", {}).items()),
            "output_bytes": limits.TEXT_BYTES,
            "cpu_seconds": limits.TEMPLATE_CPU_SECONDS,
            "memory_bytes": limits.TEMPLATE_MEMORY_BYTES,
        }
        reply = self._ask()
        if reply["faults"]:
            raise UnreadableFile(self._problem(*fault) for fault in reply["faults"])
        super().__init__(template.name, reply["text"])
        self.undefined: list[str] = reply["undefined"]
        """The variables that were tested in a condition, and had no value."""
        self._lost_spellings: bool = reply["lost_spellings"]

    def as_typed(self) -> ParsedDocument | None:
        """What it would be if ``tojson`` printed an argument's ``0123`` or ``NO`` as it was typed.

        That is not JSON, and may end up within a text, so it serves only to look up spellings.
        """
        if self._lost_spellings:
            with contextlib.suppress(UnreadableFile):
                text = self._ask(as_typed=True).get("text", "")
                return parse_document(SourceText(self.name, text))
        return None

    def line(self, number: int) -> str:
        if number <= len(self._origins) and (origin := self._origins[number - 1]):
            return self._source_line(*origin)
        return f"{self.name}:{number} (rendered text)"

    @functools.cached_property
    def _origins(self) -> list[tuple[str, int] | None]:
        """Each line's source, from a second rendering that marks them.

        Marks can change what a filter does, so they count only if the output is the same.
        """
        reply = self._ask(trace=True)
        return list(reply["origins"]) if reply.get("text") == self.text else []

    def _source_line(self, included: str, number: int) -> str:
        name = os.path.join(os.path.dirname(self.name), included) if included else self.name
        return f"{name}:{number} (template source)" if number else name

    def _problem(self, included: str, line: int, message: str, variable: str) -> Problem:
        given: Any = self._request["args"]
        hint = variable and f"{suggest(variable, set(given) - {variable})} {_GIVE_IT}".lstrip()
        return Problem(message, hint=hint, where=self._source_line(included, line))

    def _ask(self, *, trace: bool = False, as_typed: bool = False) -> dict[str, Any]:
        import subprocess

        process = subprocess.run(
            [sys.executable, "-S", "-P", _PROGRAM],
            input=json.dumps(self._request | {"trace": trace, "as_typed": as_typed}).encode(),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            check=False,
        )
        if process.returncode == 0:
            return dict(json.loads(process.stdout))
        message = (
            f"the template was stopped; its limits are {limits.TEMPLATE_CPU_SECONDS} s of CPU time "
            f"and {limits.TEMPLATE_MEMORY_BYTES // 2**20} MiB of memory"
        )
        if process.returncode > 0:
            last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            message = f"the template could not be rendered: {last_line}"
        return {"faults": [("", 0, message, "")]}
