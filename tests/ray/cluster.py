"""A real Ray cluster on this machine's loopback address. As a script, this is one of its nodes.

Where the kernel allows it, each node gets a monotonic clock of its own and cannot see a given
folder, as if it were another machine.
"""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

UNSHARE = ["unshare", "--user", "--map-root-user", "--mount", "--time"]
HIDE_AND_RUN = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']


class Cluster:
    def __init__(self, hidden=None):
        self.folder = Path(tempfile.mkdtemp(prefix="ray-"))  # short, for the paths of sockets
        self.hidden = hidden
        self.isolated = bool(hidden and shutil.which("unshare")) and not (
            subprocess.run(
                [*UNSHARE, *HIDE_AND_RUN, hidden, "true"], capture_output=True
            ).returncode
        )
        self.address = ""
        self.nodes = {}
        self.variables = {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_TMPDIR": str(self.folder),
        }
        """What a driver needs in its environment."""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for name in reversed(list(self.nodes)):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)

    def add(self, name, cpus, clock_shift=0):
        """Start a node, in a folder of that name. The first is the head."""
        home = self.folder / name
        home.mkdir()
        variables = {
            **self.variables,
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(home),
            "NODE": name,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # use loopback, and probe for nothing else
            "RAY_worker_niceness": "0",
            "RAY_enable_worker_prestart": "0",
        }
        apart = [*UNSHARE, f"--monotonic={clock_shift}", "--fork", *HIDE_AND_RUN, self.hidden]
        command = [sys.executable, "-P", __file__, name, str(cpus), self.address]
        with open(home / "node.log", "w") as log:
            self.nodes[name] = node = psutil.Popen(
                [*apart, *command] if self.isolated else command,
                cwd=home,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        self.address = node.stdout.readline().strip()
        assert self.address.startswith("127.0.0.1:"), (home / "node.log").read_text()

    def processes(self, name):
        return [self.nodes[name], *self.nodes[name].children(recursive=True)]

    def kill(self, name):
        for process in self.processes(name):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.nodes.pop(name).communicate()


def run_node(name, cpus, head_address):
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class QuietNode(Node):
        def start_api_server(self, **options):
            """Even with the dashboard and usage statistics off, this process would ask cloud
            metadata services where it runs, and tell Ray's makers that statistics are off."""

    settings = RayParams(
        node_ip_address="127.0.0.1",
        node_name=name,
        gcs_address=head_address or None,
        num_cpus=int(cpus),
        num_gpus=0,
        object_store_memory=100 << 20,
        include_dashboard=False,
        no_monitor=True,
        min_worker_port=0,
        max_worker_port=0,
    )
    node = QuietNode(settings, head=not head_address, shutdown_at_exit=True, spawn_reaper=False)
    print(node.gcs_address, flush=True)
    sys.stdin.read()  # so that the node ends with whoever started it


if __name__ == "__main__":
    run_node(*sys.argv[1:])
