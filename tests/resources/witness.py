"""A server that judges for itself whether an account was ever used by two iterations at once."""

import selectors
import socket
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

PLUGINS = """
    import asyncio, os, socket, threading, time
    from pacenote import scenario

    local = threading.local()

    def use(port, account, number):
        if not getattr(local, "link", None):
            local.link = socket.create_connection(("127.0.0.1", port))
        link, local.link = local.link, None  # an interrupted exchange leaves it out of step
        link.sendall(f"{account} {number} {os.getpid()}".encode())
        link.recv(1)
        local.link = link

    @scenario.configure(name="Account.use")
    class Use(scenario.Scenario):
        def run(self, port: int, account=None, every: int = 0, hang: float = 0, hold: float = 0):
            number = self.context["iteration"]
            account = self.context["user"]["id"] if account is None else account
            use(port, account, number)
            try:
                time.sleep(hang if every and number % every == 0 else hold)
            finally:  # no timeout can cut that sleep short, so this may come long after one
                use(port, account, number)
"""


@contextmanager
def witness():
    """An iteration speaks twice. It clashes if another has used its account in between."""
    seen = SimpleNamespace(clashes=0, last={}, begun=set(), workers=set())
    selector, stopped = selectors.DefaultSelector(), threading.Event()

    def hear(link):
        with suppress(OSError):
            if words := link.recv(200).split():
                account, number, worker = words
                seen.clashes += (number, worker) in seen.begun and seen.last[account] != words
                seen.last[account] = words
                seen.begun.add((number, worker))
                seen.workers.add(worker)
                return link.send(b".")
        selector.unregister(link)
        return link.close()

    def serve():
        while not stopped.is_set():
            for key, _ in selector.select(0.05):
                if key.fileobj is server:
                    selector.register(server.accept()[0], selectors.EVENT_READ)
                else:
                    hear(key.fileobj)

    with socket.create_server(("127.0.0.1", 0), backlog=256) as server, selector:
        seen.port = server.getsockname()[1]
        selector.register(server, selectors.EVENT_READ)
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield seen
        finally:
            stopped.set()
            thread.join()
            for key in list(selector.get_map().values()):
                key.fileobj.close()
