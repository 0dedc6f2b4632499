"""The base of resource types that find one record in a listing, for each project."""

import json
import weakref
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import msgspec
from typing_extensions import TypedDict

from pacenote._core.matching import AmbiguousMatch, Candidate, Matcher, NoMatch
from pacenote._core.naming import owner_id
from pacenote._core.parallel import map_parallel
from pacenote._core.records.results import Match
from pacenote._core.resources.base import AT_RUN_TIME, NOT_YET, TO_BE_CREATED, ResourceType
from pacenote._core.resources.deferred import ByProject, IdByProject
from pacenote._core.resources.hints import bare_members
from pacenote._core.resources.markers import ConvertConfig
from pacenote.errors import PacenoteError, PluginError, ResourceError, describe

_MATCHING_KEYS = ("id", "name", "regex", "accurate")
_MOST_NAMED = 10
_MOST_REASONS = 5


class LookupSpec(TypedDict, total=False):
    """
    :param id: its id
    :param name: its exact name, or else a pattern that is matched from the start of the name
    :param regex: a pattern that is searched for anywhere in the name
    """

    id: str
    name: str
    regex: str


class View(msgspec.Struct, frozen=True, kw_only=True):
    """What one identity can see."""

    project_id: Any = ""
    """As the context gave it: text or a number. Empty if this view serves the whole workload."""
    project_name: str = ""
    identity: Any = None
    """Whatever ``listing`` needs in order to ask as that identity."""
    stand_in: bool = False
    """In a preview: it stands for identities that do not exist yet, and may see more than they."""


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
        """The records that a view sees, from every page. It is called from several threads."""
        raise NotImplementedError

    def candidate(self, record: Any) -> Candidate:
        """What matching needs to know of a record. By default, its ``id`` and ``name`` keys."""
        return Candidate(id=record["id"], name=record.get("name"))

    def views(self) -> Sequence[View]:
        """Who will use the value. By default each tenant, as its first user, or else everyone.

        In a preview, none means that nobody can look yet.
        """
        users = {user["tenant_id"]: user for user in reversed(self._context.get("users", ()))}
        views = [
            View(project_id=key, project_name=tenant.get("name", ""), identity=users[key])
            for key, tenant in self._context.get("tenants", {}).items()
            if key in users
        ]
        return views or ([] if self.previewing and self._context.get("config") else [View()])

    @classmethod
    def records(cls, context: Mapping[str, Any], value: Any) -> dict[str, Any]:
        """The records behind a value that this type resolved for a workload, by project id.

        The key is "" if all projects share one. A value from elsewhere has no records.
        """
        lookup = _live.get((owner_id(context), cls))
        known = lookup._records if lookup else {}
        values = value.by_project if isinstance(value, ByProject) else {"": value}
        return {
            project: known[each] if isinstance(each, str | int) else each
            for project, each in values.items()
            if (each in known if isinstance(each, str | int) else each in known.values())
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
            self._views = self.views()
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
            for record in self.listing(view, lacking):
                candidate = self._checked_candidate(record)
                listing.candidates[candidate.id] = candidate
        except PacenoteError as error:
            listing.failure = error
        listing.names.update(lacking.names)
        listing.ids.update(lacking.ids)
        listing.everything |= lacking.everything

    def _checked_candidate(self, record: Any) -> Candidate:
        found = self.candidate(record)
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
            return matcher.choose(list(listing.candidates.values()), view.project_id)
        except (NoMatch, AmbiguousMatch) as error:
            return error

    def _value(self, outcomes: list[tuple[View, _Found]], output_type: Any) -> Any:
        _refuse_failures(outcomes)
        chosen = [(view, each) for view, each in outcomes if isinstance(each, tuple)]
        groups: dict[tuple[str | int, str], tuple[Candidate, list[View]]] = {}
        for view, (candidate, how) in chosen:
            groups.setdefault((candidate.id, how), (candidate, []))[1].append(view)
            self._records[candidate.id] = candidate.record
        self.report(
            *(
                Match(
                    id=str(candidate.id),
                    name=candidate.name or "",
                    checksum=candidate.checksum or "",
                    how=how,
                    projects=tuple(map(_label, views)) if len(groups) > 1 else (),
                )
                for (_, how), (candidate, views) in groups.items()
            )
        )
        by_id = output_type is None or any(map(_is_scalar, bare_members(output_type)))
        values = {view.project_id: it.id if by_id else it.record for view, (it, _) in chosen}
        if len({key for key, _ in groups}) == 1:
            return next(iter(values.values()))
        return IdByProject(values) if by_id else ByProject(values)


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


def _label(view: View) -> str:
    return str(view.project_name or view.project_id)


def _refuse_failures(outcomes: list[tuple[View, _Found]]) -> None:
    """Raise one error that names the projects without a match, grouped by reason."""
    failures: dict[str, tuple[ResourceError, list[str]]] = {}
    for view, outcome in outcomes:
        if isinstance(outcome, ResourceError):
            failures.setdefault(outcome.message, (outcome, []))[1].append(_label(view))
    if not failures:
        return
    lines = [
        f"For {_projects(labels)}: {message}" if any(labels) else message
        for message, (_, labels) in list(failures.items())[:_MOST_REASONS]
    ]
    if rest := [name for _, labels in list(failures.values())[_MOST_REASONS:] for name in labels]:
        lines.append(f"It fails for {_projects(rest)} too.")
    first = next(iter(failures.values()))[0]
    raise type(first)("\n".join(lines), hint=first.hint)


def _projects(labels: list[str]) -> str:
    more = f" and {len(labels) - _MOST_NAMED} more" if len(labels) > _MOST_NAMED else ""
    noun = "projects" if len(labels) > 1 else "project"
    return f"the {noun} {', '.join(labels[:_MOST_NAMED])}{more}"
