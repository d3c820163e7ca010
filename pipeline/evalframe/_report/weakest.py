"""Which segments a chart shows, and in what order."""

import polars as pl

from evalframe._report.content import BADNESS, HAS_VALUE, weakest_first
from evalframe._tables import SEGMENT_VALUES
from evalframe._wording.markup import series
from evalframe._wording.names import spoken
from evalframe._wording.numbers import NO_INTERVALS
from evalframe._wording.segments import BAND

MOST_POINTS = 75
MOST_ROWS = 25

_SEGMENT = pl.struct("segment_by", *SEGMENT_VALUES)
_BAND_START = pl.col("segment").str.extract(BAND)


def weakest(rows: pl.DataFrame, noun: str) -> tuple[pl.DataFrame, str]:
    """The rows to draw, with each segment's `place`, and a caption about the others."""
    rows = rows.with_columns(key=_SEGMENT.rank("dense"))
    defined = rows.filter(HAS_VALUE)
    most = min(MOST_ROWS, MOST_POINTS // defined["model"].n_unique())
    segments = defined.group_by("key").agg(
        badness=BADNESS.mean(),
        band=_BAND_START.first().cast(pl.Float64, strict=False),
    )
    keys = weakest_first(defined)["key"].unique(maintain_order=True).head(most)
    kept = segments.filter(pl.col("key").is_in(keys.implode()))
    order = kept.sort("band", -pl.col("badness"), "key", nulls_last=True)
    shown = defined.join(order.select("key").with_row_index("place"), on="key")
    notes = []
    if segments.height > most:
        kind = "most surely weak" if defined["better"][0] else "highest"
        notes.append(
            f"Showing the {most} {kind} of {segments.height:,} {noun}; the numbers have more."
        )
    if (missing := rows.filter(~HAS_VALUE)).height:
        reasons = series([spoken(status) for status in missing["status"].unique().sort()])
        total = f"{missing['key'].n_unique():,} of {rows['key'].n_unique():,} {noun}"
        notes.append(f"A value is missing in {total}: {reasons}.")
    if not shown["ci_low"].count():
        notes.append(NO_INTERVALS)
    return shown.sort("place", "model"), " ".join(notes)
