import duckdb
import polars as pl
import pytest

from evalframe import InputError
from jobs.world import examples, labels_of

REGIONS = {"inputs": "regions.csv", "on": "region=code"}


def sizes(result):
    return result.metrics.filter(model="new", metric="recall")["segment", "n"].rows()


def test_lookups_chain_and_neither_multiply_nor_drop_rows(world):
    world.add(1)
    world.put("regions.csv", pl.DataFrame({"code": ["EU", "EU"], "team": 7, "loaded": [1, 2]}))
    world.put("teams.parquet", pl.DataFrame({"team": 7, "lead": ["old", "new"], "since": [1, 2]}))
    teams = {"inputs": "teams.parquet", "on": "team", "latest": "since"}
    world.job(lookup=[REGIONS, teams], derive="who=UPPER(lead)", by="who")
    assert dict(sizes(world.run(1))) == {"(all)": 120, "NEW": 60, "(null)": 60}
    assert "120 of 240 rows match nothing in the lookup" in world.warnings
    assert "One such key is 'US'" in world.warnings


def test_a_lookup_and_the_time_may_rest_on_derived_columns(world):
    world.add(1)
    world.put("regions.csv", pl.DataFrame({"code": ["eu", "us"], "team": "a"}))
    derive = ["region=LOWER(region)", "due=at + INTERVAL '12 hours'"]
    world.job(lookup=[REGIONS], derive=derive, by="team", time="due")
    assert sizes(world.run(2)) == [("(all)", 60), ("a", 60)]


@pytest.mark.parametrize(
    ("lookup", "message"),
    [
        (REGIONS, r"Rows of the lookup .*regions\.csv' disagree .* code = 'EU'.*`latest`"),
        (REGIONS | {"on": "region"}, "`on`, in the lookup .*: there is no column 'region'"),
        (REGIONS | {"latest": "since"}, "`latest`, in the lookup .*: there is no column 'since'"),
        (REGIONS | {"absent": 0}, r"\[\[lookup\]\] number 1: There is no option 'absent'"),
        (REGIONS | {"inputs": "gone.csv"}, r"gone\.csv"),
    ],
)
def test_refusals(world, lookup, message):
    world.add(1)
    world.put("regions.csv", pl.DataFrame({"code": "EU", "team": ["a", "b"]}))
    world.job(lookup=[lookup], by="team")
    with pytest.raises(InputError, match=message):
        world.run(1)
    assert not list(world.store.glob("metrics/*"))


def test_each_input_names_its_own_table_of_a_database(world):
    table = examples(1)
    world.put("p.parquet", table.drop("y_true"))
    world.put("l.parquet", labels_of(table))
    with duckdb.connect(world.home / "all.duckdb") as database:
        for name in "pl":
            database.read_parquet(str(world.home / f"{name}.parquet")).create(name)
        database.sql("CREATE TABLE r AS SELECT unnest(['EU', 'US']) AS region, 'a' AS team")
    world.job(
        inputs="all.duckdb",
        table="p",
        labels={"inputs": "all.duckdb", "table": "l", "on": "id"},
        lookup=[{"inputs": "all.duckdb", "table": "r", "on": "region"}],
        by="team",
    )
    assert sizes(world.run(1)) == [("(all)", 120), ("a", 120)]


def test_latest_may_be_in_iso_form_whatever_the_jobs_date_format(world):
    world.add(1, examples(1).with_columns(pl.col("at").dt.epoch("ms")))
    since = ["2024-03-09 10:00:00", "2024-03-01 10:00:00"]
    world.put("regions.csv", pl.DataFrame({"code": "EU", "team": ["new", "old"], "since": since}))
    world.job(lookup=[REGIONS | {"latest": "since"}], by="team", date_format="ms")
    assert dict(sizes(world.run(1)))["new"] == 60
