"""Tasks on a real Ray cluster of two nodes. The "cloud" is a server that logs what it is sent."""

import hashlib
import json
import os
import runpy
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from pacenote._core.store import Store

pytestmark = [
    pytest.mark.skipif(find_spec("ray") is None, reason="needs the ray extra"),
    pytest.mark.timeout(240),
]

Cluster = runpy.run_path(str(Path(__file__).with_name("cluster.py")))["Cluster"]

RESOURCE_TESTS = Path(__file__).parents[1] / "resources"

PLUGINS = """
    import hashlib, os, sys, time
    from pathlib import Path
    from typing import Annotated
    from pacenote import atomic, ledger, platform, scenario, types
    from pacenote import http

    @ledger.configure(name="thing")
    class Things(ledger.ResourceKind):
        SETTLE_SECONDS = 0.1

        def find(self, entry):
            return [entry.name]

        def delete(self, entry):
            http.delete(f"{entry.data['url']}/{entry.id}").raise_for_status()

    @scenario.configure(name="Things.make")
    class Make(scenario.Scenario):
        def run(self, url: str, row=None):
            name = self.generate_random_name()
            entry = self.ledger.intend("thing", name, url=url)
            sent = {"node": os.environ["NODE"], "pid": os.getpid(), "row": row, "cwd": os.getcwd()}
            with atomic.ActionTimer(self, "make"):
                http.put(f"{url}/{name}", json={**sent, "number": self.context["iteration"]})
            self.ledger.confirm(entry, name)

    @platform.configure(name="existing", platform="site")
    class Site(platform.Platform):
        CONFIG_SCHEMA = {"type": "object"}

        def create(self):
            return dict(self.spec), {}

        def check_health(self):
            return {"available": True}

    @scenario.configure(name="Things.look")
    class Look(scenario.Scenario):
        def run(
            self,
            url: str,
            image: Annotated[str, types.Convert("path_or_url")],
            key: Annotated[str, types.Convert("secret")],
            password: str,
        ):
            from tools import greeting

            print("printed", key, password)
            print("warned", key, password, file=sys.stderr)
            with open(image, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            seen = {
                "node": os.environ["NODE"],
                "words": greeting.WORD + Path(__file__).with_name("name.txt").read_text(),
                "digest": digest,
                "key": key,
                "copies": sorted(path.name for path in Path().rglob("*.*") if path.is_file()),
                "image": image,
                "surroundings": [*os.environ, *sys.path, os.getcwd()],
            }
            authority = self.context["env"]["platforms"]["site"]["https_cacert"]
            http.post(url, json=seen, verify=authority).raise_for_status()
            raise ValueError(f"refused {key} and {password}")
"""


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    with Cluster(hidden=str(tmp_path_factory.getbasetemp())) as cluster:
        cluster.add("head", cpus=2, clock_shift=5_000)
        yield cluster


@pytest.fixture
def cluster(running_cluster, pacenote, monkeypatch):
    if "second" not in running_cluster.nodes:
        shutil.rmtree(running_cluster.folder / "second", ignore_errors=True)
        running_cluster.add("second", cpus=2, clock_shift=900_000)
    for name, value in running_cluster.variables.items():
        monkeypatch.setenv(name, value)
    pacenote.plugin(PLUGINS)
    return running_cluster


class Cloud(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.home = home
        self.things = set()
        self.log = []

    def handle_error(self, *_):
        """Workers get killed in the middle of requests."""

    @contextmanager
    def serving(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        with self:
            yield self
            self.shutdown()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        cloud, name, now = self.server, self.path[1:], time.time()
        if self.command == "DELETE":
            cloud.things.discard(name)
        else:
            sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            if self.command == "PUT":
                cloud.things.add(name)
                with Store(cloud.home) as store:
                    sent["intended"] = name in [each.name for each in store.ledger.of_kind("thing")]
            cloud.log.append({**sent, "at": now})
        self.send_response_only(204)
        self.end_headers()

    do_GET = do_PUT = do_POST = do_DELETE = answer


@pytest.fixture
def cloud(home):
    with Cloud(home).serving() as server:
        yield server


def on(cluster, workers=2):
    return "--ray", cluster.address, "--workers", workers


def making(cloud, runner, **args):
    return {"scenario": {"Things.make": {"url": cloud.url, **args}}, "runner": runner}


def in_turn(*workloads):
    return {"version": 2, "title": "t", "subtasks": [{"title": "t", "workloads": workloads}]}


def under_way(pacenote, cluster, cloud, *later):
    """A long task, once both nodes have had results stored."""
    path = pacenote.write(
        "task.json", in_turn(making(cloud, {"rps": {"rps": 20, "duration": 200}}), *later)
    )
    process = pacenote.spawn("task", "start", path, *on(cluster))

    def stored():
        assert process.poll() is None, process.stdout.read()
        return len({each["node"] for each in cloud.log}) == 2 and len(cloud.log) > 20

    pacenote.wait_until(stored)
    return process


def workers_alive(cloud):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in {each["pid"] for each in cloud.log} if alive(pid)]


def copies(cluster):
    return list(cluster.folder.glob("*/pacenote-*"))


def test_a_mix_has_the_same_order_as_on_one_machine(pacenote, cluster, cloud):
    mix = [
        {"name": name, "weight": weight, "scenario": making(cloud, {}, row=name)["scenario"]}
        for name, weight in (("common", 3), ("rare", 1))
    ]
    task = in_turn({"mix": mix, "runner": {"rps": {"times": 40, "rps": 100}}})
    pacenote.start(task, "--seed", 5, *on(cluster))
    assert len({each["node"] for each in cloud.log}) == 2
    sent = {each["number"]: each["row"] for each in cloud.log}
    assert Counter(sent.values()) == {"common": 30, "rare": 10}
    pacenote.start(task, "--seed", 5, "--workers", 1, env={"NODE": "here"})
    recorded = pacenote.last_run().samples().iterations()
    assert {each["iteration"]: each["entry"] for each in recorded} == sent


def test_the_demo_runs_on_every_cpu(pacenote, cluster):
    for name in ("task.yaml", "library.py"):
        pacenote.write(name, (files("pacenote") / "starter" / name).read_text())
    arguments = ("--plugin-paths", "library.py", "task", "start", "task.yaml")
    done = pacenote(*arguments, "--ray", cluster.address, code=None)
    workload = pacenote.last_run().workloads[0]
    assert workload.error is None, done.output
    assert (workload.summary.iterations, workload.summary.failed) == (300, 0)
    assert (workload.steps[0].workers, workload.leftovers) == (4, ())
    assert "ray" not in done.stderr.lower().split()


def test_a_journeys_users_log_in_once_for_all_nodes(pacenote, cluster):
    notes = runpy.run_path(str(RESOURCE_TESTS.with_name("journeys") / "notes_service.py"))
    pacenote.write("users.csv", notes["ACCOUNTS"])
    with notes["serving"]() as service:
        service.lifetime = 3
        workload = notes["notes"](service, runner={"rps": {"rps": 30, "duration": 4}})
        pacenote.start(workload, "--ray", cluster.address, "--workers", 4)
    assert pacenote.last_run().workloads[0].steps[0].workers == 4
    assert service.counts.pop("renewed") >= 6
    assert (service.counts, service.notes) == (
        {f"login of {it}": 1 for it in service.passwords},
        {},
    )


def test_no_account_is_held_twice_in_100_000_iterations_with_timeouts(pacenote, cluster):
    witness = runpy.run_path(str(RESOURCE_TESTS / "witness.py"))
    pacenote.plugin(witness["PLUGINS"])
    pacenote.write("accounts.csv", "name\n" + "".join(f"a{n}\n" for n in range(9)))
    row = {"dataset": {"path": "accounts.csv", "column": "name", "order": "exclusive"}}
    with witness["witness"]() as seen:
        args = {"port": seen.port, "account": {"$resource": row}, "every": 4000, "hang": 0.4}
        runner = {"constant": {"times": 100_000, "concurrency": 8, "timeout": 0.2}}
        task = {"scenario": {"Account.use": args}, "runner": runner}
        pacenote.start(task, *on(cluster), code=2, timeout=200)
    summary = pacenote.last_run().workloads[0].summary
    assert (summary.iterations, [each.type for each in summary.errors]) == (100_000, ["Timeout"])
    assert (seen.clashes, len(seen.last), len(seen.workers)) == (0, 9, 2)


def test_the_nodes_share_each_users_session(pacenote, cluster):
    tokens = runpy.run_path(str(RESOURCE_TESTS / "token_service.py"))
    pacenote.plugin(tokens["PLUGINS"])
    with tokens["token_service"]() as service:
        service.lifetime = 3
        task = {
            "scenario": {"Token.use_async": {}},
            "contexts": {"accounts": {"url": service.url, "size": 50}},
            "runner": {"constant_for_duration": {"duration": 5, "concurrency": 8}},
        }
        pacenote.start(task, *on(cluster, 4))
    assert (service.counts["/login"], service.counts["refused"], len(service.workers)) == (50, 0, 4)
    assert service.counts["/refresh"] >= 50
    assert set(service.offered.values()) == {1}


def test_the_nodes_share_one_schedule_one_dataset_and_one_ledger(pacenote, cluster, cloud):
    pacenote.write("rows.csv", "n\n" + "".join(f"{n}\n" for n in range(60)))
    row = {"$resource": {"dataset": {"path": "rows.csv", "order": "unique", "column": "n"}}}
    runners = {"rps": {"rps": 30, "times": 60}}, {"constant": {"times": 60, "concurrency": 4}}
    pacenote.start(in_turn(*(making(cloud, each, row=row) for each in runners)), *on(cluster))

    run = pacenote.last_run()
    assert len(cloud.log) == 120
    for position, log in enumerate([cloud.log[:60], cloud.log[60:]]):
        assert sorted(each["number"] for each in log) == list(range(1, 61))
        assert len({each["row"] for each in log}) == 60
        assert {Path(each["cwd"]).parent.name for each in log} == {"head", "second"}
        # The nodes' clocks are hours apart, yet the stored times fit those of the server.
        arrived = {each["number"]: each["at"] for each in log}
        for batch in run.samples(position).batches():
            for number, start in zip(batch.number, batch.start, strict=True):
                assert start - 0.1 < arrived[number]
        step = run.workloads[position].steps[0]
        assert step.started_at < run.samples(position).column("start").min() + 0.001
        assert run.samples(position).column("end").max() < step.finished_at + 0.1
    samples = run.samples(0)
    due = samples.column("start") - samples.column("lateness")
    due -= run.workloads[0].steps[0].started_at
    assert sorted(due) == pytest.approx([n / 30 for n in range(60)], abs=0.001)
    assert Counter(each["node"] for each in cloud.log[:60]) == {"head": 30, "second": 30}
    assert all(each["intended"] for each in cloud.log)
    assert (cloud.things, run.store.ledger.counts(), workers_alive(cloud)) == (set(), {}, [])


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_files_reach_the_nodes_and_secrets_reach_nothing_else(pacenote, cluster, home):
    folder = pacenote.folder
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    subprocess.run(f"openssl {request} {names}".split(), cwd=folder, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "ca.pem", folder / "key.pem")
    server = Cloud(home)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http", "https")

    pacenote.plugin("WORD = 'hello '", "tools/greeting.py")
    pacenote.plugin("world", "name.txt")
    pacenote.plugin("not for the nodes", "private.txt")
    image = os.urandom(3_500_000)
    (folder / "disk.img").write_bytes(image)
    key, password = uuid.uuid4().hex, uuid.uuid4().hex
    pacenote.write("env.json", {"existing@site": {"https_cacert": str(folder / "ca.pem")}})
    pacenote("env", "create", "--name", "site", "--spec", "env.json")
    look = {"url": url, "image": "disk.img", "key": {"env": "THE_KEY"}, "password": "{{ word }}"}
    check = {"url": url, "method": "GET", "status_code": 204, "verify": "ca.pem"}
    twice = {"constant": {"times": 2, "concurrency": 2}}
    task = in_turn(
        {"scenario": {"Things.look": look}, "runner": twice},
        {"scenario": {"HttpRequests.check_request": check}, "runner": twice},
    )
    with server.serving():
        arguments = (*on(cluster), "--env", "site", "--task-args", json.dumps({"word": password}))
        done = pacenote.start(task, *arguments, env={"THE_KEY": key}, code=2)

    run = pacenote.last_run()
    errors = [each["error"] for each in run.samples(0).iterations()]
    assert len(errors) == 2
    assert all("refused *** and ***" in str(error) for error in errors), errors
    assert run.workloads[1].passed
    assert done.stdout.count("printed *** ***\n") == 2
    assert done.stderr.count("warned") == 2
    assert {seen["node"] for seen in server.log[:2]} == {"head", "second"}
    for seen in server.log[:2]:
        assert seen["words"] == "hello world"
        assert (seen["digest"], seen["key"]) == (hashlib.sha256(image).hexdigest(), key)
        assert Path(seen["image"]).is_relative_to(cluster.folder / seen["node"])
        sent = {name for name in seen["copies"] if not name.endswith(".pyc")}
        assert sent == {"ca.pem", "disk.img", "greeting.py", "name.txt", "plugins.py"}
        assert not {"THE_KEY", "PACENOTE_HOME", str(folder)} & set(seen["surroundings"])
    assert copies(cluster) == []

    dump = "import ray; ray.init('auto'); s = ray._private.state; print(s.jobs(), s.actors())"
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    metadata = subprocess.check_output(
        [sys.executable, "-c", dump.replace("auto", cluster.address)], env={**os.environ, **quiet}
    )
    logs = b"".join(path.read_bytes() for path in cluster.folder.rglob("*") if path.is_file())
    assert b"ray_bridge" in metadata
    for kept in (metadata, logs):
        assert b"Node" in kept
        assert not [text for text in (key, password, str(folder)) if text.encode() in kept]


def test_the_files_that_plugins_declare_reach_the_nodes(pacenote, cluster, cloud):
    source = """
        from pathlib import Path
        from pacenote import http, scenario, types

        HERE = Path(__file__).parent

        class Text(types.DeferredResource):
            def resolve(self, scenario):
                return (HERE.parent / "words" / "deep" / "one.txt").read_text()

        @types.configure(name="word")
        class Word(types.ResourceType):
            WORKER_FILES = ("../words",)

            def pre_process(self, *, resource_spec: str, config, output_type):
                return Text()

        class Base(scenario.Scenario):
            WORKER_FILES = ("*.json",)

        @scenario.configure(name="Files.read")
        class Read(Base):
            WORKER_FILES = ("../empty.bin",)

            def run(self, url: str, word: str):
                seen = [path.name for path in HERE.parent.rglob("*.*") if ".py" not in path.name]
                http.post(url, json={"word": word, "seen": sorted(seen)})

        @scenario.configure(name="Files.unused")
        class Unused(scenario.Scenario):
            WORKER_FILES = ("../unused.txt", "../absent.txt")
    """
    pacenote.write("own/code/declaring.py", source)
    for name in ("code/a.json", "code/b.json", "code/c.txt", "unused.txt", "words/deep/one.txt"):
        pacenote.write(f"own/{name}", "hello")
    pacenote.write("own/empty.bin", "")
    arguments = {"url": cloud.url, "word": {"$resource": {"word": "any"}}}
    task = pacenote.write("task.json", {"scenario": {"Files.read": arguments}})
    pacenote("--plugin-paths", "own/code", "task", "start", task, *on(cluster))
    (sent,) = cloud.log
    assert (sent["word"], sent["seen"]) == ("hello", ["a.json", "b.json", "empty.bin", "one.txt"])


def test_another_version_is_refused_before_anything_is_made(pacenote, cluster, cloud):
    program = "import pacenote; pacenote.__version__ = '0.0.0'; import pacenote.__main__"
    path = pacenote.write("task.json", making(cloud, {"serial": {}}))
    command = [sys.executable, "-c", program, "task", "start", path, *map(str, on(cluster))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "but this machine has Pacenote 0.0.0" in " ".join(done.stderr.split())
    assert cloud.log == []


def test_too_many_workers_are_refused(pacenote, cluster, cloud):
    done = pacenote.start(making(cloud, {"serial": {}}), *on(cluster, 5), code=1)
    assert "too few CPUs: 4, where the workers need 5" in done.stderr


def test_sigterm_stops_the_load_and_cleans_up(pacenote, cluster, cloud):
    process = under_way(pacenote, cluster, cloud)
    process.terminate()
    assert process.wait(60) == 128 + signal.SIGTERM
    assert pacenote.last_run().task.status == "aborted"
    assert (cloud.things, workers_alive(cloud), copies(cluster)) == (set(), [], [])


def test_ctrl_z_stops_the_workers_on_every_node(pacenote, cluster, cloud):
    process = under_way(pacenote, cluster, cloud)
    workers = [psutil.Process(pid) for pid in workers_alive(cloud)]
    process.send_signal(signal.SIGTSTP)
    pacenote.wait_until(lambda: all(each.status() == psutil.STATUS_STOPPED for each in workers))
    time.sleep(5)  # longer than a node's lease
    before = len(cloud.log)
    process.send_signal(signal.SIGCONT)
    pacenote.wait_until(lambda: len({each["node"] for each in cloud.log[before:]}) == 2)
    process.terminate()
    assert "Ctrl-Z stopped the load" in process.communicate(timeout=60)[0]
    assert pacenote.last_run().workloads[0].summary.latency.max < 5
    assert cloud.things == set()


def test_workers_stop_when_the_coordinator_is_killed(pacenote, cluster, cloud):
    process = under_way(pacenote, cluster, cloud)
    (bridge,) = psutil.Process(process.pid).children()
    process.kill()
    pacenote.wait_until(lambda: not workers_alive(cloud) and not copies(cluster))
    pacenote.wait_until(lambda: not bridge.is_running() or bridge.status() == "zombie")
    assert cloud.things
    pacenote("task", "cleanup")
    assert cloud.things == set()


def test_workers_stop_when_the_coordinator_cannot_be_heard(pacenote, cluster, cloud):
    process = under_way(pacenote, cluster, cloud)
    (bridge,) = psutil.Process(process.pid).children()
    bridge.suspend()  # to the nodes, that is a cut cable
    try:
        pacenote.wait_until(lambda: not workers_alive(cloud) and not copies(cluster))
    finally:
        bridge.resume()
    assert process.wait(60) == 2
    assert cloud.things == set()


def test_a_lost_node_fails_the_run_keeps_the_results_and_cleans_up(pacenote, cluster, cloud):
    process = under_way(pacenote, cluster, cloud, making(cloud, {"serial": {}}))
    cluster.kill("second")
    output, _ = process.communicate(timeout=60)
    assert process.returncode == 2
    assert "Traceback" not in output
    run = pacenote.last_run()
    assert not run.passed
    for workload in run.workloads:
        assert "at second was lost" in workload.error.message
    numbers = [each["number"] for each in cloud.log]
    assert len(numbers) == len(set(numbers)), "nothing may run twice"
    stored = set(run.samples(0).column("number"))
    assert {each["number"] for each in cloud.log if each["node"] == "head"} <= stored
    assert stored & {each["number"] for each in cloud.log if each["node"] == "second"}
    assert (cloud.things, run.store.ledger.counts(), workers_alive(cloud)) == (set(), {}, [])


@pytest.mark.parametrize("listening", [False, True])
def test_an_address_without_a_cluster_is_an_error(pacenote, listening):
    pacenote.write(pacenote.home / "pacenote.conf", "[ray]\nwait_seconds = 1\n")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        done = pacenote.start({"scenario": {"Dummy.dummy": {}}}, "--ray", address, code=1)
    assert f"Cannot reach a Ray cluster at {address}" in done.stderr
