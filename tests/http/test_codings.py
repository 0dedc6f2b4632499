"""Compressed bodies: whole or refused, however they arrive, and never large in memory."""

import functools
import gzip
import itertools
import sys
import tracemalloc
import zlib

import brotli
import pytest
from ways import each_engine, every_way, seeded

from pacenote import http

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACKERS = {
    "gzip": functools.partial(gzip.compress, mtime=0),
    "x-gzip": functools.partial(gzip.compress, mtime=0),
    "deflate": zlib.compress,
    "raw deflate": functools.partial(zlib.compress, wbits=-15),
    "br": functools.partial(brotli.compress, quality=3),
    "zstd": zstd.compress,
}
TEXT = b"The same few words, and the same few words again."
each_packer = pytest.mark.parametrize("packer", PACKERS)


def serve(server, coding, *parts, status=200):
    """The path of an answer whose parts arrive one by one."""

    async def action(ask):
        length = sum(map(len, parts))
        name = coding.replace("raw ", "")
        await ask.begin(status, [("Content-Encoding", name), ("Content-Length", length)])
        await ask.follow([step for part in parts for step in (0.00005, part)])
        await ask.end()

    return server.play(action)


def in_bytes(data):
    return [data[index : index + 1] for index in range(len(data))]


@every_way
def test_each_coding_is_decoded(client, server):
    text = TEXT * 20_000
    for packer, pack in PACKERS.items():
        assert client.get(serve(server, packer, pack(text))).content == text
        assert client.get(serve(server, packer, pack(b""))).content == b""
        assert client.get(serve(server, packer)).content == b""
    assert server.accepted == 1


@each_packer
def test_byte_by_byte(client, server, packer):
    assert client.get(serve(server, packer, *in_bytes(PACKERS[packer](TEXT)))).content == TEXT


def test_any_stack_of_codings_under_any_split(client, server):
    for random in seeded(100):
        # Among them, sizes at which a decoder's output just fills its pieces.
        size = random.choice(
            [1, 100, 5000, (1 << 18) - 1, 1 << 18, (1 << 18) + 1, 1 << 19, 700_001]
        )
        block = random.randbytes(random.choice([1, 50, 100_000]))
        text = data = (block * (size // len(block) + 1))[:size]
        packers = random.choices(list(PACKERS), k=random.choice([1, 1, 2, 3]))
        for packer in packers:
            data = PACKERS[packer](data)
        ends = [*range(min(len(data), 12)), *range(max(len(data) - 12, 0), len(data))]
        cuts = {0, len(data), *random.choices(ends, k=3), *random.choices(range(len(data)), k=3)}
        parts = [data[a:b] for a, b in itertools.pairwise(sorted(cuts))]
        assert client.get(serve(server, ", ".join(packers), *parts)).content == text


@each_packer
def test_any_truncation_fails(client, server, packer):
    data = PACKERS[packer](TEXT)
    for length in range(1, len(data)):
        with pytest.raises(http.ConnectionFailed, match="cut off"):
            client.get(serve(server, packer, data[:length]))


@each_engine
def test_a_truncation_fails_wherever_the_body_goes(client, server):
    for packer, pack in PACKERS.items():
        path = serve(server, packer, pack(TEXT * 50_000)[:-1])
        with pytest.raises(http.ConnectionFailed):
            client.get(path, sink=http.DISCARD)
        with pytest.raises(http.ConnectionFailed), client.stream("GET", path) as download:
            list(download)


def test_damage_gives_an_error_or_a_body(client, server):
    for random in seeded(200):
        packer = random.choice(list(PACKERS))
        data = bytearray(PACKERS[packer](TEXT * 9))
        for _ in range(random.randint(1, 3)):
            at = random.randrange(len(data))
            data[at : at + random.randrange(2)] = random.randbytes(random.randrange(3))
        cut = random.randrange(len(data))
        try:
            content = client.get(
                serve(server, packer, bytes(data[:cut]), bytes(data[cut:]))
            ).content
        except (http.InvalidResponse, http.ConnectionFailed):
            continue
        assert content == TEXT * 9 or "gzip" not in packer  # only that one always has a checksum


@pytest.mark.parametrize("packer", ["gzip", "zstd"])
def test_members_follow_each_other(client, server, packer):
    first, empty, last = map(PACKERS[packer], (b"one", b"", b"two"))
    for parts in ([first + empty + last], in_bytes(first + empty + last)):
        assert client.get(serve(server, packer, *parts)).content == b"onetwo"
    for length in range(1, len(last)):
        with pytest.raises(http.ConnectionFailed, match="cut off"):
            client.get(serve(server, packer, first + last[:length]))


@pytest.mark.parametrize("packer", ["gzip", "deflate", "raw deflate"])
@pytest.mark.parametrize("padding", [b"\n", b"\0" * 9])
def test_padding_is_dropped(client, server, packer, padding):
    data = PACKERS[packer](TEXT)
    for parts in ([data + padding], [data, *in_bytes(padding)]):
        assert client.get(serve(server, packer, *parts)).content == TEXT


def test_unknown_codings_are_passed_through(client, server):
    packed = gzip.compress(TEXT)
    for coding, content in {
        "UTF-8": packed,
        "identity": packed,
        "": packed,
        "gzip, secret": packed,
        "secret, gzip": TEXT,
        "GZip,identity": TEXT,
    }.items():
        assert client.get(serve(server, coding, packed)).content == content, coding


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd", "gzip, " * 9 + "gzip"])
def test_a_body_that_is_not_in_its_coding_is_refused(client, server, coding):
    with pytest.raises(http.InvalidResponse):
        client.get(serve(server, coding, b"\xff" * 50))


@each_engine
def test_the_body_of_a_redirect_need_not_be_in_its_coding(client, server):
    headers = [("Location", "/end"), ("Content-Encoding", "gzip")]
    path = server.play(lambda ask: ask.answer(302, b"Moved", headers))
    assert client.get(path).json()["target"] == "/end"


@functools.cache
def bomb(coding):
    data = bytes(48 << 20)
    for packer in coding.split(", "):
        data = PACKERS[packer](data)
    return data


@pytest.mark.parametrize("status", [200, 404])
@pytest.mark.parametrize("coding", ["gzip", "br", "zstd", "zstd, gzip"])
def test_a_bomb_that_is_dropped_takes_no_memory(client, server, coding, status):
    path = serve(server, coding, bomb(coding), status=status)
    tracemalloc.start()
    try:
        response = client.get(path, sink=http.DISCARD)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 << 20
    kept = (48 << 20, b"") if status == 200 else (0, bytes(64 << 10))
    assert (response.streamed, response.content) == kept
