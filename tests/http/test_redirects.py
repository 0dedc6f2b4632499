import io

import pytest
from ways import each_engine

from pacenote import http


@each_engine
@pytest.mark.parametrize(
    ("code", "become_get"),
    [(301, "POST"), (302, "POST"), (303, "GET POST PUT PATCH DELETE"), (307, ""), (308, "")],
)
def test_method_and_body(client, server, code, become_get):
    options = {"params": {"code": code, "to": "end"}, "headers": {"Content-Type": "a/b"}}
    for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
        for data in (b"body", io.BytesIO(b"body"), [b"bo", b"dy"]):
            response = client.request(method, "/redirect", data=data, **options)
            seen = response.json()
            then = ("GET", "", None) if method in become_get else (method, "body", "a/b")
            assert (seen["method"], seen["body"], seen["headers"].get("content-type")) == then
            assert response.url == f"{server.url}/end"
            assert [earlier.status_code for earlier in response.history] == [code]
    client.head("/redirect", allow_redirects=True, **options)
    assert (server.seen[-1]["method"], server.seen[-1]["target"]) == ("HEAD", "/end")
    assert server.accepted == 1


@pytest.mark.parametrize(
    ("location", "target"),
    [
        ("c", "/a/c"),
        ("../../c/./d", "/c/d"),
        ("/c//d/?e=/../f#g", "/c//d/?e=/../f"),
        ("c//d", "/a/c//d"),
        ("/c;?", "/c;?"),
        ("/caf\xc3\xa9 \xff%41", "/caf%C3%A9%20%FF%41"),
        ("//{host}", "/"),
        ("HTTP://{host}?q", "/?q"),
    ],
)
def test_where_a_location_leads(client, server, location, target):
    to = location.format(host=server.url.partition("//")[2]).encode("latin-1")
    assert client.get("/a/redirect", params={"to": to}).json()["target"] == target


def test_an_answer_that_leads_nowhere_is_the_answer(client, server):
    assert client.get("/status?code=302").status_code == 302
    for code in (201, 300, 305):
        assert client.get(f"/redirect?to=/&code={code}").status_code == code


def test_redirects_can_be_left(client):
    assert client.get("/redirect?to=/", allow_redirects=False).status_code == 302
    assert client.head("/redirect?to=/").status_code == 302
    assert client.head("/redirect?to=/", allow_redirects=True).status_code == 200


@each_engine
def test_credentials_stay_with_their_origin(make_client, server, start_server):
    other = start_server()
    headers = {"X-Auth-Token": "t", "X-Anything": "t", "Accept": "a/b"}
    client = make_client(server.url, headers=headers, auth=("u", "p"), cookies={"given": "1"})

    same = client.get("/redirect", params={"to": "/", "cookie": "set=2"}).json()["headers"]
    assert {"x-auth-token", "x-anything", "authorization"} <= same.keys()
    assert same["cookie"] == "given=1; set=2"

    away = client.get("/redirect", params={"to": other.url, "cookie": "set=2"}).json()["headers"]
    assert away.keys() == {"host", "user-agent", "accept", "accept-encoding", "cookie"}
    assert (away["accept"], away["cookie"]) == ("a/b", "set=2")  # that one is for the whole host

    assert client.get("/").json()["headers"]["cookie"] == "given=1"


def test_credentials_in_a_url_stay_with_their_origin(client, server, start_server):
    url = server.url.replace("//", "//u:p@") + "/redirect"
    assert "authorization" in client.get(url, params={"to": "/"}).json()["headers"]
    away = client.get(url, params={"to": start_server().url})
    assert "authorization" not in away.json()["headers"]


@pytest.mark.parametrize(("method", "code"), [("POST", 307), ("POST", 308), ("PUT", 301)])
def test_a_body_is_not_passed_to_another_origin(client, start_server, method, code):
    other = start_server()
    path = f"/redirect?code={code}&to={other.url}"
    for data in ({"password": "p"}, io.BytesIO(b"p")):
        with pytest.raises(http.RedirectError, match="another server"):
            client.request(method, path, data=data)
    assert other.seen == []
    assert client.request(method, path).json()["method"] == method


def test_a_spent_iterator_is_not_sent_as_an_empty_body(client):
    with pytest.raises(http.RedirectError, match="cannot be read again"):
        client.put("/redirect?code=307&to=/", data=iter([b"once"]))


@pytest.mark.parametrize("to", ["file:///nowhere", "ftp://127.0.0.1:1/", "http://[bad"])
def test_only_http_is_followed(client, to):
    with pytest.raises(http.RedirectError, match="bad address"):
        client.get("/redirect", params={"to": to})


def test_a_loop_ends(client):
    with pytest.raises(http.RedirectError, match="more than 30"):
        client.get("/loop")
