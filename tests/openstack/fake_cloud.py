"""A small cloud on loopback, for what the lab cannot show and for tests that need no lab.

It starts as a Keystone with the accounts ``admin`` and ``demo``. A test adds what it needs:

    def test_a_busy_neutron(fake, run_task):
        networks = fake.collection(fake.service("network", "/neutron/v2.0") + "/networks")
        fake.route("DELETE", "/neutron/v2.0/networks/{id}", 409, times=1)
        run_task(task, env=fake.env("admin"))
        assert networks == {}

An answer is a status, a body, ``(status, body)``, ``(status, body, headers)`` or ``HANG_UP``. A
route may instead have a function from a ``Request`` to an answer. The route added last is asked
first, and passes the request on to the earlier ones by returning None.
"""

import json
import re
import socket
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode

from pacenote.openstack.cloud import Clients
from pacenote.openstack.connection.credentials import Accounts

HANG_UP = object()
KEYSTONE = "/identity/v3"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    token: dict | None
    """The caller's ``user``, ``project``, ``roles`` and ``expires``; None without a valid token."""
    parts: dict = field(default_factory=dict)
    """What stood in the route's placeholders."""
    at: float = field(default_factory=time.monotonic)

    @property
    def json(self):
        return json.loads(self.body)


def refusal(status, message, headers=None):
    return status, {"error": {"code": status, "message": message}}, headers or {}


def _pattern(path):
    """``{id}`` stands for one segment, and ``*`` for anything."""
    pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(path))
    return re.compile(pattern.replace(r"\*", ".*"))


class Collection(dict):
    """Records by id, served in the way that most services have in common."""

    def __init__(self, cloud, path, *, one=None, many=None, owner="project_id", **defaults):
        """
        :param one: the envelope of a record, or "" for none. By default, from the path.
        :param owner: the field for the creator's project, or "". Only admins see others' records.
        :param defaults: fields of each new record, such as its status
        """
        self.many = many or path.rpartition("/")[2].replace("-", "_")
        self.one = self.many.removesuffix("s") if one is None else one
        self.owner, self.defaults = owner, defaults
        self.page_size = 1000
        self._url = cloud.url
        cloud.route("*", path + "/{id}", self._item)
        cloud.route("GET", path, self._list)
        cloud.route("GET", path + "/detail", self._list)
        cloud.route("POST", path, self._create)

    def add(self, **fields):
        record = {"id": uuid.uuid4().hex, **self.defaults, **fields}
        self[record["id"]] = record
        return record

    def _visible(self, request, record):
        if not self.owner or "admin" in request.token["roles"]:
            return True
        return record.get(self.owner) in (None, request.token["project"]) or record.get("shared")

    def _wrap(self, record):
        return {self.one: record} if self.one else record

    def _fields(self, request):
        return request.json[self.one] if self.one else request.json

    def _create(self, request):
        owner = {self.owner: request.token["project"]} if self.owner else {}
        return 201, self._wrap(self.add(**owner | self._fields(request)))

    def _list(self, request):
        query = request.query
        records = [
            record
            for record in list(self.values())
            if self._visible(request, record)
            and all(str(record[key]) == query[key] for key in query.keys() & record.keys())
        ]
        if "marker" in query:
            records = records[[each["id"] for each in records].index(query["marker"]) + 1 :]
        size = min(int(query.get("limit", self.page_size)), self.page_size)
        page = {self.many: records[:size]}
        if len(records) > size:
            following = urlencode(query | {"marker": records[size - 1]["id"]})
            link = {"rel": "next", "href": f"{self._url}{request.path}?{following}"}
            page[f"{self.many}_links"] = [link]
        return page

    def _item(self, request):
        record = self.get(request.parts["id"])
        if record is None or not self._visible(request, record):
            return refusal(404, f"{request.parts['id']} could not be found.")
        if request.method == "DELETE":
            self.pop(record["id"], None)
            return 204
        if request.method in ("PUT", "PATCH"):
            record.update(self._fields(request))
        return self._wrap(record)


class FakeCloud:
    def __init__(self, tls=None):
        """:param tls: a server's ``ssl.SSLContext``, to speak HTTPS"""
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.cloud, self._server.connections = self, set()
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}"
        self.auth_url = self.url + KEYSTONE
        self.requests, self.faults, self._routes = [], [], []
        self.catalog, self.tokens, self.token_seconds = [], {}, 3600
        self.grants = set()
        """Of (user id, project id or "system", role id)."""

        self.service("identity", KEYSTONE)
        self.domains = self.collection(f"{KEYSTONE}/domains", owner="")
        self.roles = self.collection(f"{KEYSTONE}/roles", owner="")
        self.projects = self.collection(f"{KEYSTONE}/projects", owner="", domain_id="default")
        self.users = self.collection(f"{KEYSTONE}/users", owner="", domain_id="default")
        version = {"id": "v3.14", "status": "stable"}
        version["links"] = [{"rel": "self", "href": self.auth_url}]
        self.route("GET", KEYSTONE, {"version": version}, public=True)
        self.route("POST", f"{KEYSTONE}/auth/tokens", self._log_in, public=True)
        self.route("*", KEYSTONE + "/projects/{project}/users/{user}/roles/{role}", self._grant)
        self.domains.add(id="default", name="Default")
        for role in ("admin", "member"):
            self.roles.add(id=role, name=role)
        self.add_account("admin", role="admin")
        self.add_account("demo")
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self.faults:
            raise self.faults[0]  # of a route's function

    def service(self, type, path, *, name="", region="RegionOne", interface="public"):
        """List a path or a URL in the catalog, and return it. It may hold ``{project}``."""
        url = self.url + path if path.startswith("/") else path
        endpoint = {"url": url, "interface": interface, "region": region, "region_id": region}
        self.catalog.append({"type": type, "name": name or type, "endpoints": [endpoint]})
        return path

    def route(self, method, path, answer, *, times=None, public=False):
        """
        :param method: or ``*`` for all
        :param times: how many requests it answers before it stands aside
        :param public: it needs no token
        """
        turns = None if times is None else iter(range(times))
        self._routes.insert(0, (method, _pattern(path), answer, turns, public))

    def collection(self, path, **options):
        return Collection(self, path, **options)

    def seen(self, method, path="*"):
        """The requests so far that such a route would match."""
        matches = _pattern(path).fullmatch
        return [r for r in list(self.requests) if method in ("*", r.method) and matches(r.path)]

    def add_account(self, name, *, role="member", domain="default"):
        """A user with a role in a project of the same name. Their ids are NAME-user and so on."""
        # A process keeps its tokens by account, and a later cloud may get the same port.
        password = uuid.uuid4().hex
        self.users.add(id=f"{name}-user", name=name, password=password, domain_id=domain)
        self.projects.add(id=f"{name}-project", name=name, domain_id=domain)
        self.grants.add((f"{name}-user", f"{name}-project", role))

    def account(self, name):
        """As it stands in an env's spec, or under ``auth`` in clouds.yaml."""
        user = self.users[f"{name}-user"]
        domains = dict.fromkeys(("user_domain_id", "project_domain_id"), user["domain_id"])
        return {"username": name, "password": user["password"], "project_name": name, **domains}

    def env(self, *names, **settings):
        """An env's spec with these accounts. One whose name begins with admin is its admin."""
        spec = {"auth_url": self.auth_url, **settings}
        for name in names:
            if name.startswith("admin"):
                spec["admin"] = self.account(name)
            else:
                spec.setdefault("users", []).append(self.account(name))
        return {"openstack": spec}

    def clients(self, name="demo", *, patient=False, api_info=None, **settings):
        """An account's clients, outside any run. They can do all but create."""
        account = {"auth_url": self.auth_url, **self.account(name), **settings}
        env = {"platforms": {"openstack": {"users": [account], "api_info": api_info}}}
        return Clients(Accounts.of(env).users[0], patient=patient)

    def answer(self, request):
        for method, pattern, answer, turns, public in list(self._routes):
            if method not in ("*", request.method) or not (
                found := pattern.fullmatch(request.path)
            ):
                continue
            if not (public or request.token):
                return refusal(401, "The request you have made requires authentication.")
            if turns is None or next(turns, None) is not None:
                request.parts = {key: unquote(part) for key, part in found.groupdict().items()}
                if (given := answer(request) if callable(answer) else answer) is not None:
                    return given
        return refusal(404, f"There is no {request.method} {request.path}.")

    def _find(self, records, reference):
        if "id" in reference:
            return records.get(reference["id"])
        domain = self._find(self.domains, reference["domain"]) if "domain" in reference else {}
        wanted = domain is not None and (reference["name"], domain.get("id"))
        found = (r for r in list(records.values()) if (r["name"], r.get("domain_id")) == wanted)
        return next(found, None)

    def _log_in(self, request):
        auth = request.json["auth"]
        given, scope = auth["identity"]["password"]["user"], auth.get("scope", {})
        user = self._find(self.users, given)
        if not user or user.get("password") != given["password"]:
            return refusal(401, "The request you have made requires authentication.")
        facts, target, project = {}, None, ""
        if "project" in scope:
            facts["project"] = self._find(self.projects, scope["project"]) or {"id": "unknown"}
            target = project = facts["project"]["id"]
        elif "domain" in scope:
            facts["domain"] = self._find(self.domains, scope["domain"])
            target = facts["domain"]["id"]
        elif "system" in scope:
            facts["system"], target = {"all": True}, "system"
        held = [role for *holder, role in list(self.grants) if holder == [user["id"], target]]
        roles = [self.roles[role]["name"] for role in held]
        if target and not roles:
            return refusal(401, "The user has no role there.")
        now, token = time.time(), uuid.uuid4().hex
        expires = now + self.token_seconds
        self.tokens[token] = {
            "user": user["id"],
            "project": project,
            "roles": roles,
            "expires": expires,
        }
        # Keystone leaves out the endpoints that need a project if the token has none.
        listed = [each for each in self.catalog if project or "{project}" not in str(each)]
        facts |= {
            "issued_at": datetime.fromtimestamp(now, UTC).isoformat(),
            "expires_at": datetime.fromtimestamp(expires, UTC).isoformat(),
            "methods": ["password"],
            "user": {"id": user["id"], "name": user["name"], "domain": {"id": user["domain_id"]}},
            "roles": [{"name": name} for name in roles],
            "catalog": json.loads(
                json.dumps(listed if target else []).replace("{project}", project)
            ),
        }
        return 201, {"token": facts}, {"X-Subject-Token": token}

    def _grant(self, request):
        grant = tuple(request.parts[key] for key in ("user", "project", "role"))
        if request.method == "PUT":
            self.grants.add(grant)
        elif grant not in self.grants:
            return refusal(404, "There is no such grant.")
        elif request.method == "DELETE":
            self.grants.discard(grant)
        return 204


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients may hang up. The faults of routes are raised when the cloud is closed."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        cloud = self.server.cloud
        self.server.connections.add(self.connection)
        path, _, query = self.path.partition("?")
        token = cloud.tokens.get(self.headers.get("X-Auth-Token"))
        token = token if token and token["expires"] > time.time() else None
        query = dict(parse_qsl(query, keep_blank_values=True))
        request = Request(self.command, path, query, self.headers, self.read_body(), token)
        cloud.requests.append(request)
        try:
            answer = cloud.answer(request)
        except Exception as error:
            cloud.faults.append(error)
            answer = refusal(500, repr(error))
        if answer is HANG_UP:
            self.close_connection = True
        elif isinstance(answer, tuple):
            self.reply(*answer)
        else:
            self.reply(*((answer, b"") if isinstance(answer, int) else (200, answer)))

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, status, body, headers=None):
        headers = dict(headers or {})
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers.setdefault("Content-Type", "application/json")
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *args):
        pass
