"""The views' definitions, which live in the repository's sql/ folder."""

from pathlib import Path

# In the order of creation: a view may read those before it.
VIEWS = (
    "period_status",
    "pooled_metrics",
    "latest_metrics",
    "metric_trend",
    "model_leaderboard",
    "weakest_segments",
    "metrics_wide",
    "gate_status",
    "freshness",
)


def sql_folder() -> Path:
    """The wheel's copy, or the original where the package runs from its checkout."""
    package = Path(__file__).parents[1]
    shipped = package / "sql"
    return shipped if shipped.is_dir() else package.parents[1] / "sql"


def definition(view: str) -> str:
    return (sql_folder() / "views" / f"{view}.sql").read_text(encoding="utf-8")
