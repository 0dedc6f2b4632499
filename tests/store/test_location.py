"""Rally's ``[database] connection``."""

import json
import sqlite3
from contextlib import closing

import pytest

from pacenote import api, settings
from pacenote._core.records.ledger import Entry
from pacenote._core.store import Store

TASK = {"scenario": {"Dummy.dummy": {}}}


@pytest.fixture
def connect(pacenote):
    def write(url, key="[database]\nconnection"):
        return pacenote.write(pacenote.home.parent / ".rally/rally.conf", f"{key} = {url}\n")

    return write


def shown(pacenote):
    done = pacenote("db", "show")
    return done.stdout.strip().removeprefix("sqlite:///"), done.stderr


def test_a_sqlite_file_holds_the_tasks_and_has_envs_of_its_own(pacenote, connect):
    file = pacenote.folder / "new folder/rally.sqlite"
    connect(f"sqlite:///{file}  # on the large disk")
    pacenote("env", "create", "--name", "lab")
    assert "WARNING" not in pacenote.start(TASK).stderr
    with closing(sqlite3.connect(file)) as connection:
        [(uuid,)] = connection.execute("SELECT uuid FROM tasks")
    assert file.stat().st_mode & 0o777 == 0o600
    assert not list(pacenote.home.glob("*"))
    # Whoever shares the file shares its current task and its locks too.
    elsewhere = {"PACENOTE_HOME": str(pacenote.folder / "other")}
    assert uuid in pacenote("task", "status", env=elsewhere).stdout
    other = pacenote.write("other.conf", "[sql]\nconnection = sqlite:///other.db?timeout=5")
    assert json.loads(pacenote("--config-file", other, "env", "list", "--json").stdout) == []


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("mysql+pymysql://rally:hunter2@127.0.0.1/rally", "a mysql database"),
        ("postgresql://127.0.0.1/rally?password=hunter2", "a postgresql database"),
        ("sqlite://", "no SQLite file"),
        ("sqlite:///$state_path/rally.sqlite", "no SQLite file"),
        ("sqlite:///.", "no SQLite file"),
    ],
)
def test_anything_else_is_reported_without_its_password(pacenote, connect, url, said):
    conf = connect(url)
    file, warning = shown(pacenote)
    assert file == str(pacenote.home / "results.sqlite")
    assert warning.startswith(f"WARNING: {conf}:2: [database] connection names {said}, so it is")
    assert "hunter2" not in warning
    if "hunter2" in url:
        assert "hunter2" not in pacenote("plugin", "settings", "connection").output


@pytest.mark.parametrize("home_in_use", [False, True])
def test_rallys_own_database_is_left_as_it_is(pacenote, connect, home_in_use):
    theirs = pacenote.folder / "rally.sqlite"
    with closing(sqlite3.connect(theirs)) as connection:
        connection.executescript("CREATE TABLE tasks (id); CREATE TABLE alembic_version (n)")
    before = theirs.read_bytes()
    if home_in_use:
        api.create_env("lab", {})
    connect(f"sqlite:///{theirs}")
    file, warning = shown(pacenote)
    folder = pacenote.home if home_in_use else f"{theirs}.pacenote"
    assert file == f"{folder}/results.sqlite"
    assert "another program's database" in warning
    assert file in warning
    pacenote("db", "recreate")
    assert shown(pacenote)[0] == file
    assert theirs.read_bytes() == before


def test_leaving_an_earlier_store_is_said_and_can_be_undone(pacenote, connect):
    Store(pacenote.home).close()
    connect("sqlite:///new.sqlite")
    assert "starts a new store" in shown(pacenote)[1]
    pacenote.write(pacenote.home / "pacenote.conf", "[database]\nconnection =\n")
    assert shown(pacenote) == (str(pacenote.home / "results.sqlite"), "")


def test_a_relative_path_starts_at_the_file_that_sets_it(pacenote, connect):
    connect("sqlite:///data/runs.sqlite")
    expected = pacenote.home.parent / ".rally/data/runs.sqlite"
    assert shown(pacenote)[0] == str(expected)
    (pacenote.folder / "link.conf").symlink_to(pacenote.home.parent / ".rally/rally.conf")
    assert str(expected) in pacenote("--config-file", "link.conf", "db", "show").stdout


def test_another_homes_store_is_shared_with_its_locks(pacenote, connect):
    with Store(pacenote.folder / "theirs") as store, store.running("a" * 8):
        store.add_task(api.TaskResult(uuid="a" * 8, status="running"), [])
        connect(f"sqlite:///{store.database.path}")
        assert pacenote("task", "status", "a" * 8).stdout.endswith(": running\n")


def test_stores_in_one_folder_keep_their_ledgers_credentials_apart(tmp_path, monkeypatch):
    def store(name):
        url = f"sqlite:///{tmp_path}/{name}"
        monkeypatch.setattr(settings, "_values", {("database", "connection"): (url, "a.conf")})
        return Store()

    entry = Entry(key="k", task="t", kind="crate", private_data={"token": "hunter2"})
    with store("a.sqlite") as first:
        first.add_task(api.TaskResult(uuid="t", status="finished"), [])
        first.ledger.write(entry, durable=False)
    store("b.sqlite").close()
    with store("a.sqlite") as first:
        assert first.ledger.of_task("t") == [entry]


def test_a_file_that_is_no_database_is_refused_unchanged(pacenote, connect):
    notes = pacenote.write("notes.txt", "Some notes.\n" * 20)
    connect(f"sqlite:///{notes}")
    assert "[database] connection" in pacenote("task", "list", code=1).stderr
    assert notes.read_text() == "Some notes.\n" * 20
