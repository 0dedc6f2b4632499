"""A key pair for each user."""

from typing import Any

from pacenote import masking

from ..service.nova import new_key
from . import OpenStackContext, configure


@configure("keypair", order=310, services=["nova"], clients_only=True)
class UserKeypairs(OpenStackContext):
    """Give each user a ``keypair``, with its ``name``, ``id``, ``public`` and ``private`` key."""

    PROVIDES, RANDOM_NAMES = ("nova_keypair",), True

    def setup(self) -> None:
        def create(user: dict[str, Any]) -> None:
            # A key that Nova generates has no stamp, which only a temporary user can do without.
            key = {} if self.context.get("temporary_users") else new_key(self.context, rsa=True)
            nova = self.clients_of(user).nova
            keypair = key | nova.create_keypair(public_key=key.get("public_key"))
            masking.register(keypair["private_key"])
            user["keypair"] = {
                "id": keypair["name"],
                "name": keypair["name"],
                "public": keypair["public_key"],
                "private": keypair["private_key"],
            }

        self.for_each(create, self.context["users"], label="key pairs")
