"""Resource types: from what a task writes, such as a name, to what a scenario needs."""

from collections.abc import Mapping
from typing import Any

from pacenote._core.matching import AmbiguousMatch, Candidate, Matcher, NoMatch
from pacenote._core.mixing import Turns
from pacenote._core.records.results import Match
from pacenote._core.resources.base import Missing, ResourceType
from pacenote._core.resources.deferred import (
    ByProject,
    ByUser,
    DeferredResource,
    Lease,
    PerWorker,
    for_project,
)
from pacenote._core.resources.lookup import Lookup, LookupSpec, Query
from pacenote._core.resources.markers import Convert, ConvertConfig, convert
from pacenote._core.resources.objects import (
    _id_from_name,
    _name_from_id,
    obj_from_id,
    obj_from_name,
)
from pacenote._core.resources.paths import LocalPath, find_file
from pacenote._core.resources.resolver import Resolver
from pacenote._core.resources.views import View
from pacenote.plugin import configure
from pacenote.scenario import Scenario

__all__ = [
    "AmbiguousMatch",
    "ByProject",
    "ByUser",
    "Candidate",
    "Convert",
    "ConvertConfig",
    "DeferredResource",
    "Lease",
    "LocalPath",
    "Lookup",
    "LookupSpec",
    "Match",
    "Matcher",
    "Missing",
    "NoMatch",
    "PerWorker",
    "Query",
    "ResourceType",
    "Turns",
    "View",
    "_id_from_name",
    "_name_from_id",
    "configure",
    "convert",
    "find_file",
    "for_project",
    "obj_from_id",
    "obj_from_name",
    "preprocess",
]


def preprocess(name: str, context: dict[str, Any], args: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of the scenario called ``name``, with each spec resolved."""
    cls = Scenario.get(name, allow_hidden=True)
    return dict(Resolver(context, cls).resolve(cls, args).value)
