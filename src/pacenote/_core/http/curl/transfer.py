"""One libcurl handle, used for request after request. Only the options that change are set."""

import errno
import math
import os
import re
import socket
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import pycurl

from pacenote import __version__
from pacenote._core.counters import totals
from pacenote._core.http import credentials, errors
from pacenote._core.http.bodies import Upload
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response, Timings
from pacenote._core.http.route import Route

MAX_CONTENT = 1 << 30
"""The largest body that is kept in memory."""

FULL = object()
"""What a sink returns to be offered the same chunk again, once the transfer is resumed."""

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_IDLE_SECONDS = 0.9
"""Servers keep an idle connection for at least about this long, and so close it no sooner."""
_CROSSING_SECONDS = 0.5
"""A close that the server sent before it saw our request arrives within this many seconds."""
_KEPT_BODY = 1 << 16  # an idle handle lets go of a request body larger than this
_TIMES = (
    pycurl.NAMELOOKUP_TIME,
    pycurl.CONNECT_TIME,
    pycurl.APPCONNECT_TIME,
    pycurl.STARTTRANSFER_TIME,
    pycurl.TOTAL_TIME,
)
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
_SUCCESS = re.compile(rb"\S+\s+2")
_CREDENTIALS = re.compile(r"[^\s'\"]*@")
_ERRORS: dict[int, type[errors.HttpError]] = {
    pycurl.E_OPERATION_TIMEDOUT: errors.Timeout,
    pycurl.E_URL_MALFORMAT: errors.InvalidRequest,
    pycurl.E_BAD_CONTENT_ENCODING: errors.InvalidResponse,
    pycurl.E_SSL_CONNECT_ERROR: errors.TLSError,
    pycurl.E_SSL_CERTPROBLEM: errors.TLSError,
    pycurl.E_SSL_CIPHER: errors.TLSError,
    pycurl.E_SSL_CACERT_BADFILE: errors.TLSError,
}

_used_at: dict[int, float] = {}
"""When each connection last finished a request, by its local port."""


@lru_cache(maxsize=512)
def _curl_options(route: Route) -> tuple[tuple[int, Any], ...]:
    options: dict[int, Any] = {
        pycurl.CONNECTTIMEOUT_MS: math.ceil(route.connect_timeout * 1000),
        pycurl.PROXY: route.proxy,
        pycurl.NOPROXY: route.no_proxy,
        pycurl.FRESH_CONNECT: not route.keep_alive,
        pycurl.FORBID_REUSE: not route.keep_alive,
        pycurl.SSL_SESSIONID_CACHE: bool(route.keep_alive),
    }
    if trust := route.trust:
        options[pycurl.SSL_VERIFYPEER] = options[pycurl.PROXY_SSL_VERIFYPEER] = trust.verified
        check_name = 2 if trust.verified else 0
        options[pycurl.SSL_VERIFYHOST] = options[pycurl.PROXY_SSL_VERIFYHOST] = check_name
        options[pycurl.CAINFO] = options[pycurl.PROXY_CAINFO] = trust.file
        options[pycurl.CAPATH] = options[pycurl.PROXY_CAPATH] = trust.folder
    if route.client_files:
        files = zip((pycurl.SSLCERT, pycurl.SSLKEY), route.client_files, strict=True)
        options |= {option: path for option, path in files if path}
    return tuple(options.items())


class Transfer:
    request: Request

    def __init__(self) -> None:
        self.curl = pycurl.Curl()
        self.done = False
        self.failure: Exception | None = None
        self.lines: list[bytes] = []
        self.chunks: list[bytes] = []
        self.paused = False
        """We have paused the transfer, so silence is not the server's doing."""
        self.sink_is_full = False
        """The pause is because the sink can take no more."""
        self._sink: Callable[[bytes], Any] | None = None
        self._received = 0
        self._sends = 0
        self._port = 0
        self._repeated = False
        self._progress: object = None
        self._quiet_since = 0.0
        self._set_up()

    def _set_up(self) -> None:
        # What the handle is set to now.
        self._url = self._method = ""
        self._header_lines: tuple[bytes, ...] = ()
        self._body: bytes | Upload | None = None
        self._route: Route | None = None
        self._writes_to_sink = False

        curl = self.curl
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        # With HTTP/2, concurrent iterations would share one connection and measure its queue.
        curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        curl.setopt(pycurl.USERAGENT, f"pacenote/{__version__}")
        curl.setopt(pycurl.ACCEPT_ENCODING, "gzip, deflate")
        curl.setopt(pycurl.BUFFERSIZE, 128 * 1024)
        curl.setopt(pycurl.HEADERFUNCTION, self.lines.append)
        curl.setopt(pycurl.PREREQFUNCTION, self._refuse_second_send)
        self._choose_writer(to_sink=False)

    def load(self, request: Request, sink: Any) -> None:
        """Set the handle up for ``request``."""
        credentials.note_request(request)
        self.request = request
        self.done = False
        self._progress = None
        self._sends = 0
        if request.route is not self._route:
            self._load_route(request.route)
        if request.url != self._url:
            self.curl.setopt(pycurl.URL, request.url)
            self._url = request.url
        if request.header_lines is not self._header_lines:
            self.curl.setopt(pycurl.HTTPHEADER, list(request.header_lines))
            self._header_lines = request.header_lines
        if request.method != self._method or request.body != self._body:
            self._load_method(request.method, request.body)
        if sink is not None:
            self._sink = sink if callable(sink) else sink.write
            self._received = 0
        # libcurl would apply its size limit to the length that a HEAD merely reports.
        to_sink = sink is not None or request.method == "HEAD"
        if to_sink is not self._writes_to_sink:
            self._choose_writer(to_sink=to_sink)

    def _load_route(self, route: Route) -> None:
        if self._route is not None and self._route.client_files not in (None, route.client_files):
            # pycurl has no other way to take a client certificate off a handle.
            self.curl.reset()
            self._set_up()
        for option, value in _curl_options(route):
            self.curl.setopt(option, value)
        self._route = route

    def _load_method(self, method: str, body: bytes | Upload | None) -> None:
        setopt = self.curl.setopt
        if method != self._method or type(body) is not type(self._body):
            setopt(pycurl.HTTPGET, True)  # also undoes NOBODY, UPLOAD and POST
            setopt(pycurl.NOBODY, method == "HEAD")
            setopt(pycurl.CUSTOMREQUEST, method)
        if method == "HEAD":
            pass
        elif isinstance(body, bytes):
            setopt(pycurl.POSTFIELDS, body)
        elif body is not None:
            setopt(pycurl.UPLOAD, True)
            setopt(pycurl.INFILESIZE_LARGE, -1 if body.size is None else body.size)
            setopt(pycurl.READFUNCTION, self._read)
        self._method, self._body = method, body

    def _choose_writer(self, *, to_sink: bool) -> None:
        self.curl.setopt(pycurl.WRITEFUNCTION, self._write if to_sink else self.chunks.append)
        self.curl.setopt(pycurl.MAXFILESIZE_LARGE, 0 if to_sink else MAX_CONTENT)
        self._writes_to_sink = to_sink

    def _refuse_second_send(self, to: str, at: str, to_port: int, at_port: int) -> int:
        # When a reused connection closes without an answer, libcurl sends the request again on
        # up to five others, whatever the method, though the server may have acted on it.
        self._sends += 1
        if self._sends == 1:
            self._port = at_port
            return pycurl.PREREQFUNC_OK
        self.failure = errors.ConnectionFailed(
            f"{self.request} failed: the server closed the connection without an answer. "
            "It may have acted on the request, which was not sent again."
        )
        return pycurl.PREREQFUNC_ABORT

    def prepare_repeat(self) -> bool:
        """Set a safe request to run again on a new connection, if the server closed an idle one."""
        if self._sends < 2 or self.request.method not in _SAFE_METHODS or self._body is not None:
            return False
        took = self.curl.getinfo(pycurl.TOTAL_TIME)
        idle = time.monotonic() - took - _used_at.get(self._port, math.inf)
        if idle < _IDLE_SECONDS or took > _CROSSING_SECONDS or self._repeated:
            return False
        totals["repeated_requests"] += 1
        self.curl.setopt(pycurl.FRESH_CONNECT, True)
        self._repeated = True
        self._sends = 0
        self.failure = None
        return True

    def _read(self, limit: int) -> memoryview | int:
        assert isinstance(self._body, Upload)
        try:
            chunk = self._body.read(limit)
        except Exception as error:
            self.failure = error
            return pycurl.READFUNC_ABORT
        if chunk is None:
            self.pause()
            return pycurl.READFUNC_PAUSE
        return chunk

    def _write(self, chunk: bytes) -> int | None:
        try:
            if not self._received:
                # pycurl does not let a callback ask for the status.
                head = b"".join(self.lines)
                if not _SUCCESS.match(head, head.rfind(b"\nHTTP/") + 1):
                    self._sink = None
            if self._sink is None:
                self.chunks.append(chunk)
                if self._received > MAX_CONTENT:
                    raise self._error(pycurl.E_FILESIZE_EXCEEDED, "")
            elif self._sink(chunk) is FULL:
                self.paused = self.sink_is_full = True
                return pycurl.WRITEFUNC_PAUSE
            self._received += len(chunk)
        except Exception as error:
            self.failure = error
            return -1
        return None

    def pause(self) -> None:
        self.paused = True

    def resume(self) -> None:
        self.paused = self.sink_is_full = False
        try:
            if not self.done:
                self.curl.pause(pycurl.PAUSE_CONT)
        except pycurl.error as error:
            # Resuming delivers, and decompresses, what libcurl has kept back.
            self.fail(*error.args)
            self.stop()

    def stop(self) -> None:
        """Take the transfer out of libcurl, which closes its connection if it is unfinished."""
        raise NotImplementedError

    def has_success_status(self) -> bool:
        """Whether a 2xx status has arrived."""
        status_code: int = self.curl.getinfo(pycurl.RESPONSE_CODE)
        # Until libcurl has begun, the status is that of the previous request.
        return bool(self.lines) and 200 <= status_code < 300

    def check_silence(self, now: float) -> bool:
        """Fail the transfer, and say so, if nothing has moved for its read timeout.

        libcurl has only a limit on the total time, and one on speed in whole seconds.
        """
        getinfo = self.curl.getinfo
        connected = getinfo(pycurl.PRETRANSFER_TIME_T)
        moved = getinfo(pycurl.SIZE_DOWNLOAD_T) + getinfo(pycurl.SIZE_UPLOAD_T) + len(self.lines)
        if self.paused or not connected or moved != self._progress:
            self._progress = moved if connected and not self.paused else None
            self._quiet_since = now
            return False
        timeout = self.request.route.read_timeout
        if now - self._quiet_since < timeout:
            return False
        self.failure = errors.Timeout(f"{self.request} timed out: no answer for {timeout:g} s.")
        return True

    def fail(self, code: int, detail: str) -> None:
        """Note libcurl's error, unless it only echoes one from a callback."""
        if self.failure is None:
            self.failure = self._error(code, detail)
            if code in _CANNOT_OPEN and (cause := self._local_shortage()):
                self.failure = errors.ConnectionFailed(
                    f"{self.request} failed on this machine: {cause.strerror}."
                )
                self.failure.__cause__ = cause

    def _local_shortage(self) -> OSError | None:
        """libcurl blames the server when this machine has no port or descriptor left."""
        number = self.curl.getinfo(pycurl.OS_ERRNO)
        if number in (errno.EMFILE, errno.ENFILE):
            return OSError(number, os.strerror(number))
        # libcurl does not always keep that number, and the one for ports has other causes too.
        try:
            with socket.socket() as trial:
                if number == errno.EADDRNOTAVAIL:
                    trial.bind(("127.0.0.1", 0))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return OSError(number, "No local port is free")
            return error
        return None

    def _error(self, code: int, detail: str) -> errors.HttpError:
        if code == pycurl.E_FILESIZE_EXCEEDED:
            return errors.InvalidResponse(
                f"{self.request} answered with more than {MAX_CONTENT >> 30} GiB.",
                hint="Give it a sink, or use stream().",
            )
        # A message about a malformed proxy repeats its URL.
        detail = _CREDENTIALS.sub("", detail or pycurl.easy_strerror(code)).rstrip(".")
        message = f"{self.request} failed: {detail}."
        if code == pycurl.E_PEER_FAILED_VERIFICATION:
            hint = "If the server has a private CA, give that CA's certificate file."
            return errors.TLSError(message, hint=hint)
        # Under TLS 1.3 a server refuses a client's certificate only after the handshake.
        if code == pycurl.E_RECV_ERROR and " alert " in detail:
            return errors.TLSError(message)
        return _ERRORS.get(code, errors.ConnectionFailed)(message)

    def response(self) -> Response:
        """What has arrived so far. Raises if the transfer failed."""
        if self.failure is not None:
            raise self.failure
        request, getinfo = self.request, self.curl.getinfo
        head, content = b"".join(self.lines), b"".join(self.chunks)
        credentials.note_answer(request, head, content)
        response = Response(request, getinfo(pycurl.RESPONSE_CODE), head, content)
        if self._sink is not None:
            response.streamed = self._received
        if request.options.get("timings"):
            response.timings = Timings(*map(getinfo, _TIMES))
        return response

    def unload(self) -> None:
        """Forget the last exchange, so that nothing of it reaches the next."""
        _used_at[self._port] = time.monotonic()
        self.lines.clear()
        self.chunks.clear()
        self.failure = self._sink = None
        self.paused = self.sink_is_full = False
        if self._repeated:
            self.curl.setopt(pycurl.FRESH_CONNECT, False)
            self._repeated = False
        body = self._body
        if body and (isinstance(body, Upload) or len(body) > _KEPT_BODY):
            self.curl.setopt(pycurl.POSTFIELDS, b"")
            self._method, self._body = "", None
            del self.request
