"""Creating, finding and deleting queues."""

import uuid
from typing import Any

from pacenote import context, ledger, scenario, types, validation, waiting
from pacenote_queues.platform import client_of, list_queues


def create_queue(owner: scenario.Scenario | context.Context, name: str) -> str:
    """Ask for a queue, which is deleted after the load, and return its id."""
    env = owner.context["env"]
    # Names can repeat, so only a mark tells this queue from someone else's if the answer is lost.
    mark = uuid.uuid4().hex
    body = {"name": name, "labels": {"task": owner.context["task"]["uuid"], "mark": mark}}
    url = env["platforms"]["queues"]["url"]
    with waiting.creating(owner.ledger, "queue", name, place=url, mark=mark) as creation:
        queue = client_of(env).post("/queues", json=body).raise_for_status().json()
        creation.confirm(queue["id"])
    return str(queue["id"])


def wait_for_queue(owner: scenario.Scenario | context.Context, queue_id: str) -> None:
    client = client_of(owner.context["env"])
    waiting.until(
        lambda: client.get(f"/queues/{queue_id}").raise_for_status().json()["ready"],
        limit=60,
        goal=f"the queue {queue_id} to be ready",
    )


@ledger.configure(name="queue", platform="queues")
class Queue(ledger.ResourceKind):
    """A queue, with its messages."""

    def place(self) -> str:
        return str(self.env["platforms"]["queues"]["url"])

    def find(self, entry: ledger.Entry) -> list[str]:
        queues = list_queues(client_of(self.env))
        return [each["id"] for each in queues if each["labels"].get("mark") == entry.data["mark"]]

    def delete(self, entry: ledger.Entry) -> None:
        client = client_of(self.env)
        response = waiting.retry(lambda: client.delete(f"/queues/{entry.id}"), repeatable=True)
        if response.status_code != 404:  # any other refusal must keep the entry in the ledger
            response.raise_for_status()


@validation.add("required_platform", platform="queues")
@context.configure(name="queues", platform="queues", order=100)
class Queues(context.Context):
    """Create queues with these names."""

    config: list[str]

    def provides(self, resource_type: str, matcher: types.Matcher) -> bool:
        return resource_type == "queue" and any(map(matcher.accepts, self.config))

    def setup(self) -> None:
        # Asking for all of them first lets them get ready at the same time.
        for queue_id in [create_queue(self, name) for name in self.config]:
            wait_for_queue(self, queue_id)


@validation.add("required_platform", platform="queues")
@types.configure(name="queue", platform="queues")
class QueueLookup(types.Lookup):
    """Find a queue by its name, and give its id."""

    NOUN = "queue"

    def views(self) -> list[types.View]:
        return [types.View()]  # there is one key, so everyone sees the same queues

    def listing(self, view: types.View, query: types.Query) -> list[dict[str, Any]]:
        return list_queues(client_of(self._context["env"]))
