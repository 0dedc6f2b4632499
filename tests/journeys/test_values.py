"""A value stays a value, wherever a step puts it."""

import json
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from pacenote import api
from pacenote.errors import PacenoteError

TEXT = st.text(st.sampled_from("/?#&=%+ .@:;\\\"'<>${}a1é🙂\r\n\t"), max_size=8)
QUICK = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


def from_an_answer(service, value):
    service.log.clear()
    service.interfere = lambda request, answer: (200, {"value": value})
    return {"get": "/echo", "save": {"v": "$.value"}}


@QUICK
@given(TEXT.filter(lambda text: text not in ("", ".", "..")))
@example("${iteration}")
@example("@evil.invalid/%2e%2e")
def test_text_arrives_as_it_was(journey, service, text):
    as_json = {"headers": {"Content-Type": "application/json"}, "data": '{"a": "${v}", "b": ${v}}'}
    journey(
        from_an_answer(service, text),
        {"post": "/echo/${v}/end?q=${v}", "params": {"p": "${v}"}, "data": {"f": "<${v}"}},
        {"post": "/echo", "json": {"a": "${v}", "${v}!": ["x${v}"]}},
        {"post": "/echo", **as_json, "expect": {"json": {"$.value": "${v}"}}},
    )
    _, form, built, written = service.log
    assert [unquote(each) for each in form.path.split("/")] == ["", "echo", text, "end"]
    assert (form.query, form.form) == ({"q": text, "p": text}, {"f": f"<{text}"})
    assert built.json == {"a": text, f"{text}!": [f"x{text}"]}
    assert written.json == {"a": text, "b": text}


@QUICK
@given(TEXT)
@example("1\r\nX-More: 2")
def test_a_value_never_adds_a_header_or_a_cookie(journey, service, text):
    first = from_an_answer(service, text)
    try:
        journey(first, {"get": "/echo", "headers": {"X-V": "${v}"}, "cookies": {"c": "${v}"}})
    except PacenoteError:
        assert len(service.log) == 1
    else:
        plain, sent = (each.headers for each in service.log)
        assert sorted(sent.keys()) == sorted([*plain.keys(), "X-V", "Cookie"])
        assert ";" not in sent["Cookie"]


@pytest.mark.parametrize("value", [5, 1.5, True, None, "5", [1], {"a": {}}])
def test_json_keeps_the_type(journey, service, value):
    journey(from_an_answer(service, value), {"post": "/echo", "json": {"a": "${v}"}})
    assert service.log[1].body == json.dumps({"a": value}, separators=(",", ":")).encode()


def test_vars_are_text_as_written_and_data_by_type_also_in_a_restart(service, tmp_path):
    (tmp_path / "task.yaml").write_text(f"""
        Http.journey:
          - args:
              base_url: {service.url}
              vars: {{zip: 01234, row: {{price: 9.90}}, land: NO}}
              steps:
                - post: /echo/${{zip}}?land=${{land}}
                  json: ["${{row.price}}", "EUR ${{row.price}}"]
                  save: {{zip: "$[0]"}}
                  cleanup: {{put: "/echo/${{row.price}}", json: "${{row.price}}"}}
                - get: /echo/${{zip}}
        """)
    run = api.run_task("task.yaml")
    api.restart_task(run.uuid).close()
    run.close()
    assert [(each.path, each.query, each.json) for each in service.log] == [
        ("/echo/01234", {"land": "NO"}, [9.9, "EUR 9.90"]),
        ("/echo/9.9", {}, None),
        ("/echo/9.90", {}, 9.9),
    ] * 2


def test_a_body_without_a_type_is_escaped_as_what_it_looks_like(journey, service):
    bodies = ['{"a": "${v}"}', "a=${v}&b=1", "say ${v}"]
    journey(*({"post": "/echo", "data": each} for each in bodies), vars={"v": '"&c=2'})
    as_json, form, plain = service.log
    assert (as_json.json, form.form) == ({"a": '"&c=2'}, {"a": '"&c=2', "b": "1"})
    assert plain.body == b'say "&c=2'


def test_a_link_that_has_a_default_field_does_not_get_it_twice(journey, service):
    first = from_an_answer(service, "/echo?size=9")
    journey(first, {"get": "${v}", "link": True}, params={"size": "5", "key": "k"})
    assert service.log[1].query == {"size": "9", "key": "k"}


def test_markup_is_escaped(journey, service):
    step = {"post": "/echo", "headers": {"Content-Type": "text/xml"}, "data": "<a>${v}</a>"}
    journey(from_an_answer(service, "</a><b>&"), step)
    assert ElementTree.fromstring(service.log[1].body).text == "</a><b>&"


@pytest.mark.parametrize("value", ["", ".", "..", None, ["a"]])
def test_a_path_never_loses_a_segment(journey, service, value):
    with pytest.raises(PacenoteError, match=r"makes a segment|cannot stand within text"):
        journey(from_an_answer(service, value), {"delete": "/echo/${v}"})
    assert len(service.log) == 1


def test_a_file_is_no_template(journey, service, tmp_path):
    (tmp_path / "body.txt").write_text("echo ${HOME} ${v}")
    body = {"$resource": {"file": "body.txt"}}
    journey({"post": "/echo", "data": body}, {"post": "/echo", "data": "$${v}"}, vars={"v": 1})
    assert [each.body for each in service.log] == [b"echo ${HOME} ${v}", b"${v}"]


def test_a_link_to_another_server_needs_leave_and_gets_no_credentials(
    journey, service, other_service
):
    first = from_an_answer(service, f"{other_service.url}/echo?page=2")
    defaults = {"headers": {"Authorization": "Bearer mine"}, "params": {"key": "mine"}}
    with pytest.raises(PacenoteError, match="which the task does not name"):
        journey(first, {"get": "${v}", "link": True}, **defaults)
    assert other_service.log == []
    journey(first, {"get": "${v}", "link": "anywhere"}, **defaults)
    (request,) = other_service.log
    assert (request.query, request.credential) == ({"page": "2"}, None)
    assert (service.log[0].query, service.log[0].credential) == ({"key": "mine"}, "mine")
