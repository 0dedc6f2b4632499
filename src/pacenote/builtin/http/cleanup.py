"""Deletes what a step has created, as the user who made it."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pacenote import http, ledger, waiting
from pacenote.builtin.http import logins
from pacenote.builtin.http.answers import (
    Absent,
    Unexpected,
    asks_for_password,
    link_named,
)
from pacenote.builtin.http.creating import GONE, KIND, shown_address, was_carried_out
from pacenote.builtin.http.logins import Login
from pacenote.builtin.http.request_templates import Defaults
from pacenote.builtin.http.resources import with_secrets
from pacenote.builtin.http.steps import Step, StepReader
from pacenote.builtin.http.templates import Scope
from pacenote.builtin.http.users import LoginMaker
from pacenote.builtin.http.visits import Visit
from pacenote.errors import InvalidInput, PacenoteError, describe

LOG = logging.getLogger(__name__)

_BUSY_SECONDS = 60.0
_MOST_FAULTS_IN_A_ROW = 20
"""After so many deletes without an answer, the rest would only take as long to fail."""


@ledger.configure(name="http_resource")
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
        for entry in storage.entries(KIND):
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
        except Absent as error:
            if link_named("next", error.response):
                raise PacenoteError(
                    "Its 'find' reads one page, and the listing has more."
                ) from None
            return []
        self._found[entry.key] = visit.values
        return [shown_address(visit.check(delete.request))]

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
        if not (was_carried_out(response) or step.names_status):
            first = (response.history or [response])[0]
            raise Unexpected(
                f"{first.request} was redirected with {first.status_code}, and not carried out.",
                hint="Give the cleanup the address that it leads to.",
            )
        if response.status_code not in GONE or step.names_status:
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
            for each in find.saves if find else ():
                each.must_be_one = True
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
