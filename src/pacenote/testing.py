"""Try a resource type, contexts, or one iteration of a scenario in a test, without a task file.

::

    from pacenote import testing

    def test_text_file(tmp_path):
        (tmp_path / "a.txt").write_text("hello")
        assert testing.resolve("file", str(tmp_path / "a.txt")) == "hello"

Inputs are checked, resolved and pickled as in a run. A mistake raises ``InvalidInput``.
"""

import os
import pickle
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any, TypeVar, overload

from pacenote import ledger
from pacenote._core import resources
from pacenote._core.calling import finish
from pacenote._core.engine.context_stack import ContextStack
from pacenote._core.engine.control import Control
from pacenote._core.engine.environment import choose_env
from pacenote._core.engine.open_ledger import OpenLedger
from pacenote._core.engine.planning import Planner
from pacenote._core.load.leases import leases_in, release
from pacenote._core.load.live_values import LiveValues
from pacenote._core.load.work import Lineup
from pacenote._core.mixing import Picker
from pacenote._core.records.env import Env
from pacenote._core.records.results import Resolution, TaskResult
from pacenote._core.records.task import Origin, Workload
from pacenote._core.store import Envs, Store
from pacenote._core.workers.local import LocalBackend
from pacenote.errors import ContextError, InvalidInput, PacenoteError, Problem, describe
from pacenote.scenario import Scenario
from pacenote.types import Convert, ResourceType

__all__ = ["contexts", "preview", "projects", "resolve", "run_iteration"]

S = TypeVar("S", bound=Scenario)
Data = Mapping[str, Any] | None


def projects(*ids: str) -> dict[str, Any]:
    """A context with these projects and one user in each. Iterations take them in turn."""
    return {
        "tenants": {each: {"id": each, "name": each} for each in ids},
        "users": [{"id": f"{each}-user", "tenant_id": each} for each in ids],
        "user_choice_method": "round_robin",
    }


@contextmanager
def contexts(
    configs: Data = None, *, env: str | Data = None, scenario: str | type[Scenario] | None = None
) -> Iterator[dict[str, Any]]:
    """Set contexts up, give what they stored, and take them down when the block ends.

    Pass what it gives as ``context`` to the other functions. A failed set-up or cleanup raises,
    and so does a resource that is left behind. No validator is run.

    :param configs: as under ``contexts`` in a task
    :param env: a stored env's name, or an env spec, whose platforms last as long as the block
    :param scenario: adds its default contexts, and has names looked up on its platform first
    """
    planner = Planner(Workload(scenario="", contexts=dict(configs or {})), Origin())
    cls = None if scenario is None else _scenario(scenario)
    planner.scenarios.append(cls)
    uses = planner.contexts()
    _refuse(planner.problems)
    with ExitStack() as platforms:
        whole = _whole(
            {
                "scenario_name": cls.get_fullname() if cls else "",
                "config": {use.plugin.get_fullname(): use.config for use in uses},
                "env": choose_env(Envs(), env or {}, (), platforms).as_context(),
            }
        )
        resolver = resources.Resolver(whole, cls)
        with _cleaned_up(whole, cls) as stack:
            stack.set_up_all(uses, lambda use: resolver.resolve(use.plugin, use.config).value)
            yield whole


def resolve(
    resource_type: str | type[ResourceType],
    spec: Any,
    *,
    output_type: Any = Any,
    context: Data = None,
    iteration: int = 1,
    **options: Any,
) -> Any:
    """What a scenario receives in one iteration, for an argument that the task wrote as ``spec``.

    :param output_type: the argument's annotation
    :param context: what :func:`contexts` gives, or a stand-in such as :func:`projects`
    :param options: those of ``Convert``
    """
    cls = _scenario_for(resource_type, output_type, options)
    with _iteration(cls, {"value": spec}, _whole(context), iteration) as (_, arguments):
        return arguments["value"]


def preview(
    resource_type: str | type[ResourceType], spec: Any, *, context: Data = None, **options: Any
) -> Resolution:
    """What ``task resolve`` would show for ``spec``."""
    cls = _scenario_for(resource_type, Any, options)
    resolver = resources.Resolver(_whole(context), cls)
    outcome = resolver.preview(cls, _checked(cls, {"value": spec}))
    _refuse(outcome.problems)
    return outcome.resolutions[-1]


@overload
def run_iteration(
    scenario: type[S], args: Data = None, *, context: Data = None, iteration: int = 1
) -> S: ...
@overload
def run_iteration(
    scenario: str, args: Data = None, *, context: Data = None, iteration: int = 1
) -> Scenario: ...
def run_iteration(
    scenario: str | type[Scenario], args: Data = None, *, context: Data = None, iteration: int = 1
) -> Scenario:
    """Run one iteration here, delete what it left in the ledger, and return the scenario.

    What ``run()`` raises is raised. No context is set up and no validator is run.
    """
    cls, whole = _scenario(scenario), _whole(context)
    with _cleaned_up(whole, cls), _iteration(cls, args or {}, whole, iteration) as prepared:
        instance, arguments = prepared
        finish(instance.run(**arguments))
    return instance


def _scenario(given: str | type[Scenario]) -> type[Scenario]:
    return Scenario.get(given, allow_hidden=True) if isinstance(given, str) else given


def _scenario_for(
    resource_type: str | type[ResourceType], output_type: Any, options: dict[str, Any]
) -> type[Scenario]:
    name = resource_type if isinstance(resource_type, str) else resource_type.get_fullname()

    class Trial(Scenario):
        def run(self, value: Any) -> None: ...

    Trial.run.__annotations__["value"] = Annotated[output_type, Convert(name, **options)]
    return Trial


def _whole(context: Data) -> dict[str, Any]:
    return {
        "task": {"uuid": str(uuid.uuid4())},
        "owner_id": str(uuid.uuid4()),
        "scenario_name": "",
        "config": {},
        "env": Env().as_context(),
        "seed": 0,
        "task_folder": os.getcwd(),
        "planned_iterations": None,
        "planned_concurrency": 0,
        **(context or {}),
    }


def _refuse(problems: list[Problem]) -> None:
    if problems:
        raise InvalidInput(problems)


def _checked(cls: type[Scenario], args: Mapping[str, Any]) -> Any:
    checked = resources.check(cls, dict(args))
    _refuse(checked.problems)
    return checked.value


@contextmanager
def _iteration(
    cls: type[Scenario], args: Mapping[str, Any], context: dict[str, Any], number: int
) -> Iterator[tuple[Scenario, dict[str, Any]]]:
    """Gives the scenario and its arguments, just before ``run()``. Then releases and closes."""
    outcome = resources.Resolver(context, cls).resolve(cls, _checked(cls, args))
    sent = _as_sent(outcome.value)
    leases = leases_in(context, sent)
    leased = {key: (number - 1) % len(same[0].values) for key, same in leases.items()}
    with LiveValues() as live:
        (work,) = Lineup([cls], [sent], [{}], Picker()).open(context, (), live)
        instance = cls(given := work.make_context(number, leased))
        instance._given = given
        try:
            if work.arguments.awaited:
                finish(work.arguments.resolve_awaited(instance))
            yield instance, work.arguments.finish(work.arguments.copied(number, leased), instance)
        finally:
            errors = release(leases, leased)
        if errors:
            raise errors[0]


def _as_sent(args: dict[str, Any]) -> Any:
    for name, value in args.items():
        try:
            LocalBackend().dumps(value)
        except Exception as error:
            message = f"the resolved value cannot be sent to a worker ({describe(error)})"
            raise InvalidInput([Problem(message, (name,))]) from error
    return pickle.loads(LocalBackend().dumps(args))


@contextmanager
def _cleaned_up(context: dict[str, Any], scenario: type[Scenario] | None) -> Iterator[ContextStack]:
    """Gives the block a ledger of its own, and deletes what that holds afterwards."""

    def no_progress(text: str, done: int, total: int) -> None: ...

    with tempfile.TemporaryDirectory() as home, Store(home) as store:
        store.add_task(TaskResult(uuid=context["task"]["uuid"]), [])
        entries = OpenLedger(
            store.ledger,
            context["env"],
            Control(),
            no_progress,
            scenario_of=lambda _: scenario or Scenario,
        )
        stack = ContextStack(context, entries, no_progress, {})
        with ledger.opened(context["owner_id"], entries):
            try:
                yield stack
                entries.ended_well("")
            finally:
                stack.tear_down()
    for result in stack.results:
        if result.cleanup and (error := result.cleanup.error):
            raise ContextError(f"Cannot clean up the context {result.name}: {error.message}")
    if left := entries.leftovers():
        entry, reason = left[0].entry, left[0].reason
        raise PacenoteError(f"The {entry.kind} {entry.name or entry.id} was left behind. {reason}")
