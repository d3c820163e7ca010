import gzip
import io
import os
import socket
import uuid
from datetime import UTC, date, datetime

import boto3
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from moto.server import ThreadedMotoServer
from obstore.exceptions import GenericError
from obstore.store import S3Store

import evalframe
from evalframe import _object_store
from evalframe._errors import EnvironmentFailure, EvalframeWarning, InputError
from evalframe._inputs import open_source
from evalframe._inputs.faults import reading
from evalframe._options import TextOptions

KEY, SECRET, TOKEN = "dummy-key-id", "dummy-secret-key", "dummy-session-token"
N = {"n": "value"}


def parquet(**columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


def arrow_parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


ODD_FOLDERS = ["Zürich", "100%", "a%20b", "run#1", "a+b c"]
EVENING = datetime(2026, 3, 1, 20)
OBJECTS = {
    **{f"{folder}/{folder}.parquet": parquet(n=[6]) for folder in ODD_FOLDERS},
    "table/": b"",
    "lake/delta/_delta_log/0.json": b"{}",
    "lake/delta/day=1/a.parquet": parquet(n=[1]),
    "lake/hudi/.hoodie/hoodie.properties": b"x",
    "lake/hudi/day=1/a.parquet": parquet(n=[1]),
    "lake/iceberg/metadata/v1.metadata.json": b"{}",
    "lake/iceberg/day=1/a.parquet": parquet(n=[1]),
    "stream/_spark_metadata/0": b'v1\n{"path": "s3a://scores/stream/day=1/part-a.parquet"}',
    "stream/day=1/part-a.parquet": parquet(n=[1]),
    "stream/day=1/part-b.parquet": parquet(n=[2]),
    "hive.parquet": arrow_parquet(
        {"t": [EVENING]}, use_deprecated_int96_timestamps=True, store_schema=False
    ),
    "india.parquet": arrow_parquet(
        {
            "t": pa.array([EVENING], pa.timestamp("us", "+05:30")),
            "id": pa.array([uuid.UUID(int=7).bytes], pa.uuid()),
        }
    ),
    "table/v=1.1/a.parquet": parquet(n=[1], t=[datetime(2026, 3, 1, 23, tzinfo=UTC)]),
    "table/v=1.10/a.parquet": parquet(n=[2], t=[datetime(2026, 3, 2, 23, tzinfo=UTC)]),
    "table/v=1.10/.a.parquet.crc": b"crc",
    "table/_temporary/a.parquet": parquet(n=[9]),
    "table/_SUCCESS": b"",
    "table-old/a.parquet": parquet(n=[8]),
    "odd/run[1].parquet": parquet(n=[3]),
    "odd/run1.parquet": parquet(n=[4]),
    "spaced/v=a%2Fb c/000000_0": parquet(n=[5]),
    "long.parquet": parquet(n=range(250)),
    "long.csv.gz": gzip.compress(
        b"Title\nn;s\n" + b"".join(b"%d;0,5\n" % n for n in range(250)),
    ),
    "mac.csv": b"n,s\r1,2\r",
    "cut.parquet": parquet(n=range(100))[:200],
}


@pytest.fixture(scope="module", autouse=True)
def bucket():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        settings = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_SESSION_TOKEN": TOKEN,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "POLARS_CLOUD_MAX_RETRIES": "0",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        client = boto3.Session().client("s3")
        client.create_bucket(Bucket="scores")
        for key, body in OBJECTS.items():
            client.put_object(Bucket="scores", Key=key, Body=body)
        yield client
        client.close()
    server.stop()


@pytest.mark.parametrize(
    "address",
    [
        "s3://scores/table",
        "s3a://scores/table/",
        "s3://scores/table/*/*.parquet",
        "s3://scores/tabl?/**/a.parquet",
        "s3://scores/table/v=1.*",
    ],
)
def test_a_folder_with_partitions(read, address):
    assert read(address, {"v": "key", **N}) == {"v": ["1.1", "1.10"], "n": [1, 2]}


def test_the_record_of_a_run_holds_no_secret():
    options = {"truth": "n", "prediction": "n", "task": "regression", "metrics": "mae"}
    runs = evalframe.evaluate("s3://scores/table", **options).runs
    assert runs.select("n_used", "inputs").row(0) == (2, '["s3://scores/table"]')
    assert not [secret for secret in (KEY, SECRET, TOKEN) if secret in runs.write_json()]


def test_a_key_that_exists_is_never_a_glob(read):
    assert read("s3://scores/odd/run[1].parquet", N) == {"n": [3]}


def test_escapes_spaces_and_files_with_no_extension(read):
    assert read("s3://scores/spaced", {"v": "key", **N}) == {"v": ["a/b c"], "n": [5]}


@pytest.mark.parametrize("key", ["long.parquet", "long.csv.gz"])
def test_an_object_is_read_in_batches(batches, key):
    found = batches(f"s3://scores/{key}", N, batch_rows=100)
    assert max(batch.height for batch in found) <= 100
    assert pl.concat(found)["n"].to_list() == list(range(250))


def test_objects_of_other_days_are_left_out(read):
    source = open_source("s3://scores/table", TextOptions())
    day = source.within("t", "Asia/Tokyo", date(2026, 3, 2), date(2026, 3, 3))
    assert read(day, N) == {"n": [1]}


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("s3://gone/a.parquet", "s3://gone/a.parquet: there is no such bucket"),
        ("s3://scores/tab", "s3://scores/tab: there is no such object or folder"),
        ("s3://scores/tab/", "There is nothing at s3://scores/tab/"),
        ("s3://scores/table/*.csv", "There is nothing at"),
        ("s3://scores/mac.csv", "ends its lines with a carriage return alone"),
        ("s3://scores/cut.parquet", "s3://scores/cut.parquet is empty, cut off or not Parquet"),
        ("s3://scores/table//v=1.1", "a key with '//'"),
        (f"s3://{KEY}:{SECRET}@scores/table", "must not carry credentials"),
        (f"s3://{KEY}:a/{SECRET}@scores/table", "must not carry credentials"),
        (f"s3://scores/table?X-Amz-Signature={SECRET}", "must not carry credentials"),
        (
            f"https://me:{SECRET}@127.0.0.1/a.csv?sig={TOKEN}",
            "Give a path, or an s3://, gs:// or az:// address",
        ),
    ],
)
def test_a_bad_address_is_named_without_its_secrets(read, address, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(address, N)
    assert not [secret for secret in (KEY, SECRET, TOKEN) if secret in str(refusal.value)]


def test_a_server_that_is_down_is_the_environment_s_fault(read, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(EnvironmentFailure, match="s3://down/a could not be fetched"):
            read("s3://down/a", N)


def test_a_server_s_echo_of_the_credentials_is_dropped():
    said = f"Generic S3 error: 403 for {KEY}: <?xml?><Error><Signed>{TOKEN[1:]}</Signed></Error>"
    with pytest.raises(EnvironmentFailure) as failure, reading("s3://scores/a"):
        raise OSError(said)
    assert "403 for ***: )" in str(failure.value)


@pytest.mark.parametrize("folder", ODD_FOLDERS)
def test_a_key_is_taken_as_typed(read, folder):
    for rest in ("", "/*.parquet", f"/{folder}.parquet"):
        assert read(f"s3://scores/{folder}{rest}", N) == {"n": [6]}


@pytest.mark.parametrize("kind", ["Delta", "Hudi", "Iceberg"])
@pytest.mark.parametrize("rest", ["", "/day=1", "/day=1/a.parquet", "*/*/*.parquet"])
def test_no_path_into_a_table_with_a_log_is_read(read, kind, rest):
    # The Delta log here is a stand-in, so even the table itself cannot be read.
    with pytest.raises(InputError, match=f"{kind} (table|log)"):
        read(f"s3://scores/lake/{kind.lower()}{rest}", N)


@pytest.mark.parametrize("key", ["stream", "stream/day=1"])
def test_only_the_files_that_a_spark_stream_committed_are_read(read, key):
    with pytest.warns(EvalframeWarning, match=r"does not list .*b\.parquet"):
        assert read(f"s3://scores/{key}", N) == {"n": [1]}


@pytest.mark.parametrize("key", ["hive.parquet", "india.parquet"])
def test_an_instant_falls_on_the_same_day_as_on_disk(read, save, key):
    for path in (f"s3://scores/{key}", save(OBJECTS[key], key)):
        source = open_source(path, TextOptions())
        day = source.within("t", "Asia/Tokyo", date(2026, 3, 2), date(2026, 3, 3))
        assert read(day, {"t": "time"}, timezone="Asia/Tokyo") == {"t": [datetime(2026, 3, 2, 5)]}


def test_a_uuid_is_its_usual_text(read):
    assert read("s3://scores/india.parquet", {"id": "id"}) == {"id": [str(uuid.UUID(int=7))]}


def test_an_object_that_is_replaced_during_a_run_fails_it(read, bucket):
    bucket.put_object(Bucket="scores", Key="busy/a.parquet", Body=parquet(n=[1]))
    source = open_source("s3://scores/busy", TextOptions())
    bucket.put_object(Bucket="scores", Key="busy/a.parquet", Body=parquet(n=[2]))
    with pytest.raises(EnvironmentFailure, match=r"a\.parquet was changed or removed"):
        read(source, N)


@pytest.fixture
def aws_folder(save, tmp_path, monkeypatch):
    """The keys and the region are in ~/.aws, and not in the environment."""
    keys = f"aws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
    config = f"region = eu-north-1\nendpoint_url = {os.environ['AWS_ENDPOINT_URL']}\n"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(save(f"[profile ml]\n{config}", ".aws/config")))
    monkeypatch.setenv(
        "AWS_SHARED_CREDENTIALS_FILE", str(save(f"[ml]\n{keys}", ".aws/credentials"))
    )
    # If the files were missed, the fallback would ask the test's server, and fail.
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", os.environ["AWS_ENDPOINT_URL"])
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "REGION"):
        monkeypatch.delenv(f"AWS_{name}")


def test_a_profile_gives_the_keys_and_the_region(read, aws_folder, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "ml")
    store, _ = _object_store.open_store("s3://scores")
    assert (store.config["region"], store.credential_provider()["access_key_id"]) == (
        "eu-north-1",
        KEY,
    )
    assert read("s3://scores/table", N) == {"n": [1, 2]}
    monkeypatch.setenv("AWS_PROFILE", "other")
    with pytest.raises(EnvironmentFailure, match=r"profile \(other\) could not be found"):
        read("s3://scores/table", N)


def test_the_aws_files_are_read_without_boto3(aws_folder, monkeypatch):
    monkeypatch.setattr(_object_store, "find_spec", lambda name: None)
    store, key = _object_store.open_store("s3://scores/long.parquet")
    assert (store.config["region"], store.config["access_key_id"]) == ("eu-north-1", KEY)
    assert store.head(key)["size"] == len(OBJECTS[key])


def test_a_bucket_s_region_is_looked_up_if_nothing_sets_it(monkeypatch):
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setattr("pyarrow.fs.resolve_s3_region", {"scores": "ap-south-1"}.get)
    store, _ = _object_store.open_store("s3://scores/a")
    assert store.config["region"] == "ap-south-1"


@pytest.mark.parametrize(("key", "rows"), [("odd/run1.parquet", [4]), ("table", [1, 2])])
def test_no_right_to_list_the_rest_of_the_bucket_is_needed(read, monkeypatch, key, rows):
    allowed = S3Store.list

    def guarded(store, prefix, **options):
        if prefix != "table":
            raise GenericError("Generic S3 error: status code: 403 Forbidden")
        return allowed(store, prefix, **options)

    monkeypatch.setattr(S3Store, "list", guarded)
    assert read(f"s3://scores/{key}", N) == {"n": rows}
