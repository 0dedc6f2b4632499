"""HTTP/1.1 answers as a careless or broken server sends them. All transports must agree."""

import pytest
from loopback import CLOSE, RESET
from ways import http1, over

from pacenote import http

OK = b"HTTP/1.1 200 OK\r\n"
FIVE = b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
HELLO = b"5\r\nhello\r\n0\r\n\r\n"

# Each gives 200 and "hello", and leaves its connection fit for another request.
KEPT = {
    "length": OK + FIVE,
    "no reason": b"HTTP/1.1 200\r\n" + FIVE,
    "odd reason": b"HTTP/1.1 200 Tr\xe8s bien\r\n" + FIVE,
    "spaces in length": OK + b"content-length:  005 \r\n\r\nhello",
    "chunks": CHUNKED + b"1\r\nh\r\n0004\r\nello\r\n0\r\n\r\n",
    "extensions": CHUNKED + b'2;a=b\r\nhe\r\n3;c="d;e"\r\nllo\r\n0;f\r\n\r\n',
    "space after size": CHUNKED + b"5 \r\nhello\r\n0\r\n\r\n",
    "trailers": CHUNKED + b"5\r\nhello\r\n0\r\nX-Sum: 1\r\nX-More: 2\r\n\r\n",
    "chunked in capitals": OK + b"Transfer-Encoding: Chunked\r\n\r\n" + HELLO,
    "100": b"HTTP/1.1 100 Continue\r\n\r\n" + OK + FIVE,
    "102 and 103": b"HTTP/1.1 102 P\r\n\r\nHTTP/1.1 103 E\r\nX-Sum: 1\r\n\r\n" + OK + FIVE,
    "1xx with a length": b"HTTP/1.1 103 E\r\nContent-Length: 3\r\n\r\n" + OK + FIVE,
    "unknown 1xx": b"HTTP/1.1 199 E\r\n\r\n" + OK + FIVE,
    "1.0 kept alive": b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n" + FIVE,
    "bare LF": b"HTTP/1.1 200 OK\nA: b\nContent-Length: 5\n\nhello",
    "bare LF in chunks": CHUNKED + b"5\r\nhello\n0\r\n\n",
    "folded": OK + b"A: b\r\n c\r\n\td\r\n" + FIVE,
    "equal lengths": OK + b"Content-Length: 5\r\n" + FIVE,
    "list of equal lengths": OK + b"Content-Length: 5, 5\r\n\r\nhello",
    "space in a name": OK + b"A b: c\r\n" + FIVE,
    "control in a value": OK + b"A: b\x01\x7f\r\n" + FIVE,
    "upgrade on offer": OK + b"Upgrade: h2\r\nConnection: Upgrade\r\n" + FIVE,
}
# The same, but nothing more may be sent on the connection.
SPENT = {
    "close": [OK + b"Connection: close\r\n" + FIVE],
    "close among others": [OK + b"Connection: x, Close\r\nA b: c\r\n" + FIVE],
    "1.0": [b"HTTP/1.0 200 OK\r\n" + FIVE],
    "no length": [OK + b"\r\nhello", CLOSE],
    "1.0 with no length": [b"HTTP/1.0 200 OK\r\n\r\nhello", CLOSE],
    "excess": [OK + FIVE + b"world"],
    "a second answer": [OK + FIVE + OK + b"Content-Length: 5\r\n\r\nstale"],
}
MALFORMED = {
    "not HTTP": b"SSH-2.0-OpenSSH\r\n",
    "a page alone": b"<html>\n\nhello</html>",
    "binary": b"\x15\x03\x03\x00\x02\x02\x32",
    "another protocol": b"RTSP/1.0 200 OK\r\n" + FIVE,
    "no status": b"HTTP/1.1 OK\r\n" + FIVE,
    "short status": b"HTTP/1.1 20 OK\r\n" + FIVE,
    "status 99": b"HTTP/1.1 099 OK\r\n" + FIVE,
    "unknown version": b"HTTP/7.1 200 OK\r\n" + FIVE,
    "conflicting lengths": OK + b"Content-Length: 4\r\n" + FIVE,
    "list of conflicting lengths": OK + b"Content-Length: 5, 4\r\n\r\nhello",
    "negative length": OK + b"Content-Length: -5\r\n\r\nhello",
    "length in words": OK + b"Content-Length: five\r\n\r\nhello",
    "NUL in a header": OK + b"A: b\0c\r\n" + FIVE,
    "bad chunk size": CHUNKED + b"xyz\r\nhello\r\n0\r\n\r\n",
    "vast chunk size": CHUNKED + b"f" * 20 + b"\r\nhello\r\n0\r\n\r\n",
    "chunk too long": CHUNKED + b"3\r\nhello\r\n0\r\n\r\n",
    "2 MiB in one header": OK + b"A: " + b"b" * (2 << 20) + b"\r\n" + FIVE,
    "2 MiB of headers": OK + (b"A: " + b"b" * 1019 + b"\r\n") * 2048 + FIVE,
    "1xx without end": (b"HTTP/1.1 103 E\r\nA: " + b"b" * 1000 + b"\r\n\r\n") * 2048,
}


def by_byte(data):
    return [step for byte in data for step in (bytes([byte]), 0.00005)]


def outcome(client, path, method="GET", **options):
    """The status and the body, or the class of the error."""
    try:
        response = client.request(method, path, **options)
    except http.HttpError as error:
        return type(error)
    return response.status_code, response.content


def reuses(client, server):
    """Whether the next request, which must go right, takes the same connection."""
    before = server.seen[-1]["port"]
    seen = client.post("/next", data=b"body").json()
    assert (seen["target"], seen["body"]) == ("/next", "body")
    return seen["port"] == before


def outcomes(client, server, scripts):
    return {
        name: (outcome(client, server.script(*steps)), reuses(client, server))
        for name, steps in scripts.items()
    }


@http1
@pytest.mark.parametrize("send", [lambda data: [data], by_byte], ids=["whole", "by byte"])
def test_odd_answers_are_read(client, server, send):
    found = outcomes(client, server, {name: send(data) for name, data in KEPT.items()})
    assert found == dict.fromkeys(KEPT, ((200, b"hello"), True))


@http1
def test_a_spent_connection_is_not_used_again(client, server):
    assert outcomes(client, server, SPENT) == dict.fromkeys(SPENT, ((200, b"hello"), False))


@http1
def test_malformed_answers_are_refused(client, server):
    found = outcomes(client, server, {name: [data] for name, data in MALFORMED.items()})
    assert found == dict.fromkeys(MALFORMED, (http.InvalidResponse, False))


@http1
def test_where_llhttp_and_libcurl_differ(client, server, way):
    read, refused = (200, b"hello"), http.InvalidResponse
    for data, direct, by_curl in (
        (CHUNKED + b"5\nhello\n0\n\n", refused, read),
        (b"\r\n" + OK + FIVE, read, refused),
        (OK + b"No colon\r\n" + FIVE, read, refused),
        (OK + b"A: " + b"b" * 500_000 + b"\r\n" + FIVE, read, refused),
    ):
        assert outcome(client, server.script(data)) == (by_curl if way.by_curl else direct)


@http1
def test_chunks_win_over_a_length(client, server):
    for lines in (
        b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n",
        b"Transfer-Encoding: chunked\r\nContent-Length: 2\r\n",
        b"Transfer-Encoding: chunked\r\nContent-Length: 9999999999\r\n",
    ):
        path = server.script(OK + lines + b"\r\n", 0.01, HELLO)
        assert outcome(client, path) == (200, b"hello")
        reuses(client, server)


@http1
@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 204), ("GET", 304)])
def test_an_answer_without_a_body_is_not_waited_for(client, server, method, status):
    for lines in (
        b"",
        b"Content-Length: 0\r\n",
        b"Content-Length: 5\r\nContent-Encoding: gzip\r\n",
        b"Content-Length: 9999999999\r\n",
        b"Transfer-Encoding: chunked\r\n",
    ):
        path = server.script(b"HTTP/1.1 %d X\r\n%b\r\n" % (status, lines))
        assert outcome(client, path, method) == (status, b""), lines
        assert reuses(client, server), lines


@http1
def test_a_body_after_a_head_reaches_no_other_request(client, server):
    assert outcome(client, server.script(OK + FIVE), "HEAD") == (200, b"")
    reuses(client, server)


@http1
def test_headers_are_given_as_they_came(client, server):
    head = b"HTTP/1.1 103 E\r\nEarly: 1\r\n\r\nHTTP/1.1 299 Quite  fine\r\nA: 1\r\nEmpty:\r\n"
    head += b"Folded: b\r\n \tc\r\na:\t2 \r\nHigh: \xc3\xa0\r\nTransfer-Encoding: chunked\r\n\r\n"
    response = client.get(server.script(head + b"0\r\nTrailer: 1\r\n\r\n"))
    assert (response.status_code, response.reason) == (299, "Quite  fine")
    assert response.http_version == "1.1"
    assert response.headers.get_all("A") == ["1", "2"]
    assert dict(response.headers) == {
        "A": "1, 2",
        "Empty": "",
        "Folded": "b c",
        "High": "\xc3\xa0",
        "Transfer-Encoding": "chunked",
    }


@http1
def test_large_headers_are_read(client, server):
    lines = b"One: %b\r\n" % (b"1" * 90_000) + b"".join(b"H%d: x\r\n" % n for n in range(3000))
    response = client.get(server.script(OK + lines + FIVE))
    assert (len(response.headers), len(response.headers["one"])) == (3002, 90_000)
    assert response.content == b"hello"


@over("direct", "tls-sync", "proxy", "tunnel-uvloop")
@pytest.mark.parametrize("end", [CLOSE, RESET])
def test_an_answer_that_is_cut_off_anywhere_fails(client, server, way, end):
    for data in (b"HTTP/1.1 100 C\r\n\r\n" + OK + FIVE, CHUNKED + b"2\r\nhe\r\n0\r\nA: b\r\n\r\n"):
        lengths = range(0, len(data), 5 if way.tls else 1)
        found = {data[:n]: outcome(client, server.script(data[:n], 0.0002, end)) for n in lengths}
        assert found == dict.fromkeys(found, http.ConnectionFailed)
    reuses(client, server)


@http1
def test_a_reset_does_not_end_a_body_that_has_no_length(client, server):
    assert outcome(client, server.script(OK + b"\r\nhel", 0.02, RESET)) == http.ConnectionFailed


@over("tls", "tunnel")
def test_a_close_that_skips_the_end_of_tls_does_but_for_libcurl(client, server, way):
    async def action(ask):
        await ask.follow([OK + b"\r\nhello", 0.005])
        ask.writer.transport.abort()

    expected = http.ConnectionFailed if way.by_curl else (200, b"hello")
    assert outcome(client, server.play(action)) == expected


@over("direct-sync", "tls-uvloop", "proxy")
def test_a_head_that_drips_does_not_time_out(client, server):
    path = server.script(OK, *[b"A: b\r\n", 0.02] * 30, FIVE)
    assert outcome(client, path, timeout=0.5) == (200, b"hello")


@http1
def test_a_switch_of_protocols_is_the_answer(client, server):
    path = server.script(b"HTTP/1.1 101 S\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n")
    headers = {"Connection": "Upgrade", "Upgrade": "x"}
    assert outcome(client, path, headers=headers, timeout=3) == (101, b"")
    assert not reuses(client, server)
