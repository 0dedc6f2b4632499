"""Feeds a connection's bytes to llhttp, and keeps each answer's head whole for later reading."""

import re
from types import SimpleNamespace

import httptools

from pacenote._core.http.transport import MAX_HEAD

_HEAD_END = re.compile(rb"\n\r?\n")
_FRAMING = re.compile(
    rb"^(content-length|transfer-encoding|connection)[ \t]*:[ \t]*([^\r\n]*)", re.I | re.M
)


class BadAnswer(Exception):
    """Its text completes "the answer ..."."""


class _Excess(Exception):
    """More has come than the answer."""


def _framing_alone(head: bytes) -> bytes:
    """As browsers do, bear with repeated and malformed lines, if the body's end is clear."""
    fields: dict[bytes, dict[bytes, None]] = {}
    for name, values in _FRAMING.findall(head.lower()):
        fields.setdefault(name, {}).update(dict.fromkeys(map(bytes.strip, values.split(b","))))
    lines = [b"%b: %b\r\n" % (name, b", ".join(values)) for name, values in fields.items()]
    return head[: head.index(b"\n") + 1] + b"".join(lines) + b"\r\n"


def _stays_open(head: bytes) -> bool:
    """llhttp takes an answer to a HEAD that has no length for one that ends with a close."""
    closes = any(b"close" in value for _, value in _FRAMING.findall(head.lower()))
    return head.startswith(b"HTTP/1.1") and not closes


class AnswerReader:
    """Call ``expect``, then ``feed`` until ``complete``."""

    def __init__(self) -> None:
        self.status = 0
        self.head = b""
        self.chunks: list[bytes] = []
        self.complete = False
        self.keep_alive = False
        """The connection can take another request."""
        self._bodiless = False
        self._begun = bytearray()
        """A head of which more is to come."""
        self._interim = 0
        """The bytes of the 1xx answers before this one."""
        self._parser: httptools.HttpResponseParser | None = None

    @property
    def untouched(self) -> bool:
        return not (self.head or self._begun)

    def expect(self, bodiless: bool) -> None:
        """:param bodiless: the answer to a HEAD has no body, whatever its headers say"""
        self.status, self.head, self._bodiless = 0, b"", bodiless
        self.complete = self.keep_alive = False
        self.chunks.clear()  # the last answer's reader may have left some

    def reset(self) -> None:
        """For a new connection. It also ends the cycle between the parser and its callbacks."""
        self._parser, self._interim = None, 0
        self._begun.clear()

    def feed(self, data: bytes) -> None:
        while data and not self.status:
            data = self._take_head(data)
        if data:
            self._parse(data)

    def feed_close(self) -> None:
        """That completes only an answer which has no other way to say where it ends."""
        fields = {name.lower(): value.lower() for name, value in _FRAMING.findall(self.head)}
        coding = fields.get(b"transfer-encoding")
        has_length = b"content-length" in fields if coding is None else b"chunked" in coding
        self.complete |= bool(self.status) and not has_length
        self.keep_alive = False

    def _take_head(self, data: bytes) -> bytes:
        """Returns what follows the head."""
        if self._begun:
            searched = max(len(self._begun) - 2, 0)
            self._begun += data
            if end := _HEAD_END.search(self._begun, searched, MAX_HEAD):
                data, length = bytes(self._begun), end.end()
                self._begun.clear()
        elif end := _HEAD_END.search(data := data.lstrip(b"\r\n")):
            length = end.end()
        else:
            self._begun += data
        if end is None:
            if not b"HTTP/".startswith(self._begun[:5]):
                raise BadAnswer("is not HTTP/1.1")
            if len(self._begun) >= MAX_HEAD:
                raise BadAnswer(f"has more than {MAX_HEAD >> 20} MiB of headers")
            return b""
        self.head = head = data[:length]
        if head[:7] != b"HTTP/1.":  # llhttp also knows other protocols
            raise BadAnswer("is not HTTP/1.1")
        try:
            parser = self._parse(head)
        except BadAnswer:
            if b"\0" in head:
                raise
            self._parser = None
            parser = self._parse(_framing_alone(head))
        status = parser.get_status_code()
        if status < 100:
            raise BadAnswer(f"has the status {status}")
        if status < 200 and status != 101:
            self.complete, self._parser = False, None
            self._interim += length
            if self._interim > MAX_HEAD:
                raise BadAnswer(f"has more than {MAX_HEAD >> 20} MiB of headers")
        else:
            self.status, self._interim = status, 0
            if not self.complete and (self._bodiless or status == 101):
                self.complete = True
                self.keep_alive = parser.should_keep_alive() or _stays_open(head)
                self._parser = None  # it is waiting for a body
            self.keep_alive &= status != 101
        return data[length:]

    def _parse(self, data: bytes) -> httptools.HttpResponseParser:
        parser = self._parser or self._new_parser()
        try:
            parser.feed_data(data)
        except httptools.HttpParserUpgrade:
            pass
        except httptools.HttpParserError as error:
            cause = error.__context__
            is_ours = isinstance(error, httptools.HttpParserCallbackError)
            if is_ours and cause is not None and not isinstance(cause, _Excess):
                raise cause from None  # an interruption, which llhttp could not pass on
            if not self.complete:
                raise BadAnswer(f"is malformed ({error})") from None
            self.keep_alive = False
        return parser

    def _new_parser(self) -> httptools.HttpResponseParser:
        def on_message_begin() -> None:
            if self.complete:
                raise _Excess

        def on_message_complete() -> None:
            assert self._parser is not None
            self.complete, self.keep_alive = True, self._parser.should_keep_alive()

        callbacks = SimpleNamespace(
            on_message_begin=on_message_begin,
            on_body=self.chunks.append,
            on_message_complete=on_message_complete,
        )
        parser = self._parser = httptools.HttpResponseParser(callbacks)
        # What curl and browsers accept. The dangers are those of a server that passes answers on.
        parser.set_dangerous_leniencies(
            lenient_chunked_length=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        return parser
