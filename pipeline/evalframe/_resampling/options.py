"""The options of a split, and which of them each method takes."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._options import MOST_REPLICATES, Seed, TextOptions, parse

Method = Literal["holdout", "subsample", "kfold", "bootstrap", "time"]

DEFAULT_TEST_SIZE = 0.25
DEFAULT_FOLDS = 5
DEFAULT_REPEATS = {"subsample": 25, "bootstrap": 25}

INDEX_COLUMNS: dict[Method, tuple[str, ...]] = {
    "holdout": ("role",),
    "subsample": ("repeat", "role"),
    "kfold": ("repeat", "fold"),
    "bootstrap": ("repeat", "draws", "role"),
    "time": ("fold", "role"),
}
_TAKEN_BY = {
    "stratify": ("holdout", "subsample", "kfold", "bootstrap"),
    "repeats": ("subsample", "kfold", "bootstrap"),
    "test_size": ("holdout", "subsample"),
    "folds": ("kfold", "time"),
    "time": ("time",),
    "gap": ("time",),
    "stable": ("holdout", "subsample", "kfold"),
}


class SplitOptions(TextOptions, frozen=True, kw_only=True):
    method: Method
    id: tuple[str, ...] = ()
    seed: Seed = 0
    stratify: str | None = None
    cluster: str | None = None
    repeats: Annotated[int, Meta(ge=1, le=MOST_REPLICATES)] = 1
    test_size: float = DEFAULT_TEST_SIZE
    folds: Annotated[int, Meta(ge=1, le=10**9)] = DEFAULT_FOLDS
    time: str | None = None
    gap: str | int | float | None = None
    stable: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the split depends on."""
        named = (*self.id, self.stratify, self.cluster, self.time)
        return tuple(name for name in named if name is not None)


def split_options(given: Mapping[str, Any]) -> SplitOptions:
    given = {name: value for name, value in given.items() if value is not None}
    if "method" not in given:
        raise InputError(f"Set {option('method')} to one of {', '.join(get_args(Method))}.")
    if isinstance(given.get("gap"), timedelta):
        given["gap"] = f"{given['gap'] // timedelta(microseconds=1)}us"
    default_repeats = {"repeats": DEFAULT_REPEATS.get(str(given["method"]), 1)}
    options = parse(SplitOptions, default_repeats | given)

    in_effect = given | {"stable": options.stable or None, "repeats": options.repeats > 1 or None}
    for name, methods in _TAKEN_BY.items():
        if in_effect.get(name) is not None and options.method not in methods:
            raise InputError(
                f"{option('method', options.method)} has no use for {option(name)}. Leave it out, "
                f"or use {' or '.join(option('method', each) for each in methods)}."
            )
    _check_values(options)
    return options


def _check_values(options: SplitOptions) -> None:
    if not 0 < options.test_size < 1:
        raise InputError(
            f"{option('test_size', options.test_size)} leaves a side empty. Give the test side's "
            "share, between 0 and 1, such as 0.25."
        )
    if options.method == "kfold" and options.folds == 1:
        raise InputError(f"{option('folds', 1)} leaves nothing to train on. Give 2 or more.")
    if options.method == "time" and options.time is None:
        raise InputError(
            f"{option('method', 'time')} needs {option('time')}, the column that puts the rows in "
            "order."
        )
    if options.stable and not options.id and options.cluster is None:
        raise InputError(
            f"{option('stable', True)} needs {option('id')} or {option('cluster')}, to recognise a "
            "row when others come and go."
        )
