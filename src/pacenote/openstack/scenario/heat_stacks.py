"""Scenarios on stacks."""

from collections.abc import Iterable
from typing import Annotated, Any

from pacenote.errors import PacenoteError
from pacenote.types import Convert
from pacenote.typeutils import Field

from ..service import Record
from . import OpenStackScenario
from .clients_only import configure

_File = Annotated[str, Convert("file")]
_Files = Annotated[dict[str, str], Convert("file_dict")] | None
Template = Annotated[_File, Field(description="The file with the stack's template.")]
Parameters = Annotated[dict[str, Any] | None, Field(description="The template's parameters.")]
Files = Annotated[_Files, Field(description="The files that it uses, by the paths that it uses.")]
Environment = Annotated[dict[str, Any] | None, Field(description="The stack's environment.")]
OutputKey = Annotated[str, Field(description="The name of one of the template's outputs.")]


class _HeatScenario(OpenStackScenario):
    def create(
        self, template: str, parameters: Parameters, files: Files, environment: Environment
    ) -> Record:
        return self.clients.heat.create_stack(
            template, parameters=parameters, files=files, environment=environment
        )

    def stacks(self) -> list[Record]:
        stacks = self.clients.heat.list_stacks()
        self.require_listed(self.context["tenant"].get("stacks", ()), stacks)
        return stacks


class _StackScenario(_HeatScenario):
    def run(
        self,
        template_path: Template,
        parameters: Parameters = None,
        files: Files = None,
        environment: Environment = None,
    ) -> None:
        self.use(self.create(template_path, parameters, files, environment))

    def use(self, stack: Record) -> None:
        raise NotImplementedError


@configure("HeatStacks.create_and_delete_stack", services=["heat"])
class CreateAndDeleteStack(_StackScenario):
    """Create a stack, then delete it."""

    def use(self, stack: Record) -> None:
        self.clients.heat.delete_stack(stack)


@configure("HeatStacks.create_and_list_stack", services=["heat"])
class CreateAndListStack(_StackScenario):
    """Create a stack, then list the project's stacks."""

    def use(self, stack: Record) -> None:
        self.require_listed([stack["id"]], self.stacks())


@configure("HeatStacks.create_check_delete_stack", services=["heat"])
class CreateCheckDeleteStack(_StackScenario):
    """Create a stack, have Heat check its resources, then delete it."""

    def use(self, stack: Record) -> None:
        self.clients.heat.check_stack(stack)
        self.clients.heat.delete_stack(stack)


@configure("HeatStacks.create_suspend_resume_delete_stack", services=["heat"])
class CreateSuspendResumeDeleteStack(_StackScenario):
    """Create a stack, suspend and resume it, then delete it."""

    def use(self, stack: Record) -> None:
        self.clients.heat.suspend_stack(stack)
        self.clients.heat.resume_stack(stack)
        self.clients.heat.delete_stack(stack)


@configure("HeatStacks.create_snapshot_restore_delete_stack", services=["heat"])
class CreateSnapshotRestoreDeleteStack(_StackScenario):
    """Create a stack, take a snapshot and restore it, then delete the stack."""

    def use(self, stack: Record) -> None:
        snapshot = self.clients.heat.snapshot_stack(stack)
        self.clients.heat.restore_stack(stack, snapshot["id"])
        self.clients.heat.delete_stack(stack)


@configure("HeatStacks.create_stack_and_list_output", services=["heat"])
class CreateStackAndListOutput(_StackScenario):
    """Create a stack, then fetch it whole for its outputs."""

    def use(self, stack: Record) -> None:
        _check_outputs(self.clients.heat.list_outputs_of_stack(stack))


@configure("HeatStacks.create_stack_and_list_output_via_API", services=["heat"])
class CreateStackAndListOutputViaApi(_StackScenario):
    """Create a stack, then list the names of its outputs."""

    def use(self, stack: Record) -> None:
        self.clients.heat.list_outputs(stack)


class _OutputScenario(_HeatScenario):
    def run(
        self,
        template_path: Template,
        output_key: OutputKey,
        parameters: Parameters = None,
        files: Files = None,
        environment: Environment = None,
    ) -> None:
        stack = self.create(template_path, parameters, files, environment)
        if (output := self.fetch(stack, output_key)) is None:
            raise PacenoteError(f"The stack has no output {output_key!r}.")
        _check_outputs([output])

    def fetch(self, stack: Record, key: str) -> Record | None:
        raise NotImplementedError


@configure("HeatStacks.create_stack_and_show_output", services=["heat"])
class CreateStackAndShowOutput(_OutputScenario):
    """Create a stack, then fetch it whole for one of its outputs."""

    def fetch(self, stack: Record, key: str) -> Record | None:
        return self.clients.heat.show_output_of_stack(stack, key)


@configure("HeatStacks.create_stack_and_show_output_via_API", services=["heat"])
class CreateStackAndShowOutputViaApi(_OutputScenario):
    """Create a stack, then fetch one of its outputs alone."""

    def fetch(self, stack: Record, key: str) -> Record | None:
        return self.clients.heat.show_output(stack, key)


@configure("HeatStacks.create_update_delete_stack", services=["heat"])
class CreateUpdateDeleteStack(_HeatScenario):
    def run(
        self,
        template_path: Template,
        updated_template_path: _File,
        parameters: Parameters = None,
        updated_parameters: dict[str, Any] | None = None,
        files: Files = None,
        updated_files: _Files = None,
        environment: Environment = None,
        updated_environment: dict[str, Any] | None = None,
    ) -> None:
        """Create a stack, update it, then delete it.

        :param updated_template_path: the file with the second template
        :param updated_parameters: its parameters, if they differ
        :param updated_files: its files, if they differ
        :param updated_environment: its environment, if that differs
        """
        stack = self.create(template_path, parameters, files, environment)
        self.clients.heat.update_stack(
            stack,
            updated_template_path,
            parameters=parameters if updated_parameters is None else updated_parameters,
            files=files if updated_files is None else updated_files,
            environment=environment if updated_environment is None else updated_environment,
        )
        self.clients.heat.delete_stack(stack)


@configure("HeatStacks.list_stacks_and_resources", services=["heat"])
class ListStacksAndResources(_HeatScenario):
    def run(self) -> None:
        """List the project's stacks, and the resources of each."""
        for stack in self.stacks():
            self.clients.heat.list_resources(stack)


@configure("HeatStacks.list_stacks_and_events", services=["heat"])
class ListStacksAndEvents(_HeatScenario):
    def run(self) -> None:
        """List the project's stacks, and the events of each."""
        for stack in self.stacks():
            self.clients.heat.list_events(stack)


def _check_outputs(outputs: Iterable[Record]) -> None:
    """Heat answers 200 for an output that it could not work out."""
    for output in outputs:
        if error := output.get("output_error"):
            raise PacenoteError(f"The stack's output {output['output_key']!r} failed: {error}")
