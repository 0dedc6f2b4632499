"""Scenarios that send an HTTP request and check the status of the answer."""

import random
from typing import Annotated, Any, NotRequired, Unpack, cast

from pacenote import atomic, http, scenario, validation
from pacenote.builtin.http.options import RequestOptions, Status
from pacenote.typeutils import Field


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


@validation.add("http_requests")
@scenario.configure(name="HttpRequests.check_request")
class CheckRequest(scenario.Scenario):
    async def run(
        self, url: str, method: str, status_code: Status, **options: Unpack[RequestOptions]
    ) -> None:
        """Send a request, and fail unless the answer has the expected status.

        :param url: where to send it
        :param method: such as GET or POST
        :param status_code: the status that it must answer with
        """
        options.pop("stream", None)
        with atomic.ActionTimer(self, "requests.check_request"):
            response = await _client.request(method, url, **options)  # type: ignore[misc]
            response.failed = unexpected = response.status_code != status_code
            if unexpected:
                status = f"{response.status_code} {response.reason}".rstrip()
                message = f"{response.request} answered {status}, but {status_code} was expected."
                raise http.StatusError(message, response)


@validation.add("http_requests")
@scenario.configure(name="HttpRequests.check_random_request")
class CheckRandomRequest(scenario.Scenario):
    SHARED_ARGS = ("requests",)

    async def run(
        self, requests: Annotated[list[ListedRequest], Field(min_length=1)], status_code: Status
    ) -> None:
        """Send one of several requests, chosen at random, and check the status of the answer.

        :param requests: the requests to choose from
        :param status_code: the status expected of a request that names none of its own
        """
        chosen: Any = {"status_code": status_code, **random.choice(requests)}
        await CheckRequest.run(cast(CheckRequest, self), **chosen)
