"""From a DSN, as a task writes it, to a pool of connections in each worker."""

import os
from typing import Annotated, Any, NotRequired, TypedDict

import asyncpg

from pacenote import types
from pacenote.errors import ResourceError
from pacenote.typeutils import Field


class PoolSpec(TypedDict):
    """The connections of one worker.

    :param dsn: the database, as in postgresql://user:password@host/name
    :param size: how many connections each worker keeps; 10 by default
    """

    dsn: str
    size: NotRequired[Annotated[int, Field(ge=1)]]


class WorkerPool(types.PerWorker):
    """The plain data that is sent to each worker, which opens its own pool from it."""

    def __init__(self, dsn: str, size: int) -> None:
        self.dsn, self.size = dsn, size

    # There is no close() here, since by default Pacenote awaits that of the pool.
    async def open(self) -> asyncpg.Pool:
        try:
            # All connections are made now and never expire, so no iteration pays for a login.
            return await asyncpg.create_pool(
                self.dsn,
                min_size=self.size,
                max_size=self.size,
                max_inactive_connection_lifetime=0,
                server_settings={"application_name": f"pacenote-{os.getpid()}"},
            )
        except (OSError, asyncpg.PostgresError) as error:
            raise ResourceError(
                f"Cannot connect to PostgreSQL: {error}",
                hint=f"Check the DSN, and that the server takes {self.size} connections "
                "from each worker.",
            ) from error


@types.configure(name="postgres_pool")
class PostgresPool(types.ResourceType):
    """Give each worker an asyncpg pool."""

    def pre_process(
        self, *, resource_spec: PoolSpec, config: types.ConvertConfig, output_type: Any
    ) -> WorkerPool:
        return WorkerPool(resource_spec["dsn"], resource_spec.get("size", 10))
