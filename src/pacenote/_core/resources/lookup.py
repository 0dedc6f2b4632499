"""The base of resource types that find one record in a listing, for each user."""

import json
import weakref
from collections.abc import AsyncIterable, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, get_args

import msgspec
from typing_extensions import TypedDict

from pacenote._core.calling import finish, iterate
from pacenote._core.identities import Identity, identities
from pacenote._core.matching import AmbiguousMatch, Candidate, Matcher, NoMatch
from pacenote._core.naming import owner_id
from pacenote._core.parallel import map_parallel
from pacenote._core.records.results import Match
from pacenote._core.resources.base import AT_RUN_TIME, NOT_YET, TO_BE_CREATED, ResourceType
from pacenote._core.resources.hints import bare_members
from pacenote._core.resources.markers import ConvertConfig
from pacenote._core.resources.views import Audience, View, narrowest, refuse_failures
from pacenote.errors import PacenoteError, PluginError, ResourceError, describe

Scope = Literal["user", "project", "workload"]

_MATCHING_KEYS = ("id", "name", "regex", "accurate")
_MOST_NAMED = 10


class LookupSpec(TypedDict, total=False):
    """
    :param id: its id
    :param name: its exact name, or else a pattern that is matched from the start of the name
    :param regex: a pattern that is searched for anywhere in the name
    """

    id: str
    name: str
    regex: str


class Query(msgspec.Struct, frozen=True, kw_only=True):
    """What a listing must include. It may include more."""

    names: tuple[str, ...] = ()
    """Every record that has exactly one of these names."""
    ids: tuple[str, ...] = ()
    """The records with these ids, where they exist."""
    everything: bool = False
    """And every record that the view ordinarily lists."""
    options: dict[str, Any] = {}
    """The spec's keys other than ``id``, ``name``, ``regex`` and ``accurate``."""


class _Listing:
    """What has been fetched for one view."""

    def __init__(self) -> None:
        self.candidates: dict[str | int, Candidate] = {}
        self.names: set[str] = set()
        self.ids: set[str] = set()
        self.everything = False
        self.failure: Exception | None = None


_Found = tuple[Candidate, str] | ResourceError

_live: "weakref.WeakValueDictionary[tuple[str, type], Lookup]" = weakref.WeakValueDictionary()


class Lookup(ResourceType):
    """Define ``listing``. Override ``candidate`` and ``views`` where needed."""

    NOUN: ClassVar[str] = "resource"
    """What messages call a record."""
    SCOPE: ClassVar[Scope] = "user"
    """Who all see the same records. Widen it only where the service guarantees that."""
    NARROWS: ClassVar[bool] = False
    """Whether ``listing`` heeds the query. If not, it returns everything, and is called once."""
    VERSIONED: ClassVar[bool] = False
    """Whether a name may be the first words of a record's, and the highest version wins."""
    CONCURRENCY: ClassVar[int] = 20
    """How many views are listed at once."""

    previewing = False
    """True while no context has been set up."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._records: dict[str | int, Any] = {}
        self._expected: Sequence[Any] = ()
        self._listings: dict[tuple[int, str], _Listing] = {}
        self._views: Sequence[View] | None = None

    def listing(self, view: View, query: Query) -> Iterable[Any]:
        """The records that a view sees, from every page.

        It is called from several threads. It may be ``async def``, and may ``yield``.
        """
        raise PluginError(f"{type(self).__name__} defines no listing(self, view, query).")

    def candidate(self, record: Any) -> Candidate:
        """What matching needs to know of a record. By default, its ``id`` and ``name`` keys."""
        if not hasattr(record, "get") or "id" not in record:
            raise PluginError(
                f"The listing has a record without an 'id': {_outline(record)}.",
                hint="Give dicts with 'id' and 'name', or define candidate(self, record).",
            )
        return Candidate(id=record["id"], name=record.get("name"))

    def views(self) -> Sequence[View]:
        """Who looks. By default the workload's users, as ``SCOPE`` says, or else nobody special.

        In a preview, none means that nobody can look yet.
        """
        views = self.views_of(identities(self._context))
        return views or ([] if self.previewing and self._context.get("config") else [View()])

    def views_of(self, users: Iterable[Identity]) -> list[View]:
        """One for each user, for the first of each project, or for the first of all."""
        if self.SCOPE not in get_args(Scope):
            raise PluginError(f'SCOPE must be "user", "project" or "workload", not {self.SCOPE!r}.')
        views: dict[Any, View] = {}
        users = list(users)
        alone = self.SCOPE == "user" or any(user.project is None for user in users)
        for user in users:
            if self.SCOPE == "workload":
                return [View(identity=user.data)]
            view = View(
                project_id="" if user.project is None else user.project,
                project_name=user.project_name,
                user_id=user.id if alone else None,
                user_name=user.name if alone else "",
                identity=user.data,
            )
            views.setdefault((view.user_id, view.project_id), view)
        return list(views.values())

    @classmethod
    def records(cls, context: Mapping[str, Any], value: Any) -> dict[Any, Any]:
        """The records behind a value that this type resolved for a workload.

        They have the keys of its ``ByProject`` or ``ByUser``, or "" if all share one. A value from
        elsewhere has no records.
        """
        lookup = _live.get((owner_id(context), cls))
        known = lookup._records if lookup else {}
        whole = set(map(id, known.values()))

        def is_known(each: Any) -> bool:
            if isinstance(each, str | int):
                return each in known
            return id(each) in whole or each in known.values()

        values = getattr(value, "by_project", None) or getattr(value, "by_user", {"": value})
        return {
            key: known[each] if isinstance(each, str | int) else each
            for key, each in values.items()
            if is_known(each)
        }

    @classmethod
    def check_spec(cls, resource_spec: Any) -> None:
        cls._matcher(resource_spec)

    def expect(self, resource_specs: Sequence[Any]) -> None:
        # A context may have added projects or records since the last specs were resolved.
        self._expected, self._listings, self._views = resource_specs, {}, None

    def pre_process(
        self, *, resource_spec: str | LookupSpec, config: ConvertConfig, output_type: Any
    ) -> Any:
        self.previewing = False
        _live[owner_id(self._context), type(self)] = self
        if not (outcomes := self._outcomes(resource_spec)):
            raise ResourceError(f"There is no identity with which to look for the {self.NOUN}.")
        return self._value(outcomes, output_type)

    def preview(
        self, *, resource_spec: str | LookupSpec, config: ConvertConfig, output_type: Any
    ) -> Any:
        self.previewing = True
        provider, might_be_provided = self._provider(self._matcher(resource_spec))
        if provider:
            self.report(note=TO_BE_CREATED.format(provider))
            return None
        outcomes = []
        try:
            if outcomes := self._outcomes(resource_spec):
                return self._value(outcomes, output_type)
            self.report(note=AT_RUN_TIME)
        except Exception as error:
            undecided = outcomes and all(
                view.stand_in and isinstance(outcome, AmbiguousMatch)
                for view, outcome in outcomes
                if isinstance(outcome, Exception)
            )
            if not (might_be_provided or undecided):
                raise
            self.report(note=NOT_YET.format(describe(error)))
        return None

    @classmethod
    def _matcher(cls, spec: Any) -> Matcher:
        return Matcher(spec, cls.NOUN, versioned=cls.VERSIONED)

    def _outcomes(self, spec: Any) -> list[tuple[View, _Found]]:
        matcher, options = self._matcher(spec), _options(spec)
        alike = [self._matcher(each) for each in self._expected if _options(each) == options]
        query = _query_for([matcher, *alike], options)
        wider = Query(everything=True, ids=(matcher.name,) if matcher.bare else (), options=options)
        if self._views is None:
            self._views = finish(self.views())
        views = self._views
        key = json.dumps(options, sort_keys=True, default=str)
        listings = [self._listings.setdefault((at, key), _Listing()) for at in range(len(views))]

        def fetch(position: int) -> None:
            view, listing = views[position], listings[position]
            self._fetch(view, query, listing)
            if not matcher.id and not (matcher.name and matcher.exact(listing.candidates.values())):
                self._fetch(view, wider, listing)

        map_parallel(fetch, range(len(views)), self.CONCURRENCY)
        return [
            (view, self._outcome(matcher, view, listing))
            for view, listing in zip(views, listings, strict=True)
        ]

    def _fetch(self, view: View, query: Query, listing: _Listing) -> None:
        """Add to a listing what it lacks of a query."""
        if listing.failure or (listing.everything and not self.NARROWS):
            return
        lacking = Query(
            names=tuple(name for name in query.names if name not in listing.names),
            ids=tuple(each for each in query.ids if each not in listing.ids),
            everything=not self.NARROWS or (query.everything and not listing.everything),
            options=query.options,
        )
        if not (lacking.names or lacking.ids or lacking.everything):
            return
        try:
            for record in iterate(_as_records(finish(self.listing(view, lacking)))):
                candidate = self._checked_candidate(record)
                listing.candidates[candidate.id] = candidate
        except PacenoteError as error:
            listing.failure = error
        listing.names.update(lacking.names)
        listing.ids.update(lacking.ids)
        listing.everything |= lacking.everything

    def _checked_candidate(self, record: Any) -> Candidate:
        found = finish(self.candidate(record))
        if not isinstance(found, Candidate):
            raise PluginError(f"candidate() must return a Candidate, not a {type(found).__name__}.")
        # The scenario gets the id as the listing gave it, but a NumPy number as Python's.
        id_ = found.id.tolist() if hasattr(found.id, "tolist") else found.id
        if id_ is None or not isinstance(id_, Hashable):
            raise PluginError(f"The listing has a record with the id {id_!r:.60}.")
        name = None if found.name is None else str(found.name)
        return msgspec.structs.replace(found, id=id_, name=name, record=record)

    def _outcome(self, matcher: Matcher, view: View, listing: _Listing) -> _Found:
        if listing.failure:
            return ResourceError(f"Cannot look for the {self.NOUN}: {listing.failure}")
        try:
            owner = view.user_id if view.project_id == "" and view.user_id else view.project_id
            return matcher.choose(candidates := list(listing.candidates.values()), owner)
        except (NoMatch, AmbiguousMatch) as error:
            if candidates and not matcher.id and all(each.name is None for each in candidates):
                error.hint = (
                    f"No record has a name. The first is {_outline(candidates[0].record)}. "
                    "candidate(self, record) can say where the name is."
                )
            return error

    def _value(self, outcomes: list[tuple[View, _Found]], output_type: Any) -> Any:
        refuse_failures(outcomes)
        chosen = [(view, each) for view, each in outcomes if isinstance(each, tuple)]
        groups: dict[tuple[str | int, str], tuple[Candidate, list[View]]] = {}
        for view, (candidate, how) in chosen:
            groups.setdefault((candidate.id, how), (candidate, []))[1].append(view)
            self._records[candidate.id] = candidate.record
        everyone, matches = Audience(view for view, _ in chosen), []
        for (_, how), (candidate, views) in groups.items():
            projects, users = everyone.names_of(views) if len(groups) > 1 else ((), ())
            match = Match(
                id=str(candidate.id),
                name=candidate.name or "",
                checksum=candidate.checksum or "",
                how=how,
                projects=projects,
                users=users,
            )
            matches.append(match)
        self.report(*matches)
        return narrowest([(view, self._given(it, output_type)) for view, (it, _) in chosen])

    def _given(self, candidate: Candidate, output_type: Any) -> Any:
        scalars = [each for each in bare_members(output_type) if _is_scalar(each)]
        if output_type is not None and not scalars:
            return candidate.record
        if scalars == [str] and type(candidate.id) is int:
            self._records[str(candidate.id)] = candidate.record
            return str(candidate.id)
        return candidate.id


def _as_records(listed: Any) -> Any:
    if isinstance(listed, Mapping | str | bytes) or not isinstance(
        listed, Iterable | AsyncIterable
    ):
        raise PluginError(
            f"listing() must give a list of records, but it gave {_outline(listed)}.",
            hint="If an answer has its list under a key, return that part.",
        )
    return listed


def _outline(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"a dict with the keys {', '.join(map(repr, list(value)[:_MOST_NAMED])) or 'none'}"
    return "None" if value is None else f"a {type(value).__name__}"


def _options(spec: Any) -> dict[str, Any]:
    keys = spec if isinstance(spec, Mapping) else {}
    return {key: value for key, value in keys.items() if key not in _MATCHING_KEYS}


def _query_for(matchers: list[Matcher], options: dict[str, Any]) -> Query:
    by_name = [each for each in matchers if not each.id]
    return Query(
        names=tuple(dict.fromkeys(each.name for each in by_name if each.name)),
        ids=tuple(dict.fromkeys(each.id for each in matchers if each.id)),
        everything=any(each.is_pattern or not each.name for each in by_name),
        options=options,
    )


def _is_scalar(hint: Any) -> bool:
    hint = getattr(hint, "__supertype__", hint)
    return isinstance(hint, type) and issubclass(hint, str | int)
