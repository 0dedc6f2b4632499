"""Scenarios on stacks."""

from typing import Annotated, Any, Unpack

from typing_extensions import TypedDict

from pacenote.types import Convert
from pacenote.typeutils import Field

from ..arguments import Fields
from ..service import Record, given
from ..service.heat import checked_output
from . import OpenStackScenario
from .clients_only import configure

_File = Annotated[str, Convert("file")]
_Files = Annotated[dict[str, str], Convert("file_dict")] | None
Template = Annotated[_File, Field(description="The file with the stack's template.")]
OutputKey = Annotated[str, Field(description="The name of one of the template's outputs.")]


class StackOptions(TypedDict, total=False):
    parameters: Annotated[Fields, Field(description="The template's parameters.")]
    files: Annotated[
        _Files, Field(description="The files that it uses, by the paths that it uses.")
    ]
    environment: Annotated[Fields, Field(description="The stack's environment.")]


class _HeatScenario(OpenStackScenario):
    def stacks(self) -> list[Record]:
        stacks = self.clients.heat.list_stacks()
        self.require_listed(self.context["tenant"].get("stacks", ()), stacks)
        return stacks


class _StackScenario(_HeatScenario):
    """Creates a stack, and hands it to ``use``."""

    def run(self, template_path: Template, **options: Unpack[StackOptions]) -> None:
        self.use(self.clients.heat.create_stack(template_path, **options))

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
        for output in self.clients.heat.list_outputs_of_stack(stack):
            checked_output(output.get("output_key"), output)


@configure("HeatStacks.create_stack_and_list_output_via_API", services=["heat"])
class CreateStackAndListOutputViaApi(_StackScenario):
    """Create a stack, then list the names of its outputs."""

    def use(self, stack: Record) -> None:
        self.clients.heat.list_outputs(stack)


@configure("HeatStacks.create_stack_and_show_output", services=["heat"])
class CreateStackAndShowOutput(OpenStackScenario):
    def run(
        self, template_path: Template, output_key: OutputKey, **options: Unpack[StackOptions]
    ) -> None:
        """Create a stack, then fetch it whole for one of its outputs."""
        stack = self.clients.heat.create_stack(template_path, **options)
        checked_output(output_key, self.clients.heat.show_output_of_stack(stack, output_key))


@configure("HeatStacks.create_stack_and_show_output_via_API", services=["heat"])
class CreateStackAndShowOutputViaApi(OpenStackScenario):
    def run(
        self, template_path: Template, output_key: OutputKey, **options: Unpack[StackOptions]
    ) -> None:
        """Create a stack, then fetch one of its outputs alone."""
        stack = self.clients.heat.create_stack(template_path, **options)
        checked_output(output_key, self.clients.heat.show_output(stack, output_key))


@configure("HeatStacks.create_stack_and_scale", services=["heat"])
class CreateStackAndScale(OpenStackScenario):
    def run(
        self, template_path: Template, output_key: str, delta: int, **options: Unpack[StackOptions]
    ) -> None:
        """Create a stack, call a scaling policy's URL, and wait until the stack has scaled.

        :param output_key: the output whose value is the policy's alarm_url
        :param delta: how many servers the policy adds; negative if it removes some
        """
        stack = self.clients.heat.create_stack(template_path, **options)
        self.clients.heat.scale_stack(stack, output_key, delta)


@configure("HeatStacks.create_update_delete_stack", services=["heat"])
class CreateUpdateDeleteStack(_HeatScenario):
    def run(
        self,
        template_path: Template,
        updated_template_path: _File,
        updated_parameters: dict[str, Any] | None = None,
        updated_files: _Files = None,
        updated_environment: dict[str, Any] | None = None,
        **options: Unpack[StackOptions],
    ) -> None:
        """Create a stack, update it, then delete it.

        :param updated_template_path: the file with the second template
        :param updated_parameters: its parameters, if they differ
        :param updated_files: its files, if they differ
        :param updated_environment: its environment, if that differs
        """
        stack = self.clients.heat.create_stack(template_path, **options)
        new = given(
            parameters=updated_parameters, files=updated_files, environment=updated_environment
        )
        self.clients.heat.update_stack(stack, updated_template_path, **{**options, **new})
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
