"""A disk that is full, and one that is not local."""

import subprocess
import sys

import pytest

from pacenote._core.store import Store, disk
from pacenote.errors import StoreError

PLUGINS = """
    import os
    from pathlib import Path
    from pacenote import ledger, scenario

    @ledger.configure(name="file")
    class Files(ledger.ResourceKind):
        def delete(self, entry):
            assert "REFUSE" not in os.environ
            Path(entry.id).unlink(missing_ok=True)

    @scenario.configure(name="Files.make")
    class Make(scenario.Scenario):
        def run(self, size):
            entry = self.ledger.intend("file", id=self.generate_random_name() + ".made")
            Path(entry.id).touch()
            self.ledger.confirm(entry)
            text = os.urandom(size).hex()
            self.add_output(complete={"title": "t", "chart_plugin": "TextArea", "data": [text]})
"""
FILL = "cat /dev/zero > small/filler || true"
WAY_OUT = """
    pacenote task cleanup
    pacenote task cleanup | grep "Nothing is left"
    pacenote task delete $(pacenote task list --uuids-only)
    test -z "$(pacenote task list --uuids-only)"
"""


@pytest.fixture
def on_small_disk(pacenote):
    """Runs a script whose home is on a disk of 2 MiB, which no other process sees."""
    (pacenote.folder / "small").mkdir()
    mount = "mount -t tmpfs -o size=2m tmpfs small"

    def run(script):
        head = f"""
            {mount}
            export PACENOTE_HOME=$PWD/small/home PACENOTE_PLUGIN_PATHS=$PWD/plugins.py
            pacenote() {{ '{pacenote.program}' "$@"; }}
        """
        command = ["unshare", "--map-root-user", "--mount", "sh", "-exc", head + script]
        return subprocess.run(command, cwd=pacenote.folder, capture_output=True, text=True)

    try:
        run("").check_returncode()
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("no private mount can be made here")
    pacenote.write("plugins.py", PLUGINS)
    for name, times, size in ("short", 10, 1), ("long", 10_000, 20_000):
        runner = {"constant": {"times": times, "concurrency": 4}}
        pacenote.write(name, {"scenario": {"Files.make": {"size": size}}, "runner": runner})
    yield run
    assert not list(pacenote.folder.glob("*.made"))


def test_a_run_that_filled_the_disk_can_be_deleted_which_makes_room(on_small_disk):
    done = on_small_disk(f"""
        pacenote task start long 2>&1 | grep "disk is full"
        {WAY_OUT}
        pacenote task start short
    """)
    assert done.returncode == 0, done.stderr


def test_a_disk_that_something_else_filled_does_not_stop_the_cleanup(on_small_disk):
    done = on_small_disk(f"""
        REFUSE=1 pacenote task start short || test $? = 2
        {FILL}
        {WAY_OUT}
        pacenote db recreate
    """)
    assert done.returncode == 0, done.stderr


def test_a_full_disk_can_be_pruned(on_small_disk, pacenote):
    pacenote.write(
        "many.py",
        """
        import uuid
        from pacenote import api
        from pacenote._core.store import Store

        with Store() as store:
            for _ in range(300):
                store.add_task(api.TaskResult(uuid=str(uuid.uuid4()), title="x" * 3000), [])
                store.database.shrink()
        """,
    )
    done = on_small_disk(f"""
        '{sys.executable}' many.py
        {FILL}
        pacenote task prune --keep 2 | grep "Deleted 298 tasks"
        pacenote task start short
    """)
    assert done.returncode == 0, done.stderr


def test_without_a_reserve_cleanup_says_what_it_could_not_record(on_small_disk):
    done = on_small_disk(f"""
        REFUSE=1 pacenote task start short || test $? = 2
        rm small/home/reserve
        head -c 32768 /dev/zero > small/home/results.sqlite-shm
        {FILL}
        pacenote task cleanup || echo "exit $?"
        mv small/home moved
        export PACENOTE_HOME=$PWD/moved
        {WAY_OUT}
    """)
    assert done.returncode == 0, done.stderr
    said = " ".join(done.stdout.split())
    assert "It is deleted, but stays in the ledger" in said
    assert "set PACENOTE_HOME to that. exit 1" in said


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Adds a line to a table of mounts that stands in for the system's."""
    table = tmp_path / "mounts"
    table.write_text("/dev/sda1 / ext4 rw 0 0\n")
    monkeypatch.setattr(disk, "MOUNTS", table)

    def add(folder, kind):
        folder.mkdir(exist_ok=True)
        point = str(folder.resolve()).replace(" ", r"\040")
        table.write_text(f"{table.read_text()}host:/export {point} {kind} rw 0 0\n")
        return folder

    return add


@pytest.mark.parametrize("kind", ["nfs", "nfs4", "cifs", "ceph", "lustre", "fuse.sshfs"])
def test_a_home_on_a_network_filesystem_is_refused_untouched(tmp_path, mount, kind):
    mount(tmp_path / "all homes", "autofs")
    shared = mount(tmp_path / "all homes", kind)
    (tmp_path / "link").symlink_to(shared)
    for home in shared / "me" / "pacenote", tmp_path / "link" / "pacenote":
        with pytest.raises(StoreError, match=f"network filesystem .{kind}.*Set PACENOTE_HOME"):
            Store(home)
    assert list(shared.iterdir()) == []


def test_a_local_disk_beside_or_below_a_network_filesystem_is_used(tmp_path, mount):
    shared = mount(tmp_path / "net", "nfs4")
    for home in tmp_path / "network", mount(shared / "scratch", "xfs"):
        with Store(home) as store:
            assert store.tasks() == []
