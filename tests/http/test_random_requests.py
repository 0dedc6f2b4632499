"""What arrives is what was asked for, and no value can add a header or a request."""

import base64
import hashlib
import io
import json
from urllib.parse import parse_qsl, unquote

from ways import every_way, seeded

from pacenote import http

METHODS = ["GET", "HEAD", "POST", "put", "PATCH", "DELETE", "OPTIONS", "M-SEARCH"]
WORDS = [*"abZ09-._~!$&'()*+,=:@[]{}|\\^`<>\"/?#%; \t", "é", "à", "雪", "🙂", "%41", "\x7f", "\x01"]
BREAKS = ["\r\nX-Added: 1", "\n", "\r", "\0", "\r\n\r\nGET /added HTTP/1.1\r\nHost: a\r\n\r\n"]
ODD_BREAKS = ["\x0b", "\x0c", "\x1c", "\x85", "\xa0", "\u2028", "\u010d\u010a"]
"""Python takes them for white space or for line ends, or their low bytes are those."""
DEFAULTS = {"host", "user-agent", "accept", "accept-encoding"}


def text(random, breaks=0.2, without=""):
    words = random.choices([*WORDS, *ODD_BREAKS], k=random.randrange(6))
    if random.random() < breaks:
        words.insert(random.randint(0, len(words)), random.choice(BREAKS))
    return "".join(word for word in words if word[0] not in without)


def fields(random):
    return [(f"k{text(random)}", text(random)) for _ in range(random.randrange(4))]


def arrived(value):
    return value.encode("latin-1").decode()


def body(random):
    """The options, and a function that gives the bytes to expect from the request's headers."""
    data = random.choice(
        [b"", text(random, 1).encode(), random.randbytes(random.randrange(150_000))]
    )
    cut = random.randint(0, len(data))
    value, form = {text(random): [text(random), None, 1.5]}, [("k", "v"), *fields(random)]
    name, file_name = text(random), text(random)

    def multipart(seen):
        def quoted(name):
            return name.replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")

        mark = seen["headers"]["content-type"].removeprefix("multipart/form-data; boundary=")
        start = f'--{mark}\r\nContent-Disposition: form-data; name="{quoted(name)}"'
        head = f'{start}\r\n\r\n{file_name}\r\n{start}; filename="{quoted(file_name)}"\r\n\r\n'
        return is_all(seen, head.encode() + data + f"\r\n--{mark}--\r\n".encode())

    def is_all(seen, expected=data):
        return seen["sha256"] == hashlib.sha256(expected).hexdigest()

    return random.choice(
        [
            ({}, lambda seen: seen["size"] == 0),
            ({"data": data}, is_all),
            ({"data": bytearray(data)}, is_all),
            ({"data": name}, lambda seen: is_all(seen, name.encode())),
            ({"data": io.BytesIO(data)}, is_all),
            ({"data": iter([data[:cut], b"", data[cut:]])}, is_all),
            ({"json": value}, lambda seen: json.loads(arrived(seen["body"])) == value),
            ({"data": form}, lambda seen: parse_qsl(seen["body"], True) == form),
            ({"data": {name: file_name}, "files": {name: (file_name, data)}}, multipart),
        ]
    )


@every_way
def test_random_requests_arrive_as_asked(client, server, way):
    sent = 0
    for random in seeded(60, way):
        method, params = random.choice(METHODS), fields(random)
        path = "".join(f"/p{text(random, without='/?#%')}" for _ in range(random.randint(1, 3)))
        # HTTP/2 has no way to send the other control characters.
        unfit = "\x01\x7f\x0b\x0c\x1c" if way.http2 else ""
        headers = {f"X-{n}": text(random, 0.05, unfit) for n in random.sample(range(5), 2)}
        cookies = {f"c{n}": text(random, 0.05, unfit + " \t") for n in range(random.randrange(3))}
        auth = random.choice([None, (text(random), text(random))])
        (content, is_right), sink = body(random), random.choice([None, io.BytesIO()])
        options = {"params": params, "headers": headers, "cookies": cookies, "auth": auth}
        values = "".join([*headers.values(), *cookies.values()])
        is_unfit = set(values) & set("\r\n\0") or ";" in "".join(cookies.values())
        try:
            response = client.request(method, path, sink=sink, **options, **content)
        except http.InvalidRequest:
            assert is_unfit, options
            continue
        sent += 1
        assert not is_unfit
        assert len(server.seen) == sent
        seen = server.seen[-1]
        target, _, query = seen["target"].partition("?")
        assert (seen["method"], unquote(target)) == (method.upper(), path)
        assert parse_qsl(query, keep_blank_values=True) == params
        expected = {name.lower(): value.strip(" \t") for name, value in headers.items()}
        if cookies:
            expected["cookie"] = "; ".join(map("=".join, cookies.items()))
        if auth:
            expected["authorization"] = (
                f"Basic {base64.b64encode(':'.join(auth).encode()).decode()}"
            )
        ours = DEFAULTS | {"content-length", "transfer-encoding", "content-type"}
        assert {k: arrived(v) for k, v in seen["lines"] if k not in ours} == expected
        assert len(seen["lines"]) == len(seen["headers"])
        if method == "HEAD":
            assert (seen["size"], response.content, response.streamed) == (0, b"", 0)
        else:
            assert is_right(seen), content
            assert json.loads(sink.getvalue() if sink else response.content) == seen
    assert sent > 20
    assert server.accepted == 1
