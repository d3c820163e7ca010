"""Tables in memory as the `inputs` of a job that is given as a dict.

A job is hashed and recorded as JSON, so it holds only a name for each table, and the tables travel
beside it.
"""

import os
from collections.abc import Mapping
from typing import Any

from evalframe._inputs import TableSource, open_source
from evalframe._jobs.definition import Job
from evalframe._jobs.job_file import within

InMemory = Mapping[str, TableSource]


def take_tables(keys: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keys with a name in place of each table, and the tables by those names."""
    tables = {}

    def named(section: Any, title: str) -> Any:
        if not isinstance(section, Mapping) or (inputs := section.get("inputs")) is None:
            return section
        items = inputs if isinstance(inputs, list | tuple) else [inputs]
        if all(isinstance(item, str | os.PathLike) for item in items):
            return section
        name = f"<{title} in memory>"
        tables[name] = items[0] if len(items) == 1 else inputs
        return {**section, "inputs": name}

    job = dict(named(keys, "predictions"))
    job["labels"] = named(job.get("labels"), "labels")
    lookups = job.get("lookup") or []
    sections = lookups if isinstance(lookups, list | tuple) else [lookups]
    job["lookup"] = [named(one, f"lookup {number}") for number, one in enumerate(sections, 1)]
    return job, tables


def open_tables(tables: Mapping[str, Any], job: Job) -> InMemory:
    """Each is opened once for the whole run, since an Arrow stream cannot be read twice."""
    opened = {}
    for name, table in tables.items():
        with within(name):
            opened[name] = open_source(table, job)
    return opened
