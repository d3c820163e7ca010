"""A chart's numbers as a table, which touch, a keyboard and a screen reader can reach."""

from collections.abc import Callable

import polars as pl

from evalframe._records import record
from evalframe._wording.markup import Html, html, join, name
from evalframe._wording.names import spoken
from evalframe._wording.numbers import Row, amount, interval, number

MOST_ROWS = 600
_NO_VALUE = Html("&ndash;")


@record
class TableColumn:
    heading: str
    text: Callable[[Row], str]
    key: str | None = None
    """The column that a click on the heading sorts by. With none, the text is sorted."""


def column(heading: str, source: str, spelt: Callable[..., str] | None = None) -> TableColumn:
    """Text, dates or numbers as they stand, or as `spelt` writes them."""

    def text(row: Row) -> str:
        value = row[source]
        if value is None:
            return _NO_VALUE
        if spelt:
            return spelt(value)
        return amount(value) if isinstance(value, int | float) else name(value)

    return TableColumn(heading, text, source)


def estimate(
    heading: str, value: str = "value", low: str = "ci_low", high: str = "ci_high"
) -> TableColumn:
    """A value over its interval, or else the reason in the row's `status`."""

    def text(row: Row) -> str:
        if row[value] is None:
            status = row.get("status") or "ok"
            return with_note(_NO_VALUE, "" if status == "ok" else spoken(status))
        span = interval({"ci_low": row.get(low), "ci_high": row.get(high)})
        return with_note(amount(row[value]) if not span else number(row[value]), span)

    return TableColumn(heading, text, value)


def model_column(
    rows: pl.DataFrame, source: str = "model", heading: str = "Model"
) -> list[TableColumn]:
    """None for a single model, since a phone has no room for a column that says nothing."""
    return [column(heading, source)] * (rows[source].n_unique() > 1)


def with_note(text: str, note: str) -> Html:
    return html("{} <small>{}</small>", text, note) if note else join([text])


def table(rows: pl.DataFrame, *columns: TableColumn, most: int = MOST_ROWS) -> Html:
    """The first column heads each row. A reader can sort by any of them."""
    is_number = [bool(one.key and rows.schema[one.key].is_numeric()) for one in columns]
    headings = (
        html(
            '<th scope="col"{}><button>{}</button></th>',
            Html(' class="number"' * numeric),
            one.heading,
        )
        for one, numeric in zip(columns, is_number, strict=True)
    )

    def cell(row: Row, place: int) -> Html:
        one = columns[place]
        key = row[one.key] if one.key and is_number[place] else None
        digits = "" if key is None else f"{key:.9g}"
        sorted_by = html(' data-key="{}"', digits) if is_number[place] else ""
        template = "<td{}>{}</td>" if place else '<th scope="row"{}>{}</th>'
        return html(template, sorted_by, one.text(row))

    lines = (
        html("<tr>{}</tr>", join(cell(row, place) for place in range(len(columns))))
        for row in rows.head(most).iter_rows(named=True)
    )
    whole = html(
        '<table class="numbers"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>',
        *(join(headings), join(lines)),
    )
    omitted = html('<p class="aside">Showing {} of {} rows.</p>', amount(most), amount(rows.height))
    return join([scrolling(whole), omitted if rows.height > most else ""])


def scrolling(wide: Html) -> Html:
    """A box that scrolls sideways, by keyboard too, where the screen is narrower than the table."""
    return html('<div class="scroll" role="group" aria-label="Table" tabindex="0">{}</div>', wide)
