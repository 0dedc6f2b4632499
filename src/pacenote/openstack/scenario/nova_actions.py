"""Scenarios that change a server's state, its image, its flavor or its host."""

from typing import Annotated, Literal, Unpack

from typing_extensions import TypedDict

from pacenote import atomic, validation
from pacenote.typeutils import Field

from ..arguments import Amount, Flavor, Image
from ..service import Record
from ..service.nova_boot import BootOptions
from .clients_only import configure
from .nova_servers import (
    BootFlavor,
    BootImage,
    BootScenario,
    Force,
    MaxSleep,
    MinSleep,
    NewServer,
    ServerScenario,
)

NewFlavor = Annotated[Flavor, Field(description="The flavor to resize to.")]
Confirm = Annotated[bool, Field(description="Confirm the move, or else revert it.")]
BlockMigration = Annotated[
    bool | Literal["auto"], Field(description='Copy the disks; "auto" needs microversion 2.25.')
]
OverCommit = Annotated[bool, Field(description="Let the disks overcommit the new host.")]


class Bounces(TypedDict, total=False, closed=True):
    hard_reboot: Annotated[Amount, Field(description="How often to cut the power.")]
    soft_reboot: Annotated[Amount, Field(description="How often to ask the guest to reboot.")]
    stop_start: Annotated[Amount, Field(description="How often to stop and start it.")]
    rescue_unrescue: Annotated[Amount, Field(description="How often to rescue and unrescue it.")]
    pause_unpause: Annotated[Amount, Field(description="How often to pause and unpause it.")]
    suspend_resume: Annotated[Amount, Field(description="How often to suspend and resume it.")]
    lock_unlock: Annotated[Amount, Field(description="How often to lock and unlock it.")]
    shelve_unshelve: Annotated[Amount, Field(description="How often to shelve and unshelve it.")]


class StateScenario(BootScenario):
    def change_and_delete(self, server: Record, *verbs: str, force: bool) -> None:
        """Make each change of state, then delete the server."""
        for verb in verbs:
            self.clients.nova.change_state(server["id"], verb)
        self.clients.nova.delete_server(server["id"], force=force)


class ResizeScenario(ServerScenario):
    def resize(self, server: Record, flavor: str, confirm: bool, state: str = "ACTIVE") -> None:
        resized = self.clients.nova.resize(server["id"], flavor)
        if "id" in resized["flavor"]:  # from microversion 2.47 a server shows no flavor's id
            self.assertEqual(resized["flavor"]["id"], flavor, "The server has the wrong flavor.")
        self.confirm_or_revert(server, confirm, state)

    def confirm_or_revert(self, server: Record, confirm: bool, state: str = "ACTIVE") -> None:
        nova = self.clients.nova
        (nova.confirm_resize if confirm else nova.revert_resize)(server["id"], state)


@configure("NovaServers.boot_and_bounce_server", services=["nova"])
class BootAndBounceServer(BootScenario):
    def run(
        self,
        force_delete: Force = False,
        actions: list[Bounces] | None = None,
        **options: Unpack[NewServer],
    ) -> None:
        """Boot a server, take it down and up again in the given ways, then delete it.

        :param actions: in order, such as ``[{hard_reboot: 1}, {stop_start: 2}]``
        """
        server = self.boot(**options)
        for action in actions or ():
            for name, times in action.items():
                for _ in range(int(times)):  # type: ignore[call-overload]
                    self._bounce(server["id"], *name.split("_"))
        self.clients.nova.delete_server(server["id"], force=force_delete)

    def _bounce(self, server_id: str, first: str, second: str) -> None:
        nova = self.clients.nova
        if second == "reboot":
            nova.reboot_server(server_id, soft=first == "soft")
            return
        with atomic.ActionTimer(self, f"nova.{first}_and_{second}_server"):
            nova.change_state(server_id, first)
            nova.change_state(server_id, second)


@configure("NovaServers.pause_and_unpause_server", services=["nova"])
class PauseAndUnpauseServer(StateScenario):
    def run(self, force_delete: Force = False, **options: Unpack[NewServer]) -> None:
        """Boot a server, pause it, unpause it, then delete it."""
        self.change_and_delete(self.boot(**options), "pause", "unpause", force=force_delete)


@configure("NovaServers.suspend_and_resume_server", services=["nova"])
class SuspendAndResumeServer(StateScenario):
    def run(self, force_delete: Force = False, **options: Unpack[NewServer]) -> None:
        """Boot a server, suspend it, resume it, then delete it."""
        self.change_and_delete(self.boot(**options), "suspend", "resume", force=force_delete)


@configure("NovaServers.shelve_and_unshelve_server", services=["nova"])
class ShelveAndUnshelveServer(StateScenario):
    def run(self, force_delete: Force = False, **options: Unpack[NewServer]) -> None:
        """Boot a server, shelve it, unshelve it, then delete it."""
        self.change_and_delete(self.boot(**options), "shelve", "unshelve", force=force_delete)


@configure("NovaServers.boot_lock_unlock_and_delete", services=["nova"])
class BootLockUnlockAndDelete(StateScenario):
    def run(
        self,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        **options: Unpack[NewServer],
    ) -> None:
        """Boot a server, lock it, pause, unlock it, then delete it."""
        server = self.boot(**options)
        self.clients.nova.change_state(server["id"], "lock")
        self.sleep_between(min_sleep, max_sleep)
        self.change_and_delete(server, "unlock", force=force_delete)


@configure("NovaServers.snapshot_server", services=["nova", "glance"])
class SnapshotServer(BootScenario):
    def run(self, force_delete: Force = False, **options: Unpack[NewServer]) -> None:
        """Boot a server and take its snapshot, boot another from that, then delete all three."""
        nova = self.clients.nova
        original = self.boot(**options)
        snapshot = nova.snapshot_server(original)
        nova.delete_server(original["id"], force=force_delete)
        options["image"] = snapshot["id"]
        copy = self.boot(**options)
        nova.delete_server(copy["id"], force=force_delete)
        nova.delete_image(snapshot["id"])


@validation.add("image_valid_on_flavor", image_param="from_image")
@validation.add("image_valid_on_flavor", image_param="to_image")
@configure("NovaServers.boot_and_rebuild_server", services=["nova"])
class BootAndRebuildServer(ServerScenario):
    def run(
        self,
        from_image: BootImage,
        to_image: Image,
        flavor: BootFlavor,
        force_delete: Force = False,
        **options: Unpack[BootOptions],
    ) -> None:
        """Boot a server, rebuild it, then delete it.

        :param to_image: the image to rebuild it from
        """
        server = self.boot(from_image, flavor, **options)
        if image := self.clients.nova.rebuild_server(server["id"], to_image)["image"]:
            self.assertEqual(image["id"], to_image, "The server has the wrong image.")
        self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("image_valid_on_flavor", flavor_param="to_flavor")
@configure("NovaServers.resize_server", services=["nova"])
class ResizeServer(ResizeScenario, BootScenario):
    def run(
        self,
        to_flavor: NewFlavor,
        confirm: Confirm = True,
        force_delete: Force = False,
        **options: Unpack[NewServer],
    ) -> None:
        """Boot a server, resize it, then delete it."""
        server = self.boot(**options)
        self.resize(server, to_flavor, confirm)
        self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("image_valid_on_flavor", flavor_param="to_flavor")
@configure("NovaServers.resize_shutoff_server", services=["nova"])
class ResizeShutoffServer(ResizeScenario, BootScenario):
    def run(
        self,
        to_flavor: NewFlavor,
        confirm: Confirm = True,
        force_delete: Force = False,
        **options: Unpack[NewServer],
    ) -> None:
        """Boot a server, stop it, resize it, then delete it."""
        server = self.boot(**options)
        self.clients.nova.change_state(server["id"], "stop")
        self.resize(server, to_flavor, confirm, "SHUTOFF")
        self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("required_compute_hosts", count=2)
@configure("NovaServers.boot_and_migrate_server", services=["nova"], admin=True)
class BootAndMigrateServer(ResizeScenario, BootScenario):
    def run(
        self, confirm: Confirm = True, force_delete: Force = False, **options: Unpack[NewServer]
    ) -> None:
        """Boot a server, move it to another host by a cold migration, then delete it."""
        server = self.boot(**options)
        self.admin_clients.nova.migrate(server)
        self.confirm_or_revert(server, confirm)
        self.clients.nova.delete_server(server["id"], force=force_delete)


@validation.add("required_compute_hosts", count=2)
@configure("NovaServers.boot_and_live_migrate_server", services=["nova"], admin=True)
class BootAndLiveMigrateServer(BootScenario):
    def run(
        self,
        block_migration: BlockMigration = False,
        disk_over_commit: OverCommit = False,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        force_delete: Force = False,
        **options: Unpack[NewServer],
    ) -> None:
        """Boot a server, pause, move it to another host while it runs, then delete it."""
        server = self.boot(**options)
        self.sleep_between(min_sleep, max_sleep)
        self.admin_clients.nova.live_migrate(server, block_migration, disk_over_commit)
        self.clients.nova.delete_server(server["id"], force=force_delete)
