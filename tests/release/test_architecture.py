"""The architecture page stays true as the code moves."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "pipeline" / "evalframe"
QUOTED = set(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / "architecture.md").read_text("utf-8")))


def test_every_path_that_it_names_exists():
    paths = {name for name in QUOTED if re.match(r"(_\w+|sql|tests)/", name)}
    assert "_dataset/prepare" in paths
    missing = {
        name
        for name in paths
        if not any(one.exists() for one in (ROOT / name, SOURCE / name, SOURCE / f"{name}.py"))
    }
    assert missing == set()


def test_it_names_every_package_and_top_level_module():
    found = (*SOURCE.glob("*.py"), *(path.parent for path in SOURCE.glob("*/__init__.py")))
    assert {path.stem for path in found} - QUOTED <= {"__init__", "__main__", "_version"}


def test_a_class_that_other_modules_may_import_has_a_name_of_its_own():
    texts = (path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    names = Counter(name for text in texts for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert names["Contrast"] == 1
    assert [name for name, count in names.items() if count > 1] == []
