"""From an input and options to the output tables: read, check, encode, accumulate, finish."""

from evalframe._dataset.exclusions import NoRows
from evalframe._dataset.windows import Periods
from evalframe._evaluation.checks import check_options
from evalframe._evaluation.pipeline import OWNED_TABLES, Evaluation, evaluate_source

__all__ = ["OWNED_TABLES", "Evaluation", "NoRows", "Periods", "check_options", "evaluate_source"]
