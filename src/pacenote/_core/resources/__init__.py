"""From the values that a task writes to the values that plugins receive."""

from pacenote._core.resources.base import ResourceType
from pacenote._core.resources.checking import Checked, check
from pacenote._core.resources.deferred import ByProject, DeferredResource
from pacenote._core.resources.input_schemas import input_schema, spec_schema
from pacenote._core.resources.resolver import Outcome, Resolver

__all__ = [
    "ByProject",
    "Checked",
    "DeferredResource",
    "Outcome",
    "Resolver",
    "ResourceType",
    "check",
    "input_schema",
    "spec_schema",
]
