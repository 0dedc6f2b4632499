import random

from locust import FastHttpUser, User, task

DOCUMENTS = [f"document-{project}" for project in range(10)]


class Nothing(User):
    @task
    def nothing(self):
        # Locust records requests and not tasks, so this is how an iteration gets counted.
        self.environment.events.request.fire(
            request_type="none", name="nothing", response_time=0, response_length=0
        )


class Request(FastHttpUser):
    @task
    def request(self):
        self.client.get("/")


class Document(FastHttpUser):
    @task
    def document(self):
        self.client.get(f"/{random.choice(DOCUMENTS)}", name="document")
