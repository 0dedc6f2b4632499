"""Where the service is, and how to call it."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypedDict

from pacenote import http, platform, waiting
from pacenote.typeutils import Field


class QueuesSpec(TypedDict):
    """A queue service.

    :param url: its address
    :param api_key: the key that it expects
    """

    url: str
    api_key: Annotated[str, Field(secret=True)]


def connect(data: Mapping[str, Any]) -> http.Client:
    return http.Client(data["url"], headers={"X-API-Key": data["api_key"]})


def client_of(env: Mapping[str, Any]) -> http.Client:
    return connect(env["platforms"]["queues"])


def list_queues(client: http.Client) -> list[dict[str, Any]]:
    response = waiting.retry(lambda: client.get("/queues"), repeatable=True)
    return list(response.raise_for_status().json())


@platform.configure(name="existing", platform="queues")
class Existing(platform.Platform):
    """A queue service that is already running."""

    config: QueuesSpec
    CREATES_NOTHING = True  # so `task validate` and `task resolve` can ask the service too

    def create(self) -> tuple[dict[str, Any], None]:
        # The ledger compares addresses, so each should have one spelling.
        return {"url": self.config["url"].rstrip("/"), "api_key": self.config["api_key"]}, None

    def check_health(self) -> dict[str, Any]:
        try:
            connect(self.platform_data).get("/queues").raise_for_status()
        except http.HttpError as error:
            return {"available": False, "message": str(error)}
        return {"available": True}

    @classmethod
    def create_spec_from_sys_environ(cls, sys_environ: Mapping[str, str]) -> dict[str, Any]:
        url, api_key = sys_environ.get("QUEUES_URL"), sys_environ.get("QUEUES_API_KEY")
        if not (url and api_key):
            return {"available": False, "message": "Set QUEUES_URL and QUEUES_API_KEY."}
        return {"available": True, "spec": {"url": url, "api_key": api_key}}

    def find_leftovers(self) -> Iterator[platform.Found]:
        for queue in list_queues(connect(self.platform_data)):
            if task := queue["labels"].get("task"):
                yield platform.Found(
                    task=task, created_at=queue["created"], kind="queue", id=queue["id"]
                )
