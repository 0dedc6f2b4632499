"""Serve a WSGI module: lab_serve.py MODULE HOST:PORT ACCESS_LOG [ARGUMENT...]

The remaining arguments are left in sys.argv, where some services look for their options.
"""

import importlib
import sys
from typing import Any

from gunicorn.app.base import BaseApplication


class Server(BaseApplication):
    def __init__(self, module: str, address: str, access_log: str) -> None:
        self.module = module
        self.settings = {
            "bind": address,
            "worker_class": "gthread",
            "workers": 1,
            "threads": 32,
            "keepalive": 300,
            "timeout": 0,
            "graceful_timeout": 1,
            "limit_request_line": 8190,
            "control_socket_disable": True,
            "accesslog": access_log,
            # time, client port, request, status, bytes, milliseconds, user agent
            "access_log_format": '%(t)s %({remote_port}e)s "%(r)s" %(s)s %(B)s %(M)s "%(a)s"',
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.settings.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return importlib.import_module(self.module).application


if __name__ == "__main__":
    server = Server(*sys.argv[1:4])
    del sys.argv[1:4]
    server.run()
