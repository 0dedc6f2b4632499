"""Scenarios on key pairs."""

from typing import Unpack

from ..service.nova import KeypairOptions
from ..service.nova_boot import BootOptions
from . import OpenStackScenario
from .clients_only import configure
from .nova_servers import BootFlavor, BootImage, Booting, BootScenario


@configure("NovaKeypair.create_and_delete_keypair", services=["nova"])
class CreateAndDeleteKeypair(OpenStackScenario):
    def run(self, **options: Unpack[KeypairOptions]) -> None:
        """Create a key pair, then delete it."""
        keypair = self.clients.nova.create_keypair(**options)
        self.clients.nova.delete_keypair(keypair["name"], options.get("user_id"))


@configure("NovaKeypair.create_and_list_keypairs", services=["nova"])
class CreateAndListKeypairs(OpenStackScenario):
    def run(self, **options: Unpack[KeypairOptions]) -> None:
        """Create a key pair, and find it in the listing."""
        keypair = self.clients.nova.create_keypair(**options)
        listing = self.clients.nova.list_keypairs(options.get("user_id"))
        self.require_listed([keypair["name"]], listing, "name")


@configure("NovaKeypair.create_and_get_keypair", services=["nova"])
class CreateAndGetKeypair(OpenStackScenario):
    def run(self, **options: Unpack[KeypairOptions]) -> None:
        """Create a key pair, then fetch its record."""
        keypair = self.clients.nova.create_keypair(**options)
        fetched = self.clients.nova.get_keypair(keypair["name"], options.get("user_id"))
        self.assertEqual(fetched["fingerprint"], keypair["fingerprint"])


@configure("NovaKeypair.boot_and_delete_server_with_keypair", services=["nova"])
class BootAndDeleteServerWithKeypair(BootScenario):
    def run(
        self,
        image: BootImage,
        flavor: BootFlavor,
        boot_server_kwargs: Booting = None,
        server_kwargs: BootOptions | None = None,
        **options: Unpack[KeypairOptions],
    ) -> None:
        """Create a key pair, boot a server with it, then delete both.

        :param server_kwargs: an older name of boot_server_kwargs
        """
        nova = self.clients.nova
        name = nova.create_keypair(**options)["name"]
        booting: BootOptions = boot_server_kwargs or server_kwargs or {}
        server = self.boot(image, flavor, {**booting, "key_name": name})
        self.assertEqual(server["key_name"], name, "The server has the wrong key.")
        nova.delete_server(server["id"])
        nova.delete_keypair(name, options.get("user_id"))
