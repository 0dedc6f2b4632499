"""Where things are: folders, ports and accounts."""

import os
from pathlib import Path
from typing import Any, NamedTuple

SOURCE = Path(__file__).resolve().parent.parent
HOME = Path(os.environ["LAB_HOME"])
VENV = HOME / "venv"
BIN = VENV / "bin"
ETC = HOME / "etc"  # generated on every start
RUNTIME = HOME / "runtime"  # a copy of ../runtime, imported by the services
DATA = HOME / "data"  # everything that outlives `lab down`
RUN = HOME / "run"  # pid records, sockets, locks
LOG = HOME / "log"
CLOUDS_YAML = HOME / "clouds.yaml"

HOST = "127.0.0.1"
NODE = "lab"  # the host name that the services report
COMPUTE_HOSTS = (NODE, "lab2")
REGION = "RegionOne"
FLOATING = "127.77.0.0/16"  # of the external network
PORTS = {
    "keystone": 15000,
    "designate": 15001,
    "heat": 15004,
    "swift": 15080,
    "swift-object": 15200,
    "swift-container": 15201,
    "swift-account": 15202,
    "memcached": 15211,
    "glance": 15292,
    "mariadb": 15306,
    "barbican": 15311,
    "watcher": 15322,
    "designate-mdns": 15354,
    "epmd": 15369,
    "rabbitmq": 15673,
    "erlang": 15674,
    "neutron": 15696,
    "nova": 15774,
    "cinder": 15776,
    "placement": 15778,
    "ec2": 15788,
    "files": 15800,
    # The optional groups
    "heat-cfn": 15008,
    "gnocchi": 15041,
    "ironic": 15385,
    "magnum": 15511,
    "manila": 15786,
    "octavia": 15876,
    "mistral": 15989,
}


class Account(NamedTuple):
    user: str
    password: str
    project: str

    def auth(self) -> dict[str, Any]:
        return {
            "auth_url": url("keystone", "/v3"),
            "username": self.user,
            "password": self.password,
            "project_name": self.project,
            "user_domain_name": "Default",
            "project_domain_name": "Default",
        }


ADMIN = Account("admin", "admin-password", "admin")
USER = Account("demo", "demo-password", "demo")
SERVICE = Account("service", "service-password", "service")
BACKEND_USER, BACKEND_PASSWORD = "lab", "lab"  # MariaDB and RabbitMQ

IMAGE_NAME = "cirros-0.6.2-x86_64-disk"
IMAGE_FILE = HOME / "www/image.raw"
SWIFT_STORES = ("account", "container", "object")
VOLUME_TYPE = "lab"
EC2_REGION = "us-east-1"


class LabError(Exception):
    """A failure that is explained to the user without a traceback."""


def url(service: str, path: str = "") -> str:
    return f"http://{HOST}:{PORTS[service]}{path}"


def conf(project: str) -> Path:
    return ETC / project / ("glance-api.conf" if project == "glance" else f"{project}.conf")
