"""From the values that a task writes to the values that scenarios and contexts receive."""

from pacenote.resources.base import ResourceType
from pacenote.resources.checking import Checked, check
from pacenote.resources.deferred import ByProject, DeferredResource
from pacenote.resources.resolver import Resolver
from pacenote.resources.schemas import input_schema, spec_schema

__all__ = [
    "ByProject",
    "Checked",
    "DeferredResource",
    "Resolver",
    "ResourceType",
    "check",
    "input_schema",
    "spec_schema",
]
