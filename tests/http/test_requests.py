import copy
import io
import json
import pickle
import subprocess
import sys
from email import message_from_bytes
from urllib.parse import parse_qsl, urlsplit

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pacenote import http

quick = settings(
    derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck)
)


def test_response(client, server):
    response = client.get("/status?code=404", timings=True)
    assert (response.status_code, response.reason, response.ok) == (404, "Not Found", False)
    assert not response
    assert response.text == "the details"
    assert response.headers["content-LENGTH"] == "11"
    assert response.url == f"{server.url}/status?code=404"
    assert 0 < response.timings.connect <= response.timings.first_byte <= response.timings.total
    with pytest.raises(http.StatusError, match="answered 404 Not Found") as caught:
        response.raise_for_status()
    assert caught.value.response is response
    assert pickle.loads(pickle.dumps(caught.value)).status_code == 404
    with pytest.raises(http.InvalidResponse, match="JSON"):
        response.json()


def test_decoding(client):
    class Seen(msgspec.Struct):
        method: str

    assert client.get("/gzip").content == b"z" * 100_000
    assert client.get("/latin").text == "café"
    assert client.get("/").json(Seen) == Seen("GET")


@pytest.mark.parametrize(
    ("options", "body", "content_type"),
    [
        ({}, "", None),
        ({"json": {"a": [1, None]}}, '{"a":[1,null]}', "application/json"),
        ({"json": {}}, "{}", "application/json"),
        ({"json": 1, "headers": {"content-type": "x/y"}}, "1", "x/y"),
        ({"data": {"a": [1, 2], "b": None}}, "a=1&a=2", "application/x-www-form-urlencoded"),
        ({"data": [["a", "b c"]]}, "a=b+c", "application/x-www-form-urlencoded"),
        ({"data": b"\0\xff", "json": 1}, "\0\xff", None),
        ({"data": "abc", "headers": {"Content-Length": "1"}}, "abc", None),
        ({"data": b"x" * 2_000_000}, "x" * 65536, None),
    ],
    ids=range(9),
)
def test_bodies(client, options, body, content_type):
    seen = client.post("/", **options).json()
    assert seen["body"] == body
    assert seen["headers"].get("content-type") == content_type
    assert "content-length" in seen["headers"]
    assert "expect" not in seen["headers"]


def test_multipart_form(client):
    files = {"f": ('a"\r\n.txt', io.BytesIO(b"text"), "text/plain")}
    seen = client.post("/redirect?code=307&to=/", data={"k": "v"}, files=files).json()
    form = f"Content-Type: {seen['headers']['content-type']}\r\n\r\n{seen['body']}"
    parts = message_from_bytes(form.encode()).get_payload()
    assert [(part.get_filename(), part.get_payload()) for part in parts] == [
        (None, "v"),
        ("a%22%0D%0A.txt", "text"),
    ]


@quick
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["GET", "HEAD", "POST", "PUT", "DELETE"]),
            st.sampled_from([None, b"", b"one", b"x" * 70_000, [b"in", b"parts"]]),
            st.sampled_from([None, "alice", "bob"]),
            st.booleans(),
        ),
        max_size=6,
    )
)
def test_nothing_of_one_request_reaches_the_next(make_client, server, requests):
    for method, data, user, sunk in requests:
        sink = io.BytesIO() if sunk else None
        response = make_client().request(
            method, server.url, data=data, headers={"X-User": user}, sink=sink
        )
        seen = server.seen[-1]
        body = b"".join(data) if isinstance(data, list) else data or b""
        assert (seen["method"], seen["headers"].get("x-user")) == (method, user)
        assert seen["size"] == (0 if method == "HEAD" else len(body))
        if method != "HEAD":
            assert json.loads(sink.getvalue() if sunk else response.content) == seen


@quick
@given(st.dictionaries(st.text(min_size=1), st.text()))
def test_params_arrive_as_given(client, params):
    query = urlsplit(client.get("/?first=1#part", params=params).json()["target"]).query
    assert parse_qsl(query, keep_blank_values=True) == [("first", "1"), *params.items()]


def test_urls(make_client, server):
    client = make_client(f"{server.url}/v2/")
    assert client.get("/a b/é%2F%").json()["target"] == "/v2/a%20b/%C3%A9%2F%25"
    assert client.get("x\r\nHost: y").json()["target"] == "/v2/x%0D%0AHost:%20y"
    assert client.get(f"{server.url.upper()}?q").json()["target"] == "/?q"


def test_options_are_merged_with_the_defaults(make_client, server):
    client = make_client(server.url, headers={"A": "1", "B": "2", "C": "3"}, params={"p": 1})
    headers = {"a": 4, "b": None, "Empty": "", "Accept-Encoding": None}
    seen = client.get("/", headers=headers, params={"q": 2}, cookies={"c": "d"}).json()
    assert seen["target"] == "/?p=1&q=2"
    names = ("a", "b", "c", "empty", "cookie", "accept-encoding")
    assert [seen["headers"].get(name) for name in names] == ["4", None, "3", "", "c=d", None]


def test_basic_auth(client, server):
    assert client.get("/", auth=["a", "b@"]).json()["headers"]["authorization"] == "Basic YTpiQA=="
    response = client.get(server.url.replace("//", "//a:b%40@"))
    assert response.json()["headers"]["authorization"] == "Basic YTpiQA=="
    assert response.url == f"{server.url}/"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"headers": {"A": "hunter2\r\nB: c"}}, "line break"),
        ({"headers": {"A": b"hunter2\n"}}, "line break"),
        ({"headers": {"A: hunter2": "c"}}, "header name"),
        ({"headers": ["hunter2"]}, "wrong form"),
        ({"cookies": {"a": "hunter2; admin=1"}}, "separator"),
        ({"cookies": {"a": "hunter2\r\nB: c"}}, "line break"),
        ({"auth": "hunter2"}, "user name and a password"),
        ({"timeout": 0}, "above 0"),
        ({"timeout": "5"}, "above 0"),
        ({"data": 5}, "type int"),
        ({"json": object()}, "wrong form"),
        ({"header": {}}, "Did you mean 'headers'"),
        ({"method": "GET / HTTP/1.1\r\n"}, "not an HTTP method"),
        ({"url": "file:///nowhere"}, "not an HTTP URL"),
        ({"url": "me:hunter2@127.0.0.1"}, "not an HTTP URL"),
        ({"url": "http://me:hunter2/@127.0.0.1"}, "no valid host"),
        ({"url": "http://127.0.0.1:99999"}, "no valid host"),
        ({"url": "https://127.0.0.1:1", "verify": "missing.pem"}, "does not exist"),
    ],
)
def test_bad_requests_are_refused_unsent(server, options, message):
    with pytest.raises(http.InvalidRequest, match=message) as caught:
        http.request(**{"method": "POST", "url": server.url, **options})
    assert "hunter2" not in str(caught.value)
    assert server.seen == []


def test_errors_hold_no_credentials(client, server):
    url = server.url.replace("//", "//me:hunter2@")
    for attempt in (
        lambda: client.get(f"{url}/status?code=500&key=hunter2").raise_for_status(),
        lambda: client.get(f"{url}/drop"),
        lambda: client.get(url, proxies={"http": "http://me:hunter2@127.0.0.1:port"}),
    ):
        with pytest.raises(http.HttpError) as caught:
            attempt()
        assert server.url in str(caught.value)
        assert "hunter2" not in str(caught.value)


def test_cookies_are_kept_only_in_a_jar_that_was_asked_for(make_client, client, server):
    keeper = make_client(server.url, cookie_jar=True)
    for each in (client, keeper):
        assert each.get("/login").cookies == {"session": "alice", "b": "2"}
    assert "session=alice" in keeper.get("/").json()["headers"]["cookie"]
    for other in (client, copy.deepcopy(keeper), make_client(server.url, cookie_jar=True)):
        assert "cookie" not in other.get("/").json()["headers"]


def test_a_used_client_pickles_as_its_settings(server):
    with http.Client(server.url, headers={"A": "1"}, pooled=False) as client:
        client.get("/")
        assert pickle.loads(pickle.dumps(client)).get("/").json()["headers"]["a"] == "1"


def test_sync_use_loads_no_asyncio(server):
    code = f"import sys, pacenote.http as h; h.get('{server.url}'); print('asyncio' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
