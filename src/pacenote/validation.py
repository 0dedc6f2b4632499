"""Validators: checks of a workload that a plugin's schema cannot express."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, NoReturn, TypeVar

from pacenote import plugin
from pacenote.errors import KeyPath, PacenoteError

__all__ = [
    "ValidationError",
    "Validator",
    "add",
    "add_default",
    "configure",
    "platforms_of",
    "validators_of",
]

configure = plugin.configure

P = TypeVar("P", bound="type[plugin.Plugin]")

ValidatorPhase = Literal["syntax", "env", "workload"]
ValidatorCall = tuple[str, tuple[Any, ...], dict[str, Any]]
"""A validator's name, and the arguments that it is built with."""


class ValidationError(PacenoteError):
    """A validator refuses a config, or the part of it that ``path`` leads to."""


@plugin.base()
class Validator(plugin.Plugin):
    """Takes the keywords of :func:`add` in ``__init__``, and checks in ``validate``."""

    KIND = "validator"

    PHASE: ClassVar[ValidatorPhase | None] = None
    """When it runs.

    ``syntax``
        Before anything else.
    ``env``
        Before anything is created, once the env's platforms are known to be there and healthy.
    ``workload``
        Just before the load. The contexts are set up, and ``config["resolved_args"]`` holds
        the arguments as the resource types resolved them.

    By default a validator that carries ``required_platform`` runs in the last, others in the first.

    It sees the value of each ``$resource``. If it reads one that is not known yet, it is stopped
    there, and run again when the value is known.
    """

    @classmethod
    def get_phase(cls) -> ValidatorPhase:
        needs_platform = any(name == "required_platform" for name, _, _ in validators_of(cls))
        return cls.PHASE or ("workload" if needs_platform else "syntax")

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        """Call :meth:`fail` if the workload cannot run.

        :param context: the workload's context, with ``env`` and ``platforms``
        :param config: the workload: ``name``, ``args``, ``contexts``, ``runner_type``,
            ``runner``, ``sla`` and ``hooks``
        :param plugin_cls: the plugin that carries this validator
        :param plugin_cfg: that plugin's config, or a scenario's arguments
        """
        raise NotImplementedError

    @staticmethod
    def fail(
        msg: str, *, hint: str = "", path: KeyPath = (), unavailable: bool = False
    ) -> NoReturn:
        """Refuse the workload.

        :param path: leads to the fault within ``plugin_cfg``
        :param unavailable: it is no mistake, but the env or this machine lacks something, so
            ``--skip-unavailable`` skips the workload
        """
        error = ValidationError(msg, hint=hint, path=path)
        error.unavailable = unavailable
        raise error


def add(name: str, *args: Any, **kwargs: Any) -> Callable[[P], P]:
    """Check every use of the decorated plugin with the validator called ``name``."""

    def decorate(cls: P) -> P:
        cls._meta.setdefault("validators", []).append((name, args, kwargs))
        return cls

    return decorate


def add_default(name: str, *args: Any, **kwargs: Any) -> Callable[[P], P]:
    """As :func:`add`, for every plugin that inherits from the decorated class too."""

    def decorate(cls: P) -> P:
        cls._default_meta.setdefault("validators", []).append((name, args, kwargs))
        return cls

    return decorate


def platforms_of(cls: type[plugin.Plugin] | None) -> list[str]:
    """Its own, those that it requires and those of its default contexts, but for ``default``."""
    if cls is None:
        return []
    found = [cls._registration.platform] if cls._registration else []
    for name, args, kwargs in validators_of(cls):
        if name == "required_platform":
            found.append(args[0] if args else kwargs.get("platform", ""))
    found += [name.partition("@")[2] for name in cls._meta_get("default_context", {})]
    return [name for name in dict.fromkeys(found) if name and name != "default"]


def lookup_order(cls: type[plugin.Plugin] | None) -> list[list[str]]:
    """Where a name that the plugin uses is looked up: on its own platform, then on its others."""
    platforms = platforms_of(cls)
    own = cls._registration.platform if cls and cls._registration else ""
    return [[each for each in platforms if each == own], platforms]


def validators_of(cls: type[plugin.Plugin]) -> list[ValidatorCall]:
    return list(cls._meta_get("validators", []))
