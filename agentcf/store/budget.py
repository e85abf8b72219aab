"""A budget that is kept in the store, and so holds for many processes."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, case, select, update

from agentcf.budget import Budget, BudgetSpent
from agentcf.store.database import Database
from agentcf.store.errors import StoreError
from agentcf.store.records import BudgetEntry
from agentcf.store.schema import budgets


@dataclass(frozen=True)
class SharedBudget(Budget):
    """Whole units of the caller's choice: tokens, runs, cents.

    What a killed process had reserved stays reserved, since it may have been spent.
    """

    _database: Database = field(repr=False)
    name: str

    def reserve(self, amount: int) -> None:
        self._check(amount)
        # The test and the change are one statement, so no two processes can both take the last units.
        fits = budgets.c.spent + budgets.c.reserved + amount <= budgets.c.allowed
        take = update(budgets).where(budgets.c.name == self.name, fits).values(reserved=budgets.c.reserved + amount)
        with self._database.writing() as connection:
            if not connection.execute(take).rowcount:
                entry = self._entry(connection)
                raise BudgetSpent(
                    f"The budget `{self.name}` cannot cover {amount:,} more: of its {entry.allowed:,}, "
                    f"{entry.spent:,} are spent and {entry.reserved:,} reserved. Raise its limit to go on."
                )

    def settle(self, reserved: int, used: int) -> None:
        self._check(reserved)
        self._check(used)
        held = case((budgets.c.reserved > reserved, budgets.c.reserved - reserved), else_=0)
        with self._database.writing() as connection:
            connection.execute(
                update(budgets).where(budgets.c.name == self.name).values(reserved=held, spent=budgets.c.spent + used)
            )

    @property
    def spent(self) -> int:
        with self._database.reading() as connection:
            return self._entry(connection).spent

    @property
    def left(self) -> int:
        """What is neither spent nor reserved."""
        with self._database.reading() as connection:
            entry = self._entry(connection)
        return max(entry.allowed - entry.spent - entry.reserved, 0)

    def _entry(self, connection: Connection) -> BudgetEntry:
        row = connection.execute(select(budgets).where(budgets.c.name == self.name)).mappings().first()
        if row is None:
            raise StoreError(f"The store {self._database.name} has no budget `{self.name}`. Give it a limit first.")
        return BudgetEntry.model_validate(dict(row))

    def _check(self, amount: int) -> None:
        if not isinstance(amount, int) or not 0 <= amount <= 2**60:
            raise StoreError(
                f"The budget `{self.name}` counts whole units from 0, not {amount!r}. Count money in cents or less."
            )
