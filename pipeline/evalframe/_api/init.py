"""`evalframe init`: tries the options on the input, and writes them down as a job file."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from evalframe._api.inputs import open_input
from evalframe._engines import open_engine
from evalframe._errors import InputError
from evalframe._evaluation import check_options, evaluate_source
from evalframe._evaluation.loading import roles_of
from evalframe._jobs.starter import Starter
from evalframe._options import Options


def starter_job(inputs: Sequence[str], flags: Mapping[str, Any]) -> str:
    if any(name.lower().endswith(".toml") for name in inputs):
        raise InputError("The input is a job file already. Name the predictions instead.")
    given = {name: value for name, value in flags.items() if value is not None}
    tried = {name: value for name, value in given.items() if name != "out"}
    if "time" in tried:
        tried.setdefault("period", "day")
    source, options = open_input(list(inputs), Options, tried, check_options)
    quick = replace(options, curves=0, bootstrap=0, exact_bootstrap=False, keep_replicates=False)
    with open_engine(options.engine, options.memory_limit) as engine:
        evaluation = evaluate_source(source, quick, engine)
    return Starter(inputs, given, source.columns, roles_of(source, options), evaluation).text()
