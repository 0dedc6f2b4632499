"""A service with short-lived tokens, whose refresh tokens are good for one use."""

import json
import threading
import time
import uuid
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PLUGINS = """
    import os
    from pacenote import context, http, scenario, users

    web = http.Client(proxies={"all": None})
    async_web = http.AsyncClient(proxies={"all": None})

    class Account(users.Session):
        def __init__(self, url, name):
            self.url, self.name, self.password = url, name, f"hush-{name}-hush"

        def log_in(self):
            sent = {"name": self.name, "password": self.password}
            return web.post(f"{self.url}/login", json=sent).raise_for_status().json()

        async def renew(self, state):
            answer = await async_web.post(f"{self.url}/refresh", json={"refresh": state["refresh"]})
            return state | answer.raise_for_status().json()

    @context.configure(name="accounts", order=1)
    class Accounts(context.Context):
        config: dict

        def setup(self):
            url = self.context["url"] = self.config["url"]
            self.context["user_choice_method"] = self.config.get("choice")
            names = [f"user{n}" for n in range(self.config["size"])]
            users.publish(
                self.context,
                [users.Identity(id=name, data={"login": Account(url, name)}) for name in names],
            )

    def request(scenario, state):
        name = scenario.context["user"]["id"]
        return {"access": state["access"], "name": name, "pid": os.getpid()}

    @scenario.configure(name="Token.use")
    class Use(scenario.Scenario):
        def run(self):
            login = self.context["user"]["login"]
            state = login.current()
            answer = web.post(self.context["url"] + "/use", json=request(self, state))
            if answer.status_code == 401:
                login.refuse(state)
                raise ValueError(f"refused: {state}, from {login.password}")

    @scenario.configure(name="Token.use_async")
    class UseAsync(scenario.Scenario):
        async def run(self):
            state = await self.context["user"]["login"].current_async()
            answer = await async_web.post(self.context["url"] + "/use", json=request(self, state))
            answer.raise_for_status()
"""


class Service(ThreadingHTTPServer):
    request_queue_size = 256
    lifetime, delay, refreshes, revoke_at, locked_out = 3600.0, 0.0, True, 0, ()

    def answer(self, path, sent):
        self.counts[path] += 1
        if path == "/use":
            self.workers.add(sent["pid"])
            if self.counts[path] == self.revoke_at:
                self.access.clear()
            name, expiry = self.access.get(sent["access"], ("", 0))
            return {} if name == sent["name"] and time.time() < expiry else None
        if path == "/refresh":
            self.offered[sent["refresh"]] += 1
        name = sent["name"] if path == "/login" else self.refresh.pop(sent["refresh"], None)
        if not name or name in self.locked_out or (path == "/refresh" and not self.refreshes):
            return None
        access, refresh = f"hush-{uuid.uuid4()}", f"hush-{uuid.uuid4()}"
        self.access[access], self.refresh[refresh] = (name, time.time() + self.lifetime), name
        return {"access": access, "refresh": refresh, "expires_in": self.lifetime}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/refresh":
            time.sleep(self.server.delay)
        self.answer(self.path, sent)

    def do_GET(self):
        token = self.headers["Authorization"].removeprefix("Bearer ")
        self.answer("/use", {"access": token, "name": "ann", "pid": 0})

    def answer(self, path, sent):
        with self.server.lock:
            answer = self.server.answer(path, sent)
            self.server.counts["refused"] += answer is None
        body = json.dumps(answer).encode()
        self.send_response_only(401 if answer is None else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def token_service():
    with Service(("127.0.0.1", 0), Handler) as service:
        service.url = f"http://127.0.0.1:{service.server_port}"
        service.lock, service.counts, service.offered = threading.Lock(), Counter(), Counter()
        service.access, service.refresh, service.workers = {}, {}, set()
        threading.Thread(target=service.serve_forever, args=(0.02,), daemon=True).start()
        yield service
        service.shutdown()
