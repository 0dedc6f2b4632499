"""Puts what a step creates in the ledger, and deletes it from there as the user who made it."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pacenote import http, ledger, masking, waiting
from pacenote.builtin.http import logins
from pacenote.builtin.http.answers import Absent, Answer, Unexpected, asks_for_password
from pacenote.builtin.http.logins import Login
from pacenote.builtin.http.request_templates import Defaults, source_of
from pacenote.builtin.http.resources import Resources, with_secrets
from pacenote.builtin.http.steps import Step, StepReader
from pacenote.builtin.http.templates import Constant, Scope, Template
from pacenote.builtin.http.users import LoginMaker
from pacenote.builtin.http.visits import Visit
from pacenote.errors import InvalidInput, KeyPath, PacenoteError, describe

LOG = logging.getLogger(__name__)

_KIND = "http_resource"
_GONE = (404, 410)
_NO_WORD_FROM_THE_SERVICE = (502, 504)
_BUSY_SECONDS = 60.0
_MOST_FAULTS_IN_A_ROW = 20
"""After so many deletes without an answer, the rest would only take as long to fail."""

Created = dict[tuple[str, str, Any], ledger.Entry]
"""An iteration's entries, by the request that deletes each."""


class Creation:
    """What a step with ``cleanup`` does around its request."""

    def __init__(
        self,
        step: Step,
        written: Any,
        reader: StepReader,
        path: KeyPath,
        resources: Resources,
        from_login: set[str],
    ) -> None:
        """:param from_login: the names that a cleanup takes from the user's login of that time"""
        scope, self._step = reader.scope, step
        outer, scope.used = scope.used, {}
        self._delete = reader.read(written, path)
        saved = {each.name for each in step.saves}
        saved |= set(map(source_of, saved))
        needed = {name for name in scope.used if _first(name) in saved}
        if self._delete and "find" in written:
            _check_find(written["find"], needed, saved, reader, (*path, "find"))
        used, scope.used = scope.used, outer | scope.used
        self._saves = [each for each in step.saves if each.name in map(_first, needed)]
        self._saves = self._saves or (step.saves if needed else [])
        can_look = not self._saves or (self._delete and "find" in written)
        self._in_doubt = range(500, 600) if can_look else _NO_WORD_FROM_THE_SERVICE
        varying = {
            name: template
            for name, template in used.items()
            if not isinstance(template, Constant) and _first(name) not in from_login
        }
        self._before = {name: it for name, it in varying.items() if _first(name) not in saved}
        self._all = varying
        constants = {name: it.value for name, it in used.items() if isinstance(it, Constant)}
        self._recipe = {
            "name": step.name,
            "where": reader.where(path),
            "request": written,
            "defaults": reader.defaults.at(scope),
            "servers": sorted(reader.servers),
            "constants": resources.without_secrets(constants),
            "names": [*varying, *from_login],
        }

    async def take(
        self, visit: Visit, book: ledger.Ledger, login: Login | None, created: Created
    ) -> None:
        await visit.catch_up()
        visit.check(self._step.request)  # what cannot be sent needs no entry
        values, private = self._data(self._before, visit, login)
        entry = await book.intend_async(
            _KIND,
            f"of step {self._step.name!r} in iteration {visit.values['iteration']}",
            id="" if self._saves else _address(self._request(visit)),
            values=values,
            login=login.id if login else "",
            private_data=private,
        )
        try:
            response = await visit.send(self._step.request)
        except PacenoteError as error:
            if not getattr(error, "may_have_arrived", False):
                book.forget(entry)
            raise
        # The body of an error may have an id too, which is not that of the thing.
        if response.ok or (response.history and not any(it.reads_body for it in self._saves)):
            # Whatever else is wrong with the answer, the thing exists.
            with contextlib.suppress(Unexpected):
                before = dict(visit.values)
                self._step.save(Answer(response), visit, self._saves)
                request = self._request(visit)
                values, private = self._data(self._all, visit, login)
                entry = book.confirm(entry, _address(request), values=values, private_data=private)
                created[identity_of(request)] = entry
                visit.values.update(before)
        elif not (response.history or response.status_code in self._in_doubt):
            book.forget(entry)
        self._step.judge(response, visit)

    def _request(self, visit: Visit) -> http.Request:
        assert self._delete is not None
        return visit.check(self._delete.request)

    def _data(
        self, templates: Mapping[str, Template], visit: Visit, login: Login | None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """What the ledger may show, and what it may not."""
        values = {name: template.of(visit.values) for name, template in templates.items()}
        values["#base_url"] = visit.client.base_url
        hidden = {name: it for name, it in values.items() if masking.holds_secret({name: it})}
        private = {"step": self._recipe, "login": login and login.recipe, "values": hidden}
        private["cookies"] = visit.own_cookies()  # they may be a login, or go with a CSRF token
        return {name: it for name, it in values.items() if name not in hidden}, private


def cross_off(response: http.Response, book: ledger.Ledger, created: Created) -> None:
    """Forget what the journey has just deleted itself. With 202, that may yet fail."""
    first = (response.history or [response])[0]
    is_done = response.status_code in _GONE or (response.ok and response.status_code != 202)
    if is_done and (entry := created.pop(identity_of(first.request), None)):
        book.forget(entry)


def identity_of(request: http.Request) -> tuple[str, str, Any]:
    return request.method, request.url, request.body


def _address(request: http.Request) -> str:
    """Only for people to read, since the request is made anew from the entry's values."""
    return masking.mask(request.url)


def _first(name: str) -> str:
    return name.partition(".")[0]


def _check_find(
    written: Any, needed: set[str], saved: set[str], reader: StepReader, path: KeyPath
) -> None:
    scope = reader.scope
    examples = dict(scope.examples)
    scope.examples = {name: each for name, each in examples.items() if name not in saved}
    reader.read(written, path)
    for name in sorted(name for name in map(_first, needed) if name not in scope):
        scope.refuse(path, f"This must save {name!r}, which the cleanup uses.")
    scope.examples = examples


@ledger.configure(name=_KIND)
class HttpResource(ledger.ResourceKind):
    """What a step of ``Http.journey`` has created. Its ``cleanup`` request deletes it."""

    def __init__(self, env: Mapping[str, Any], storage: ledger.LedgerStorage) -> None:
        super().__init__(env, storage)
        self._maker = LoginMaker()
        self._logins: dict[str, Login | Exception] = {}
        self._steps: dict[int, tuple[Any, Step, Step | None]] = {}
        self._found: dict[str, dict[str, Any]] = {}
        self._deletes: dict[str, asyncio.Task[None]] = {}
        self._faults: list[PacenoteError] = []
        self._warned: set[str] = set()
        self._made: defaultdict[tuple[str, int], list[ledger.Entry]] = defaultdict(list)
        for entry in storage.entries(_KIND):
            if entry.confirmed:
                self._made[entry.workload, entry.iteration].append(entry)

    async def find(self, entry: ledger.Entry) -> list[str]:  # type: ignore[override]
        delete, find = self._steps_of(entry)
        if find is None:
            raise PacenoteError(
                "Its create got no answer with an id, so it may or may not exist.",
                hint="Look for it, then use 'task cleanup --forget'. Give the step's cleanup a "
                "'find' to have that done.",
            )
        visit = await self._visit(entry)
        try:
            await find.take(visit)
        except Absent:
            return []
        self._found[entry.key] = visit.values
        return [_address(visit.check(delete.request))]

    async def delete(self, entry: ledger.Entry) -> None:  # type: ignore[override]
        """What its iteration made later may be a part of it, and goes first."""
        later = self._made.get((entry.workload, entry.iteration), [])
        for other in (each for each in reversed(later) if each.created_at > entry.created_at):
            with contextlib.suppress(PacenoteError):  # reported for its own entry
                await self._once(other)
        try:
            await self._once(entry)
        except PacenoteError:
            del self._deletes[entry.key]  # for the next try
            raise

    def _once(self, entry: ledger.Entry) -> "asyncio.Task[None]":
        if entry.key not in self._deletes:
            self._deletes[entry.key] = asyncio.ensure_future(self._delete(entry))
        return self._deletes[entry.key]

    async def _delete(self, entry: ledger.Entry) -> None:
        if len(self._faults) >= _MOST_FAULTS_IN_A_ROW:
            raise PacenoteError(f"Not tried, after so many faults. {describe(self._faults[-1])}")
        step, _ = self._steps_of(entry)
        visit = await self._visit(entry)

        async def send() -> http.Response:
            response = await visit.send(step.request)
            if response.status_code in (429, 502, 503, 504):
                response.raise_for_status()
            return response

        try:
            if step.repeats:
                await step.take(visit)
                return
            response = await waiting.until_async(send, lambda _: True, limit=_BUSY_SECONDS)
        except (http.HttpError, waiting.WaitTimeout) as error:
            self._faults.append(error)
            raise
        self._faults.clear()
        if (
            response.history
            and not step.request.judges_body
            and asks_for_password(response.content)
        ):
            raise Unexpected(f"{response.history[0].request} led to a login form.")
        if response.status_code not in _GONE or step.names_status:
            step.judge(response, visit)
        elif entry.confirmed and entry.key not in self._found and step.where not in self._warned:
            self._warned.add(step.where)
            LOG.warning(
                "The cleanup at %s got %s for %s, and takes it for gone. "
                "Unless something else has deleted it, that address is wrong.",
                *(step.where, response.status_code, entry.id),
            )

    def _steps_of(self, entry: ledger.Entry) -> tuple[Step, Step | None]:
        """Its delete, and its find."""
        if not (recipe := entry.private_data.get("step")):
            raise PacenoteError("The file that says how to delete it is missing from the home.")
        key = hash(repr(recipe))
        if key not in self._steps:
            scope, written = Scope(), recipe["request"]
            scope.constants = with_secrets(recipe["constants"])
            scope.examples = dict.fromkeys(recipe["names"], ())
            defaults = Defaults(recipe["defaults"], has_base_url=True)
            reader = StepReader(
                [written], scope, defaults, lambda path: recipe["where"], keeps_bodies=True
            )
            find = reader.read(written["find"], ()) if "find" in written else None
            delete = reader.read(written, ())
            if scope.problems or delete is None:
                raise InvalidInput(scope.problems)
            self._steps[key] = recipe, delete, find
        return self._steps[key][1:]

    async def _visit(self, entry: ledger.Entry) -> Visit:
        private = entry.private_data
        values = self._found.get(entry.key) or entry.data["values"] | private["values"]
        login = await self._login(entry) if entry.data["login"] else None
        if login:
            values["user"] = login.account
        visit = Visit(values["#base_url"], values, login, private["step"]["servers"])
        visit.client.keep_cookies(private["cookies"])
        return visit

    async def _login(self, entry: ledger.Entry) -> Login:
        """That of the run, or a new one after a crash. One that fails is not tried again."""
        key = entry.data["login"]
        try:
            if key not in self._logins:
                recipe = entry.private_data["login"]
                self._logins[key] = logins.live.get(key) or self._maker.login(recipe)
            if isinstance(login := self._logins[key], Exception):
                raise login.with_traceback(None)
            await login.current_async()
        except PacenoteError as error:
            self._logins[key] = error
            raise PacenoteError(f"Cannot log in as its user: {describe(error)}") from error
        return login
