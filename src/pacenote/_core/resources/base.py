"""The plugin base of resource types."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, ClassVar

from pacenote import plugin
from pacenote._core.calling import finish
from pacenote._core.matching import Matcher
from pacenote._core.mixing import Picker, Turns
from pacenote._core.records.fitting import fitted
from pacenote._core.records.results import Match
from pacenote.context import will_provide
from pacenote.errors import KeyPath, ResourceError
from pacenote.scenario import Scenario

# What a preview says of a value that it cannot give.
AT_RUN_TIME = "resolved at run time"
NOT_YET = AT_RUN_TIME + ". As things stand: {}"
TO_BE_CREATED = "to be created by the context {!r}"

MIX_KEY = "$mix"
"""In the caches of a mix: its picker, and the position of each entry by its name."""
MIX_SPECS_KEY = "$mix specs"
"""In the caches of a mix: for each resource type, its specs in the arguments of all entries."""


class Missing(ResourceError):
    """What a spec names is not there. A preview lets this pass if a context may yet create it."""


@plugin.base()
class ResourceType(plugin.Plugin):
    """Turns the value that a task writes into the value that ``run()`` receives.

    Define ``pre_process``. A type may also define ``preview``, with the same parameters, which is
    called before anything is created and must create nothing. It raises for a spec that is sure
    to fail, and returns the value if it knows it. Either method may be ``async def``.
    """

    KIND = "resource type"

    SPEC: ClassVar[Any] = None
    """Takes the place of the annotation of ``resource_spec``, for an inherited ``pre_process``."""
    LOCAL: ClassVar[bool] = False
    """Its preview needs no env, so it runs even in a workload that has other mistakes."""

    # Class-level, for an __init__ that does not call this one.
    _matches: tuple[Match, ...] = ()
    _note = ""
    _preprocessed: Any = None

    def __init__(
        self,
        context: dict[str, Any] | None = None,
        cache: dict[str, dict[Any, Any]] | None = None,
        scenario_cls: type[Scenario] | None = None,
    ) -> None:
        self._context = {} if context is None else context
        self._scenario_cls = scenario_cls
        self._global_cache = {} if cache is None else cache
        self._cache = self._global_cache.setdefault(self._cache_key(), {})

    @classmethod
    def _cache_key(cls) -> str:
        return cls.get_fullname().removesuffix("@default") if cls._registration else cls.__name__

    def __getstate__(self) -> dict[str, Any]:
        # Other types' caches may hold live clients, which no worker could be sent.
        return {**vars(self), "_global_cache": {}}

    def pre_process(self, *, resource_spec: Any, config: Any, output_type: Any) -> Any:
        """Resolve one argument, once for each workload, after its contexts are set up.

        :param resource_spec: what the task wrote, checked against this parameter's annotation
        :param config: the options of ``Convert``, checked against this parameter's annotation
        :param output_type: the argument's annotation without ``Annotated`` and ``| None``, or None
        :returns: the value, a ``DeferredResource``, or None to pass on what the task wrote
        """
        raise NotImplementedError

    def map_for_scenario(self, scenario_context: Any, resource_config: Any) -> Any:
        """In the two-step form, the value for one iteration. By default, ``preprocess``'s."""
        return self._preprocessed

    @classmethod
    def check_spec(cls, resource_spec: Any) -> None:
        """Raise ``ResourceError`` for a mistake that the annotation lets through. No I/O."""

    @classmethod
    def values_in(cls, resource_spec: Any) -> Iterable[KeyPath]:
        """The paths of the parts of a spec that the argument gets as they are.

        They are then read, or resolved, as if they stood in the argument's place.
        """
        return ()

    def expect(self, resource_specs: Sequence[Any]) -> None:
        """Told the specs that are about to be resolved, so that one request can serve them all."""

    def provides(self, context: str, config: Any, matcher: Matcher) -> bool | None:
        """Whether the context of that full name will create a match. By default it is asked."""
        name, prefer = self.get_name(), [context.partition("@")[2], self.get_platform()]
        if ResourceType.get(name, None, True, prefer=prefer).get_platform() != self.get_platform():
            name = self.get_fullname()
        return will_provide(self._context, context, name, matcher)

    def _provider(self, matcher: Matcher) -> tuple[str, bool]:
        """The name of a context that will create a match, and whether any other might."""
        answers = {
            name.partition("@")[0]: finish(self.provides(name, config, matcher))
            for name, config in self._context.get("config", {}).items()
        }
        return next(filter(answers.get, answers), ""), None in answers.values()

    def turns(self, key: Hashable) -> Turns:
        """A count of the iterations that use something, such as the rows of one file.

        In a mix it leaves out the entries that never ask for it with that key. Otherwise an
        iteration's turn is its number.
        """
        mix = self._global_cache.get(MIX_KEY) or {"picker": Picker(), "positions": {"": 0}}
        new = Turns(mix["picker"], self._context.get("planned_iterations"))
        turns: Turns = self._cache.setdefault(("turns", key), new)
        entry, positions = self._context.get("mix_entry"), mix["positions"]
        turns.entries.update([positions[entry]] if entry in positions else positions.values())
        return turns

    def specs_in_mix(self) -> Sequence[Any]:
        """What ``expect`` is told for each entry of a mix, all at once. Empty outside a mix."""
        return tuple(self._global_cache.get(MIX_SPECS_KEY, {}).get(type(self), ()))

    def report(self, *matches: Match, note: str = "") -> None:
        """Say what the current argument resolved to, for the run's output and its results."""
        for match in matches:
            if not isinstance(match, Match):
                raise ResourceError(
                    f"report() takes Match records, not a {type(match).__name__}.",
                    hint="Write self.report(types.Match(id=..., name=...)).",
                )
        self._matches += tuple(fitted(match, Match) for match in matches)
        self._note = "; ".join(filter(None, [self._note, fitted(note, str)]))
