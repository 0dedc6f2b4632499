"""Glance: images."""

import contextlib
import os
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pacenote import atomic, http, ledger
from pacenote.waiting import ResourceFailed

from ..api import stamps
from ..connection.credentials import Credential
from ..connection.transport import HTTP_TIMEOUT
from . import Api, Kind, Record, WaitSetting, configure, given, ignoring

# Glance's own page of 25 would take many requests. It lowers this to its maximum by itself.
PAGE = {"limit": 1000}
_IMPORT_TIMEOUT = WaitSetting("glance_image_import_timeout", 120, "an image to be imported")

_refused_trust: set[tuple[str, str]] = set()
"""URLs with TLS options that have failed for them, and need not be tried by each upload."""

DiskFormat = Literal[
    "aki", "ami", "ari", "iso", "ploop", "qcow2", "raw", "vdi", "vhd", "vhdx", "vmdk"
]
ContainerFormat = Literal["aki", "ami", "ari", "bare", "compressed", "docker", "ova", "ovf"]
Visibility = Literal["public", "private", "shared", "community"]


@ledger.configure(name="glance.image", order=500, platform="openstack")
class Image(Kind):
    """An image."""

    PATH, MANY = "/images", "images"
    READY, FAILED, GONE = ("ACTIVE",), ("KILLED",), ("DELETED", "PENDING_DELETE")
    READY_TIMEOUT = WaitSetting("glance_image_create_timeout", 120, "an image to be active")
    DELETE_TIMEOUT = WaitSetting("glance_image_delete_timeout", 120, "an image to be deleted")
    OWNER = OWNER_FILTER = "owner"
    ADMIN_QUERY = {}
    STAMPED = ("tags",)

    @classmethod
    def stamp_later(cls, api: Api, id: str, stamp: str) -> None:
        api.send("PUT", f"{cls.url(id)}/tags/{stamp}")

    @classmethod
    def stamp_of(cls, api: Api, record: Record) -> stamps.Stamp | None:
        """Nova can give a snapshot only a property, which the images made from it inherit.

        So that one counts only on the image that it names.
        """
        inherited = str(record.get(stamps.KEY))
        own = stamps.without(inherited) == record.get("name")
        return super().stamp_of(api, record) or (stamps.read(inherited) if own else None)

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
            glance: Glance = api.clients.glance
            glance.patch_image(entry.id, change)
        super().remove(api, entry)


@configure("glance", types=["image"], root="v2")
class Glance(Api):
    """Glance: images."""

    @atomic.action_timer("glance_v2.create_image")
    def create_image(self, location: str, /, **fields: Any) -> Record:
        """Create an image from a file or a URL, and wait until it is active."""
        image = self._register(fields)
        with atomic.ActionTimer(self, "glance_v2.upload_data"):
            self._put(f"{Image.url(image['id'])}/file", location)
        return self.wait(Image, image["id"])

    def _register(self, fields: Record) -> Record:
        # An id of our choosing tells the image from any other of its name.
        body = {"id": str(uuid.uuid4()), **given(**fields)}
        return self.create(Image, body, mark="" if "id" in fields else "id", wait=False)

    def _put(self, path: str, location: str) -> None:
        headers = {"Content-Type": "application/octet-stream"}
        with contextlib.ExitStack() as stack:

            def source() -> Any:
                stack.close()
                if not is_url(location):
                    return stack.enter_context(open(os.path.expanduser(location), "rb"))
                return stack.enter_context(_download(self.clients.credential, location))

            self.request("PUT", path, body=source, headers=headers)

    @atomic.action_timer("glance_v2.create_image_for_import")
    def create_image_for_import(self, /, **fields: Any) -> Record:
        return self._register(fields)

    @atomic.action_timer("glance_v2.stage_image_data")
    def stage(self, image_id: str, location: str) -> None:
        self._put(f"{Image.url(image_id)}/stage", location)

    def import_methods(self) -> list[str]:
        return list(self.get("/info/import")["import-methods"]["value"])

    @atomic.action_timer("glance_v2.import_image")
    def import_image(self, image_id: str, method: Record, stores: Record) -> Record:
        """Import, and wait until the image is active.

        :param stores: the request's ``stores`` or ``all_stores``, if any
        """
        self.send("POST", f"{Image.url(image_id)}/import", {"method": method, **stores})
        return self.wait(Image, image_id, self._imported, _IMPORT_TIMEOUT)

    def _imported(self, image: Record) -> bool:
        """A failed import has no state of its own: the image goes back to where it was."""
        failed = image.get("os_glance_failed_import")
        reason = f"It failed in the stores {failed}." if failed else ""
        if reason or image["status"] in ("queued", "uploading"):
            with ignoring(403, 404):  # older than API 2.12
                for task in self.get(f"{Image.url(image['id'])}/tasks")["tasks"]:
                    if task["status"] == "failure":
                        reason = task["message"] or "Its task failed."
        if reason:
            raise ResourceFailed(f"The image {image['id']} was not imported. {reason}")
        # It turns active before the import lets go of it, and a deletion then can fail with 500.
        return Image.state(image) in Image.READY and not image.get("os_glance_import_task")

    @atomic.action_timer("glance_v2.get_image")
    def get_image(self, image_id: str) -> Record:
        return self.show(Image, image_id)

    @atomic.action_timer("glance_v2.list_images")
    def list_images(self) -> list[Record]:
        """The ids of the active ones."""
        return self.list_all(Image, {**PAGE, "status": "active"}, only=("id",))

    @atomic.action_timer("glance_v2.download_image")
    def download_image(self, image_id: str) -> int:
        """Fetch the data and drop it. Returns how many bytes came."""
        url, headers = f"{Image.url(image_id)}/file", {"Accept": "*/*"}
        return self.request("GET", url, headers=headers, sink=http.DISCARD).streamed

    @atomic.action_timer("glance_v2.update_image")
    def update_image(self, image_id: str, changes: Record, remove: Iterable[str] = ()) -> Record:
        patch = [{"op": "add", "path": _pointer(key), "value": changes[key]} for key in changes]
        patch += [{"op": "remove", "path": _pointer(key)} for key in remove]
        return self.patch_image(image_id, patch)

    @atomic.action_timer("glance_v2.deactivate_image")
    def deactivate_image(self, image_id: str) -> None:
        self.request("POST", f"{Image.url(image_id)}/actions/deactivate")

    @atomic.action_timer("glance_v2.delete_image")
    def delete_image(self, image_id: str) -> None:
        self.delete(Image, image_id)

    def patch_image(self, image_id: str, changes: list[Record]) -> Record:
        headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
        return self.request("PATCH", Image.url(image_id), json=changes, headers=headers).json(
            Record
        )


@contextlib.contextmanager
def _download(credential: Credential, url: str) -> Iterator[http.Response]:
    *earlier, last = credential.tls_options(url)
    with contextlib.ExitStack() as stack:
        for tls in (*(each for each in earlier if (url, str(each)) not in _refused_trust), last):
            try:
                stream = http.stream("GET", url, timeout=HTTP_TIMEOUT.get(), **tls)
                response = stack.enter_context(stream)
                break
            except http.TLSError:
                if tls is last:
                    raise
                _refused_trust.add((url, str(tls)))
        yield response.raise_for_status()


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def _pointer(key: str) -> str:
    return "/" + key.replace("~", "~0").replace("/", "~1")
