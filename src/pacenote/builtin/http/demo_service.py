"""A small service to try journeys on."""

import functools
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from pacenote import plugin, types

Answer = tuple[int, Any]


@types.configure(name="demo_service")
class DemoService(types.ResourceType):
    """The URL of a notes service on this machine, which lasts as long as the process.

    Each user's password is the name followed by ``-password``, and each has the folders ``inbox``
    and ``archive``. It serves ``POST /token``, ``GET /folders``, ``POST /folders/ID/notes``, and
    ``GET`` and ``DELETE /notes/ID``.
    """

    def pre_process(
        self, *, resource_spec: plugin.NoConfig, config: types.ConvertConfig, output_type: Any
    ) -> str:
        return _started()

    preview = pre_process


@functools.cache
def _started() -> str:
    server = _Server(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Account:
    def __init__(self) -> None:
        self.folders = {secrets.token_hex(6): name for name in ("inbox", "archive")}
        self.notes: dict[str, Any] = {}

    def answer(self, method: str, path: list[str], body: bytes) -> Answer:
        match method, path:
            case "GET", ["folders"]:
                return 200, [{"id": key, "name": name} for key, name in self.folders.items()]
            case "POST", ["folders", folder, "notes"] if folder in self.folders:
                key = secrets.token_hex(6)
                self.notes[key] = json.loads(body) | {"id": key}
                return 201, self.notes[key]
            case "GET", ["notes", key] if key in self.notes:
                return 200, self.notes[key]
            case "DELETE", ["notes", key] if key in self.notes:
                return 200, self.notes.pop(key)
        return 404, {"error": "not found"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    accounts: dict[str, _Account] = {}
    sessions: dict[str, _Account] = {}

    def _serve(self) -> None:
        try:
            status, value = self._answer(self.rfile.read(int(self.headers["Content-Length"] or 0)))
        except (TypeError, ValueError):
            status, value = 400, {"error": "the body is not what this path takes"}
        body = json.dumps(value).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _answer(self, body: bytes) -> Answer:
        path = self.path.partition("?")[0].split("/")[1:]
        if path == ["token"]:
            return self._log_in(dict(parse_qsl(body.decode())))
        if account := self.sessions.get(self.headers["Authorization"]):
            return account.answer(self.command, path, body)
        return 401, {"error": "log in first"}

    def _log_in(self, form: dict[str, str]) -> Answer:
        name, token = form.get("username", ""), secrets.token_urlsafe()
        if form.get("password") != f"{name}-password":
            return 400, {"error": "invalid_grant", "error_description": "wrong name or password"}
        self.sessions[f"Bearer {token}"] = self.accounts.setdefault(name, _Account())
        return 200, {"access_token": token, "token_type": "Bearer"}

    do_GET = do_POST = do_DELETE = _serve
