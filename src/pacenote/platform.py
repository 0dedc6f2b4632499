"""Platforms: the systems that an environment leads to."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeVar

import msgspec

from pacenote import plugin

__all__ = ["Found", "Platform", "configure"]

P = TypeVar("P", bound="type[Platform]")


class Found(msgspec.Struct, frozen=True, kw_only=True):
    """A resource that a task has left. Its kind deletes it, from an entry with these fields."""

    task: str
    created_at: float
    """In seconds since 1970."""
    kind: str
    """The name of a :class:`~pacenote.ledger.ResourceKind`."""
    id: str
    name: str = ""
    place: str = ""
    data: dict[str, Any] = {}


@plugin.base()
class Platform(plugin.Configurable):
    """Turns its part of an env spec into ``context["env"]["platforms"][platform]``."""

    KIND = "platform"

    _UNDECLARED_CONFIG = dict

    CREATES_NOTHING: ClassVar[bool] = False
    """A promise that ``create`` only reads its spec, so that checking a task may call it."""

    def __init__(
        self,
        spec: Any,
        uuid: str | None = None,
        platform_data: Any = None,
        plugin_data: Any = None,
        status: str | None = None,
    ) -> None:
        self.config = self.spec = self.with_defaults(spec)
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

    def target(self) -> Mapping[str, str | None]:
        """Where it leads, such as a ``host`` and a ``region``. Send no request to find out.

        Each run records this, so that trends and comparisons can tell runs that went elsewhere.
        """
        return {}

    def cleanup(self, task_uuid: str | None = None) -> dict[str, Any] | None:
        """Delete what tasks left behind outside the ledger. Called by ``env cleanup``."""
        return None

    def find_leftovers(self) -> Iterable[Found | Exception]:
        """For ``env sweep``: what any task has made, as the system itself shows. Delete nothing.

        Give only what is labelled with a task's whole id, or lies within something that is. Give
        an exception for each part that could not be searched, and go on with the others.
        """
        raise NotImplementedError

    @classmethod
    def create_spec_from_sys_environ(cls, sys_environ: Mapping[str, str]) -> dict[str, Any]:
        """``available``, with the ``spec`` if so and a ``message`` if not."""
        return {"available": False, "message": "It cannot be configured by environment variables."}

    @classmethod
    def target_from_sys_environ(cls, sys_environ: Mapping[str, str]) -> Mapping[str, str | None]:
        """What ``target`` would give, for a run in which ``create_spec_from_sys_environ`` fails."""
        return {}

    @classmethod
    def tls_options(cls, platform_data: Any, url: str) -> Iterable[Mapping[str, Any]]:
        """The ``verify`` and ``cert`` with which to reach a URL that a task names.

        Each mapping is tried in turn, until one passes the handshake. An empty one stands for the
        machine's own authorities, which are otherwise tried last. The URL may be anyone's, so
        give a client certificate or ``verify=False`` only for the platform's own hosts.
        """
        return ()


def configure(name: str, platform: str) -> Callable[[P], P]:
    """Register a platform plugin. A spec's bare ``platform`` key means ``existing@platform``."""
    return plugin.configure(name, platform)
