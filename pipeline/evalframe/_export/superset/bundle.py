"""The ZIP file that Superset imports, fitted to what the database holds."""

import io
import json
import re
import uuid
import zipfile
from collections.abc import Sequence
from itertools import cycle

from evalframe._export.database import Database
from evalframe._export.superset.charts import (
    POINT,
    Json,
    chart_settings,
    columns_read,
    dataset_columns,
    heading,
)
from evalframe._export.superset.panels import METRIC_NAME, SECTIONS, Panel, panel_sql
from evalframe._tables import OVERALL

_VERSION = {"version": "1.0.0"}
_FILTERS = ("model", METRIC_NAME, "segment_by", "grain")
_GRID_COLUMNS = 12
# Okabe and Ito's colours, which readers who are colour-blind can tell apart, each with a tint.
_COLOURS = (
    ("#0072B2", "#A6CEE4"),
    ("#D55E00", "#F0C7A6"),
    ("#009E73", "#A6DDCE"),
    ("#CC79A7", "#EDD0E0"),
    ("#E69F00", "#F6DDA6"),
    ("#56B4E9", "#C4E5F7"),
)


def superset_bundle(database: Database, leading_metrics: Sequence[str]) -> bytes:
    """The dashboard opens on the first of `leading_metrics` that the database has."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in _Bundle(database).files(leading_metrics).items():
            archive.writestr(f"evalframe/{name}.yaml", _yaml(content))
    return buffer.getvalue()


def _yaml(content: Json) -> str:
    """JSON is YAML, once the few characters that YAML refuses or reads as line ends are escaped."""
    text = json.dumps(content, indent=2, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda one: f"\\u{ord(one[0]):04x}", text)


def _id(*parts: object) -> str:
    """Superset knows what it has already imported by these ids, so they are never random."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(["evalframe", *parts])))


class _Bundle:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._files: dict[str, Json] = {"metadata": _VERSION | {"type": "Dashboard"}}
        self._layout: Json = {
            "DASHBOARD_VERSION_KEY": "v2",
            "ROOT_ID": {"id": "ROOT_ID", "type": "ROOT", "children": []},
        }
        self._panels: list[Panel] = []
        """A chart's place in this list is its number, until Superset gives it one of its own."""

    def files(self, leading_metrics: Sequence[str]) -> dict[str, Json]:
        database = self._database
        self._files["databases/evalframe"] = _VERSION | {
            "uuid": _id(database.url),
            "database_name": f"evalframe {database.url.rpartition('/')[2].partition('?')[0]} "
            + _id(database.url)[:6],
            "sqlalchemy_uri": database.url,
            "expose_in_sqllab": False,
            "allow_dml": False,
            "extra": {},
        }
        self._place("ROOT_ID", "GRID", "GRID_ID")
        for title, rows in SECTIONS.items():
            self._add_section(title, [list(filter(self._is_shown, row)) for row in rows])
        choices = self._add_dataset("choices", list(_FILTERS))
        defaults = self._defaults(leading_metrics)
        self._files["dashboards/evalframe"] = _VERSION | {
            "uuid": _id(database.url, database.schema),
            "dashboard_title": f"Model evaluation: {database.schema}",
            "published": True,
            "position": self._layout,
            "metadata": {
                "native_filter_configuration": [
                    self._filter(column, choices, defaults.get(column)) for column in _FILTERS
                ],
                "label_colors": self._colours(),
                "cross_filters_enabled": False,
                "filter_bar_orientation": "HORIZONTAL",
            },
        }
        return self._files

    def _sql(self, query: str) -> str:
        return panel_sql(query, self._database.home)

    def _is_shown(self, panel: Panel) -> bool:
        rows = panel.shown_if or self._sql(panel.query)
        return bool(self._database.query(f"SELECT 1 FROM ({rows}) AS found LIMIT 1"))

    def _place(self, parent: str, kind: str, name: str, **meta: object) -> None:
        above = self._layout[parent]
        above["children"].append(name)
        parents = [*above.get("parents", ()), parent]
        self._layout[name] = {"id": name, "type": kind, "children": [], "parents": parents}
        self._layout[name]["meta"] = meta

    def _add_section(self, title: str, rows: list[list[Panel]]) -> None:
        plain = {"background": "BACKGROUND_TRANSPARENT"}
        if any(rows):
            name = f"HEADER-{len(self._layout)}"
            self._place("GRID_ID", "HEADER", name, text=title, headerSize="MEDIUM_HEADER", **plain)
        for row in filter(None, rows):
            self._place("GRID_ID", "ROW", name := f"ROW-{len(self._layout)}", **plain)
            for panel in row:
                self._panels.append(panel)
                self._place(
                    name,
                    "CHART",
                    f"CHART-{panel.query}",
                    uuid=self._add_chart(panel),
                    chartId=len(self._panels),
                    sliceName=panel.title,
                    width=_GRID_COLUMNS // len(row),
                    height=panel.height,
                )

    def _add_dataset(self, query: str, columns: list[str]) -> str:
        database = self._database
        content = {
            "sql": self._sql(query),
            "schema": database.schema,
            "database_uuid": _id(database.url),
            "columns": dataset_columns(columns),
            "metrics": [{"metric_name": "point", "expression": POINT}] * ("series" in columns),
        }
        # Superset never overwrites a dataset or chart, so one that has changed needs a new id. A
        # dataset then needs a new name too.
        own = _id(content)
        name = f"{database.schema} {query} {own[:6]}"
        self._files[f"datasets/{query}"] = _VERSION | content | {"uuid": own, "table_name": name}
        return own

    def _add_chart(self, panel: Panel) -> str:
        settings = chart_settings(panel)
        content = {
            "slice_name": panel.title,
            "description": panel.description,
            "viz_type": settings["viz_type"],
            "params": settings,
            "dataset_uuid": self._add_dataset(panel.query, columns_read(panel)),
        }
        self._files[f"charts/{panel.query}"] = _VERSION | content | {"uuid": _id(content)}
        return _id(content)

    def _defaults(self, leading_metrics: Sequence[str]) -> dict[str, str]:
        """What each filter that needs a value starts with."""
        places = {name: place for place, name in enumerate(dict.fromkeys(leading_metrics))}
        query = self._database.query
        choices = f"({self._sql('choices')}) AS choices"
        ranked = {name for (name,) in query("SELECT DISTINCT metric FROM model_leaderboard")}
        with_gaps = query("SELECT DISTINCT segment_by FROM gaps WHERE against = 'segment'")
        ordered = {
            METRIC_NAME: [
                (metric not in ranked, bool(target), places.get(metric, len(places)), name)
                for metric, target, name in query(
                    f"SELECT DISTINCT metric, target, {METRIC_NAME} FROM {choices}"
                )
            ],
            "segment_by": [
                (name == OVERALL, (name,) not in with_gaps, name.count(","), name)
                for (name,) in query(f"SELECT DISTINCT segment_by FROM {choices}")
            ],
            "grain": [
                (name == "all", name[0].isdigit(), 0, name)
                for (name,) in query(f"SELECT DISTINCT grain FROM {choices}")
            ],
        }
        return {column: min(found)[-1] for column, found in ordered.items() if found}

    def _filter(self, column: str, dataset: str, default: str | None) -> Json:
        chosen = {
            "extraFormData": {"filters": [{"col": column, "op": "IN", "val": [default]}]},
            "filterState": {"value": [default], "label": default},
        }
        others = [
            number
            for number, panel in enumerate(self._panels, 1)
            if column not in panel.filters.split()
        ]
        return {
            "id": f"NATIVE_FILTER-{column}",
            "type": "NATIVE_FILTER",
            "filterType": "filter_select",
            "name": heading(column),
            "targets": [{"datasetUuid": dataset, "column": {"name": column}}],
            # A point or a row is of one metric, grouping and span, so each needs just one value.
            "controlValues": {"multiSelect": column == "model", "enableEmptyFilter": bool(default)},
            "defaultDataMask": chosen if default else {"extraFormData": {}, "filterState": {}},
            "cascadeParentIds": [],
            "scope": {"rootPath": ["ROOT_ID"], "excluded": others},
        }

    def _colours(self) -> dict[str, str]:
        models = self._database.query("SELECT DISTINCT model FROM metrics ORDER BY model")
        colours = {}
        for (model,), (colour, tint) in zip(models, cycle(_COLOURS)):
            # The endings are those of the series in sql/superset/trend.sql.
            for ending in ("", "__yhat", "__yhat_lower", "__yhat_upper"):
                colours[model + ending] = colour
            colours[f"{model} (unsettled)"] = tint
        return colours
