"""The two clients. They hold settings only; connections belong to a thread or an event loop."""

import contextlib
import importlib
import threading
from collections.abc import AsyncIterator, Container, Coroutine, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, Unpack

from pacenote._core import unawaited
from pacenote._core.http import urls
from pacenote._core.http.bodies import Upload
from pacenote._core.http.connection_pools import Pool, loop_pool, thread_pool
from pacenote._core.http.downloads import AsyncDownload, Download, blocking
from pacenote._core.http.errors import InvalidRequest
from pacenote._core.http.exchange import exchange, new_jar
from pacenote._core.http.options import Options, check_names, merge_options
from pacenote._core.http.preparing import cookie_names, prepare
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response
from pacenote._core.http.route import variable
from pacenote._core.http.tls import tls_for
from pacenote._core.preloading import before_load

if TYPE_CHECKING:
    from pacenote._core.http.cookies import Jar

Result = TypeVar("Result")
R = TypeVar("R", bound=Response)


@before_load
def _preload() -> None:
    for name in ("cookies", "curl.blocking", "curl.event_loop"):
        importlib.import_module(f"{__package__}.{name}")
    importlib.import_module("encodings.idna")  # ssl uses it for every name
    if variable("no_proxy") and any(variable(f"{each}_proxy") for each in ("http", "https", "all")):
        importlib.import_module("requests.utils")
    with contextlib.suppress(InvalidRequest):  # for the first request that needs it to report
        tls_for(None, None)


class _BaseClient(Generic[Result]):
    _jar: "Jar | None" = None
    _own_pools: dict[object, Pool] | None = None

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
        if cookie_jar:
            self._jar = new_jar()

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
        while self._own_pools:
            self._own_pools.popitem()[1].close()

    def check(self, method: str, url: str, **options: Unpack[Options]) -> Request:
        """The request as it would be sent, or ``InvalidRequest``. Nothing is sent."""
        return self._prepare(method, url, options)[0]

    def kept_cookies(self) -> list[dict[str, Any]]:
        """Those of its jar, as plain data that a session's state can hold."""
        return [] if self._jar is None else self._jar.as_plain_data()

    def keep_cookies(self, cookies: Iterable[Mapping[str, Any]]) -> None:
        """Put what ``kept_cookies`` gave in its jar, which it has from now on."""
        self._jar = new_jar() if self._jar is None else self._jar
        self._jar.keep_plain_data(cookies)

    def _prepare(self, method: str, url: str, options: Options) -> tuple[Request, Container[str]]:
        """The request, and the names of the cookies that were given for it alone."""
        own_cookies: Container[str] = ()
        if not options:
            options = self._defaults
        else:
            check_names(options)
            if self._jar is not None and self._jar.in_order:
                own_cookies = cookie_names(options)
            if self._defaults:
                options = merge_options(self._defaults, options)
        if self.base_url:
            url = urls.join(self.base_url, url)
        return prepare(method, url, options, self._jar, own_cookies), own_cookies

    def _exchange(
        self,
        method: str,
        url: str,
        options: Options,
        pool: Pool,
        kind: type[R],
        stream: contextlib.ExitStack | None = None,
    ) -> Coroutine[Any, Any, R]:
        request, own_cookies = self._prepare(method, url, options)
        if pool.loop is None and type(request.body) is Upload and request.body.asynchronous:
            raise InvalidRequest(f"The body of {request} is async.", hint="Use AsyncClient.")
        if self._own_pools is not None:
            key = pool.loop or threading.get_ident()
            pool = self._own_pools.get(key) or self._own_pools.setdefault(key, Pool(pool.loop))
        return exchange(request, pool, self._jar, own_cookies, kind, stream)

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
        return blocking(self._exchange(method, url, options, thread_pool(), Response))

    def stream(
        self, method: str, url: str, **options: Unpack[Options]
    ) -> contextlib.AbstractContextManager[Download]:
        """Send a request, and give the response as soon as its headers are in."""
        stack = contextlib.ExitStack()
        work = self._exchange(method, url, options, thread_pool(), Download, stack)
        return _opened(_needing_with(work), stack)


class AsyncClient(_BaseClient[Coroutine[Any, Any, Response]]):
    """Makes requests on the running event loop. Otherwise the same as ``Client``."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        self.close()

    async def request(self, method: str, url: str, **options: Unpack[Options]) -> Response:
        """Send a request and read the answer. No status is an error."""
        return await self._exchange(method, url, options, loop_pool(), Response)

    def stream(
        self, method: str, url: str, **options: Unpack[Options]
    ) -> contextlib.AbstractAsyncContextManager[AsyncDownload]:
        """Send a request, and give the response as soon as its headers are in."""
        stack = contextlib.ExitStack()

        async def work() -> AsyncDownload:
            pool = loop_pool()
            return await self._exchange(method, url, options, pool, AsyncDownload, stack)

        return _opened_async(_needing_with(work()), stack)


def _needing_with(work: Any) -> Any:
    """A stream that is never entered then fails its iteration, as a forgotten ``await`` does."""
    work.__qualname__ = unawaited.STREAM
    return work


@contextlib.contextmanager
def _opened(work: Coroutine[Any, Any, Download], stack: contextlib.ExitStack) -> Iterator[Download]:
    with stack, contextlib.closing(blocking(work)) as download:
        yield download


@contextlib.asynccontextmanager
async def _opened_async(
    work: Coroutine[Any, Any, AsyncDownload], stack: contextlib.ExitStack
) -> AsyncIterator[AsyncDownload]:
    with stack, contextlib.closing(await work) as download:
        yield download
