"""Where batches of rows live and run: in this process, or on Spark."""

from contextlib import AbstractContextManager
from importlib.util import find_spec

from evalframe._engines.budget import budget_for
from evalframe._engines.local import LocalEngine
from evalframe._errors import EnvironmentFailure, require_extra
from evalframe._source import Engine


def open_engine(name: str | None, memory_limit: str | int | None) -> AbstractContextManager[Engine]:
    if name != "spark":
        return LocalEngine(budget_for(memory_limit))
    require_spark()
    from evalframe._engines.spark import open_spark

    return open_spark(memory_limit)


def require_spark() -> None:
    require_extra("pyspark", "spark")
    if find_spec("pyspark.core") is None:
        raise EnvironmentFailure(
            "This needs the whole of PySpark 4 or later. The one installed is older, or is "
            "pyspark-client, which has only Spark Connect and so no RDDs. Uninstall it, and "
            "install evalframe with its 'spark' extra."
        )
