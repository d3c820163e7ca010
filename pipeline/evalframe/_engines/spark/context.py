"""Finds or starts Spark, and puts its failures in plain words."""

import os
import re
import shutil
import sys
import threading
import warnings
from collections.abc import Iterator, MutableMapping
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.sql import is_remote

from evalframe._engines.budget import budget_for
from evalframe._engines.spark.batches import SparkEngine
from evalframe._errors import EnvironmentFailure, InputError
from evalframe._interface import option
from evalframe._notices import progress

DEFAULT_LIMIT = "1GB"
RESULT_BYTES_A_BATCH_ROW = 700
# Spark cannot pass on an item of 2 GB.
MOST_BATCH_ROWS = 5_000_000


def no_connect() -> InputError:
    return InputError(
        f"{option('engine', 'spark')} cannot use Spark Connect, which has no RDDs. Run in a "
        "classic session, such as spark-submit starts."
    )


_INSTALL_JAVA = (
    "Install Java 17 or later (on Debian or Ubuntu: apt install default-jre-headless), "
    "or point JAVA_HOME at it."
)
_LONGEST_CAUSE = 500
_STDOUT, _STDERR = 1, 2
# Two threads that each save and restore a setting of the process can leave it changed.
_PROCESS_SETTINGS = threading.RLock()


@contextmanager
def open_spark(memory_limit: str | int | None) -> Iterator[SparkEngine]:
    """`memory_limit` is for each Python process: the driver's, and each running task's."""
    result_bytes = budget_for(DEFAULT_LIMIT if memory_limit is None else memory_limit).result_bytes
    batch_rows = min(MOST_BATCH_ROWS, result_bytes // RESULT_BYTES_A_BATCH_ROW)
    if is_remote():
        raise no_connect()
    with _plain_failures(), ExitStack() as stack:
        # An active session may belong to another thread, but its context is the process's own.
        context = SparkContext._active_spark_context or stack.enter_context(_start())
        # Otherwise Polars would start a thread for each of the machine's cores in every task.
        threads = context.getConf().get("spark.task.cpus", "1")
        stack.enter_context(_defaulting(context.environment, "POLARS_MAX_THREADS", threads))
        _check_executors(context)
        yield stack.enter_context(closing(SparkEngine(context, batch_rows, result_bytes)))


@contextmanager
def ignoring_pandas() -> Iterator[None]:
    """PySpark warns of pandas' version, though none of our rows passes through it."""
    with _PROCESS_SETTINGS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*pandas")
        yield


def _start() -> SparkContext:
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    home = os.environ.get("JAVA_HOME")
    if not is_submitted and not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        place = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise EnvironmentFailure(f"Spark needs Java, and there is none {place}. {_INSTALL_JAVA}")
    progress("Starting Spark")
    with (
        _PROCESS_SETTINGS,
        _defaulting(os.environ, "PYSPARK_PYTHON", sys.executable),
        _output_to_stderr(),
        ignoring_pandas(),
    ):
        try:
            SparkContext._ensure_initialized()  # Only then does SparkConf hold the user's settings.
        except PySparkRuntimeError as error:
            raise EnvironmentFailure(
                "Spark could not start; its own message is above. Correct its settings, or if "
                f"Java is too old: {_INSTALL_JAVA}"
            ) from error
        settings = SparkConf().set("spark.ui.showConsoleProgress", "false")
        if settings.get("spark.app.name", "pyspark-shell") == "pyspark-shell":
            settings.setAppName("evalframe")
        return SparkContext(conf=settings)


def _check_executors(context: SparkContext) -> None:
    def versions(_: object) -> str:  # Nested, so executors can run it without evalframe.
        try:
            found = [import_module(name) for name in ("evalframe", "polars")]
        except ImportError as error:
            return f"no {error.name}"
        return " and ".join(f"{module.__name__} {module.__version__}" for module in found)

    [theirs] = context.parallelize([None], 1).map(versions).collect()
    if theirs != versions(None):
        raise EnvironmentFailure(
            f"The driver has {versions(None)}, but Spark's executors have {theirs}. Install the "
            f"same in their Python ({context.pythonExec}), or name another in PYSPARK_PYTHON."
        )


@contextmanager
def _plain_failures() -> Iterator[None]:
    try:
        yield
    except (Py4JError, PySparkException) as error:
        raise EnvironmentFailure(f"Spark failed: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    """The exception that ends a task's Python traceback, or else the first line from Java."""
    said = str(getattr(error, "java_exception", error)).strip()
    last = re.findall(r"^Traceback .*\n(?: .*\n)+(?:evalframe\S+ )?(.+)", said, re.MULTILINE)
    return (last[-1] if last else said.partition("\n")[0])[:_LONGEST_CAUSE]


@contextmanager
def _defaulting(settings: MutableMapping[str, str], name: str, value: str) -> Iterator[None]:
    is_set = name in settings
    settings.setdefault(name, value)
    try:
        yield
    finally:
        if not is_set:
            settings.pop(name, None)


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Java inherits this redirection, so its output never mixes with the results on stdout."""
    sys.stdout.flush()
    own = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        yield
    finally:
        os.dup2(own, _STDOUT)
        os.close(own)
