"""An environment: the systems that tasks run against, with their credentials."""

from typing import Any

import msgspec


class EnvPlatform(msgspec.Struct, frozen=True, kw_only=True):
    plugin: str
    """The full name of its plugin."""
    spec: Any
    data: Any
    plugin_data: Any
    secrets: tuple[str, ...] = ()
    """Those of its values that were declared secret, which their keys may not show."""


class Env(msgspec.Struct, frozen=True, kw_only=True):
    uuid: str = ""
    """Empty for an env that was made for one run, from the process's environment variables."""
    name: str = ""
    description: str = ""
    status: str = "READY"
    platforms: dict[str, EnvPlatform] = {}
    uncreated: tuple[str, ...] = ()
    """The platforms that are left out of an env that is only for checking a task."""
    extras: dict[str, Any] = {}
    config: dict[str, Any] = {}
    created_at: float = 0.0
    updated_at: float = 0.0

    def as_context(self) -> dict[str, Any]:
        """What plugins see as ``context["env"]``."""
        return {
            **msgspec.structs.asdict(self),
            "spec": {platform.plugin: platform.spec for platform in self.platforms.values()},
            "platforms": {name: platform.data for name, platform in self.platforms.items()},
        }
