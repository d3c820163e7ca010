from datetime import datetime

import openpyxl
import pytest

from evalframe._errors import InputError

N = {"n": "value"}


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


def test_a_sheet_as_people_make_it(read, workbook):
    times = [datetime(2026, 3, 1), datetime(2026, 3, 2, 9, 30), None]
    path = workbook(
        March=[
            ["Scores for March"],
            [],
            [None, "id", "p", "y", "t"],
            [None, "007", 0.1234567890123456, True, times[0]],
            [],
            [None, 7, "0.5", False, times[1]],
            [None, 'a, "b"\nc', "#DIV/0!", None, None],
        ]
    )
    assert read(path, {"id": "key", "p": "number", "y": "value", "t": "time"}) == {
        "id": ["007", "7", 'a, "b"\nc'],
        "p": [0.1234567890123456, 0.5, None],
        "y": [True, False, None],
        "t": times,
    }


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_a_stored_number_has_no_ambiguous_mark(read, workbook, decimal):
    path = workbook(a=[["n", "size"], [1.234, "0,5"], [2.345, "1,5"]])
    assert read(path, N, decimal=decimal) == {"n": [1.234, 2.345]}


def test_choosing_a_sheet(read, workbook):
    path = workbook(old=[["n"], [1]], new=[["n"], [2]], blank=[])
    assert read(path, N, table="New") == {"n": [2]}
    for table, message in [
        (None, "name the sheet with .*'old', 'new'"),
        ("neww", "no sheet 'neww'. Did you mean 'new'"),
        ("blank", r"\(blank\) is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path, N, table=table)


def test_a_total_is_refused(read, workbook):
    with pytest.raises(InputError, match="ends with a total"):
        read(workbook(a=[["id", "n"], ["a", 1], ["b", 2], ["Total", 3]]), N)


def test_a_file_that_is_no_workbook(read, save):
    with pytest.raises(InputError, match="not a workbook"):
        read(save("n\n1\n", "a.xlsx"), N)
