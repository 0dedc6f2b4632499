"""Puts what a step creates in the ledger, and crosses it off when the journey deletes it."""

import contextlib
from collections.abc import Mapping
from typing import Any

from pacenote import http, ledger, masking
from pacenote.builtin.http.answers import (
    REDIRECTS,
    Answer,
    Unexpected,
)
from pacenote.builtin.http.logins import Login
from pacenote.builtin.http.request_templates import source_of
from pacenote.builtin.http.resources import Resources
from pacenote.builtin.http.steps import Step, StepReader
from pacenote.builtin.http.templates import Constant, Template
from pacenote.builtin.http.visits import Visit
from pacenote.errors import KeyPath, PacenoteError

KIND = "http_resource"
GONE = (404, 410)

_NO_WORD_FROM_THE_SERVICE = (502, 504)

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
        for each in self._saves:
            each.must_be_one = True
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
    ) -> http.Response:
        await visit.catch_up()
        visit.check(self._step.request)  # what cannot be sent needs no entry
        values, private = self._data(self._before, visit, login)
        entry = await book.intend_async(
            KIND,
            f"of step {self._step.name!r} in iteration {visit.values['iteration']}",
            id="" if self._saves else shown_address(self._request(visit)),
            values=values,
            login=login.id if login else "",
            private_data=private,
        )
        try:
            response = await self._step.send(visit)
        except PacenoteError as error:
            # A step that repeats only waits for what a job is making.
            if not (self._step.repeats or getattr(error, "may_have_arrived", False)):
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
                entry = book.confirm(
                    entry, shown_address(request), values=values, private_data=private
                )
                created[identity_of(request)] = entry
                visit.values.update(before)
        elif not (response.history or response.status_code in self._in_doubt):
            book.forget(entry)
        self._step.judge(response, visit)
        return response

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
    is_done = response.status_code in GONE or (response.ok and response.status_code != 202)
    if (
        is_done
        and was_carried_out(response)
        and (entry := created.pop(identity_of(first.request), None))
    ):
        book.forget(entry)


def was_carried_out(response: http.Response) -> bool:
    """False if a redirect was not followed, or has turned the request into a mere look."""
    for each in (*response.history, response):
        status, is_post = each.status_code, each.request.method == "POST"
        if status not in REDIRECTS or status == 303 or (status == 302 and is_post):
            return True  # the last two are how a form says "done"
        if status == 301 and is_post:
            break
    return False


def identity_of(request: http.Request) -> tuple[str, str, Any]:
    return request.method, request.url, request.body


def shown_address(request: http.Request) -> str:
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
