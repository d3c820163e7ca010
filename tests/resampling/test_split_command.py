"""`evalframe split` on files, and what it does with bad input."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evalframe import InputError, split

ROWS = pl.DataFrame({"id": range(20)}).with_columns(
    y=pl.col("id") % 2,
    user=pl.col("id") // 5,
    rare=pl.when(pl.col("id") == 0).then(pl.lit("odd")).otherwise(pl.lit("usual")),
    holed=pl.when(pl.col("id") > 1).then("id"),
    day=pl.date(2025, 3, pl.col("id") + 1),
    twice=pl.col("id") % 10,
)


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.write_parquet("rows.parquet")


@pytest.mark.parametrize(
    ("options", "summary"),
    [
        ("holdout", "20 rows to out.parquet. Added role: 1 split with 5 test rows."),
        ("kfold --folds 3", "Added repeat, fold: 3 splits, each with 6 to 7 test rows."),
        ("subsample", "500 rows to out.parquet. Added repeat, role: 25 splits, each with 5 test"),
        ("bootstrap --repeats 2", "40 rows to out.parquet. Added repeat, draws, role: 2 splits"),
        ("time --time day --folds 3 --gap 2d", "Added fold, role: 3 splits, each with 5 test"),
    ],
)
def test_the_command_says_what_it_wrote(cli, options, summary):
    done = cli("split", "rows.parquet", "--out", "out.parquet", "--method", *options.split())
    assert summary in done.stdout
    assert not done.stderr


@pytest.mark.parametrize(("out", "separator"), [("new/out.csv", ","), ("out.TSV", "\t")])
def test_the_command_and_the_function_agree(cli, out, separator):
    flags = "--method kfold --id ID --stratify y --seed 3 --index-only"
    cli("split", "rows.parquet", *flags.split(), "--out", out)
    expected = split(ROWS, method="kfold", id="id", stratify="y", seed=3)
    written = pl.read_csv(out, separator=separator)
    assert_frame_equal(written, expected.select("id", "repeat", "fold"))


def test_every_form_of_a_table_gives_the_same_split(tmp_path):
    data = ROWS.with_columns(flag=pl.col("y") == 1, label=pl.col("y").cast(pl.Float64))
    data.to_pandas().to_csv("pandas.csv", index=False)
    (tmp_path / "parts").mkdir()
    data.head(7).cast({"id": pl.Int16}).write_parquet("parts/b.parquet")
    data.tail(13).write_parquet("parts/a.parquet")
    forms = ["pandas.csv", "parts", data.lazy(), data.to_arrow(), data.to_pandas().set_index("id")]
    for stratify in ("y", "flag", "label"):
        options = {"method": "kfold", "id": "id", "stratify": stratify, "index_only": True}
        for form in forms:
            result = split(form, **options).cast({"id": pl.Int64}).sort("id")
            assert_frame_equal(result, split(data, **options))


def test_a_text_file_keeps_its_cells(tmp_path):
    lines = ["id,country,amount", "007,NA,1.5", "7,DE,", '8,"a,b",2.25', "9,null,1234.125"]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    split("in.csv", method="holdout", id="id", out="out.csv")
    written = (tmp_path / "out.csv").read_text().splitlines()
    assert [line.rpartition(",")[0] for line in written] == lines


@pytest.mark.filterwarnings("ignore:stratify=")
@pytest.mark.parametrize("name", ["^g$", "*", "row", "at"])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
@pytest.mark.parametrize("index_only", [False, True])
def test_any_column_name_will_do(name, dtype, index_only):
    long = ROWS.select("id", "user").join(pl.DataFrame({"model": ["a", "b"]}), how="cross")
    long = long.cast(dtype, strict=False).with_columns(long["model"])
    for column, flag in [("id", "id"), ("user", "cluster"), ("user", "stratify"), ("user", "time")]:
        if (flag, dtype) == ("time", pl.String):
            continue
        method = {"method": "time", "folds": 2} if flag == "time" else {"method": "holdout"}
        options = method | {"id": "id", "index_only": index_only}
        options |= {"test_size": 0.1} if flag == "stratify" else {}
        renamed = pl.DataFrame({name if c.name == column else c.name: c for c in long})
        result = split(renamed, **options | {flag: name})
        assert result.rows() == split(long, **options | {flag: column}).rows()
        assert name in result.columns or (index_only and flag != "id")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("k-fold", "Did you mean 'kfold'?"),
        ("kfold --folds 21", "more than the 20 rows can fill. Give --folds 20 or fewer"),
        ("kfold --cluster user", "more than the 4 clusters can fill"),
        ("kfold --folds 1", "Give 2 or more"),
        ("kfold --folds 0", "--folds cannot be 0"),
        ("kfold --repeats 0", "--repeats cannot be 0"),
        ("kfold --seed -1", "--seed cannot be -1"),
        ("kfold --stratify id", "alone in their stratum of 'id'"),
        ("kfold --stratify rar", "--stratify: there is no column 'rar'. Did you mean 'rare'?"),
        ("kfold --test-size 0.2", "no use for --test-size"),
        ("kfold --id twice", "'0' in 'twice' is a duplicate"),
        ("kfold --id twice --cluster user", "lies in more than one cluster"),
        ("kfold --id holed", "'holed' is empty in 2 of 20 rows"),
        ("kfold --index-only", "--index-only needs --id"),
        ("kfold --stable", "--stable needs --id or --cluster"),
        ("bootstrap --stable --id id", "no use for --stable"),
        ("holdout --repeats 2", "use --method subsample"),
        ("holdout --test-size 0.01", "leaves the test side empty"),
        ("holdout --test-size 0.99", "leaves the training side empty"),
        ("holdout --test-size 25", "between 0 and 1"),
        ("holdout --test-size nan", "between 0 and 1"),
        ("time", "needs --time"),
        ("time --time day --stratify y", "no use for --stratify"),
        ("time --time holed", "'holed' is empty in 2 of 20 rows"),
        ("time --time rare", "error: --time: the column 'rare' holds"),
        ("time --time user", "needs 6 different times, but the rows have only 4"),
        ("time --time day --gap 30d", "leaves the first fold nothing to train on"),
        ("time --time day --gap 99999y", "--gap"),
        ("time --time day --gap 7", "such as 7d"),
        ("time --time day --gap -1d", "such as 7d"),
        ("time --time id --gap 7d", "give a number in its units"),
    ],
)
def test_bad_usage_names_the_fix_and_keeps_the_earlier_output(cli, tmp_path, options, message):
    (tmp_path / "out.csv").write_text("earlier")
    done = cli("split", "rows.parquet", "--out", "out.csv", "--method", *options.split(), code=2)
    assert message in done.stderr
    assert (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("kfold --stratify rare", "fewer than 5 rows with 'odd', so some folds may have none"),
        ("holdout --stratify rare", "fewer than 4 rows with 'odd', so one side may have none"),
        ("bootstrap --stratify rare", "always drawn and never tested"),
        ("bootstrap --cluster y", "drew all 2 clusters, and so have no test rows"),
        ("kfold --cluster holed", "'holed' is empty in 2 of 20 rows. They count as one cluster"),
        ("kfold --stable --cluster user", "the 4 clusters left a fold empty"),
        ("holdout --stable --id id --test-size 0.0001", "left a side empty"),
        ("holdout --stable --id id --stratify y", "--stratify has no effect"),
    ],
)
def test_a_sound_but_surprising_split_warns(cli, options, message):
    done = cli("split", "rows.parquet", "--out", "out.csv", "--method", *options.split())
    assert message in done.stderr
    assert done.stderr.startswith("warning: ")


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("rows.parquet", "./rows.parquet", "is one of the inputs"),
        ("*.parquet", "rows.parquet", "is one of the inputs"),
        (".", "new.parquet", "inside the input folder"),
        ("rows.parquet", "out.xlsx", "ends in .parquet, .csv or .tsv"),
        ("rows.parquet", "rows.parquet/out.csv", "is a file, but a folder is needed"),
    ],
)
def test_the_input_is_never_replaced(cli, tmp_path, source, out, message):
    assert message in cli("split", source, "--method", "kfold", "--out", out, code=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["rows.parquet"]
    assert_frame_equal(pl.read_parquet("rows.parquet"), ROWS)


@pytest.mark.parametrize("name", ["fold", "Repeat"])
def test_an_index_column_never_replaces_one_of_the_users(name):
    data = ROWS.rename({"user": name})
    with pytest.raises(
        InputError, match=f"already has '{name}'. Rename that, or .*index_only=True"
    ):
        split(data, method="kfold")
    assert split(data, method="kfold", id="id", index_only=True).shape == (20, 3)
    assert split(data, method="holdout")[name].equals(data[name])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ROWS, {}, "Set method= to one of holdout"),
        (ROWS, {"method": "kfold", "fold": 3}, "Did you mean 'folds'"),
        (ROWS.clear(), {"method": "kfold"}, "no rows"),
        (ROWS.head(1), {"method": "bootstrap"}, "only 1 row"),
        (ROWS.select(pl.all().implode()), {"method": "kfold", "id": "id"}, "'id'.* List"),
        (ROWS.with_columns(pl.concat_list("y")), {"method": "kfold", "out": "o.csv"}, ".parquet"),
        (
            pl.DataFrame({"id": range(10**6)}),
            {"method": "bootstrap", "repeats": 10**5},
            "about 100,000,000,000.* Give fewer",
        ),
    ],
)
def test_bad_input_in_python(data, options, message):
    with pytest.raises(InputError, match=message):
        split(data, **options)
