"""What a step creates is deleted, as its user."""

import signal
import time
from pathlib import Path

import certifi
import pytest

ONE = {"serial": {"times": 1}}
FIND = {"get": "/notes", "params": {"text": "note ${iteration}"}, "save": {"id": "$[0].id"}}


def on_create(service, change):
    def interfere(request, answer):
        return change(answer) if request.path.endswith("/notes") and request.body else answer

    service.interfere = interfere


def test_what_the_journey_deletes_is_not_deleted_again(run_task, service, home):
    assert run_task(service.workload([service.create, {"delete": "/notes/${id}"}])).passed
    assert (len(service.seen("/notes", "DELETE")), service.notes) == (6, {})
    assert list((home / "private").iterdir()) == []


@pytest.mark.parametrize(
    "steps",
    [
        lambda create: [create, {"get": "/status/500"}],
        lambda create: [create | {"expect": {"status": 200}}],
        lambda create: [create | {"save": {"id": "$.id", "more": "$.gone"}}],
        lambda create: [create, create, {"delete": "/notes/${id}"}, {"get": "/status/500"}],
    ],
)
def test_a_failed_iteration_leaves_nothing(run_task, service, steps):
    workload = run_task(service.workload(steps(service.create))).workloads[0]
    assert (workload.summary.failed, workload.leftovers, service.notes) == (6, (), {})


def test_a_refused_create_needs_no_cleanup(run_task, service):
    workload = run_task(service.workload([service.create | {"post": "/status/409"}])).workloads[0]
    assert (workload.summary.failed, workload.leftovers) == (6, ())
    assert not service.seen("/", "DELETE")


def test_a_create_that_fails_in_the_service_is_looked_for(run_task, service):
    on_create(service, lambda _: (500, {"id": 99}))
    create = service.create | {"cleanup": service.create["cleanup"] | {"find": FIND}}
    assert run_task(service.workload([create], ONE)).workloads[0].leftovers == ()
    assert [each.path for each in service.seen("/", "DELETE")] == ["/notes/1"]


@pytest.mark.parametrize(
    ("method", "status", "follows", "done"),
    [("post", 301, True, False), ("post", 302, True, True), ("delete", 307, False, False)],
)
def test_a_redirect_is_not_always_a_delete(run_task, service, method, status, follows, done):
    moved = status, "", {"Location": "/echo"}
    service.interfere = lambda request, answer: moved if "/old" in request.path else answer
    delete = {method: "/echo/old/${id}", "allow_redirects": follows}
    workload = run_task(service.workload([service.create | {"cleanup": delete}, delete], ONE))
    reasons = [each.reason for each in workload.workloads[0].leftovers]
    assert ["not carried out" in each for each in reasons] == ([] if done else [True])


def test_what_a_job_makes_is_deleted(run_task, service):
    wait = {"get": "/jobs/7", "save": {"state": "$.state"}, "cleanup": {"delete": "/echo/${state}"}}
    wait["until"] = {"status": 200, "json": {"$.state": "done"}, "deadline": 20, "interval": 0.01}
    assert run_task(service.workload([wait], ONE)).passed
    assert [each.path for each in service.seen("/", "DELETE")] == ["/echo/done"]


def test_several_ids_for_one_cleanup_are_not_passed_over(run_task, service):
    create = service.create | {"post": "/echo", "json": [1, 2], "save": {"id": "$[*]"}}
    workload = run_task(service.workload([create | {"expect": {}}], ONE)).workloads[0]
    assert (workload.summary.failed, len(workload.leftovers)) == (1, 1)


def test_a_certificate_is_found_beside_the_task_and_again_from_elsewhere(pacenote, service):
    pacenote.write("sub/ca.pem", Path(certifi.where()).read_text())
    create = service.create | {"cleanup": {"delete": "/status/403", "verify": "ca.pem"}}
    path = pacenote.write("sub/task.json", service.workload([create], ONE, verify="ca.pem"))
    pacenote("task", "start", path, code=2)
    (private,) = (pacenote.home / "private").iterdir()
    assert private.read_text().count(str(path.with_name("ca.pem"))) == 2


def test_what_was_made_later_is_deleted_first(run_task, service):
    assert run_task(service.workload([service.create] * 3, ONE)).passed
    assert [each.path[-1] for each in service.seen("/", "DELETE")] == ["3", "2", "1"]


@pytest.mark.parametrize("logs_out", [False, True])
def test_a_journey_that_logs_in_by_itself_cleans_up_with_its_cookies(run_task, service, logs_out):
    form = {"csrf": "${csrf}", "name": "ann", "password": service.passwords["ann"]}
    steps = [
        {"get": "/login", "save": {"csrf": {"regex": 'value="(.*?)"'}}},
        {"post": "/login", "data": form},
        service.create,
        {"get": "/echo"},
    ]

    def log_out(request, answer):
        if request.path == "/echo" and logs_out:
            service.tokens.clear()
        return answer

    service.interfere = log_out
    args = {"base_url": service.url, "vars": {"folder": "ann-inbox"}, "steps": steps}
    leftovers = run_task({"scenario": {"Http.journey": args}}).workloads[0].leftovers
    assert ["led to a login form" in each.reason for each in leftovers] == [True] * logs_out
    assert len(service.notes) == logs_out


def test_a_failed_delete_fails_the_run_and_is_tried_again_later(pacenote, service):
    def keep(request, answer):
        return (403, {"error": "locked"}) if request.method == "DELETE" else answer

    service.interfere = keep
    assert "locked" in pacenote.start(service.workload(runner=ONE), code=2).output
    service.interfere = lambda request, answer: answer
    service.notes["1"] = {"owner": service.seen("/notes")[0].user}
    pacenote("task", "cleanup")
    assert service.notes == {}


@pytest.mark.parametrize("answer", [None, (504, "late"), (201, "no JSON")])
def test_a_create_without_an_id_is_reported_or_found(run_task, service, answer):
    on_create(service, lambda _: answer)
    (left,) = run_task(service.workload(runner=ONE)).workloads[0].leftovers
    assert "may or may not exist" in left.reason
    service.notes.clear()
    create = service.create | {"cleanup": service.create["cleanup"] | {"find": FIND}}
    workload = run_task(service.workload([create], ONE)).workloads[0]
    assert (workload.summary.failed, workload.leftovers, service.notes) == (1, (), {})


@pytest.mark.parametrize("source", ["file", "tokens", "task", "variable"])
def test_a_killed_run_is_cleaned_up_as_its_users(pacenote, service, source, monkeypatch):
    rows = [{"username": name, "password": it} for name, it in service.passwords.items()]
    if source == "variable":
        monkeypatch.setenv("ANNS", rows[0]["password"])
        rows = [rows[0] | {"password": {"$resource": {"secret": {"env": "ANNS"}}}}]
    users = {"file": {}, "tokens": {"token": "${user.key}"}}.get(source, {"accounts": rows})
    if source == "tokens":
        pacenote.write("users.csv", "\n".join(["key", *map(service.new_token, service.passwords)]))
    runner = {"constant": {"times": 6, "concurrency": 6}}
    workload = service.workload([service.create, service.read, {"think": 60}], runner, **users)
    process = pacenote.spawn("task", "start", pacenote.write("task.json", workload))
    pacenote.wait_until(lambda: len(service.seen("/notes", "GET")) == 6)
    time.sleep(0.5)  # for the ids to reach the store
    process.send_signal(signal.SIGKILL)
    process.wait()
    header, *lines = (pacenote.folder / "users.csv").read_text().splitlines()
    pacenote.write("users.csv", "\n".join([header, *lines[1:], lines[0]]))
    if source != "tokens":
        service.tokens.clear()
    for file in filter(lambda file: file.is_file(), pacenote.home.rglob("*")):
        if [each for each in service.secrets if each in file.read_text(errors="replace")]:
            assert (source, file.parent.name) == ("task", "private")
            assert file.stat().st_mode & 0o077 == 0
    assert len(service.notes) == 6
    pacenote("task", "cleanup")
    assert service.notes == {}
    assert list((pacenote.home / "private").iterdir()) == []
