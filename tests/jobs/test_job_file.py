import pytest

import evalframe
from evalframe import InputError
from evalframe._jobs.job_file import load_job
from evalframe._jobs.settings import without_secrets
from evalframe._metrics.catalogue import CATALOGUE
from jobs.world import World, day

GATE = {"name": "g", "metric": "roc_auc", "min": 0.5}
DROP = GATE | {"min": None, "max_drop": 0.1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lookbak": 1}, "no option 'lookbak'. Did you mean 'lookback'"),
        ({"task": None}, "`task` is required"),
        ({"period": "daily"}, "`period` cannot be 'daily'. Did you mean 'day'"),
        ({"lookback": -1}, ": `lookback` cannot be -1"),
        ({"lookback": 10**12}, "off the calendar"),
        ({"confidence": 95}, "`confidence` cannot be 95"),
        ({"metrics": "rocauc"}, "Did you mean 'roc_auc'"),
        ({"timezone": "Mars/Olympus"}, "Mars/Olympus"),
        ({"inputs": []}, "`inputs` is empty"),
        ({"out": "predictions/store"}, "`out` is inside the input"),
        ({"out": "ftp://host/store"}, "s3://, gs:// or az:// address"),
        ({"gate_lag": 2, "lookback": 1}, "gate_lag = 2 reaches further back"),
        ({"bin": "y_score=q4", "by": "y_score"}, "quantile bands"),
        ({"tune_where": "id < 5", "threshold": "max_f1"}, "cannot use tune_where"),
        ({"time": "when"}, "`time`: there is no column 'when'"),
        ({"by": "regoin"}, "Did you mean 'region'"),
        ({"labels": "labels"}, r"\[labels\]: This must be a section"),
        ({"labels": {"inputs": "labels"}}, r"\[labels\]: `on` is required"),
        ({"labels": {"inputs": "lables", "on": "id"}}, "lables does not exist"),
        (
            {"labels": {"inputs": "labels", "on": "region"}},
            "`on`, in the labels: there is no column",
        ),
        ({"truth": "outcome"}, "`truth`, in the labels: there is no column 'outcome'"),
        ({"gate": [GATE | {"minimum": 1}]}, r"\[\[gate\]\] number 1: .*Did you mean 'min'"),
        ({"gate": [GATE | {"min": "high"}]}, "number 1: `min` cannot be 'high'"),
        ({"gate": [GATE | {"min": None}]}, "gate 'g': Give exactly one of"),
        ({"gate": [GATE | {"max": 1}]}, "exactly one of"),
        ({"gate": [GATE | {"segment_by": "regoin"}]}, "gate 'g': `segment_by`: .* mean 'region'.$"),
        ({"gate": [GATE, GATE]}, "2 gates are named 'g'"),
        ({"gate": [GATE | {"metric": "mae"}]}, "regression metric"),
        ({"gate": [GATE | {"metric": "recall"}], "threshold": None}, "`threshold` or `prediction`"),
        ({"gate": [DROP]}, "Set `baseline`"),
        ({"gate": [DROP | {"model": "old"}], "baseline": "old"}, "is the baseline itself"),
        ({"gate": [DROP | {"metric": "prevalence"}], "baseline": "old"}, "has no drop"),
        ({"gate": [GATE | {"on_inconclusive": "fial"}]}, "Did you mean 'fail'"),
    ],
)
def test_a_faulty_job_is_explained_and_writes_no_table(world, settings, message):
    world.add(1)
    world.job(**settings)
    with pytest.raises(InputError, match=message):
        world.run(1)
    assert not list(world.store.glob("*/*"))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--date", "1/3/2024"], "--date cannot be '1/3/2024'"),
        (["--date", "2024-03-02", "--through", "2024-03-01"], "is before --date"),
        ([], "--date"),
    ],
)
def test_faulty_dates(cli, world, args, message):
    assert message in cli("run", world.path, *args, code=2).stderr


def test_a_file_that_is_missing_or_not_toml(cli, world):
    world.path.write_text("inputs = predictions/")
    assert "not valid TOML" in cli("run", world.path, "--date", day(1), code=2).stderr
    assert "no job file" in cli("run", world.home, "--date", day(1), code=2).stderr


@pytest.mark.parametrize("inputs", ["predictions/", "predictions/*.parquet"])
def test_paths_start_from_the_job_file_wherever_it_lies(tmp_path, inputs):
    world = World(tmp_path / "team [a]")
    world.add(1)
    (world.home / "mine.py").write_text(
        "import evalframe\nfrom evalframe.formula import TP\n\n"
        "@evalframe.metric(task='binary')\ndef job_file_catches():\n    return TP\n"
    )
    world.job(inputs=inputs, plugin="mine.py", metrics="job_file_catches,tp")
    world.path.write_bytes(b"\xef\xbb\xbf" + world.path.read_bytes().replace(b"\n", b"\r\n"))
    try:
        metrics = world.run(1).metrics
    finally:
        CATALOGUE.pop(("binary", "job_file_catches"), None)
    mine, builtin = metrics.sort("metric", "model").partition_by("metric")
    assert mine["value"].equals(builtin["value"])
    assert (world.store / "metrics" / "day-2024-03-01.parquet").exists()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (dict.fromkeys(("inputs", "out"), "postgresql://me:hunter2@127.0.0.1/db"), "is inside"),
        ({"inputs": "host=127.0.0.1 password=hunter2"}, "not as KEY=VALUE"),
        (None, "cannot be read from an address"),
    ],
)
def test_a_password_in_the_wrong_place_is_not_repeated(world, keys, said):
    job = world.job(**keys) if keys else "postgresql://me:hunter2@127.0.0.1/db"
    with pytest.raises(InputError, match=said) as caught:
        evalframe.run(job, date="2024-03-01")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("given", "recorded"),
    [
        ("me:hunter2@db:5432/ml", "db:5432/ml"),
        ("me:hun?t=er2@db/ml", "db/ml"),
        ("db:5432/ml?user=me@example.com&password=hunter2", "db:5432/ml"),
        ("db:5432?password=hun@ter2", "db:5432"),
        ("[::1]:5432,db:5433/ml?user=me@example.com&password=hunter2", "[::1]:5432,db:5433/ml"),
        ("me:hunter2@db/ml?application_name=a@b&sslpassword=hunter2", "db/ml"),
    ],
)
def test_an_address_is_recorded_without_its_password(world, given, recorded):
    job = load_job(world.job(inputs=f"postgresql://{given}"))
    assert without_secrets(job).inputs == (f"postgresql://{recorded}",)
