"""The Spark engine. Importing it needs PySpark."""

from evalframe._engines.spark.batches import SparkBatches, SparkEngine
from evalframe._engines.spark.context import open_spark

__all__ = ["SparkBatches", "SparkEngine", "open_spark"]
