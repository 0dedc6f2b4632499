"""Watcher's audit templates."""

import random
from typing import Annotated, Literal, Required

from typing_extensions import TypedDict

from pacenote.typeutils import Field

from ..arguments import Count, Goal, Strategy
from . import OpenStackContext, configure


class Purpose(TypedDict, total=False, closed=True):
    goal: Required[Annotated[Goal, Field(description="What audits are to achieve.")]]
    strategy: Annotated[Strategy, Field(description="How; by default Watcher chooses.")]


class AuditTemplatesConfig(TypedDict, total=False, closed=True):
    params: Required[
        Annotated[list[Purpose], Field(min_length=1, description="What the templates are for.")]
    ]
    audit_templates_per_admin: Annotated[Count, Field(description="How many to create.")]
    fill_strategy: Annotated[
        Literal["round_robin", "random"] | None,
        Field(description="How each template gets one of the params."),
    ]


@configure("audit_templates", order=550, services=["watcher"], admin=True, clients_only=True)
class AuditTemplates(OpenStackContext):
    """Create audit templates as the admin. Their ids are the context's ``audit_templates``."""

    PROVIDES, RANDOM_NAMES = (), True
    config: AuditTemplatesConfig
    DEFAULT_CONFIG = {"audit_templates_per_admin": 1, "fill_strategy": "round_robin"}

    def setup(self) -> None:
        params, count = self.config["params"], int(self.config["audit_templates_per_admin"])
        if self.config["fill_strategy"] == "random":
            chosen = random.Random(self.context.get("seed")).choices(params, k=count)
        else:
            chosen = [params[number % len(params)] for number in range(count)]
        create = self.admin_clients.watcher.create_audit_template
        self.context["audit_templates"] = self.for_each(
            lambda purpose: create(**purpose)["uuid"], chosen, label="audit templates"
        )
