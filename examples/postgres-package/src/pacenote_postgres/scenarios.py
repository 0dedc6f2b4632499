"""What one iteration does."""

from typing import Annotated, Any

import asyncpg

from pacenote import atomic, scenario, types


@scenario.configure(name="Postgres.query")
class Query(scenario.Scenario):
    async def run(
        self,
        pool: Annotated[asyncpg.Pool, types.Convert("postgres_pool")],
        sql: str,
        parameters: list[Any] | None = None,
    ) -> None:
        """Run one statement and fetch its rows.

        :param pool: the database
        :param sql: the statement, with $1, $2 and so on for its parameters
        :param parameters: their values, which are sent apart from the statement
        """
        # The action leaves out the wait for a free connection, and its reset afterwards.
        async with pool.acquire() as connection:
            with atomic.ActionTimer(self, "postgres.query"):
                await connection.fetch(sql, *(parameters or []))
