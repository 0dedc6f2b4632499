"""A server for HTTP/1.1 and HTTP/2 that does as it is told, and a proxy, on a background loop."""

import asyncio
import contextlib
import functools
import hashlib
import re
import socket
import struct
import threading
import time
from http import HTTPStatus
from urllib.parse import parse_qsl

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import h2.settings
import routes
import uvloop

CLOSE, RESET = "close", "reset"
_TOKEN = rb"[\w!#$%&'*+.^`|~-]+"
_HEAD = re.compile(
    rb"(%b) ([!-~]+) HTTP/1\.[01]\r\n((?:%b:[^\r\n\0]*\r\n)*)\r\n" % (_TOKEN, _TOKEN)
)
_TO_A_PROXY = re.compile(
    rb"(%b) (?:http://)?([^ /]+?)(?::(\d+))?(?=[ /])(\S* HTTP/1\.[01]\r\n)" % _TOKEN
)
_GONE = (OSError, EOFError, h2.exceptions.StreamClosedError)

own_ports = set()
"""The proxy connects to no other."""


@functools.cache
def _loop():
    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _run(work):
    return asyncio.run_coroutine_threadsafe(work, _loop()).result(30)


def _reset(writer):
    with contextlib.suppress(OSError, AttributeError):
        linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    writer.transport.abort()


async def _send(writer, data):
    if writer.is_closing():
        raise ConnectionResetError
    writer.write(data)
    await writer.drain()


class Listener:
    def __init__(self, tls=None, addresses=("127.0.0.1",)):
        self.seen, self.faults = [], []
        self.connections = {}
        """Those that are open."""
        self.accepted = self.port = 0
        self._servers = []
        _run(self._listen(tls, addresses))
        own_ports.add(self.port)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def at(self, host):
        return self.url.replace("127.0.0.1", host)

    def stop(self):
        own_ports.discard(self.port)
        _run(self._stop())
        if self.faults:
            raise self.faults[0]

    async def _listen(self, tls, addresses):
        for address in addresses:
            server = await asyncio.start_server(
                self._accept, address, self.port, ssl=tls, backlog=512, limit=1 << 18
            )
            self._servers.append(server)
            self.port = server.sockets[0].getsockname()[1]

    async def _stop(self):
        for server in self._servers:
            server.close()
        tasks = list(self.connections.values())
        for writer, task in self.connections.items():
            writer.transport.abort()
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _accept(self, reader, writer):
        self.accepted += 1
        self.connections[writer] = asyncio.current_task()
        await self.guarded(self._serve(reader, writer))
        writer.close()
        await self.guarded(writer.wait_closed())
        del self.connections[writer]

    async def guarded(self, work):
        try:
            await work
        except (*_GONE, asyncio.CancelledError):
            pass  # clients that hang up are part of the tests
        except Exception as error:
            self.faults.append(error)


class Server(Listener):
    """The function ``NAME`` of ``routes`` answers ``/NAME``. Any other path echoes the request.

    A request that is not well formed fails the test.
    """

    def __init__(self, tls=None, addresses=("127.0.0.1",), http2=True):
        self.hanging, self.release, self.closed = (threading.Event() for _ in range(3))
        self._http2, self._plays = http2, {}
        super().__init__(tls, addresses)

    def play(self, action, early=False):
        """The path at which ``await action(ask)`` answers; if early, with the body unread."""
        path = f"/play{len(self._plays)}"
        self._plays[path] = action, early
        return path

    def script(self, *steps, early=False):
        """The path that takes these steps: bytes to send, seconds to wait, CLOSE or RESET."""
        return self.play(lambda ask: ask.follow(steps), early)

    async def _serve(self, reader, writer):
        while not writer.is_closing():
            head = await reader.readuntil(b"\r\n\r\n")
            if head.startswith(b"PRI * "):
                if self._http2:
                    return await Http2Connection(self, writer).serve(reader, head)
                return await _send(writer, b"HTTP/1.1 505 No\r\nContent-Length: 0\r\n\r\n")
            parts = _HEAD.fullmatch(head)
            assert parts, head
            lines = [line.split(b":", 1) for line in parts[3].split(b"\r\n")[:-1]]
            ask = Http1Ask(self, writer, parts[1], parts[2], lines)
            ask.reader = reader
            await self.answer(ask)
        return None

    async def answer(self, ask):
        path, _, query = ask.seen["target"].partition("?")
        action, early = self._plays.get(path, (None, False))
        if not early:
            await ask.read()
        self.seen.append(ask.seen)
        if action:
            await action(ask)
        elif route := routes.BY_NAME.get(path.rpartition("/")[2]):
            await route(ask, **dict(parse_qsl(query, encoding="latin-1")))
        else:
            await routes.echo(ask)


class Ask:
    """A request, and the means to answer it in either protocol."""

    def __init__(self, server, writer, method, target, lines):
        self.server, self.writer = server, writer
        lines = [[k.decode().lower(), v.strip(b" \t").decode("latin-1")] for k, v in lines]
        self.seen = {
            "method": method.decode(),
            "target": target.decode(),
            "version": self.version,
            "lines": lines,
            "headers": dict(lines),
            "port": (writer.get_extra_info("peername") or "??")[1],
            "address": (writer.get_extra_info("sockname") or "?")[0],
        }
        if secure := writer.get_extra_info("ssl_object"):
            self.seen["certificate"] = bool(writer.get_extra_info("peercert"))
            self.seen["sni"] = getattr(secure, "asked_for", None)

    async def read(self):
        digest, size, start = hashlib.sha256(), 0, b""
        async for chunk in self.chunks():
            digest.update(chunk)
            size += len(chunk)
            start += chunk[: 65536 - len(start)]
        self.seen |= {"body": start.decode("latin-1"), "size": size, "sha256": digest.hexdigest()}

    async def answer(self, status=200, body=b"", headers=()):
        await self.begin(status, [*headers, ("Content-Length", len(body))])
        if body and self.seen["method"] != "HEAD":
            await self.write(body)
        await self.end()

    async def follow(self, steps):
        for step in steps:
            if isinstance(step, bytes):
                await self.write(step)
            elif isinstance(step, str):
                getattr(self, step)()
            elif step < 0.001:  # less than a loop's timers can do
                await asyncio.sleep(0)
                time.sleep(step)
            else:
                await asyncio.sleep(step)

    def close(self):
        self.writer.close()

    def reset(self):
        _reset(self.writer)


class Http1Ask(Ask):
    version = "1.1"

    async def chunks(self):
        headers = self.seen["headers"]
        if "transfer-encoding" in headers:
            assert headers["transfer-encoding"] == "chunked" and "content-length" not in headers
            while size := int(await self.reader.readuntil(b"\r\n"), 16):
                yield await self.reader.readexactly(size)
                assert await self.reader.readexactly(2) == b"\r\n"
            assert await self.reader.readexactly(2) == b"\r\n"
        left = int(headers.get("content-length", 0))
        while left:
            yield (chunk := await self.reader.readexactly(min(left, 1 << 16)))
            left -= len(chunk)

    async def begin(self, status, headers=()):
        lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}"]
        lines += [f"{name}: {value}" for name, value in headers]
        await self.write("\r\n".join([*lines, "", ""]).encode("latin-1"))

    async def write(self, data):
        await _send(self.writer, data)

    async def end(self):
        pass


class Http2Ask(Ask):
    version = "2"

    def __init__(self, connection, event):
        own = {name: value for name, value in event.headers if name.startswith(b":")}
        lines = [(b"host", own[b":authority"]), *(x for x in event.headers if x[0] not in own)]
        super().__init__(
            connection.server, connection.writer, own[b":method"], own[b":path"], lines
        )
        self.connection, self.h2, self.stream = connection, connection.h2, event.stream_id
        self.arrivals = asyncio.Queue()

    async def chunks(self):
        while (event := await self.arrivals.get()) is not None:
            self.h2.acknowledge_received_data(event.flow_controlled_length, self.stream)
            await self.connection.flush()
            yield event.data

    async def begin(self, status, headers=()):
        await self.send_headers([(":status", status), *headers])

    async def send_headers(self, headers, end=False):
        fields = [(name.lower().encode(), str(value).encode("latin-1")) for name, value in headers]
        self.h2.send_headers(self.stream, fields, end)
        await self.connection.flush()

    async def write(self, data):
        data = memoryview(data)
        while data:
            if room := min(self.h2.local_flow_control_window(self.stream), 16384):
                self.h2.send_data(self.stream, bytes(data[:room]))
                data = data[room:]
                await self.connection.flush()
            else:
                self.connection.news.clear()
                await self.connection.news.wait()

    async def end(self):
        self.h2.end_stream(self.stream)
        await self.connection.flush()

    async def end_with_code(self, code):
        self.h2.reset_stream(self.stream, code)
        await self.connection.flush()

    async def go_away(self, last_stream):
        """As a bare frame, because the library would send nothing after it."""
        await _send(self.writer, b"\0\0\x08\x07\0" + struct.pack("!III", 0, last_stream, 0))


class Http2Connection:
    def __init__(self, server, writer):
        self.server, self.writer, self.news = server, writer, asyncio.Event()
        config = h2.config.H2Configuration(
            client_side=False, validate_outbound_headers=False, normalize_inbound_headers=False
        )
        self.h2 = h2.connection.H2Connection(config)
        self.h2.initiate_connection()
        self.h2.update_settings({h2.settings.SettingCodes.INITIAL_WINDOW_SIZE: 1 << 20})
        self.h2.increment_flow_control_window(1 << 28)

    async def flush(self):
        await _send(self.writer, self.h2.data_to_send())

    async def serve(self, reader, data):
        asks, tasks = {}, {}
        try:
            while data:
                for event in self.h2.receive_data(data):
                    stream = getattr(event, "stream_id", None)
                    if isinstance(event, h2.events.RequestReceived):
                        asks[stream] = Http2Ask(self, event)
                        tasks[stream] = asyncio.create_task(self._answer(asks[stream]))
                    elif isinstance(event, h2.events.DataReceived):
                        asks[stream].arrivals.put_nowait(event)
                    elif isinstance(event, h2.events.StreamEnded):
                        asks[stream].arrivals.put_nowait(None)
                    elif isinstance(event, h2.events.StreamReset) and stream in tasks:
                        tasks[stream].cancel()
                    elif isinstance(event, h2.events.ConnectionTerminated):
                        return
                self.news.set()
                await self.flush()
                data = await reader.read(1 << 16)
        finally:
            for task in tasks.values():
                task.cancel()

    async def _answer(self, ask):
        await self.server.guarded(self.server.answer(ask))


class Proxy(Listener):
    """Takes every name for 127.0.0.1, and passes answers on as they are, faults and all."""

    def __init__(self, tls=None):
        self._ended = set()
        super().__init__(tls)

    def has_ended_all(self):
        return self._ended.issuperset(list(self.connections))

    async def _serve(self, reader, writer):
        far = back = place = None
        tunnel = False
        try:
            while data := await reader.read(1 << 18):
                if not tunnel and (line := _TO_A_PROXY.match(data)):
                    while b"\r\n\r\n" not in data:
                        data += await reader.readuntil(b"\n")
                    head, _, body = data[line.end() :].partition(b"\r\n\r\n")
                    self.seen.append((line[0] + head).decode("latin-1"))
                    if int(line[3] or 0) not in own_ports:
                        return await _send(writer, b"HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n")
                    if place != (place := int(line[3])):
                        if back:
                            back.cancel()
                            far.close()
                        answers, far = await asyncio.open_connection("127.0.0.1", place)
                        back = asyncio.create_task(self._pass_back(answers, writer))
                    if tunnel := line[1] == b"CONNECT":
                        await _send(writer, b"HTTP/1.1 200 Tunnel\r\nX-Proxy: yes\r\n\r\n")
                        continue
                    kept = [each for each in head.split(b"\r\n") if not each.startswith(b"Proxy-")]
                    data = b"%b %b%b\r\n\r\n%b" % (line[1], line[4], b"\r\n".join(kept), body)
                if far is None:
                    return None
                with contextlib.suppress(OSError):  # its last answer has yet to be passed back
                    await _send(far, data)
        finally:
            if back:
                back.cancel()
                far.transport.abort()
        return None

    async def _pass_back(self, answers, writer):
        try:
            while data := await answers.read(1 << 18):
                await _send(writer, data)
            writer.write_eof()  # a close would reset an upload that is still under way
            await asyncio.sleep(0.001)
            self._ended.add(writer)
        except (OSError, RuntimeError):  # uvloop raises the second once the client has gone
            _reset(writer)


class SocksProxy(Proxy):
    """SOCKS 5, with a name and a password."""

    async def _serve(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await reader.readexactly(1), await counted()
        await _send(writer, b"\x05\x02")
        _, name, password = await reader.readexactly(1), await counted(), await counted()
        await _send(writer, b"\x01\x00")
        by_name = (await reader.readexactly(4))[3] == 3
        host = await counted() if by_name else await reader.readexactly(4)
        port = int.from_bytes(await reader.readexactly(2))
        self.seen.append((name, password, host))
        assert port in own_ports
        answers, far = await asyncio.open_connection("127.0.0.1", port)
        await _send(writer, b"\x05\x00\x00\x01" + bytes(6))
        back = asyncio.create_task(self._pass_back(answers, writer))
        try:
            while data := await reader.read(1 << 18):
                await _send(far, data)
        finally:
            back.cancel()
            far.transport.abort()


def wait_until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.0005)
