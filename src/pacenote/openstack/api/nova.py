"""Nova: servers and flavors."""

import re
from collections.abc import Mapping
from typing import Any, Unpack

from pacenote import atomic, ledger
from pacenote.openstack.api.base import Api, Record
from pacenote.openstack.api.nova_boot import BootOptions, boot_request
from pacenote.openstack.kinds import Kind
from pacenote.openstack.waiting import timeout


@ledger.configure(name="nova.server", order=200, platform="openstack")
class Server(Kind):
    """A server."""

    PATH, ONE, MANY, DETAIL = "/servers", "server", "servers", "/detail"
    READY, GONE, FAULT = ("ACTIVE",), ("DELETED", "SOFT_DELETED"), "fault"
    READY_TIMEOUT = timeout("nova_server_boot_timeout", 300, "a server to boot")
    DELETE_TIMEOUT = timeout("nova_server_delete_timeout", 300, "a server to be deleted")
    OWNER = OWNER_FILTER = "tenant_id"
    ADMIN_QUERY = {"all_tenants": 1}

    @classmethod
    def settled(cls, record: Record) -> bool:
        return not record.get("OS-EXT-STS:task_state")

    @classmethod
    def deletion_failed(cls, record: Record) -> bool:
        return cls.state(record) == "ERROR" and cls.settled(record)

    @classmethod
    def name_filter(cls, name: str) -> str:
        return re.sub(r"[^\w-]", ".", name)  # Nova reads it as a regular expression

    @classmethod
    def bears(cls, value: Any, data: Mapping[str, Any]) -> bool:
        """Servers that are booted together get a number after their name."""
        suffix = r"(-\d+)?" if data.get("several") else ""
        return re.fullmatch(re.escape(data["value"]) + suffix, value or "") is not None

    def release(self, api: Api, entry: ledger.Entry) -> None:
        if api.send("GET", Server.url(entry.id), at_least="2.9")["server"]["locked"]:
            api.clients.nova.act(entry.id, "unlock")


@ledger.configure(name="nova.flavor", order=700, platform="openstack")
class Flavor(Kind):
    """A flavor."""

    PATH, ONE, MANY, DETAIL = "/flavors", "flavor", "flavors", "/detail"
    SCOPE, NAME_FILTER = "cloud", False

    @classmethod
    def listing(cls, api: Api, query: Any, parents: Any) -> list[Record]:
        return api.list_all(cls, {"is_public": "None"}, detailed=False)


class Nova(Api):
    def act(self, server_id: str, action: str, arguments: Record | None = None) -> Any:
        """Ask for one of a server's actions, without waiting for it."""
        return self.send("POST", f"{Server.url(server_id)}/action", {action: arguments})

    @atomic.action_timer("nova.boot_server")
    def boot_server(self, image: str | None, flavor: str, **options: Unpack[BootOptions]) -> Record:
        """Boot a server, and wait until it is active. ``image`` is None to boot from a volume."""
        body, hints = boot_request(image, flavor, options, self.speaks)
        several = body.get("max_count", 1) > 1
        return self.create(
            Server,
            body,
            send=lambda named: self.send("POST", "/servers", {"server": named, **hints})["server"],
            several=several,
            facts={"several": several},
        )

    def delete_server(self, server_id: str, *, force: bool = False) -> None:
        with atomic.ActionTimer(
            self, "nova.force_delete_server" if force else "nova.delete_server"
        ):
            send = (lambda: self.act(server_id, "forceDelete")) if force else None
            self.delete(Server, server_id, send=send)
