"""Finds the groups that the rows fall in, and numbers them in the order of the output."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np
import polars as pl

from evalframe._dataset.keys import Key
from evalframe._dataset.limits import MOST_GROUPS
from evalframe._dataset.prepare import TRAIN
from evalframe._dataset.roles import Grouping, Roles
from evalframe._dataset.windows import OUTSIDE, SPAN_COLUMNS, Periods, Spans, find_spans
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._records import record
from evalframe._source import Batches
from evalframe._tables import GROUP_COLUMNS, NULL_LABEL, OVERALL, SEGMENT_VALUES
from evalframe._totals.group_index import NO_GROUP, GroupIndex, Level
from evalframe._totals.kernels.arrays import Array, Bins, index_in, index_type
from evalframe._totals.sums import KEY, WEIGHT, Columns, arrays, combine, merge

_SMALL_CROSSING = 2**16
# Every level maps each cell to a group, and a window of N periods takes N levels.
_MOST_MAPPED_CELLS = 100 * MOST_GROUPS
_ALL_TIME = {"period": pl.lit(None, pl.Date), **SPAN_COLUMNS}


def _too_many() -> InputError:
    return InputError(
        f"There would be over {MOST_GROUPS:,} groups (models x segments x periods x folds). Is a "
        f"{option('by')} column an id or a continuous number? Cross fewer columns, use "
        f"{option('bin')}, or a longer {option('period')}."
    )


@record
class Cells:
    """Rows are summed by cell, and cells by group, so that groupings can share one pass.

    A crossing is a tuple of keys, and its cells are the combinations of their values. Groupings
    share a crossing while it stays small.
    """

    keys: Mapping[str, Key]
    crossings: Sequence[tuple[str, ...]]

    @classmethod
    def of(cls, keys: Mapping[str, Key], roles: Roles) -> "Cells":
        def size(names: Sequence[str]) -> int:
            return math.prod(len(keys[name]) for name in names)

        shared = tuple(name for name in keys if name not in roles.segments)
        crossings: list[tuple[str, ...]] = []
        for grouping in sorted(roles.groupings, key=lambda one: -size(one.keys)):
            for place, crossing in enumerate(crossings):
                joined = tuple(dict.fromkeys(crossing + grouping.keys))
                if joined == crossing or size(joined) <= _SMALL_CROSSING:
                    crossings[place] = joined
                    break
            else:
                crossings.append(shared + grouping.keys)
        if any(size(crossing) >= 2**62 for crossing in crossings):
            raise _too_many()
        return cls(keys, crossings or [shared])

    def combinations(self, batch: pl.DataFrame) -> tuple[Array, list[Array]]:
        """Each row's model, and in each crossing its keys' codes as one number."""
        codes = {name: key.codes(batch[name]) for name, key in self.keys.items()}
        return codes["model"], [self.pack(crossing, codes) for crossing in self.crossings]

    def pack(self, names: Sequence[str], codes: Columns) -> Array:
        size = math.prod(len(self.keys[name]) for name in names)
        packed: Array = codes[names[0]].astype(index_type(size))
        for name in names[1:]:
            packed *= len(self.keys[name])
            packed += codes[name]
        return packed

    def unpack(self, names: Sequence[str], packed: Array) -> Columns:
        codes = {}
        for name in reversed(names):
            packed, codes[name] = np.divmod(packed, len(self.keys[name]))
        return codes

    def counted(self, batches: Batches) -> list[Columns]:
        """For each crossing, its cells that occur and the rows in them."""
        return [arrays(frame) for frame in batches.reduce(self._count, self._merge_counts)]

    def with_models(self, name: str, counted: Sequence[Columns]) -> int:
        """How many combinations of a model and a value of this key occur."""
        crossing, own = next(
            pair for pair in zip(self.crossings, counted, strict=True) if name in pair[0]
        )
        codes = self.unpack(crossing, own[KEY])
        return Bins(self.pack(["model", name], codes)).keys.size

    def _count(self, batch: pl.DataFrame) -> list[pl.DataFrame]:
        excluded = batch["excluded"].to_numpy()
        columns = {}
        if "weight" in batch.columns:
            columns[WEIGHT] = np.where(excluded > 0, 0.0, batch["weight"].to_numpy())
        counted = []
        for packed in self.combinations(batch)[1]:
            bins = Bins(packed)
            left_out = {
                name: bins.sum(flags) if flags.any() else np.zeros(bins.keys.size)
                for name, flags in (("n_excluded", excluded > 0), ("unlabelled", excluded == 1))
            }
            sums = combine(bins, columns) | left_out | {"n": bins.counts - left_out["n_excluded"]}
            counted.append(pl.DataFrame(sums).cast({KEY: pl.Int64}))
        return counted

    def _merge_counts(self, counts: list[list[pl.DataFrame]]) -> list[pl.DataFrame]:
        merged = [merge(list(frames)) for frames in zip(*counts, strict=True)]
        if any(frame.height > MOST_GROUPS for frame in merged):
            raise _too_many()
        return merged


@record
class CellCoder:
    cells: Cells
    occurring: Sequence[Array]

    def __call__(self, batch: pl.DataFrame) -> Columns:
        model_codes, packed = self.cells.combinations(batch)
        columns = {"model_code": model_codes}
        for crossing, (known, own) in enumerate(zip(self.occurring, packed, strict=True)):
            columns[f"cell{crossing}"] = index_in(known, own)
        return columns


@record
class Groups:
    table: pl.DataFrame
    """A row for each group: first those that are shown, then hidden ones, then training rows'.

    It has the group columns, `model_code`, `is_train`, `n`, `n_excluded`, `unlabelled`, `weight`,
    and these, about the group's span of time:

    - `first_period` and `last_period`: the numbers of its ends.
    - `is_hidden`: it is a past, or a period that is needed only for one, and gets no output row.
    - `is_past`: it pools the periods that a later group is compared with.
    - `is_incomplete`: it is a window that reaches before the input's first period.
    - `is_waiting`: it holds a period that is younger than `wait`.
    """
    group_index: GroupIndex
    coder: CellCoder

    @property
    def n_tested(self) -> int:
        """Groups of training rows come after all others."""
        return len(self.table) - int(self.table["is_train"].sum())

    @property
    def n_shown(self) -> int:
        return self.n_tested - int(self.table["is_hidden"].sum())


def find_groups(
    counted: Sequence[Columns], cells: Cells, roles: Roles, periods_only: bool, periods: Periods
) -> Groups:
    times: list[Spans | None] = [] if periods_only and roles.period else [None]
    if roles.period:
        times += find_spans(cells.keys["period"].values, roles, periods)
    codes = [
        cells.unpack(*pair)
        for pair in zip(cells.crossings, (own[KEY] for own in counted), strict=True)
    ]
    tables, levels, count, mapped = [], [], 0, 0
    for grouping, spans, by_fold in product(
        (Grouping(OVERALL, ()), *roles.groupings), times, {False, bool(roles.folds)}
    ):
        fitting = (
            place for place, own in enumerate(cells.crossings) if set(grouping.keys) <= set(own)
        )
        crossing = min(fitting, key=lambda place: counted[place][KEY].size)
        level = _LevelBuilder(cells, grouping, spans, roles.fold_keys if by_fold else [])
        table, group_of_cell = level.groups(codes[crossing], counted[crossing])
        tables.append(table)
        levels.append(
            (crossing, np.where(group_of_cell == NO_GROUP, NO_GROUP, group_of_cell + count))
        )
        if (count := count + len(table)) > MOST_GROUPS:
            raise _too_many()
        if (mapped := mapped + group_of_cell.size) > _MOST_MAPPED_CELLS:
            raise InputError(
                f"There are too many segments for windows this long. Shorten {option('rolling')} "
                f"or {option('past')}, cross fewer columns, or use a longer {option('period')}."
            )
    table = pl.concat(tables).with_row_index().sort("is_train", "is_hidden", *GROUP_COLUMNS)
    # The last place maps NO_GROUP to itself.
    numbers = np.full(count + 1, NO_GROUP, np.int32)
    numbers[table["index"].to_numpy()] = np.arange(count)
    group_index = GroupIndex(
        tuple(Level(f"cell{crossing}", numbers[groups]) for crossing, groups in levels),
        table["n"].to_numpy(),
    )
    return Groups(
        table.drop("index"), group_index, CellCoder(cells, [sums[KEY] for sums in counted])
    )


@record
class _LevelBuilder:
    cells: Cells
    grouping: Grouping
    spans: Spans | None
    """None for all time."""
    folds: Sequence[str]

    def groups(self, codes: Columns, counted: Columns) -> tuple[pl.DataFrame, Array]:
        keys, spans = self.cells.keys, self.spans
        names = ["model", *self.grouping.keys, *self.folds]
        inside = np.ones(counted[KEY].size, bool)
        if spans:
            names.append("period")
            codes = codes | {"period": spans.span_of_period[codes["period"]]}
            inside &= codes["period"] != OUTSIDE
        if "split" in keys:
            names.append("split")
            if ("fold0" in keys and not self.folds) or (spans and not spans.is_shown):
                inside &= keys["split"].values.to_numpy()[codes["split"]] != TRAIN
        bins = Bins(self.cells.pack(names, codes)[inside])
        sums = combine(bins, {name: values[inside] for name, values in counted.items()})
        group_of_cell = np.full(inside.size, NO_GROUP, np.int32)
        group_of_cell[inside] = bins.back(np.arange(bins.keys.size))
        codes = self.cells.unpack(names, sums[KEY])
        table = pl.DataFrame(
            {name: keys[name].labels.gather(own) for name, own in codes.items()}
            | {name: sums[name].astype(np.int64) for name in ("n", "n_excluded", "unlabelled")}
            | {"weight": sums.get(WEIGHT, sums["n"]), "model_code": codes["model"].astype(np.int32)}
        )
        when = spans.facts[codes["period"]].to_dict() if spans else _ALL_TIME
        labelled = table.with_columns(self._labels(names), **when)
        counts = ("model_code", "is_train", "n", "n_excluded", "unlabelled", "weight")
        return labelled.select(*GROUP_COLUMNS, *counts, *SPAN_COLUMNS), group_of_cell

    def _labels(self, names: Sequence[str]) -> Iterator[pl.Expr]:
        def joined(keys: Sequence[str], separator: str) -> pl.Expr:
            return pl.concat_str(
                (pl.col(key).fill_null(NULL_LABEL) for key in keys), separator=separator
            )

        nothing, keys = pl.lit(None, pl.String), self.grouping.keys
        yield pl.lit(self.spans.grain if self.spans else "all").alias("grain")
        yield pl.lit(self.grouping.name).alias("segment_by")
        yield (joined(keys, " / ") if keys else pl.lit(OVERALL)).alias("segment")
        for place, name in enumerate(SEGMENT_VALUES):
            yield (pl.col(keys[place]) if place < len(keys) else nothing).alias(name)
        yield (joined(self.folds, "/") if self.folds else nothing).alias("fold")
        yield (pl.col("split") == str(TRAIN) if "split" in names else pl.lit(False)).alias(
            "is_train"
        )
