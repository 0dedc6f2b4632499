"""Scenarios on Mistral's workbooks and executions."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import yaml

from pacenote.errors import PacenoteError, suggest
from pacenote.plugin import Written
from pacenote.types import Convert
from pacenote.typeutils import Field

from .. import scenario
from ..arguments import Amount
from ..service import Record, given, untimed
from . import OpenStackScenario
from .clients_only import configure

File = Annotated[str, Convert("file")]
Definition = Annotated[File, Field(description="A workbook's file. It gets a random name.")]

Files = dict[str, Record]
"""Parsed, by the argument that names each."""

_SERVICES = ["mistral"]
_FILES = ("definition", "wf_input", "params")


def _parsed(name: str, text: str | None) -> Record:
    """The mapping in the file that an argument names."""
    if text is None:
        return {}
    form, load = ("YAML", yaml.safe_load) if name == "definition" else ("JSON", json.loads)
    try:
        found = load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise PacenoteError(f"The file is not {form}: {reason}", path=(name,)) from error
    if not isinstance(found, dict):
        raise PacenoteError(f"The file must hold a {form} mapping.", path=(name,))
    return found


def _workflow(workbook: Record, wanted: str | None) -> str:
    defined = workbook.get("workflows")
    if not (defined and isinstance(defined, dict)):
        raise PacenoteError("The workbook has no workflows.", path=("definition",))
    names = sorted(map(str, defined))
    if wanted and wanted not in names:
        raise PacenoteError(
            f"The workbook has no workflow {wanted!r}.",
            hint=suggest(wanted, names) or f"It has {', '.join(names)}.",
            path=("workflow_name",),
        )
    return wanted or names[0]


class _WorkbookScenario(OpenStackScenario):
    @classmethod
    def prepare_workload(cls, written: Written, context: Mapping[str, Any]) -> Files:
        """The files that are the same in each iteration."""
        args = written.resolved or {}
        fixed = (name for name in _FILES if isinstance(args.get(name), str))
        return {name: _parsed(name, args[name]) for name in fixed}

    def files(self, prepared: Files, **texts: str | None) -> Files:
        with untimed(self):
            return {name: prepared.get(name) or _parsed(name, texts[name]) for name in texts}


@configure("MistralWorkbooks.list_workbooks", services=_SERVICES)
class ListWorkbooks(OpenStackScenario):
    def run(self) -> None:
        """List workbooks."""
        self.clients.mistral.list_workbooks(only=("id",))


@configure("MistralWorkbooks.create_workbook", services=_SERVICES)
class CreateWorkbook(_WorkbookScenario):
    def run(self, prepared: Files, definition: Definition, do_delete: bool = False) -> None:
        """Create a workbook.

        :param do_delete: then delete it
        """
        defined = self.files(prepared, definition=definition)["definition"]
        workbook = self.clients.mistral.create_workbook(defined)
        if do_delete:
            self.clients.mistral.delete_workbook(workbook)


@configure("MistralExecutions.list_executions", services=_SERVICES)
class ListExecutions(OpenStackScenario):
    def run(
        self,
        marker: str = "",
        limit: Amount | None = None,
        sort_keys: str = "",
        sort_dirs: str = "",
    ) -> None:
        """List executions.

        :param marker: the id of the one to start after
        :param limit: the most to list; by default all
        :param sort_keys: fields to sort by, with commas between them
        :param sort_dirs: asc or desc for each of those
        """
        query = given(
            marker=marker, limit=int(limit or 0), sort_keys=sort_keys, sort_dirs=sort_dirs
        )
        chosen = {key: value for key, value in query.items() if value}
        self.clients.mistral.list_executions(chosen, only=("id",))


# A workflow acts as the user in any service, so this one is not clients_only.
@scenario.configure("MistralExecutions.create_execution_from_workbook", services=_SERVICES)
class CreateExecutionFromWorkbook(_WorkbookScenario):
    @classmethod
    def prepare_workload(cls, written: Written, context: Mapping[str, Any]) -> Files:
        files = super().prepare_workload(written, context)
        if "definition" in files:
            wanted = written.resolved.get("workflow_name")
            _workflow(files["definition"], wanted if isinstance(wanted, str) else None)
        return files

    def run(
        self,
        prepared: Files,
        definition: Definition,
        workflow_name: str | None = None,
        wf_input: File | None = None,
        params: File | None = None,
        do_delete: bool = False,
    ) -> None:
        """Create a workbook, and run one of its workflows, which must succeed.

        What the workflow itself creates is not in the ledger.

        :param workflow_name: by default, the first in alphabetical order
        :param wf_input: a JSON file with the workflow's input
        :param params: a JSON file with the execution's parameters, such as env
        :param do_delete: then delete the workbook and the execution
        """
        files = self.files(prepared, definition=definition, wf_input=wf_input, params=params)
        mistral, workflow = self.clients.mistral, _workflow(files["definition"], workflow_name)
        workbook = mistral.create_workbook(files["definition"])
        name = f"{workbook['name']}.{workflow}"
        execution = mistral.create_execution(name, files["wf_input"], files["params"])
        if do_delete:
            mistral.delete_workbook(workbook)
            mistral.delete_execution(execution["id"])
