"""Scenarios on Mistral's workbooks and executions."""

import json
from typing import Annotated, Any

import yaml

from pacenote import validation
from pacenote.errors import PacenoteError, suggest
from pacenote.types import Convert
from pacenote.typeutils import Field

from .. import scenario
from ..arguments import Amount
from ..service import Record, given, untimed
from . import OpenStackScenario
from .clients_only import configure

File = Annotated[str, Convert("file")]
Definition = Annotated[File, Field(description="A workbook's file. It gets a random name.")]

_SERVICES = ["mistral"]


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


@validation.configure(name="valid_workbook", platform="openstack")
class ValidWorkbook(validation.Validator):
    """The files of a Mistral scenario can be parsed. With ``runs``, the workflow is there too."""

    PHASE = "workload"

    def __init__(self, runs: bool = False) -> None:
        self.runs = runs

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        args = config["resolved_args"]
        # A value that is no text differs by iteration, and is checked there.
        names = (name for name in ("definition", "wf_input", "params") if name in args)
        parsed = {name: _parsed(name, args[name]) for name in names if isinstance(args[name], str)}
        wanted = args.get("workflow_name")
        if self.runs and "definition" in parsed:
            _workflow(parsed["definition"], wanted if isinstance(wanted, str) else None)


@configure("MistralWorkbooks.list_workbooks", services=_SERVICES)
class ListWorkbooks(OpenStackScenario):
    def run(self) -> None:
        """List workbooks."""
        self.clients.mistral.list_workbooks(only=("id",))


@validation.add("valid_workbook")
@configure("MistralWorkbooks.create_workbook", services=_SERVICES)
class CreateWorkbook(OpenStackScenario):
    def run(self, definition: Definition, do_delete: bool = False) -> None:
        """Create a workbook.

        :param do_delete: then delete it
        """
        with untimed(self):
            defined = _parsed("definition", definition)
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
@validation.add("valid_workbook", runs=True)
@scenario.configure("MistralExecutions.create_execution_from_workbook", services=_SERVICES)
class CreateExecutionFromWorkbook(OpenStackScenario):
    def run(
        self,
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
        with untimed(self):
            defined = _parsed("definition", definition)
            workflow = _workflow(defined, workflow_name)
            arguments = _parsed("wf_input", wf_input), _parsed("params", params)
        mistral = self.clients.mistral
        workbook = mistral.create_workbook(defined)
        execution = mistral.create_execution(f"{workbook['name']}.{workflow}", *arguments)
        if do_delete:
            mistral.delete_workbook(workbook)
            mistral.delete_execution(execution["id"])
