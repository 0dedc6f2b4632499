from locust import FastHttpUser, User, task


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
