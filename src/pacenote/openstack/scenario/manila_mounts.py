"""The scenario that mounts a share inside a server."""

import shlex
from typing import Annotated, Unpack

from pacenote.errors import PacenoteError
from pacenote.typeutils import Field

from ..arguments import ShareTypeOrDefault
from ..service import untimed
from .clients_only import configure
from .manila_shares import ShareScenario, Size
from .vm_tasks import ACCESS, GuestScenario, Visit

_NFS_CLIENT = "#cloud-config\npackages: [nfs-common]\n"
_SCRIPT = """
sudo cloud-init status --wait
sudo mount -t nfs -o nfsvers=4.1,proto=tcp {export} /mnt && sudo touch /mnt/written
"""


@configure(
    "ManilaShares.create_share_and_access_from_vm",
    context=ACCESS,
    services=["manila", "nova", "neutron"],
)
class CreateShareAndAccessFromVm(ShareScenario, GuestScenario):
    def run(
        self,
        size: Size = 1,
        share_type: Annotated[ShareTypeOrDefault, Field(description="The share's type.")] = None,
        share_network: str | None = None,
        **options: Unpack[Visit],
    ) -> None:
        """Create an NFS share, mount it in a new server and write to it, then delete both.

        The image needs sudo. Unless ``userdata`` is given, cloud-init installs nfs-common.

        :param share_network: an id; by default the context's
        """
        manila = self.clients.manila
        share = self.create_share(
            size, share_proto="NFS", share_type=share_type, share_network=share_network
        )
        with untimed(self):
            exports = manila.export_locations(share["id"])
        if not exports:
            raise PacenoteError(f"The share {share['id']} has no export location.")
        script = _SCRIPT.format(export=shlex.quote(exports[0]))
        options.setdefault("userdata", _NFS_CLIENT)
        self.visit(
            {"interpreter": "/bin/sh", "script_inline": script},
            options,
            before=lambda address: manila.allow_access(share["id"], "ip", address),
        )
        manila.delete_share(share)
