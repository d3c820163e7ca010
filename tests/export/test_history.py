"""An export drops only the periods that were pruned from the store that exported them."""

import shutil
from datetime import date

import polars as pl
import pytest

from evalframe import EvalframeWarning, InputError
from evalframe._api.export import export
from evalframe._storage.identity import NAME
from evalframe._storage.runs import Run
from evalframe._storage.store import Store
from evalframe._tables import TABLES


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def night(store, days, judged=(), grain="day"):
    run_id = Run.start("run").run_id
    with Store(store, "binary", grain).writing() as writer:
        for table, numbers in {"metrics": days, "runs": days, "checks": judged}.items():
            for period in (date(2024, 3, number) for number in numbers):
                rows = pl.DataFrame([{"grain": grain, "period": period, "run_id": run_id}])
                writer.replace(table, period, TABLES[table].conform(rows))


def prune(store, number, tables="*"):
    for path in store.glob(f"{tables}/day-2024-03-{number:02}.parquet"):
        path.unlink()


def days(target, table="metrics"):
    return [period.day for (period,) in target.sql(f"SELECT period FROM {table} ORDER BY 1")]


def as_the_first_release_left_it(store, target):
    (store / NAME).unlink()
    target.sql("DROP TABLE evalframe_kept")
    target.sql("DELETE FROM evalframe_export WHERE name IN ('(store)', 'evalframe_kept')")


def test_a_new_store_is_refused_then_merged_then_pruned_then_mirrored(target, store):
    night(store, [1, 2, 3])
    export(store, to=target.to)
    shutil.rmtree(store)
    night(store, [3, 4, 5])
    with pytest.raises(InputError, match=r"2 periods from 2024-03-01 to 2024-03-02.*merge=True"):
        export(store, to=target.to)
    assert days(target) == [1, 2, 3]

    export(store, to=target.to, merge=True)
    export(store, to=target.to)
    assert days(target) == days(target, "runs") == [1, 2, 3, 4, 5]
    prune(store, 3)
    export(store, to=target.to)
    assert days(target) == [1, 2, 4, 5]
    export(store, to=target.to, replace=True)
    assert days(target) == days(target, "runs") == [4, 5]


def test_a_store_that_is_new_each_night_keeps_its_checks_and_their_runs(target, store):
    for number in (2, 3, 4):
        shutil.rmtree(store, ignore_errors=True)
        night(store, [number - 1, number], judged=[number])
        export(store, to=target.to, merge=True)
    assert days(target) == [1, 2, 3, 4]
    assert days(target, "checks JOIN runs USING (run_id, period)") == [2, 3, 4]
    assert days(target, "metrics JOIN runs USING (run_id, period)") == [1, 2, 3, 4]


def test_checks_alone_are_history_too(duck, store):
    night(store, [1, 2], judged=[1, 2])
    export(store, to=duck.to)
    shutil.rmtree(store)
    night(store, [1, 2], judged=[2])
    with pytest.raises(InputError, match="checks for 2024-03-01"):
        export(store, to=duck.to)


def test_a_kept_check_does_not_double_its_run(duck, store):
    night(store, [1], judged=[1])
    export(store, to=duck.to)
    prune(store, 1, "checks")
    export(store, to=duck.to, merge=True)
    assert days(duck, "checks") == days(duck, "runs") == [1]


def test_a_store_that_was_rebuilt_whole_needs_no_flag(duck, store):
    night(store, [1, 2])
    export(store, to=duck.to)
    shutil.rmtree(store)
    night(store, [1, 2, 3])
    export(store, to=duck.to)
    assert days(duck) == [1, 2, 3]


def test_an_older_copy_was_not_pruned(duck, store, tmp_path):
    night(store, [1])
    backup = shutil.copytree(store, tmp_path / "backup")
    night(store, [2, 3])
    export(store, to=duck.to)
    shutil.rmtree(store)
    backup.rename(store)
    night(store, [3, 4])
    with pytest.raises(InputError, match="results for 2024-03-02"):
        export(store, to=duck.to)


@pytest.mark.parametrize("run_since", [False, True])
def test_a_store_of_the_first_release_is_known_by_its_runs(target, store, run_since):
    night(store, [1, 2, 3])
    export(store, to=target.to)
    as_the_first_release_left_it(store, target)
    prune(store, 1)
    if run_since:
        night(store, [3])
    export(store, to=target.to)
    assert days(target) == [2, 3]


def test_a_database_of_the_first_release_is_protected(target, store):
    night(store, [1, 2])
    export(store, to=target.to)
    as_the_first_release_left_it(store, target)
    shutil.rmtree(store)
    night(store, [2, 3])
    with pytest.raises(InputError, match="merge=True"):
        export(store, to=target.to)


@pytest.mark.parametrize("merge", [False, True])
def test_weeks_do_not_mix_with_days(duck, store, merge):
    night(store, [4])
    export(store, to=duck.to)
    shutil.rmtree(store)
    night(store, [4], grain="week")
    with pytest.raises(InputError, match=r"history by day.*replace=True"):
        export(store, to=duck.to, merge=merge)


def test_an_evaluation_is_mirrored_but_not_over_a_history(duck, store, folder_of):
    night(store, [1])
    export(store, to=duck.to)
    shutil.rmtree(store)
    folder_of("store", metrics=[{"grain": "day", "period": date(2024, 3, 8)}])
    with pytest.raises(InputError, match="replace=True"):
        export(store, to=duck.to)
    export(store, to=duck.to, replace=True)
    folder_of("store", metrics=[{"grain": "day", "period": date(2024, 3, 9)}])
    with pytest.warns(EvalframeWarning, match="merge=True has no effect"):
        export(store, to=duck.to, merge=True)
    assert days(duck) == [9]


def test_the_flags(cli, duck, store, tmp_path):
    night(store, [1])
    night(other := tmp_path / "other", [2])
    cli("export", store, "--to", duck.to)
    cli("export", other, "--to", duck.to, "--merge", "--replace", code=2)
    cli("export", other, "--to", duck.to, "--merge")
    assert days(duck) == [1, 2]
    cli("export", other, "--to", duck.to, "--replace")
    assert days(duck) == [2]
