"""Stacks in each project."""

from typing import Annotated

from typing_extensions import TypedDict

from pacenote.typeutils import Field

from ..arguments import Count
from . import OpenStackContext, configure


class StacksConfig(TypedDict, total=False, closed=True):
    stacks_per_tenant: Annotated[Count, Field(description="How many in each project.")]
    resources_per_stack: Annotated[Count, Field(description="How many random strings in each.")]


@configure("stacks", order=435, services=["heat"], clients_only=True)
class Stacks(OpenStackContext):
    """Create stacks in each project. Their ids are the project's ``stacks``."""

    PROVIDES, RANDOM_NAMES = (), True
    config: StacksConfig
    DEFAULT_CONFIG = {"stacks_per_tenant": 2, "resources_per_stack": 10}

    def setup(self) -> None:
        numbers = range(int(self.config["resources_per_stack"]))
        template = {
            "heat_template_version": "2014-10-16",
            "resources": {f"string{n}": {"type": "OS::Heat::RandomString"} for n in numbers},
        }
        self.create_in_projects(
            "stacks",
            int(self.config["stacks_per_tenant"]),
            lambda clients, _: clients.heat.create_stack(template)["id"],
            limit=8,
        )
