"""Platforms: the systems that an environment leads to."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

from pacenote import plugin

__all__ = ["Platform", "configure"]

P = TypeVar("P", bound="type[Platform]")


@plugin.base()
class Platform(plugin.Plugin):
    """Turns its part of an env spec into ``context["env"]["platforms"][platform]``."""

    KIND = "platform"

    CONFIG_SCHEMA: ClassVar[Mapping[str, Any]] = {"type": "object"}

    def __init__(
        self,
        spec: Any,
        uuid: str | None = None,
        platform_data: Any = None,
        plugin_data: Any = None,
        status: str | None = None,
    ) -> None:
        self.spec = spec
        self.uuid = uuid
        self.platform_data = platform_data
        self.plugin_data = plugin_data
        self.status = status

    def create(self) -> tuple[Any, Any]:
        """Return the data that plugins will see, and data that only this class gets back."""
        raise NotImplementedError

    def destroy(self) -> None:
        """Undo ``create``."""

    def check_health(self) -> dict[str, Any]:
        """``available``, and a ``message`` if not. Checked before each task that needs it."""
        return {"available": True}

    def info(self) -> dict[str, Any]:
        """Facts to show, under the key ``info``."""
        return {"info": None}

    def cleanup(self, task_uuid: str | None = None) -> dict[str, Any] | None:
        """Delete what tasks left behind outside the ledger. Called by ``env cleanup``."""
        return None

    @classmethod
    def create_spec_from_sys_environ(cls, sys_environ: Mapping[str, str]) -> dict[str, Any]:
        """``available``, with the ``spec`` if so and a ``message`` if not."""
        return {"available": False, "message": "It cannot be configured by environment variables."}


def configure(name: str, platform: str) -> Callable[[P], P]:
    """Register a platform plugin. A spec's bare ``platform`` key means ``existing@platform``."""
    return plugin.configure(name, platform)
