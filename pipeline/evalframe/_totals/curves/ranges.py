"""Cuts rows into pieces that each fit in memory and hold one stretch of the curves.

Rows are ordered by model, then by falling score. A range is a stretch of that order, and is
usually one piece. A tie is never cut: one that is too large for a piece becomes a range of its
own, which several pieces share.
"""

import zlib
from functools import partial

import numpy as np
import polars as pl

from evalframe._records import record
from evalframe._source import Batches
from evalframe._totals.group_index import GroupedRows
from evalframe._totals.kernels.arrays import Array, changes, index_type, search
from evalframe._totals.views import View

SAMPLES_A_PIECE = 200
_CARRIED = ("target", "score", "positive", "weight", "cost", "outcome", "bucket", "pair")


@record
class Cuts:
    values: Array
    """Every negated score at which some model is cut, sorted."""
    starts: Array
    """Where each range but the first starts, as numbered by `_places`."""
    shares: Array
    """How many pieces each range is shared between."""

    @property
    def range_of_piece(self) -> Array:
        return np.repeat(np.arange(self.shares.size), self.shares)

    @property
    def most_pieces_a_series(self) -> int:
        """A model has the ranges that start in it, and may begin inside one more."""
        model_codes = self.starts // (self.values.size + 1)
        return 1 + int(np.bincount(model_codes, self.shares[1:]).max(initial=0))

    def is_shared(self, piece: int) -> bool:
        return bool(self.shares[self.range_of_piece[piece]] > 1)

    def pieces(self, model_codes: Array, values: Array) -> Array:
        pieces = ranges = self._ranges(model_codes, values)
        if self.shares.max() > 1:
            firsts = np.cumsum(self.shares) - self.shares
            turns = np.random.default_rng(ranges.size).integers(self.shares.take(ranges))
            pieces = firsts.take(ranges) + turns
        return pieces.astype(index_type(self.shares.sum()))

    def _ranges(self, model_codes: Array, values: Array) -> Array:
        if not model_codes.size or (code := int(model_codes.min())) < model_codes.max():
            return search(self.starts, _places(self.values, model_codes, values))
        # Most batches hold one model, whose own few cuts are enough to place its rows.
        owners, places = np.divmod(self.starts, self.values.size + 1)
        ranges = search(self.values[places[owners == code] - 1], values)
        return ranges + np.uint32((owners < code).sum())


def cut_into_pieces(rows: GroupedRows, view: View) -> tuple[Batches, Cuts]:
    viewed = rows.batches.spread(view)
    # A seeded sample places the cuts. They decide how work is divided, never what it gives.
    share = min(1.0, SAMPLES_A_PIECE / rows.batch_rows)
    if rows.count * view.copies > rows.batch_rows:
        sample = viewed.reduce(partial(_sample, view, share), pl.concat).sort("model_code", "value")
        cuts = _cuts(sample["model_code"].to_numpy(), sample["value"].to_numpy())
    else:
        cuts = Cuts(np.empty(0), np.empty(0, np.int64), np.ones(1, np.int64))
    return viewed.map(partial(_assign, view, cuts, rows.group_index.columns)).regroup("piece"), cuts


def _order_keys(view: View, batch: pl.DataFrame) -> tuple[Array, Array]:
    model_codes = batch["model_code"].to_numpy()
    if view.targets > 1:
        model_codes = model_codes.astype(np.int64) * view.targets + view.series_slot(batch)
    return model_codes, 0.0 - batch["score"].to_numpy()


def _places(cut_values: Array, model_codes: Array, values: Array) -> Array:
    places: Array = np.multiply(model_codes, cut_values.size + 1, dtype=np.int64)
    places += search(cut_values, values)
    return places


def _sample(view: View, share: float, batch: pl.DataFrame) -> pl.DataFrame:
    # The seed includes some scores, or sorted batches of one length would give the same quantiles.
    glimpse = batch["score"].to_numpy()[:: 1 + batch.height // 8].tobytes()
    random = np.random.default_rng([batch.height, zlib.crc32(glimpse)])
    chosen = random.integers(max(batch.height, 1), size=int(batch.height * share + random.random()))
    model_codes, values = _order_keys(view, batch[chosen])
    return pl.DataFrame({"model_code": model_codes.astype(np.int64), "value": values})


def _cuts(model_codes: Array, values: Array) -> Cuts:
    edges = changes(model_codes, values)
    firsts, sizes = edges[:-1], np.diff(edges)
    heavy = sizes > SAMPLES_A_PIECE // 2
    is_cut = heavy | (np.diff(firsts // SAMPLES_A_PIECE, prepend=0) > 0)
    # A large tie's range ends at the next float, so that it holds no other score.
    cut_model_codes = np.concatenate([model_codes[firsts[is_cut]], model_codes[firsts[heavy]]])
    after_ties = np.nextafter(values[firsts[heavy]], np.inf)
    cut_values = np.concatenate([values[firsts[is_cut]], after_ties])
    known = np.unique(cut_values)
    places = _places(known, cut_model_codes, cut_values)
    starts = np.unique(places)
    shares = np.ones(starts.size + 1, np.int64)
    tie_ranges = search(starts, places[: is_cut.sum()][heavy[is_cut]])
    shares[tie_ranges] = -(-sizes[heavy] // SAMPLES_A_PIECE)
    return Cuts(known, starts, shares)


def _assign(view: View, cuts: Cuts, cells: list[str], batch: pl.DataFrame) -> pl.DataFrame:
    pieces = pl.Series("piece", cuts.pieces(*_order_keys(view, batch)))
    carried = [name for name in _CARRIED if name in batch.columns]
    return batch.select(*cells, *carried).with_columns(pieces)
