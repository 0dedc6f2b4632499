"""How large an input may be. A task of 5,000 workloads stays well inside each limit."""

TEXT_BYTES = 16 * 2**20
"""A file, a template's output, and all text once YAML aliases are expanded."""
VALUES = 1_000_000
"""Scalars, lists and dicts in one document, once YAML aliases are expanded."""
DEPTH = 100
MIX_ENTRIES = 100
"""The figures of each take a pass over all of the workload's iterations."""
TEMPLATE_CPU_SECONDS = 10
TEMPLATE_MEMORY_BYTES = 2**30
