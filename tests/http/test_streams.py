import asyncio
import hashlib
import io
import tracemalloc

import pytest
import uvloop

from pacenote import http

MEGABYTES = 48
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


def test_download_to_a_sink(client, big_digest, constant_memory):
    digest = hashlib.sha256()
    response = client.get("/redirect", params={"to": BIG}, sink=digest.update)
    assert (digest.hexdigest(), response.content) == (big_digest, b"")
    assert response.streamed == client.get(BIG, sink=http.DISCARD).streamed == MEGABYTES << 20


def test_an_error_page_stays_out_of_the_sink(client):
    sink = io.BytesIO()
    assert client.get("/status?code=500", sink=sink).text == "the details"
    assert sink.getvalue() == b""


def test_upload(client, tmp_path, big_digest, constant_memory):
    seen = client.put("/", data=big_chunks()).json()
    assert (seen["sha256"], seen["headers"]["transfer-encoding"]) == (big_digest, "chunked")
    with (tmp_path / "image").open("w+b") as file:
        file.write(b"skipped")
        file.writelines(big_chunks())
        file.seek(7)
        seen = client.post("/", data=file).json()
    assert (seen["sha256"], seen["headers"]["content-length"]) == (big_digest, str(MEGABYTES << 20))


def test_empty_chunks_do_not_end_an_upload(client):
    assert client.put("/", data=iter([b"a", b"", b"b"])).json()["size"] == 2


@pytest.mark.parametrize("declared", [2, 4, 9])
def test_a_body_of_another_length_than_declared(client, declared):
    with pytest.raises(http.InvalidRequest, match=f"should have {declared} bytes"):
        client.put("/", data=iter([b"four", b"more"]), headers={"Content-Length": declared})


def test_errors_of_a_source_or_sink_reach_the_caller(client):
    def fail(chunk=None):
        raise OSError("disk trouble")

    for options in ({"data": iter(fail, None)}, {"sink": fail}):
        with pytest.raises(OSError, match="disk trouble"):
            client.put("/", **options)
    assert client.get("/").json()["method"] == "GET"


def test_a_huge_body_is_not_taken_into_memory(client):
    with pytest.raises(http.InvalidResponse, match="more than 1 GiB"):
        client.get("/big?megabytes=2000")
    assert client.head("/big?megabytes=2000").ok


def test_pipe(server, big_digest, constant_memory):
    client = http.Client(server.url)
    with client.stream("GET", "/redirect", params={"to": BIG}) as source:
        seen = client.put("/", data=source).json()
    assert (seen["sha256"], seen["headers"]["content-length"]) == (big_digest, str(MEGABYTES << 20))
    with client.stream("GET", "/gzip?times=800") as source:
        assert client.put("/", data=source).json()["size"] == 80_000_000
    with pytest.raises(http.ConnectionFailed, match="cut"), client.stream("GET", "/cut") as source:
        client.put("/", data=source)


def test_async_pipe_and_slow_reader(server, big_digest, constant_memory):
    async def main():
        client = http.AsyncClient(server.url)
        async with client.stream("GET", "/redirect", params={"to": BIG}) as source:
            await asyncio.sleep(0.3)
            seen = (await client.put("/", data=source)).json()
        assert seen["sha256"] == big_digest
        async with client.stream("GET", "/gzip?times=800") as source:
            assert (await client.put("/", data=source)).json()["size"] == 80_000_000
        with pytest.raises(http.ConnectionFailed, match="cut"):
            async with client.stream("GET", "/cut") as source:
                await client.put("/", data=source)

    uvloop.run(main())


def test_a_stream_gives_the_headers_first_and_can_be_left(server):
    client = http.Client(server.url)
    with client.stream("GET", "/stall") as download:
        assert (download.status_code, download.body_length) == (200, 4)
    with pytest.raises(http.HttpError, match="closed"):
        list(download)
    with client.stream("GET", "/status?code=404") as download:
        assert download.content == b"".join(download) == b"the details"


def test_an_async_stream_gives_the_headers_first_and_can_be_left(server):
    async def main():
        client = http.AsyncClient(server.url)
        async with client.stream("GET", "/stall") as download:
            assert download.status_code == 200
        async with client.stream("GET", BIG):
            await asyncio.sleep(0.2)
        return (await client.get("/next")).json()["target"]

    assert asyncio.run(main()) == "/next"
