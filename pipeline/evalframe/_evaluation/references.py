"""`--reference`: which group each segment or model is held against."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError, listing, suggestion
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._records import record
from evalframe._source import as_text, find_column
from evalframe._tables import NULL_LABEL, OVERALL, SEGMENT_VALUES

MODEL = "model"
_PLACE = ("model", "grain", "period", "segment_by", *SEGMENT_VALUES, "fold")


@record
class Reference:
    column: str
    key: str
    """`model`, or the column's key among the roles' segments."""
    value: str | None
    """As it was typed. None asks for the largest."""


def split_reference(text: str, columns: Sequence[str]) -> tuple[str, str | None] | None:
    """The column and the value, if the text names one of these columns. Either may hold a `=`."""
    for end in (len(text), *(place for place in range(len(text))[::-1] if text[place] == "=")):
        if column := find_column(columns, text[:end]):
            return column, text[end + 1 :] if end < len(text) else None
    return None


def parse_references(given: Sequence[str], roles: Roles, columns: Sequence[str]) -> list[Reference]:
    keys = {want.column: key for key, want in roles.segments.items()}
    keys |= {roles.model: MODEL} if roles.model else {}
    references: dict[str, Reference] = {}
    for text in given:
        if not (found := split_reference(text, list(keys))):
            raise _not_a_segment(text, roles, columns)
        column, value = found
        if column in references:
            raise InputError(f"{option('reference')} is given twice for {column!r}. Give it once.")
        references[column] = Reference(column, keys[column], value)
    chosen = {one.key for one in references.values()}
    served = {key for one in roles.groupings if chosen.issuperset(one.keys) for key in one.keys}
    for one in references.values():
        if one.key not in (MODEL, *served):
            raise InputError(
                f"{option('reference', one.column)} compares nothing, since that column is only "
                f"crossed with others that have no reference. Add {option('by', one.column)}, or "
                "give each of them a reference."
            )
    return list(references.values())


def needs_a_value(column: str) -> InputError:
    return InputError(
        f"{option('reference', column)} needs a value in a job, since the largest may change from "
        f"run to run. Write {option('reference', f'{column}=VALUE')}."
    )


def _not_a_segment(text: str, roles: Roles, columns: Sequence[str]) -> InputError:
    start, name = option("reference", text), text.partition("=")[0]
    if len(roles.column_models) > 1 and name in (MODEL, *roles.column_models):
        return InputError(
            f"{start} is for models that scored different rows, and these columns score the same "
            f"ones. Use {option('baseline')}."
        )
    if found := split_reference(text, columns):
        return InputError(f"{start} compares segments. Add {option('by', found[0])}.")
    return InputError(
        f"{start} must be written COL or COL=VALUE, and there is no column {name!r}. "
        f"{suggestion(name, columns)}"
    )


def reference_pairs(
    references: Sequence[Reference], dataset: Dataset, groups: pl.DataFrame, periods_only: bool
) -> Iterator[pl.DataFrame]:
    """Each compared `group`, its `reference_group` (null if absent), `against` and `reference`.

    `groups` are those that have rows in `metrics`, each with its number as `group`.
    """
    values = {one.key: _value(one, dataset, groups, periods_only) for one in references}
    if MODEL in values:
        yield _paired(groups, {"model": values[MODEL]}, "model")
    for grouping in dataset.roles.groupings:
        if values.keys() >= set(grouping.keys):
            wanted = dict(zip(SEGMENT_VALUES, map(values.get, grouping.keys), strict=False))
            yield _paired(groups.filter(segment_by=grouping.name), wanted, "segment")


def _paired(groups: pl.DataFrame, wanted: dict[str, str | None], against: str) -> pl.DataFrame:
    is_reference = pl.all_horizontal(pl.col(name).eq_missing(one) for name, one in wanted.items())
    shared = [name for name in _PLACE if name not in wanted]
    others = groups.filter(is_reference).select(*shared, reference_group="group")
    label = " / ".join(NULL_LABEL if one is None else one for one in wanted.values())
    return (
        groups.filter(~is_reference)
        .join(others, shared, "left", nulls_equal=True)
        .select("group", "reference_group", against=pl.lit(against), reference=pl.lit(label))
    )


def _value(
    reference: Reference, dataset: Dataset, groups: pl.DataFrame, periods_only: bool
) -> str | None:
    """The reference's label in the tables. A job only warns of one that its period lacks."""
    labels, typed = _by_size(reference.key, dataset.roles, groups), reference.value
    start = option("reference", reference.column)
    if typed is None and periods_only:
        raise needs_a_value(reference.column)
    if len(labels) == 1 and typed in (None, labels[0]):
        warn(f"{start}: {labels[0] or NULL_LABEL!r} is the only value, so nothing is compared.")
    if typed is None:
        return labels[0]
    shown = [NULL_LABEL if label is None else label for label in labels]
    for spelling in _spellings(typed):
        if spelling in shown:
            return labels[shown.index(spelling)]
    if not periods_only:
        raise InputError(f"{start}: there is no value {typed!r}. {suggestion(typed, shown)}")
    warn(f"{start}: there is no value {typed!r} in a period that has {listing(sorted(shown))}.")
    return typed


def _spellings(typed: str) -> Iterator[str]:
    """Python writes `True` and `1.0` where the tables have `true` and `1`."""
    yield typed
    if typed in ("True", "False"):
        yield typed.lower()
    if (number := pl.Series([typed]).cast(pl.Float64, strict=False))[0] is not None:
        yield as_text(number)[0]


def _by_size(key: str, roles: Roles, groups: pl.DataFrame) -> list[str | None]:
    """The column's labels, from the one with the most rows down. A missing value comes last."""
    if key == MODEL:
        segment_by, column = OVERALL, "model"
    else:
        grouping = next(one for one in roles.groupings if key in one.keys)
        segment_by, column = grouping.name, SEGMENT_VALUES[grouping.keys.index(key)]
    own = groups.filter(pl.col("fold").is_null(), segment_by=segment_by)
    whole = own.filter(grain="all")
    rows = (pl.col("n") + pl.col("unlabelled")).sum()
    sizes = (whole if whole.height else own).group_by(column).agg(rows=rows)
    return sizes.sort(pl.col(column).is_null(), -pl.col("rows"), column)[column].to_list()
