"""What the loopback server answers, by the last part of the path. The query holds the arguments."""

import asyncio
import json
import zlib

BY_NAME = {}


def route(action):
    BY_NAME[action.__name__] = action
    return action


async def echo(ask):
    await ask.answer(body=json.dumps(ask.seen).encode())


@route
async def status(ask, code, **query):
    await ask.answer(int(code), b"the details")


@route
async def redirect(ask, to, code=302, cookie=None):
    cookies = [("Set-Cookie", cookie)] if cookie else []
    await ask.answer(int(code), b"moved", [("Location", to), *cookies])


@route
async def loop(ask):
    await redirect(ask, "/loop")


@route
async def login(ask, **cookies):
    await ask.answer(headers=[("Set-Cookie", line) for line in cookies.values()])


@route
async def gzip(ask, times=1):
    packer = zlib.compressobj(1, wbits=31)
    body = b"".join(packer.compress(b"z" * 100_000) for _ in range(int(times)))
    await ask.answer(body=body + packer.flush(), headers=[("Content-Encoding", "gzip")])


@route
async def big(ask, megabytes, code=200):
    await ask.begin(int(code), [("Content-Length", int(megabytes) << 20)])
    if ask.seen["method"] != "HEAD":
        for index in range(int(megabytes)):
            await ask.write(bytes([index % 256]) * (1 << 20))
    await ask.end()


@route
async def cut(ask):
    await ask.begin(200, [("Content-Length", 4_000_000)])
    await ask.write(b"half" * 500_000)
    ask.close()


@route
async def drop(ask):
    ask.close()


@route
async def drop_if_reused(ask):
    uses = sum(seen["port"] == ask.seen["port"] for seen in ask.server.seen)
    await (drop if uses > 1 else echo)(ask)


@route
async def close_when_idle(ask, goodbye=""):
    await ask.answer()
    await asyncio.sleep(0.01)
    if goodbye and ask.version == "2":
        await ask.go_away(ask.stream)
    ask.close()
    if ask.version == "2":  # libcurl keeps it to itself if only TLS has ended
        ask.writer.transport.abort()
    asyncio.get_running_loop().call_later(0.02, ask.server.closed.set)


@route
async def hang(ask):
    ask.server.hanging.set()
    await released(ask)
    await echo(ask)


@route
async def stall(ask):
    await ask.begin(200, [("Content-Length", 4)])
    await released(ask)
    await ask.write(b"late")
    await ask.end()


@route
async def meet(ask, count):
    """Answers only when so many requests are there at once."""
    barriers = vars(ask.server).setdefault("barriers", {})
    await barriers.setdefault(count, asyncio.Barrier(int(count))).wait()
    await echo(ask)


@route
async def trickle(ask, count, pause):
    await ask.begin(200, [("Content-Length", count)])
    for _ in range(int(count)):
        await asyncio.sleep(float(pause))
        await ask.write(b".")
    await ask.end()


async def released(ask):
    while not ask.server.release.is_set():
        if ask.writer.is_closing() or (ask.version == "1.1" and ask.reader.at_eof()):
            raise ConnectionResetError
        await asyncio.sleep(0.01)
