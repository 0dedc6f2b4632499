import asyncio
import hashlib
import io
import json
import tracemalloc

import pytest
import routes
from loopback import RESET
from ways import each_engine, every_way, http1, on_a_loop, over

from pacenote import http

MEGABYTES = 24
BIG = f"/big?megabytes={MEGABYTES}"


def big_chunks():
    return (bytes([index]) * (1 << 20) for index in range(MEGABYTES))


@pytest.fixture(scope="module")
def big_digest():
    return hashlib.sha256(b"".join(big_chunks())).hexdigest()


@pytest.fixture
def constant_memory():
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 << 20


@each_engine
def test_download_to_a_sink(client, big_digest, constant_memory):
    digest = hashlib.sha256()
    response = client.get("/redirect", params={"to": BIG}, sink=digest.update)
    assert (digest.hexdigest(), response.content) == (big_digest, b"")
    assert response.streamed == client.get(BIG, sink=http.DISCARD).streamed == MEGABYTES << 20


@each_engine
def test_upload(client, tmp_path, big_digest, constant_memory):
    seen = client.put("/", data=big_chunks()).json()
    assert (seen["sha256"], seen["headers"].get("content-length")) == (big_digest, None)
    with (tmp_path / "image").open("w+b") as file:
        file.write(b"skipped")
        file.writelines(big_chunks())
        file.seek(7)
        seen = client.post("/", data=file).json()
    assert (seen["sha256"], seen["headers"]["content-length"]) == (big_digest, str(MEGABYTES << 20))


@pytest.mark.parametrize("declared", [2, 4, 9])
@each_engine
def test_a_body_of_another_length_than_declared(client, declared):
    with pytest.raises(http.InvalidRequest, match=f"should have {declared} bytes"):
        client.put("/", data=iter([b"four", b"more"]), headers={"Content-Length": declared})


@every_way
def test_errors_of_a_source_or_sink_reach_the_caller(client):
    def fail(chunk=None):
        raise OSError("disk trouble")

    for options in ({"data": iter(fail, None)}, {"sink": fail}):
        with pytest.raises(OSError, match="disk trouble"):
            client.put("/", **options)
    assert client.get("/").json()["method"] == "GET"


@each_engine
def test_a_huge_body_is_not_taken_into_memory(client):
    with pytest.raises(http.InvalidResponse, match="more than 1 GiB"):
        client.get("/big?megabytes=2000")
    assert client.head("/big?megabytes=2000").ok


@over("direct-sync", "tunnel-sync", "h2c-sync")
def test_pipe(client, big_digest, constant_memory):
    with client.stream("GET", "/redirect", params={"to": BIG}) as source:
        seen = client.put("/", data=source).json()
    assert (seen["sha256"], seen["headers"]["content-length"]) == (big_digest, str(MEGABYTES << 20))
    with client.stream("GET", "/gzip?times=200") as source:
        assert client.put("/", data=source).json()["size"] == 20_000_000
    with pytest.raises(http.ConnectionFailed, match="cut"), client.stream("GET", "/cut") as source:
        client.put("/", data=source)


@over("direct-uvloop", "tls-asyncio", "proxy-uvloop", "h2c-uvloop", "shared")
def test_async_pipe_and_slow_reader(async_client, runner, big_digest, constant_memory):
    async def main(client=async_client):
        async with client.stream("GET", "/redirect", params={"to": BIG}) as source:
            await asyncio.sleep(0.2)
            seen = (await client.put("/", data=source)).json()
        assert seen["sha256"] == big_digest
        async with client.stream("GET", "/gzip?times=200") as source:
            assert (await client.put("/", data=source)).json()["size"] == 20_000_000
        with pytest.raises(http.ConnectionFailed, match="cut"):
            async with client.stream("GET", "/cut") as source:
                await client.put("/", data=source, keep_alive=False)

    runner.run(main())


@every_way
def test_a_stream_gives_the_headers_first_and_can_be_left(client):
    with client.stream("GET", "/stall") as download:
        assert (download.status_code, download.body_length) == (200, 4)
    with pytest.raises(http.HttpError, match="closed"):
        list(download)
    with client.stream("GET", "/status?code=404") as download:
        assert download.content == b"".join(download) == b"the details"
    with client.stream("GET", BIG) as download:
        assert next(iter(download))
    assert client.get("/next").json()["target"] == "/next"


@each_engine
def test_an_error_page_stays_out_of_the_sink_and_of_memory(client, constant_memory):
    sink = io.BytesIO()
    assert client.get("/status?code=500", sink=sink).text == "the details"
    assert client.get(f"{BIG}&code=404", sink=sink).content == bytes(64 << 10)
    assert sink.getvalue() == b""


@every_way
def test_a_body_that_is_cut_off_fails_wherever_it_goes(client):
    for sink in (None, http.DISCARD):
        with pytest.raises(http.ConnectionFailed):
            client.get("/cut", sink=sink)
    with pytest.raises(http.ConnectionFailed), client.stream("GET", "/cut") as download:
        list(download)


@every_way
def test_an_early_refusal_ends_an_upload(client, server):
    async def refuse(ask):
        await ask.answer(413, b"too much")
        await routes.released(ask)  # and reads no more

    chunks = big_chunks()
    for data in (chunks, bytes(MEGABYTES << 20)):
        response = client.put(server.play(refuse, early=True), data=data)
        assert (response.status_code, response.content) == (413, b"too much")
        assert client.post("/", data=b"next").json()["body"] == "next"
    assert next(chunks)


@over("direct", "tls")
def test_an_early_refusal_is_read_though_the_server_hangs_up(client, server):
    answer = b"HTTP/1.1 413 No\r\nContent-Length: 2\r\n\r\nno"
    path = server.script(0.02, answer, 0.005, RESET, early=True)
    assert client.put(path, data=big_chunks()).content == b"no"


@every_way
def test_an_early_success_does_not(client, server):
    async def accept(ask):
        await ask.begin(200, [("Content-Length", 2)])
        await ask.write(b"o")
        await ask.read()
        await ask.write(b"k")
        await ask.end()

    assert client.put(server.play(accept, early=True), data=bytes(8 << 20)).content == b"ok"
    assert server.seen[0]["size"] == 8 << 20


@http1
def test_a_whole_early_success_leaves_no_body_for_the_next_request(client, server):
    async def accept(ask):
        await ask.answer(200, b"ok")
        await ask.read()

    assert client.put(server.play(accept, early=True), data=bytes(8 << 20)).content == b"ok"
    assert client.post("/", data=b"next").json()["body"] == "next"


@each_engine
def test_a_server_that_takes_no_more_times_out(client, server):
    with pytest.raises(http.Timeout):
        client.put(server.play(routes.released, early=True), data=big_chunks(), timeout=(10, 0.05))


@over("direct-uvloop", "proxy-uvloop", "h2c-asyncio")
def test_a_slow_source_or_reader_causes_no_timeout(async_client, runner):
    async def source():
        yield b"one"
        await asyncio.sleep(0.6)
        yield b"two"

    async def read():
        async with async_client.stream("GET", "/big?megabytes=4", timeout=0.5) as download:
            await asyncio.sleep(0.6)
            return sum([len(piece) async for piece in download])

    async def main():
        return await asyncio.gather(async_client.put("/", data=source(), timeout=0.5), read())

    response, size = runner.run(main())
    assert (response.json()["body"], size) == ("onetwo", 4 << 20)


def test_a_body_that_was_left_unread_reaches_no_other_request(client):
    def fail(piece):
        raise OSError

    with client.stream("GET", "/ann"):
        pass
    assert client.get("/bob").json()["target"] == "/bob"
    with pytest.raises(OSError):
        client.get("/ann", sink=fail)
    with client.stream("GET", "/cat") as download:
        assert json.loads(b"".join(download))["target"] == "/cat"


def test_the_content_of_a_stream_is_never_silently_empty(client, way):
    with client.stream("GET", "/ann") as download:
        if way.loop == "sync":
            assert download.json()["target"] == "/ann"
            assert b"".join(download) == download.content
        else:
            with pytest.raises(http.HttpError, match="async for"):
                download.json()


@on_a_loop
def test_an_async_sink_is_awaited(client):
    pieces = []

    async def sink(piece):
        await asyncio.sleep(0)
        pieces.append(piece)

    assert client.get("/", sink=sink).streamed == len(b"".join(pieces)) > 0
