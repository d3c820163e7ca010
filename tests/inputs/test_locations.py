import json
from datetime import datetime

import pytest

from evalframe._errors import EvalframeWarning, InputError

N = {"n": "value"}


def test_markers_and_hidden_files_are_skipped(read, save, tmp_path):
    save({"n": [1]}, "part-0.snappy.parquet")
    save({"n": [2]}, "sub/000000_0")
    for name in ("_SUCCESS", ".part-0.crc", "part-0.md5", "sub_$folder$", "~$book.csv"):
        save(b"x", name)
    for name in ("_temporary/0/part.parquet", ".staging/part.parquet", "_metadata"):
        save({"n": [9]}, name)
    assert read(tmp_path, N) == {"n": [1, 2]}


def test_other_files_are_skipped_with_a_warning(read, save, tmp_path):
    save({"n": [1]})
    save("words", "notes.txt")
    with pytest.warns(EvalframeWarning, match="skipped 'notes.txt'"):
        assert read(tmp_path, N) == {"n": [1]}


def test_a_folder_of_both_formats_warns_of_copies(read, save, tmp_path):
    save({"n": [1]})
    save("n\n2\n")
    with pytest.warns(EvalframeWarning, match="both Parquet and text"):
        assert read(tmp_path, N) == {"n": [2, 1]}


def test_partition_values_are_text(read, save, tmp_path):
    for n, value in enumerate(["007", "1.1", "1.10", "__HIVE_DEFAULT_PARTITION__", "a%2Fb"]):
        save({"n": [n]}, f"v={value}/_day=2026-03-01/part.parquet")
    found = read(tmp_path, {"v": "key", "_day": "time"})
    assert found == {"v": ["007", "1.1", "1.10", None, "a/b"], "_day": [datetime(2026, 3, 1)] * 5}


def test_naming_a_partition_keeps_its_column(read, save):
    path = save({"n": [1, 2]}, "model=a/part.parquet")
    for given in (path, path.parent, path.parent / "*.parquet"):
        assert read(given, {"model": "key"}) == {"model": ["a", "a"]}


def test_a_file_s_own_column_outranks_its_folder(read, save, tmp_path):
    save({"model": ["own"]}, "Model=folder/part.parquet")
    assert read(tmp_path, {"model": "key"}) == {"model": ["own"]}


def test_globs(read, save, tmp_path, monkeypatch):
    for n, name in enumerate(["a/1.parquet", "a/deep/2.parquet", "b/3.parquet", "b/_4.parquet"]):
        save({"n": [n]}, name)
    monkeypatch.chdir(tmp_path)
    assert read("*/*.parquet", N) == {"n": [0, 2]}
    assert read("a/**/*.parquet", N) == {"n": [0, 1]}
    assert read("[b]", N) == {"n": [2]}


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_a_path_that_exists_is_never_a_glob(read, save, tmp_path, suffix):
    for n, name in enumerate(["run[1]/a[1]", "run1/a1", "run[1]/a1"]):
        save({"n": [n]} if suffix == ".parquet" else f"n\n{n}\n", name + suffix)
    assert read(tmp_path / f"run[1]/a[1]{suffix}", N) == {"n": [0]}
    assert read(tmp_path / "run[1]", N) == {"n": [2, 0]}
    assert read(tmp_path / f"run[1]/*{suffix}", N) == {"n": [2, 0]}


def test_a_file_that_is_named_twice_is_read_once(read, save, tmp_path):
    with pytest.warns(EvalframeWarning, match="more than once"):
        assert read([save({"n": [1]}), tmp_path], N) == {"n": [1]}


@pytest.mark.parametrize(
    ("files", "given", "message"),
    [
        ([], "gone.parquet", "gone.parquet does not exist"),
        ([], "*.parquet", r"No file matches .*\*.parquet"),
        (["out/_SUCCESS"], "out", "out holds no Parquet, CSV or TSV file"),
        (["out/a.json"], "out", "only 'a.json'"),
        (["out/000.gz"], "out", "name text files with other endings one by one"),
        (["book.xls"], "book.xls", r"\.xls files are not read"),
        (["t/_delta_log/0.json", "t/a.parquet"], "t/a.parquet", "a Delta table"),
        (["t/metadata/v1.metadata.json", "t/data/a.parquet"], "t", "an Iceberg table"),
    ],
)
def test_a_place_with_nothing_to_read_is_named(read, save, tmp_path, files, given, message):
    for name in files:
        save(b"x", name)
    with pytest.raises(InputError, match=message):
        read(tmp_path / given, N)


def test_an_empty_folder_is_named(read, tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path.name} holds no Parquet"):
        read(tmp_path, N)


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/00001-5f2c.metadata.json", "Iceberg"),
    ],
)
def test_no_path_into_a_table_with_a_log_is_read(read, save, tmp_path, monkeypatch, log, kind):
    save(b"x", f"lake/t/{log}")
    file = save({"n": [1]}, "lake/t/data/day=1/a.parquet")
    (tmp_path / "link").symlink_to(file.parent)
    monkeypatch.chdir(file.parent)
    globs = [tmp_path / "lake/*/data/*/*.parquet", tmp_path / "lake/**/*.parquet"]
    for given in (file, file.parent, tmp_path / "lake", tmp_path / "link", ".", file.name, *globs):
        with pytest.raises(InputError, match=f"{kind} table, .*lake/t, and those include deleted"):
            read(given, N)


@pytest.mark.parametrize("name", ["b.parquet", "b.csv", "day=2"])
def test_a_broken_link_in_a_folder_is_named(read, save, name):
    folder = save({"n": [1]}, "t/a.parquet").parent
    (folder / name).symlink_to("gone")
    with pytest.raises(InputError, match=f"{name} is a symbolic link to gone, which does not"):
        read(folder, N)


def test_a_table_s_neighbours_are_read(read, save):
    save(b"x", "t/_delta_log/0.json")
    save(b"x", "metadata/model.metadata.json")
    assert read(save({"n": [1]}, "t2/a.parquet").parent, N) == {"n": [1]}


def test_only_the_files_that_a_spark_stream_committed_are_read(read, save, tmp_path):
    files = [save({"n": [n]}, f"out/day=1/part- {n}.parquet") for n in range(4)]
    for batch, numbers in {"8": [3], "9.compact": [0], "10": [1], ".11.tmp": [2]}.items():
        entries = [{"path": f"hdfs://old/day=1/part-%20{n}.parquet"} for n in numbers]
        save("\n".join(["v1", *map(json.dumps, entries)]), f"out/_spark_metadata/{batch}")
    for given in ("out", "out/day=1", "*/*/*.parquet"):
        with pytest.warns(EvalframeWarning, match=r"does not list .*part- 2\.parquet"):
            assert read(tmp_path / given, N) == {"n": [0, 1]}
    with pytest.raises(InputError, match="_spark_metadata does not list"):
        read(files[2], N)
    assert read(save("n\n7\n", "out/labels.csv"), N) == {"n": [7]}
    save('v1\n{"pa', "out/_spark_metadata/11")
    with pytest.raises(InputError, match="11 is cut off"):
        read(tmp_path / "out", N)
