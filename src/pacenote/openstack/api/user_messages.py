"""Cinder and Manila keep the reason for a failure apart from the resource's record."""

import contextlib
from collections.abc import Callable, Collection

from pacenote import http
from pacenote.waiting import ResourceFailed

from .base import Api
from .facts import KindFacts, Parents, Record
from .timeouts import WaitSetting


class ExplainedFailures(Api):
    """A wait that fails also tells what the service's messages say about the resource."""

    def messages(self, id: str) -> list[Record]:
        """Those about a resource, the newest first."""
        raise NotImplementedError

    def reason(self, id: str) -> str:
        """A sentence to append to an error, or nothing."""
        with contextlib.suppress(http.HttpError):
            for message in self.messages(id):
                return f" {self.service.title()} says: {message['user_message']}"
        return ""

    def wait(
        self,
        kind: type[KindFacts],
        id: str,
        until: Collection[str] | Callable[[Record], bool] = (),
        timeout: WaitSetting | None = None,
        parents: Parents = None,
    ) -> Record:
        try:
            return super().wait(kind, id, until, timeout, parents)
        except ResourceFailed as error:
            raise ResourceFailed(error.message + self.reason(id)) from None
