"""Each unit's stratum, and a shuffle that keeps every stratum's units next to each other."""

import numpy as np
import polars as pl

from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._records import record
from evalframe._resampling.hashing import Hashes, fingerprint, mix
from evalframe._resampling.units import Integers, Units
from evalframe._source import as_text
from evalframe._tables import NULL_LABEL


@record
class Strata:
    hashes: Hashes
    of_unit: Integers

    def shuffle(self, units: Units, *salts: int) -> tuple[Integers, Integers]:
        """The units in a random order that keeps each stratum together, and the strata's sizes."""
        # Strata change places too, so that rounding does not always favour the same one.
        strata = np.argsort(mix(self.hashes, *salts))
        place = np.argsort(strata).astype(np.min_scalar_type(strata.size))
        order = np.argsort(mix(units.hashes, *salts))
        order = order[np.argsort(place[self.of_unit[order]], kind="stable")]
        return order, np.bincount(self.of_unit, minlength=strata.size)[strata]


def find_strata(column: pl.Series | None, units: Units, enough: int, otherwise: str) -> Strata:
    """Strata with fewer than `enough` units get a warning; `otherwise` words the consequence."""
    if column is None:
        return Strata(np.zeros(1, np.uint64), np.zeros(len(units), np.int64))

    hashes, first_rows, of_row, rows = np.unique(
        fingerprint(column.to_frame()), return_index=True, return_inverse=True, return_counts=True
    )
    rarest_first = np.argsort(rows, kind="stable")
    rarity = np.argsort(rarest_first)[of_row]
    of_unit = np.full(len(units), hashes.size)
    np.minimum.at(of_unit, units.of_row, rarity)

    if len(units) < len(column):
        rarity = np.unique(rarity * len(units) + units.of_row) // len(units)
    sizes = np.bincount(rarity)
    if (sizes[of_unit] == 1).mean() > 0.5:
        raise InputError(
            f"{option('stratify')}: most of the {units.counted} are alone in their stratum of "
            f"{column.name!r}. Use a column with fewer values, such as a label or bands of a "
            f"number, or leave {option('stratify')} out."
        )
    if (small := first_rows[rarest_first[sizes < enough]]).size:
        values = as_text(column.rename("stratum").gather(small)).fill_null(NULL_LABEL)
        warn(
            f"{option('stratify')}: {column.name!r} has fewer than {enough:,} {units.noun}s with "
            f"{listing(values, most=5)}, so {otherwise}. Merge rare values to avoid that."
        )
    return Strata(hashes[rarest_first], of_unit)
