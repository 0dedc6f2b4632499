"""What runs, and how to tell that it is ready."""

import getpass
import http.client
import shutil
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import amqp

from . import database, process
from .layout import (
    BACKEND_PASSWORD,
    BACKEND_USER,
    BIN,
    COMPUTE_HOSTS,
    ETC,
    HOST,
    IMAGE_FILE,
    LOG,
    NODE,
    PORTS,
    RUN,
    RUNTIME,
    SWIFT_STORES,
    LabError,
    conf,
)

READY_TIMEOUT = 300


@dataclass(frozen=True)
class Service:
    name: str
    argv: Sequence[object]
    probe: Callable[[], bool]
    environment: process.Environment = field(default_factory=dict)

    def ready(self) -> bool:
        try:
            return bool(process.find(self.name) and self.probe())
        except (OSError, http.client.HTTPException, amqp.AMQPError, database.Error):
            return False


def accepts(name: str) -> bool:
    socket.create_connection((HOST, PORTS[name]), timeout=2).close()
    return True


def answers(name: str, path: str) -> bool:
    connection = http.client.HTTPConnection(HOST, PORTS[name], timeout=5)
    try:
        connection.request("GET", path)
        return connection.getresponse().status < 500
    finally:
        connection.close()


def broker() -> amqp.Connection:
    return amqp.Connection(
        f"{HOST}:{PORTS['rabbitmq']}",
        BACKEND_USER,
        BACKEND_PASSWORD,
        connect_timeout=5,
        read_timeout=5,
    )


def broker_is_up() -> bool:
    with broker():
        return True


def consumed(queue: str) -> bool:
    with broker() as connection:
        return bool(connection.channel().queue_declare(queue, passive=True).consumer_count)


def api(
    name: str,
    module: str,
    *arguments: object,
    path: str = "/",
    environment: process.Environment | None = None,
) -> Service:
    argv = [
        BIN / "python",
        RUNTIME / "lab_serve.py",
        module,
        f"{HOST}:{PORTS[name]}",
        LOG / f"{name}.access.log",
        *arguments,
    ]
    return Service(name, argv, lambda: answers(name, path), environment or {})


def worker(name: str, queue: str) -> Service:
    argv = [BIN / name, "--config-file", conf(name.partition("-")[0])]
    return Service(name, argv, lambda: consumed(queue))


def compute(host: str) -> Service:
    argv = [
        BIN / "python",
        RUNTIME / "lab_nova_compute.py",
        "--config-file",
        conf("nova"),
        "--config-file",
        ETC / f"nova/{host}.conf",
    ]
    return Service(f"nova-compute-{host}", argv, lambda: consumed(f"compute.{host}"))


def swift(name: str, role: str) -> Service:
    argv = [BIN / f"swift-{role}-server", ETC / f"swift/{role}.conf", "--verbose"]
    return Service(name, argv, lambda: answers(name, "/info"))


MARIADB = Service(
    "mariadb",
    ["mariadbd", f"--defaults-file={ETC / 'mariadb.cnf'}", f"--user={getpass.getuser()}"],
    database.is_up,
)
MEMCACHED = Service(
    "memcached",
    [
        "memcached",
        "-l",
        HOST,
        "-p",
        PORTS["memcached"],
        "-U",
        0,
        "-m",
        256,
        "-t",
        2,
        "-u",
        getpass.getuser(),
    ],
    lambda: accepts("memcached"),
)
EPMD = Service("epmd", ["epmd", "-address", HOST, "-port", PORTS["epmd"]], lambda: accepts("epmd"))
RABBITMQ = Service(
    "rabbitmq",
    ["/usr/lib/rabbitmq/bin/rabbitmq-server"],
    broker_is_up,
    {
        "HOME": RUN / "home",
        "RUNNING_UNDER_SYSTEMD": "true",  # makes the script exec Erlang, so its pid is recorded
        "RABBITMQ_NODENAME": "lab@localhost",
        "RABBITMQ_DIST_PORT": PORTS["erlang"],
        "RABBITMQ_CONF_ENV_FILE": ETC / "rabbitmq/absent.conf",
        "RABBITMQ_ADVANCED_CONFIG_FILE": ETC / "rabbitmq/absent.config",
        "RABBITMQ_CONFIG_FILE": ETC / "rabbitmq/rabbitmq.conf",
        "RABBITMQ_ENABLED_PLUGINS_FILE": ETC / "rabbitmq/enabled_plugins",
        "RABBITMQ_MNESIA_BASE": RUN / "rabbitmq",
        "RABBITMQ_LOG_BASE": LOG,
        "RABBITMQ_LOGS": "-",
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none",
        # ERL_AFLAGS also covers the short-lived node that RabbitMQ runs while it boots.
        "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
    },
)
KEYSTONE = api("keystone", "keystone.wsgi.api")
PLACEMENT = api("placement", "placement.wsgi.api")
EC2 = api(
    "ec2",
    "lab_ec2",
    path="/?Action=DescribeImages",
    environment={"MOTO_AMIS_PATH": ETC / "ec2-images.json"},
)
FILES = Service(
    "files",
    [BIN / "python", "-m", "http.server", PORTS["files"], "-b", HOST, "-d", IMAGE_FILE.parent],
    lambda: answers("files", "/"),
)
NOVA_COMPUTES = [compute(host) for host in COMPUTE_HOSTS]

# Each stage needs the stages before it.
BACKENDS = [[MARIADB, MEMCACHED, EPMD], [RABBITMQ]]
IDENTITY = [[KEYSTONE]]
CLOUD = [
    [
        PLACEMENT,
        api("glance", "glance.wsgi.api"),
        api("neutron", "lab_neutron_api"),
        api("cinder", "cinder.wsgi.api", "--config-file", conf("cinder")),
        api("watcher", "watcher.wsgi.api", "--config-file", conf("watcher")),
        worker("cinder-scheduler", "cinder-scheduler"),
        api("heat", "heat.wsgi.api", "--config-file", conf("heat")),
        worker("heat-engine", "engine"),
        api("barbican", "lab_barbican"),
        api("designate", "designate.wsgi.api"),
        worker("designate-central", "central"),
        Service(
            "designate-mdns",
            [BIN / "designate-mdns", "--config-file", conf("designate")],
            lambda: accepts("designate-mdns"),
        ),
        *(swift(f"swift-{store}", store) for store in SWIFT_STORES),
        swift("swift", "proxy"),
    ],
    [
        api("nova", "nova.wsgi.osapi_compute"),
        worker("nova-conductor", "conductor"),
        worker("nova-scheduler", "scheduler"),
        worker("cinder-volume", f"cinder-volume.{NODE}@fake"),
    ],
    [*NOVA_COMPUTES, EC2, FILES, worker("watcher-decision-engine", "watcher.decision.control")],
]
AFTER_SEEDING = [  # these need the DNS pool
    [worker("designate-worker", "worker"), worker("designate-producer", "producer")],
]
STAGES = BACKENDS + IDENTITY + CLOUD + AFTER_SEEDING
ALL = [service for stage in STAGES for service in stage]
# These remember resources in memory, so `lab reset` restarts them.
STATEFUL = [*NOVA_COMPUTES, EC2]


def require_free_port(name: str) -> None:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, PORTS[name]))
        except OSError:
            raise LabError(
                f"port {PORTS[name]} ({name}) is in use: is a lab running with another LAB_HOME?"
            ) from None


def launch(service: Service) -> None:
    if process.find(service.name):
        return
    if service.name in PORTS:
        require_free_port(service.name)
    if service is RABBITMQ:  # old messages must not be replayed
        shutil.rmtree(RUN / "rabbitmq", ignore_errors=True)
    process.start(service.name, service.argv, service.environment)


def wait_for(service: Service) -> None:
    deadline = time.monotonic() + READY_TIMEOUT
    while not service.ready():
        if not process.find(service.name):
            raise process.failure(service.name, "exited")
        if time.monotonic() > deadline:
            raise process.failure(service.name, f"is not ready after {READY_TIMEOUT} s")
        time.sleep(0.2)


def start(stages: list[list[Service]]) -> None:
    """Start whatever is not running, and wait until all of it is ready."""
    for stage in stages:
        for service in stage:
            launch(service)
        for service in stage:
            wait_for(service)


def stop_all() -> None:
    """Only MariaDB has anything to save, so only it gets time to finish."""
    process.stop([name for name in process.recorded() if name != MARIADB.name], grace=1)
    process.stop([MARIADB.name], grace=60)
