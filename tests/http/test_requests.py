import enum
import io
import pickle
import subprocess
import sys
from email import message_from_bytes
from urllib.parse import urlencode

import msgspec
import pytest
from requests.auth import HTTPBasicAuth
from ways import each_engine, every_way

from pacenote import http


@every_way
def test_response(client, server, way):
    response = client.get("/status?code=404", timings=True)
    reason = "" if way.http2 else "Not Found"
    assert (response.status_code, response.reason, response.ok) == (404, reason, False)
    assert not response
    assert response.text == "the details"
    assert response.headers["content-LENGTH"] == "11"
    assert response.url == f"{server.url}/status?code=404"
    assert 0 < response.timings.connect <= response.timings.first_byte <= response.timings.total
    with pytest.raises(http.StatusError, match=f"answered 404 {reason}".strip()) as caught:
        response.raise_for_status()
    assert caught.value.response is response
    assert pickle.loads(pickle.dumps(caught.value)).status_code == 404
    with pytest.raises(http.InvalidResponse, match="JSON"):
        response.json()
    again = client.get("/", timings=True).timings
    assert (again.connect, again.tls, bool(response.timings.tls)) == (0, 0, way.tls)


def test_decoding(client, server):
    class Seen(msgspec.Struct):
        method: str

    headers = [("Content-Type", "text/plain; charset=ISO-8859-1")]
    assert client.get(server.play(lambda ask: ask.answer(200, b"caf\xe9", headers))).text == "café"
    assert client.get("/").json(Seen) == Seen("GET")


@pytest.mark.parametrize(
    ("given", "body", "content_type"),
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
@each_engine
def test_bodies(client, given, body, content_type):
    seen = client.post("/", **given).json()
    assert seen["body"] == body
    assert seen["headers"].get("content-type") == content_type
    assert "content-length" in seen["headers"]
    assert "expect" not in seen["headers"]


FORM, JSON = "application/x-www-form-urlencoded", "application/json"


@each_engine
def test_no_header_contradicts_the_length_of_a_body(client):
    for headers in (
        {"Content-Length": 1},
        {"content-length": 99},
        {"Content-Length": None},
        {"Transfer-Encoding": "gzip"},
        {"Transfer-Encoding": "gzip, chunked", "Content-Length": 1},
    ):
        assert client.post("/", json=[1], headers=headers).json()["body"] == "[1]"
        for method in ("GET", "POST"):
            assert client.request(method, "/", headers=headers).json()["size"] == 0


@pytest.mark.parametrize(
    ("body", "given", "sent"),
    [
        ({"json": 1}, "application/merge-patch+json", "application/merge-patch+json"),
        ({"json": 1}, FORM, JSON),
        ({"json": 1}, "multipart/form-data", JSON),
        ({"json": 1}, None, None),
        ({"data": {"a": 1}}, JSON, FORM),
        ({"data": {"a": 1}}, f"{FORM}; charset=UTF-8", f"{FORM}; charset=UTF-8"),
        ({"data": b"a=1"}, JSON, JSON),
        ({"files": {"a": b"1"}}, JSON, "multipart/form-data; boundary={}"),
        ({"files": {"a": b"1"}}, None, "multipart/form-data; boundary={}"),
        ({"files": {"a": b"1"}}, "multipart/form-data", "multipart/form-data; boundary={}"),
        ({"files": {"a": b"1"}}, 'multipart/mixed; Boundary="x;y"', "multipart/mixed; boundary={}"),
    ],
)
def test_no_header_contradicts_the_type_of_a_built_body(client, body, given, sent):
    seen = client.post("/redirect?code=307&to=/", headers={"content-type": given}, **body).json()
    assert seen["headers"].get("content-type") == (
        sent and sent.format(seen["body"].split()[0][2:])
    )


def test_only_given_bytes_may_claim_a_coding(client, server):
    headers = {"Content-Encoding": "gzip"}
    for body in ({"json": 1}, {"data": {"a": 1}}, {"files": {"a": b"1"}}):
        with pytest.raises(http.InvalidRequest, match="not compressed"):
            client.post("/", headers=headers, **body)
    assert client.post("/", headers=headers, data=b"1").json()["headers"]["content-encoding"]
    assert len(server.seen) == 1


def test_multipart_form(client):
    files = {"f": ('a"\r\n.txt', io.BytesIO(b"text"), "text/plain")}
    seen = client.post("/redirect?code=307&to=/", data={"k": "v"}, files=files).json()
    form = f"Content-Type: {seen['headers']['content-type']}\r\n\r\n{seen['body']}"
    parts = message_from_bytes(form.encode()).get_payload()
    assert [(part.get_filename(), part.get_payload()) for part in parts] == [
        (None, "v"),
        ("a%22%0D%0A.txt", "text"),
    ]


@each_engine
def test_urls(make_client, server):
    client = make_client(f"{server.url}/v2/")
    assert client.get("/a b/é%2F%").json()["target"] == "/v2/a%20b/%C3%A9%2F%25"
    assert client.get("x\r\nHost: y").json()["target"] == "/v2/x%0D%0AHost:%20y"
    assert client.get(f"{server.url.upper()}?q").json()["target"] == "/?q"


@each_engine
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
        ({"auth": HTTPBasicAuth("me", "hunter2")}, "only with the requests library"),
        ({"sink": "out.bin"}, "sink cannot be"),
        ({"proxies": {"http_proxy": "http://127.0.0.1:1"}}, "no request would match"),
        ({"proxies": {"http://": "http://127.0.0.1:1"}}, "no request would match"),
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


@each_engine
def test_errors_hold_no_credentials(client, server):
    url = server.url.replace("//", "//me:hunter2@")
    for attempt in (
        lambda: client.get(f"{url}/status?code=500&key=hunter2").raise_for_status(),
        lambda: client.get(f"{url}/drop"),
        lambda: client.get(url, http2=False, proxies={"all": "http://me:hunter2@127.0.0.1:port"}),
    ):
        with pytest.raises(http.HttpError) as caught:
            attempt()
        assert server.url in str(caught.value)
        assert "hunter2" not in str(caught.value)


def test_a_used_client_pickles_as_its_settings(server):
    with http.Client(server.url, headers={"A": "1"}, pooled=False) as client:
        client.get("/")
        assert pickle.loads(pickle.dumps(client)).get("/").json()["headers"]["a"] == "1"


def test_sync_use_loads_no_asyncio(server):
    code = f"import sys, pacenote.http as h; h.get('{server.url}'); print('asyncio' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_base_url_keeps_its_query(make_client, server):
    client = make_client(f"{server.url}/api?key=1")
    assert client.get("/items", params={"y": 1}).json()["target"] == "/api/items?key=1&y=1"
    assert client.get("").json()["target"] == "/api?key=1"


def test_a_name_with_a_sharp_s_is_not_taken_for_another(start_server):
    port = start_server().url.rpartition(":")[2]
    seen = http.get(f"http://straße.localhost:{port}/").json()
    assert seen["headers"]["host"] == f"xn--strae-oqa.localhost:{port}"


def test_a_requests_own_header_replaces_the_clients_auth(make_client, server):
    client = make_client(server.url, auth=("ann", "pw"))
    for value in ("Bearer bob", None):
        seen = client.get("/", headers={"Authorization": value}).json()
        assert seen["headers"].get("authorization") == value
    assert client.get("/", headers={"A": "b"}).json()["headers"]["authorization"][:5] == "Basic"


def test_values_are_sent_as_requests_sends_them(client):
    class Tier(str, enum.Enum):  # noqa: UP042
        GOLD = "gold"

    files = {"none": None, "f": ("a.txt", b"text", "text/plain", {"Content-ID": "<1>"})}
    seen = client.post("/", headers={"X-Tier": Tier.GOLD}, files=files).json()
    assert seen["headers"]["x-tier"] == "gold"
    assert seen["body"].count("Content-Disposition") == 1
    assert "text/plain\r\nContent-ID: <1>\r\n\r\ntext" in seen["body"]


@pytest.mark.parametrize("value", ["Malm\xc3\xb6", "Malm\xf6"])
def test_a_header_goes_back_byte_for_byte(client, value):
    query = urlencode({"to": "/", "cookie": f"city={value}"}, encoding="latin-1")
    cookies = client.get(f"/redirect?{query}", allow_redirects=False).cookies
    assert client.get("/", cookies=cookies).json()["headers"]["cookie"] == f"city={value}"
