import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalframe._errors import InputError

CLEAN = "town,truth,score\nMalmö,1,0.75\nLund,0,0.5\nLund,1,0.25\n"
HEADER, BODY = CLEAN.split("\n", 1)
KINDS = {"town": "key", "truth": "value", "score": "number"}
TABLE = {"town": ["Malmö", "Lund", "Lund"], "truth": [1, 0, 1], "score": [0.75, 0.5, 0.25]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())

FORMS = {
    "clean": CLEAN,
    "no last newline": CLEAN.rstrip(),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "BOM before a quote": "\ufeff" + QUOTED,
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "carriage returns alone": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": EUROPEAN,
    "semicolons below notes with commas": "a, b\nc, d\ne, f\n" + EUROPEAN,
    "a sep line": "sep=;\n" + EUROPEAN,
    "padding": CLEAN.replace(",", " , "),
    "padding around quotes": QUOTED.replace(",", " , "),
    "header case": CLEAN.replace(HEADER, "Town, TRUTH ,Score"),
    "a title": "March\n\n" + CLEAN,
    "a title padded with delimiters": "March,,\n,,\n" + CLEAN,
    "a title with a date": "Exported,2026-03-31,\n" + CLEAN,
    "a title as wide as the table": "Scores, north, March\n\n" + CLEAN,
    "a title of two lines in quotes": '"Scores\nfor March",,\n' + CLEAN,
    "comments": "# one\n# two\n# three\n# four\n# five\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "an empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "a delimiter after each row": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "a delimiter after the header": f"{HEADER},\n{BODY}",
    "an unnamed index": "".join(f"{i or ''},{row}\n" for i, row in enumerate(CLEAN.splitlines())),
    "joined files": CLEAN.replace("Lund,0", f"\ufeff{HEADER}\nLund,0"),
    "tags with semicolons": f"{HEADER},tags\n" + BODY.replace("\n", ",a;b;c;d;e\n"),
    "notes with line breaks": f"{HEADER},note\n" + BODY.replace("\n", ',"a,b\n\n""c"""\n'),
    "bare quotes": f"{HEADER},size\n" + BODY.replace("\n", ',5" disk\n'),
}


@pytest.mark.parametrize("batch_rows", [1, 1000])
@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_clean_table(read, save, form, batch_rows):
    assert read(save(FORMS[form]), KINDS, batch_rows=batch_rows) == TABLE


def test_gzip(read, save):
    assert read(save(gzip.compress(EUROPEAN.encode()), "a.CSV.gz"), KINDS) == TABLE


@pytest.mark.parametrize(("mark", "option"), [(":", ":"), ("\t", "tab"), ("\t", "\\t"), (" ", " ")])
def test_a_named_delimiter(read, save, mark, option):
    assert read(save(CLEAN.replace(",", mark)), KINDS, delimiter=option) == TABLE


@pytest.mark.parametrize("delimiter", ["", "::", '"', "§"])
def test_an_impossible_delimiter(read, save, delimiter):
    with pytest.raises(InputError, match="delimiter= cannot be"):
        read(save(CLEAN), KINDS, delimiter=delimiter)


def test_a_header_alone_is_a_table_with_no_rows(read, save):
    assert read(save(HEADER), KINDS) == {name: [] for name in KINDS}


def test_a_first_row_of_missing_values_is_not_the_header(read, save):
    path = save(f"{HEADER}\nYstad,NA,NA\n{BODY}")
    assert read(path, KINDS)["score"] == [None, *TABLE["score"]]


def test_a_segment_may_be_named_total(read, save):
    path = save(f"{HEADER}\nTotal,0,0.5\nLund,0,0.5\nTotal,1,0.5\n")
    assert read(path, KINDS, batch_rows=1)["town"] == ["Total", "Lund", "Total"]


def test_columns_may_be_named_by_numbers(read, save):
    assert read(save("Run 5\ntruth,0,1\n1,0.25,0.75\n"), {"1": "number"}) == {"1": [0.75]}


def test_columns_named_by_numbers_beside_an_unnamed_index(read, save):
    assert read(save(",truth,0,1\n0,1,0.25,0.75\n1,0,0.5,0.5\n"), {"1": "number"}) == {
        "1": [0.75, 0.5]
    }


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        (r'"5\" disk"', '5" disk'),
        (r'"{\"a\": 1, \"b\": \"c\\d\"}"', r'{"a": 1, "b": "c\d"}'),
        (r'"C:\"', "C:\\"),
        (r'"a\""b"', r"a\"b"),
    ],
)
def test_quotes_as_spark_escapes_them(read, save, written, cell):
    path = save(f'text,n\n{written},1\n5" disk,2\n')
    assert read(path, {"text": "id", "n": "value"}) == {"text": [cell, '5" disk'], "n": [1, 2]}


def test_a_cell_that_starts_like_compressed_data(read, save):
    assert read(save("a,b\nx^2,1\n"), {"a": "key"}) == {"a": ["x^2"]}


LONG = CLEAN + BODY * 100
FAULTS = {
    "empty": ("", "table.csv is empty"),
    "blank": ("\ufeff\n,,\n", "table.csv is empty"),
    "cut inside a row": (LONG + "Lund,1", "table.csv, line 305: 'Lund,1' has 2 cells.*cut off"),
    "cut inside quotes": (LONG + '"Lun', "line 305: a quote is never closed"),
    "a cell too many": (LONG + "Lund,1,0,5\n" + BODY, "line 305: 'Lund,1,0,5' has 4 cells"),
    "bare decimal commas": (CLEAN.replace(".", ","), "line 2: .* has 4 cells.*line 1 has 3"),
    "a footer": (CLEAN + "(3 rows)\n", "line 5: .*a note or a total"),
    "stray quotes": (CLEAN + '"Lund,1,0.5\n"Lund",0,0.5\n', "line 5: the row cannot be read"),
    "an open quote far from the end": (CLEAN + '"' + BODY * 5000, "line 5: the row cannot be"),
    "a total": (LONG + "Total,202,151.5\n,,\n", "ends with a total, 'Total,202,151.5'"),
    "two totals": (LONG + "Total,2,1.5\nAverage,1,0.5\n", "ends with a total, 'Total,2,1.5'"),
    "quotes that swallow rows": (
        'town\ttruth\tscore\tnote\na\t1\t0.5\t"so\nb\t0\t0.5\tx\nc\t0\t0.5\t5"\n',
        "line 2: .*a quote joins it to the rows below",
    ),
    "Latin-1": (CLEAN.encode("latin-1"), "table.csv holds text that is not UTF-8"),
    "Latin-1 far down": (LONG.encode() + "Åhus,1,0.5".encode("latin-1"), "not UTF-8"),
    "UTF-16": (CLEAN.encode("utf-16"), "not UTF-8. Save it again as UTF-8"),
    "a repeated name": ("town,truth,score,score\na,1,0.5,0.6\n", "several columns named 'score'"),
    "a name in two cases": ("town,truth,Score,SCORE\na,1,0.5,0.6\n", "'score'"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(read, save, fault):
    content, message = FAULTS[fault]
    with pytest.raises(InputError, match=message):
        read(save(content), KINDS)


@pytest.mark.parametrize("kept", [20, -4, -2000])
def test_a_cut_off_gzip_file_is_named(read, save, kept):
    rows = "".join(f"t{i},1,0.{i}\n" for i in range(100_000))
    with pytest.raises(InputError, match=r"cut\.csv\.gz is cut off"):
        read(save(gzip.compress((CLEAN + rows).encode(), 1)[:kept], "cut.csv.gz"), KINDS)


def test_no_batch_is_larger_than_asked(batches, save):
    wide_then_narrow = "a,b\n" + f"{'x' * 20},1\n" * 200 + "x,1\n" * 5000
    heights = [batch.height for batch in batches(save(wide_then_narrow), {"b": "number"}, 100)]
    assert (sum(heights), max(heights) <= 100) == (5200, True)


@settings(suppress_health_check=list(HealthCheck), max_examples=60)
@given(
    cells=st.lists(st.text('ab ,;"\n\té', min_size=1, max_size=6), min_size=1, max_size=12),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    batch_rows=st.integers(1, 20),
)
def test_what_the_csv_module_writes_comes_back(read, save, cells, delimiter, quoting, batch_rows):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([("row", "text"), *enumerate(cells)])
    found = read(save(text.getvalue()), {"row": "value", "text": "id"}, batch_rows=batch_rows)
    assert found == {"row": list(range(len(cells))), "text": [c.strip() or None for c in cells]}


def test_row_names_from_r_are_named_in_a_file_without_numbers(read, save):
    text = '"town","truth"\n"Ann","Lund","yes"\n"Bo","Lund","no"\n"Cy","Ystad","no"\n'
    with pytest.raises(InputError, match=r"line 2.*row names"):
        read(save(text), {"town": KINDS["town"]})


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
def test_row_names_from_r_are_named_and_the_advice_works(read, save, delimiter):
    text = '"town" "truth" "score"\n"1" "Lund" 1 0.75\n"2" "Lund" 0 0.5\n'
    with pytest.raises(InputError, match=r"row names.*col\.names = NA"):
        read(save(text.replace(" ", delimiter)), KINDS)
    assert read(save(f'"" {text}'.replace(" ", delimiter)), KINDS)["score"] == [0.75, 0.5]
