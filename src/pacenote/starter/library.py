"""A tour of Pacenote's plugins, against a small document service that runs on this machine.

Each tenant of the service has its own document called "handbook", with an id of its own. The task
names the document once, and each iteration receives the id that is right for its tenant.
"""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Annotated, Any, TypedDict

from pacenote import atomic, context, http, ledger, scenario, types, users, validation
from pacenote.typeutils import Field

web = http.Client(proxies={"all": None})  # the service is local, whatever http_proxy says


# 1. A context prepares the ground. Each iteration acts as one of the users that it publishes.
class LibraryConfig(TypedDict):
    tenants: Annotated[list[str], Field(min_length=1)]
    documents: list[str]


@context.configure(name="library", order=100)
class Library(context.Context):
    """Start the service, and give every tenant its own copy of each document."""

    config: LibraryConfig
    PROVIDES = ("document",)

    def setup(self) -> None:
        self.service = Service(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.service.serve_forever, args=(0.02,), daemon=True).start()
        for tenant in self.config["tenants"]:
            url = f"http://127.0.0.1:{self.service.server_port}/{uuid.uuid4()}"
            user = users.Identity(id=f"{tenant}-reader", project=tenant, data={"url": url})
            users.publish(self.context, [user])
            for name in self.config["documents"]:
                document = {"name": name, "text": f"The {name} of {tenant}."}
                web.post(url, json=document).raise_for_status()

    def cleanup(self) -> None:
        self.service.shutdown()
        self.service.server_close()


# 2. A resource type turns a name into an id, once for each user, before the clock starts.
@types.configure(name="document")
class Document(types.Lookup):
    """Find a document in each tenant's own library."""

    NOUN = "document"

    def listing(self, view: types.View, query: types.Query) -> Any:
        return web.get(view.identity["url"]).raise_for_status().json()


# 3. A scenario is one iteration. Its signature says what the task's "args" may be.
@validation.add("required_contexts", contexts=["library"])
@scenario.configure(name="Library.read_and_copy")
class ReadAndCopy(scenario.Scenario):
    def run(self, document: Annotated[str, types.Convert("document")]) -> None:
        """Read a document, and save a copy of it.

        :param document: the document to read
        """
        url = self.context["user"]["url"]
        with atomic.ActionTimer(self, "library.read"):
            text = web.get(f"{url}/{document}").raise_for_status().json()["text"]

        name = self.generate_random_name()
        entry = self.ledger.intend("document", name, url=url)
        with atomic.ActionTimer(self, "library.save"):
            copy = web.post(url, json={"name": name, "text": text}).raise_for_status().json()
        self.ledger.confirm(entry, copy["id"])


# 4. A resource kind deletes what the ledger lists, after the load or after a crash. Only the
# service can say that something is gone. So any other failure is raised, which keeps the entry.
@ledger.configure(name="document")
class DocumentKind(ledger.ResourceKind):
    """A copy of a document.

    This service dies with its run, so after a crash use ``task cleanup --forget``.
    """

    def find(self, entry: ledger.Entry) -> list[str]:
        listed = web.get(entry.data["url"]).raise_for_status().json()
        return [each["id"] for each in listed if each["name"] == entry.name]

    def delete(self, entry: ledger.Entry) -> None:
        response = web.delete(f"{entry.data['url']}/{entry.id}")
        if response.status_code != 404:
            response.raise_for_status()


# The rest stands in for the system that you would test: /<tenant> and /<tenant>/<document id>.
class Service(ThreadingHTTPServer):
    request_queue_size = 128


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    libraries: dict[str, dict[str, Any]] = {}

    def answer(self) -> None:
        tenant, _, key = self.path[1:].partition("/")
        library = self.libraries.setdefault(tenant, {})
        if self.command == "POST":
            key = uuid.uuid4().hex[:12]
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            library[key] = {**sent, "id": key}
        found = library.get(key) if key else list(library.values())
        if self.command == "DELETE":
            found = library.pop(key, None)
        body = json.dumps(found).encode()
        self.send_response_only(404 if found is None else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = answer
