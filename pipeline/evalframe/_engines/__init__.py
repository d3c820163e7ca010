"""Where batches of rows live and run: in this process, or on Spark."""

from contextlib import AbstractContextManager

from evalframe._engines.budget import budget_for
from evalframe._engines.local import LocalEngine
from evalframe._source import Engine


def open_engine(name: str | None, memory_limit: str | int | None) -> AbstractContextManager[Engine]:
    return LocalEngine(budget_for(memory_limit))
