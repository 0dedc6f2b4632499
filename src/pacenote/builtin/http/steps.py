"""Reads the steps that send a request, and takes them."""

import asyncio
import contextlib
import itertools
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from pacenote import http, masking, waiting
from pacenote.builtin.http.answers import (
    CONDITIONS,
    REDIRECTS,
    Answer,
    Expectation,
    Saving,
    Unexpected,
)
from pacenote.builtin.http.request_templates import (
    Defaults,
    address_of,
    default_name,
    read_request,
    server_of,
    source_of,
)
from pacenote.builtin.http.templates import Constant, Scope, Template, is_resource, whole_name
from pacenote.builtin.http.visits import Visit
from pacenote.errors import KeyPath, PacenoteError

RESERVED = ("user", "iteration")

_NAME = re.compile(r"\w[\w-]*")
_NOT_YET = frozenset({404, 409, 423, 425})
_LAST_ANSWER_SECONDS = 1.0
"""The last request is sent at the deadline, and has this long."""
_STRUCTURE = ("expect", "until", "save", "cleanup", "find", "link", "method", "name")


class Step:
    def __init__(self, written: Mapping[str, Any], reader: "StepReader", path: KeyPath) -> None:
        scope, (method, key) = reader.scope, address_of(written) or ("", "")
        name = written.get("name") or (default_name(method, written[key]) if key else None)
        self.name: str = name or method
        self.where, self._path = reader.where(path), path
        self._expect = Expectation(written.get("expect", {}), scope, (*path, "expect"))
        self._goal = self._expect
        self._limits: tuple[Template, ...] = ()
        if until := written.get("until"):
            at = (*path, "until")
            self._limits = scope.text(until["deadline"], at), scope.text(until.get("interval"), at)
            if not until.keys().isdisjoint(CONDITIONS):
                self._goal = Expectation(until, scope, at)
                self._expect.status = self._expect.status or self._goal.status
        self.repeats = bool(self._limits)
        self.saves = [
            Saving(name, source, scope, (*path, "save", name))
            for name, source in written.get("save", {}).items()
        ]
        self._links = [source_of(each.name) for each in self.saves if each.name in reader.links]
        readers: list[Any] = [self._expect, self._goal, *self.saves]
        keeps_body = reader.keeps_bodies or any(each.reads_body for each in readers)
        sink = None if keeps_body else http.DISCARD
        named = [each for each in (self._expect, self._goal) if isinstance(each.status, Constant)]
        if any(each.names(status, {}) for each in named for status in REDIRECTS):
            written = {"allow_redirects": False, **written}  # or it could never be seen
        self.request = read_request(written, reader.defaults, scope, path, name=name, sink=sink)
        self.request.judges_body = self._expect.reads_body
        self.request.takes_401 = any(each.names(401, {}) for each in named)
        for each in self.saves:
            reader.define(each.name, (*path, "save", each.name))
        for link in self._links:
            scope.define(link)

    @property
    def names_status(self) -> bool:
        return self._expect.status is not None

    async def take(self, visit: Visit) -> http.Response:
        response = await self.send(visit)
        self.judge(response, visit)
        return response

    def send(self, visit: Visit) -> Awaitable[http.Response]:
        return self._repeat(visit) if self.repeats else visit.send(self.request)

    def judge(self, response: http.Response, visit: Visit) -> None:
        try:
            self._expect.check(answer := Answer(response), visit.values)
            if self.saves:
                self.save(answer, visit, self.saves)
        except PacenoteError:
            response.failed = True
            raise
        if response.status_code >= 400:
            response.failed = False

    def save(self, answer: Answer, visit: Visit, saves: Sequence[Saving]) -> None:
        values = visit.values
        earlier = values.copy()  # a step may save a name that it also uses
        for each in saves:
            value = values[each.name] = each.value(answer, earlier, visit.client)
            if each.is_secret and isinstance(value, str):
                with masking.on_failure(value):
                    pass
        for link in self._links:
            values[link] = answer.response.url

    def blame(self, error: PacenoteError) -> None:
        """Make the error name this step."""
        error.message = f"Step {self.name!r} ({self.where}): {error.message}"
        error.args, error.path = (error.message,), self._path

    async def _repeat(self, visit: Visit) -> http.Response:
        goal, values = self._goal, visit.values
        deadline, interval = (each.of(values) for each in self._limits)

        async def look() -> tuple[Answer, str]:
            answer = Answer(response := await visit.send(self.request))
            try:
                goal.check(answer, values)
            except Unexpected as error:
                # Who waits for a 200 may meet a 404 first, but nobody waits through a 500.
                status = response.status_code
                if not goal.names(status, values) and not (goal.status and status in _NOT_YET):
                    response.raise_for_status()
                response.failed = False
                return answer, f"still {error.message}"
            return answer, ""

        try:
            async with asyncio.timeout(deadline + _LAST_ANSWER_SECONDS):
                answer, _ = await waiting.until_async(
                    look,
                    lambda seen: not seen[1],
                    limit=deadline,
                    describe=lambda seen: seen[1],
                    interval=interval,
                    state=lambda seen: goal.state(seen[0], values),
                )
        except TimeoutError as error:
            if isinstance(error, PacenoteError):
                raise
            raise Unexpected(f"it had no answer at its deadline of {deadline:g} s.") from None
        return answer.response


class StepReader:
    """Reads the steps of one journey or login, in their order."""

    def __init__(
        self,
        steps: Sequence[Any],
        scope: Scope,
        defaults: Defaults,
        where: Callable[[KeyPath], str],
        *,
        keeps_bodies: bool = False,
    ) -> None:
        self.scope, self.defaults, self.where = scope, defaults, where
        self.keeps_bodies = keeps_bodies
        self.links: set[str] = set()
        """The names that are followed as links."""
        self.servers: set[str] = set()
        """Those that the steps name."""
        for step in steps:
            self._survey(step)

    def read(self, written: Any, path: KeyPath) -> Step | None:
        """None if a part that must be written out comes from a ``$resource``."""
        if place := _unwritten(written, path):
            hint = "Use $resource for the values within it."
            self.scope.refuse(place, "This must be written in the task itself.", hint)
            return None
        known = len(self.scope.problems)
        step = Step(written, self, path)
        if len(self.scope.problems) == known:
            self._check(step, path)
        return step

    def define(self, name: str, path: KeyPath, examples: Sequence[Any] = ()) -> None:
        if name in RESERVED:
            self.scope.refuse(path, f"${{{name}}} has a meaning already.", "Choose another name.")
        elif not _NAME.fullmatch(name):
            self.scope.refuse(path, "A name has only letters, digits, _ and -.")
        else:
            self.scope.define(name, examples)

    def _survey(self, step: Any) -> None:
        if not isinstance(step, Mapping):
            return
        if isinstance(step.get("save"), Mapping):
            self.scope.saved_later.update(step["save"])
        if address := address_of(step):
            url = step[address[1]]
            if step.get("link"):
                self.links.add((whole_name(url) or "").partition(".")[0])
            with contextlib.suppress(http.InvalidRequest):  # reported for its step
                self.servers.add(server_of(url))
        self._survey(step.get("cleanup"))
        self._survey(step.get("find"))

    def _check(self, step: Step, path: KeyPath) -> None:
        """What the client would refuse in each iteration, such as a missing certificate."""
        request = step.request
        url = request.url.value if isinstance(request.url, Constant) else "/"
        try:
            http.Client("https://localhost").check(request.method, url, **request.sure_options)
        except http.InvalidRequest as error:
            self.scope.refuse(path, error.message, error.hint)


def _unwritten(step: Any, path: KeyPath) -> KeyPath:
    if not isinstance(step, Mapping):
        return path
    for key in _STRUCTURE:
        if is_resource(whole_name(step.get(key)) or ""):
            return (*path, key)
    for key, inner in itertools.product(("expect", "until"), ("headers", "json")):
        if not isinstance(step.get(key, {}).get(inner, {}), Mapping):
            return (*path, key, inner)
    return ()
