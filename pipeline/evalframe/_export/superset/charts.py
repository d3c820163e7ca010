"""A panel in Superset's terms: the settings of its chart, and the columns of its dataset."""

from typing import Any

from evalframe._export.superset.panels import METRIC_NAME, Panel

Json = dict[str, Any]

# Superset's line charts must aggregate. This gives the one row of a point, and nothing for several.
POINT = "CASE WHEN COUNT(*) = 1 THEN MAX(value) END"
_NUMBER, _COUNT = "DOUBLE PRECISION", "BIGINT"
_COLUMNS = {
    "age_days": ("Days old", _COUNT),
    "baseline": ("Against", "TEXT"),
    "bound": ("Bound", _NUMBER),
    "ci_high": ("High", _NUMBER),
    "ci_low": ("Low", _NUMBER),
    "difference": ("Gap", _NUMBER),
    "grain": ("Span", "TEXT"),
    METRIC_NAME: ("Metric", "TEXT"),
    "n": ("n", _COUNT),
    "n_failed": ("Failed", _COUNT),
    "n_inconclusive": ("Inconclusive", _COUNT),
    "n_passed": ("Passed", _COUNT),
    "overall_value": ("Overall", _NUMBER),
    "period": ("Period", "DATE"),
    "place": ("Order", _NUMBER),
    "ratio": ("Ratio", _NUMBER),
    "reference": ("Against", "TEXT"),
    "reference_value": ("Past", _NUMBER),
    "segment_by": ("Grouping", "TEXT"),
    "updated_at": ("Computed (UTC)", "TIMESTAMP WITH TIME ZONE"),
    "value": ("Value", _NUMBER),
}
_FORMATS = {
    _NUMBER: {"d3NumberFormat": ",.3~f", "d3SmallNumberFormat": ".3r"},
    _COUNT: {"d3NumberFormat": ",d"},
    "DATE": {"d3TimeFormat": "%Y-%m-%d"},
    "TIMESTAMP WITH TIME ZONE": {"d3TimeFormat": "%Y-%m-%d %H:%M"},
}
_RED, _AMBER, _GREEN = "#F8B4B4", "#FDE3A7", "#B7E4C7"
_HIGHLIGHTS = [
    ("result", "fail", _RED),
    ("result", "inconclusive", _AMBER),
    ("result", "pass", _GREEN),
    ("verdict", "worse", _RED),
    ("verdict", "better", _GREEN),
    ("settled", "no", _AMBER),
]


def heading(column: str) -> str:
    return _COLUMNS[column][0] if column in _COLUMNS else column.capitalize()


def _sql_type(column: str) -> str:
    return _COLUMNS[column][1] if column in _COLUMNS else "TEXT"


def dataset_columns(names: list[str]) -> list[Json]:
    return [
        {
            "column_name": name,
            "verbose_name": heading(name),
            "type": _sql_type(name),
            "is_dttm": name in ("period", "updated_at"),
            "groupby": True,
            "filterable": True,
        }
        for name in dict.fromkeys(names)
    ]


def columns_read(panel: Panel) -> list[str]:
    shown = f"{panel.columns} place" if panel.columns else "period series value"
    return f"{shown} {panel.filters}".split()


def chart_settings(panel: Panel) -> Json:
    return _table(panel.columns.split()) if panel.columns else _lines()


def _table(columns: list[str]) -> Json:
    return {
        "viz_type": "table",
        "query_mode": "raw",
        "all_columns": columns,
        "order_by_cols": [f'["{column}", true]' for column in ("place", columns[0])],
        "row_limit": 1000,
        "show_cell_bars": False,
        # Segments and models are users' text, which Superset would otherwise read as HTML.
        "allow_render_html": False,
        "column_config": {column: _FORMATS.get(_sql_type(column), {}) for column in columns},
        "conditional_formatting": [
            {"column": column, "operator": "begins with", "targetValue": text, "colorScheme": tint}
            for column, text, tint in _HIGHLIGHTS
            if column in columns
        ],
    }


def _lines() -> Json:
    return {
        "viz_type": "echarts_timeseries_line",
        "x_axis": "period",
        "metrics": ["point"],
        "groupby": ["series"],
        "truncate_metric": True,
        "show_empty_columns": True,
        "row_limit": 50000,
        "opacity": 0.15,  # Of the interval's band.
        "markerEnabled": True,
        "markerSize": 6,
        "show_legend": True,
        "rich_tooltip": True,
        # A total of several models' values means nothing.
        "showTooltipTotal": False,
        "showTooltipPercentage": False,
        "truncateYAxis": True,
        # A band is stacked as its width, and the hidden zoom tool drops any number off the axis.
        "echart_options": "{toolbox: {feature: {dataZoom: {yAxisIndex: false}}}}",
        "y_axis_format": ",.6~r",
        "x_axis_time_format": "%Y-%m-%d",
        "tooltipTimeFormat": "%Y-%m-%d",
    }
