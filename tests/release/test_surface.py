"""What a release made public stays."""

import subprocess
import sys
from pathlib import Path

import evalframe

HERE = Path(__file__).parent


def test_the_public_surface_is_the_pinned_one():
    # In a process of its own, where no test has declared a metric.
    listed = subprocess.run([sys.executable, HERE / "surface.py"], capture_output=True, text=True)
    now, pinned = (
        set(listed.stdout.splitlines()),
        set((HERE / "surface.txt").read_text().splitlines()),
    )
    assert not pinned - now, f"Users' programs depend on these. {listed.stderr}"
    assert not now - pinned, "If these are to be public for ever, add them to surface.txt."


def test_every_other_module_is_private():
    package = Path(evalframe.__file__).parent
    assert {path.name for path in package.glob("[!_]*")} - {"sql"} == {"formula.py", "py.typed"}
