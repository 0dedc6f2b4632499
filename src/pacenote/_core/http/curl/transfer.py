"""One libcurl handle, used for request after request to one server."""

import math
import re
from time import perf_counter
from typing import TYPE_CHECKING, Any

import pycurl

from pacenote._core.http import errors, transport
from pacenote._core.http.addresses import Addresses, addresses_for
from pacenote._core.http.bodies import Upload
from pacenote._core.http.curl import kept
from pacenote._core.http.headers import on_the_wire
from pacenote._core.http.request import Request
from pacenote._core.http.route import Route, Server

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_MOST_WAITING = 64
"""Chunks of up to 16 KiB that nobody has read, after which the transfer pauses."""
_KEPT_BODY = 1 << 16  # an idle handle lets go of a request body larger than this
_PHASES = (pycurl.NAMELOOKUP_TIME, pycurl.CONNECT_TIME, pycurl.APPCONNECT_TIME)
_CANNOT_OPEN = frozenset(
    (
        pycurl.E_COULDNT_CONNECT,
        pycurl.E_COULDNT_RESOLVE_HOST,
        pycurl.E_COULDNT_RESOLVE_PROXY,
        pycurl.E_OUT_OF_MEMORY,
        pycurl.E_FAILED_INIT,
        pycurl.E_SSL_CACERT_BADFILE,
    )
)
_CREDENTIALS = re.compile(r"[^\s'\"]*@")
_E_TOO_LARGE = 100  # of headers. pycurl has no name for it
_ERRORS: dict[int, type[errors.HttpError]] = {
    pycurl.E_OPERATION_TIMEDOUT: errors.Timeout,
    pycurl.E_URL_MALFORMAT: errors.InvalidRequest,
    pycurl.E_UNSUPPORTED_PROTOCOL: errors.InvalidResponse,
    pycurl.E_FTP_WEIRD_SERVER_REPLY: errors.InvalidResponse,  # of any protocol
    pycurl.E_BAD_CONTENT_ENCODING: errors.InvalidResponse,
    _E_TOO_LARGE: errors.InvalidResponse,
    pycurl.E_SSL_CONNECT_ERROR: errors.TLSError,
    pycurl.E_SSL_CERTPROBLEM: errors.TLSError,
    pycurl.E_SSL_CIPHER: errors.TLSError,
    pycurl.E_SSL_CACERT_BADFILE: errors.TLSError,
}
_MALFORMED = re.compile(r"chunk|too large|too many", re.IGNORECASE)
"""libcurl has one code for these faults of an answer and for a broken connection."""
_IMPLIED = ("host", "accept", "expect", "content-type")
"""libcurl would add these headers of its own."""


def _server_options(server: Server) -> dict[int, Any]:
    version = pycurl.CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE
    options: dict[int, Any] = {
        pycurl.NOSIGNAL: True,
        pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
        pycurl.HTTP_VERSION: version if server.http2 else pycurl.CURL_HTTP_VERSION_1_1,
        pycurl.PIPEWAIT: server.http2 == "shared",
        pycurl.HTTP_CONTENT_DECODING: False,
        pycurl.EXPECT_100_TIMEOUT_MS: 0,
        pycurl.PROXY: server.proxy,
        pycurl.NOPROXY: "",
    }
    if server.address != server.host:
        options[pycurl.CONNECT_TO] = [f"::{_in_brackets(server.address)}:"]
    if tls := server.tls:
        trust = tls.trust
        options[pycurl.SSL_VERIFYPEER] = options[pycurl.PROXY_SSL_VERIFYPEER] = trust.verified
        check_name = 2 if trust.verified else 0
        options[pycurl.SSL_VERIFYHOST] = options[pycurl.PROXY_SSL_VERIFYHOST] = check_name
        options[pycurl.CAINFO] = options[pycurl.PROXY_CAINFO] = trust.file
        options[pycurl.CAPATH] = options[pycurl.PROXY_CAPATH] = trust.folder
        if trust.text:
            options[pycurl.CAINFO_BLOB] = options[pycurl.PROXY_CAINFO_BLOB] = trust.text
        if tls.certificate:
            options[pycurl.SSLCERT_BLOB] = options[pycurl.SSLKEY_BLOB] = tls.certificate
            options[pycurl.KEYPASSWD] = tls.pass_phrase
    return options


def _in_brackets(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def _header_list(request: Request) -> list[bytes]:
    """In libcurl's spelling, "Name:" leaves a header out and "Name;" sends an empty one."""
    # HTTP/2 allows no space at the end of a value.
    lines = [line.rstrip(b" \t") for line in on_the_wire(request.header_text).splitlines()]
    lines = [line[:-1] + b";" if line.index(b":") == len(line) - 1 else line for line in lines]
    return lines + [f"{name}:".encode() for name in _IMPLIED if not request.lines.get(name)]


class CurlTransfer:
    """A ``Transfer``, but for the waiting. Only the options that change are set."""

    request: Request

    def __init__(self, server: Server, loop: "AbstractEventLoop | None") -> None:
        self.status, self.head = 0, b""
        self.chunks: list[bytes] = []
        self.done = self.connected = False
        self.closed_after_idle = 0.0
        self.running = False
        """libcurl is at work on it."""
        self.paused = False
        """We have paused the transfer, so silence is not the server's doing."""
        self.check_interval = 1.0
        """Seconds between looks at whether the server has fallen silent."""
        self._server, self._loop = server, loop
        self._failure: Exception | None = None
        self._lines: list[bytes] = []
        self._begun = False
        self._unserved = False
        """The server cannot have acted on what was sent, so libcurl may send it again."""
        self._sends = self._port = 0
        self._started_at = self._idle_seconds = self._quiet_since = 0.0
        self._progress: object = None
        # What the handle is set to now.
        self._method = self._header_text = ""
        self._body: bytes | Upload | None = None
        self._route: Route | None = None
        self._new_connection = False
        self._found: Addresses | None = None
        self._addresses: list[str] = []
        self._peer = ""
        """The address that the last request went to."""

        self.curl = curl = pycurl.Curl()
        for option, value in _server_options(server).items():
            curl.setopt(option, value)
        curl.setopt(pycurl.HEADERFUNCTION, self._on_line)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_chunk)
        curl.setopt(pycurl.PREREQFUNCTION, self._on_send)
        if server.http2:
            curl.setopt(pycurl.DEBUGFUNCTION, self._on_log)
            curl.setopt(pycurl.VERBOSE, True)

    @property
    def reached(self) -> bool:
        return self._sends > 0

    def start(self, request: Request, new_connection: bool) -> None:
        self.request, setopt = request, self.curl.setopt
        self.status = self._sends = 0
        self.done = self.connected = self._begun = self._unserved = False
        self.closed_after_idle, self._progress = 0.0, None
        if (route := request.route) is not self._route:
            setopt(pycurl.CONNECTTIMEOUT_MS, math.ceil(route.connect_timeout * 1000))
            setopt(pycurl.FORBID_REUSE, not route.keep_alive)
            setopt(pycurl.SSL_SESSIONID_CACHE, bool(route.keep_alive))
            self._route, self.check_interval = route, min(max(route.read_timeout / 25, 0.002), 1.0)
        if new_connection != self._new_connection:
            setopt(pycurl.FRESH_CONNECT, new_connection)
            self._new_connection = new_connection
        setopt(pycurl.URL, request.url)
        if request.header_text != self._header_text:
            setopt(pycurl.HTTPHEADER, _header_list(request))
            self._header_text = request.header_text
        if request.method != self._method or request.body is not self._body:
            self._load_method(request.method, request.body)

    async def advance(self) -> None:
        if not self._begun:
            self._begun, self._started_at = True, perf_counter()
            if not self._server.proxy:
                await self._choose_addresses()
            self.running = True
            self._begin()
        elif self.paused:
            body = self.request.body
            if isinstance(body, Upload) and body.needs_refill:
                await body.refill()
            self._resume()
        elif self.chunks:  # they came while the reader was busy
            return
        if self.running and (waiter := self._wait()) is not None:
            await waiter
        if self._failure is not None:
            raise self._failure
        self.done = not self.running

    def phases(self) -> tuple[float, float, float]:
        dns, connect, tls = map(self.curl.getinfo, _PHASES)
        return dns, connect, tls

    def finish(self) -> bool:
        """Forget the last exchange, so that nothing of it reaches the next."""
        if self.running:
            self.stop()
        kept.used_at[self._port] = perf_counter()
        self._lines.clear()
        self.chunks.clear()
        self._failure, self.paused = None, False
        body = self._body
        if body and (isinstance(body, Upload) or len(body) > _KEPT_BODY):
            self.curl.setopt(pycurl.POSTFIELDS, b"")
            self._method, self._body = "", None
        del self.request
        return True

    def close(self) -> None:
        self._failure = None  # its traceback leads back here, and would keep the pool alive
        self.curl.close()

    def stop(self) -> None:
        """Take the transfer out of libcurl, which closes its connection if it is unfinished."""
        raise NotImplementedError

    def wake(self) -> None:
        """There is news for whoever waits."""

    def _begin(self) -> None:
        raise NotImplementedError

    def _wait(self) -> Any:
        """For news, or for a short while. Await the result, if there is one."""
        raise NotImplementedError

    async def _choose_addresses(self) -> None:
        """By itself, libcurl would make every connection to the first of them."""
        deadline = self._started_at + self.request.route.connect_timeout
        if self._found is None or self._found.expires < self._started_at:
            self._found = await addresses_for(self.request, deadline, self._loop)
        addresses = self._found.in_turn(certain=self._new_connection or not self._peer)
        # The transfers of a group write their orders to one table, so each has to renew its own.
        if len(addresses) > 1 or addresses != self._addresses:
            server, listed = self._server, ",".join(map(_in_brackets, addresses))
            self.curl.setopt(
                pycurl.RESOLVE, [f"{_in_brackets(server.address)}:{server.port}:{listed}"]
            )
            self._addresses = addresses

    def _note_addresses(self, found: Addresses) -> None:
        """libcurl tries those of each family in their order, and so has passed some over."""
        if self._peer in self._addresses:
            found.note(self._peer, working=True)
            for address in self._addresses[: self._addresses.index(self._peer)]:
                if (":" in address) == (":" in self._peer):
                    found.note_slow(address)

    def _load_method(self, method: str, body: bytes | Upload | None) -> None:
        setopt = self.curl.setopt
        if method != self._method or type(body) is not type(self._body):
            setopt(pycurl.HTTPGET, True)  # also undoes NOBODY, UPLOAD and POST
            setopt(pycurl.NOBODY, method == "HEAD")
            setopt(pycurl.CUSTOMREQUEST, method)
        if isinstance(body, bytes):
            setopt(pycurl.POSTFIELDS, body)
        elif body is not None:
            setopt(pycurl.UPLOAD, True)
            setopt(pycurl.INFILESIZE_LARGE, -1 if body.size is None else body.size)
            setopt(pycurl.READFUNCTION, self._read)
            setopt(pycurl.SEEKFUNCTION, self._seek)
        self._method, self._body = method, body

    def _on_send(self, to: str, at: str, to_port: int, at_port: int) -> int:
        # When a reused connection closes without an answer, libcurl sends the request again on
        # up to five others, whatever the method, though the server may have acted on it.
        self._sends += 1
        if self._sends == 1:
            self._peer, self._port = to, at_port
            self._idle_seconds = self._started_at - kept.used_at.get(at_port, math.inf)
            self._unserved = bool(self._server.http2) and kept.cut_if_closed(at_port, to_port)
            return pycurl.PREREQFUNC_OK
        if self._unserved:
            self._unserved, self._port = False, at_port
            return pycurl.PREREQFUNC_OK
        self._failure = transport.unanswered(self.request)
        self.closed_after_idle = self._idle_seconds
        return pycurl.PREREQFUNC_ABORT

    def _on_log(self, kind: int, text: bytes) -> None:
        # Only its log tells that an HTTP/2 server has promised not to act on the request.
        if kind == pycurl.INFOTYPE_TEXT and b" refused by server, " in text:
            self._unserved = True

    def _seek(self, offset: int, origin: int) -> int:
        assert isinstance(self._body, Upload)
        if self._unserved and self._body.rewind():
            return pycurl.SEEKFUNC_OK
        if not self._unserved:
            self._failure = transport.unanswered(self.request)
        return pycurl.SEEKFUNC_FAIL

    def _on_line(self, line: bytes) -> int | None:
        # What comes before the request is a proxy's answer, and after the head come trailers.
        if not self._sends or self.status:
            return None
        self._lines.append(line)
        if line in (b"\r\n", b"\n"):
            status = int(self._lines[0].split()[1][:3])
            if status >= 200 or status == 101:
                self.status, self.head = status, b"".join(self._lines)
                self.wake()
            self._lines.clear()
            if status == 101:  # what follows is not HTTP, and libcurl would wait for its end
                return 0
        return None

    def _on_chunk(self, chunk: bytes) -> int | None:
        if len(self.chunks) >= _MOST_WAITING:
            self.paused = True
            return pycurl.WRITEFUNC_PAUSE
        self.chunks.append(chunk)
        self.wake()
        return None

    def _read(self, limit: int) -> memoryview | int:
        assert isinstance(self._body, Upload)
        try:
            chunk = self._body.read(limit)
        except Exception as error:
            self._failure = error
            return pycurl.READFUNC_ABORT
        if chunk is None:
            self.paused = True
            self.wake()
            return pycurl.READFUNC_PAUSE
        return chunk

    def _resume(self) -> None:
        self.paused = False
        try:
            if self.running:
                self.curl.pause(pycurl.PAUSE_CONT)
        except pycurl.error as error:
            self.end(*error.args)

    def end_if_silent(self, now: float) -> None:
        """libcurl has only a limit on the total time, and one on speed in whole seconds."""
        getinfo = self.curl.getinfo
        moved = getinfo(pycurl.SIZE_DOWNLOAD_T) + getinfo(pycurl.SIZE_UPLOAD_T)
        moved += getinfo(pycurl.HEADER_SIZE)
        waiting = self._sends and not self.paused
        if not waiting or moved != self._progress:
            self._progress, self._quiet_since = moved if waiting else None, now
        elif now - self._quiet_since >= self.request.route.read_timeout:
            self._failure = transport.silent(self.request)
            self.end()

    def end(self, code: int = 0, detail: str = "") -> None:
        """With libcurl's error, if it has one. That may only echo one from a callback."""
        self.connected = bool(self.curl.getinfo(pycurl.NUM_CONNECTS))
        if self._server.http2:
            kept.descriptors[self._port] = self.curl.getinfo(pycurl.ACTIVESOCKET)
        if self.connected and self._sends == 1 and self._found is not None:
            self._note_addresses(self._found)
        if code and self._failure is None and self.status != 101:
            self._failure = self._error(code, detail)
        elif not (self.status or self._failure):
            self._failure = self._error(pycurl.E_RECV_ERROR, "the answer's headers were cut off")
        self.stop()
        self.wake()

    def _error(self, code: int, detail: str) -> errors.HttpError:
        request = self.request
        # libcurl blames the server when this machine has no port or descriptor left.
        number = self.curl.getinfo(pycurl.OS_ERRNO)
        if code in _CANNOT_OPEN and (shortage := transport.local_shortage(request, number)):
            return shortage
        # A message about a malformed proxy repeats its URL.
        detail = _CREDENTIALS.sub("", detail or pycurl.easy_strerror(code)).rstrip(".")
        if code == pycurl.E_PEER_FAILED_VERIFICATION:
            return transport.untrusted(request, detail)
        if code == pycurl.E_GOT_NOTHING and not self._server.http2:
            return transport.unanswered(request)
        # That is how it reports the close of an HTTP/2 connection.
        if code in (pycurl.E_HTTP2, pycurl.E_GOT_NOTHING) and not (self.connected or self.status):
            self.closed_after_idle = self._idle_seconds
            return transport.unanswered(request)
        if code == pycurl.E_RECV_ERROR and _MALFORMED.search(detail):
            code = pycurl.E_FTP_WEIRD_SERVER_REPLY
        # Under TLS 1.3 a server refuses a client's certificate only after the handshake.
        kind = (
            errors.TLSError if " alert " in detail else _ERRORS.get(code, errors.ConnectionFailed)
        )
        doubt = self._server.http2 and self.connected and not self.status
        hint = "Check that the server speaks HTTP/2." if doubt else ""
        return kind(f"{request} failed: {detail}.", hint=hint)
