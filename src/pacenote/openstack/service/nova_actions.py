"""Nova: what can be done to a running server."""

import contextlib
from collections.abc import Collection

from pacenote import atomic, http
from pacenote.waiting import ResourceFailed

from ..api import stamps
from ..cleanup import side_effects
from . import Api, Record, WaitSetting, untimed
from .cinder import Snapshot, Volume
from .glance import Image
from .neutron import Neutron
from .neutron_kinds import Port
from .nova_servers import NovaServers, Server

_REBOOT = WaitSetting("nova_server_reboot_timeout", 300, "a server to reboot")
_REBUILD = WaitSetting("nova_server_rebuild_timeout", 300, "a server to be rebuilt")
_RESIZE = WaitSetting("nova_server_resize_timeout", 400, "a server to be resized")
_CONFIRM = WaitSetting("nova_server_resize_confirm_timeout", 200, "a resize to be confirmed")
_REVERT = WaitSetting("nova_server_resize_revert_timeout", 200, "a resize to be reverted")
_MIGRATE = WaitSetting("nova_server_migrate_timeout", 400, "a server to migrate")
_LIVE_MIGRATE = WaitSetting("nova_server_live_migrate_timeout", 400, "a server to migrate live")
_SNAPSHOT = WaitSetting("nova_server_image_create_timeout", 300, "a server's snapshot to be active")
_ATTACH = WaitSetting("nova_attach_volume_timeout", 200, "a volume to be attached")
_DETACH = WaitSetting("nova_detach_volume_timeout", 200, "a volume to be detached")
_ADDRESS = WaitSetting("nova_floating_ip_timeout", 60, "a server to gain or lose a floating IP")

_VOLUMES = "os-extended-volumes:volumes_attached"

# For each change of state: Nova's name for it, and the states that end it.
_CHANGES = {
    "stop": ("os-stop", ("SHUTOFF",)),
    "start": ("os-start", ("ACTIVE",)),
    "pause": ("pause", ("PAUSED",)),
    "unpause": ("unpause", ("ACTIVE",)),
    "suspend": ("suspend", ("SUSPENDED",)),
    "resume": ("resume", ("ACTIVE",)),
    "rescue": ("rescue", ("RESCUE",)),
    "unrescue": ("unrescue", ("ACTIVE",)),
    "shelve": ("shelve", ("SHELVED_OFFLOADED", "SHELVED")),  # a cloud may offload later
    "unshelve": ("unshelve", ("ACTIVE",)),
}
_CHANGE_TIMEOUTS = {
    verb: WaitSetting(f"nova_server_{verb}_timeout", 300, f"Nova to {verb} a server")
    for verb in _CHANGES
}


class NovaActions(NovaServers):
    """Each method returns once its work is done. ``server`` is the record from before it."""

    def change_state(self, server_id: str, verb: str) -> None:
        """Stop, start, pause, suspend, rescue, shelve or lock a server, or undo that."""
        with atomic.ActionTimer(self, f"nova.{verb}_server"):
            if verb not in ("lock", "unlock"):
                action, states = _CHANGES[verb]
                if verb == "shelve":
                    side_effects.expect(self, "glance")
                self._perform(server_id, action, None, states, _CHANGE_TIMEOUTS[verb])
                return
            self.act(server_id, verb)
        with untimed(self.clients.timer):
            if self.is_locked(server_id) not in (verb == "lock", None):
                raise self._failure(server_id, f"The server {server_id} is not {verb}ed.")

    def reboot_server(self, server_id: str, *, soft: bool = False) -> None:
        with atomic.ActionTimer(self, "nova.soft_reboot_server" if soft else "nova.reboot_server"):
            kind = {"type": "SOFT" if soft else "HARD"}
            self._perform(server_id, "reboot", kind, ("ACTIVE",), _REBOOT)

    @atomic.action_timer("nova.rebuild_server")
    def rebuild_server(self, server_id: str, image: str) -> Record:
        return self._perform(server_id, "rebuild", {"imageRef": image}, ("ACTIVE",), _REBUILD)

    @atomic.action_timer("nova.resize")
    def resize(self, server_id: str, flavor: str) -> Record:
        changes = {"flavorRef": flavor}
        return self._perform(server_id, "resize", changes, ("VERIFY_RESIZE",), _RESIZE)

    @atomic.action_timer("nova.resize_confirm")
    def confirm_resize(self, server_id: str, state: str = "ACTIVE") -> Record:
        self.act(server_id, "confirmResize")  # the one action that shows no task meanwhile
        return self.wait(Server, server_id, (state,), _CONFIRM)

    @atomic.action_timer("nova.resize_revert")
    def revert_resize(self, server_id: str, state: str = "ACTIVE") -> Record:
        return self._perform(server_id, "revertResize", None, (state,), _REVERT)

    @atomic.action_timer("nova.migrate")
    def migrate(self, server: Record) -> Record:
        after = self._perform(server["id"], "migrate", None, ("VERIFY_RESIZE",), _MIGRATE)
        return self._moved(server, after)

    @atomic.action_timer("nova.live_migrate")
    def live_migrate(
        self, server: Record, block_migration: bool | str = False, disk_over_commit: bool = False
    ) -> Record:
        how: Record = {"host": None, "block_migration": block_migration}
        if not self.has_microversion("2.25"):
            how["disk_over_commit"] = disk_over_commit
        after = self._perform(server["id"], "os-migrateLive", how, ("ACTIVE",), _LIVE_MIGRATE)
        return self._moved(server, after)

    def _moved(self, before: Record, after: Record) -> Record:
        if before["hostId"] == after["hostId"]:
            raise self._failure(after["id"], f"The server {after['id']} is still on its host.")
        return after

    def _perform(
        self,
        server_id: str,
        action: str,
        arguments: Record | None,
        states: Collection[str],
        limit: WaitSetting,
    ) -> Record:
        """Nova shows a task from its answer until the end, and rolls some failures back."""
        self.act(server_id, action, arguments)

        def ended(server: Record) -> bool:
            return Server.settled(server) and not Server.failed(server)

        server = self.wait(Server, server_id, ended, limit)
        if Server.state(server) not in states:
            found = Server.describe(server_id, server)
            raise self._failure(server_id, f"{found} The action {action} did not take effect.")
        return server

    def _failure(self, server_id: str, message: str) -> ResourceFailed:
        """Only Nova's logs have the reason, under the id of the request."""
        with contextlib.suppress(http.HttpError):
            for last in self.get(f"{Server.url(server_id)}/os-instance-actions")["instanceActions"]:
                return ResourceFailed(f"{message} (request {last['request_id']})")
        return ResourceFailed(message)

    @atomic.action_timer("nova.snapshot_server")
    def snapshot_server(self, server: Record) -> Record:
        """Returns the image, once it is active and the server is free again."""

        def send(image: Record) -> Record:
            if server.get(_VOLUMES):
                self._expect_volume_snapshots(server["id"], image["name"])
            stamp = {stamps.KEY: f"{image['name']} {stamps.new(self.clients.owner.context)}"}
            body = {"createImage": {"name": image["name"], "metadata": stamp}}
            path = f"{Server.url(server['id'])}/action"
            answer = self.request("POST", path, json=body)
            if self.has_microversion("2.45"):
                return {"id": answer.json()["image_id"]}
            return {"id": answer.headers["location"].rpartition("/")[2]}

        glance: Api = self.clients.glance
        id = glance.create(Image, {}, send=send, wait=False)["id"]
        with atomic.ActionTimer(self, "glance.wait_for_image"):
            image = glance.wait(Image, id, timeout=_SNAPSHOT)
        with atomic.ActionTimer(self, "nova.wait_for_server"):
            self.wait(Server, server["id"], Server.settled, _SNAPSHOT)
        return image

    def _expect_volume_snapshots(self, server_id: str, image_name: str) -> None:
        """Enter in the ledger what the image of a server on volumes is made of.

        The snapshots also keep those volumes from going with the server.
        """
        cinder: Api = self.clients.cinder
        with untimed(self.clients.timer):
            server = self.get(Server.url(server_id), at_least="2.3")["server"]
        for volume in server[_VOLUMES]:
            if volume.get("delete_on_termination"):
                cinder.create(Volume, {"id": volume["id"]}, mark="id", send=dict, wait=False)
        snapshots = {"id": image_name, "name": f"snapshot for {image_name}"}
        cinder.create(Snapshot, snapshots, mark="name", send=dict, wait=False, several=True)

    @atomic.action_timer("nova.delete_image")
    def delete_image(self, image_id: str) -> None:
        self.clients.glance.delete(Image, image_id)

    @atomic.action_timer("nova.attach_volume")
    def attach_volume(self, server_id: str, volume_id: str) -> Record:
        """Returns the volume."""
        self.send("POST", _attachments(server_id), {"volumeAttachment": {"volumeId": volume_id}})
        return self._await_volume(server_id, volume_id, attached=True)

    @atomic.action_timer("nova.detach_volume")
    def detach_volume(self, server_id: str, volume_id: str) -> Record:
        self.request("DELETE", f"{_attachments(server_id)}/{volume_id}")
        return self._await_volume(server_id, volume_id, attached=False)

    def _await_volume(self, server_id: str, volume_id: str, *, attached: bool) -> Record:
        # From 2.101 Nova answers before it has reserved the volume, so rest proves no failure.
        answers_early = attached and self.has_microversion("2.101")

        def as_asked(volume: Record) -> bool:
            return attached == any(each["server_id"] == server_id for each in volume["attachments"])

        def ended(volume: Record) -> bool:
            at_rest = Volume.state(volume) in ("AVAILABLE", "IN-USE")
            return at_rest and (as_asked(volume) or not answers_early)

        cinder: Api = self.clients.cinder
        volume = cinder.wait(Volume, volume_id, ended, _ATTACH if attached else _DETACH)
        if not as_asked(volume):
            verb = "attached to" if attached else "detached from"
            raise self._failure(server_id, f"The volume {volume_id} was not {verb} {server_id}.")
        return volume

    @atomic.action_timer("nova.list_attachments")
    def list_attachments(self, server_id: str) -> list[Record]:
        return list(self.get(_attachments(server_id))["volumeAttachments"])

    @atomic.action_timer("nova.attach_interface")
    def attach_interface(self, server_id: str, network_id: str) -> Record:
        """Nova makes a port for it, which goes with the server."""
        body = {"interfaceAttachment": {"net_id": network_id}}
        return dict(self.send("POST", _interfaces(server_id), body)["interfaceAttachment"])

    @atomic.action_timer("nova.list_interfaces")
    def list_interfaces(self, server_id: str) -> list[Record]:
        return list(self.get(_interfaces(server_id))["interfaceAttachments"])

    @atomic.action_timer("nova.associate_floating_ip")
    def associate_floating_ip(self, server_id: str, floating_ip: Record) -> None:
        """Give it to the server's first port, and wait until Nova shows it."""
        neutron: Neutron = self.clients.neutron
        ports = neutron.list_all(Port, {"device_id": server_id})
        if not ports:
            raise ResourceFailed(f"The server {server_id} has no port for a floating IP.")
        fixed = (each["ip_address"] for each in ports[0]["fixed_ips"])
        ipv4 = next((address for address in fixed if ":" not in address), None)
        neutron.associate_floating_ip(floating_ip["id"], ports[0]["id"], ipv4)
        self.wait(Server, server_id, lambda server: _shows(server, floating_ip), _ADDRESS)

    @atomic.action_timer("nova.dissociate_floating_ip")
    def dissociate_floating_ip(self, server_id: str, floating_ip: Record) -> None:
        self.clients.neutron.dissociate_floating_ip(floating_ip["id"])
        self.wait(Server, server_id, lambda server: not _shows(server, floating_ip), _ADDRESS)


def _attachments(server_id: str) -> str:
    return f"{Server.url(server_id)}/os-volume_attachments"


def _interfaces(server_id: str) -> str:
    return f"{Server.url(server_id)}/os-interface"


def _shows(server: Record, floating_ip: Record) -> bool:
    addresses = (each["addr"] for network in server["addresses"].values() for each in network)
    return floating_ip["floating_ip_address"] in addresses
