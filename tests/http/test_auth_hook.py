"""``auth=hook`` signs each request, and may renew its credentials."""

import asyncio
import hashlib
import io

import pytest
import routes
from ways import each_engine, over

from pacenote import http


class Token:
    def __init__(self, renews=True):
        self.number, self.refusals, self.renews = 0, [], renews

    def __call__(self, request):
        return {"Authorization": f"Bearer {self.number}"}

    def renew(self, response):
        self.number += 1
        self.refusals.append((response.status_code, response.text))
        return self.renews


class AsyncToken(Token):
    async def __call__(self, request):
        await asyncio.sleep(0)
        return super().__call__(request)

    async def renew(self, response):
        await asyncio.sleep(0)
        return super().renew(response)


@pytest.fixture
def guarded(server):
    async def action(ask):
        if ask.seen["headers"].get("authorization") == "Bearer 1":
            await routes.echo(ask)
        else:
            await ask.answer(401, b"expired")

    return server.play(action)


def tokens(server):
    return [seen["headers"].get("authorization") for seen in server.seen]


@each_engine
def test_a_hook_signs_what_is_sent(client, server):
    def digest(*parts):
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def sign(request):
        parts = request.method, request.url, request.headers["x-date"], request.body
        return {"X-Signature": digest(*parts), "Accept": None, "Content-Length": "1"}

    options = {"params": {"q": "a b"}, "json": [1], "headers": {"X-Date": "today"}}
    seen = client.post("/é", auth=sign, **options).json()
    parts = "POST", server.url + seen["target"], "today", seen["body"].encode()
    assert seen["headers"]["x-signature"] == digest(*parts)
    assert (seen["body"], seen["headers"].get("accept")) == ("[1]", None)


@each_engine
def test_a_refusal_renews_and_sends_again(client, server, guarded):
    for data in (b"order", io.BytesIO(b"order"), [b"or", b"der"]):
        token = Token()
        assert client.post(guarded, data=data, auth=token).json()["body"] == "order"
        assert token.refusals == [(401, "expired")]
    assert tokens(server) == ["Bearer 0", "Bearer 1"] * 3
    with client.stream("GET", guarded, auth=Token()) as download:
        assert b"Bearer 1" in b"".join(download)


def test_a_hook_is_asked_to_renew_only_once(client, server):
    assert client.get("/status?code=401", auth=(token := Token())).status_code == 401
    assert (len(token.refusals), tokens(server)) == (1, ["Bearer 0", "Bearer 1"])


def test_when_a_refusal_stands(client, server, guarded):
    assert client.get(guarded, auth=Token(renews=False)).status_code == 401
    assert client.get(guarded, auth=lambda request: {}).status_code == 401
    assert client.put(guarded, auth=Token(), data=iter([b"spent"])).status_code == 401
    assert client.get("/status?code=403", auth=Token()).status_code == 403
    assert len(server.seen) == 4


def test_an_async_hook_needs_the_async_client(server, guarded):
    assert asyncio.run(http.AsyncClient(server.url, auth=AsyncToken()).get(guarded)).ok
    with pytest.raises(http.InvalidRequest, match="async"):
        http.get(server.url, auth=AsyncToken())
    assert len(server.seen) == 2


@over("direct")
def test_a_hook_signs_each_step_on_its_own_origin_and_no_other(client, server, start_server):
    other = start_server()
    client.get("/redirect?to=/end", auth=lambda request: {"Authorization": request.url})
    assert tokens(server) == [f"{server.url}/redirect?to=/end", f"{server.url}/end"]
    away = {"to": f"{other.url}/status?code=401"}
    assert client.get("/redirect", params=away, auth=(token := Token())).status_code == 401
    assert (tokens(other), token.refusals) == ([None], [])


def test_a_hook_may_make_requests_of_its_own(client):
    def log_in(request):
        return {"Authorization": client.post("/token").json()["target"]}

    assert client.get("/", auth=log_in).json()["headers"]["authorization"] == "/token"


@pytest.mark.parametrize("answer", [None, "Bearer 1", {"A": "b\r\nC: d"}, {"A b": "c"}, {1: "c"}])
def test_what_a_hook_returns_is_checked(client, server, answer):
    with pytest.raises(http.InvalidRequest):
        client.get("/", auth=lambda request: answer)
    assert server.seen == []
