"""An image's fields, whichever version of Glance they were written for."""

from typing import Any

from typing_extensions import TypedDict

from pacenote import types
from pacenote.openstack.api.glance import Visibility


class ImageArgs(TypedDict, total=False, closed=False):
    """
    :param is_public: how Glance's first API said public or private
    :param visibility: who sees the image. It wins over is_public.
    """

    is_public: bool
    visibility: Visibility


@types.configure(name="glance_image_args")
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
