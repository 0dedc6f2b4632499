"""Random answers, URLs and redirects give a response or an ``HttpError``, and spoil nothing."""

import contextlib
import gzip
import itertools
import re

import pytest
from loopback import CLOSE, wait_until
from ways import over, seeded

from pacenote import http

LINES = [
    *(b"Content-Length: " + value for value in (b"0", b"5", b"5, 5", b"-1", b"0" * 5000 + b"5")),
    *(b"Transfer-Encoding: " + value for value in (b"chunked", b"gzip, chunked", b"identity")),
    *(b"Content-Encoding: " + value for value in (b"gzip", b"deflate", b"br", b"zstd", b",")),
    *(b"Content-Type: a/b; charset=" + name for name in (b"utf-16", b"hex", b"idna", b"undefined")),
    *(b"Connection: close", b"Connection: upgrade", b"Upgrade: x", b"Set-Cookie: a=\xff; Path"),
    *(
        b" folded",
        b": nameless",
        b"Content-Length : 5",
        b"Content-Length:",
        b"Content-Length: \xb2",
    ),
]
STATUSES = [b"200 OK", b"200", b"204 N", b"304 N", b"404 N", b"100 C", b"101 S", b"999 X", b"401 U"]
BODIES = [b"", b"hello", b"5\r\nhello\r\n0\r\n\r\n", gzip.compress(b"hello", mtime=0), b"[" * 2000]
URL_WORDS = [
    *"/\\?#@:.%[] \t\r\n\0;-_a1é。",
    "//",
    "..",
    "%2e",
    "%00",
    "::1",
    "\xad",
    "\u2100",
    "ß",
]
URL_WORDS += ["http://", "HTTPS://", "http:", "a.localhost", "xn--", "a" * 70, "\udcff", ":99999"]


def in_parts(random, data):
    cuts = sorted({0, len(data), *random.choices(range(len(data) + 1), k=random.randrange(5))})
    return [step for a, b in itertools.pairwise(cuts) for step in (0.00005, data[a:b])]


@over("direct", "tls-sync", "proxy-sync")
def test_good_answers_under_any_split(client, server, way):
    for random in seeded(100, way):
        end, content = random.choice([b"\r\n", b"\n"]), random.choice(BODIES) + b"\r\n\r\nHTTP/1.1 "
        content = content * random.choice([0, 1, 100])
        headers = {f"H{n}": "x" * random.choice([1, 9, 20_000]) for n in range(random.randrange(4))}
        if random.random() < 0.5:
            headers["Content-Length"], body = str(len(content)), content
        else:
            headers["Transfer-Encoding"] = "chunked"
            chunks = [*in_parts(random, content)[1::2], b""]
            body = b"".join(b"%X\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
        lines = [f"{name}: {value}".encode() for name, value in headers.items()]
        head = end.join(
            [b"HTTP/1.1 103 E", b""] * random.randrange(3) + [b"HTTP/1.1 200 OK", *lines]
        )
        # The second call puts the cuts about the head's end, where they matter most.
        steps = in_parts(random, head[:-2]) + in_parts(random, head[-2:] + end * 2 + body[:2])
        response = client.get(server.script(*steps, *in_parts(random, body[2:])))
        assert (dict(response.headers), response.content) == (headers, content)
    assert server.accepted == 1


@over("direct", "proxy")
def test_random_and_mutated_answers(make_client, server, proxy, way):
    kinds = set()
    for random in seeded(250, way):
        data = bytearray()
        for _ in range(random.choice([1, 1, 2])):
            lines = [
                b"HTTP/1.1 " + random.choice(STATUSES),
                *random.sample(LINES, random.randrange(4)),
            ]
            data += b"\r\n".join([*lines, b"", random.choice(BODIES)])
        for _ in range(random.choice([0, 0, 1, 3])):
            at = random.randrange(min(len(data), 100))
            new = random.choice([random.randbytes(1), b"", b"\n", b"\r", b" ", b"\0", b"9"])
            data[at : at + random.randrange(2)] = new
        client = make_client(server.url, cookie_jar=True, pooled=False)
        path = server.script(*in_parts(random, bytes(data)), CLOSE)
        try:
            response = client.request(random.choice(["GET", "GET", "HEAD"]), path)
            kinds.add(http.Response)
            assert 100 < response.status_code < 1000
            assert repr((response.reason, response.http_version, response.cookies))
            with contextlib.suppress(http.InvalidResponse):
                assert isinstance(response.text, str)
                response.json()
        except (http.InvalidResponse, http.ConnectionFailed) as error:
            kinds.add(type(error))
        except Exception as error:
            pytest.fail(f"{error!r} for {bytes(data[:300])}")
        # Bytes or a close that come only after the next request has left cannot be told apart.
        wait_until(lambda: not server.connections and proxy.has_ended_all())
        assert client.post("/next", data=b"body").json()["body"] == "body", bytes(data[:300])
        client.close()
    assert kinds == {http.Response, http.InvalidResponse, http.ConnectionFailed}


def address(random, server):
    start = random.choice(["", "http://", "http://a.localhost", server.url, f"{server.url}/"])
    return start + "".join(random.choices(URL_WORDS, k=random.randrange(6)))


def test_random_urls_are_checked():
    """``check`` sends nothing."""
    refused = []
    for random in seeded(3000):
        url = random.choice(["", "http://", "https://a"])
        url += "".join(random.choices(URL_WORDS, k=random.randrange(8)))
        try:
            http.Client(random.choice(["", "http://a/b"]), cookie_jar=True).check("GET", url)
        except http.InvalidRequest:
            refused.append(url)
        else:
            refused.append(None)
    assert 0.1 < refused.count(None) / len(refused) < 0.9


# Everything goes to the proxy, which connects to the tests' own servers alone.
@over("proxy-sync")
def test_random_locations_take_no_credentials_elsewhere(client, server, proxy):
    for random in seeded(300):
        location = re.sub(r"[\r\n\0]", "", address(random, server)).encode(errors="surrogateescape")
        path = server.script(
            b"HTTP/1.1 302 F\r\nContent-Length: 0\r\nLocation: %b\r\n\r\n" % location
        )
        proxy.seen.clear()
        with contextlib.suppress(http.RedirectError, http.ConnectionFailed):
            client.get(path, headers={"X-Key": "hunter2"}, cookies={"a": "hunter2"})
        assert "hunter2" in proxy.seen[0]
        for head in proxy.seen:
            assert "hunter2" not in head or head.startswith(f"GET {server.url}/"), location


@over("direct-sync")
def test_random_targets_make_one_well_formed_request(client, server):
    for random in seeded(300):
        before = len(server.seen)
        try:
            url = f"{server.url}/{''.join(random.choices(URL_WORDS, k=random.randrange(9)))}"
            response = client.get(url)
        except http.InvalidRequest:
            assert "\udcff" in url
            continue
        (seen,) = server.seen[before:]
        assert response.url == server.url + seen["target"]
        assert client.get(response.url).json()["target"] == seen["target"]
        assert not {".", ".."} & set(seen["target"].partition("?")[0].split("/"))
