"""Runs an exporter of Rally's form, which is handed every iteration at once."""

from collections.abc import Sequence

import msgspec

from pacenote._core.calling import LENGTHY, call
from pacenote._core.reports.exporting import Exported, reporting_failure
from pacenote._core.reports.files import write_file
from pacenote.compat.reports.shapes import for_exporters
from pacenote.errors import PluginError
from pacenote.exporter import Results, TaskExporter


class _Generated(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    files: dict[str, str] = {}
    print: str = ""
    open: str = ""


def generate(cls: type[TaskExporter], runs: Sequence[Results], to: str | None) -> Exported:
    with reporting_failure(cls, to):
        exporter = call(cls, [for_exporters(run) for run in runs], to)
        answer = call(exporter.generate, deadline=LENGTHY)
        try:
            made = msgspec.convert(answer or {}, _Generated)
        except msgspec.ValidationError as error:
            raise PluginError(
                f"The exporter {cls.get_name()!r} returned what cannot be used: {error}.",
                hint="generate() returns a dict with any of 'files', 'print' and 'open'.",
            ) from None
        files = tuple(str(write_file(path, [text])) for path, text in made.files.items())
        return Exported([made.print + "\n"] if made.print else (), files, made.open)
