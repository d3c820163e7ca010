"""The table of overall values: a row per metric and a column per model."""

import polars as pl

from evalframe._report.content import BADNESS, IS_OVERALL, IS_POOLED, Content
from evalframe._report.tables import scrolling
from evalframe._wording.markup import Html, html, join, name
from evalframe._wording.names import spoken
from evalframe._wording.numbers import DIRECTIONS, Row, interval, number, percent

MOST_COLUMNS = 30
MOST_ROWS = 60


def scorecard(content: Content) -> Html:
    if content.summary.is_empty():
        return Html()
    present = set(content.summary["model"])
    models = [model for model in content.best_models(MOST_COLUMNS) if model in present]
    verdicts = content.rows("comparisons", IS_OVERALL, IS_POOLED)
    is_best = (BADNESS.rank("min") == 1) & (BADNESS.n_unique() > 1)
    cells = content.summary.with_columns(
        is_best=is_best.over("metric_name") & pl.col("better").is_not_null()
    ).join(
        verdicts.select("model", "metric_name", "verdict"),
        on=["model", "metric_name"],
        how="left",
        maintain_order="left",
    )
    metric_names = cells.partition_by("metric_name")
    notes = [
        f"Small figures are {percent(content.confidence)} intervals."
        * bool(cells["ci_low"].count()),
        "The best value is bold." * (len(models) > 1),
        f"Better and worse are clear results of a paired test against {content.baseline}."
        * verdicts["verdict"].is_in(["better", "worse"]).any(),
        f"Showing {len(models)} of {len(present):,} models." * (len(present) > len(models)),
        f"Showing {MOST_ROWS} of {len(metric_names):,} metrics." * (len(metric_names) > MOST_ROWS),
    ]
    table = html(
        '<table class="scorecard"><thead><tr><td></td>{}</tr></thead><tbody>{}</tbody></table>',
        join(_heading(content, model) for model in models),
        join(_line(content, rows, models) for rows in metric_names[:MOST_ROWS]),
    )
    return html('{}<p class="aside">{}</p>', scrolling(table), join(filter(None, notes), " "))


def _heading(content: Content, model: str) -> Html:
    size = content.units(content.summary.filter(model=model)["n"][0])
    role = "baseline, " * (model == content.baseline)
    return html('<th scope="col">{}<small>{}</small></th>', name(model), role + size)


def _line(content: Content, rows: pl.DataFrame, models: list[str]) -> Html:
    first = rows.row(0, named=True)
    by_model = {row["model"]: row for row in rows.iter_rows(named=True)}
    description = content.descriptions.get((content.task.name, first["metric"]), "")
    return html(
        '<tr><th scope="row" title="{}">{}<small>{}</small></th>{}</tr>',
        " ".join(description.partition("\n\n")[0].split()),
        first["metric_name"],
        DIRECTIONS.get(first["better"], ""),
        join(
            _cell(by_model[model]) if model in by_model else Html("<td></td>") for model in models
        ),
    )


def _cell(row: Row) -> Html:
    if row["value"] is None:
        return html("<td>&ndash;<small>{}</small></td>", spoken(row["status"]))
    clear = row["verdict"] in ("better", "worse")
    return html(
        "<td>{}{}<small>{}</small></td>",
        html('<span class="{0}">{0}</span> ', row["verdict"]) if clear else "",
        html("<b>{}</b>" if row["is_best"] else "{}", number(row["value"])),
        interval(row),
    )
