"""Scenarios on containers and objects."""

from collections.abc import Collection, Iterator
from typing import Annotated, Unpack

from typing_extensions import TypedDict

from pacenote.errors import PacenoteError
from pacenote.settings import Setting
from pacenote.typeutils import Field
from pacenote.waiting import polls

from ..arguments import Amount
from ..service import Record, untimed
from ..service.swift import Container
from . import OpenStackScenario
from .clients_only import configure

_LISTING_TIMEOUT = Setting(
    "openstack",
    "swift_listing_timeout",
    60.0,
    "Seconds to wait for a listing to show what was created.",
)

Objects = Annotated[Amount, Field(description="How many objects to upload.")]
Size = Annotated[Amount, Field(description="The size of each, in bytes.")]


class ContainerOptions(TypedDict, total=False):
    public: Annotated[bool, Field(description="Let anyone read and list the container.")]
    headers: Annotated[dict[str, str] | None, Field(description="Headers to create it with.")]
    query_string: Annotated[str | None, Field(description="A query to create it with.")]


class _SwiftScenario(OpenStackScenario):
    def fill(self, count: int, size: int, options: ContainerOptions) -> tuple[str, list[str]]:
        """The names of a new container and of its objects."""
        swift = self.clients.swift
        container = swift.create_container(**options)
        return container, [swift.upload_object(container, size) for _ in range(count)]

    def list_objects(self, container: str, expected: Collection[str]) -> list[Record]:
        listing = self.clients.swift.list_objects(container)
        return self._with_all(expected, listing, Container.url(container))

    def walk(self) -> Iterator[tuple[str, list[Record], Collection[str]]]:
        """Each container of the project, its objects, and the names of those that are ours."""
        ours = {each["container"]: each["objects"] for each in self.context["tenant"]["containers"]}
        for container in self._with_all(ours, self.clients.swift.list_containers(), ""):
            expected = set(ours.get(name := container["name"], ()))
            yield name, self.list_objects(name, expected), expected

    def download(self, container: str, name: str, size: int) -> None:
        received = self.clients.swift.download_object(container, name)
        self.assertEqual(received, size, f"The object {name} has another size.")

    def _with_all(self, names: Collection[str], listing: list[Record], path: str) -> list[Record]:
        """Swift's listings are allowed to lag, so waiting for one is neither timed nor a fault."""
        with untimed(self):
            for number, _ in enumerate(polls(_LISTING_TIMEOUT)):
                listing = self.clients.swift.entries(path) if number else listing
                if not (missing := set(names).difference(each["name"] for each in listing)):
                    return listing
        raise PacenoteError(
            f"{min(missing)} is still not listed after {_LISTING_TIMEOUT.get():g} s.",
            hint=f"The limit is the setting {_LISTING_TIMEOUT.name}.",
        )


@configure("SwiftObjects.create_container_and_object_then_list_objects", services=["swift"])
class CreateThenListObjects(_SwiftScenario):
    def run(
        self,
        objects_per_container: Objects = 1,
        object_size: Size = 1024,
        **kwargs: Unpack[ContainerOptions],
    ) -> None:
        """Create a container with objects, then list them."""
        self.list_objects(*self.fill(objects_per_container, object_size, kwargs))


@configure("SwiftObjects.create_container_and_object_then_delete_all", services=["swift"])
class CreateThenDeleteAll(_SwiftScenario):
    def run(
        self,
        objects_per_container: Objects = 1,
        object_size: Size = 1024,
        **kwargs: Unpack[ContainerOptions],
    ) -> None:
        """Create a container with objects, then delete them and it."""
        container, names = self.fill(objects_per_container, object_size, kwargs)
        for name in names:
            self.clients.swift.delete_object(container, name)
        self.clients.swift.delete_container(container)


@configure("SwiftObjects.create_container_and_object_then_download_object", services=["swift"])
class CreateThenDownloadObject(_SwiftScenario):
    def run(
        self,
        objects_per_container: Objects = 1,
        object_size: Size = 1024,
        **kwargs: Unpack[ContainerOptions],
    ) -> None:
        """Create a container with objects, then download them."""
        container, names = self.fill(objects_per_container, object_size, kwargs)
        for name in names:
            self.download(container, name, object_size)


@configure(
    "SwiftObjects.list_objects_in_containers",
    context={"swift_objects@openstack": {}},
    services=["swift"],
)
class ListObjectsInContainers(_SwiftScenario):
    def run(self) -> None:
        """List the project's containers, and the objects in each."""
        list(self.walk())


@configure(
    "SwiftObjects.list_and_download_objects_in_containers",
    context={"swift_objects@openstack": {}},
    services=["swift"],
)
class ListAndDownloadObjectsInContainers(_SwiftScenario):
    def run(self) -> None:
        """List the project's containers and objects, then download the context's objects."""
        for container, objects, ours in list(self.walk()):
            for record in objects:
                if record["name"] in ours:
                    self.download(container, record["name"], record["bytes"])
