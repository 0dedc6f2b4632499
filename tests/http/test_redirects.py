import io
import ssl

import pytest

from pacenote import http


@pytest.mark.parametrize(
    ("code", "method", "then", "body"),
    [
        (301, "POST", "GET", ""),
        (301, "PUT", "PUT", "body"),
        (302, "PATCH", "PATCH", "body"),
        (302, "DELETE", "DELETE", "body"),
        (302, "POST", "GET", ""),
        (303, "PUT", "GET", ""),
        (307, "POST", "POST", "body"),
        (308, "PUT", "PUT", "body"),
    ],
)
def test_method_and_body(client, server, code, method, then, body):
    params = {"code": code, "to": "end"}
    response = client.request(method, "/redirect", params=params, data=io.BytesIO(b"body"))
    assert (response.json()["method"], response.json()["body"]) == (then, body)
    assert response.url == f"{server.url}/end"
    assert [earlier.status_code for earlier in response.history] == [code]


def test_redirects_can_be_left(client):
    assert client.get("/redirect?to=/", allow_redirects=False).status_code == 302
    assert client.head("/redirect?to=/").status_code == 302
    assert client.head("/redirect?to=/", allow_redirects=True).status_code == 200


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


def test_a_client_certificate_stays_with_its_origin(make_client, start_server, pki):
    first, second = (start_server(True, ssl.CERT_OPTIONAL) for _ in range(2))
    make_client(verify=pki.ca, cert=pki.pair).get(f"{first.url}/redirect?to={second.url}")
    assert (first.seen[0]["certificate"], second.seen[0]["certificate"]) == (True, False)


def test_a_body_is_not_passed_to_another_origin(client, start_server):
    other = start_server()
    with pytest.raises(http.RedirectError, match="another server"):
        client.post(f"/redirect?code=307&to={other.url}", json={"password": "p"})
    assert other.seen == []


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
