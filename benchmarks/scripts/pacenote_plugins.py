"""Plugins as a user of Pacenote would write them."""

import asyncio
import contextlib
import os
import time
from typing import Annotated

from pacenote import atomic, context, http, scenario, types, users

client = http.Client()
async_client = http.AsyncClient()


@types.configure(name="document")
class DocumentType(types.Lookup):
    """Each project has its own, so the argument is deferred."""

    def listing(self, view, query):
        return [{"id": f"document-{view.project_id}", "name": "handbook"}]


@types.configure(name="remote_document")
class RemoteDocumentType(types.Lookup):
    """Asks the service that the variable ``SERVICE`` names."""

    def listing(self, view, query):
        return client.get(f"{os.environ['SERVICE']}/{view.project_id}{view.user_id}").json()


@context.configure(name="team", order=100)
class Team(context.Context):
    """Users of one project, each with a session."""

    config: dict

    def setup(self):
        self.context["user_choice_method"] = self.config.get("choice")
        users.publish(self.context, map(self.user, range(self.config["size"])))

    def user(self, number):
        data = {"login": Login()} if self.config.get("sessions") else {}
        return users.Identity(id=number, project="team", data=data)


class Login(users.Session):
    def log_in(self):
        return {"access": os.urandom(16).hex(), "expires_in": 3600}


@scenario.configure(name="Bench.token")
class Token(scenario.Scenario):
    def run(self):
        self.context["user"]["login"].current()


Document = Annotated[str, types.Convert("document")]


@scenario.configure(name="Bench.nothing_async")
class NothingAsync(scenario.Scenario):
    async def run(self):
        pass


@scenario.configure(name="Bench.arguments")
class Arguments(scenario.Scenario):
    def run(self, **arguments):
        pass


@scenario.configure(name="Bench.action")
class Action(scenario.Scenario):
    def run(self, document: Document = ""):
        with atomic.ActionTimer(self, "action"):
            pass


@scenario.configure(name="Bench.identity")
class Identity(scenario.Scenario):
    def run(self):
        assert self.context["user"]["tenant_id"] == self.context["project"]["id"]


@scenario.configure(name="Bench.wait")
class Wait(scenario.Scenario):
    def run(self, url: str):
        client.get(url).raise_for_status()
        time.sleep(1)


@scenario.configure(name="Bench.wait_async")
class WaitAsync(scenario.Scenario):
    async def run(self, url: str):
        (await async_client.get(url)).raise_for_status()
        await asyncio.sleep(1)


@scenario.configure(name="Bench.compute")
class Compute(scenario.Scenario):
    def run(self):
        sum(range(50_000))


@scenario.configure(name="Bench.nested")
class Nested(scenario.Scenario):
    def run(self, depth: int):
        with contextlib.ExitStack() as stack:
            for level in range(depth):
                stack.enter_context(atomic.ActionTimer(self, f"level {level}"))


@scenario.configure(name="Bench.fail")
class Fail(scenario.Scenario):
    def run(self):
        raise RuntimeError(f"Request req-{self.context['iteration']} was refused.")


@scenario.configure(name="Bench.output")
class Output(scenario.Scenario):
    def run(self):
        number = self.context["iteration"]
        data = [["read", number % 7], ["written", number % 11]]
        self.add_output(additive={"title": "Rows", "chart_plugin": "StackedArea", "data": data})
