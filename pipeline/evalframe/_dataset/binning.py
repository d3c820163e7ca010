"""`--calibration-bins`: how many bins, and whether they are equal in width or in weight."""

import re
from typing import Self

from evalframe._dataset.limits import MOST_BANDS
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._records import record


@record
class Binning:
    count: int = 10
    """0 for no `calibration` table."""
    by_weight: bool = False
    is_given: bool = False

    @classmethod
    def parse(cls, given: int | str | None) -> Self:
        if given is None:
            return cls()
        found = re.fullmatch(r"\s*([qQ]?)(\d{1,9})\s*", str(given))
        if not found or not bool(found[1]) <= int(found[2]) <= MOST_BANDS:
            raise InputError(
                f"{option('calibration_bins')} cannot be {given!r}. Give a number such as 20 for "
                f"bins of equal width, q20 for bins of equal weight, or 0 for none. The most is "
                f"{MOST_BANDS:,}."
            )
        return cls(int(found[2]), bool(found[1]), is_given=True)
