"""The base of every plugin, and the decorators that register one."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypedDict, TypeVar, cast

from pacenote._core import registry
from pacenote._core.records.task import is_reference
from pacenote.errors import KeyPath, PluginError

__all__ = [
    "Configurable",
    "NoConfig",
    "Plugin",
    "Written",
    "base",
    "configure",
    "default_meta",
    "deprecated",
    "not_provided",
]


class _NoKeys(TypedDict):
    pass


NoConfig = _NoKeys | None
"""The annotation of a config that has no keys. A task writes ``{}`` or nothing."""

P = TypeVar("P", bound="type[Plugin]")


class Plugin:
    """A class that can be found by name."""

    KIND: ClassVar[str] = "plugin"
    """What messages call the plugins of this base class."""

    NAME_PATTERN: ClassVar[str] = ""
    """A regex that all names under this base class match. Listing them then imports less."""

    WORKER_FILES: ClassVar[tuple[str, ...]] = ()
    """Files, folders and glob patterns beside its module, which are copied to other machines."""

    _base: ClassVar["type[Plugin]"]
    _registration: ClassVar[registry.Registration | None] = None
    # Facts that decorators attach. A subclass inherits the defaults, but not the rest.
    _meta: ClassVar[dict[str, Any]] = {}
    _default_meta: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._registration = None
        cls._meta = {}
        cls._default_meta = {}

    @classmethod
    def get(
        cls,
        name: str,
        platform: str | None = None,
        allow_hidden: bool = False,
        *,
        prefer: registry.Preference = (),
    ) -> type[Self]:
        """The plugin of this kind called ``name`` or ``name@platform``.

        :param prefer: where several platforms have the name, those to try before ``default``, in
            order. A list among them stands for platforms of which none comes first
        """
        return cast("type[Self]", registry.find(cls, name, platform, allow_hidden, prefer).plugin)

    @classmethod
    def get_all(
        cls, platform: str | None = None, allow_hidden: bool = False, name: str | None = None
    ) -> list[type[Self]]:
        """Every plugin of this kind, in order of name."""
        found = registry.find_all(cls, platform, allow_hidden)
        return [cast("type[Self]", each.plugin) for each in found if name in (None, each.name)]

    @classmethod
    def get_name(cls) -> str:
        return cls._registered().name

    @classmethod
    def get_platform(cls) -> str:
        return cls._registered().platform

    @classmethod
    def get_fullname(cls) -> str:
        return cls._registered().fullname

    @classmethod
    def is_hidden(cls) -> bool:
        return cls._registered().hidden

    @classmethod
    def is_deprecated(cls) -> dict[str, str] | None:
        """The ``reason`` and ``rally_version`` given to :func:`deprecated`, if any."""
        return cls._meta.get("deprecated")

    @classmethod
    def unregister(cls) -> None:
        registry.unregister(cls._registered())
        cls._registration = None

    @classmethod
    def get_info(cls) -> dict[str, Any]:
        """The plugin's name, platform and module, and the parts of its documentation."""
        from pacenote._core.schema import parse_docstring

        doc = parse_docstring(inspect.cleandoc(cls._get_doc() or ""))
        return {
            "name": cls.get_name(),
            "platform": cls.get_platform(),
            "module": cls.__module__,
            "title": doc.title,
            "description": doc.description,
            "parameters": [{"name": name, "doc": text} for name, text in doc.params.items()],
            "schema": getattr(cls, "CONFIG_SCHEMA", None),
            "returns": doc.returns,
        }

    @classmethod
    def _get_doc(cls) -> str | None:
        return cls.__doc__

    @classmethod
    def _depth(cls, attribute: str) -> int:
        """How far up the class's ancestry an attribute is defined."""
        owners = (depth for depth, parent in enumerate(cls.__mro__) if attribute in vars(parent))
        return next(owners, len(cls.__mro__))

    @classmethod
    def _registered(cls) -> registry.Registration:
        if cls._registration is None:
            raise PluginError(
                f"The class {cls.__name__} is not a registered plugin.",
                hint="Decorate it with configure(name=...).",
            )
        return cls._registration

    @classmethod
    def _meta_get(cls, key: str, default: Any = None) -> Any:
        """A fact about this plugin. Lists and dicts are joined with the inherited defaults."""
        layers = [cls._meta]
        for parent in cls.__mro__:
            layers.append(vars(parent).get("_default_meta", {}))
            if not layers[-1].get("inherit", True):
                break
        values = [layer[key] for layer in reversed(layers) if key in layer]
        if not values:
            return default
        if isinstance(values[-1], list):
            return [item for value in values for item in value]
        if isinstance(values[-1], dict):
            return {name: item for value in values for name, item in value.items()}
        return values[-1]

    @classmethod
    def _meta_set(cls, key: str, value: Any) -> None:
        cls._meta[key] = value


Plugin._base = Plugin


class Written(NamedTuple):
    """A scenario's arguments or a context's config, as the task has them."""

    value: Any
    """With each ``$resource`` in its place."""
    resolved: Any
    """With the values in their places, or None if a preview cannot tell them all."""
    where: Callable[[KeyPath], str]
    """The file and line of a part, such as ``task.yaml:14``."""


class Configurable(Plugin):
    """A plugin that a task or an env spec gives a config: annotate ``config`` with its type."""

    config: Any

    DEFAULT_CONFIG: ClassVar[Any] = None
    """Fills in the top-level keys that the config leaves out."""

    _UNDECLARED_CONFIG: ClassVar[Any] = NoConfig
    """The type of the config of a plugin that declares none."""

    @classmethod
    def with_defaults(cls, config: Any) -> Any:
        if is_reference(config):
            return config  # its value gets them
        if isinstance(cls.DEFAULT_CONFIG, Mapping) and isinstance(config, Mapping | None):
            return {**cls.DEFAULT_CONFIG, **(config or {})}
        return config

    @classmethod
    def check_config(cls, config: Any) -> None:
        """Raise ``PacenoteError`` for a mistake that the annotation lets through. No I/O.

        The config has its defaults, and a value in place of each ``$resource``.
        """


def configure(name: str, platform: str = "default", hidden: bool = False) -> Callable[[P], P]:
    """Register a class under ``name``. A task cannot name a hidden plugin."""
    if not isinstance(name, str) or not name or "@" in name:
        raise PluginError(
            f"A plugin's name must be text without '@', not {name!r}.",
            hint='Write the decorator as configure(name="...").',
        )

    def decorate(cls: P) -> P:
        if not (isinstance(cls, type) and issubclass(cls, Plugin)):
            raise PluginError(
                f"The plugin {name!r} must be a class that inherits from a plugin base, "
                "such as Scenario or ResourceType."
            )
        cls._registration = registry.register(cls, cls._base, name, platform, hidden)
        return cls

    return decorate


def not_provided(base: type[Plugin], reason: str, *patterns: str) -> None:
    """Answer a task that names a missing plugin with ``reason``, and not with the nearest name.

    :param patterns: names, in which ``*`` stands for any text
    """
    registry.not_provided.append(registry.NotProvided(base, patterns, reason))


def base() -> Callable[[P], P]:
    """Mark a class as the base of a new kind of plugin, with names of its own."""

    def decorate(cls: P) -> P:
        cls._base = cls
        return cls

    return decorate


def deprecated(reason: str, rally_version: str = "") -> Callable[[P], P]:
    """Make every task that uses the plugin print a warning."""

    def decorate(cls: P) -> P:
        cls._meta["deprecated"] = {"reason": reason, "rally_version": rally_version}
        return cls

    return decorate


def default_meta(inherit: bool = True) -> Callable[[P], P]:
    """With ``inherit=False``, drop the default validators and contexts of the parent classes."""

    def decorate(cls: P) -> P:
        cls._default_meta["inherit"] = inherit
        return cls

    return decorate
