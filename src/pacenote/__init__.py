"""Scenario benchmarks and load tests whose inputs are resolved for every identity.

Plugins import the modules that they need::

    from pacenote import atomic, context, plugin, scenario, sla, types, typeutils, validation

Every module at this level is public, as far as its ``__all__`` goes; ``_core`` is not.
Programs that run tasks and read results use :mod:`pacenote.api`.
"""

__all__ = ["__version__"]

__version__ = "0.1.0"
