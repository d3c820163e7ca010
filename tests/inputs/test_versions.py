import os

import pytest

from evalframe._errors import EnvironmentFailure
from evalframe._inputs import open_source
from evalframe._inputs.survey import in_turn
from evalframe._options import TextOptions
from evalframe._source import Kind, Want

WANTS = {"n": Want("n", Kind.VALUE)}
CHANGED = "was changed or removed while it was being read"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"n": [1, 2, 3, 4]}, {"n": [5, 6, 7, 8]}),
        ({"n": [1, 2, 3, 4]}, {"n": [5]}),
        ({"n": [1, 2, 3, 4]}, b"PAR1"),
        ({"n": [1, 2, 3, 4]}, None),
        ("n\n1\n2\n", "n\n3\n4\n"),
        ("n\n1\n2\n", "n\nword\n"),
    ],
)
def test_a_file_that_changes_during_a_run_fails_it(save, old, new):
    path = save(old)
    os.utime(path, (0, 0))
    source = open_source(path, TextOptions())
    *first, last = source.parts(WANTS, 2, in_turn)
    for part in first:
        list(part())
    path.unlink()
    if new:
        save(new, path.name)
    with pytest.raises(EnvironmentFailure, match=f"{path.name} {CHANGED}"):
        list(last())
    with pytest.raises(EnvironmentFailure, match=CHANGED):
        source.whole()
