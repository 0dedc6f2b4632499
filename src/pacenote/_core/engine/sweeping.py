"""Finds and deletes what tasks have left behind, from their platforms alone."""

import contextlib
import functools
import math
import re
import time
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from pacenote._core import calling, masking
from pacenote._core.engine import recovery
from pacenote._core.engine.control import Control
from pacenote._core.engine.environment import choose_env, platform_of
from pacenote._core.engine.observer import Observer
from pacenote._core.engine.open_ledger import OpenLedger
from pacenote._core.engine.presence import is_announced
from pacenote._core.records.ages import Age, seconds_of
from pacenote._core.records.cleanup import Sweep, SweptTask
from pacenote._core.records.env import Env
from pacenote._core.records.fitting import fitted
from pacenote._core.records.ledger import Entry, Leftover
from pacenote._core.store import Envs, Store
from pacenote._core.store.ledger import StoredLedger
from pacenote._core.store.naming import tagged
from pacenote._core.store.redaction import masked_entry
from pacenote.errors import PacenoteError, describe
from pacenote.ledger import ResourceKind
from pacenote.platform import Found, Platform

_TASK = re.compile(r"[0-9a-f]{8}[0-9a-f-]{0,28}")


def sweep(
    store: Store,
    env: Env,
    *,
    task: str | None,
    older_than: Age | None,
    delete: bool,
    observer: Observer,
) -> Sweep:
    start = None if task is None else _start_of_id(store, env, task)
    newest = math.inf if older_than is None else time.time() - seconds_of(older_than)
    if delete and task is None and older_than is None:
        raise PacenoteError(
            "A sweep of every task would also delete what runs on other machines are using.",
            hint="Name a task, or an age that is longer than any run takes.",
        )
    platforms = _platforms(env)
    by_task, unsearched = _search(env, platforms)
    chosen = [uuid for uuid in by_task if uuid.startswith(start or "")]
    if start and len(chosen) > 1:
        raise PacenoteError(f"{start} begins {' and '.join(chosen)}.", hint="Give the whole id.")

    def handle(uuid: str) -> SweptTask:
        entries = by_task[uuid]
        last = max(entry.created_at for entry in entries)
        running = store.is_live(uuid) or is_announced(uuid)
        spared = "running" if running else "recent" if last > newest else ""
        leftovers = [Leftover(masked_entry(entry), "") for entry in entries]
        if delete and not spared:
            leftovers = _delete(store, env, platforms, entries, observer)
        left = {(each.entry.kind, each.entry.id) for each in leftovers}
        shown = map(masked_entry, entries)
        return SweptTask(
            uuid=uuid,
            last_created_at=last,
            spared=spared,
            deleted=tuple(entry for entry in shown if (entry.kind, entry.id) not in left),
            leftovers=tuple(leftovers),
        )

    tasks = sorted(map(handle, chosen), key=lambda each: each.last_created_at)
    return Sweep(tasks=tuple(tasks), unsearched=tuple(unsearched))


def _start_of_id(store: Store, env: Env, task: str) -> str:
    if found := tagged(store, task, env=env.uuid, strict=True):
        return found.imported_from or found.uuid
    if not _TASK.fullmatch(start := task.strip().lower()):
        raise PacenoteError(
            f"{task!r} is not a task's id, nor a stored task's tag.",
            hint="Give at least the id's first eight characters.",
        )
    return start


def env_to_sweep(
    store: Store, given: str | Mapping[str, Any] | None, undo: contextlib.ExitStack
) -> Env:
    able = {cls.get_platform() for cls in Platform.get_all() if _can_find(cls)}
    return choose_env(Envs(store.home), given, able, undo)


def _can_find(cls: type[Platform]) -> bool:
    return cls.find_leftovers is not Platform.find_leftovers


def _platforms(env: Env) -> list[str]:
    """The names of those that can be swept."""
    names = [name for name, each in env.platforms.items() if _can_find(Platform.get(each.plugin))]
    if not names:
        raise PacenoteError(
            f"The env {env.name!r} has no platform that can be swept."
            if env.name
            else "There is no current env, and no platform's variables are set.",
            hint="For OpenStack, set OS_CLOUD, source an openrc file, or name an env.",
        )
    return names


def _search(env: Env, platforms: list[str]) -> tuple[dict[str, list[Entry]], list[str]]:
    found: list[Entry | Exception] = []

    def ask(name: str) -> None:
        for each in calling.iterate(platform_of(env, name).find_leftovers()):
            if isinstance(each, Found):
                kind = ResourceKind.get(each.kind, allow_hidden=True, prefer=[name])
                more = {"key": str(len(found)), "confirmed": True, "platform": kind.get_platform()}
                each = fitted(msgspec.structs.asdict(each) | more, Entry)
            found.append(each)

    for name in platforms:
        try:
            calling.call(ask, name, deadline=calling.LENGTHY)
        except Exception as error:
            found.append(error)
    by_task: dict[str, list[Entry]] = {}
    unsearched = []
    for each in found:
        if isinstance(each, Entry):
            by_task.setdefault(each.task, []).append(each)
        elif isinstance(each, Exception):
            unsearched.append(masking.mask(describe(each)))
        else:
            raise PacenoteError(f"find_leftovers() gave a {type(each).__name__}, not a Found.")
    return by_task, unsearched


def _delete(
    store: Store, env: Env, platforms: list[str], entries: list[Entry], observer: Observer
) -> list[Leftover]:
    uuid = entries[0].task
    if store.ledger.of_task(uuid):
        # Its ledger knows more than the platform can, and needs users that the sweep would delete.
        cleanup = recovery.clean_up(store, store.task(uuid), env=env, observer=observer)
        by_task, unsearched = _search(env, platforms)
        entries = entries if unsearched else by_task.get(uuid, [])
        if cleanup.leftovers:
            left = {(each.entry.kind, each.entry.id) for each in cleanup.leftovers}
            others = (each for each in entries if (each.kind, each.id) not in left)
            reason = "It waits for what the task's ledger has left."
            return [*cleanup.leftovers, *(Leftover(masked_entry(each), reason) for each in others)]
    progress = functools.partial(observer.phase, uuid)
    open_ledger = OpenLedger(_MemoryLedger(entries), env.as_context(), Control(), progress, entries)
    # Twice, since the order of creation is lost: one may have been blocked by a later one.
    open_ledger.delete_resources()
    open_ledger.delete_resources()
    return open_ledger.leftovers()


class _MemoryLedger(StoredLedger):
    """It need not outlast a crash, since the next sweep finds the same resources again."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._open = {entry.key: entry for entry in entries}

    def write(self, entry: Entry, *, durable: bool) -> None:
        self._open[entry.key] = entry

    def erase(self, key: str) -> None:
        self._open.pop(key, None)

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self._open.copy().values() if entry.kind == kind]

    def exclusive(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()
