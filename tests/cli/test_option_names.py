"""Messages name an option as the user would write it."""

import pytest

from evalframe._interface import Interface, job_keys, option, using

COMMAND = Interface(is_command=True)


@pytest.mark.parametrize(
    ("name", "value", "command", "python", "job"),
    [
        ("min_rows", None, "--min-rows", "min_rows=", "`min_rows`"),
        ("min_rows", 0, "--min-rows 0", "min_rows=0", "min_rows = 0"),
        ("min_rows", 1, "--min-rows 1", "min_rows=1", "min_rows = 1"),
        ("by", "region", "--by region", 'by="region"', 'by = "region"'),
        ("by", "größe", "--by 'größe'", 'by="größe"', 'by = "größe"'),
        ("strict", True, "--strict", "strict=True", "strict = true"),
        ("id", ("a", "b"), "--id a --id b", 'id=["a", "b"]', 'id = ["a", "b"]'),
        ("where", "a = 'b'", "--where \"a = 'b'\"", "where=\"a = 'b'\"", "where = \"a = 'b'\""),
    ],
)
def test_each_interface_spells_an_option_its_own_way(name, value, command, python, job):
    with using(COMMAND):
        assert option(name, value) == command
        with job_keys(name):
            assert option(name, value) == job
    with using(Interface()):
        assert option(name, value) == python
