"""Tests on the lab. They are skipped unless `eval "$(lab/lab env)"` has been run.

With LAB_EXCLUSIVE=1, which says that nobody else is using the lab, each test must also leave the
whole cloud as it found it.
"""

import copy
import os
import sys
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

WAITING = """
    import pathlib, time
    from pacenote.openstack.scenario import OpenStackScenario, configure

    @configure("Test.wait")
    class Wait(OpenStackScenario):
        def run(self, name):
            pathlib.Path(f"{name}.ready").touch()
            while not pathlib.Path(f"{name}.end").exists():
                time.sleep(0.05)
"""


@pytest.fixture(scope="session", autouse=True)
def lab():
    if not (os.environ.get("LAB_HOME") and os.environ.get("OS_CLIENT_CONFIG_FILE")):
        pytest.skip("The lab's environment is not set.")
    return Path(os.environ["LAB_HOME"])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("group"):
            item.add_marker(pytest.mark.full)
            item.add_marker(pytest.mark.timeout(600))  # a group's first start installs it


@pytest.fixture(scope="session")
def groups(lab):
    from lab_groups import Groups

    with Groups() as groups:
        yield groups


@pytest.fixture(autouse=True)
def _marked_groups(request, groups):
    names = [name for mark in request.node.iter_markers("group") for name in mark.args]
    groups.need(*names)
    if names:
        request.getfixturevalue("cloud").session.invalidate()  # its token has the old catalog


@pytest.fixture(scope="session")
def cloud(lab):
    """The lab's admin, through keystoneauth alone."""
    from inventory import Cloud

    # Neutron makes a project's default security group when it first hears of the project.
    Cloud("lab-user").call("GET", "network", "/security-groups")
    return Cloud()


@pytest.fixture(scope="session")
def admin_env(cloud):
    """An env spec with the admin account."""
    return _spec(cloud, lambda account: {"admin": account})


@pytest.fixture(scope="session")
def user_env(lab):
    """An env spec with one plain user, and no admin."""
    from inventory import Cloud

    return _spec(Cloud("lab-user"), lambda account: {"users": [account]})


def _spec(cloud, place):
    account = dict(cloud.auth)
    shared = {"auth_url": account.pop("auth_url"), "region_name": "RegionOne"}
    return {"openstack": {**shared, **place(account)}}


@pytest.fixture
def footprint(cloud, home):
    """Fails the test if its runs leave anything behind."""
    from footprint import Footprint

    before = cloud.inventory() if os.environ.get("LAB_EXCLUSIVE") else None
    footprint = Footprint(home, cloud)
    yield footprint
    assert footprint.leftovers() == []
    if before is not None:
        assert cloud.inventory() ^ before == set()


@pytest.fixture
def passing(run_task, admin_env, footprint):
    """Runs a task, as the admin by default. It must pass, and leave nothing behind."""

    def run(task, **options):
        result = run_task(task, **{"env": admin_env, "workers": 1, **options})
        faults = [
            (each.workload.scenario, fault)
            for each in result.workloads
            for fault in (
                *(group.messages for group in (each.summary.errors if each.summary else ())),
                *(criterion.detail for criterion in each.criteria if not criterion.success),
            )
        ]
        assert result.passed, "\n".join(map(str, faults))
        return result

    return run


@pytest.fixture
def access_log(lab):
    """``access_log("glance")`` gives the lines that the service has logged during the test."""
    files = (lab / "log").glob("*.access.log")
    starts = {file: file.stat().st_size for file in files}

    def read(service):
        (file,) = (file for file in starts if file.name.startswith(service))
        with file.open("rb") as log:
            log.seek(starts[file])
            return log.read().decode().splitlines()

    return read


@pytest.fixture
def relay(user_env):
    from relaying import Relay

    server = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    url = f"http://127.0.0.1:{server.server_port}"
    server.seen, server.meddle = [], lambda request, forward: forward()
    server.times = lambda start: [at for request, at in server.seen if request.startswith(start)]
    server.env = copy.deepcopy(user_env)
    server.env["openstack"] |= {
        "auth_url": f"{url}/keystone",
        "api_info": {"neutron": {"endpoint": f"{url}/neutron"}},
    }
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def begin(pacenote):
    """Starts a run that holds quotas until its ``end()``, or until it is killed."""

    def start(name, quotas, **contexts):
        pacenote.plugin(WAITING)
        task = {
            "scenario": {"Test.wait": {"name": name}},
            "contexts": {"quotas": quotas, **contexts},
        }
        run = pacenote.spawn("task", "start", pacenote.write(f"{name}.json", task))
        ready = pacenote.folder / f"{name}.ready"
        pacenote.wait_until(lambda: ready.exists() or run.poll() is not None)
        assert ready.exists(), run.stdout.read()
        run.uuid = pacenote.last_run().task.uuid
        run.release = (pacenote.folder / f"{name}.end").touch

        def end():
            run.release()
            assert run.wait(100) == 0, run.stdout.read()

        def crash():
            run.kill()
            run.wait()
            run.release()

        run.end, run.crash = end, crash
        return run

    return start
