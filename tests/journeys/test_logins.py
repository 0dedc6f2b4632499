"""The context http_users."""

import time

import pytest

from pacenote import api
from pacenote.errors import InvalidInput

ONCE_EACH = {"login of ann": 1, "login of bob": 1, "login of cy": 1}
FORM = [
    {"get": "/login", "save": {"csrf": {"regex": 'name="csrf" value="(.*?)"'}}},
    {
        "post": "/login",
        "data": {"csrf": "${csrf}", "name": "${user.username}", "password": "${user.password}"},
    },
]
WHO = {"get": "/me", "expect": {"json": {"$.name": "${user.username}"}}}
WAYS = {
    "password": {},
    "client": {"oauth2": {"token_url": "/token", "grant": "client_credentials"}},
    "form": {"login": FORM},
    "steps": {
        "login": [
            {
                "post": "/token",
                "data": {
                    "grant_type": "password",
                    "username": "${user.username}",
                    "password": "${user.password}",
                },
                "save": {"token": "$.access_token"},
            }
        ],
        "headers": {"Authorization": "Token ${token}"},
    },
}


def task_of(*workloads):
    return {"version": 2, "title": "t", "subtasks": [{"title": "t", **it} for it in workloads]}


@pytest.mark.parametrize("way", WAYS)
def test_each_user_logs_in_once_and_acts_as_itself(run_task, service, way):
    steps = [WHO, service.create, service.read]
    workload = service.workload(steps, user_choice_method="round_robin", **WAYS[way])
    assert run_task(task_of(workload, workload)).passed
    assert service.counts == ONCE_EACH
    assert {each.user for each in service.seen("/notes", "DELETE")} == {"ann", "bob", "cy"}
    assert service.notes == {}


def test_short_tokens_are_renewed_once_for_all_workers(run_task, service):
    service.lifetime = 3
    runner = {"rps": {"rps": 30, "duration": 4}}
    run = run_task(service.workload(runner=runner), workers=2)
    assert run.passed
    assert run.workloads[0].steps[0].workers == 2
    assert service.counts.pop("renewed") >= 6
    assert (service.counts, service.notes) == (ONCE_EACH, {})


@pytest.mark.parametrize("way", ["password", "form"])
def test_a_login_that_the_service_has_ended_is_made_again(run_task, service, way):
    def end_all(request, answer):
        if request.path == "/echo/2":
            service.tokens.clear()
        return answer

    service.interfere = end_all
    steps = [{"get": "/echo/${iteration}"}, WHO]
    run = run_task(service.workload(steps, user_choice_method="round_robin", **WAYS[way]))
    assert run.passed
    assert service.counts["refused"] == 3
    assert run.samples(0).requests("GET /me").failed.sum() == 3


def test_a_login_form_is_known_wherever_it_is(run_task, service, other_service):
    def send_away(request, answer):
        if request.path == "/echo":
            service.tokens.clear()
        return (302, "", {"Location": f"{other_service.url}/login"}) if answer[0] == 302 else answer

    service.interfere = send_away
    steps = [service.create, {"get": "/echo"}, {"get": "/me"}, {"get": "/echo"}]
    assert run_task(service.workload(steps, {"serial": {"times": 1}}, login=FORM)).passed
    assert (service.counts["refused"], service.notes) == (2, {})


def test_a_token_that_is_still_good_outlasts_a_failed_renewal(run_task, service):
    def refuse_later(request, answer):
        return (503, "down") if request.path == "/token" and service.seen("/me") else answer

    service.lifetime, service.interfere = 6, refuse_later
    steps = [WHO, {"think": 3.1}, WHO]
    assert run_task(service.workload(steps, {"serial": {"times": 1}})).passed
    assert service.counts["renewed"] >= 1


def test_accounts_need_no_column_named_username(run_task, service, tmp_path):
    rows = "".join(f"web,Same Name,{name},{it}\n" for name, it in service.passwords.items())
    (tmp_path / "users.csv").write_text(f"client_id,name,Email,password\n{rows}")
    workload = service.workload()
    lookup = workload["scenario"]["Http.journey"]["vars"]["folder"]["$resource"]["http_lookup"]
    lookup["params"] = {"owner": "${user.email}"}
    assert run_task(workload).passed
    assert all(each.query == {"owner": each.user} for each in service.seen("/folders", "GET"))


def test_what_a_journey_saves_wins_over_what_the_login_saved(run_task, service):
    create = service.create | {"save": {"csrf": "$.id"}, "cleanup": {"delete": "/notes/${csrf}"}}
    assert run_task(service.workload([create], login=FORM)).passed
    assert service.notes == {}


def test_a_fixed_token_comes_from_its_column(run_task, service, tmp_path):
    rows = "".join(f"{name};{service.new_token(name)}\r\n" for name in ("ann", "bob"))
    (tmp_path / "users.csv").write_text(f"\ufeffUserName;Token\r\n{rows}\r\n")
    workload = service.workload([WHO], user_choice_method="round_robin")
    del workload["contexts"]["http_users"]["oauth2"]
    assert run_task(workload).passed
    assert [each.user for each in service.seen("/me")] == ["ann", "bob"] * 3


@pytest.mark.parametrize(
    ("way", "reason"), [("password", "the account is locked"), ("form", "No such login")]
)
def test_a_failed_login_stops_the_run_and_names_the_user(pacenote, service, way, reason):
    service.passwords["bob"] = "another"
    done = pacenote.start(service.workload(**WAYS[way]), code=114)
    assert "Cannot log in as the user bob" in done.stderr
    assert reason in done.stderr
    assert not service.seen("/folders")
    assert not [each for each in service.secrets if each in done.output]


def test_logins_run_side_by_side_within_their_bound(service, tmp_path):
    service.passwords = {f"u{number}": "a-long-password" for number in range(12)}
    rows = "".join(f"{name},a-long-password\n" for name in service.passwords)
    (tmp_path / "users.csv").write_text(f"username,password\n{rows}")
    inside, most = set(), []

    def slowly(request, answer):
        if request.path == "/token":
            inside.add(id(request))
            time.sleep(0.2)
            most.append(len(inside))
            inside.remove(id(request))
        return answer

    service.interfere = slowly
    api.check_task(task_of(service.workload(concurrency=4)))
    assert (len(most), max(most)) == (12, 4)


def test_resolve_shows_each_users_value_and_creates_nothing(pacenote, service):
    output = pacenote("task", "resolve", pacenote.write("t.json", service.workload())).stdout
    assert all(f"{name}-inbox" in output for name in service.passwords)
    assert {(each.method, each.path) for each in service.log} == {
        ("POST", "/token"),
        ("GET", "/folders"),
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"folder": "inbx"}, "(?s)inbx.*inbox"),
        ({"folder": "${user.username}"}, "the same for all users"),
        ({"steps": [{"get": "/${user.mail}"}]}, "has no 'mail'"),
        ({"headers": {"X-Key": "${user.key}"}}, r"http_users.headers.X-Key: .* has no 'key'"),
        ({"accounts": "nobody.csv"}, "nobody.csv"),
        ({"accounts": [{"username": "a", "password": "b"}] * 2}, "Rows 1 and 2"),
        ({"base_url": "notes.invalid"}, "http://"),
    ],
)
def test_a_mistake_stops_the_run_before_the_load(run_task, service, change, message):
    with pytest.raises(InvalidInput, match=message):
        run_task(service.workload(**change))
    assert not service.seen("/folders/")


def test_a_users_token_stays_on_its_server(run_task, service, other_service):
    assert run_task(service.workload([{"get": f"{other_service.url}/echo"}])).passed
    workload = service.workload([{"get": "/echo", "cleanup": {"delete": "/echo"}}])
    workload["scenario"]["Http.journey"]["base_url"] = other_service.url
    assert run_task(workload).passed
    assert [each.credential for each in other_service.log] == [None] * 18


@pytest.mark.parametrize("way", ["password", "form"])
def test_no_password_or_token_reaches_an_output(pacenote, service, way):
    def tell(request, answer):
        told = f"{request.credential} {service.passwords.get(request.user)}"
        return (500, {"you sent": told}) if request.method == "PUT" else answer

    service.interfere = tell
    path = pacenote.write("t.json", service.workload([service.create, {"put": "/me"}], **WAYS[way]))
    text = pacenote("--debug", "task", "start", path, code=2).output
    assert "you sent" in text
    for command in (["detailed"], ["report", "--json"], ["report"], ["results"]):
        text += pacenote("task", *command).output
    stored = [file for file in pacenote.home.rglob("*") if file.is_file()]
    text += "".join(file.read_text(errors="replace") for file in stored)
    assert [each for each in service.secrets if each in text] == []
