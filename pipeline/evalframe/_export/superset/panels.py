"""The dashboard's charts, in the order of a reader's questions, and the SQL behind each."""

import re

from evalframe._export.views import VIEWS, sql_folder
from evalframe._records import record
from evalframe._tables import TABLES

METRIC_NAME = "metric_name"
# Such as `fbeta@2 of bug`. DuckDB spells a whole parameter as 2.0, and PostgreSQL as 2.
_METRIC_NAME_SQL = (
    "metric || coalesce('@' || regexp_replace(CAST(parameter AS text), '[.]0$', ''), '')"
    " || coalesce(' of ' || target, '')"
)


@record
class Panel:
    query: str
    """Its file in sql/superset."""
    title: str
    description: str
    filters: str
    """The columns by which the dashboard's filters narrow it."""
    columns: str = ""
    """Those of a table, whose rows are ordered by `place`. With none, it is a line chart."""
    height: int = 46
    """In Superset's units of 8 pixels. The charts of a row share its width equally."""
    shown_if: str = ""
    """A query that has rows if the chart ever will. By default, the chart's own."""


_HAS_CHECKS = "SELECT 1 FROM checks"

SECTIONS: dict[str, list[list[Panel]]] = {
    "Are the gates passing?": [
        [
            Panel(
                "gates",
                "Gates",
                "Each gate's worst check, in the newest period that it judged.",
                "",
                "gate result period grain n_failed n_inconclusive n_passed",
                height=32,
                shown_if=_HAS_CHECKS,
            ),
        ],
        [
            Panel(
                "checks",
                "Checks that did not pass",
                "Against another side, the value is the drop, the difference or the index.",
                "model",
                "gate result model segment metric_name baseline value ci_low ci_high bound status",
                height=32,
                shown_if=_HAS_CHECKS,
            ),
        ],
    ],
    "How good are the models?": [
        [
            Panel(
                "trend",
                "Trend, with its interval",
                "Unsettled periods still lack labels, and their values will move.",
                "model metric_name grain",
            )
        ],
        [
            Panel(
                "models",
                "Models side by side",
                "In the newest settled period, the best first. Only the verdict is a test.",
                "model metric_name grain",
                "model metric_name period settled value ci_low ci_high n verdict",
                height=30,
            )
        ],
    ],
    "Where are they weak?": [
        [
            Panel(
                "segments",
                "Weakest segments",
                "In the newest settled period, ordered by the better end of the interval.",
                "model metric_name segment_by grain",
                "segment model value ci_low ci_high overall_value n",
                shown_if="SELECT 1 FROM metrics WHERE segment_by <> '(all)'",
            ),
            Panel(
                "gaps",
                "Gaps between segments",
                "In the newest settled period, the clearest first. A gap does not show its cause.",
                "model metric_name segment_by grain",
                "segment model reference difference ci_low ci_high ratio verdict",
                shown_if="SELECT 1 FROM gaps WHERE against = 'segment'",
            ),
        ]
    ],
    "Has anything drifted?": [
        [
            Panel(
                "drift",
                "Drift of the predictions (PSI)",
                "Against the periods before. Noise alone makes it positive.",
                "model grain",
            ),
            Panel(
                "predictions",
                "Level of the predictions",
                "These need no labels, so the newest period counts too.",
                "model grain",
            ),
        ],
        [
            Panel(
                "changes",
                "Clear changes from the past",
                "Of any metric and segment, since the newest settled period.",
                "model grain",
                "period model segment metric_name value reference_value verdict",
                height=30,
                shown_if="SELECT 1 FROM gaps WHERE against = 'past'",
            ),
        ],
    ],
    "Is the data arriving?": [
        [
            Panel("volume", "Volume", "Rows or queries, labelled or not.", "model"),
            Panel("coverage", "Label coverage", "The share that could be evaluated.", "model"),
            Panel(
                "freshness",
                "Freshness",
                "Each model's newest period, and when it was computed.",
                "model",
                "model period age_days updated_at",
            ),
        ]
    ],
}


def panel_sql(query: str, home: str) -> str:
    """The query for a connection that knows nothing of the export's schema, which is `home`."""
    text = (sql_folder() / "superset" / f"{query}.sql").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^--.*\n", "", text)
    if re.search(r"\bparameter\b", text):
        text = f"SELECT *, {_METRIC_NAME_SQL} AS {METRIC_NAME}\nFROM (\n{text}) AS unnamed"
    ours = rf"\b(FROM|JOIN) ({'|'.join((*TABLES, *VIEWS))})\b"
    return re.sub(ours, lambda found: f"{found[1]} {home}.{found[2]}", text)
