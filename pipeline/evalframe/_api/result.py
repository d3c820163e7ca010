"""What `evaluate`, `slices`, `explain` and `run` return."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any

import polars as pl

from evalframe._api.paths import out_folder
from evalframe._api.picking import one_value, pivoted
from evalframe._metrics.catalogue import CATALOGUE
from evalframe._tables import TABLES

if TYPE_CHECKING:
    import altair

    from evalframe._report.content import Descriptions
    from evalframe._storage.files import AnyPath


class _TableAttribute:
    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, result: "Result", _: type) -> pl.DataFrame:
        if result is None:
            return self  # Asked of the class, as `help` does.
        rows = result._tables.get(self._name)
        return TABLES[self._name].empty() if rows is None else rows


class Result:
    """One Polars DataFrame per table. A table that was not computed is there, with no rows."""

    metrics = _TableAttribute()
    confusion = _TableAttribute()
    curves = _TableAttribute()
    calibration = _TableAttribute()
    fold_summary = _TableAttribute()
    comparisons = _TableAttribute()
    gaps = _TableAttribute()
    replicates = _TableAttribute()
    worst = _TableAttribute()
    checks = _TableAttribute()
    slices = _TableAttribute()
    changes = _TableAttribute()
    runs = _TableAttribute()

    def __init__(self, tables: Mapping[str, pl.DataFrame], owned: Collection[str] = ()) -> None:
        """Not for users. `owned` are the tables that the command could have computed."""
        self._tables = dict(tables)
        self._owned = owned
        # A plugin's metrics end with the call, but a later report still describes them.
        self._descriptions: Descriptions = {
            key: one.description for key, one in CATALOGUE.items() if not one.built_in
        }

    def value(
        self,
        metric: str,
        /,
        *,
        model: str | None = None,
        target: Any = None,
        period: date | str | None = None,
        grain: str | None = None,
        fold: str | int | None = None,
        **segment: Any,
    ) -> float | None:
        """One number from `metrics`, or None where it is undefined. By default, the overall one.

        Args:
            metric: Such as `"roc_auc"` or `"fbeta@2"`.
            model: Needed where there are several.
            target: A class or an output.
            period: Its first day.
            grain: A window that ends with that period, such as `"7d"`.
            fold: As in the `fold` column.
            **segment: A value for each column of one grouping, such as `region="EU"`.

        Raises:
            InputError: No value fits, or several do; the message lists the choices.
        """
        chosen = {"model": model, "target": target, "period": period, "grain": grain, "fold": fold}
        return one_value(self.metrics, metric, chosen, segment)

    def wide(self) -> pl.DataFrame:
        """The values of `metrics`, with a row for each group and target and a column per metric."""
        return pivoted(self.metrics)

    def write(self, folder: "AnyPath") -> None:
        """Write `folder/<table>.parquet`, in place of the same command's earlier tables."""
        from evalframe._storage.folder import publish

        publish(out_folder(folder), self._tables, self._owned)

    def charts(self) -> "dict[str, altair.TopLevelMixin]":
        """The report's charts by name, as Altair objects. Needs the `report` extra."""
        from evalframe._report import charts_of

        return charts_of(self._tables)

    def _repr_html_(self) -> str | None:
        from evalframe._report import notebook_html

        return notebook_html(self._tables, self._descriptions)

    def __str__(self) -> str:
        """The summary that the command prints."""
        from evalframe._report.summary import summary_text

        return summary_text(self._tables) or repr(self)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {rows.height:,} rows" for name, rows in self._tables.items())
        return f"<evalframe.Result {sizes}>"
