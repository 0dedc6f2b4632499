import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from pacenote import api, testing
from pacenote.errors import PacenoteError


@pytest.fixture
def context(tmp_path):
    """What the context ``notes_database`` would have stored."""
    path = tmp_path / "notes.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TABLE notebooks (id, name);
            CREATE TABLE notes (notebook, text);
            INSERT INTO notebooks VALUES (7, 'ideas');
        """)
    return {"notes_database": str(path)}


def test_a_name_becomes_an_id(context):
    assert testing.resolve("notebook", {"name": "ideas"}, context=context) == 7


def test_a_wrong_name_gets_a_suggestion(context):
    with pytest.raises(PacenoteError, match="Did you mean 'ideas'"):
        testing.resolve("notebook", {"name": "idea"}, context=context)


def test_an_iteration_times_both_steps(context):
    args = {"notebook": {"name": "ideas"}}
    scenario = testing.run_iteration("Notes.add_and_read", args, context=context)
    assert [action["name"] for action in scenario.atomic_actions()] == ["notes.add", "notes.read"]


def test_the_task_passes_and_leaves_nothing(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("PACENOTE_HOME", str(tmp_path / "home"))
    assert api.run_task(Path(__file__).parents[1] / "task.yaml").passed
    assert not list(scratch.glob("c_rally_*"))
