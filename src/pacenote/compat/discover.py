"""What plugins use of ``rally.plugins`` and ``rally.common.plugin.discover``."""

from collections.abc import Iterator
from typing import Any

__all__ = ["itersubclasses", "load"]


def itersubclasses(cls: type) -> Iterator[Any]:
    """Each class below ``cls`` once, parents first."""
    children: list[type] = cls.__subclasses__()
    found = (each for child in children for each in (child, *itersubclasses(child)))
    return iter(dict.fromkeys(found))


def load() -> None:
    """There is nothing to do, since plugins load when they are named."""
