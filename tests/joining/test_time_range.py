from datetime import date

import pytest

from evalframe._joining.time_range import ALL_TIME, time_range
from evalframe._options import TextOptions

FIRST, LAST = ALL_TIME
FROM_10, TO_10, TO_20 = date(2024, 3, 8), date(2024, 3, 13), date(2024, 3, 23)


@pytest.mark.parametrize(
    ("where", "span"),
    [
        ("at >= '2024-03-10' AND x > 1 AND AT < DATE '2024-03-20'", (FROM_10, TO_20)),
        ("at BETWEEN '2024-03-10' AND TIMESTAMP '2024-03-20 01:00:00'", (FROM_10, TO_20)),
        ("CAST(at AS DATE) = '2024-03-10'", (FROM_10, TO_10)),
        ("DATE(at) IN ('2024-03-20', '2024-03-10')", (FROM_10, TO_20)),
        ("at::date = '2024-03-10' OR at::date = '2024-03-20'", (FROM_10, TO_20)),
        ("'2024-03-10' < at", (FROM_10, LAST)),
        ("at <= 20240310", (FIRST, TO_10)),
        ("at > DATE '2024-03-20' - INTERVAL '10 days'", (FROM_10, LAST)),
        ("at > '2024-03-10' OR x > 1", ALL_TIME),
        ("NOT at > '2024-03-10'", ALL_TIME),
        ("at NOT IN ('2024-03-10')", ALL_TIME),
        ("at NOT BETWEEN '2024-03-10' AND '2024-03-20'", ALL_TIME),
        ("at <> '2024-03-10'", ALL_TIME),
        ("at + INTERVAL '9 days' > '2024-03-10'", ALL_TIME),
        ("other > '2024-03-10' AND at > other", ALL_TIME),
        ("at > '10/03/2024'", ALL_TIME),
    ],
)
def test_the_range_holds_every_row_that_the_condition_keeps(where, span):
    assert time_range(where, "at", TextOptions()) == span
