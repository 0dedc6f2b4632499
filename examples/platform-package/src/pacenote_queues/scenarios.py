"""What one iteration does."""

from typing import Annotated

from pacenote import atomic, scenario, types, validation
from pacenote_queues.platform import client_of
from pacenote_queues.queues import create_queue, wait_for_queue


@validation.add("required_platform", platform="queues")
@scenario.configure(name="Queues.create_and_forward", platform="queues")
class CreateAndForward(scenario.Scenario):
    def run(self, target: Annotated[str, types.Convert("queue")], text: str = "Hello") -> None:
        """Create a queue, send it a message, and forward that to another queue.

        :param target: the queue that gets the message in the end
        :param text: the message
        """
        client = client_of(self.context["env"])
        with atomic.ActionTimer(self, "queues.create"):
            queue_id = create_queue(self, self.generate_random_name())
        with atomic.ActionTimer(self, "queues.wait"):
            wait_for_queue(self, queue_id)
        # Measured calls are not retried, since that would hide refusals from the results.
        with atomic.ActionTimer(self, "queues.send"):
            client.post(f"/queues/{queue_id}/messages", json=text).raise_for_status()
        with atomic.ActionTimer(self, "queues.forward"):
            messages = client.get(f"/queues/{queue_id}").raise_for_status().json()["messages"]
            self.assertEqual(messages, [text])
            client.post(f"/queues/{target}/messages", json=messages[0]).raise_for_status()
