"""Nova: booting, listing and deleting servers."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from pacenote import atomic, ledger
from pacenote.waiting import ResourceFailed, polls, timed_out

from ..cleanup import side_effects
from ..connection.credentials import context_config
from . import Api, Kind, Record, WaitSetting, given, ignoring, nova_legacy, untimed
from .neutron_kinds import AllocatedTopology, Network
from .nova_boot import BootOptions, boot_request

_DELETE_TIMEOUT = WaitSetting("nova_server_delete_timeout", 300, "a server to be deleted")
_DEFAULT_METADATA_ITEMS = 128
_CONSOLE_PROTOCOLS = {"novnc": "vnc", "xvpvnc": "vnc", "webmks": "mks"}


@ledger.configure(name="nova.server", order=200, platform="openstack")
class Server(Kind):
    """A server."""

    PATH, ONE, MANY, DETAIL = "/servers", "server", "servers", "/detail"
    READY, GONE, FAULT = ("ACTIVE",), ("DELETED", "SOFT_DELETED"), "fault"
    READY_TIMEOUT = WaitSetting("nova_server_boot_timeout", 300, "a server to boot")
    DELETE_TIMEOUT = _DELETE_TIMEOUT
    OWNER = OWNER_FILTER = "tenant_id"
    ADMIN_QUERY = {"all_tenants": 1}
    STAMPED = ("metadata",)  # tags and a description would need another microversion

    @classmethod
    def stamp(cls, api: Api, body: Record, stamp: str) -> bool:
        """Unless the task's own metadata fill the quota."""
        quotas = context_config(api.clients.owner.context, "quotas") or {}
        limit = quotas.get("nova", {}).get("metadata_items", _DEFAULT_METADATA_ITEMS)
        return len(body.get("metadata", ())) != limit and super().stamp(api, body, stamp)

    @classmethod
    def progress(cls, record: Record) -> str:
        task = record.get("OS-EXT-STS:task_state")
        return f"{cls.state(record)} ({task})" if task else cls.state(record)

    @classmethod
    def settled(cls, record: Record) -> bool:
        return not record.get("OS-EXT-STS:task_state")

    @classmethod
    def deletion_failed(cls, record: Record) -> bool:
        return cls.state(record) == "ERROR" and cls.settled(record)

    @classmethod
    def purge(cls, api: Api, record: Record) -> None:
        if cls.state(record) == "SOFT_DELETED":  # it still holds its ports and volumes
            with ignoring(404):
                api.clients.nova.act(record["id"], "forceDelete")
                for _ in polls(_DELETE_TIMEOUT):
                    record = api.show(cls, record["id"])
                raise timed_out(_DELETE_TIMEOUT, "it to go", cls.describe(record["id"], record))

    @classmethod
    def name_filter(cls, name: str) -> str:
        return re.sub(r"[^\w-]", ".", name)  # Nova reads it as a regular expression

    @classmethod
    def value_matches(cls, value: Any, data: Mapping[str, Any]) -> bool:
        """Servers that are booted together get a number after their name."""
        suffix = r"(-\d+)?" if data.get("several") else ""
        return re.fullmatch(re.escape(data["value"]) + suffix, value or "") is not None

    def release(self, api: Api, entry: ledger.Entry) -> None:
        locked = api.clients.nova.is_locked(entry.id)
        if locked is not False:
            with ignoring(*(() if locked else (403,))):  # a policy may forbid what is not needed
                api.clients.nova.act(entry.id, "unlock")


class NovaServers(Api):
    def url_for_microversion(self, url: str, microversion: str) -> str:
        return nova_legacy.current_url(self, url, microversion)

    def act(self, server_id: str, action: str, arguments: Record | None = None) -> Any:
        """Ask for one of a server's actions, without waiting for it."""
        return self.send("POST", f"{Server.url(server_id)}/action", {action: arguments})

    def is_locked(self, server_id: str) -> bool | None:
        """None if Nova does not tell, as it does not without microversions."""
        server: Record = self.get(Server.url(server_id), at_least="2.9")["server"]
        return server.get("locked")

    @atomic.action_timer("nova.boot_server")
    def boot_server(self, image: str | None, flavor: str, **options: Unpack[BootOptions]) -> Record:
        """Boot a server, and wait until it is active. ``image`` is None to boot from a volume."""
        return self.wait(Server, self._start_booting("", image, flavor, options))

    @atomic.action_timer("nova.boot_servers")
    def boot_servers(
        self, image: str | None, flavor: str, requests: int = 1, **options: Unpack[BootOptions]
    ) -> list[Record]:
        """Send that many requests, each for ``min_count`` servers, and wait for them all."""
        name = self.clients.owner.generate_random_name()
        names = [f"{name}_{number}" for number in range(int(requests))]
        firsts = {each: self._start_booting(each, image, flavor, options) for each in names}
        expected = int(requests) * int(options.get("min_count") or 1)
        query = {"name": Server.name_filter(name)}

        def count_active(servers: list[Record]) -> int:
            for server in filter(Server.failed, servers):
                first = firsts.get(server["name"]) or firsts.get(server["name"].rpartition("-")[0])
                origin = self.clients.request_ids.about(first or server["id"])
                raise ResourceFailed(Server.describe(server["id"], server) + origin)
            return sum(Server.state(each) == "ACTIVE" for each in servers)

        return self.poll(
            lambda: self.list_all(Server, query),
            lambda servers: count_active(servers) == len(servers) >= expected,
            Server.READY_TIMEOUT,
            describe=lambda servers: f"{count_active(servers)} of {expected} servers are active.",
            goal="ACTIVE",
            state=lambda servers: ", ".join(sorted(set(map(Server.progress, servers)))),
        )

    def _start_booting(
        self, name: str, image: str | None, flavor: str, options: Mapping[str, Any]
    ) -> str:
        body, hints = boot_request(image, flavor, options)
        if "networks" not in body and self.has_microversion("2.37"):
            # What earlier microversions do unasked.
            body["networks"] = "auto" if self._has_network() else "none"
        elif body.get("networks") == "auto" and not self._has_network():
            project, place = self.clients.session.project_id, self.clients.credential.place
            facts = {**self.cleanup_data(), "project": project}
            self.clients.owner.ledger.intend(
                AllocatedTopology.get_name(), id=project, place=place, **facts
            )
        on_volumes = any(key.startswith("block_device_mapping") for key in body)
        side_effects.expect(self, "neutron", *(["cinder"] if on_volumes else []))
        several = body.get("max_count", 1) > 1
        needed = "2.37" if isinstance(body.get("networks"), str) else ""
        server = self.create(
            Server,
            {**body, "name": name},
            send=lambda named: self.send(
                "POST", "/servers", {"server": named, **hints}, at_least=needed
            )["server"],
            wait=False,
            several=several,
            extra={"several": several},
        )
        return str(server["id"])

    def _has_network(self) -> bool:
        """Without one, "auto" has Neutron create one."""
        neutron, project = self.clients.neutron, self.clients.session.project_id
        with untimed(self.clients.timer):
            queries = ({"project_id": project}, {"shared": True})
            return any(neutron.list_all(Network, query, only=("id",)) for query in queries)

    @atomic.action_timer("nova.list_servers")
    def list_servers(self, *, detailed: bool = True, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Server, detailed=detailed, only=only)

    @atomic.action_timer("nova.show_server")
    def show_server(self, server_id: str) -> Record:
        return self.show(Server, server_id)

    @atomic.action_timer("nova.update_server")
    def update_server(self, server_id: str, name: str, description: str | None = None) -> Record:
        self.before_renaming(Server, server_id)
        body = Server.wrap(given(name=name, description=description))
        version = "" if description is None else "2.19"
        return Server.unwrap(self.send("PUT", Server.url(server_id), body, at_least=version))

    @atomic.action_timer("nova.get_console_output_server")
    def get_console_output(self, server_id: str, length: int | None = None) -> str:
        return str(self.act(server_id, "os-getConsoleOutput", given(length=length))["output"])

    @atomic.action_timer("nova.get_console_url_server")
    def get_console_url(self, server_id: str, console_type: str) -> str:
        protocol = _CONSOLE_PROTOCOLS.get(console_type, console_type.partition("-")[0])
        body = {"remote_console": {"protocol": protocol, "type": console_type}}
        answer = self.send("POST", f"{Server.url(server_id)}/remote-consoles", body, at_least="2.8")
        return str(answer["remote_console"]["url"])

    def delete_server(self, server_id: str, *, force: bool = False) -> None:
        with atomic.ActionTimer(
            self, "nova.force_delete_server" if force else "nova.delete_server"
        ):
            self._delete_all([server_id], force)

    def delete_servers(self, server_ids: Iterable[str], *, force: bool = False) -> None:
        with atomic.ActionTimer(
            self, "nova.force_delete_servers" if force else "nova.delete_servers"
        ):
            self._delete_all(list(server_ids), force)

    def _delete_all(self, server_ids: list[str], force: bool) -> None:
        """All are asked for before any is awaited."""
        for id in server_ids:
            if force:
                self.act(id, "forceDelete")
            else:
                self.request("DELETE", Server.url(id))
        for id in server_ids:
            self.delete(Server, id, send=lambda: None)
