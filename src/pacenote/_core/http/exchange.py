"""The one loop that takes a request to its answer, for both clients and every transport."""

import inspect
import logging
from collections.abc import Container
from contextlib import ExitStack
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeVar

from pacenote._core import masking, tracing
from pacenote._core.branches import Branch, Pause, current
from pacenote._core.counters import totals
from pacenote._core.http import credentials
from pacenote._core.http.bodies import Upload
from pacenote._core.http.connection_pools import Pool
from pacenote._core.http.downloads import pieces_of, read_body, timings_of
from pacenote._core.http.errors import ConnectionFailed, HttpError, InvalidRequest, printable
from pacenote._core.http.preparing import with_headers
from pacenote._core.http.redirects import RedirectChain
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response, is_followed
from pacenote._core.http.transport import Transfer
from pacenote._core.sent_requests import FEW_REQUESTS, KeptAnswers, SentRequest, request_id_in
from pacenote.errors import describe

if TYPE_CHECKING:
    from pacenote._core.http.cookies import Jar

LOG = logging.getLogger("pacenote.http")

R = TypeVar("R", bound=Response)

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_IDLE_SECONDS = 0.9
"""Servers keep an idle connection for at least about this long, and so close it no sooner."""
_CROSSING_SECONDS = 0.5
"""A close that the server sent before it saw our request arrives within this many seconds."""


async def exchange(
    request: Request,
    pool: Pool,
    jar: "Jar | None",
    own_cookies: Container[str],
    kind: type[R],
    stream: ExitStack | None = None,
) -> R:
    """Send a request, follow its redirects, and record it for the current iteration.

    :param stream: leave a 2xx body for the caller to read, until this stack is closed
    """
    sent = chain = noted = None
    renewed = repeating = False
    try:
        while True:
            options, route, signed = request.options, request.route, request
            if callable(hook := options.get("auth")):
                signed = with_headers(request, await _ask(hook, request, pool))
            credentials.note_request(signed)
            if tracing.enabled:
                signed = _traced(signed)
            start, head = perf_counter(), ""
            if sent is None:
                sent = SentRequest(options.get("name"), request.method, request.url, start)
                branch = current.branch
                if branch is not None and (noted := branch.requests) is not None:
                    noted.append(sent)
                else:
                    totals["unrecorded_requests"] += 1
            new_connection, streams = repeating or not route.keep_alive, False
            transfer = pool.take(route.server, new_connection)
            try:
                transfer.start(signed, new_connection)
                while not transfer.status:
                    await transfer.advance()
                sent.first_byte, repeating = perf_counter(), False
                status, head = transfer.status, transfer.head.decode("latin-1")
                sent.head, sent.body = head, b""
                response, lower = kind(signed, status, head, sent), head.lower()
                pieces = pieces_of(response, transfer, "content-encoding" in lower)
                if stream is not None and 200 <= status < 300:
                    vars(response).update(_source=(transfer, pieces), _began=start)
                    stream.callback(_end_stream, sent, pool, request, transfer)
                    streams = True
                else:
                    await read_body(response, transfer, pieces)
                    if options.get("timings"):
                        response.timings = timings_of(transfer, start, sent.first_byte)
            except HttpError as error:
                error.may_have_arrived = transfer.reached or repeating or chain is not None
                closed = isinstance(error, ConnectionFailed)
                if repeating or not (closed and _crossed_a_close(request, transfer, start)):
                    raise
                totals["repeated_requests"] += 1
                repeating = True
                continue
            finally:
                sent.connected |= transfer.connected
                if not streams:
                    pool.give_back(route.server, transfer)
            credentials.note_answer(signed, head, lower, b"" if streams else response.content)
            followed = status > 300 and is_followed(response)
            if (followed or jar is not None) and "set-cookie" in lower:
                jar = new_jar() if jar is None else jar
                jar.remember(response)
            if not followed:
                sent.status, sent.failed = status, status >= 400
                sent.end = 0.0 if streams else perf_counter()
            if LOG.isEnabledFor(logging.DEBUG):
                _log(request, response, start, head)
            if followed:
                chain = chain or RedirectChain(request, own_cookies)
                request = chain.follow(response, jar)
                continue
            sent.notes = masking.latest_notes()
            if noted and branch and len(noted) > FEW_REQUESTS:
                _bound_answers(sent, branch)
            if chain is not None:
                response.history = tuple(chain.history)
            if status != 401 or renewed or not await _renews(hook, response, pool):
                return response
            sent, renewed = None, True  # the refusal stays on record as a request of its own
    except BaseException as error:
        if sent is not None and not sent.end:
            sent.end = perf_counter()
            if isinstance(error, GeneratorExit):  # which may come on any thread, at any time
                raise
            sent.notes = masking.latest_notes()
            if noted and branch and len(noted) > FEW_REQUESTS:
                _bound_answers(sent, branch)
            if LOG.isEnabledFor(logging.DEBUG):
                _log(request, error, start, head)
        raise


def new_jar() -> "Jar":
    from pacenote._core.http.cookies import Jar

    return Jar()


async def _ask(hook: Any, argument: Any, pool: Pool) -> Any:
    if not inspect.isawaitable(answer := hook(argument)):
        return answer
    if pool.loop is None:
        getattr(answer, "close", bool)()
        raise InvalidRequest("The auth hook is async.", hint="Use AsyncClient, or a plain hook.")
    return await answer


async def _renews(hook: Any, response: Response, pool: Pool) -> bool:
    """Whether the hook has new credentials after a 401, and the request can be sent again."""
    if not hasattr(hook, "renew") or not await _ask(hook.renew, response, pool):
        return False
    body = response.request.body
    return not isinstance(body, Upload) or body.rewind()


def _crossed_a_close(request: Request, transfer: Transfer, start: float) -> bool:
    """Whether a safe request met a close that the server meant for an idle connection."""
    return (
        request.method in _SAFE_METHODS
        and request.body is None
        and transfer.closed_after_idle >= _IDLE_SECONDS
        and perf_counter() - start <= _CROSSING_SECONDS
    )


def _end_stream(sent: SentRequest, pool: Pool, request: Request, transfer: Transfer) -> None:
    sent.end = sent.end or perf_counter()
    pool.give_back(request.route.server, transfer)


def _traced(request: Request) -> Request:
    """With the header of ``--trace``, unless its caller has set or left out that header."""
    headers = {} if "traceparent" in request.lines else tracing.trace_headers()
    return with_headers(request, headers) if headers else request


def _bound_answers(sent: SentRequest, branch: Branch) -> None:
    if not branch.requests:  # its iteration has been recorded without it
        return
    iteration = branch.its_iteration()
    iteration.answers = iteration.answers or KeptAnswers()
    iteration.answers.add(sent)


def _log(request: Request, outcome: Response | BaseException, start: float, head: str) -> None:
    milliseconds = (perf_counter() - start) * 1000
    with Pause(untimed=True):
        if isinstance(outcome, Response):
            text = f"answered {outcome.status_code} in {milliseconds:.1f} ms"
        else:
            text = f"failed after {milliseconds:.1f} ms: {describe(outcome).removesuffix('.')}"
        if request_id := request_id_in(head):
            text += f" (request {request_id})"
        iteration = current.branch.iteration if current.branch else None
        if iteration and iteration.trace_id:
            text += f" (trace {iteration.trace_id})"
        url = printable(masking.mask_name(request.url))
        LOG.debug("%s", masking.mask(f"{request.method} {url} {text}"))
