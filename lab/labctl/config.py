"""Generates every configuration file."""

import base64
import getpass
import json
import shutil
from pathlib import Path
from typing import Any

import yaml

from .layout import (
    ADMIN,
    BACKEND_PASSWORD,
    BACKEND_USER,
    CLOUDS_YAML,
    COMPUTE_HOSTS,
    DATA,
    ETC,
    HOST,
    IMAGE_FILE,
    IMAGE_NAME,
    NODE,
    PORTS,
    REGION,
    RUN,
    RUNTIME,
    SERVICE,
    SOURCE,
    SWIFT_STORES,
    USER,
    VENV,
    VOLUME_TYPE,
    conf,
    url,
)

Options = dict[str, Any]
Sections = dict[str, Options]

PACKAGED = VENV / "etc"
MEMCACHED = f"{HOST}:{PORTS['memcached']}"
TRANSPORT = f"rabbit://{BACKEND_USER}:{BACKEND_PASSWORD}@{HOST}:{PORTS['rabbitmq']}/"
SERVICE_AUTH = {"auth_type": "password", **SERVICE.auth()}
SERVICE_CLIENT = {**SERVICE_AUTH, "region_name": REGION}
# `lab reset` restores old heartbeats, which must not make a service look dead.
NEVER_DOWN = {"report_interval": 60, "service_down_time": 10 * 365 * 86400}


def database(name: str) -> Options:
    address = f"{BACKEND_USER}:{BACKEND_PASSWORD}@{HOST}:{PORTS['mariadb']}"
    return {"connection": f"mysql+pymysql://{address}/{name}?charset=utf8", "max_pool_size": 16}


def common(project: str) -> Sections:
    return {
        "DEFAULT": {"host": NODE, "transport_url": TRANSPORT, "use_stderr": True},
        "database": database(project),
        "keystone_authtoken": {
            **SERVICE_CLIENT,
            "www_authenticate_uri": url("keystone"),
            "memcached_servers": MEMCACHED,
        },
        "oslo_concurrency": {"lock_path": RUN / "locks"},
        "oslo_messaging_notifications": {"driver": "noop"},
    }


def keystone() -> Sections:
    return {
        "cache": {
            "enabled": True,
            "backend": "oslo_cache.memcache_pool",
            "memcache_servers": MEMCACHED,
            "memcache_pool_maxsize": 64,
        },
        "identity": {"password_hash_rounds": 4},
        "credential": {"key_repository": DATA / "keys/credential"},
        "fernet_tokens": {"key_repository": DATA / "keys/fernet"},
        "fernet_receipts": {"key_repository": DATA / "keys/fernet"},
    }


def glance() -> Sections:
    return {
        "DEFAULT": {
            "enabled_backends": "local:file",
            "enabled_import_methods": "[glance-direct,web-download]",
            "worker_self_reference_url": url("glance"),
        },
        # It downloads from the lab's file server and nowhere else.
        "import_filtering_opts": {
            "allowed_hosts": f"[{HOST}]",
            "allowed_ports": f"[{PORTS['files']}]",
        },
        "glance_store": {"default_backend": "local"},
        "local": {"filesystem_store_datadir": DATA / "files/images"},
        "os_glance_staging_store": {"filesystem_store_datadir": DATA / "files/staging"},
        "os_glance_tasks_store": {"filesystem_store_datadir": DATA / "files/tasks"},
        # Any bytes may pose as a qcow2 image, so tests need no real one.
        "image_format": {"require_image_format_match": False},
        "paste_deploy": {
            "flavor": "keystone",
            "config_file": PACKAGED / "glance/glance-api-paste.ini",
        },
    }


def placement() -> Sections:
    return {"placement_database": database("placement")}


def nova() -> Sections:
    return {
        "DEFAULT": {
            **NEVER_DOWN,
            "my_ip": HOST,
            "state_path": DATA / "nova",
            # Unlike FakeDriver, this one keeps its node UUID across restarts.
            "compute_driver": "fake.FakeDriverWithoutFakeNodes",
            "cpu_allocation_ratio": 1000,
            "ram_allocation_ratio": 1000,
            "disk_allocation_ratio": 1000,
            "allow_resize_to_same_host": True,
            "block_device_allocate_retries_interval": 1,
        },
        "api_database": database("nova_api"),
        "wsgi": {"api_paste_config": PACKAGED / "nova/api-paste.ini"},
        "conductor": {"workers": 1},
        "scheduler": {"workers": 1},
        "compute": {
            "consecutive_build_service_disable_threshold": 0,
            # No agent would report a port as plugged on the other host.
            "live_migration_wait_for_vif_plug": False,
        },
        "filter_scheduler": {
            "track_instance_changes": False,
            # The stock filters, and the one that ties a flavor to an aggregate.
            "enabled_filters": "ComputeFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter,"
            "ServerGroupAntiAffinityFilter,ServerGroupAffinityFilter,"
            "AggregateInstanceExtraSpecsFilter",
        },
        "notifications": {"notification_format": "unversioned"},
        # No proxy runs at that URL: the fake hypervisor would lead it to an outside host.
        "vnc": {"enabled": True, "novncproxy_base_url": "http://console.invalid/vnc_lite.html"},
        "service_user": {**SERVICE_AUTH, "send_service_user_token": True},
        "cinder": SERVICE_AUTH,
        "neutron": SERVICE_CLIENT,
        "placement": SERVICE_CLIENT,
    }


def neutron() -> Sections:
    return {
        "DEFAULT": {
            "my_ip": HOST,
            "my_ipv6": "::1",
            "state_path": DATA / "neutron",
            "api_paste_config": PACKAGED / "neutron/api-paste.ini",
            "core_plugin": "ml2",
            "service_plugins": "router,trunk",
            "rpc_workers": 0,
            "dhcp_agent_notification": False,
            "network_auto_schedule": False,
            "router_auto_schedule": False,
            "notify_nova_on_port_status_changes": False,
            "notify_nova_on_port_data_changes": True,
        },
        "ml2": {
            "type_drivers": "local,flat",  # projects get 'local': no segment ids to run out of
            "mechanism_drivers": "lab",
            "extension_drivers": "port_security,dns",
        },
        "nova": SERVICE_CLIENT,
        "placement": SERVICE_CLIENT,
    }


def cinder() -> Sections:
    return {
        "DEFAULT": {
            **NEVER_DOWN,
            "my_ip": HOST,
            "state_path": DATA / "cinder",
            "api_paste_config": PACKAGED / "cinder/api-paste.ini",
            "resource_query_filters_file": PACKAGED / "cinder/resource_filters.json",
            "enabled_backends": "fake",
            "default_volume_type": VOLUME_TYPE,
            "glance_api_servers": url("glance"),
            "backup_driver": "cinder.backup.drivers.posix.PosixBackupDriver",
            "backup_posix_path": DATA / "groups/backup",
        },
        "privsep_osbrick": {"helper_command": VENV / "bin/privsep-helper"},
        "fake": {"volume_driver": "lab_cinder.Driver", "target_ip_address": HOST},
        "coordination": {"backend_url": f"file://{RUN / 'locks'}"},
        "service_user": {**SERVICE_AUTH, "send_service_user_token": True},
        "nova": SERVICE_CLIENT,
    }


def watcher() -> Sections:
    return {
        "DEFAULT": {"service_down_time": NEVER_DOWN["service_down_time"]},
        "api": {"host": HOST, "port": PORTS["watcher"]},
        "collector": {"collector_plugins": "compute"},
        "watcher_clients_auth": SERVICE_AUTH,
        "nova": SERVICE_CLIENT,
    }


def heat() -> Sections:
    return {
        "DEFAULT": {
            "num_engine_workers": 1,
            "auth_encryption_key": "lab-" * 8,
            "environment_dir": PACKAGED / "heat/environment.d",
            "template_dir": PACKAGED / "heat/templates",
            "heat_metadata_server_url": url("heat"),  # only written into servers' user data
            "region_name_for_services": REGION,
            "stack_user_domain_name": "heat",
            "stack_domain_admin": "heat-admin",
            "stack_domain_admin_password": SERVICE.password,
        },
        "paste_deploy": {"api_paste_config": PACKAGED / "heat/api-paste.ini"},
        "ec2authtoken": {**SERVICE_AUTH, "endpoint_override": url("keystone")},
        "clients_keystone": {"auth_uri": url("keystone")},
        # A trustee takes its project from the trust.
        "trustee": {key: value for key, value in SERVICE_AUTH.items() if "project" not in key},
    }


def barbican() -> Sections:
    return {
        "DEFAULT": {"host_href": url("barbican")},
        "simple_crypto_plugin": {"kek": base64.urlsafe_b64encode(b"lab-" * 8).decode()},
    }


def designate() -> Sections:
    return {
        "DEFAULT": {"state_path": DATA / "designate"},
        "storage:sqlalchemy": database("designate"),
        "service:api": {"api_base_uri": url("designate", "/")},
        "service:central": {"workers": 1},
        "service:producer": {"workers": 1},
        "service:mdns": {"workers": 1, "listen": f"{HOST}:{PORTS['designate-mdns']}"},
        # mDNS stands in for the name server, and never confirms that a zone is gone.
        "service:worker": {"workers": 1, "threshold_percentage": 0, "poll_delay": 0},
    }


PROJECTS = {
    each.__name__: each
    for each in (
        *(keystone, glance, placement, nova, neutron),
        *(cinder, watcher, heat, barbican, designate),
    )
}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def ini(*layers: Sections) -> str:
    sections: Sections = {}
    for layer in layers:
        for name, options in layer.items():
            sections.setdefault(name, {}).update(options)
    return "\n".join(
        f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in options.items())
        for name, options in sections.items()
    )


def write_backends() -> None:
    write(
        ETC / "mariadb.cnf",
        ini(
            {
                "mariadbd": {
                    "bind-address": HOST,
                    "port": PORTS["mariadb"],
                    "datadir": DATA / "mariadb",
                    "socket": RUN / "mariadb.sock",
                    "pid-file": RUN / "mariadb.pid",
                    "skip-name-resolve": 1,
                    "max-connections": 1000,
                    "innodb-buffer-pool-size": "256M",
                    "innodb-file-per-table": 0,
                    "innodb-doublewrite": 0,
                    "innodb-flush-log-at-trx-commit": 2,
                    "debug-no-sync": 1,
                }
            }
        ),
    )
    write(ETC / "rabbitmq/enabled_plugins", "[].\n")
    write(
        ETC / "rabbitmq/rabbitmq.conf",
        (
            f"listeners.tcp.only = {HOST}:{PORTS['rabbitmq']}\n"
            f"default_user = {BACKEND_USER}\n"
            f"default_pass = {BACKEND_PASSWORD}\n"
        ),
    )
    write(
        ETC / "ec2-images.json",
        json.dumps(
            [
                {
                    "ami_id": "ami-0c1aa050620000001",
                    "name": IMAGE_NAME,
                    "description": "lab image",
                    "owner_id": "123456789012",
                    "public": True,
                    "state": "available",
                    "architecture": "x86_64",
                    "virtualization_type": "hvm",
                }
            ]
        ),
    )


def write_designate() -> None:
    write(ETC / "designate/api-paste.ini", (PACKAGED / "designate/api-paste.ini").read_text())
    mdns = {"host": HOST, "port": PORTS["designate-mdns"]}
    write(
        ETC / "designate/pools.yaml",
        yaml.safe_dump(
            [
                {
                    "name": "default",
                    "ns_records": [{"hostname": "ns.lab.test.", "priority": 1}],
                    "nameservers": [dict(mdns)],
                    "targets": [{"type": "fake", "masters": [mdns], "options": dict(mdns)}],
                }
            ]
        ),
    )


def write_swift() -> None:
    def defaults(name: str) -> Sections:
        return {
            "DEFAULT": {
                "bind_ip": HOST,
                "bind_port": PORTS[name],
                "workers": 0,
                "user": getpass.getuser(),
                "swift_dir": DATA / "rings",
                "devices": DATA / "files/swift",
                "mount_check": False,
                "fallocate_reserve": 0,
            }
        }

    write(DATA / "rings/swift.conf", ini({"swift-hash": {"swift_hash_path_suffix": "lab"}}))
    for store in SWIFT_STORES:
        write(
            ETC / f"swift/{store}.conf",
            ini(
                defaults(f"swift-{store}"),
                {
                    "pipeline:main": {"pipeline": f"{store}-server"},
                    f"app:{store}-server": {"use": f"egg:swift#{store}"},
                },
            ),
        )
    write(
        ETC / "swift/proxy.conf",
        ini(
            defaults("swift"),
            {
                "pipeline:main": {"pipeline": "cache token roles proxy-server"},
                "filter:cache": {"use": "egg:swift#memcache", "memcache_servers": MEMCACHED},
                "filter:token": {
                    "paste.filter_factory": "keystonemiddleware.auth_token:filter_factory",
                    **SERVICE_CLIENT,
                    "www_authenticate_uri": url("keystone"),
                    "cache": "swift.cache",
                    "delay_auth_decision": True,
                },
                "filter:roles": {
                    "use": "egg:swift#keystoneauth",
                    "operator_roles": "admin, member",
                },
                "app:proxy-server": {"use": "egg:swift#proxy", "account_autocreate": True},
            },
        ),
    )


def write_entry_points(name: str, entry_points: Sections) -> None:
    info = RUNTIME / f"lab_{name}-1.dist-info"
    write(info / "METADATA", f"Metadata-Version: 2.1\nName: lab-{name}\nVersion: 1\n")
    write(info / "entry_points.txt", ini(entry_points))


def write_runtime() -> None:
    for source in (SOURCE / "runtime").glob("*.py"):
        write(RUNTIME / source.name, source.read_text())
    # Neutron finds mechanism drivers only through entry points.
    write_entry_points("plugins", {"neutron.ml2.mechanism_drivers": {"lab": "lab_neutron:Driver"}})


def write_client_files() -> None:
    clouds = {
        name: {"auth": account.auth(), "region_name": REGION, "identity_api_version": "3"}
        for name, account in (("lab-admin", ADMIN), ("lab-user", USER))
    }
    write(CLOUDS_YAML, yaml.safe_dump({"clouds": clouds}))
    write(IMAGE_FILE, "not a real disk\n" * 64)


def write_project(name: str, settings: Sections, changes: Sections) -> None:
    write(conf(name), ini(common(name), settings, changes))


def write_all() -> None:
    shutil.rmtree(ETC, ignore_errors=True)
    for project, settings in PROJECTS.items():
        write_project(project, settings(), {})
    for host in COMPUTE_HOSTS:
        own = {"host": host, "state_path": DATA / "nova" / host}
        write(ETC / f"nova/{host}.conf", ini({"DEFAULT": own}))
    write_backends()
    write_designate()
    write_swift()
    write_runtime()
    write_client_files()
