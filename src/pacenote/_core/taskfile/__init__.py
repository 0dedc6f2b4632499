"""From a task file's text to a typed task: read, render, parse, check the structure."""

from pacenote._core.taskfile.arguments import template_args
from pacenote._core.taskfile.document import read_document
from pacenote._core.taskfile.loading import from_mapping, load
from pacenote._core.taskfile.structure import structure_schema

__all__ = ["from_mapping", "load", "read_document", "structure_schema", "template_args"]
