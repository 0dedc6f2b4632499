"""Scenarios that boot servers and act on them."""

from typing import Unpack

from pacenote import validation
from pacenote.openstack.api.base import Record
from pacenote.openstack.api.nova_boot import BootOptions, placed
from pacenote.openstack.arguments import Flavor, Image, Seconds
from pacenote.openstack.scenario import OpenStackScenario, configure


class ServerScenario(OpenStackScenario):
    def boot(self, image: str | None, flavor: str, options: BootOptions | None = None) -> Record:
        """Boot a server with the network and the security group that contexts have made."""
        return self.clients.nova.boot_server(image, flavor, **placed(options or {}, self.context))


@validation.add("image_valid_on_flavor")
@configure("NovaServers.boot_and_delete_server", services=["nova"])
class BootAndDeleteServer(ServerScenario):
    def run(
        self,
        image: Image,
        flavor: Flavor,
        min_sleep: Seconds = 0,
        max_sleep: Seconds = 0,
        force_delete: bool = False,
        **options: Unpack[BootOptions],
    ) -> None:
        """Boot a server, then delete it.

        :param image: the image to boot
        :param flavor: the server's flavor
        :param min_sleep: the shortest pause before the deletion, in seconds
        :param max_sleep: the longest such pause
        :param force_delete: delete at once, where the cloud would defer it
        """
        server = self.boot(image, flavor, options)
        self.sleep_between(min_sleep, max_sleep)
        self.clients.nova.delete_server(server["id"], force=force_delete)
