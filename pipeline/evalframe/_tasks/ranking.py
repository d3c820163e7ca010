"""Ranking: a model orders each query's items, and the query is the unit."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalframe._dataset import queries
from evalframe._dataset.dataset import CheckedRows, Dataset, Thresholds
from evalframe._dataset.prepare import REASONS, TEST, weighing_something
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._dataset.task import Encoded, Task
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._metrics.query_sums import GRADE, QuerySum, query_sums_in
from evalframe._metrics.ranking import normalised_gain
from evalframe._metrics.selection import Metric, select
from evalframe._notices import progress, warn
from evalframe._options import ColumnOptions
from evalframe._records import record
from evalframe._resampling.hashing import fingerprint
from evalframe._source import Batches, Kind
from evalframe._tasks.columns import refuse_options, usual_columns
from evalframe._tasks.relevant import IS_LABEL, RelevantItems
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.kernels.ranks import find_ranks
from evalframe._totals.views import View, ViewMetrics

_NOTHING_RELEVANT, _NO_WEIGHT = (
    REASONS.index(reason) + 1 for reason in ("no_relevant_item", "missing_weight")
)
# In fewer queries than this, every item may be relevant by chance.
_TELLING_QUERIES = 20
_WHOLE_NDCG = normalised_gain(GRADE, None)


class Ranking(Task):
    name = "ranking"
    own_options = ("query", "score")
    title = "Ranking"
    unit_nouns = ("query", "queries")
    leading_metrics = ("ndcg", "map", "mrr", "recall", "precision")
    segment_metrics = ("ndcg", "ndcg_exp", "map", "mrr")
    score_name = "whole-list ndcg"
    has_label_coverage = False

    @staticmethod
    def is_implied(options: ColumnOptions) -> bool:
        return options.query is not None and not options.value

    @staticmethod
    def columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
        why = f"a ranking orders items by {option('score')}"
        refuse_options(options, ("prediction", "class_score"), why)
        if options.query is None:
            raise InputError(
                f"A ranking needs {option('query')}: the column that names each list, such as a "
                "search or a user."
            )
        if len(options.truth) > 1:
            raise InputError(f"A ranking has one grade, so give {option('truth')} once.")
        found = usual_columns(available, options, Kind.NUMBER, defaults=("score",))
        if not any(column.option == "score" for column in found):
            raise InputError(f"Name the column that orders the items with {option('score')}.")
        return [replace(one, missing=None) for one in found if one.option != "prediction"]

    @staticmethod
    def count(rows: pl.DataFrame, roles: Roles) -> Mapping[str, int]:
        return {"ungraded": rows["truth0"].null_count()} if roles.query else {}

    def __init__(self, roles: Roles, options: ColumnOptions, profile: Profile) -> None:
        metrics = select(options.metrics, self.name, has_scores=True)
        self.options = options
        self.sums = query_sums_in(
            [*(name for one in metrics for name in one.row_columns), *_WHOLE_NDCG.meta.root_names()]
        )
        self.truth_columns = []
        self.output_columns = ["n_retrieved", "n_relevant", *(one.name for one in self.sums)]

    def units(self, rows: CheckedRows) -> Batches:
        progress("Ranking each query's items")
        gathering = queries.Gathering.of(rows, also_shared=rows.roles.of("metrics"))
        if labels := RelevantItems.of(rows, self.options):
            together = labels.beside(rows)
        else:
            together = queries.partitioned(rows, rows.partitions).regroup(queries.PARTITION)
        scope = labels.scope if labels else None
        units = together.spread(_Scoring(gathering, self.sums, scope, rows.keys["model"].values))
        units = units.keep()
        together.release()
        counts = units.reduce(partial(_count, gathering.keys), partial(sum, start=Counter()))
        self._tell(counts, rows)
        return units

    def _tell(self, counts: Counter[tuple[str, str]], rows: CheckedRows) -> None:
        """Tells of queries that were left out or judged unevenly, and counts the former's rows."""
        of_rows, truth = rows.profile.counts, rows.roles.truths[0]
        if empty := counts["empty", ""]:
            what = f"{empty:,} of {counts['all', '']:,} queries have no grade above 0 in {truth!r}"
            if self.options.strict:
                raise InputError(
                    f"{option('strict', True)} allows nothing to be left out, but {what}."
                )
            if not counts["usable", ""] and not rows.periods_only:
                raise InputError(f"No query can be evaluated: {what}.")
            warn(f"{what}, so they are left out.")
            copies = len(rows.roles.column_models)
            of_rows["no_relevant_item"] = counts["empty rows", ""] // copies
            of_rows["used"] = counts["used rows", ""] // copies
        for (kind, model), count in sorted(counts.items()):
            if kind == "lacking":
                warn(
                    f"{model!r} ranks no item for {count:,} of the queries, and scores 0 on those."
                )
        if rows.source.labels is None and of_rows["ungraded"]:
            warn(f"Some items have no grade in {truth!r}. They count as not relevant.")
        if counts["usable", ""] >= _TELLING_QUERIES and not counts["mixed", ""]:
            warn(
                f"Every item in the queries that are judged has a grade above 0 in {truth!r}, and "
                "so is relevant: any order gets the same map, mrr, precision and recall. For "
                "ratings, give the poor ones the grade 0, as in "
                f"{option('derive', 'grade=GREATEST(stars - 3, 0)')}. Otherwise check that "
                f"{option('query')} names a whole list, and that its other items are in the table."
            )
        if uneven := counts["uneven", ""]:
            warn(
                f"For {uneven:,} queries the models list different numbers of relevant items, so "
                "each is judged only against those that it lists. To judge them alike, give all "
                f"the grades as {option('labels')}."
            )

    def encode(self, units: pl.DataFrame, thresholds: Thresholds, model_codes: Array) -> Encoded:
        return units.select(self.output_columns).cast(pl.Float64).to_dict()

    def views(self, metrics: Sequence[Metric]) -> list[ViewMetrics]:
        return [ViewMetrics(View(), [None], metrics)]

    def mistakes(self, dataset: Dataset) -> Mapping[str, pl.Expr]:
        return {"score": _WHOLE_NDCG, "loss": 1 - _WHOLE_NDCG}

    def search_metric(self, dataset: Dataset) -> str:
        return "ndcg@10"


@record
class _Scoring:
    """Turns a batch of whole queries into a row for each unit, with its sums."""

    gathering: queries.Gathering
    sums: Sequence[QuerySum]
    scope: Sequence[str] | None
    """The columns on which labels are matched with units, if the batch holds labels too."""
    models: pl.Series

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        items = batch.filter(~pl.col(IS_LABEL)) if self.scope else batch
        if items.is_empty():
            return
        units, lists = self.gathering(items)
        grades = items["truth0"].cast(pl.Float64).fill_null(0).to_numpy()
        scores = items["score"].cast(pl.Float64).to_numpy()
        of_relevant = lists[grades > 0]
        if self.scope:
            units = self._with_every_model(units)
            owners, best = self._labels_of(units, batch.filter(IS_LABEL))
            _refuse_invented(of_relevant, owners, len(units))
        else:
            owners, best = of_relevant, grades[grades > 0]
        count = len(units)
        columns = {"rows": np.bincount(lists, minlength=count)}
        columns["n_irrelevant"] = columns["rows"] - np.bincount(of_relevant, minlength=count)
        if items["score"].has_nulls():
            is_retrieved = ~np.isnan(scores)
            lists, grades, scores = (one[is_retrieved] for one in (lists, grades, scores))
        columns["n_retrieved"] = np.bincount(lists, minlength=count)
        columns["n_relevant"] = np.bincount(owners, minlength=count)
        columns |= _summed([s for s in self.sums if not s.is_ideal], lists, scores, grades, count)
        columns |= _summed([s for s in self.sums if s.is_ideal], owners, best, best, count)
        lacks_weight = pl.col("weight").is_null() if "weight" in units else pl.lit(False)
        excluded = (
            pl.when(lacks_weight)
            .then(_NO_WEIGHT)
            .when(pl.col("n_relevant") == 0)
            .then(_NOTHING_RELEVANT)
            .otherwise(0)
        )
        units = units.hstack(pl.DataFrame(columns)).with_columns(excluded=excluded.cast(pl.UInt8))
        yield weighing_something(units)

    def _with_every_model(self, units: pl.DataFrame) -> pl.DataFrame:
        """Adds an empty list where a model lacks a query. It takes another model's segments."""
        keys = list(self.gathering.keys)
        by_name = units.sort(pl.col("model").cast(pl.String))
        each = by_name.drop("model").unique(
            set(keys) - {"model"}, keep="first", maintain_order=True
        )
        models = self.models.cast(units["model"].dtype).to_frame("model")
        lacking = each.join(models, how="cross").join(units, keys, "anti", nulls_equal=True)
        return pl.concat([units, lacking.select(units.columns)])

    def _labels_of(self, units: pl.DataFrame, labels: pl.DataFrame) -> tuple[Array, Array]:
        """The unit and the grade of each relevant item, once for each unit that it belongs to."""
        keys = pl.DataFrame({"scope": fingerprint(units.select(self.scope))}).with_row_index()
        pairs = labels.select("scope", "truth0").join(keys, "scope")
        return pairs["index"].cast(pl.Int64).to_numpy(), pairs["truth0"].cast(pl.Float64).to_numpy()


def _refuse_invented(of_items: Array, of_labels: Array, count: int) -> None:
    """Each array holds a unit's number once for each of its relevant items."""
    if (np.bincount(of_items, minlength=count) > np.bincount(of_labels, minlength=count)).any():
        raise InputError(
            f"Some items have no label, yet {option('derive')} gives them a grade above 0. The "
            "labels must list every relevant item, so make the others' grade null or 0."
        )


def _summed(
    sums: Sequence[QuerySum], lists: Array, scores: Array, grades: Array, count: int
) -> dict[str, Array]:
    if not sums or not (is_relevant := grades > 0).any():
        return {one.name: np.zeros(count) for one in sums}
    ranks = find_ranks(lists, scores, is_relevant)
    gains = pl.DataFrame({GRADE.meta.output_name(): grades.take(ranks.items)}).with_columns(
        one.gain.alias(one.name) for one in sums
    )
    places = {"rank": ranks.rank, "hits": ranks.hits, "is_first_hit": ranks.is_first_hit}
    discounts = pl.DataFrame(places).with_columns(one.discount.alias(one.name) for one in sums)
    return {
        one.name: ranks.sum(gains[one.name].to_numpy(), discounts[one.name].to_numpy(), count)
        for one in sums
    }


def _count(keys: Sequence[str], units: pl.DataFrame) -> Counter[tuple[str, str]]:
    """Counts by what is counted and, for `lacking`, the model. A query counts once."""
    relevant, is_empty = pl.col("n_relevant"), pl.col("excluded") == _NOTHING_RELEVANT
    is_tested = pl.col("split") == TEST if "split" in keys else pl.lit(True)
    each = units.group_by(key for key in keys if key != "model").agg(
        all=pl.lit(1),
        usable=(pl.col("excluded") == 0).any(),
        empty=is_empty.any(),
        mixed=((pl.col("excluded") == 0) & (pl.col("n_irrelevant") > 0)).any(),
        uneven=relevant.min() < relevant.max(),
        **{
            "empty rows": pl.col("rows").filter(is_empty).sum(),
            "used rows": pl.col("rows").filter(is_tested, excluded=0).sum(),
        },
    )
    counts = Counter({(one.name, ""): int(one.sum()) for one in each if one.name not in keys})
    lacking = units.filter(n_retrieved=0, excluded=0)["model"].cast(pl.String)
    return counts + Counter(("lacking", model) for model in lacking)
