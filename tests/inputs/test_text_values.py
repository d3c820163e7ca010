from datetime import UTC, date, datetime

import pytest

from evalframe._errors import EvalframeWarning, InputError


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "+3", "1e-3", ".5"], [1, -2, 3, 0.001, 0.5]),
        (["NA", "NaN", "null", "", " 0.5 "], [None, None, None, None, 0.5]),
        (["0,5", "1.234,5", "1,234", "2,5E-1"], [0.5, 1234.5, 1.234, 0.25]),
        (["0.5", "1,234.5", "1,234"], [0.5, 1234.5, 1234]),
        (["1\u00a0234,5", "\u22121,5"], [1234.5, -1.5]),
        (["0,125"], [0.125]),
        (["1.234"], [1.234]),
        (["57%", "0.7 %"], [0.57, 0.007]),
        (["TRUE", "false"], [1, 0]),
        (["0.30000000000000004", "inf"], [0.1 + 0.2, float("inf")]),
    ],
)
@pytest.mark.parametrize("batch_rows", [1, 100])
def test_numbers(column, cells, expected, batch_rows):
    assert column(cells, "number", batch_rows=batch_rows) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "0", "NA"], [1, 0, None]),
        (["1", "#N/A", r"\N", "<NA>", "-nan"], [1, None, None, None, None]),
        (["1.0", "0"], [1.0, 0.0]),
        (["TRUE", "false", "1"], [True, False, True]),
        (["cat", "2", "null"], ["cat", "2", None]),
        (["007", "7"], ["007", "7"]),
        (["9007199254740993"], [9007199254740993]),
        (["99999999999999999998", "1"], ["99999999999999999998", "1"]),
        (["2026-03-31"], [date(2026, 3, 31)]),
        (["2026-03-31T10:00:00+02:00"], [datetime(2026, 3, 31, 8, tzinfo=UTC)]),
        (["", "NA"], [None, None]),
    ],
)
@pytest.mark.parametrize("batch_rows", [1, 100])
def test_values_take_the_type_that_every_cell_spells(column, cells, expected, batch_rows):
    found = column(cells, "value", batch_rows=batch_rows)
    assert (found, list(map(type, found))) == (expected, list(map(type, expected)))


@pytest.mark.parametrize(("last", "expected"), [("2.5", 2.5), ("many", "many")])
def test_the_last_row_has_a_say_in_the_type(column, last, expected):
    found = column(["1"] * 3000 + [last], "value", batch_rows=500)
    assert (found[-1], type(found[0])) == (expected, type(expected))


@pytest.mark.parametrize("kind", ["key", "id"])
def test_segment_and_id_text_stays_as_typed(column, kind):
    cells = ["007", "7", "1.10", "1.1", "NA", "null", "TRUE", "1e3", "03/04/2026"]
    assert column([*cells, ""], kind) == [*cells, None]


@pytest.mark.parametrize("word", ["timeout", "#DIV/0!", "$5", "1,23,4", "0.5.1"])
def test_a_word_among_numbers_is_named(column, word):
    with pytest.raises(InputError) as refusal:
        column(["0.5"] * 2000 + [word], "number")
    assert f"table.csv: the column 'c' holds {word!r}, which is not a number" in str(refusal.value)


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_a_word_that_makes_fractions_labels_is_warned_of(column, batch_rows):
    with pytest.warns(EvalframeWarning, match=r"'c' holds 'n/a' among numbers such as '2\.5'"):
        assert column(["1", "2.5", "n/a"], "value", batch_rows=batch_rows) == ["1", "2.5", "n/a"]


@pytest.mark.parametrize("word", ["N/A", "None", "#DIV/0!", "?", "-"])
@pytest.mark.parametrize("label", ["1", "cat"])
def test_a_label_that_looks_like_a_missing_value_is_warned_of(column, label, word):
    with pytest.warns(EvalframeWarning, match="If it stands for a missing value") as said:
        assert column([label, word], "value", batch_rows=1) == [label, word]
    assert f"table.csv: the column 'c' holds {word!r}" in str(said[0].message)


def test_two_decimal_marks_are_refused(column):
    with pytest.raises(InputError, match=r"two decimal marks, as in '0,5' and '0\.5'"):
        column(["0.5", "0,5"], "number")


@pytest.mark.parametrize(
    ("text", "by_dot", "by_comma"),
    [
        ('n,s\n"1,234",0.5\n', 1234, 1.234),
        ("n;s\n1,234;0.5\n", 1234, 1.234),
        ("n;s\n1,234;x\n", 1234, 1.234),
        ("n;s\n1.234;0,5\n", 1.234, 1234),
        ("n\ts\n1.234\t0,5\n", 1.234, 1234),
    ],
)
def test_an_ambiguous_number_asks_for_the_mark(read, save, text, by_dot, by_comma):
    with pytest.raises(InputError, match=r"holds '1[.,]234'.*decimal="):
        read(save(text), {"n": "number"})
    assert read(save(text), {"n": "number"}, decimal=".") == {"n": [by_dot]}
    assert read(save(text), {"n": "number"}, decimal=",") == {"n": [by_comma]}


def test_other_columns_can_show_the_decimal_mark(read, save):
    assert read(save("n;s\n1,234;0,5\n"), {"n": "number"}) == {"n": [1.234]}


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-14", "2026/3/14", "20260314", "14.03.2026", "14/03/2026", "3/14/2026"),
        *("3/14/26", "14 Mar 2026", "14-Mar-26", "March 14, 2026", "Saturday, March 14, 2026"),
    ],
)
def test_dates(column, cell):
    assert column([cell, "NA"], "time", timezone="Asia/Tokyo") == [datetime(2026, 3, 14), None]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-14 21:05", "2026-03-14T21:05:00.000", "2026-03-14T21:05:00Z"),
        *("2026-03-14 21:05:00 UTC", "2026-03-14 22:05:00+01", "2026-03-15T02:35:00+05:30"),
        *("2026-03-14 17:35:00 -0330", "3/14/2026 9:05:00 PM", "14.03.2026 21:05"),
    ],
)
def test_times(column, cell):
    assert column([cell], "time") == [datetime(2026, 3, 14, 21, 5)]
    assert column(["2026-01-01 00:00:00", cell], "time")[1] == datetime(2026, 3, 14, 21, 5)


def test_offsets_follow_the_zone_across_a_change_of_the_clocks(column):
    cells = ["2026-03-29T00:30:00Z", "2026-03-29T01:30:00Z"]
    assert [at.hour for at in column(cells, "time", timezone="Europe/Berlin")] == [1, 3]


def test_a_time_with_no_zone_is_the_clock_time(column):
    with pytest.warns(EvalframeWarning, match="taken as the clock time in Europe/Berlin"):
        found = column(["2026-03-29 02:30"], "time", timezone="Europe/Berlin")
    assert found == [datetime(2026, 3, 29, 2, 30)]


def test_an_ambiguous_date_asks_for_its_format(column):
    with pytest.raises(InputError, match=r"'c' holds dates such as '03/04/2026'.*date_format="):
        column(["03/04/2026"], "time")
    assert column(["03/04/2026"], "time", date_format="%d/%m/%Y") == [datetime(2026, 4, 3)]
    assert column(["03/04/2026"], "time", date_format="%m/%d/%Y") == [datetime(2026, 3, 4)]


def test_a_later_row_or_another_file_settles_the_order(column, read, save):
    assert column(["03/04/2026", "13/04/2026"], "time", batch_rows=1)[0] == datetime(2026, 4, 3)
    paths = [save(f"t,n\n{day}/04/2026,1\n", f"{day}.csv") for day in ("03", "13")]
    assert read(paths, {"t": "time"})["t"][0] == datetime(2026, 4, 3)


@pytest.mark.parametrize(
    ("unit", "last", "next_day"),
    [
        ("%s", "1738335599.999999", "1738335600"),
        ("ms", "1738335599999.999", "1.7383356e12"),
        ("us", "1738335599999999", "1738335600000000.0"),
        ("ns", "1738335599999999999", "1738335600000000000"),
    ],
)
def test_a_count_since_1970_falls_on_its_side_of_midnight(column, unit, last, next_day):
    found = column([last, next_day, "NA"], "time", date_format=unit, timezone="Asia/Tokyo")
    assert found == [datetime(2025, 1, 31, 23, 59, 59, 999999), datetime(2025, 2, 1), None]


@pytest.mark.parametrize("stored", [1738368000000, 1738368000000.0, "1738368000000"])
def test_milliseconds_in_parquet(read, save, stored):
    found = read(save({"t": [stored, None]}), {"t": "time"}, date_format="ms")
    assert found == {"t": [datetime(2025, 2, 1), None]}


@pytest.mark.parametrize(
    ("cell", "given", "advice"),
    [
        ("1738368000000", None, 'date_format="ms" for milliseconds'),
        ("1738368000000", "%s", 'date_format="ms" for milliseconds'),
        ("1738368000000000", "ms", 'date_format="us" for microseconds'),
        ("1738368000000000000", "%s", 'date_format="ns" for nanoseconds'),
        ("inf", "ms", "Correct it"),
    ],
)
def test_a_count_that_is_refused_is_told_its_unit(column, cell, given, advice):
    with pytest.raises(InputError, match=advice):
        column([cell], "time", date_format=given)


def test_too_fine_a_unit_draws_a_warning(column):
    with pytest.warns(EvalframeWarning, match='in 1970.*date_format="%s" for seconds'):
        assert column(["1738368000"], "time", date_format="ms") == [
            datetime(1970, 1, 21, 2, 52, 48)
        ]


def test_seconds_since_1970_by_format(column):
    found = column(["86400"], "time", date_format="%s", timezone="Asia/Tokyo")
    assert found == [datetime(1970, 1, 2, 9)]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["2026-03-14", "soon"], {}, "'soon', which is not a date"),
        (["14/03/2026", "soon"], {}, "'soon', which is not a date"),
        (["2026-02-30"], {}, "'2026-02-30', which is not a date"),
        (["46095"], {}, "'46095', which is not a date"),
        (["14/03/2026", "03/14/2026"], {}, "two orders"),
        (["2026-03-14", "03-04-26"], {}, "ambiguous"),
        (["14 03 26"], {"date_format": "%d %m %Y"}, "not a date in the form '%d %m %Y'"),
        (["1773531000000"], {"date_format": "%s"}, "'1773531000000', which is not a date"),
        (["2026"], {"date_format": "%Y %Q"}, "date_format="),
    ],
)
def test_a_bad_date_is_named(column, cells, options, message):
    with pytest.raises(InputError, match=message):
        column(cells, "time", **options)
