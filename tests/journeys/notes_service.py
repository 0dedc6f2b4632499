"""A multi-tenant service that is strict about logins, and logs all that it is sent."""

import base64
import itertools
import json
import secrets
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, unquote_plus

PASSWORDS = {"ann": "Ann-s3cret+&x", "bob": "B0b:secret-77", "cy": "0123456789"}
FORM = """<html><body><p>{}</p><form method="post"><input name="csrf" value="{}">
<input type="password" name="password"></form></body></html>"""


class Service(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.log, self.counts = [], Counter()
        self.passwords, self.lifetime = dict(PASSWORDS), 3600
        self.tokens, self.refresh_tokens, self.forms = {}, {}, {}
        self.secrets = list(PASSWORDS.values())
        self.notes, self.numbers = {}, itertools.count(1)
        self.interfere = lambda request, answer: answer
        """May change an answer, or give None to close the connection without one."""

    def handle_error(self, request, address):
        pass  # a client that was killed

    def seen(self, start, method=None):
        return [e for e in self.log if e.path.startswith(start) and method in (None, e.method)]

    def answer(self, request):
        parts = [unquote(each) for each in request.path.split("/")[1:]]
        match parts:
            case ["echo", *_]:
                return 200, request.json if request.body else {"ok": True}
            case ["status", code]:
                return int(code), {"error": f"as asked, {code}"}
            case ["token"]:
                return self.grant(request)
            case ["login"]:
                return self.form(request)
            case ["jobs"]:
                return 202, {"next": request.query.get("next")}, {"Location": "jobs/7"}
            case ["jobs", _]:
                polls = len(self.seen("/jobs/"))
                return (404, {}) if polls < 2 else (200, {"state": "done" if polls > 3 else "busy"})
        request.user, until = self.tokens.get(request.credential, (None, 0))
        if until < time.monotonic():
            self.counts["refused"] += 1
            return (
                (302, "", {"Location": "/login"}) if request.cookies else (401, {"error": "who?"})
            )
        return self.of_user(request, request.user, parts)

    def of_user(self, request, user, parts):
        own = {key: note for key, note in self.notes.items() if note["owner"] == user}
        match request.method, parts:
            case "GET", ["folders"]:
                return 200, [{"id": f"{user}-{each}", "name": each} for each in ("inbox", "old")]
            case "POST", ["folders", folder, "notes"] if folder.startswith(f"{user}-"):
                key = str(next(self.numbers))
                self.notes[key] = {**request.json, "id": int(key), "owner": user}
                return 201, self.notes[key]
            case "GET", ["notes"]:
                return 200, [n for n in own.values() if n["text"] == request.query["text"]]
            case "GET", ["notes", key] if key in own:
                return 200, own[key]
            case "DELETE", ["notes", key] if key in own:
                del self.notes[key]
                return 204, ""
            case "GET", ["me"]:
                return 200, {"name": user}
        return 404, {"error": "not found"}

    def new_token(self, user):
        self.secrets.append(token := secrets.token_urlsafe())
        self.tokens[token] = user, time.monotonic() + self.lifetime
        return token

    def grant(self, request):
        form = request.form
        if form["grant_type"] == "refresh_token":
            user = self.refresh_tokens.pop(form["refresh_token"], None)
            self.counts["renewed" if user else "spent twice"] += 1
        else:
            pair = form.get("username"), form.get("password")
            if form["grant_type"] == "client_credentials":
                pair = map(unquote_plus, base64.b64decode(request.credential).decode().split(":"))
            name, password = pair
            user = name if self.passwords.get(name) == password else None
            self.counts[f"login of {name}"] += 1
        if not user:
            return 400, {"error": "invalid_grant", "error_description": "the account is locked"}
        self.secrets.append(refresh := secrets.token_urlsafe())
        self.refresh_tokens[refresh] = user
        token = self.new_token(user)
        return 200, {"access_token": token, "refresh_token": refresh, "expires_in": self.lifetime}

    def form(self, request):
        form, visitor = request.form, request.cookies.get("visitor")
        if request.method == "POST" and self.forms.get(visitor) != form["csrf"]:
            return 403, "The form has expired."
        if request.method == "POST" and self.passwords.get(form["name"]) == form["password"]:
            self.counts[f"login of {form['name']}"] += 1
            cookie = f"session={self.new_token(form['name'])}; Path=/"
            return 303, "", {"Location": "/me", "Set-Cookie": cookie}
        visitor = secrets.token_hex(8)
        self.forms[visitor] = secrets.token_hex(8)
        page = FORM.format("No such login" if form else "Welcome", self.forms[visitor])
        return 200, page, {"Set-Cookie": f"visitor={visitor}"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        path, _, query = self.path.partition("?")
        cookies = {key: it.value for key, it in SimpleCookie(self.headers["Cookie"] or "").items()}
        request = SimpleNamespace(
            method=self.command,
            path=path,
            query=dict(parse_qsl(query, keep_blank_values=True)),
            headers=self.headers,
            cookies=cookies,
            credential=(self.headers["Authorization"] or "").partition(" ")[2]
            or cookies.get("session"),
            body=body,
            form=dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)),
            json=None,
            user=None,
        )
        with suppress(ValueError):
            request.json = json.loads(body)
        with self.server.lock:
            self.server.log.append(request)
            answer = self.server.answer(request)
        if (answer := self.server.interfere(request, answer)) is None:
            self.close_connection = True
            return
        status, value, headers = (*answer, {})[:3]
        content = value.encode() if isinstance(value, str) else json.dumps(value).encode()
        kind = "text/html" if isinstance(value, str) else "application/json; charset=utf-8"
        self.send_response_only(status)
        for header in {"Content-Type": kind, "Content-Length": len(content), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = serve


@contextmanager
def serving():
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        yield service
        service.shutdown()


ACCOUNTS = "username,password\n" + "".join(f"{name},{it}\n" for name, it in PASSWORDS.items())
CREATE = {
    "name": "create",
    "post": "/folders/${folder}/notes",
    "json": {"text": "note ${iteration}"},
    "expect": {"status": 201},
    "save": {"id": "$.id"},
    "cleanup": {"delete": "/notes/${id}"},
}
READ = {"name": "read", "get": "/notes/${id}", "expect": {"json": {"$.text": "note ${iteration}"}}}


def notes(service, steps=(CREATE, READ), runner=None, folder="inbox", **users):
    """A workload whose users come from users.csv."""
    login = {} if {"login", "token"} & users.keys() else {"oauth2": {"token_url": "/token"}}
    lookup = {"$resource": {"http_lookup": {"get": "/folders", "name": folder}}}
    return {
        "contexts": {
            "http_users": {"base_url": service.url, "accounts": "users.csv", **login, **users}
        },
        "scenario": {"Http.journey": {"vars": {"folder": lookup}, "steps": list(steps)}},
        "runner": runner or {"serial": {"times": 6}},
    }
