"""The HTTP client for scenarios, contexts and resource types, sync and async.

    from pacenote import http

    http.get(url, params={"limit": 10}).raise_for_status().json()
    await http.AsyncClient(base_url, headers={"X-Auth-Token": token}).post("/things", json=thing)

Connections are kept for each thread or event loop and shared by all clients, so making a client
inside ``run()`` costs next to nothing.
"""

from pacenote._core.http.clients import AsyncClient, Client
from pacenote._core.http.downloads import AsyncDownload, Download
from pacenote._core.http.errors import (
    ConnectionFailed,
    HttpError,
    InvalidRequest,
    InvalidResponse,
    RedirectError,
    Timeout,
    TLSError,
)
from pacenote._core.http.headers import Headers
from pacenote._core.http.options import DEFAULT_TIMEOUT, DISCARD, Options, merge_options
from pacenote._core.http.request import Request
from pacenote._core.http.response import Response, StatusError, Timings
from pacenote._core.tracing import trace_headers, trace_id

__all__ = [
    "DEFAULT_TIMEOUT",
    "DISCARD",
    "AsyncClient",
    "AsyncDownload",
    "Client",
    "ConnectionFailed",
    "Download",
    "Headers",
    "HttpError",
    "InvalidRequest",
    "InvalidResponse",
    "Options",
    "RedirectError",
    "Request",
    "Response",
    "StatusError",
    "TLSError",
    "Timeout",
    "Timings",
    "delete",
    "get",
    "head",
    "merge_options",
    "patch",
    "post",
    "put",
    "request",
    "stream",
    "trace_headers",
    "trace_id",
]

_client = Client()
request = _client.request
stream = _client.stream
get = _client.get
head = _client.head
post = _client.post
put = _client.put
patch = _client.patch
delete = _client.delete
