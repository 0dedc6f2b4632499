"""Containers with objects in each project."""

from typing import Annotated

from typing_extensions import TypedDict

from pacenote.typeutils import Field

from ..arguments import Count
from ..service import Record
from . import OpenStackContext, configure


class SwiftObjectsConfig(TypedDict, total=False, closed=True):
    containers_per_tenant: Annotated[Count, Field(description="How many in each project.")]
    objects_per_container: Annotated[Count, Field(description="How many in each container.")]
    object_size: Annotated[Count, Field(description="The size of each object, in bytes.")]
    resource_management_workers: Annotated[Count, Field(description="How many to create at once.")]


@configure("swift_objects", order=360, services=["swift"], clients_only=True)
class SwiftObjects(OpenStackContext):
    """Fill containers in each project.

    Each of the project's ``containers`` has its name under ``container``, and its ``objects``.
    """

    PROVIDES, RANDOM_NAMES = (), True
    config: SwiftObjectsConfig
    DEFAULT_CONFIG = {
        "containers_per_tenant": 1,
        "objects_per_container": 1,
        "object_size": 1024,
        "resource_management_workers": 30,
    }

    def setup(self) -> None:
        config, projects = self.config, self.context["tenants"]
        limit = int(config["resource_management_workers"])
        self.create_in_projects(
            "containers",
            int(config["containers_per_tenant"]),
            lambda clients, _: {"container": clients.swift.create_container(), "objects": []},
            limit=limit,
        )

        def upload(job: tuple[Record, Record]) -> None:
            user, container = job
            swift, size = self.clients_of(user).swift, int(config["object_size"])
            container["objects"].append(swift.upload_object(container["container"], size))

        jobs = [
            (user, container)
            for user, project in self._iterate_per_tenants()
            for container in projects[project]["containers"]
        ]
        jobs *= int(config["objects_per_container"])
        self.for_each(upload, jobs, label="objects", limit=limit)
