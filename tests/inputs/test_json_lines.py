import gzip

import pytest

from evalframe._errors import EvalframeWarning, InputError
from evalframe._inputs import open_source
from evalframe._inputs.formats import json_lines
from evalframe._options import TextOptions

N = {"n": "value"}


@pytest.fixture(autouse=True, params=[1, 2**20])
def _block_size(request, monkeypatch):
    monkeypatch.setattr(json_lines, "BLOCK_BYTES", request.param)


def test_types_and_keys_come_from_every_line(save):
    path = save(
        '{"n": 1, "id": "007", "o": {"a": 1}, "p": []}\n{"n": NaN, "id": "a \\"NaN"}\n'
        '{"n": 0.5, "id": 8, "o": {"b": 2}, "p": [0.5], "^l.*$": true}',
        "a.jsonl",
    )
    assert open_source(path, TextOptions()).whole().to_dict(as_series=False) == {
        "n": [1.0, None, 0.5],
        "id": ["007", 'a "NaN', "8"],
        "o": [{"a": 1, "b": None}, None, {"a": None, "b": 2}],
        "p": [[], None, [0.5]],
        "^l.*$": [None, None, True],
    }


def test_gzip_a_bom_and_blank_lines(read, save):
    text = '\ufeff{"n": 1}\r\n\r\n{"n": 18446744073709551615}\r\n \r\n'
    path = save(gzip.compress(text.encode()), "a.ndjson.gz")
    assert read(path, {"n": "id"}) == {"n": ["1", str(2**64 - 1)]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"n": 2', "not valid JSON"),
        ('{"n": 2}{"n": 3}', "not valid JSON"),
        ("2", "not an object"),
        ("[", "this is an array"),
        ('{"n": Infinity}', "Infinity is not JSON"),
        ('{"n": true}', "'n' is true or false, but in line 1 it is a number"),
        ('{"n": [2]}', "'n' is a list, but in line 1 it is a number"),
    ],
)
def test_a_bad_line_is_named(read, save, line, cause):
    with pytest.raises(InputError, match=f"a.jsonl, line 3: {cause}"):
        read(save(f'{{"n": 1}}\n\n{line}\n', "a.jsonl"), N)


def test_a_folder_gives_them_only_if_it_has_no_parquet_or_csv(read, save, tmp_path):
    save('{"n": 1}\n', "v=1/a.jsonl")
    save("", "v=2/empty.jsonl")
    assert read(tmp_path, N | {"v": "key"}) == {"n": [1], "v": ["1"]}
    save("n\n2\n")
    with pytest.warns(EvalframeWarning, match="skipped 'v=1/a.jsonl'"):
        assert read(tmp_path, N) == {"n": [2]}


def test_an_empty_file(read, save):
    with pytest.raises(InputError, match=r"a\.jsonl is empty"):
        read(save("\n", "a.jsonl"), N)
