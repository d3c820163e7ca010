"""Index columns as the row positions that a training loop needs."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._records import record
from evalframe._resampling.hashing import fingerprint
from evalframe._resampling.index import ROW, TEST, TRAIN
from evalframe._resampling.options import INDEX_COLUMNS
from evalframe._resampling.units import Integers, spelt_id
from evalframe._source import as_text

INDEX_NAMES = tuple(dict.fromkeys(name for names in INDEX_COLUMNS.values() for name in names))
FOLD_NAMES = ("repeat", "fold")


@record
class Fold:
    """One fit. A row occurs in `train` as often as it was drawn."""

    place: dict[str, int]
    train: Integers
    test: Integers

    @property
    def name(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self.place.items()) or "the holdout"


class Splitter:
    """A split that scikit-learn takes as `cv=`, and so does `evalframe.cross_predict`.

    Only scikit-learn's two methods are public; the underscored ones are for this package.
    """

    def __init__(self, index: pl.DataFrame, labels: pl.DataFrame) -> None:
        self._index = index
        self._labels = labels
        self._places = [name for name in FOLD_NAMES if name in index.columns]
        self._count = index.n_unique(self._places) if self._places else 1

    def __repr__(self) -> str:
        return f"<evalframe.cv: {self._count:,} splits of {self._labels.height:,} rows>"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self._count

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Integers, Integers]]:
        """The positions of the training and the test rows, split by split."""
        if groups is not None:
            warn("groups= is ignored: only evalframe.cv's own cluster= keeps rows together.")
        self._check_rows(X=X, y=y)
        return ((fold.train, fold.test) for fold in self._folds())

    def _check_rows(self, **tables: Any) -> None:
        for name, table in tables.items():
            if table is None:
                continue
            rows = table.shape[0] if hasattr(table, "shape") else len(table)
            if rows != self._labels.height:
                raise InputError(
                    f"{name} has {rows:,} rows, but the split was made for "
                    f"{self._labels.height:,}. Give evalframe.cv the same rows in the same order."
                )

    def _folds(self) -> Iterator[Fold]:
        has_roles = "role" in self._index.columns
        # Without roles it is k-fold: one listing of a repeat's rows serves all of its folds.
        for place, entries in _parts(self._index, self._places if has_roles else self._places[:-1]):
            rows = entries[ROW].cast(pl.Int64).to_numpy()
            if has_roles:
                tested = (entries["role"] == TEST).to_numpy()
                draws = entries["draws"].to_numpy() if "draws" in entries.columns else ~tested
                yield _fold(place, np.repeat(rows, draws), rows[tested])
            else:
                folds = entries["fold"].to_numpy()
                for fold in np.unique(folds).tolist():
                    yield _fold(place | {"fold": fold}, rows[folds != fold], rows[folds == fold])


def _parts(index: pl.DataFrame, by: list[str]) -> Iterator[tuple[dict[str, int], pl.DataFrame]]:
    if not by:
        yield {}, index
        return
    for values, entries in index.group_by(by, maintain_order=True):
        yield dict(zip(by, values, strict=True)), entries


def _fold(place: dict[str, int], train: Integers, test: Integers) -> Fold:
    fold = Fold(place, train, test)
    if not train.size or not test.size:
        raise InputError(
            f"There are no {TEST if train.size else TRAIN} rows in {fold.name}. "
            "Use more rows, or a split with exact sizes such as method='kfold'."
        )
    return fold


def foreign_index(splits: Iterable[Any], rows: int) -> pl.DataFrame:
    """The index columns of another library's (train, test) positions, which keep their order."""
    pairs = [_positions(split, rows) for split in splits]
    if not pairs:
        raise InputError("cv gave no splits. If it is a generator, it may have been used up.")
    return pl.concat(
        pl.DataFrame({ROW: side}).with_columns(**place, role=pl.lit(role))
        for place, pair in zip(_places([test for _, test in pairs], rows), pairs, strict=True)
        for role, side in zip((TRAIN, TEST), pair, strict=True)
    )


def _positions(split: Any, rows: int) -> tuple[Integers, Integers]:
    sides = [np.asarray(side) for side in split] if isinstance(split, list | tuple) else []
    sides = [np.flatnonzero(s) if s.dtype == bool and s.shape == (rows,) else s for s in sides]
    if len(sides) != 2 or not all(
        side.ndim == 1
        and side.dtype.kind in "iu"
        and side.size
        and 0 <= side.min() <= side.max() < rows
        for side in sides
    ):
        raise InputError(
            f"Each of cv's splits must be a pair (train, test) of row positions, from 0 to "
            f"{rows - 1:,}, with a row on each side."
        )
    train, test = (side.astype(np.int64) for side in sides)
    if shared := np.intersect1d(train, test).size:
        raise InputError(
            f"A split of cv tests {shared:,} of the rows that it trains on. Keep the sides apart; "
            "include_train=True gives the training rows' predictions."
        )
    return train, test


def _places(tests: list[Integers], rows: int) -> list[dict[str, int]]:
    """Numbers the splits as our own methods do, since the folds' interval depends on that."""
    count = int(np.searchsorted(np.cumsum([test.size for test in tests]), rows)) + 1
    repeats = [np.concatenate(tests[at : at + count]) for at in range(0, len(tests), count)]
    if all(np.unique(tested).size == tested.size == rows for tested in repeats):
        return [{"repeat": at // count, "fold": at % count} for at in range(len(tests))]
    tested = np.concatenate(tests)
    name = "fold" if np.unique(tested).size == tested.size else "repeat"
    return [{name: at} for at in range(len(tests))]


def stored_index(stored: pl.DataFrame, stored_ids: pl.DataFrame, ids: pl.DataFrame) -> pl.DataFrame:
    """The index columns of a table that `split` wrote, matched by id to the rows of `ids`."""
    index = _index_columns(stored).with_columns(key=fingerprint(stored_ids))
    rows = pl.DataFrame({"key": fingerprint(ids)}).with_row_index(ROW)
    unknown = rows.join(index, on="key", how="anti")[ROW]
    # A time split leaves out the rows that no fold may use; any other split has every row.
    is_time_split = set(index.columns) == {"key", *INDEX_COLUMNS["time"]}
    if unknown.len() == rows.height or (unknown.len() and not is_time_split):
        raise InputError(
            f"splits has no place for {unknown.len():,} of the {rows.height:,} rows, such as id "
            f"{spelt_id(ids, unknown[0])!r}. Split the data again, or leave those rows out."
        )
    matched = rows.join(index.unique(), on="key").drop("key")
    listings = ["fold"] if is_time_split else [name for name in index.columns if name == "repeat"]
    if (torn := matched.filter(pl.struct(*listings, ROW).is_duplicated())[ROW]).len():
        raise InputError(
            f"splits gives id {spelt_id(ids, torn.sort()[0])!r} more than one place, so it could "
            "be tested after being trained on. Give one split, and the id that it was made with."
        )
    return matched.sort(*listings, ROW)


def _index_columns(stored: pl.DataFrame) -> pl.DataFrame:
    present = [name for name in INDEX_NAMES if name in stored.columns]
    if set(present) not in [{"fold"}, *map(set, INDEX_COLUMNS.values())]:
        raise InputError(
            f"splits has the index columns {listing(present) or 'of no method'}, which is not what "
            f"`split` writes. Give its output, best made with {option('index_only', True)}."
        )
    # By way of text, since a direct cast would cut 0.5 down to 0.
    index = pl.DataFrame(
        as_text(stored[name]).cast(pl.String if name == "role" else pl.Int64, strict=False)
        for name in present
    )
    for column in index:
        valid = column.is_in([TRAIN, TEST]) if column.name == "role" else column >= 0
        if not valid.fill_null(False).all():
            holds = "train or test" if column.name == "role" else "a whole number from 0"
            raise InputError(f"splits: every value of {column.name!r} must be {holds}.")
    return index
