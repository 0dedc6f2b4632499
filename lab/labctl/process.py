"""Starts processes, records them, and ends only those that it recorded."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from .layout import BIN, ETC, HOST, LOG, PORTS, RUN, RUNTIME, VENV, LabError

Environment = Mapping[str, object]

# The caller's environment (proxies, OS_*, AWS_*) never reaches a service.
ENVIRONMENT = {
    "PATH": f"{BIN}:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": ETC / "barbican",  # Barbican looks for its configuration only in ~ and /etc
    "TMPDIR": RUN / "tmp",
    "LANG": "C.UTF-8",
    "PYTHONPATH": RUNTIME,
    "PYTHONUNBUFFERED": 1,
    "PYTHONWARNINGS": "ignore",
    "OPENBLAS_NUM_THREADS": 1,
    "MALLOC_ARENA_MAX": 2,
    "OS_KEYSTONE_CONFIG_DIR": ETC / "keystone",
    "OS_GLANCE_CONFIG_DIR": ETC / "glance",
    "OS_PLACEMENT_CONFIG_DIR": ETC / "placement",
    "OS_NOVA_CONFIG_DIR": ETC / "nova",
    "OS_NOVA_CONFIG_FILES": f"{VENV}/etc/nova/api-paste.ini;nova.conf",
    "OS_NOVA_DISABLE_EVENTLET_PATCHING": 1,
    "OS_NEUTRON_CONFIG_DIR": ETC / "neutron",
    "OS_NEUTRON_CONFIG_FILES": "neutron.conf",
    "OS_CINDER_DISABLE_EVENTLET_PATCHING": 1,
    "OS_DESIGNATE_CONFIG_DIR": ETC / "designate",
    "ERL_EPMD_ADDRESS": HOST,
    "ERL_EPMD_PORT": PORTS["epmd"],
    "AWS_ACCESS_KEY_ID": "lab",
    "AWS_SECRET_ACCESS_KEY": "lab",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def log_path(name: str) -> Path:
    return LOG / f"{name}.log"


def failure(name: str, what: str) -> LabError:
    tail = log_path(name).read_text(errors="replace").splitlines()[-15:]
    return LabError("\n    ".join([f"{name} {what}; the end of {log_path(name)}:", *tail]))


def spawn(
    name: str, argv: Sequence[object], environment: Environment | None = None
) -> subprocess.Popen[bytes]:
    with log_path(name).open("ab") as log:
        return subprocess.Popen(
            [str(word) for word in argv],
            env={key: str(value) for key, value in {**ENVIRONMENT, **(environment or {})}.items()},
            cwd=RUN,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def identity(pid: int | str) -> str:
    """Tell a process from any later one with the same pid: boot id and start tick."""
    with open("/proc/sys/kernel/random/boot_id") as boot, open(f"/proc/{pid}/stat") as stat:
        return f"{boot.read().strip()}/{stat.read().rpartition(')')[2].split()[19]}"


def record_path(name: str) -> Path:
    return RUN / "pids" / name


def start(
    name: str, argv: Sequence[object], environment: Environment | None = None
) -> subprocess.Popen[bytes]:
    child = spawn(name, argv, environment)
    record_path(name).write_text(f"{child.pid} {identity(child.pid)}\n")
    return child


def run(name: str, *argv: object) -> None:
    """Run a command to its end. It is recorded too, in case the lab is interrupted."""
    exit_code = start(name, argv).wait()
    record_path(name).unlink()
    if exit_code:
        raise failure(name, "failed")


def find(name: str) -> psutil.Process | None:
    """Return the recorded process if it still runs."""
    try:
        pid, recorded = record_path(name).read_text().split()
        process = psutil.Process(int(pid))
        if identity(pid) == recorded and process.status() != psutil.STATUS_ZOMBIE:
            return process
    except (OSError, ValueError, psutil.Error):
        pass
    return None


def family(name: str) -> list[psutil.Process]:
    """Return the recorded process and its descendants."""
    with contextlib.suppress(psutil.Error):
        if process := find(name):
            return [process, *process.children(recursive=True)]
    return []


def running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def stop(names: Sequence[str], grace: float) -> None:
    """Ask the processes to end; after `grace` seconds, kill what is left of them."""
    members = [member for name in names for member in family(name)]
    for signum, patience in ((signal.SIGTERM, grace), (signal.SIGKILL, 10)):
        for member in members:
            with contextlib.suppress(psutil.Error):
                member.send_signal(signum)
        deadline = time.monotonic() + patience
        while any(map(running, members)) and time.monotonic() < deadline:
            time.sleep(0.05)
    for name in names:
        record_path(name).unlink(missing_ok=True)


def recorded() -> list[str]:
    folder = RUN / "pids"
    return sorted(os.listdir(folder)) if folder.is_dir() else []
