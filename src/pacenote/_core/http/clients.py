"""The two clients. They hold settings only; connections belong to a thread or an event loop."""

import contextlib
import importlib
import os
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from time import perf_counter
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, Unpack

from pacenote._core.branches import current
from pacenote._core.http import urls
from pacenote._core.http.bodies import Upload
from pacenote._core.http.cookies import Jar
from pacenote._core.http.curl.blocking import BlockingPool
from pacenote._core.http.downloads import AsyncDownload, Download
from pacenote._core.http.errors import InvalidRequest
from pacenote._core.http.options import Options, check_names, merge
from pacenote._core.http.preparing import prepare
from pacenote._core.http.redirects import REDIRECTS, RedirectChain
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response
from pacenote._core.http.route import system_store
from pacenote._core.preloading import before_load
from pacenote._core.sent_requests import SentRequest

if TYPE_CHECKING:
    from pacenote._core.http.curl.event_loop import LoopPool

Result = TypeVar("Result")


class _PerThread(threading.local):
    thread_pool: BlockingPool | None = None
    loop_pool: "LoopPool | None" = None
    running_loop: Callable[[], object]


_per_thread = _PerThread()
_inherited: list[object] = []


def _leave_connections_to_parent() -> None:
    # Kept alive, because closing them would end the parent's TLS sessions too.
    _inherited.append(dict(vars(_per_thread)))
    vars(_per_thread).clear()


os.register_at_fork(after_in_child=_leave_connections_to_parent)


@before_load
def _preload() -> None:
    for name in ("http.cookiejar", "pacenote._core.http.curl.event_loop", "encodings.idna"):
        importlib.import_module(name)
    system_store()


def _close_all(pools: dict[object, Any] | None) -> None:
    while pools:
        pools.popitem()[1].close()


def _begin(request: Any) -> SentRequest:
    sent = SentRequest(request.options.get("name"), request.method, request.url, perf_counter())
    if (branch := current.branch) is not None and branch.requests is not None:
        branch.requests.append(sent)
    return sent


def _end(sent: SentRequest, response: Response) -> Response:
    sent.first_byte = sent.end = perf_counter()
    sent.status, sent.failed = response.status_code, response.status_code >= 400
    sent.size = len(response.content) + response.streamed
    response._sent = sent
    return response


class _BaseClient(Generic[Result]):
    _jar: Jar | None = None
    _own_pools: dict[object, Any] | None = None

    def __init__(
        self,
        base_url: str = "",
        *,
        pooled: bool = True,
        cookie_jar: bool = False,
        **defaults: Unpack[Options],
    ) -> None:
        """
        :param base_url: what a relative URL is appended to
        :param pooled: False gives this client connections of its own, until it is closed
        :param cookie_jar: keep the cookies that servers set, for this client's later requests
        :param defaults: options for every request
        """
        if defaults:
            check_names(defaults)
        self.base_url = base_url
        self._defaults = defaults
        if not pooled:
            self._own_pools = {}
            weakref.finalize(self, _close_all, self._own_pools).atexit = False
        if cookie_jar:
            self._jar = Jar()

    def __getstate__(self) -> dict[str, Any]:
        return {
            "base_url": self.base_url,
            "pooled": self._own_pools is None,
            "cookie_jar": self._jar is not None,
            **self._defaults,
        }

    def __setstate__(self, settings: dict[str, Any]) -> None:
        _BaseClient.__init__(self, **settings)

    def close(self) -> None:
        """Close the connections of a client made with ``pooled=False``."""
        _close_all(self._own_pools)

    def check(self, method: str, url: str, **options: Unpack[Options]) -> None:
        """Raise ``InvalidRequest`` if this request could not be sent. Nothing is sent."""
        self._prepare(method, url, options)

    def _prepare(self, method: str, url: str, options: Options) -> Request:
        if not options:
            options = self._defaults
        else:
            check_names(options)
            if self._defaults:
                options = merge(self._defaults, options)
        if self.base_url:
            url = urls.join(self.base_url, url)
        return prepare(method, url, options, self._jar)

    def request(self, method: str, url: str, **options: Unpack[Options]) -> Result:
        raise NotImplementedError

    def get(self, url: str, **options: Unpack[Options]) -> Result:
        return self.request("GET", url, **options)

    def head(self, url: str, **options: Unpack[Options]) -> Result:
        """As in ``requests``, this follows redirects only if told to."""
        options.setdefault("allow_redirects", self._defaults.get("allow_redirects", False))
        return self.request("HEAD", url, **options)

    def post(self, url: str, **options: Unpack[Options]) -> Result:
        return self.request("POST", url, **options)

    def put(self, url: str, **options: Unpack[Options]) -> Result:
        return self.request("PUT", url, **options)

    def patch(self, url: str, **options: Unpack[Options]) -> Result:
        return self.request("PATCH", url, **options)

    def delete(self, url: str, **options: Unpack[Options]) -> Result:
        return self.request("DELETE", url, **options)


class Client(_BaseClient[Response]):
    """Makes requests on the calling thread. Cheap to make, safe to share, and picklable."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def request(self, method: str, url: str, **options: Unpack[Options]) -> Response:
        """Send a request and read the answer. No status is an error."""
        request: Request | None = self._prepare(method, url, options)
        sent = _begin(request)
        chain = None
        while request is not None:
            pool = self._pool(request)
            transfer = pool.take()
            try:
                transfer.start(request, request.options.get("sink"))
                while not transfer.done:
                    transfer.advance()
                response = transfer.response()
            finally:
                pool.give_back(transfer)
            if chain is None and self._jar is None and response.status_code not in REDIRECTS:
                break
            chain = chain or RedirectChain(self._jar)
            request = chain.follow(response)
        return _end(sent, response)

    @contextlib.contextmanager
    def stream(self, method: str, url: str, **options: Unpack[Options]) -> Iterator[Download]:
        """Send a request, and give the response as soon as its headers are in."""
        request: Request | None = self._prepare(method, url, options)
        chain = RedirectChain(self._jar)
        while request is not None:
            pool = self._pool(request)
            transfer = pool.take()
            with contextlib.ExitStack() as stack:
                stack.callback(pool.give_back, transfer)
                download = Download(transfer, request)
                stack.callback(download.detach)
                download.read_head()
                if (request := chain.follow(download)) is None:
                    yield download

    def _pool(self, request: Request) -> BlockingPool:
        if type(request.body) is Upload and request.body.asynchronous:
            raise InvalidRequest(f"The body of {request} is async.", hint="Use AsyncClient.")
        if self._own_pools is not None:
            own: BlockingPool = self._own_pools.setdefault(threading.get_ident(), BlockingPool())
            return own
        pool = _per_thread.thread_pool
        if pool is None:
            pool = _per_thread.thread_pool = BlockingPool()
        return pool


class AsyncClient(_BaseClient[Coroutine[Any, Any, Response]]):
    """Makes requests on the running event loop. Otherwise the same as ``Client``."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        self.close()

    async def request(self, method: str, url: str, **options: Unpack[Options]) -> Response:
        """Send a request and read the answer. No status is an error."""
        request: Request | None = self._prepare(method, url, options)
        sent = _begin(request)
        pool = self._pool()
        chain = None
        while request is not None:
            transfer = pool.take()
            try:
                transfer.start(request, request.options.get("sink"))
                await transfer.waiter
                while not transfer.done:
                    await transfer.advance()
                response = transfer.response()
            finally:
                pool.give_back(transfer)
            if chain is None and self._jar is None and response.status_code not in REDIRECTS:
                break
            chain = chain or RedirectChain(self._jar)
            request = chain.follow(response)
        return _end(sent, response)

    @contextlib.asynccontextmanager
    async def stream(
        self, method: str, url: str, **options: Unpack[Options]
    ) -> AsyncIterator[AsyncDownload]:
        """Send a request, and give the response as soon as its headers are in."""
        request: Request | None = self._prepare(method, url, options)
        pool = self._pool()
        chain = RedirectChain(self._jar)
        while request is not None:
            transfer = pool.take()
            with contextlib.ExitStack() as stack:
                stack.callback(pool.give_back, transfer)
                download = AsyncDownload(transfer, request)
                stack.callback(download.detach)
                await download.read_head()
                if (request := chain.follow(download)) is None:
                    yield download

    def _pool(self) -> "LoopPool":
        pool = _per_thread.loop_pool
        if pool is None or pool.loop is not _per_thread.running_loop():
            pool = _share_new_loop_pool()
        if self._own_pools is None:
            return pool
        own: LoopPool = self._own_pools.setdefault(pool.loop, type(pool)(pool.reactor))
        return own


def _share_new_loop_pool() -> "LoopPool":
    # Imported here, so that those who only use Client do not wait for asyncio to load.
    from asyncio import get_running_loop

    from pacenote._core.http.curl.event_loop import LoopPool, reactor_for

    if _per_thread.loop_pool is not None and _per_thread.loop_pool.loop.is_closed():
        _per_thread.loop_pool.close()
    _per_thread.running_loop = get_running_loop
    pool = _per_thread.loop_pool = LoopPool(reactor_for(get_running_loop()))
    return pool
