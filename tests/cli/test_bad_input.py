"""Bad input is exit 2 with the cause and the fix, and earlier output stays as it was."""

import re
import shlex

import pytest

import evalframe
from evaluation.tables import refuses, scored

INFINITY = float("inf")
CASES = {
    "--truth y_ture": "--truth.*'y_ture'.*Did you mean 'y_true'",
    "--score y_scor": "--score.*Did you mean 'y_score'",
    "--weight nothing": "--weight.*'nothing'.*Choose from",
    "--score y_score,other": "--score y_score --score other",
    "--class-score y_score,other": "--class-score y_score --class-score other",
    "-m roc_acu": "Did you mean 'roc_auc'",
    "-m auc": "'roc_auc'",
    "-m mse": "regression metric.*--task",
    "-m fbeta": "for example fbeta@2",
    "-m lift@10": r"\(0, 1\]",
    "-m ece@2.5": "whole number",
    "-m f1@2": "takes no parameter",
    "--prediction y_true -m roc_auc": "needs scores.*--score",
    "--truth grade --prediction grade": "--task",
    "--task regresion": "Did you mean 'regression'",
    "--task regression --score y_score": "--score is for binary",
    "--truth word --prediction y_score --task regression": "'word'.*'a'",
    "--truth grade": "3 in 'grade'.*--where",
    "--score y_score --prediction grade": "3 in 'y_true', 'grade'",
    "--id grade": "grade = 0 is repeated",
    "--id gaps": "'gaps' has missing values in .*in.parquet",
    "--model gaps": "'gaps' has missing values",
    "--weight negative": "'negative' must be at least 0.*in.parquet.*-1",
    "--weight huge": r"'huge' can be at most 1e\+50.*in.parquet' holds 1e\+80",
    "--weight infinite": "'infinite' holds an infinite",
    "--score infinite": "'infinite' holds an infinite value in .*in.parquet",
    "--truth infinite --prediction y_score": "'infinite' holds an infinite",
    "--score word": "'word'.*'a'",
    "--weight zero": "weight of 0",
    "--score gaps --strict": "--strict.*'gaps'",
    "--score y_score --score y_score": "twice",
    "--score y_score --score other --prediction y_true": "as many of each",
    "--score y_score --score other --model word": "--model is for a long table",
    "--truth y_true --truth grade --prediction other": "as many --prediction",
    "--truth grade --class-score 0=y_score --class-score 1=other": "--class-score 2=COL",
    "--class-score other": "once for every class",
    "--curves 1": "two ends",
    "--confidence 95": "--confidence",
    "--format xml": "json",
    "--min-row 3": "--min-rows",
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    rows = scored(
        other=0.5,
        zero=0,
        huge=1e80,
        grade=[0, 1, 2] * 2,
        word=list("abcdef"),
        gaps=[1, 2, 3, 4, 5, None],
        negative=[1, 1, 1, 1, 1, -1],
        infinite=[0.5] * 5 + [INFINITY],
    )
    rows.write_parquet(folder / "in.parquet")
    evalframe.evaluate(rows, out=folder / "out")
    return folder


@pytest.mark.parametrize("flags", CASES)
def test_the_cause_is_named_and_nothing_changes(cli, earlier, flags):
    before = contents(earlier)
    arguments = (earlier / "in.parquet", "--out", earlier / "out", *shlex.split(flags))
    done = cli("evaluate", *arguments, code=2)
    assert re.search(CASES[flags], done.stderr), done.stderr
    assert (done.stdout, contents(earlier)) == ("", before)


def test_a_missing_file_is_named_and_no_folder_is_made(cli, tmp_path):
    done = cli("evaluate", tmp_path / "absent.csv", "--out", tmp_path / "out", code=2)
    assert "absent.csv" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("column", "named"), [("y_true", "truth="), ("y_score", "score=")])
def test_a_missing_default_column_names_its_option_and_the_columns(column, named):
    with refuses(f"{named}.*the columns are .*'mine'"):
        evalframe.evaluate(scored().rename({column: "mine"}))


def test_python_options_are_checked_too():
    with refuses("no option 'min_row'. Did you mean 'min_rows'"):
        evalframe.evaluate(scored(), min_row=3)
    with refuses("by= cannot be"):
        evalframe.evaluate(scored(), by=[["a", "b"]])
