"""Name matching for a list of objects or dicts that a resource type has fetched itself."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pacenote._core.matching import Candidate, Matcher
from pacenote.errors import ResourceError

T = TypeVar("T")


def obj_from_name(resource_config: Mapping[str, Any], resources: Iterable[T], typename: str) -> T:
    """The one resource that the spec's ``name`` or ``regex`` means."""
    return _choose(resource_config, ("name", "regex"), resources, typename)


def obj_from_id(resource_config: Mapping[str, Any], resources: Iterable[T], typename: str) -> T:
    """The one resource that has the spec's ``id``."""
    return _choose(resource_config, ("id",), resources, typename)


def _id_from_name(
    resource_config: Mapping[str, Any], resources: Iterable[Any], typename: str, id_attr: str = "id"
) -> Any:
    """The id of what ``obj_from_name`` finds."""
    found = _field(obj_from_name(resource_config, resources, typename), id_attr)
    if found is None:
        raise ResourceError(f"The {typename} that was found has no {id_attr!r}.")
    return found


def _name_from_id(
    resource_config: Mapping[str, Any], resources: Iterable[Any], typename: str
) -> Any:
    """The name of what ``obj_from_id`` finds."""
    return _field(obj_from_id(resource_config, resources, typename), "name")


def _choose(spec: Any, keys: tuple[str, ...], resources: Iterable[T], noun: str) -> T:
    if isinstance(spec, Mapping):
        spec = {key: spec[key] for key in keys if key in spec}
        if not spec:
            raise ResourceError(f"The spec of the {noun} has no {' or '.join(map(repr, keys))}.")
    candidates = [
        Candidate(id=_field(each, "id"), name=_field(each, "name"), record=each)
        for each in resources
    ]
    record: T = Matcher(spec, noun).choose(candidates)[0].record
    return record


def _field(resource: Any, name: str) -> Any:
    if isinstance(resource, Mapping) and name in resource:
        return resource[name]
    return getattr(resource, name, None)
