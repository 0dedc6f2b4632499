"""Scenarios on secrets, their containers, and orders for keys. All act as the admin."""

import hashlib
import secrets
from typing import Annotated

from pacenote.typeutils import Field

from ..service import untimed
from ..service.barbican import Barbican
from . import OpenStackScenario
from .clients_only import configure


class _BarbicanScenario(OpenStackScenario):
    @property
    def barbican(self) -> Barbican:
        return self.admin_clients.barbican

    def create_secret(self) -> str:
        return str(self.barbican.create_secret(secrets.token_bytes(32))["secret_ref"])

    def get_secret(self, reference: str) -> None:
        self.assertEqual(self.barbican.get_secret(reference)["status"], "ACTIVE")


@configure("BarbicanSecrets.list", services=["barbican"], admin=True)
class ListSecrets(_BarbicanScenario):
    def run(self) -> None:
        """List secrets."""
        self.barbican.list_secrets(only=("secret_ref",))


@configure("BarbicanSecrets.create", services=["barbican"], admin=True)
class CreateSecret(_BarbicanScenario):
    def run(self) -> None:
        """Store a secret."""
        self.create_secret()


@configure("BarbicanSecrets.create_and_delete", services=["barbican"], admin=True)
class CreateAndDeleteSecret(_BarbicanScenario):
    def run(self) -> None:
        """Store a secret, then delete it."""
        self.barbican.delete_secret(self.create_secret())


@configure("BarbicanSecrets.create_and_get", services=["barbican"], admin=True)
class CreateAndGetSecret(_BarbicanScenario):
    def run(self) -> None:
        """Store a secret, then fetch its metadata."""
        self.get_secret(self.create_secret())


@configure("BarbicanSecrets.get", services=["barbican"], admin=True)
class GetSecret(_BarbicanScenario):
    def run(self, secret_ref: str | None = None) -> None:
        """Fetch a secret's metadata.

        :param secret_ref: the secret's URL or id. By default, one is stored first.
        """
        self.get_secret(secret_ref or self.create_secret())


@configure("BarbicanSecrets.create_and_list", services=["barbican"], admin=True)
class CreateAndListSecrets(_BarbicanScenario):
    def run(self) -> None:
        """Store a secret, then list all secrets."""
        reference = self.create_secret()
        listed = self.barbican.list_secrets(only=("secret_ref",))
        self.require_listed([reference], listed, "secret_ref")


@configure("BarbicanSecrets.create_symmetric_and_delete", services=["barbican"], admin=True)
class CreateSymmetricAndDelete(_BarbicanScenario):
    def run(
        self, payload: str, algorithm: str, bit_length: Annotated[int, Field(ge=8)], mode: str
    ) -> None:
        """Store a symmetric key, then delete it.

        :param payload: text from which the key is derived, with a random salt
        :param algorithm: what the key is for, such as aes
        :param bit_length: its length
        :param mode: the algorithm's mode, such as cbc
        """
        with untimed(self):
            salt = secrets.token_bytes(16)
            key = hashlib.pbkdf2_hmac("sha256", payload.encode(), salt, 1000, int(bit_length) // 8)
        secret = self.barbican.create_secret(
            key, secret_type="symmetric", algorithm=algorithm, bit_length=int(bit_length), mode=mode
        )
        self.barbican.delete_secret(secret["secret_ref"])


@configure("BarbicanContainers.list", services=["barbican"], admin=True)
class ListContainers(_BarbicanScenario):
    def run(self) -> None:
        """List containers of secrets."""
        self.barbican.list_containers(only=("container_ref",))


@configure("BarbicanContainers.create_and_delete", services=["barbican"], admin=True)
class CreateAndDeleteContainer(_BarbicanScenario):
    def run(self) -> None:
        """Create an empty generic container, then delete it."""
        self.barbican.delete_container(self.barbican.create_container()["container_ref"])


@configure("BarbicanContainers.create_and_add", services=["barbican"], admin=True)
class CreateAndAdd(_BarbicanScenario):
    def run(self) -> None:
        """Store a secret, create a generic container that holds it, then delete the container."""
        container = self.barbican.create_container(secret=self.create_secret())
        self.barbican.delete_container(container["container_ref"])


@configure("BarbicanContainers.create_certificate_and_delete", services=["barbican"], admin=True)
class CreateCertificateAndDelete(_BarbicanScenario):
    def run(self) -> None:
        """Create an empty container for a certificate, then delete it."""
        container = self.barbican.create_certificate_container()
        self.barbican.delete_container(container["container_ref"])


@configure("BarbicanContainers.create_rsa_and_delete", services=["barbican"], admin=True)
class CreateRsaAndDelete(_BarbicanScenario):
    def run(self) -> None:
        """Create an empty container for an RSA key pair, then delete it."""
        self.barbican.delete_container(self.barbican.create_rsa_container()["container_ref"])


@configure("BarbicanOrders.list", services=["barbican"], admin=True)
class ListOrders(_BarbicanScenario):
    def run(self) -> None:
        """List orders."""
        self.barbican.list_orders(only=("order_ref",))


@configure("BarbicanOrders.create_key_and_delete", services=["barbican"], admin=True)
class CreateKeyAndDelete(_BarbicanScenario):
    def run(self) -> None:
        """Order an AES key and wait for it, then delete the order and the key."""
        self.barbican.delete_order(self.barbican.order_key())


@configure("BarbicanOrders.create_asymmetric_and_delete", services=["barbican"], admin=True)
class CreateAsymmetricAndDelete(_BarbicanScenario):
    def run(self) -> None:
        """Order an RSA key pair and wait for it, then delete the order and the keys."""
        self.barbican.delete_order(self.barbican.order_key_pair())
