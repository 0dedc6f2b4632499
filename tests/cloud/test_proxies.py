"""Runs that reach the lab through a proxy, which may lose an answer or hold a request back."""

import json
import os
import re
import signal
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from campaign import subtasks
from inventory import Cloud
from lab_groups import marks_of
from tenancy import existing_project

NETWORKS = "NeutronNetworks.create_and_delete_networks"
WORD = str(Path(__file__).with_name("tasks") / "templates/word.yaml")
STACKS = {"HeatStacks.create_and_list_stack": {"template_path": WORD, "parameters": {"length": 8}}}
LAB_PORTS = range(15000, 16000)


class Proxy(BaseHTTPRequestHandler):
    """Leads to the lab and nowhere else. The server's ``meddle`` may interfere."""

    def relay(self):
        url = urlsplit(self.path)
        if url.hostname != "127.0.0.1" or url.port not in LAB_PORTS:
            return self.send_error(403)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def forward():
            upstream = HTTPConnection(url.hostname, url.port, timeout=60)
            target = self.path.partition(url.netloc)[2]
            upstream.request(self.command, target, body, dict(self.headers))
            with upstream.getresponse() as response:
                answer = response.status, response.getheaders(), response.read()
            upstream.close()
            return answer

        self.server.seen.append(request := f"{self.command} {url.port}{url.path}")
        if answer := self.server.meddle(request, body, forward):
            status, headers, content = answer
            self.send_response(status)
            for name, value in headers:
                if name.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(content)
        return None

    do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *args):
        pass


@pytest.fixture
def proxy():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    server.seen, server.meddle = [], lambda request, body, forward: forward()
    server.variables = {"http_proxy": f"http://127.0.0.1:{server.server_port}", "no_proxy": ""}
    server.variables |= {"NO_PROXY": "", "OS_CLOUD": "lab-user"}
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_run_goes_through_the_proxy_unless_the_host_is_exempt(proxy, pacenote, footprint):
    task = {"scenario": {NETWORKS: {}}}
    pacenote.start(task, env=proxy.variables | {"no_proxy": "127.0.0.1"})
    assert proxy.seen == []
    pacenote.start(task, env=proxy.variables)
    assert {"POST 15000/v3/auth/tokens", "POST 15696/v2.0/networks"} <= set(proxy.seen)
    assert any(request.startswith("DELETE 15696") for request in proxy.seen)


def test_a_namesake_survives_a_create_without_an_answer(proxy, pacenote, footprint):
    user, name, namesakes = Cloud("lab-user"), f"namesake-{time.time_ns()}", []

    def lose_answer(request, body, forward):
        if not request.startswith("POST 15696"):
            return forward()
        forward()
        namesakes.append(user.call("POST", "network", "/networks", {"network": {"name": name}}))
        return None

    proxy.meddle = lose_answer
    task = {"scenario": {NETWORKS: {"network_create_args": {"name": name}}}}
    pacenote.start(task, env=proxy.variables, code=2)
    left = [each["id"] for each in user.records("network", f"/networks?name={name}", "networks")]
    for id in left:
        user.call("DELETE", "network", f"/networks/{id}")
    assert left == [each["network"]["id"] for each in namesakes]


def test_a_resource_is_not_renamed_before_the_ledger_has_its_id(proxy, pacenote, footprint):
    created, renamed = threading.Event(), threading.Event()

    def freeze_coordinator(request, body, forward):
        if request.startswith("POST 15696"):
            run.send_signal(signal.SIGSTOP)
        answer = forward()
        for start, event in (("POST 15696", created), ("PUT 15696", renamed)):
            if request.startswith(start):
                event.set()
        return answer

    proxy.meddle = freeze_coordinator
    arguments = {"network_update_args": {"admin_state_up": False}}
    task = {"scenario": {"NeutronNetworks.create_and_update_networks": arguments}}
    file = pacenote.write("task.json", task)
    run = pacenote.spawn("task", "start", file, env=os.environ | proxy.variables)
    assert created.wait(60)
    assert not renamed.wait(2)
    run.kill()
    run.wait()
    pacenote("task", "cleanup", env={"OS_CLOUD": "lab-user"})


def test_a_passing_404_does_not_leave_an_ec2_credential(proxy, pacenote, cloud, admin_env):
    def refuse_once(request, body, forward):
        if request.startswith("DELETE") and proxy.seen.count(request) == 1:
            return 404, [], b"Could not find role"
        return forward()

    proxy.meddle = refuse_once
    with existing_project(cloud, admin_env) as project:
        spec = pacenote.write("env.json", json.dumps(project.env))
        pacenote("env", "create", "--name", "existing", "--spec", spec)
        task = {"scenario": {"KeystoneBasic.create_and_list_ec2credentials": {}}}
        pacenote.start(task, env=proxy.variables)
        assert any(request.startswith("DELETE") for request in proxy.seen)
        assert (
            cloud.records("identity", f"/credentials?user_id={project.user}", "credentials") == []
        )


def test_a_deletion_that_heat_accepts_and_drops_is_sent_again(proxy, pacenote, footprint):
    def drop_once(request, body, forward):
        if request.startswith("DELETE 15004") and proxy.seen.count(request) == 1:
            return 204, [], b""
        return forward()

    proxy.meddle = drop_once
    pacenote.start({"scenario": STACKS}, env=proxy.variables)
    assert sum(request.startswith("DELETE 15004") for request in proxy.seen) == 2


def test_a_stack_is_not_deleted_before_its_creation_has_begun(proxy, pacenote, footprint):
    def linger(request, body, forward):
        status, headers, content = forward()
        listed = any(each.startswith("GET") and each.endswith("/stacks") for each in proxy.seen)
        if request.startswith("DELETE 15004"):
            deleted_after.append(len(looks))
        elif listed and "/stacks/" in request and len(looks) < 3:
            looks.append(request)
            stored = {"stack_status": "CREATE_IN_PROGRESS", "stack_status_reason": ""}
            content = json.dumps({"stack": json.loads(content)["stack"] | stored}).encode()
            headers = [("Content-Type", "application/json")]
        return status, headers, content

    looks, deleted_after, proxy.meddle = [], [], linger
    pacenote.start({"scenario": STACKS}, env=proxy.variables)
    assert deleted_after == [3]


@pytest.mark.full
def test_a_stack_that_is_found_as_it_begins_leaves_no_project(proxy, pacenote, cloud, admin_env):
    def hang_up(request, body, forward):
        if not request.startswith("POST 15004"):
            return forward()
        creating.append(threading.Thread(target=forward))
        creating[-1].start()
        return time.sleep(0.1)

    creating, proxy.meddle = [], hang_up
    task = {"scenario": STACKS, "runner": {"constant": {"times": 4, "concurrency": 4}}}
    with existing_project(cloud, admin_env) as project:
        spec = pacenote.write("env.json", json.dumps(project.env))
        pacenote("env", "create", "--name", "existing", "--spec", spec)
        pacenote.start(task, env=proxy.variables, code=2)
        for thread in creating:
            thread.join()
        assert len(creating) == 4
        assert [item for item in cloud.inventory() if item.name.startswith(project.id)] == []


@pytest.mark.full
def test_a_create_that_arrives_long_after_its_timeout_is_cleaned_up(proxy, pacenote, footprint):
    arrived = threading.Event()

    def hold_back(request, body, forward):
        if not request.startswith("POST 15696"):
            return forward()
        time.sleep(15)
        forward()
        return arrived.set()

    proxy.meddle = hold_back
    task = {"scenario": {NETWORKS: {}}, "runner": {"constant": {"times": 1, "timeout": 1}}}
    pacenote.start(task, env=proxy.variables, code=2)
    assert arrived.wait(60)


@pytest.mark.full
def test_a_quota_update_that_arrives_after_its_timeout_is_undone(proxy, pacenote, cloud, admin_env):
    arrived = threading.Event()

    def hold_back(request, body, forward):
        if not request.startswith("PUT 15774") or held:
            return forward()
        held.append(request)
        time.sleep(6)
        forward()
        return arrived.set()

    held, proxy.meddle = [], hold_back
    with existing_project(cloud, admin_env) as project:
        spec = pacenote.write("env.json", json.dumps(project.env_with_admin))
        pacenote("env", "create", "--name", "existing", "--spec", spec)
        task = {"scenario": {"Quotas.nova_update": {}}, "runner": {"serial": {"timeout": 1}}}
        pacenote.start(task, env=proxy.variables, code=2)
        assert arrived.wait(60)
        assert [
            item for item in cloud.inventory() if item[::3] == ("nova_quotas", project.id)
        ] == []


@pytest.mark.full
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "title", [pytest.param(title, marks=marks_of(each)) for title, each in subtasks().items()]
)
def test_any_one_answer_may_be_lost(title, proxy, pacenote, footprint, cloud, admin_env):
    """Each run loses the answer to another request that changes something, until none is left."""
    lost, lock, this_run = set(), threading.Lock(), []

    def lose_one(request, body, forward):
        answer = forward()
        if request.startswith(("GET", "HEAD", "DELETE")) or request.endswith("/tokens"):
            return answer
        form = re.sub(r"(?<=/)(AUTH_)?([\da-f-]{32,}|[sc]_rally_\w+|pacenote:.*)", "*", request)
        with lock:
            if this_run or form in lost:
                return answer
            this_run.append(form)
            return lost.add(form)

    def owned():
        return {item for item in cloud.inventory() if item.owner in (project.id, project.user)}

    proxy.meddle = lose_one
    pacenote.write(pacenote.home / "pacenote.conf", "[openstack]\ncleanup_unanswered_timeout = 2")
    pacenote.folder.joinpath("tasks").symlink_to(Path(__file__).with_name("tasks"))
    with existing_project(cloud, admin_env) as project:
        spec = pacenote.write("env.json", json.dumps(project.env_with_admin))
        pacenote("env", "create", "--name", "existing", "--spec", spec)
        cloud.records("network", f"/security-groups?project_id={project.id}", "security_groups")
        task, before = {"version": 2, "title": title, "subtasks": [subtasks()[title]]}, owned()
        while True:
            this_run.clear()
            done = pacenote.start(task, "--workers", 1, env=proxy.variables, code=None, timeout=300)
            assert footprint.leftovers() == [], (this_run, done.output)
            assert owned() == before, (this_run, done.output)
            if not this_run:
                break
    assert done.returncode == 0, done.output
    assert lost
