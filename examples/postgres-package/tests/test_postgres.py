import json
import subprocess
import sys
from pathlib import Path

import pytest

from pacenote import api

TASK = Path(__file__).parents[1] / "task.yaml"
WORKERS, POOL_SIZE = 2, 4
CONNECTIONS = WORKERS * POOL_SIZE


@pytest.fixture
def pacenote(tmp_path, monkeypatch, database):
    """Run the command, check its exit code, and give all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PACENOTE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("POSTGRES_DSN", database.dsn())

    def run(*args, code=0):
        command = [Path(sys.executable).with_name("pacenote"), *args]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def start(sql, *parameters, **runner):
    """The command line that runs this statement."""
    pool = {"dsn": {"$resource": {"secret": {"env": "POSTGRES_DSN"}}}, "size": POOL_SIZE}
    args = {"pool": pool, "sql": sql, "parameters": parameters}
    runner = {"type": "constant", "concurrency": CONNECTIONS, **runner}
    Path("task.json").write_text(json.dumps({"Postgres.query": [{"args": args, "runner": runner}]}))
    return "task", "start", "task.json", f"--workers={WORKERS}"


def test_the_task_passes(pacenote, database):
    pacenote("task", "start", TASK, f"--workers={WORKERS}")
    assert len(api.load_run().samples(0).action("postgres.query")) == 200
    assert database.sessions() == {"all": CONNECTIONS, "abandoned": 0, "failed": 0}


def test_each_worker_opens_its_pool_before_the_load_and_keeps_it(pacenote, database):
    database.ask("CREATE TABLE visits (note text, worker text, connections int)")
    sql = """
        INSERT INTO visits
        SELECT $1, current_setting('application_name'), count(*)
        FROM pg_stat_activity WHERE application_name LIKE 'pacenote-%' AND datname = $2
    """
    note = "it's only text; --"
    # With one iteration at a time in each worker, the load itself needs only two connections.
    pacenote(*start(sql, note, database.name, times=400, concurrency=WORKERS))
    assert database.sessions() == {"all": 1 + CONNECTIONS, "abandoned": 0, "failed": 0}
    assert database.ask("SELECT note, count(*) FROM visits GROUP BY note") == f"{note}|400"
    assert database.ask("SELECT count(DISTINCT worker) FROM visits") == str(WORKERS)
    assert database.ask("SELECT DISTINCT connections FROM visits") == str(CONNECTIONS)


@pytest.mark.parametrize("concurrency", [CONNECTIONS, 2 * CONNECTIONS])
def test_the_pools_outlast_timeouts_and_are_closed(pacenote, database, concurrency):
    sleep = start("SELECT pg_sleep($1)", 600, times=32, concurrency=concurrency, timeout=0.5)
    pacenote(*sleep, code=2)
    assert database.sessions() == {"all": CONNECTIONS, "abandoned": 0, "failed": 0}
    iterations = list(api.load_run().samples(0).iterations())
    assert [each["error"][0] for each in iterations] == ["Timeout"] * 32


PREPARED = """
import os, asyncpg
from pacenote import scenario

@scenario.configure(name="Postgres.prepared")
class Prepared(scenario.Scenario):
    @classmethod
    async def prepare_worker(cls, context):
        dsn = os.environ["POSTGRES_DSN"]
        context["pool"] = await asyncpg.create_pool(dsn, min_size=4, max_size=4)

    async def run(self):
        assert await self.context["pool"].fetchval("SELECT 7") == 7
"""


def test_a_pool_from_prepare_worker_lives_in_the_same_way(pacenote, database):
    Path("prepared.py").write_text(PREPARED)
    runner = {"type": "constant", "times": 100, "concurrency": CONNECTIONS}
    Path("task.json").write_text(json.dumps({"Postgres.prepared": [{"runner": runner}]}))
    pacenote("--plugin-paths=prepared.py", "task", "start", "task.json", f"--workers={WORKERS}")
    assert database.sessions() == {"all": CONNECTIONS, "abandoned": 0, "failed": 0}


def test_the_password_reaches_no_output(pacenote, database, tmp_path):
    # The server repeats the password, on its own, in each iteration's error.
    database.ask(f"CREATE TABLE words AS SELECT 'open {database.password} now' AS word")
    outputs = [
        pacenote("--debug", *start("SELECT word::int FROM words", times=8), code=2),
        pacenote("task", "detailed", "--tracebacks"),
        pacenote("task", "report", "--json"),
        pacenote("task", "report"),
    ]
    for output in outputs:
        assert "open *** now" in output
        assert database.password not in output
    assert database.password not in pacenote("task", "resolve", "task.json")
    stored = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert stored
    assert [path for path in stored if database.password.encode() in path.read_bytes()] == []


def test_a_wrong_password_is_an_error_before_any_load(pacenote, database, monkeypatch):
    monkeypatch.setenv("POSTGRES_DSN", database.dsn(password="thistle-Qz27"))
    output = pacenote("task", "start", TASK, f"--workers={WORKERS}", code=2)
    assert 'password authentication failed for user "tester"' in " ".join(output.split())
    assert "Check the DSN" in output
    assert "Traceback" not in output
    assert "thistle-Qz27" not in output
    assert api.load_run().workloads[0].summary.iterations == 0
    assert database.sessions()["all"] == 0
