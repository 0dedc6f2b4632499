"""The commands up, down, reset, stop, restart, status, groups and env."""

import contextlib
import fcntl
import re
import shlex
import shutil
import socket
import sys
import time
from collections.abc import Callable, Iterator

import psutil
from keystoneauth1.exceptions import ClientException

from . import config, database, group, process, seed, services
from .layout import (
    CLOUDS_YAML,
    COMPUTE_HOSTS,
    DATA,
    EC2_REGION,
    HOME,
    HOST,
    IMAGE_FILE,
    LOG,
    PORTS,
    RUN,
    LabError,
    url,
)

SEEDED = DATA / "seeded"
FILES, PRISTINE_FILES = DATA / "files", DATA / "pristine-files"
ALTERED = RUN / "altered"  # a file for each service that runs with other settings
GROUPS = group.every()
PROJECTS = config.PROJECTS | {
    name: each.projects[name] for each in GROUPS for name in each.projects
}
STARTED = time.monotonic()


def say(text: str) -> None:
    print(f"lab: [{time.monotonic() - STARTED:5.1f} s] {text}", file=sys.stderr)


@contextlib.contextmanager
def exclusive(name: str = "lock") -> Iterator[None]:
    with open(HOME / name, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def prepare() -> None:
    if any(map(process.find, process.recorded())):
        return  # running services keep the configuration that they started with
    shutil.rmtree(RUN, ignore_errors=True)
    for folder in (LOG, RUN / "pids", RUN / "locks", RUN / "home", RUN / "tmp"):
        folder.mkdir(parents=True, exist_ok=True)
    config.write_all()


def build() -> None:
    """Create and seed the cloud from nothing, discarding any unfinished attempt."""
    services.stop_all()
    shutil.rmtree(DATA, ignore_errors=True)
    for name in (
        "keys",
        "rings",
        "files/swift/disk",
        "neutron",
        "cinder",
        "designate",
        *(f"nova/{host}/instances" for host in COMPUTE_HOSTS),
    ):
        (DATA / name).mkdir(parents=True)
    prepare()
    say("first start: creating the databases")
    database.initialize_server()
    services.start(services.BACKENDS)
    database.create_schemas()
    seed.swift_rings()
    say("starting the services")
    services.start(services.IDENTITY)
    seed.identity()
    services.start(services.CLOUD)
    seed.wait_until_schedulable()
    say("seeding")
    seed.resources()
    database.save()
    shutil.copytree(FILES, PRISTINE_FILES)
    SEEDED.touch()


def start() -> None:
    for altered in ALTERED.glob("*"):
        configure(altered.name, {})
    services.start(services.STAGES)
    seed.wait_until_schedulable()
    seed.load_policies()
    for each in GROUPS:
        if each.is_up and each.ended_with_the_lab:
            each.stop()  # its entries are still in the catalog
        elif each.is_up:
            services.start(each.stages)
    say(f"ready: {url('keystone', '/v3')}")


def flush_memcached() -> None:
    with socket.create_connection((HOST, PORTS["memcached"]), timeout=10) as connection:
        connection.sendall(b"flush_all\r\n")
        connection.recv(64)


def up(*names: str) -> None:
    wanted = group.named(names)
    if not (wanted and SEEDED.exists() and services.KEYSTONE.ready()):
        with exclusive():
            if not SEEDED.exists():
                build()
            prepare()
            start()
    for each in wanted:
        with exclusive(f"lock-{each.name}"):
            each.start()
        say(f"ready: {each.name}")


def reset() -> None:
    with exclusive():
        if SEEDED.exists():
            prepare()
            for each in GROUPS:
                each.discard()
            process.stop([service.name for service in services.STATEFUL], grace=0)
            services.start(services.BACKENDS)
            database.restore()
            shutil.rmtree(FILES, ignore_errors=True)
            shutil.copytree(PRISTINE_FILES, FILES)
            flush_memcached()
        else:
            build()
        start()


def down(*names: str) -> None:
    for each in group.named(names):
        with exclusive(f"lock-{each.name}"):
            each.stop()
    if not names:
        with exclusive():
            services.stop_all()
    say("stopped")


def present() -> list[services.Service]:
    return [*services.ALL, *(service for each in GROUPS if each.is_up for service in each.members)]


def groups() -> None:
    for each in GROUPS:
        print(f"{each.name:<12}{'up' if each.is_up else 'down'}")


def named(name: str) -> services.Service:
    for service in present():
        if service.name == name:
            return service
    raise LabError(f"there is no service {name}: 'lab status' lists them")


def configure(name: str, changes: config.Sections) -> None:
    """End a service, so that its next start has these changes to its usual settings."""
    project = name.partition("-")[0]
    if changes and project not in PROJECTS:
        raise LabError(f"only these have settings to change: {', '.join(PROJECTS)}")
    process.stop([name], grace=1)
    ALTERED.mkdir(exist_ok=True)
    if changes:
        (ALTERED / name).touch()
    if project in PROJECTS:
        config.write_project(project, PROJECTS[project](), changes)
    if not changes:
        (ALTERED / name).unlink(missing_ok=True)


def stop(name: str) -> None:
    with exclusive():
        process.stop([named(name).name], grace=1)


def restart(name: str, *settings: str) -> None:
    service = named(name)
    changes: config.Sections = {}
    for setting in settings:
        if not (parts := re.fullmatch(r"([^.=]+)\.(\w+)=(.*)", setting)):
            raise LabError(f"expected SECTION.OPTION=VALUE, not {setting}")
        changes.setdefault(parts[1], {})[parts[2]] = parts[3].replace("$", "$$")
    with exclusive():
        configure(name, changes)
        config.write_runtime()
        services.start([[service]])
        seed.load_policies(name)


def memory(name: str) -> int:
    """Proportional set size in MiB, so that pages shared between processes count once."""
    total = 0
    for member in process.family(name):
        with contextlib.suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total // 2**20


def status() -> int:
    print(f"{'SERVICE':<25}{'STATE':<11}{'PID':>8}{'PORT':>7}{'MiB':>6}")
    all_ready = True
    for service in present():
        found, ready = process.find(service.name), service.ready()
        all_ready &= ready
        state = "ready" if ready else "not ready" if found else "stopped"
        print(
            f"{service.name:<25}{state:<11}{found.pid if found else '-':>8}"
            f"{PORTS.get(service.name, '-'):>7}{memory(service.name):>6}"
        )
    return 0 if all_ready and SEEDED.exists() else 1


def env() -> None:
    for name, value in {
        "LAB_HOME": HOME,
        "LAB_IMAGE_FILE": IMAGE_FILE,
        "LAB_IMAGE_URL": url("files", f"/{IMAGE_FILE.name}"),
        "OS_CLIENT_CONFIG_FILE": CLOUDS_YAML,
        "OS_CLOUD": "lab-admin",
        "AWS_ENDPOINT_URL": url("ec2"),
        "AWS_DEFAULT_REGION": EC2_REGION,
        "AWS_ACCESS_KEY_ID": "lab",
        "AWS_SECRET_ACCESS_KEY": "lab",
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        print(f"export {name}={shlex.quote(str(value))}")


COMMANDS: dict[str, Callable[..., int | None]] = {
    "up": up,
    "down": down,
    "reset": reset,
    "stop": stop,
    "restart": restart,
    "status": status,
    "groups": groups,
    "env": env,
}

if __name__ == "__main__":
    try:
        sys.exit(COMMANDS[sys.argv[1]](*sys.argv[2:]))
    except LabError as error:
        sys.exit(f"lab: {error}")
    except ClientException as error:
        sys.exit(f"lab: an API call failed ('lab reset' undoes any change): {error}")
    except KeyboardInterrupt:
        sys.exit("lab: interrupted; 'lab up' carries on, 'lab down' stops what has started")
