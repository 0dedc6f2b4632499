"""What the store needs of its disk: that it is local, and a little room when it is full."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pacenote.errors import StoreError

MOUNTS = Path("/proc/self/mounts")
# Not 9p and virtiofs, through which a virtual machine or a sandbox sees its own host's disk.
_NETWORKED = re.compile(
    r"(fuse\.)?(nfs\d?|cifs|smb.*|afs|ceph.*|glusterfs|lustre|gpfs|beegfs|wekafs|panfs|pvfs2"
    r"|gfs2|ocfs2|sshfs|s3fs|gcsfuse|blobfuse2?|rclone|juicefs|moosefs|mfs|seaweedfs|davfs)"
)
_RESERVE_BYTES = 2**20


def require_local(file: Path, chosen_by: str) -> None:
    """SQLite's log is shared through memory, and one host may not see another's locks."""
    if _NETWORKED.fullmatch(kind := _filesystem(Path(os.path.realpath(file)))):
        raise StoreError(
            f"The store {file} is on a network filesystem ({kind}), where it can be corrupted, "
            "and one host can take another's running task for crashed and clean it up.",
            hint=f"Set {chosen_by} to a place on a local disk, such as /var/tmp/pacenote. "
            f"If {file.parent} has tasks or envs, move it there whole.",
        )


def _filesystem(path: Path) -> str:
    try:
        table = MOUNTS.read_bytes()
    except OSError:
        return ""  # only Linux has the table
    kinds = {}
    for _, point, kind, *_ in map(bytes.split, table.splitlines()):
        point = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), point)
        kinds[os.fsdecode(point)] = os.fsdecode(kind)
    return next((kinds[each] for each in map(str, (path, *path.parents)) if each in kinds), "")


class Reserve:
    """A file that holds room on the disk, since even deleting from SQLite needs some."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def size(self) -> int:
        try:
            return self._path.stat().st_size
        except OSError:
            return 0

    def fill(self) -> None:
        """Take as much of its room as there is."""
        with suppress(OSError):
            wanted = min(_RESERVE_BYTES, shutil.disk_usage(self._path.parent).total // 4)
            if (lacking := wanted - self.size) > 0:
                self._path.touch(mode=0o600)
                with self._path.open("ab") as file:
                    file.write(bytes(lacking))

    @contextmanager
    def lent(self) -> Iterator[None]:
        os.truncate(self._path, 0)
        try:
            yield
        finally:
            self.fill()
