"""Lists everything that the lab holds, without any of Pacenote's code.

    python tests/cloud/inventory.py > before.txt

Secrets, containers and objects are visible only inside their project, which may be gone, so those
are read from Barbican's database and Swift's disk.
"""

import json
import os
import pickle
import sqlite3
import subprocess
from collections import ChainMap
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import yaml
from keystoneauth1 import session
from keystoneauth1.identity import v3


class Item(NamedTuple):
    kind: str
    id: str
    name: str = ""
    owner: str = ""
    """The id of its project or user."""


ROOTS = {
    "identity": "/v3",
    "image": "/v2",
    "network": "/v2.0",
    "dns": "/v2",
    "key-manager": "/v1",
    "infra-optim": "/v1",
}
HEADERS = {"compute": {"OpenStack-API-Version": "compute 2.13"}}
HEADERS["block-storage"] = {"OpenStack-API-Version": "volume 3.18"}  # for the owners of backups
OWNERS = ("project_id", "tenant_id", "owner", "os-vol-tenant-attr:tenant_id", "project", "user_id")
OWNERS += ("os-extended-snapshot-attributes:project_id", "os-backup-project-attr:project_id")

# The service's type, the path, and the key of the list.
LISTINGS = [
    *(
        ("identity", f"/{key}", key)
        for key in ("projects", "users", "roles", "services", "domains", "groups", "credentials")
    ),
    ("compute", "/servers/detail?all_tenants=1", "servers"),
    ("compute", "/flavors?is_public=None", "flavors"),
    ("compute", "/os-aggregates", "aggregates"),
    ("compute", "/os-server-groups?all_projects=1", "server_groups"),
    ("image", "/images?visibility=all&limit=1000", "images"),
    ("image", "/images?visibility=all&limit=1000&os_hidden=true", "images"),
    *(
        ("network", f"/{key.replace('_', '-')}", key)
        for key in ("networks", "subnets", "ports", "routers", "floatingips", "security_groups")
    ),
    ("network", "/security-group-rules", "security_group_rules"),
    ("network", "/trunks", "trunks"),
    ("block-storage", "/volumes/detail?all_tenants=1", "volumes"),
    ("block-storage", "/snapshots/detail?all_tenants=1", "snapshots"),
    ("block-storage", "/backups/detail?all_tenants=1", "backups"),
    ("block-storage", "/os-volume-transfer?all_tenants=1", "transfers"),
    ("block-storage", "/types?is_public=None", "volume_types"),
    ("block-storage", "/qos-specs", "qos_specs"),
    ("orchestration", "/stacks", "stacks"),
    ("dns", "/zones?limit=1000", "zones"),
    *(("infra-optim", f"/{key}", key) for key in ("audit_templates", "audits", "action_plans")),
]
# The same for the lab's optional groups, each of which is listed while it is in the catalog.
OPTIONAL_LISTINGS = [
    *(
        ("load-balancer", f"/v2/lbaas/{key}", key)
        for key in ("loadbalancers", "listeners", "pools")
    ),
    *(
        ("shared-file-system", f"/{key.replace('_', '-')}/detail?all_tenants=1", key)
        for key in ("shares", "share_networks", "security_services")
    ),
    ("shared-file-system", "/share-servers", "share_servers"),
]


class Cloud:
    """One of the accounts in the lab's clouds.yaml, or the one that ``auth`` describes."""

    def __init__(self, name="lab-admin", auth=None):
        clouds = yaml.safe_load(Path(os.environ["OS_CLIENT_CONFIG_FILE"]).read_text())["clouds"]
        self.auth = auth or clouds[name]["auth"]
        self.session = session.Session(v3.Password(**self.auth))

    def call(self, method, service, path, body=None, **options):
        """The answer's JSON, or None."""
        url = self.session.get_endpoint(service_type=service, allow_version_hack=False)
        url = url.removesuffix("/").removesuffix(ROOTS.get(service, "")) + ROOTS.get(service, "")
        headers = {"X-Auth-All-Projects": "true", **HEADERS.get(service, {})}
        headers |= options.pop("headers", {})
        response = self.session.request(url + path, method, json=body, headers=headers, **options)
        return (
            response.json()
            if "json" in response.headers.get("content-type", "") and response.content
            else None
        )

    def has(self, service):
        return service in self.session.auth.get_access(self.session).service_catalog.get_endpoints()

    def records(self, service, path, key):
        found, query = [], {}
        while True:
            page = self.call("GET", service, path, params=query)
            found += page[key]
            links = [each["href"] for each in page.get(f"{key}_links", ()) if each["rel"] == "next"]
            if not (link := page.get("next") or next(iter(links), None)):
                return found
            query = {"marker": parse_qs(urlsplit(link).query)["marker"]}

    def inventory(self):
        """Every resource of every project, role grants and changed quotas included."""
        self.session.invalidate()  # the catalog comes with the token, and groups change it
        listings = LISTINGS + [each for each in OPTIONAL_LISTINGS if self.has(each[0])]
        with ThreadPoolExecutor(4) as pool:
            parts = pool.map(lambda listing: self._items(*listing), listings)
            return {*self._grants(), *_from_databases(self.has), *_containers()}.union(*parts)

    def _items(self, service, path, key):
        return {
            Item(
                key,
                str(record.get("uuid") or record["id"]),
                record.get("name") or record.get("stack_name") or record.get("description") or "",
                next((record[field] for field in OWNERS if record.get(field)), ""),
            )
            for record in self.records(service, path, key)
        }

    def _grants(self):
        for grant in self.records("identity", "/role_assignments", "role_assignments"):
            who = (grant.get("user") or grant["group"])["id"]
            where = grant["scope"].get("project", {}).get("id", "")
            yield Item("role_assignments", f"{grant['role']['id']} {who}", owner=where)


# For each kind: its id, name and owner. No API lists key pairs or quotas across projects.
QUERIES = {
    **{
        table: f"SELECT t.id, {name}, p.external_id FROM barbican.{table} t"
        " JOIN barbican.projects p ON p.id = t.project_id WHERE NOT t.deleted"
        for table, name in (("secrets", "t.name"), ("containers", "t.name"), ("orders", "''"))
    },
    "keypairs": "SELECT id, name, user_id FROM nova_api.key_pairs",
    "nova_quotas": "SELECT resource, hard_limit, project_id FROM nova_api.quotas",
    "neutron_quotas": "SELECT resource, `limit`, project_id FROM neutron.quotas",
    "cinder_quotas": "SELECT resource, hard_limit, project_id FROM cinder.quotas WHERE NOT deleted",
    "designate_quotas": "SELECT resource, hard_limit, tenant_id FROM designate.quotas",
}
# The same for optional groups, by their type in the catalog.
OPTIONAL_QUERIES = {
    "metric": {
        **{
            table: f"SELECT name, name, '' FROM gnocchi.{table}"
            for table in ("archive_policy", "archive_policy_rule", "resource_type")
        },
        "metrics": "SELECT HEX(id), name, SUBSTRING_INDEX(creator, ':', -1) FROM gnocchi.metric"
        " WHERE status = 'active'",
        "resources": "SELECT HEX(id), original_resource_id, SUBSTRING_INDEX(creator, ':', -1)"
        " FROM gnocchi.resource",
    },
    "workflowv2": {
        table: f"SELECT id, name, project_id FROM mistral.{table}_v2"
        for table in (
            "workbooks",
            "workflow_definitions",
            "action_definitions",
            "workflow_executions",
        )
    },
    "shared-file-system": {
        "manila_quotas": "SELECT resource, hard_limit, project_id FROM manila.quotas"
        " WHERE NOT deleted"
    },
    "baremetal": {"nodes": "SELECT uuid, name, '' FROM ironic.nodes"},
    "container-infra": {
        table: f"SELECT uuid, name, project_id FROM magnum.{table}"
        for table in ("cluster", "cluster_template", "nodegroup")
    },
}


def _from_databases(has):
    optional = (each for service, each in OPTIONAL_QUERIES.items() if has(service))
    queries = ChainMap(QUERIES, *optional)
    sql = ";".join(query.replace("SELECT", f"SELECT '{kind}',") for kind, query in queries.items())
    command = ["mariadb", "--no-defaults", "-h127.0.0.1", "-P15306", "-ulab", "-plab", "-NBe", sql]
    rows = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [Item(*row.split("\t")) for row in rows.splitlines()]


def _containers():
    disk = Path(os.environ["LAB_HOME"], "data/files/swift/disk")
    sql = "SELECT account, container FROM container_stat WHERE delete_timestamp <= put_timestamp"
    for file in disk.glob("containers/*/*/*/*.db"):
        with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True, timeout=30)) as database:
            for account, name in database.execute(sql):
                yield Item("swift_containers", f"{account}/{name}", name, account[len("AUTH_") :])
    for file in disk.glob("objects/*/*/*/*.data"):
        with suppress(FileNotFoundError):  # deleted meanwhile
            path = pickle.loads(os.getxattr(file, "user.swift.metadata"))[b"name"].decode()
            _, account, name = path.split("/", 2)
            yield Item("swift_objects", f"{path} {file.stem}", name, account[len("AUTH_") :])


if __name__ == "__main__":
    for item in sorted(Cloud().inventory()):
        print(json.dumps(item))
