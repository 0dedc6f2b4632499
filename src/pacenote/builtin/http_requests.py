"""Scenarios that send an HTTP request and check the status of the answer."""

import random
from typing import Annotated, Any, NotRequired, TypedDict, Unpack

from pacenote import atomic, http, scenario, validation
from pacenote.typeutils import Field

Status = Annotated[int, Field(ge=100, le=599)]
Seconds = Annotated[float, Field(gt=0)]
Pairs = list[tuple[str, Any]]
Content = str | bytes
Part = Content | tuple[str | None, Content] | tuple[str | None, Content, str | None]


class RequestOptions(TypedDict, total=False):
    """The keywords of the ``requests`` library that a task file can state.

    :param headers: request headers; null leaves out one that is sent by default
    :param params: the query, as fields or as text
    :param data: the body, as text, a file's bytes or form fields
    :param json: a value to send as a JSON body
    :param files: parts of a multipart form, each its content or [file name, content, type]
    :param auth: [user name, password], for basic authentication
    :param cookies: cookies to send
    :param timeout: seconds to wait for the connection and then through any silence, or the two
        as [connect, read]; 60 by default, and null for no limit
    :param verify: the file or folder of the CAs to trust, or false to accept any certificate
    :param cert: the file of a client certificate with its key, or [certificate, key]
    :param proxies: the proxy's URL for "http", "https" or "all"
    :param allow_redirects: follow redirects; true by default
    :param keep_alive: false opens a new connection for each iteration
    :param name: what the results call the request; by default its method and path
    :param stream: has no effect: the body is always read to its end and dropped
    """

    headers: dict[str, str | int | None] | None
    params: dict[str, Any] | Pairs | str | None
    data: dict[str, Any] | Pairs | Content | None
    json: Any
    files: dict[str, Part] | None
    auth: tuple[str, str] | None
    cookies: dict[str, str | int] | None
    timeout: Seconds | tuple[Seconds | None, Seconds | None] | None
    verify: bool | str | None
    cert: str | tuple[str, str] | None
    proxies: dict[str, str | None] | None
    allow_redirects: bool
    keep_alive: bool
    name: str
    stream: bool | None


class ListedRequest(RequestOptions):
    """One request to choose from.

    :param url: where to send it
    :param method: such as GET or POST
    :param status_code: the status that it must answer with, if not the common one
    """

    url: str
    method: str
    status_code: NotRequired[Status]


_client = http.AsyncClient(sink=http.DISCARD)


@validation.configure("http_requests")
class RequestsCanBeSent(validation.Validator):
    """Each request has a usable URL, headers and certificate files."""

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        listed = "requests" in plugin_cfg
        for index, request in enumerate(plugin_cfg["requests"] if listed else [plugin_cfg]):
            options = {k: v for k, v in request.items() if k not in ("status_code", "stream")}
            try:
                _client.check(**options)
            except http.InvalidRequest as error:
                path = ("requests", index) if listed else ()
                self.fail(error.message, hint=error.hint, path=path)


class RequestScenario(scenario.Scenario):
    async def _check(self, url: str, method: str, status_code: int, options: Any) -> None:
        options.pop("stream", None)
        with atomic.ActionTimer(self, "requests.check_request"):
            response = await _client.request(method, url, **options)
            response.failed = unexpected = response.status_code != status_code
            if unexpected:
                status = f"{response.status_code} {response.reason}".rstrip()
                message = f"{response.request} answered {status}, but {status_code} was expected."
                raise http.StatusError(message, response)


@validation.add("http_requests")
@scenario.configure(name="HttpRequests.check_request")
class CheckRequest(RequestScenario):
    async def run(
        self, url: str, method: str, status_code: Status, **options: Unpack[RequestOptions]
    ) -> None:
        """Send a request, and fail unless the answer has the expected status.

        :param url: where to send it
        :param method: such as GET or POST
        :param status_code: the status that it must answer with
        """
        await self._check(url, method, status_code, options)


@validation.add("http_requests")
@scenario.configure(name="HttpRequests.check_random_request")
class CheckRandomRequest(RequestScenario):
    SHARED_ARGS = ("requests",)

    async def run(
        self, requests: Annotated[list[ListedRequest], Field(min_length=1)], status_code: Status
    ) -> None:
        """Send one of several requests, chosen at random, and check the status of the answer.

        :param requests: the requests to choose from
        :param status_code: the status expected of a request that names none of its own
        """
        options: dict[str, Any] = dict(random.choice(requests))
        url, method = options.pop("url"), options.pop("method")
        await self._check(url, method, options.pop("status_code", status_code), options)
