"""Stored runs: writing them as they go, and reading them back."""

import fcntl
import functools
import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec.structs import replace

from pacenote._core.records.plain import encodable
from pacenote._core.records.results import (
    LIVE_STATUSES,
    Criterion,
    Status,
    TaskResult,
    WorkloadResult,
    counted_steps,
)
from pacenote._core.records.stories import Story, of_entry
from pacenote._core.store.database import CREATED_AT, Database, locked
from pacenote._core.store.encoding import UNREADABLE, decode, encode, encode_batch
from pacenote._core.store.ledger import StoredLedger
from pacenote._core.store.location import location
from pacenote._core.store.stories import StoredStories
from pacenote.errors import NotFound, PacenoteError, StoreError

if TYPE_CHECKING:
    from pacenote._core.samples import Batch, Samples
    from pacenote._core.samples.packing import Packed

LOG = logging.getLogger(__name__)

_WORKLOAD_ID = "(SELECT id FROM workloads WHERE uuid = ?)"
_MENTIONS = "instr(record, ?)"
"""Rules out most tasks that lack a tag, many times faster than reading their JSON."""
_SUGGESTED_FROM = 1000


class UnreadableTask(StoreError):
    """One task's records cannot be read."""

    def __init__(self, uuid: str, reason: object) -> None:
        super().__init__(
            f"The results of task {uuid} cannot be read: {reason}.",
            hint="No other task is affected. 'task cleanup' and 'task delete' still work on it.",
        )


class Store:
    """The results and the ledger of every run under one home folder."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        where = location(home)
        self.home, self._locks = where.folder, where.folder / "running"
        self.database = Database(where)
        self.ledger = StoredLedger(self.database)
        self.stories = StoredStories(self.database)

    def close(self) -> None:
        self.ledger.drop_private_data(self.is_live)
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def tasks(self, *, since: float | None = None, tags: Collection[str] = ()) -> list[TaskResult]:
        return list(self.each_task(since=since, tags=tags))

    def each_task(
        self, *, since: float | None = None, tags: Collection[str] = ()
    ) -> Iterator[TaskResult]:
        """In the order of storing. Of one that is ``unreadable``, only the id is known.

        :param since: only those that started then or later, in seconds since the epoch
        :param tags: only those that have one of these
        """
        conditions: list[str] = []
        values: list[Any] = list(map(_quoted, tags))
        if tags:
            conditions.append(f"({' OR '.join([_MENTIONS] * len(tags))})")
        if since is not None:
            conditions.append(f"rowid IN (SELECT rowid FROM tasks WHERE {CREATED_AT} >= ?)")
            values.append(since)
        for task in self._select(" AND ".join(conditions) or "1", *values):
            if task.unreadable:
                LOG.warning("%s", UnreadableTask(task.uuid, task.unreadable))
            if not tags or any(tag in task.tags for tag in tags):
                yield task

    def matching(
        self, tags: Collection[str], env_uuid: str | None, since: float | None = None
    ) -> Iterator[TaskResult]:
        """Those that can be read, have all of ``tags``, and ran on that env if one is given."""
        wanted = set(tags)
        return (
            task
            for task in self.each_task(since=since, tags=wanted)
            if wanted.issubset(task.tags) and env_uuid in (None, task.env_uuid)
            if not task.unreadable
        )

    def latest(self) -> TaskResult | None:
        """The last to be stored."""
        return next(self._select("rowid = (SELECT max(rowid) FROM tasks)"), None)

    def newest(
        self, *, tag: str | None = None, env: str | None = None, with_targets: bool = False
    ) -> TaskResult | None:
        """The last to start of those with that tag, on the env with that id or name."""
        texts = [_quoted(each) for each in (tag, env) if each is not None]
        texts += [b'"targets":{"'] if with_targets else []
        condition = " AND ".join([_MENTIONS] * len(texts)) or "1"
        sql = f"SELECT uuid FROM tasks WHERE {condition} ORDER BY {CREATED_AT} DESC, rowid DESC"
        with self.database.rows(sql, *texts) as rows:
            for (uuid,) in rows:
                task = self.task(uuid)
                if tag in (None, *task.tags) and env in (None, task.env_uuid, task.env_name):
                    return task
        return None

    def recent_tags(self) -> set[str]:
        recent = self._select("rowid > (SELECT max(rowid) FROM tasks) - ?", _SUGGESTED_FROM)
        return {tag for task in recent for tag in task.tags}

    def task(self, uuid: str) -> TaskResult:
        """The task with that id, or the only one whose id begins so. It may be ``unreadable``."""
        prefix = uuid.strip().lower()
        rows = self.database.query(
            "SELECT uuid, status, record FROM tasks WHERE uuid >= ? AND uuid < ? LIMIT 2",
            prefix,
            prefix + "~" if prefix else "",
        )
        if len(rows) != 1:
            found = "more than one task" if rows else "no task"
            raise NotFound(f"The id {uuid!r} matches {found}.", hint="'task list' shows them all.")
        return self._task(*rows[0])

    def run(self, uuid: str) -> "Run":
        """The results of the task that ``task`` finds."""
        task = self.task(uuid)
        if task.unreadable:
            raise UnreadableTask(task.uuid, task.unreadable)
        return Run(self, task)

    def samples(self, workload: str, steps: Collection[int] | None = None) -> "Samples":
        """A workload's iterations as stored at this moment: all, or those of some steps."""
        from pacenote._core.samples import Batch, Samples
        from pacenote._core.samples.packing import Packed

        listed = self.database.query(
            f"SELECT id, step, count FROM batches WHERE workload = {_WORKLOAD_ID} ORDER BY id",
            workload,
        )
        counts = {id_: count for id_, step, count in listed if steps is None or step in steps}

        @functools.cache
        def traceback_of(number: int) -> str:
            sql = f"SELECT text FROM tracebacks WHERE workload = {_WORKLOAD_ID} AND number = ?"
            return str(self.database.query(sql, workload, number)[0][0])

        def read() -> Iterator["Batch"]:
            for id_ in counts:
                for (data,) in self.database.query("SELECT data FROM batches WHERE id = ?", id_):
                    try:
                        packed = msgspec.msgpack.decode(data, type=Packed)
                    except UNREADABLE as error:
                        sql = "SELECT task FROM workloads WHERE uuid = ?"
                        task = self.database.query(sql, workload)[0][0]
                        raise UnreadableTask(task, error) from error
                    yield Batch(packed, traceback_of)

        return Samples(read, sum(counts.values()))

    def add_task(self, task: TaskResult, workloads: Iterable[WorkloadResult]) -> None:
        self.database.upgrade()
        self.database.reserve.fill()
        add_workload = "INSERT INTO workloads (uuid, task, record) VALUES (?, ?, ?)"
        self.database.write(
            ("INSERT INTO tasks VALUES (?, ?, ?)", (task.uuid, task.status, encode(task))),
            *((add_workload, (each.uuid, task.uuid, encode(each))) for each in workloads),
        )

    def save_task(self, task: TaskResult) -> None:
        sql = "UPDATE tasks SET status = ?, record = ? WHERE uuid = ?"
        self.database.write((sql, (task.status, encode(task), task.uuid)), durable=True)

    def save_workload(self, workload: WorkloadResult) -> None:
        sql = "UPDATE workloads SET record = ? WHERE uuid = ?"
        self.database.write((sql, (encode(workload), workload.uuid)))

    def add_batch(
        self, workload: str, batch: "Packed", tracebacks: Iterable[tuple[int, str]]
    ) -> None:
        """Store a batch, with the numbered tracebacks that it is the first to use."""
        add_batch = f"INSERT INTO batches VALUES (NULL, {_WORKLOAD_ID}, ?, ?, ?)"
        add_traceback = f"INSERT OR IGNORE INTO tracebacks VALUES ({_WORKLOAD_ID}, ?, ?)"
        self.database.write(
            (add_batch, (workload, batch.step, batch.count, encode_batch(batch))),
            *((add_traceback, (workload, n, encodable(text))) for n, text in tracebacks),
        )

    def status(self, uuid: str) -> Status | None:
        """The status as written, which a crash leaves unchanged."""
        rows = self.database.query("SELECT status FROM tasks WHERE uuid = ?", uuid)
        return rows[0][0] if rows else None

    def request_abort(self, uuid: str, *, soft: bool = False) -> None:
        """Ask a live task to stop: at once, or if ``soft`` after the workloads under way."""
        status = "soft_aborting" if soft else "aborting"
        sql = (
            "UPDATE tasks SET status = ? WHERE uuid = ? AND status IN ('running', 'soft_aborting')"
        )
        self.database.write((sql, (status, uuid)))

    def _require_ended(self, uuid: str) -> None:
        if self.is_live(uuid):
            raise PacenoteError(f"Task {uuid} is running.", hint="Abort it first.")
        if left := len(self.ledger.of_task(uuid)):
            raise PacenoteError(
                f"Task {uuid} has {left} resources left in its ledger.",
                hint=f"Run 'task cleanup {uuid}' first, with --forget to give up on them.",
            )

    def delete(self, uuid: str) -> None:
        self._require_ended(uuid)
        self.delete_ended([uuid])

    def delete_ended(self, uuids: Sequence[str]) -> None:
        """Delete tasks that are known to have ended, and to have empty ledgers."""
        self.database.remove_each("DELETE FROM tasks WHERE uuid = ?", uuids)
        for uuid in {path.name for path in self._locks.glob("*")} & set(uuids):
            self._lock_file(uuid).unlink(missing_ok=True)  # a crash left it

    def clear(self) -> None:
        """Delete every task, or none if one is running or has entries in its ledger."""
        unfinished = self.ledger.counts()
        for (uuid,) in self.database.query("SELECT uuid FROM tasks"):
            if uuid in unfinished or self.is_live(uuid):
                self._require_ended(uuid)
        self.database.remove(("DELETE FROM tasks", ()))
        self.database.shrink()

    @contextmanager
    def running(self, uuid: str) -> Iterator[None]:
        """Show other processes that the task's coordinator is alive."""
        path = self._lock_file(uuid)
        with ExitStack() as stack:
            stack.callback(self.ledger.drop_private_data, self.is_live)
            with self.database.errors():
                path.parent.mkdir(mode=0o700, exist_ok=True)
                stack.enter_context(locked(path))
            stack.callback(path.unlink, missing_ok=True)
            yield

    def is_live(self, uuid: str) -> bool:
        path = self._lock_file(uuid)
        if not path.exists():
            return False
        try:
            with locked(path, fcntl.LOCK_SH | fcntl.LOCK_NB):
                return False
        except BlockingIOError:
            return True

    def _lock_file(self, uuid: str) -> Path:
        return self._locks / uuid

    def _select(self, condition: str, *values: Any) -> Iterator[TaskResult]:
        sql = f"SELECT uuid, status, record FROM tasks WHERE {condition} ORDER BY rowid"
        # All rows are fetched first, so that ``_task`` sees what has been written since.
        return (self._task(*row) for row in self.database.query(sql, *values))

    def _task(self, uuid: str, status: Status, record: bytes) -> TaskResult:
        ended = status in LIVE_STATUSES and not self.is_live(uuid)
        # It may have ended properly since its row was read.
        if ended and (rows := self.database.query("SELECT record FROM tasks WHERE uuid = ?", uuid)):
            record = rows[0][0]
        try:
            task = decode(record, TaskResult)
        except UNREADABLE as error:
            task = TaskResult(uuid=uuid, unreadable=str(error))
        if ended:
            status = "crashed" if task.status in LIVE_STATUSES else task.status
        return replace(task, status=status)


def _quoted(tag: str) -> bytes:
    return msgspec.json.encode(encodable(tag))


class Run:
    """One task's results, whether it has finished, crashed or is still running."""

    def __init__(self, store: Store, task: TaskResult) -> None:
        self.store = store
        self.task = task

    def close(self) -> None:
        """Release the store's connection, which the runs from one call share."""
        self.store.close()

    @property
    def uuid(self) -> str:
        return self.task.uuid

    @property
    def passed(self) -> bool:
        return self.task.passed

    @functools.cached_property
    def workloads(self) -> list[WorkloadResult]:
        """In the task's order. Each has a summary."""
        return self.read_workloads()

    def read_workloads(self) -> list[WorkloadResult]:
        """``workloads`` as they are stored now, without keeping them in memory."""
        sql = "SELECT record FROM workloads WHERE task = ? ORDER BY id"
        rows = self.store.database.query(sql, self.uuid)
        try:
            results = [decode(row[0], WorkloadResult) for row in rows]
        except UNREADABLE as error:
            raise UnreadableTask(self.uuid, error) from error
        return [self._completed(result) for result in results]

    def samples(self, workload: WorkloadResult | int = 0, *, everything: bool = False) -> "Samples":
        """The iterations that a workload's statistics cover.

        :param workload: one of ``workloads``, or its position there, or one of its ``entries``
        :param everything: include the warm-up, and every step of a search
        """
        result = self.workloads[workload] if isinstance(workload, int) else workload
        counted = counted_steps(result.steps)
        samples = self.store.samples(result.uuid, None if everything else counted)
        return samples.of_entries([result.entry]) if result.entry else samples

    def stories(self, workload: WorkloadResult | int = 0) -> list[Story]:
        """Those of its slowest iterations, the slowest first, and then a sample of the failed."""
        result = self.workloads[workload] if isinstance(workload, int) else workload
        return of_entry(self.store.stories.of(result.uuid), result.entry)

    def _completed(self, result: WorkloadResult) -> WorkloadResult:
        changes: dict[str, Any] = {}
        if result.summary is None:
            from pacenote._core.samples import summarized

            result = summarized(result, self.samples(result))
        if self.task.status not in LIVE_STATUSES and result.status in LIVE_STATUSES:
            if result.status == "init":
                name, detail = "not_run", f"The task {self.task.status} before this workload."
            else:
                name, detail = "something_went_wrong", "The run crashed during this workload."
                changes["status"] = "crashed"
            failed = Criterion(name=name, success=False, detail=detail)
            changes["criteria"] = (*result.criteria, failed)
        return replace(result, **changes)
