"""Optional groups of services, which start and stop while the rest of the lab runs."""

import importlib
import pkgutil
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import config, database, groups, process, seed, services
from .layout import DATA, RUN, LabError


def nothing() -> None:
    pass


def folder(name: str) -> Path:
    """Where a group keeps its files. It exists before `setup`, and `lab reset` removes it."""
    return DATA / "groups" / name


@dataclass(frozen=True)
class Group:
    """What a module of `groups/` calls GROUP. The module has the group's name."""

    name: str
    # Each stage needs those before it. A service's port goes into layout.PORTS.
    stages: list[list[services.Service]]
    # The settings of each project, over config.common(). Each gets a database of its name.
    projects: Mapping[str, Callable[[], config.Sections]] = field(default_factory=dict)
    # Name, service type and path. They are in the catalog only while the group is up.
    catalog: Sequence[tuple[str, str, str]] = ()
    # For plugins in ../runtime, as in {"magnum.drivers": {"lab": "lab_magnum:Driver"}}.
    entry_points: config.Sections = field(default_factory=dict)
    setup: Callable[[], None] = nothing  # once, before the first start: schemas and keys
    seed: Callable[[], None] = nothing  # once, after the first start: the group's own resources
    # After each start. It may be repeated. Make a first request here: see seed.load_policies.
    on_up: Callable[[], None] = nothing
    on_down: Callable[[], None] = nothing  # before each stop: undo what on_up did to the base lab

    @property
    def members(self) -> list[services.Service]:
        return [service for stage in self.stages for service in stage]

    @property
    def is_up(self) -> bool:
        return (folder(self.name) / "up").exists()

    @property
    def ended_with_the_lab(self) -> bool:
        return not (RUN / f"group-{self.name}").exists()  # RUN is emptied when the lab starts

    def start(self) -> None:
        seeded = folder(self.name) / "seeded"
        if not seeded.exists():
            self.discard()
            folder(self.name).mkdir(parents=True)
        config.write_runtime()
        config.write_entry_points(self.name, self.entry_points)
        for project, settings in self.projects.items():
            config.write_project(project, settings(), {})
        if not seeded.exists():
            database.create(list(self.projects))
            self.setup()
        (folder(self.name) / "up").touch()
        (RUN / f"group-{self.name}").touch()
        services.start(self.stages)
        seed.publish(self.catalog)
        if not seeded.exists():
            self.seed()
            seeded.touch()
        self.on_up()

    def stop(self) -> None:
        if self.is_up:
            seed.withdraw(self.catalog)
            self.on_down()
        process.stop([service.name for service in self.members], grace=1)
        (folder(self.name) / "up").unlink(missing_ok=True)

    def discard(self) -> None:
        """Forget the group's data, so that its next start is a first one."""
        process.stop([service.name for service in self.members], grace=0)
        shutil.rmtree(folder(self.name), ignore_errors=True)


def every() -> list[Group]:
    modules = pkgutil.iter_modules(groups.__path__, f"{groups.__name__}.")
    return [importlib.import_module(module.name).GROUP for module in modules]


def named(names: Sequence[str]) -> list[Group]:
    known = {group.name: group for group in every()}
    if unknown := set(names) - set(known):
        raise LabError(f"there is no group {min(unknown)}: the groups are {', '.join(known)}")
    return [known[name] for name in names]
