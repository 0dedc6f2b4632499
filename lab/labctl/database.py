"""Creates the databases, and saves and restores their rows."""

import getpass
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pymysql

from . import process
from .layout import (
    ADMIN,
    BACKEND_PASSWORD,
    BACKEND_USER,
    BIN,
    DATA,
    ETC,
    HOST,
    REGION,
    RUN,
    conf,
    url,
)

Error = pymysql.Error
DATABASES = (
    "keystone",
    "glance",
    "placement",
    "nova",
    "nova_api",
    "nova_cell0",
    "neutron",
    "cinder",
    "watcher",
    "heat",
    "barbican",
    "designate",
)
SNAPSHOT = "pristine"


def connect() -> Any:
    return pymysql.connect(
        unix_socket=str(RUN / "mariadb.sock"),
        user=getpass.getuser(),
        autocommit=True,
    )


def is_up() -> bool:
    connect().close()
    return True


def initialize_server() -> None:
    process.run(
        "setup-mariadb",
        "mariadb-install-db",
        f"--defaults-file={ETC / 'mariadb.cnf'}",
        f"--datadir={DATA / 'mariadb'}",
        f"--user={getpass.getuser()}",
        f"--auth-root-socket-user={getpass.getuser()}",
        "--skip-test-db",
        "--skip-name-resolve",
    )


def manage(tool: str, *arguments: object) -> None:
    project = tool.partition("-")[0]
    process.run(f"setup-{project}", BIN / tool, "--config-file", conf(project), *arguments)


def schema_steps() -> list[list[tuple[Any, ...]]]:
    """One list of commands for each project; the lists are independent, slowest first."""
    owner = ("--keystone-user", os.getuid(), "--keystone-group", os.getgid())
    return [
        [("neutron-db-manage", "upgrade", "heads")],
        [
            ("nova-manage", "api_db", "sync"),
            ("nova-manage", "cell_v2", "map_cell0"),
            ("nova-manage", "cell_v2", "create_cell", "--name", "cell1"),
            ("nova-manage", "db", "sync"),
        ],
        [
            ("keystone-manage", "db_sync"),
            ("keystone-manage", "fernet_setup", *owner),
            ("keystone-manage", "credential_setup", *owner),
            (
                "keystone-manage",
                "bootstrap",
                "--bootstrap-username",
                ADMIN.user,
                "--bootstrap-password",
                ADMIN.password,
                "--bootstrap-project-name",
                ADMIN.project,
                "--bootstrap-region-id",
                REGION,
                "--bootstrap-public-url",
                url("keystone"),
                "--bootstrap-internal-url",
                url("keystone"),
                "--bootstrap-admin-url",
                url("keystone"),
            ),
        ],
        [("cinder-manage", "db", "sync")],
        [("glance-manage", "db_sync")],
        [("watcher-db-manage", "upgrade")],
        [("heat-manage", "db_sync")],
        [("barbican-manage", "db", "upgrade")],
        [("designate-manage", "database", "sync")],
        [("placement-manage", "db", "sync")],
    ]


def create(names: Sequence[str]) -> None:
    """Make empty databases, in place of any that exist."""
    with connect() as connection, connection.cursor() as sql:
        account = (BACKEND_USER, HOST)
        sql.execute(
            "CREATE USER IF NOT EXISTS %s@%s IDENTIFIED BY %s", (*account, BACKEND_PASSWORD)
        )
        sql.execute("SET foreign_key_checks = 0")  # or Gnocchi's old tables cannot be dropped
        for name in names:
            sql.execute(f"CREATE OR REPLACE DATABASE {name} CHARACTER SET utf8")
            sql.execute(f"GRANT ALL ON {name}.* TO %s@%s", account)


def create_schemas() -> None:
    create(DATABASES)

    def run_in_order(steps: list[tuple[Any, ...]]) -> None:
        for step in steps:
            manage(*step)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run_in_order, schema_steps()))


def add_agent(host: str) -> None:
    """The record of an L2 agent. None runs, so its last heartbeat lies far in the future."""
    with connect() as connection, connection.cursor() as sql:
        sql.execute(
            "INSERT INTO neutron.agents (id, agent_type, `binary`, topic, host, configurations,"
            " created_at, started_at, heartbeat_timestamp) VALUES (UUID(), 'Open vSwitch agent',"
            " 'neutron-openvswitch-agent', 'N/A', %s, '{}', NOW(), NOW(), '2100-01-01')",
            (host,),
        )


def tables(sql: Any, schemas: tuple[str, ...]) -> Any:
    sql.execute(
        "SELECT table_schema, table_name FROM information_schema.tables"
        " WHERE table_type = 'BASE TABLE' AND table_schema IN %s",
        (schemas,),
    )
    return sql.fetchall()


def save() -> None:
    """Copy each table that has rows into the snapshot database, as `schema__table`."""
    with connect() as connection, connection.cursor() as sql:
        sql.execute(f"CREATE DATABASE {SNAPSHOT} CHARACTER SET utf8")
        for schema, table in tables(sql, DATABASES):
            if sql.execute(f"SELECT 1 FROM {schema}.`{table}` LIMIT 1"):
                sql.execute(
                    f"CREATE TABLE {SNAPSHOT}.`{schema}__{table}` SELECT * FROM {schema}.`{table}`"
                )


def restore() -> None:
    """Put back the saved rows in one transaction, so that the services can keep running."""
    with connect() as connection, connection.cursor() as sql:
        saved = {name for _, name in tables(sql, (SNAPSHOT,))}
        sql.execute("SET foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO'")
        connection.begin()
        for schema, table in tables(sql, DATABASES):
            sql.execute(f"DELETE FROM {schema}.`{table}`")
            if f"{schema}__{table}" in saved:
                sql.execute(
                    f"INSERT INTO {schema}.`{table}` SELECT * FROM {SNAPSHOT}.`{schema}__{table}`"
                )
        connection.commit()
