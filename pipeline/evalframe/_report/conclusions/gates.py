"""Each gate's newest result, and its earlier failures."""

from collections.abc import Iterator

import polars as pl

from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import Content
from evalframe._report.gates import is_in_job, limit, quantity, worst_checks
from evalframe._tables import OVERALL
from evalframe._wording.markup import Html, html, name, series
from evalframe._wording.names import is_window, period_name, spoken
from evalframe._wording.numbers import Row, apart, bracketed_interval, counted
from evalframe._wording.segments import places

MOST_GATES = 5
MOST_EARLIER_GATES = 3


def gate_results(content: Content) -> Iterator[Conclusion]:
    checks = worst_checks(content)
    if checks.is_empty():
        return
    # Each gate has its own lag, so its own newest period. One that left the job is history.
    period, in_job = pl.col("period"), is_in_job(content)
    is_newest = period.eq_missing(period.max()) | (in_job & (period == period.max().over("gate")))
    gates = checks.filter(is_newest).partition_by("gate")
    not_passed = [rows for rows in gates if rows["result"][0] != "pass"]
    for rows in not_passed[:MOST_GATES]:
        failed = rows["result"][0] == "fail"
        outcome = "failed" if failed else "was inconclusive"
        claim = html("The gate {} {}{}.", name(rows["gate"][0]), outcome, _for(rows))
        yield Conclusion("bad" if failed else "caution", claim, _evidence(content, rows))
    if rest := [name(rows["gate"][0]) for rows in not_passed[MOST_GATES:]]:
        yield Conclusion("caution", html("Other gates did not pass either: {}.", series(rest)))
    if not not_passed:
        every = "The gate" if len(gates) == 1 else f"All {len(gates)} gates"
        whens = set(map(_for, gates))
        when = whens.pop() if len(whens) == 1 else " their newest checks"
        yield Conclusion("good", html("{} passed{}.", every, when))
    failures = checks.filter(~is_newest, result="fail").sort(
        "period", descending=True, maintain_order=True
    )
    earlier = failures.partition_by("gate")
    for rows in earlier[:MOST_EARLIER_GATES]:
        is_told = any(rows["gate"][0] == each["gate"][0] for each in not_passed)
        yield _earlier(content, checks, rows, is_told=is_told)
    if rest := [name(rows["gate"][0]) for rows in earlier[MOST_EARLIER_GATES:]]:
        yield Conclusion("caution", html("Other gates failed earlier too: {}.", series(rest)))


def _for(checks: pl.DataFrame) -> str:
    period = checks["period"][0]
    return f" for {period_name(checks['grain'][0], period)}" if period else ""


def _earlier(
    content: Content, checks: pl.DataFrame, failures: pl.DataFrame, *, is_told: bool
) -> Conclusion:
    """`failures` are one gate's, the latest first."""
    last = failures.row(0, named=True)
    then = checks.filter(gate=last["gate"], grain=last["grain"], period=last["period"])
    count = failures["period"].n_unique()
    kind = "window" if is_window(last["grain"]) else last["grain"]
    claim = html(
        "The gate {} {}failed for {}, {}{}.",
        *(name(last["gate"]), "also " * is_told, counted(count, f"earlier {kind}")),
        *("most recently " * (count > 1), period_name(last["grain"], last["period"])),
    )
    return Conclusion("caution", claim, _evidence(content, then))


def _evidence(content: Content, rows: pl.DataFrame) -> Html:
    worst = rows.row(0, named=True)
    alike, total = rows.filter(result=worst["result"])["n_alike"].sum(), rows["n_checks"].sum()
    outcome = "Failed" if worst["result"] == "fail" else "Inconclusive"
    return html(
        "For {}{}, the {} {}.{}",
        name(worst["model"] or "every model"),
        html(" {}", places([worst])) if worst["segment"] not in (None, OVERALL) else "",
        quantity(content, worst),
        _against_bound(content, worst),
        f" {outcome}: {alike:,} of its {total:,} checks." * (total > 1),
    )


def _against_bound(content: Content, check: Row) -> str:
    if check["value"] is None or check["status"] != "ok":
        return f"could not be judged: {spoken(check['status'])}"
    value, _ = apart(check["value"], check["bound"])
    return f"was {value}{bracketed_interval(check)}; the bound is {limit(content, check)}"
