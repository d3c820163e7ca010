"""Where batches of rows live and run: in this process, or on Spark."""

from contextlib import AbstractContextManager

from evalframe._engines.budget import budget_for
from evalframe._engines.local import LocalEngine
from evalframe._errors import require_extra
from evalframe._source import Engine


def open_engine(name: str | None, memory_limit: str | int | None) -> AbstractContextManager[Engine]:
    if name != "spark":
        return LocalEngine(budget_for(memory_limit))
    require_extra("pyspark", "spark")
    from evalframe._engines.spark import open_spark

    return open_spark(memory_limit)
