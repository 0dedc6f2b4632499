"""Values that are finished in each iteration."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from pacenote.errors import ResourceError
from pacenote.scenario import Scenario


class DeferredResource:
    """A value that depends on the iteration. It goes to the workers, so it holds plain data."""

    SHARED: ClassVar[bool] = False
    """A promise that ``resolve`` changes nothing, and returns immutable or fresh values.

    Iterations then share this object, and nothing is copied for them.
    """
    masked_as: tuple[str, ...] | None = None
    """Set if its values may be or hold secrets: the keys that they count as standing under.

    ``("password",)`` masks each value, and ``()`` what a value's own keys show to be secret.
    """

    def resolve(self, scenario: Scenario) -> Any:
        """The value for one iteration. It is called inside the timed span, so keep it cheap."""
        raise NotImplementedError

    def possible_values(self) -> Iterable[Any] | None:
        """What ``resolve`` may return, if that is known, to be checked before the load.

        Give all values, or else some that stand for the rest, such as the ends of a range.
        """
        return None


class ByProject(DeferredResource):
    """One value for each project, by the project's id."""

    def __init__(self, by_project: Mapping[str, Any]) -> None:
        self.by_project = dict(by_project)

    def __repr__(self) -> str:
        return f"<a value for each of {len(self.by_project)} projects>"

    def resolve(self, scenario: Scenario) -> Any:
        # Read past the iteration's isolation, which would copy the project to hand over its id.
        context = scenario.context
        project_id = dict.get(context, "project", {}).get("id")
        if project_id is None and (project_id := context.get("user", {}).get("tenant_id")) is None:
            raise ResourceError(
                "This value differs by project, but the iteration has no project.",
                hint="A context must store 'users' and 'tenants'.",
            )
        return self.for_project(project_id)

    def for_project(self, project_id: str) -> Any:
        try:
            return self.by_project[project_id]
        except KeyError:
            raise ResourceError(f"Nothing was resolved for the project {project_id}.") from None

    def possible_values(self) -> Iterable[Any]:
        return self.by_project.values()


class IdByProject(ByProject):
    SHARED = True


def for_project(value: Any, project_id: str) -> Any:
    """A copy of ``value`` in which each ``ByProject``, at any depth, is one project's value."""
    if isinstance(value, ByProject):
        return value.for_project(project_id)
    if isinstance(value, dict):
        return {key: for_project(item, project_id) for key, item in value.items()}
    if isinstance(value, list) or type(value) is tuple:
        return [for_project(item, project_id) for item in value]
    return value
