"""The scenario whose steps a task lists."""

from collections.abc import Mapping
from typing import Annotated, Any, Unpack

from pacenote import atomic, http, plugin, scenario, users
from pacenote.builtin.http import syntax
from pacenote.builtin.http.creating import Created, Creation, cross_off
from pacenote.builtin.http.logins import Login, names_from_login
from pacenote.builtin.http.request_templates import Defaults
from pacenote.builtin.http.resources import Resources, at
from pacenote.builtin.http.steps import Step, StepReader
from pacenote.builtin.http.templates import Constant, Scope, Template, is_resource, whole_name
from pacenote.builtin.http.visits import Visit
from pacenote.errors import InvalidInput, KeyPath, PacenoteError
from pacenote.typeutils import Field

_USERS = "http_users@default"
_KEYS_HINT = (
    "A step has a method such as 'get', a body in 'json' or 'data', checks in 'expect', and "
    "values to keep in 'save'. A pause is 'think'."
)


class Plan:
    """A journey, read once for all of its iterations."""

    def __init__(self, written: plugin.Written, context: Mapping[str, Any]) -> None:
        self._scope = scope = Scope()
        self._resources = Resources(written, scope, context)
        args = self._resources.named(written.value)
        self.varying = list(self._resources.varying.items())
        self._from_login = self._define_users(context)
        self.has_logins = _USERS in context["config"]
        scope.define("iteration")
        steps = args["steps"] if isinstance(args["steps"], list) else [args["steps"]]
        defaults = Defaults(args, self.has_logins or "base_url" in args)
        self._reader = StepReader(steps, scope, defaults, written.where)
        self.servers = self._reader.servers
        self.vars = self._read_vars(args.get("vars") or {}, written.resolved is not None)
        self.base_url = self._read_base_url(args.get("base_url", ""))
        self.steps = [self._read_step(step, ("steps", at)) for at, step in enumerate(steps)]
        self.uses_user = self.has_logins or any(it.startswith("user") for it in scope.used)
        if scope.problems:
            raise InvalidInput(dict.fromkeys(scope.problems))
        del self._scope, self._resources, self._reader  # the workers need none of these

    def _define_users(self, context: Mapping[str, Any]) -> set[str]:
        """Returns the names that come with a login."""
        everyone = [each.data for each in users.identities(context)]
        config = context["config"].get(_USERS)
        if config is not None:
            self._scope.define("user", [each["account"] for each in everyone if "account" in each])
        elif everyone or (context["config"] and not context["task"]["uuid"]):
            self._scope.define("user", everyone)  # in a preview, a context may yet bring them
        names = names_from_login(config or {})
        for name in names:
            self._scope.define(name)
        return set() if config is None else {"user", *names}

    def _read_vars(self, written: Any, resolved: bool) -> list[tuple[str, Template]]:
        scope, varying = self._scope, []
        if (row := whole_name(written)) is not None:  # all of them come from one $resource
            examples = scope.examples.get(row) or [scope.constants.get(row) or {}]
            written = {key: f"${{{row}.{key}}}" for key in examples[0] if key.isidentifier()}
            scope.is_open = not resolved
        for name, value in written.items():
            spellings: dict[str, str] = {}
            value = _without_spellings(value, name, spellings)
            template = scope.value(value, ("vars", name))
            self._reader.define(
                name, ("vars", name), scope.examples.get(whole_name(value) or "", ())
            )
            for each in spellings.items():
                scope.spell(*each)
            if isinstance(template, Constant):
                scope.examples.pop(name, None)
                scope.constants[name] = template.value
            else:
                varying.append((name, template))
        return varying

    def _read_base_url(self, written: str) -> Template:
        template, path = self._scope.text(written, ("base_url",)), ("base_url",)
        if not isinstance(template, Constant) and not is_resource(whole_name(written) or ""):
            hint = "For one that differs by iteration, write $resource here."
            return self._scope.refuse(path, "A value cannot choose the server.", hint)
        try:
            if isinstance(template, Constant) and template.value:
                http.Client().check("GET", template.value, verify=False)
        except http.InvalidRequest as error:
            self._scope.refuse(path, error.message, error.hint)
        return template

    def _read_step(
        self, written: Any, path: KeyPath
    ) -> tuple[Step | None, Creation | None, Template | None]:
        """Its request with what that creates, or else its pause."""
        scope = self._scope
        if isinstance(written, Mapping) and "think" in written:
            for key in sorted(written.keys() - {"think", "name"}):
                scope.refuse((*path, key), "A pause is a step of its own.", "Split the step.")
            pause = scope.text(written["think"], (*path, "think"))
            seconds = pause.value if isinstance(pause, Constant) else 0
            if isinstance(seconds, list | tuple) and seconds[0] > seconds[1]:
                scope.refuse((*path, "think"), "The longer time comes first.", "Swap the two.")
            return None, None, pause
        step = self._reader.read(written, path)
        if step:
            self._from_login -= {each.name for each in step.saves}
        if step is None or "cleanup" not in written:
            return step, None, None
        path = (*path, "cleanup")
        if step.repeats and step.request.method != "GET":
            hint = "Wait with a GET in the next step. That one may have the cleanup."
            scope.refuse(path, "A step that creates cannot be repeated.", hint)
        cleanup = written["cleanup"]
        return (
            step,
            Creation(step, cleanup, self._reader, path, self._resources, self._from_login),
            None,
        )


def _without_spellings(value: Any, name: str, spellings: dict[str, str]) -> Any:
    """Moves the texts that ``SPELLED_ARGS`` has brought to ``spellings``, by their names."""
    if isinstance(value, list):
        return [_without_spellings(it, f"{name}.{at}", spellings) for at, it in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$value", "$written"}:
        spellings[name] = value["$written"]
        return value["$value"]
    return {key: _without_spellings(it, f"{name}.{key}", spellings) for key, it in value.items()}


@scenario.configure(name="Http.journey")
class Journey(scenario.Scenario):
    SPELLED_ARGS = ("vars",)
    SHARED_ARGS = ("prepared", "steps", "vars", *syntax.Defaults.__optional_keys__)

    @classmethod
    def prepare_workload(cls, written: plugin.Written, context: Mapping[str, Any]) -> Plan:
        return Plan(written, context)

    async def run(
        self,
        prepared: Plan,
        steps: Annotated[list[Annotated[syntax.Step, Field(hint=_KEYS_HINT)]], Field(min_length=1)],
        vars: dict[str, Any] | None = None,
        **defaults: Unpack[syntax.Defaults],
    ) -> None:
        """Send requests one after another, as the iteration's user, and check their answers.

        Text in a step may hold ``${name}``, ``${user.column}`` and ``${iteration}``.

        :param steps: the requests and pauses, in their order
        :param vars: values for ``${name}``, such as what a ``$resource`` finds
        """
        context, login = self.context, None
        values = {"iteration": context["iteration"]}
        if prepared.uses_user:
            user = values["user"] = context["user"]
            if isinstance(user.get("login"), Login):
                values["user"], login = user["account"], user["login"]
        if prepared.varying:
            args = {"steps": steps, "vars": vars, **defaults}
            for name, path in prepared.varying:
                values[name] = at(args, path)
        visit = Visit(prepared.base_url.of(values), values, login, prepared.servers)
        if prepared.vars:
            await visit.catch_up()
            for name, template in prepared.vars:
                values[name] = template.of(values)
        created: Created = {}
        for step, creation, pause in prepared.steps:
            if step is None:
                seconds = pause and pause.of(values)
                await self.sleep_between_async(*(seconds if type(seconds) is list else [seconds]))
                continue
            try:
                taking = (
                    creation.take(visit, self.ledger, login, created)
                    if creation
                    else step.take(visit)
                )
                if step.repeats:
                    with atomic.ActionTimer(self, step.name):
                        response = await taking
                else:
                    response = await taking
            except PacenoteError as error:
                step.blame(error)
                raise
            if created and not creation:
                cross_off(response, self.ledger, created)
