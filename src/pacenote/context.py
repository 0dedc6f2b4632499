"""Contexts: what is set up before a workload's load, and taken down after it."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NoReturn, TypeVar

from pacenote import atomic, plugin
from pacenote._core.assertions import Assertions
from pacenote._core.calling import finish
from pacenote._core.core_settings import CONTEXT_NAME_FORMAT
from pacenote._core.matching import Matcher
from pacenote._core.naming import RandomNames
from pacenote._core.parallel import map_parallel
from pacenote._core.records.task import is_reference, paths_where
from pacenote.errors import PluginError
from pacenote.ledger import Ledger

__all__ = ["Context", "add_default_context", "configure", "map_parallel", "will_provide"]

C = TypeVar("C", bound="type[Context]")
P = TypeVar("P", bound="type[plugin.Plugin]")
Item = TypeVar("Item")
Result = TypeVar("Result")


@plugin.base()
class Context(plugin.Configurable, atomic.ActionTimerMixin, RandomNames, Assertions):
    """Stores what it sets up in ``self.context``, which scenarios then see.

    If it calls ``users.publish``, or stores ``users`` as a list of dicts, each iteration gets one
    ``user``. It also gets that user's ``project`` (or ``tenant``), if the user has one.
    """

    KIND = "context"

    PROVIDES: ClassVar[tuple[str, ...] | None] = None
    """The resource types that find what this context creates, for the default ``provides``."""
    RANDOM_NAMES: ClassVar[bool] = False
    """Beside ``PROVIDES``: it creates things, and names them all with ``generate_random_name``.
    So a spec that means no such name is refused at once."""
    PER_PROJECT: ClassVar[bool] = False
    """Whether it reads its config through ``types.for_project``, and so takes a ``$resource``
    that differs by project."""
    RESOLVED_FIRST: ClassVar[bool] = False
    """Whether earlier contexts read its config, which is then resolved before any is set up."""
    CREATES_NOTHING: ClassVar[bool] = False
    """Its set-up only reads or logs in, so the checks before a run do it too, and can then look
    as its users. They do so only if the same holds for each context before it."""

    SHARED_KEYS: ClassVar[tuple[str, ...]] = ()
    """The keys of ``self.context`` whose values no iteration changes. Iterations get them as they
    are, and not as copies."""

    written: plugin.Written
    """Its config as the task has it."""
    cache: dict[Any, Any]
    """One dict for all uses of this class in a task: in the checks, and in every workload."""

    _name_format = CONTEXT_NAME_FORMAT
    # The engine points this at the progress display.
    _progress: Callable[[str, int, int], None] | None = None

    def __init__(self, ctx: dict[str, Any]) -> None:
        super().__init__()
        self.context = ctx
        self.env = ctx.get("env", {})
        self.task = ctx.get("task", {})
        configs = ctx.get("config", {})
        self.config = _read_only(
            self.with_defaults(configs.get(self.get_fullname(), configs.get(self.get_name())))
        )

    @classmethod
    def get_order(cls) -> int:
        return int(cls._meta_get("order", 0))

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.context, made_by=self.get_fullname())

    def provides(self, resource_type: str, matcher: Matcher) -> bool | None:
        """Whether ``setup`` will create, or make visible, what a spec of that type names.

        A preview asks this before any context is set up. None means that it might, so what is
        missing is judged only after the set-up.

        :param resource_type: its name; with ``@platform`` only where this context's own platform
            has another type of that name
        :param matcher: ``matcher.accepts(name)`` says whether the spec means that name
        """
        return self._declared(resource_type, matcher)

    @classmethod
    def may_match_random_name(cls, matcher: Matcher) -> bool | None:
        """:meth:`provides`, for resources that get random names."""
        namer = cls.__new__(cls)  # its __init__ might connect to something
        namer.context = {"owner_id": uuid.uuid4()}  # a preview has no workload yet
        return None if matcher.accepts(namer.generate_random_name()) else False

    @classmethod
    def _declared(cls, resource_type: str | None, matcher: Matcher) -> bool | None:
        if cls.PROVIDES is None:
            return None
        # A parent's names say nothing of what a subclass lists.
        random = cls.RANDOM_NAMES and cls._depth("RANDOM_NAMES") <= cls._depth("PROVIDES")
        if resource_type is None:
            answer = None if cls.PROVIDES or random else False
        else:
            answer = any(resource_type in (each, each.partition("@")[0]) for each in cls.PROVIDES)
        return cls.may_match_random_name(matcher) if random and answer is not False else answer

    def setup(self) -> None:
        """Prepare for the load. It may be ``async def``."""
        raise NotImplementedError(f"{type(self).__name__} has no setup() method.")

    def cleanup(self) -> None:
        """Undo ``setup``, which may have stopped half way.

        What is in the ledger needs no code here: it is deleted right after this call.
        """

    def for_each(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        label: str = "",
        limit: int = 20,
    ) -> list[Result]:
        """Call ``function`` for each item, ``limit`` at a time, under a progress bar."""

        def progress(done: int, total: int) -> None:
            if self._progress:
                self._progress(label, done, total)

        return map_parallel(function, items, limit, progress)


class _Config(dict[Any, Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # so that a copy can be changed

    @contextmanager
    def unlocked(self) -> Iterator[dict[Any, Any]]:
        """Rally's way for a context to change its own config."""
        was, self.__class__ = self.__class__, _Config
        try:
            yield self
        finally:
            self.__class__ = was


class _ReadOnlyDict(_Config):
    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("A context's config is read-only; change a copy of it.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse


def _read_only(value: Any) -> Any:
    if isinstance(value, dict):
        return _ReadOnlyDict({key: _read_only(item) for key, item in value.items()})
    if isinstance(value, list):
        return tuple(map(_read_only, value))
    return value


def will_provide(
    context: dict[str, Any], name: str, resource_type: str | None, matcher: Matcher
) -> bool | None:
    """What the context called ``name`` answers to ``provides``, in the workload of ``context``.

    :param resource_type: None asks whether it might create a match of any type at all
    """
    try:
        cls = Context.get(name, allow_hidden=True)
    except PluginError:
        return None
    declarer: Any = cls.__mro__[min(cls._depth("provides"), cls._depth("PROVIDES"))]
    answer: bool | None
    if "provides" in vars(declarer) and declarer is not Context:
        if resource_type is None:
            return None  # its method answers for one type at a time
        if list(paths_where(is_reference, context["config"].get(name))):
            return None  # its method would take a spec for a value
        answer = finish(cls(context).provides(resource_type, matcher))
    else:  # without an instance, since its __init__ might connect to something
        answer = cls._declared(resource_type, matcher)
    # A parent's "no" is not true of a subclass with a set-up of its own.
    inherited = getattr(declarer, "setup", Context.setup) not in (cls.setup, Context.setup)
    return None if inherited and not answer else answer


def configure(
    name: str, order: int, platform: str = "default", hidden: bool = False
) -> Callable[[C], C]:
    """Register a context. Contexts are set up in ascending ``order``, and cleaned in reverse."""

    def decorate(cls: C) -> C:
        plugin.configure(name, platform, hidden)(cls)._meta_set("order", order)
        return cls

    return decorate


def add_default_context(name: str, config: Any) -> Callable[[P], P]:
    """Give a context to a scenario class and to every scenario that inherits from it."""

    def decorate(cls: P) -> P:
        cls._default_meta.setdefault("default_context", {})[name] = config
        return cls

    return decorate
