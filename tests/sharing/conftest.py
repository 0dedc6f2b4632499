import threading
from contextlib import ExitStack
from http.server import ThreadingHTTPServer

import pytest


@pytest.fixture
def serve_http():
    """Starts a server on loopback with the given handler class, and returns its HOST:PORT."""
    with ExitStack() as stack:

        def start(handler):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"127.0.0.1:{server.server_port}"

        yield start
