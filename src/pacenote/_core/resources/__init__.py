"""From the values that a task writes to the values that plugins receive."""

from pacenote._core.resources.base import ResourceType
from pacenote._core.resources.checking import Checked, check
from pacenote._core.resources.input_schemas import input_schema, spec_schema
from pacenote._core.resources.resolver import Resolver

__all__ = ["Checked", "Resolver", "ResourceType", "check", "input_schema", "spec_schema"]
