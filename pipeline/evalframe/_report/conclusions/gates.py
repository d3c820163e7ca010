"""The gates of the newest period that was judged, or those of a job with no periods."""

from collections.abc import Iterator

import polars as pl

from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import Content
from evalframe._report.gates import limit, quantity, worst_checks
from evalframe._tables import OVERALL
from evalframe._wording.markup import Html, html, name, series
from evalframe._wording.names import period_name, spoken
from evalframe._wording.numbers import Row, apart, bracketed_interval, counted

MOST_GATES = 5


def gate_results(content: Content) -> Iterator[Conclusion]:
    checks = worst_checks(content)
    if checks.is_empty():
        return
    is_newest = pl.col("period").eq_missing(pl.col("period").max())
    newest = checks.filter(is_newest)
    period = newest["period"][0]
    when = f" for {period_name(content.grain, period)}" if period else ""
    gates = newest.partition_by("gate")
    not_passed = [rows for rows in gates if rows["result"][0] != "pass"]
    for rows in not_passed[:MOST_GATES]:
        failed = rows["result"][0] == "fail"
        outcome = "failed" if failed else "was inconclusive"
        claim = html("The gate {} {}{}.", name(rows["gate"][0]), outcome, when)
        yield Conclusion("bad" if failed else "caution", claim, _evidence(content, rows))
    if rest := [name(rows["gate"][0]) for rows in not_passed[MOST_GATES:]]:
        yield Conclusion("caution", html("Other gates did not pass either: {}.", series(rest)))
    if not not_passed:
        every = "The gate" if len(gates) == 1 else f"All {len(gates)} gates"
        yield Conclusion("good", html("{} passed{}.", every, when))
    earlier = checks.filter(~is_newest, result="fail").sort("period", descending=True)
    if earlier.height:
        last = earlier.filter(is_newest)
        names = [name(gate) for gate in last["gate"].unique().sort()]
        yield Conclusion(
            "caution",
            html(
                "A gate failed for {}.",
                counted(earlier["period"].n_unique(), f"earlier {content.grain}"),
            ),
            html(
                "The last was {}: {}.", period_name(content.grain, last["period"][0]), series(names)
            ),
        )


def _evidence(content: Content, rows: pl.DataFrame) -> Html:
    worst = rows.row(0, named=True)
    alike, total = rows.filter(result=worst["result"])["n_alike"].sum(), rows["n_checks"].sum()
    outcome = "Failed" if worst["result"] == "fail" else "Inconclusive"
    return html(
        "For {}{}, the {} {}.{}",
        name(worst["model"] or "every model"),
        html(" in {}", name(worst["segment"])) if worst["segment"] not in (None, OVERALL) else "",
        quantity(worst["metric_name"], worst["baseline"]),
        _against_bound(content, worst),
        f" {outcome}: {alike:,} of its {total:,} checks." * (total > 1),
    )


def _against_bound(content: Content, check: Row) -> str:
    if check["value"] is None or check["status"] != "ok":
        return f"could not be judged: {spoken(check['status'])}"
    value, _ = apart(check["value"], check["bound"])
    return f"was {value}{bracketed_interval(check)}; the bound is {limit(content, check)}"
