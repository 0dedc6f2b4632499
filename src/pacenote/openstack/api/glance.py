"""Glance: images."""

import os
import uuid
from typing import Any

from pacenote import atomic, http, ledger
from pacenote.openstack.api.base import Api, Record, given
from pacenote.openstack.kinds import Kind
from pacenote.openstack.transport import HTTP_TIMEOUT
from pacenote.openstack.waiting import timeout

# Glance's own page of 25 would take many requests. It lowers this to its maximum by itself.
PAGE = {"limit": 1000}


@ledger.configure(name="glance.image", order=500, platform="openstack")
class Image(Kind):
    """An image."""

    PATH, MANY = "/images", "images"
    READY, FAILED, GONE = ("ACTIVE",), ("KILLED",), ("DELETED", "PENDING_DELETE")
    READY_TIMEOUT = timeout("glance_image_create_timeout", 120, "an image to be active")
    DELETE_TIMEOUT = timeout("glance_image_delete_timeout", 120, "an image to be deleted")
    OWNER = OWNER_FILTER = "owner"
    ADMIN_QUERY = {}

    @classmethod
    def name_filter(cls, name: str) -> str:
        return f"eq:{name}"  # or what stands before a colon would be read as an operator

    @classmethod
    def listing(cls, api: Api, query: Any, parents: Any) -> list[Record]:
        query = {**PAGE, "visibility": "all", **query}
        return api.list_all(cls, query) + api.list_all(cls, {**query, "os_hidden": "true"})

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        if api.show(Image, entry.id).get("protected"):
            change = [{"op": "replace", "path": "/protected", "value": False}]
            api.clients.glance.patch_image(entry.id, change)
        super().remove(api, entry)


class Glance(Api):
    @atomic.action_timer("glance_v2.create_image")
    def create_image(self, location: str, **fields: Any) -> Record:
        """Create an image from a file or a URL, and wait until it is active."""
        # An id of our choosing tells the image from any other of its name.
        body = {"id": str(uuid.uuid4()), **given(**fields)}
        image = self.create(Image, body, mark="" if "id" in fields else "id", wait=False)
        self.upload(image["id"], location)
        return self.wait(Image, image["id"])

    @atomic.action_timer("glance_v2.upload_data")
    def upload(self, image_id: str, location: str) -> None:
        path, headers = f"{Image.url(image_id)}/file", {"Content-Type": "application/octet-stream"}
        if location.lower().startswith(("http://", "https://")):
            with http.stream("GET", location, timeout=HTTP_TIMEOUT.get()) as source:
                self.request("PUT", path, data=source.raise_for_status(), headers=headers)
        else:
            with open(os.path.expanduser(location), "rb") as file:
                self.request("PUT", path, data=file, headers=headers)

    def patch_image(self, image_id: str, changes: list[Record]) -> Record:
        headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
        return self.request("PATCH", Image.url(image_id), json=changes, headers=headers).json(
            Record
        )
