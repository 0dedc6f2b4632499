"""Scenarios that boot, list and delete servers."""

from typing import Annotated, Literal, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Count, Flavor, Image, Seconds
from ..service import Record
from ..service.nova_boot import BootOptions, LastingOptions, with_context_defaults
from . import OpenStackScenario
from .clients_only import configure

BootImage = Annotated[Image, Field(description="The image to boot.")]
BootFlavor = Annotated[Flavor, Field(description="The server's flavor.")]
Booting = Annotated[BootOptions | None, Field(description="More options for the server.")]
Detailed = Annotated[bool, Field(description="Ask for whole records.")]
Force = Annotated[bool, Field(description="Delete at once, where the cloud would defer it.")]
MinSleep = Annotated[Seconds, Field(description="The shortest pause midway, in seconds.")]
MaxSleep = Annotated[Seconds, Field(description="The longest such pause.")]


class ImageAndFlavor(TypedDict):
    image: BootImage
    flavor: BootFlavor


class NewServer(ImageAndFlavor, BootOptions):
    """A server that the scenario deletes."""


class LastingServer(ImageAndFlavor, LastingOptions):
    """A server that the scenario leaves to the cleanup."""


class ServerScenario(OpenStackScenario):
    def boot(
        self,
        image: str | None,
        flavor: str,
        overrides: BootOptions | None = None,
        **options: Unpack[LastingOptions],
    ) -> Record:
        """Boot a server with the network and the security group that contexts have made."""
        merged = with_context_defaults(options | (overrides or {}), self.context)
        return self.clients.nova.boot_server(image, flavor, **merged)


@validation.add_default("image_valid_on_flavor")
class BootScenario(ServerScenario):
    """Its ``image`` is checked against the memory and the disk of its ``flavor``."""


@configure("NovaServers.boot_server", services=["nova"])
class BootServer(BootScenario):
    def run(self, **options: Unpack[LastingServer]) -> None:
        """Boot a server, which stays until the workload ends."""
        self.boot(**options)


@configure("NovaServers.boot_and_delete_server", services=["nova"])
class BootAndDeleteServer(BootScenario):
    def run(
        self,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        **options: Unpack[NewServer],
    ) -> None:
        """Boot a server, pause, then delete it."""
        server = self.boot(**options)
        self.sleep_between(min_sleep, max_sleep)
        self.clients.nova.delete_server(server["id"], force=force_delete)


@configure("NovaServers.boot_and_delete_multiple_servers", services=["nova"])
class BootAndDeleteMultipleServers(BootScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        count: Count = 2,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        **options: Unpack[BootOptions],
    ) -> None:
        """Boot several servers by one request, pause, then delete them.

        :param count: how many servers
        """
        options["min_count"] = options["max_count"] = count
        servers = self.clients.nova.boot_servers(
            image, flavor, **with_context_defaults(options, self.context)
        )
        self.sleep_between(min_sleep, max_sleep)
        self.clients.nova.delete_servers((each["id"] for each in servers), force=force_delete)


@configure("NovaServers.list_servers", services=["nova"])
class ListServers(OpenStackScenario):
    def run(self, detailed: Detailed = True) -> None:
        """List the project's servers, which must include those of the servers context."""
        listing = self.clients.nova.list_servers(detailed=detailed, only=("id",))
        self.require_listed(self.context["tenant"].get("servers", []), listing)


@configure("NovaServers.boot_and_list_server", services=["nova"])
class BootAndListServer(BootScenario):
    def run(self, detailed: Detailed = True, **options: Unpack[LastingServer]) -> None:
        """Boot a server, and find it in the listing, which grows with each iteration."""
        server = self.boot(**options)
        listing = self.clients.nova.list_servers(detailed=detailed, only=("id",))
        self.require_listed([server["id"]], listing)


@configure("NovaServers.boot_and_show_server", services=["nova"])
class BootAndShowServer(BootScenario):
    def run(self, **options: Unpack[LastingServer]) -> None:
        """Boot a server, then fetch its record."""
        server = self.boot(**options)
        self.assertEqual(self.clients.nova.show_server(server["id"])["name"], server["name"])


@configure("NovaServers.boot_and_update_server", services=["nova"])
class BootAndUpdateServer(BootScenario):
    def run(self, **options: Unpack[LastingServer]) -> None:
        """Boot a server, then give it a new name, and the ``description`` if there is one."""
        name, description = self.generate_random_name(), options.pop("description", None)
        server = self.boot(**options)
        updated = self.clients.nova.update_server(server["id"], name, description)
        self.assertEqual((updated["name"], updated.get("description")), (name, description))


@configure("NovaServers.boot_and_get_console_output", services=["nova"])
class BootAndGetConsoleOutput(BootScenario):
    def run(
        self, length: Annotated[int, Field(ge=-1)] | None = None, **options: Unpack[LastingServer]
    ) -> None:
        """Boot a server, then fetch its console's log.

        :param length: how many lines from the end; all by default
        """
        server = self.boot(**options)
        self.clients.nova.get_console_output(server["id"], length)


@configure("NovaServers.boot_and_get_console_url", services=["nova"])
class BootAndGetConsoleUrl(BootScenario):
    def run(
        self,
        console_type: Literal["novnc", "xvpvnc", "spice-html5", "rdp-html5", "serial", "webmks"],
        **options: Unpack[LastingServer],
    ) -> None:
        """Boot a server, then ask for the URL of its console, which is not opened.

        :param console_type: one that the cloud has turned on
        """
        server = self.boot(**options)
        self.assertTrue(self.clients.nova.get_console_url(server["id"], console_type))
