"""Scenario benchmarks and load tests whose inputs are resolved for every identity.

Plugins import the modules that they need::

    from pacenote import atomic, context, plugin, scenario, sla, types, typeutils, validation

Programs that run tasks and read results use :mod:`pacenote.api`.
"""

__version__ = "0.1.0"
