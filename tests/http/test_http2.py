"""What only HTTP/2 has: the choice of protocol, streams, and the ways in which they end."""

import asyncio
import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import routes
from h2.errors import ErrorCodes
from ways import http2, over

from pacenote import http


def ports(responses):
    return {each.json()["port"] for each in responses}


@over("h2-uvloop", "h2c-asyncio", "shared")
def test_users_have_a_connection_each_unless_they_share(async_client, runner, way, server):
    async def wave():
        return await asyncio.gather(*(async_client.get("/meet?count=70") for _ in range(70)))

    first, second = ports(runner.run(wave())), ports(runner.run(wave()))
    assert first == second
    assert len(first) == server.accepted == (1 if way.http2 == "shared" else 70)


@over("h2-sync")
def test_threads_have_a_connection_each_and_cannot_share(client, server):
    with ThreadPoolExecutor(4) as threads:
        waves = [ports(threads.map(client.get, ["/meet?count=4"] * 4)) for _ in range(2)]
    assert waves[0] == waves[1]
    assert server.accepted == 4
    with pytest.raises(http.InvalidRequest, match="cannot share"):
        client.get("/", http2="shared")


@http2
def test_the_protocols_keep_to_their_own_connections(client):
    for version in ("2", "1.1", "2"):
        response = client.get("/", **({} if version == "2" else {"http2": False}))
        assert response.http_version == response.json()["version"] == version


@http2
@pytest.mark.parametrize("alpn", [("http/1.1",), ()], ids=["other ALPN", "no ALPN"])
def test_a_server_without_it_gets_no_request(make_client, start_server, alpn):
    server = start_server(http2=False, alpn=alpn)
    with pytest.raises(http.ConnectionFailed) as caught:
        make_client().post(server.url, data=b"order")
    assert "HTTP/2" in caught.value.hint
    assert server.seen == []


@over("h2", "shared")
def test_it_passes_through_a_tunnel(make_client, server, start_server, proxy):
    client = make_client(proxies={"all": proxy.url})
    assert [client.get(server.url).json()["version"] for _ in range(2)] == ["2", "2"]
    assert [each.split()[0] for each in proxy.seen] == ["CONNECT"]
    older = start_server(http2=False, alpn=())
    with pytest.raises(http.ConnectionFailed):
        client.get(older.url)
    assert older.seen == []
    with pytest.raises(http.InvalidRequest, match="without TLS"):
        client.get(start_server(tls=False).url)


@http2
def test_hints_and_trailers_are_passed_over(client, server):
    async def action(ask):
        await ask.begin(103, [("Early", 1)])
        await ask.begin(200, [("A", 1), ("A", 2), ("Large", "x" * 30_000)])
        await ask.write(b"hello")
        await ask.send_headers([("Trailer", 1)], end=True)

    response = client.get(server.play(action))
    assert (response.status_code, response.content) == (200, b"hello")
    assert dict(response.headers) == {"a": "1, 2", "large": "x" * 30_000}


@http2
@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 304)])
def test_a_length_without_a_body(client, server, method, status):
    async def action(ask):
        await ask.begin(status, [("Content-Length", 9_999_999_999)])
        await asyncio.sleep(0.01)
        await ask.end()

    response = client.request(method, server.play(action))
    assert (response.status_code, response.content) == (status, b"")
    assert client.get("/").json()["port"] == server.seen[0]["port"]


@http2
@pytest.mark.parametrize("length", [None, 10])
def test_a_stream_that_ends_early_fails(client, server, length):
    async def close(ask):
        ask.close()

    endings = [close, *(lambda ask, code=code: ask.end_with_code(code) for code in (2, 7, 8))]
    if length:  # nothing else tells these from a proper end
        endings += [lambda ask: ask.end(), lambda ask: ask.end_with_code(ErrorCodes.NO_ERROR)]
    for ending in endings:

        async def action(ask, ending=ending):
            await ask.begin(200, [("Content-Length", length)] if length else [])
            await ask.write(b"hello")
            await asyncio.sleep(0.005)
            await ending(ask)

        with pytest.raises(http.ConnectionFailed):
            client.post(path := server.play(action), data=b"order")
        assert client.get("/").ok
        assert [seen["target"] for seen in server.seen].count(path) == 1


async def refuse(ask):
    await ask.end_with_code(ErrorCodes.REFUSED_STREAM)


async def go_away_before(ask):
    await ask.go_away(max(ask.stream - 2, 0))


@http2
@pytest.mark.parametrize("refusal", [refuse, go_away_before])
def test_what_the_server_says_it_has_not_begun_is_sent_again(client, server, refusal):
    def refused_once():
        actions = [routes.echo, refusal]
        return server.play(lambda ask: actions.pop()(ask))

    for data in (b"order", io.BytesIO(b"order"), [b"or", b"der"]):
        assert client.post(refused_once(), data=data).json()["body"] == "order"
    for path, data in ((refused_once(), iter([b"order"])), (server.play(refusal), b"order")):
        with pytest.raises(http.ConnectionFailed):
            client.post(path, data=data)
    assert {seen["body"] for seen in server.seen} == {"order"}


@http2
def test_what_the_server_may_have_begun_is_not(client, server):
    async def go_away_after(ask):
        await ask.go_away(ask.stream)
        await asyncio.sleep(0.005)
        ask.close()

    async def reset(ask):
        ask.reset()

    for action in (
        routes.drop,
        go_away_after,
        reset,
        lambda ask: ask.end_with_code(ErrorCodes.INTERNAL_ERROR),
    ):
        client.get("/")
        with pytest.raises(http.ConnectionFailed):
            client.post(server.play(action), data=b"order")
    assert [seen["method"] for seen in server.seen] == ["GET", "POST"] * 4


@over("shared")
def test_one_streams_trouble_leaves_the_others_alone(async_client, runner, server):
    async def main():
        waiting = asyncio.create_task(async_client.get("/hang"))
        with pytest.raises(http.Timeout):
            await async_client.get("/hang", timeout=(10, 0.05))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(async_client.get("/stall"), 0.05)
        with pytest.raises(http.ConnectionFailed):
            await async_client.get(server.play(lambda ask: ask.end_with_code(2)))
        async with async_client.stream("GET", "/big?megabytes=8"):
            await asyncio.sleep(0.1)
            assert (await async_client.get("/")).ok
        server.release.set()
        assert (await waiting).ok

    runner.run(main())
    assert server.accepted == 1


@over("shared")
def test_a_shared_connection_that_drops_repeats_no_request(async_client, runner, server):
    async def drop_when_all_are_there(ask):
        if len(server.seen) == 6:
            ask.writer.transport.abort()

    async def main():
        await async_client.get("/")
        path = server.play(drop_when_all_are_there)
        calls = [async_client.post(path, data=b"order") for _ in range(5)]
        return await asyncio.gather(*calls, return_exceptions=True)

    assert Counter(map(type, runner.run(main()))) == {http.ConnectionFailed: 5}
    assert len(server.seen) == 6
