"""Try a resource type, or one iteration of a scenario, in a test and without a task file.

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
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar, overload

from pacenote import ledger
from pacenote._core import resources
from pacenote._core.calling import finish
from pacenote._core.engine.control import Control
from pacenote._core.engine.open_ledger import OpenLedger
from pacenote._core.engine.plan import new_uuid
from pacenote._core.load.arguments import Arguments
from pacenote._core.load.context_views import context_maker
from pacenote._core.load.isolation import Copier
from pacenote._core.records.env import Env
from pacenote._core.records.results import Resolution, TaskResult
from pacenote._core.store import Store
from pacenote._core.workers.local import LocalBackend
from pacenote.errors import InvalidInput, PacenoteError, Problem, describe
from pacenote.scenario import Scenario
from pacenote.types import Convert, ResourceType

__all__ = ["preview", "projects", "resolve", "run_iteration"]

S = TypeVar("S", bound=Scenario)
Data = Mapping[str, Any] | None


def projects(*ids: str) -> dict[str, Any]:
    """A context with these projects and one user in each. Iterations take them in turn."""
    return {
        "tenants": {each: {"id": each, "name": each} for each in ids},
        "users": [{"id": f"{each}-user", "tenant_id": each} for each in ids],
        "user_choice_method": "round_robin",
    }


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
    :param context: what contexts would have stored, such as :func:`projects`
    :param options: those of ``Convert``
    """
    cls = _scenario_for(resource_type, output_type, options)
    with _prepared(cls, {"value": spec}, _whole(context), iteration) as (_, arguments):
        return arguments["value"]


def preview(
    resource_type: str | type[ResourceType], spec: Any, *, context: Data = None, **options: Any
) -> Resolution:
    """What ``task resolve`` would show for ``spec``."""
    cls = _scenario_for(resource_type, Any, options)
    resolver = resources.Resolver(_whole(context), cls)
    resolutions, problems = resolver.preview(cls, _checked(cls, {"value": spec}))
    if problems:
        raise InvalidInput(problems)
    return resolutions[-1]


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
    cls = Scenario.get(scenario, allow_hidden=True) if isinstance(scenario, str) else scenario
    whole = _whole(context)
    with _ledger(whole), _prepared(cls, args or {}, whole, iteration) as (instance, arguments):
        finish(instance.run(**arguments))
    return instance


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
        "task": {"uuid": new_uuid()},
        "owner_id": new_uuid(),
        "scenario_name": "",
        "config": {},
        "env": Env().as_context(),
        "seed": 0,
        "task_folder": os.getcwd(),
        "planned_iterations": None,
        **(context or {}),
    }


def _checked(cls: type[Scenario], args: Mapping[str, Any]) -> Any:
    checked = resources.check(cls, dict(args))
    if checked.problems:
        raise InvalidInput(checked.problems)
    return checked.value


@contextmanager
def _prepared(
    cls: type[Scenario], args: Mapping[str, Any], context: dict[str, Any], iteration: int
) -> Iterator[tuple[Scenario, dict[str, Any]]]:
    """The scenario and its arguments, just before ``run()``."""
    resolved, _ = resources.Resolver(context, cls).resolve(cls, _checked(cls, args))
    sent = {name: _as_sent(name, value) for name, value in resolved.items()}
    if prepare := getattr(cls, "prepare_worker", None):
        finish(prepare(context))
    copier = Copier()
    arguments = Arguments(sent, copier)
    instance = cls(context_maker(context, copier)(iteration))
    yield instance, arguments.finish(arguments.copied(iteration), instance)


def _as_sent(name: str, value: Any) -> Any:
    try:
        return pickle.loads(LocalBackend().dumps(value))
    except Exception as error:
        message = f"the resolved value cannot be sent to a worker ({describe(error)})"
        raise InvalidInput([Problem(message, (name,))]) from error


@contextmanager
def _ledger(context: dict[str, Any]) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home, Store(home) as store:
        store.add_task(TaskResult(uuid=context["task"]["uuid"]), [])
        open_ledger = OpenLedger(
            store.ledger, context["env"], Control(), lambda text, done, total: None
        )
        with ledger.opened(context["owner_id"], open_ledger):
            try:
                yield
                open_ledger.ended_well("")
            finally:
                open_ledger.delete_resources()
        for leftover in open_ledger.leftovers():
            entry = leftover.entry
            raise PacenoteError(
                f"The {entry.kind} {entry.name or entry.id} was left behind. {leftover.reason}"
            )
