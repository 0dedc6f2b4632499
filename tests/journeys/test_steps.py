"""What a step expects, saves and repeats, and the mistakes that are refused before the load."""

import time

import pytest

from pacenote import api
from pacenote.errors import InvalidInput, PacenoteError

BODY = {"id": 5, "ok": True, "tags": ["a", "b"], "items": [{"n": 1}, {"n": 1}], "none": None}


def echo(**more):
    return {"post": "/echo", "json": BODY, **more}


@pytest.mark.parametrize(
    "expect",
    [
        {"status": [200, 201]},
        {"headers": {"content-type": "application/json", "X-Absent": None}},
        {"json": {"$.id": 5, "$.tags": ["a", "b"], "$.items[*].n": 1, "$.none": None}},
        {"json": {"$.tags[*]": ["a", "b"], "$.tags[-1]": "b"}},
        {"text": '"id": 5', "regex": r'"id": \d'},
    ],
)
def test_an_answer_that_is_as_expected_passes(journey, service, expect):
    journey(echo(expect=expect))
    assert len(service.log) == 1


@pytest.mark.parametrize(
    ("expect", "message"),
    [
        ({"status": 201}, "expected the status 201, but POST .*/echo answered 200"),
        ({"json": {"$.id": "5"}}, r'expected "5" at \$.id, but .* with 5\.'),
        ({"json": {"$.ok": 1}}, "expected 1 at .* with true"),
        ({"json": {"$.gone": None}}, "found nothing there"),
        ({"json": {"$.gone[*].n": 1}}, "found nothing there"),
        ({"json": {"$.tags[*]": "a"}}, r'with \["a","b"\]'),
        ({"headers": {"Content-Type": "text/html"}}, 'with "application/json"'),
        ({"headers": {"Content-Type": None}}, "expected no header Content-Type"),
        ({"text": "nope"}, 'expected the text "nope", but .*"id": 5'),
        ({"regex": "^nope"}, "expected a match for"),
    ],
)
def test_a_failure_says_what_was_expected_and_what_came(journey, service, expect, message):
    with pytest.raises(PacenoteError, match=f"Step 'check' .*{message}"):
        journey(echo(name="check", expect=expect), {"get": "/echo/never"})
    assert len(service.log) == 1


def test_400_fails_unless_the_step_names_it(journey):
    journey({"get": "/status/404", "expect": {"status": 404}})
    for more in ({}, {"expect": {"text": "as asked"}}):
        with pytest.raises(PacenoteError, match="expected the status below 400"):
            journey({"get": "/status/400", **more})


def test_a_run_names_the_line_and_counts_the_request_as_failed(pacenote, service):
    task = f"""\
        Http.journey:
          - args:
              base_url: {service.url}
              steps:
                - get: /status/404
                  expect: {{status: 404}}
                - name: pay
                  get: /echo
                  expect: {{json: {{$.ok: false}}}}
        """
    done = pacenote("task", "start", pacenote.write("task.yaml", task).name, code=2)
    assert "Step 'pay' (task.yaml:7): expected false at $.ok" in done.output
    samples = pacenote.last_run().samples(0)
    failed = {name: samples.requests(name).failed.tolist() for name in samples.request_names}
    assert failed == {"GET /status/404": [False], "pay": [True]}


def test_values_are_saved_from_each_part_of_an_answer(journey, service):
    save = {"id": "$.id", "tags": "$.tags", "size": {"header": "content-length"}}
    journey(
        echo(save=save),
        {"get": "/login", "save": {"csrf": {"regex": 'value="(.*?)"'}, "v": {"cookie": "visitor"}}},
        {"put": "/echo", "json": ["${id}", "${tags}", "${tags.1}", "${size}", "${csrf}", "${v}"]},
    )
    ((visitor, csrf),) = service.forms.items()
    size = service.log[0].headers["Content-Length"]
    assert service.log[-1].json[:3] == [5, ["a", "b"], "b"]
    assert int(service.log[-1].json[3]) >= int(size)
    assert service.log[-1].json[4:] == [csrf, visitor]
    assert service.log[-1].cookies == {"visitor": visitor}


@pytest.mark.parametrize("source", ["$.gone", {"header": "X"}, {"regex": "z{9}"}, {"cookie": "c"}])
def test_a_value_that_is_not_there_fails_its_step(journey, source):
    with pytest.raises(PacenoteError, match="to save as 'id'"):
        journey(echo(save={"id": source}))


def test_links_and_markup_are_read_as_a_browser_reads_them(journey, service):
    page = '<a href="/echo?a=1&amp;b=x&#43;y&copy=2">', {"Link": '</echo/2>; rel="next"'}
    service.interfere = lambda request, answer: (200, *page)
    journey(
        {"get": "/echo", "save": {"a": {"regex": 'href="(.*?)"'}, "b": {"link": "next"}}},
        *({"get": each, "link": True} for each in ("${a}", "${b}")),
    )
    assert service.log[1].query == {"a": "1", "b": "x y", "copy": "2"}
    assert service.log[2].path == "/echo/2"


def test_a_redirect_that_is_expected_is_not_followed(journey, service):
    service.interfere = lambda request, answer: (302, "", {"Location": "/echo"})
    journey({"get": "/echo", "expect": {"status": 302, "headers": {"Location": "/echo"}}})
    assert len(service.log) == 1


def test_a_default_waits_for_the_name_that_it_needs(journey, service):
    journey(echo(save={"id": "$.id"}), {"get": "/echo"}, headers={"X-Id": "${id}", "X-All": "1"})
    assert [(e.headers["X-Id"], e.headers["X-All"]) for e in service.log] == [
        (None, "1"),
        ("5", "1"),
    ]


def test_until_follows_a_job_to_its_end(journey, service):
    until = {"deadline": 20, "interval": 0.01, "status": 200, "json": {"$.state": "done"}}
    scenario = journey(
        {"post": "/jobs", "save": {"job": {"header": "Location"}}},
        {"name": "wait", "get": "${job}", "link": True, "until": until, "save": {"s": "$.state"}},
        {"get": "/echo/${s}"},
    )
    assert [each.path for each in service.log] == ["/jobs", *["/jobs/7"] * 4, "/echo/done"]
    assert [each["name"] for each in scenario.atomic_actions()] == ["wait"]


def test_until_fails_at_its_deadline_with_what_it_last_saw(journey):
    until = {"deadline": 0.1, "interval": 0.02, "json": {"$.ok": False}}
    with pytest.raises(PacenoteError, match=r"still expected false at .* with true"):
        journey({"get": "/echo", "until": until})


def test_until_does_not_wait_for_an_answer_long_after_its_deadline(journey, service):
    service.interfere = lambda request, answer: time.sleep(10) or answer
    with pytest.raises(PacenoteError, match="no answer at its deadline"):
        journey({"get": "/echo", "until": {"deadline": 0.01}})


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"get": "/a/${nme}"}], r"steps\[0\].get: Nothing defines \$\{nme\}.\s+Did you mean"),
        ([{"get": "/${id}", "save": {"id": "$.id"}}], "saved only by this step or a later one"),
        ([{"get": "/${user.name}"}], "has no users"),
        ([{"get": "/${name.first}"}], "has no 'first'"),
        ([{"get": "/${name"}], "has no } after"),
        ([{"get": "/a/{name}"}], r"Write \$\{name\}"),
        ([{"get": "/a?b=$name"}], r"Write \$\{name\}"),
        ([{"post": "/", "body": "x"}], "a body in 'json' or 'data'"),
        ([{"get": "/", "expect": {"json": {"$.id": "${x}"}}}], "Nothing defines"),
        ([{"get": "/", "cleanup": {"delete": "/${x}"}}], "Nothing defines"),
        ([{"get": "/", "save": {"id": "id"}}], "not a JSONPath"),
        ([{"get": "/", "expect": {"regex": "("}}], "not a regular expression"),
        ([{"get": "/", "save": {"user": "$.id"}}], "has a meaning already"),
        ([{"get": "/", "post": "/"}], "does not say which"),
        ([{"name": "x"}], "does not say which"),
        ([{"think": 1, "get": "/"}], "a step of its own"),
        ([{"think": [2, 1]}], "longer time comes first"),
        ([{"get": "http://${name}/"}], "cannot choose the server"),
        ([{"get": "${name}/a"}], "cannot choose the server"),
        ([{"get": "/", "headers": {"${name}": "1"}}], "name of a header"),
        ([{"post": "/", "json": {}, "data": {"a": "1"}}], "one body"),
        ([{"get": "/", "verify": "missing.pem"}], "missing.pem"),
        ([{"get": "/", "until": {"status": 200}}], "deadline"),
        ([{"get": "/", "expct": {}}], "expect"),
    ],
)
def test_a_mistake_is_refused_before_any_request(service, steps, message):
    args = {"base_url": service.url, "vars": {"name": "x"}, "steps": steps}
    with pytest.raises(InvalidInput, match=message):
        api.check_task({"Http.journey": [{"args": args}]})
    assert service.log == []


def test_a_path_needs_a_base_url():
    with pytest.raises(InvalidInput, match="there is no base_url"):
        api.check_task({"Http.journey": [{"args": {"steps": [{"get": "/"}]}}]})


def test_each_iteration_has_its_own_values_and_cookies(run_task, service, tmp_path):
    (tmp_path / "rows.csv").write_text("word,size\nred,1\n${iteration},2\n")
    row = {"$resource": {"dataset": "rows.csv"}}
    steps = [{"get": "/login"}, {"post": "/echo", "json": ["${iteration}", "${row.word}"]}]
    args = {"base_url": service.url, "vars": {"row": row}, "steps": steps}
    runner = {"constant": {"times": 4, "concurrency": 4}}
    assert run_task({"scenario": {"Http.journey": args}, "runner": runner}).passed
    sent = sorted(each.json for each in service.seen("/echo"))
    assert sent == [[1, "red"], [2, "${iteration}"], [3, "red"], [4, "${iteration}"]]
    assert [each.cookies for each in service.seen("/login")] == [{}] * 4
    assert len({each.cookies["visitor"] for each in service.seen("/echo")}) == 4
    steps[1]["json"] = "${row.wrd}"
    with pytest.raises(InvalidInput, match="has no 'wrd'"):
        run_task({"scenario": {"Http.journey": args}})
