"""Images by name, and the fields of a new one."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from typing_extensions import TypedDict

from pacenote import types

from ..cloud import Clients
from ..service import Record, ignoring
from ..service.glance import PAGE, Image, Visibility
from . import OpenStackLookup, configure

_SURELY_A_PATTERN = re.compile(r"^\^|\$$|\.\*")
is_image_id = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE).fullmatch
# Usable, but left out of the ordinary listing: others' community images, and hidden ones.
_UNLISTED_QUERIES = ({"visibility": "all", "member_status": "all"}, {"os_hidden": "true"})


class ImageSpec(types.LookupSpec, total=False):
    """
    :param accurate: refuse several matches, rather than take the highest version
    :param list_kwargs: filters for Glance's listing, such as visibility, owner or tag
    """

    accurate: bool
    list_kwargs: dict[str, Any]


@configure("glance_image", clients_only=True)
class GlanceImage(OpenStackLookup):
    """A Glance image, as each project sees it. A project's own wins over a public one."""

    SPEC = str | ImageSpec
    NOUN, SCOPE, NARROWS, VERSIONED = "image", "project", True, True
    KNOWN_TO_CONTEXTS = True

    def listing(self, view: types.View, query: types.Query) -> Iterable[Record]:
        glance = Clients.of(view.identity).glance
        filters = dict(query.options.get("list_kwargs") or {})
        filters = PAGE | filters.pop("filters", {}) | filters
        listed: list[Record] = []
        if query.everything or query.names:
            narrowed = {} if query.everything else _named(query.names)
            if view.stand_in:
                narrowed["visibility"] = "public"  # all that a new project's listing will hold
            listed = glance.list_all(Image, narrowed | filters)
        ids = {image["id"] for image in listed}
        unlisted: list[Record] = []
        for id in filter(is_image_id, {*query.ids, *query.names} - ids):
            with ignoring(404):
                unlisted.append(glance.show(Image, id))
        seen = {image.get("name") for image in listed if image["status"] == "active"}
        seen |= ids | {image["id"] for image in unlisted}
        if names := [n for n in query.names if n not in seen and not _SURELY_A_PATTERN.search(n)]:
            wider = _named(names)
            for more in _UNLISTED_QUERIES:
                wider |= more
                unlisted += glance.list_all(Image, wider | filters)
        images = [*listed, *(_Unlisted(image) for image in unlisted if image["id"] not in ids)]
        return filter(self.is_public, images) if view.stand_in else images

    def is_public(self, record: Record) -> bool:
        return record["visibility"] in ("public", "community")

    def candidate(self, record: Record) -> types.Candidate:
        return types.Candidate(
            id=record["id"],
            name=record.get("name"),
            owner=record.get("owner"),
            unusable="" if record["status"] == "active" else record["status"],
            checksum=record.get("checksum"),
            unlisted=isinstance(record, _Unlisted),
        )


class _Unlisted(dict[str, Any]):
    """An image that only its exact name or its id can find."""


def _named(names: Sequence[str]) -> dict[str, Any]:
    """The filter for any of these names. Glance's syntax cannot hold a quote or a backslash."""
    first, *others = names
    if not others:
        return {"name": Image.name_filter(first)}
    if re.search(r'["\\]', "".join(names)):
        return {}
    return {"name": "in:" + ",".join(f'"{name}"' for name in names)}


class ImageArgs(TypedDict, total=False, closed=False):
    """
    :param is_public: how Glance's first API said public or private
    :param visibility: who sees the image. It wins over is_public.
    """

    is_public: bool
    visibility: Visibility


@configure("glance_image_args", clients_only=True)
class GlanceImageArgs(types.ResourceType):
    """Fields for a new image, with ``is_public`` turned into ``visibility``. Others pass as is."""

    LOCAL = True

    def pre_process(
        self, *, resource_spec: ImageArgs, config: types.ConvertConfig, output_type: Any
    ) -> dict[str, Any]:
        fields: dict[str, Any] = dict(resource_spec)
        if "is_public" in fields:
            fields.setdefault("visibility", "public" if fields.pop("is_public") else "private")
        if "visibility" in fields:
            self.report(note=f"visibility {fields['visibility']}")
        return fields

    preview = pre_process
