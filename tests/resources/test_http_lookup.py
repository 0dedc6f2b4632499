"""Finding an id by name in a JSON API."""

import json
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from pacenote import testing
from pacenote.errors import InvalidInput

INBOX, SENT = {"id": 7, "name": "inbox"}, {"id": 8, "name": "sent"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers.get("Authorization")))
        page = self.server.pages.get(self.path, (404, {}, {}))
        status, body, headers = page if isinstance(page, tuple) else (200, page, {})
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())


@pytest.fixture
def service(serve_http):
    return serve_http(Handler, seen=[], pages={})


def find(service, pages, context=None, **spec):
    service.pages = pages
    spec = {"base_url": service.url, "get": "/f", "name": "inbox", **spec}
    return testing.resolve("http_lookup", spec, context=context)


def linked(body, link):
    return 200, body, {"Link": link}


@pytest.mark.parametrize(
    ("pages", "spec"),
    [
        ({"/f": [SENT, INBOX]}, {}),
        ({"/f": {"folders": [INBOX], "errors": [], "links": [{"rel": "self"}]}}, {}),
        ({"/f": [SENT, INBOX]}, {"name": "^in"}),
        ({"/f": {"a": {"b": [INBOX]}}}, {"list_path": "$.a.b"}),
        ({"/f": {"x": INBOX}}, {"list_path": "$.*"}),
        ({"/f": [{"k": 7, "m": {"t": "inbox"}}]}, {"id_path": "$.k", "name_path": "$.m.t"}),
        (
            {"/f": [INBOX, {**INBOX, "id": 9, "gone": True}]},
            {"list_path": "$[?!@.gone]"},
        ),
        (
            {
                "/f": linked([SENT], '</x>; title="a, <b>"; rel=last, </f?p=2,3>; rel="next"'),
                "/f?p=2,3": [INBOX],
            },
            {},
        ),
        ({"/f": {"l": [], "next": "?p=2"}, "/f?p=2": {"l": [INBOX], "next": None}}, {}),
        ({"/f": {"l": [], "m": {"n": "/g"}}, "/g": {"l": [INBOX]}}, {"next_path": "$.m.n"}),
        (
            {"/f?a=1": {"l": [SENT], "next": "c/d"}, "/f?a=1&at=c%2Fd": {"l": [INBOX]}},
            {"next_param": "at", "params": {"a": 1}},
        ),
        (
            {"/f?a=1&b=2": linked([], "</f?a=3>; rel=next"), "/f?a=3&b=2": [INBOX]},
            {"params": {"a": 1, "b": 2}},
        ),
    ],
)
def test_listings_of_many_shapes(service, pages, spec):
    assert find(service, pages, **spec) == 7


@pytest.mark.parametrize(
    ("pages", "spec", "message"),
    [
        ({"/f": [INBOX]}, {"name": "inbx"}, "Did you mean 'inbox'"),
        (
            {"/f": linked([INBOX], "</g>; rel=next"), "/g": [{**INBOX, "id": 9}]},
            {},
            "More than one",
        ),
        ({}, {}, "404"),
        ({"/f": b"<html>"}, {}, "JSON"),
        ({"/f": "text"}, {}, "one value"),
        ({"/f": ["inbox"]}, {}, "other values than objects"),
        ({"/f": {"a": [INBOX], "b": [SENT]}}, {}, "Give 'list_path'.*'a', 'b'"),
        ({"/f": {"a": [INBOX]}}, {"list_path": "$.b"}, "finds nothing"),
        ({"/f": [{"uuid": 1, "name": "inbox"}]}, {}, "Give 'id_path'.*'uuid'"),
        ({"/f": [{"id": 1, "title": "inbox"}]}, {}, "Give 'name_path'.*'title'"),
        ({"/f": {"l": [INBOX], "next": "/f"}}, {}, "circle"),
        ({"/f": {"l": [INBOX], "next": 2}}, {}, "next_param"),
        ({"/f": {"l": [INBOX], "next": "http://[/"}}, {}, "malformed"),
        ({}, {"name_path": "$.["}, "not a JSONPath"),
        ({}, {"base_url": ""}, "whole URL"),
    ],
)
def test_what_goes_wrong_is_named(service, pages, spec, message):
    with pytest.raises(InvalidInput, match=message):
        find(service, pages, **spec)


def test_another_server_gets_no_credentials(service, serve_http):
    headers = {"Authorization": "Bearer abcdefgh"}
    other = serve_http(Handler, seen=[], pages={})
    with pytest.raises(InvalidInput, match="another server"):
        find(service, {"/f": linked([], f"<{other.url}/f>; rel=next")}, headers=headers)
    assert other.seen == []
    other.pages = {"/f": linked([], "</g>; rel=next")}
    with pytest.raises(InvalidInput, match="another server"):
        find(service, {"/f": (302, b"", {"Location": f"{other.url}/f"})}, headers=headers)
    assert other.seen == [("/f", None)]


def test_each_page_is_asked_once_with_the_credentials(service):
    pages = {"/f": linked([], "</g>; rel=next"), "/g": [INBOX]}
    url = service.url.replace("//", "//ann:pw@") + "/f"
    assert find(service, pages, testing.projects("red", "blue"), get=url) == 7
    assert service.seen == [("/f", "Basic YW5uOnB3"), ("/g", "Basic YW5uOnB3")]


def test_its_query_and_password_are_sent_as_written(service, pacenote):
    service.pages = {"/f?zip=0150&on=NO&v=1.10": [INBOX]}
    task = f"""
        HttpRequests.check_request:
          - args:
              url: {service.url}
              method: GET
              status_code: 200
              params:
                $resource:
                  http_lookup:
                    get: {service.url}/f
                    name: inbox
                    params: {{zip: 0150, on: NO, v: [1.10]}}
                    auth: [ann, 0123]
        """
    pacenote("task", "resolve", pacenote.write("task.yaml", task))
    assert service.seen == [("/f?zip=0150&on=NO&v=1.10", "Basic YW5uOjAxMjM=")]


def test_the_guides_example_runs_and_shows_no_token(service, pacenote):
    guide = (Path(__file__).parents[2] / "docs/inputs.md").read_text()
    (task,) = (each for each in guide.split("```") if "mail.example.com" in each)
    task = task.removeprefix("yaml")
    path = pacenote.write("task.yaml", task.replace("https://mail.example.com", service.url))
    service.pages = {"/folders": [INBOX], "/messages?folder=7": []}
    env = {"API_TOKEN": "Bearer hunter-2-hunter"}
    previewed = pacenote("task", "resolve", path, env=env).output
    assert "inbox" in previewed
    started = pacenote("task", "start", path, env=env).output
    assert ("/folders", env["API_TOKEN"]) in service.seen
    assert service.seen[-1][0] == "/messages?folder=7"
    assert "hunter" not in previewed + started + repr(pacenote.last_run().workloads)
