"""Barbican: secrets, containers and orders."""

import base64
from collections.abc import Mapping
from typing import Any

from pacenote import atomic, ledger, masking

from ..api import stamps
from . import Api, Kind, Parents, Record, configure, ignoring, untimed

_BINARY = "application/octet-stream"
_LARGE_PAGES = {"limit": 100}


def id_in(reference: str) -> str:
    """Barbican's references are URLs. They are never followed: their host is often wrong."""
    return reference.rstrip("/").rpartition("/")[2]


class _Referenced(Kind):
    OWNER, LISTS_OWN = "", True

    @classmethod
    def id_of(cls, record: Record) -> str:
        return id_in(record[cls.ID])

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        # Pages go by position, so one record can be on two of them.
        records = api.list_all(cls, {**query, **_LARGE_PAGES})
        return list({record[cls.ID]: record for record in records}.values())


@ledger.configure(name="barbican.secret", order=660, platform="openstack")
class BarbicanSecret(_Referenced):
    """A secret."""

    PATH, MANY, ID = "/secrets", "secrets", "secret_ref"

    @classmethod
    def stamp_later(cls, api: Api, id: str, stamp: str) -> None:
        api.send("POST", f"{cls.url(id)}/metadata", {"key": stamps.KEY, "value": stamp})

    @classmethod
    def stamp_of(cls, api: Api, record: Record) -> stamps.Stamp | None:
        with ignoring(403, 404):  # it is another user's private one, or gone
            return stamps.read(api.get(f"{cls.url(cls.id_of(record))}/metadata")["metadata"])
        return None


@ledger.configure(name="barbican.container", order=655, platform="openstack")
class SecretContainer(_Referenced):
    """A container of secrets, which outlive it."""

    PATH, MANY, ID = "/containers", "containers", "container_ref"


@ledger.configure(name="barbican.order", order=650, platform="openstack")
class Order(_Referenced):
    """An order, with the keys that it generated."""

    PATH, MANY, ID, NAME_FILTER = "/orders", "orders", "order_ref", False
    READY, FAULT = ("ACTIVE",), "error_reason"
    STAMPED = ("meta",)

    @classmethod
    def stamp(cls, api: Api, body: Record, stamp: str) -> bool:
        stamps.put(body, stamps.KEY, stamp)  # wrap() moves it into the meta
        return True

    @classmethod
    def wrap(cls, body: Mapping[str, Any]) -> Mapping[str, Any]:
        meta = dict(body)
        return {"type": meta.pop("type"), "meta": meta}

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        orders = super().listing(api, query, parents)
        return [{**order, "name": order.get("meta", {}).get("name")} for order in orders]

    def release(self, api: Api, entry: ledger.Entry) -> None:
        _delete_keys(api, api.wait(Order, entry.id, lambda order: order["status"] != "PENDING"))


def _delete_keys(api: Api, order: Record) -> None:
    """They outlive their order, which is all that the ledger knows of them."""
    if BarbicanSecret.ID in order:
        with ignoring(404):
            api.delete(BarbicanSecret, BarbicanSecret.id_of(order))
    if SecretContainer.ID in order:
        with ignoring(404):
            for key in api.show(SecretContainer, SecretContainer.id_of(order))["secret_refs"]:
                with ignoring(404):
                    api.delete(BarbicanSecret, BarbicanSecret.id_of(key))
            api.delete(SecretContainer, SecretContainer.id_of(order))


@configure("barbican", types=["key-manager"], root="v1")
class Barbican(Api):
    """Barbican: secrets, containers and orders."""

    @atomic.action_timer("barbican.create_secret")
    def create_secret(self, payload: bytes, **fields: Any) -> Record:
        """The record has only its ``secret_ref``."""
        text = base64.b64encode(payload).decode()
        form = {"payload_content_type": _BINARY, "payload_content_encoding": "base64"}
        with masking.on_failure(text):
            return self.create(BarbicanSecret, {"payload": text, **form, **fields})

    @atomic.action_timer("barbican.get_secret")
    def get_secret(self, reference: str) -> Record:
        """What is known about a secret, without its payload."""
        return self.show(BarbicanSecret, id_in(reference))

    @atomic.action_timer("barbican.list_secrets")
    def list_secrets(self, only: tuple[str, ...] = ()) -> list[Record]:
        # Newest first, so that what others delete meanwhile cannot push a new one between pages.
        return self.list_all(BarbicanSecret, {**_LARGE_PAGES, "sort": "created:desc"}, only=only)

    @atomic.action_timer("barbican.delete_secret")
    def delete_secret(self, reference: str) -> None:
        self.delete(BarbicanSecret, id_in(reference))

    @atomic.action_timer("barbican.container_create")
    def create_container(self, **secret_refs: str) -> Record:
        listed = [{"name": name, "secret_ref": ref} for name, ref in secret_refs.items()]
        return self.create(SecretContainer, {"type": "generic", "secret_refs": listed})

    @atomic.action_timer("barbican.create_certificate_container")
    def create_certificate_container(self) -> Record:
        return self.create(SecretContainer, {"type": "certificate"})

    @atomic.action_timer("barbican.create_rsa_container")
    def create_rsa_container(self) -> Record:
        return self.create(SecretContainer, {"type": "rsa"})

    @atomic.action_timer("barbican.list_container")
    def list_containers(self, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(SecretContainer, _LARGE_PAGES, only=only)

    @atomic.action_timer("barbican.container_delete")
    def delete_container(self, reference: str) -> None:
        self.delete(SecretContainer, id_in(reference))

    @atomic.action_timer("barbican.create_key")
    def order_key(self) -> Record:
        key = {"algorithm": "aes", "bit_length": 256, "payload_content_type": _BINARY}
        return self.create(Order, {"type": "key", **key})

    @atomic.action_timer("barbican.create_asymmetric")
    def order_key_pair(self) -> Record:
        pair = {"algorithm": "rsa", "bit_length": 2048, "payload_content_type": _BINARY}
        return self.create(Order, {"type": "asymmetric", **pair})

    @atomic.action_timer("barbican.orders_list")
    def list_orders(self, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Order, _LARGE_PAGES, only=only)

    def delete_order(self, order: Record) -> None:
        """Its keys are deleted too, but that is not timed."""
        with untimed(self.clients.timer):
            _delete_keys(self, order)
        with atomic.ActionTimer(self, "barbican.orders_delete"):
            self.delete(Order, Order.id_of(order))
