"""Which model is ahead, and whether that is clear."""

from collections.abc import Iterator
from itertools import chain

import polars as pl

from evalframe._inference.multiplicity import Family
from evalframe._interface import option
from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import BADNESS, HAS_VALUE, IS_OVERALL, IS_POOLED, Content
from evalframe._report.contrasts import unpaired
from evalframe._wording.markup import Html, code, html, join, name, series
from evalframe._wording.names import is_window, spoken
from evalframe._wording.numbers import Row, apart, bracketed_interval, counted, number, p_value

MOST_OTHER_LEADERS = 3
# A few missing predictions are usual, and should not unsettle a lead.
MOST_UNSHARED = 0.01


def leader(content: Content) -> Iterator[Conclusion]:
    ranked = content.standing.filter(HAS_VALUE).to_dicts()
    undefined = content.standing.filter(~HAS_VALUE).to_dicts()
    if len(ranked) > 1 and ranked[0]["better"]:
        yield _lead(content, ranked)
    elif ranked:
        yield _values_only(content, ranked)
    if undefined:
        reasons = [html("{} ({})", name(row["model"]), spoken(row["status"])) for row in undefined]
        claim = html(
            "{} has no value{} for {}.", undefined[0]["metric_name"], content.when, series(reasons)
        )
        yield Conclusion("caution", claim)


def _values_only(content: Content, ranked: list[Row]) -> Conclusion:
    values = [html("{} for {}", number(row["value"]), name(row["model"])) for row in ranked]
    first = ranked[0]
    span = bracketed_interval(first) * (len(ranked) == 1)
    claim = html("{}{} is {}{}.", first["metric_name"], content.when, series(values), span)
    if len(ranked) > 1:
        return Conclusion("plain", claim)
    others = content.summary.filter(
        HAS_VALUE, pl.col("metric_name") != first["metric_name"], model=first["model"]
    )
    more = [f"{row['metric_name']} is {number(row['value'])}" for row in others.head(3).to_dicts()]
    evidence = html(
        "That rests on {}.{}",
        content.units(first["n"]),
        html(" Its {}.", series(more)) if more else "",
    )
    return Conclusion("plain", claim, evidence)


def _lead(content: Content, ranked: list[Row]) -> Conclusion:
    first, second = ranked[:2]
    is_clear, why, advice = _separation(content, first, second)
    # A paired test easily separates two similar models, so the lead over the second can be
    # clear while that over the third is not.
    is_uneven = _on_other_rows(content, first, second)
    winners = [first] if is_uneven else [first, second]
    unbeaten = [
        name(other["model"])
        for other in ranked[2:]
        if is_clear and not any(_separation(content, own, other)[0] for own in winners)
    ]
    is_clear = is_clear and not unbeaten
    if _is_level(first, second):
        is_clear, template = False, "{0} and {1} are level on {2}{3}."
    elif is_clear:
        template = "{0} is clearly ahead on {2}{3}."
    elif is_uneven and not _tests(content, first, second, "gaps"):
        template = "{0} has the best {2}{3}, but not on the same {4} as {1}."
    else:
        template = "{0} is ahead on {2}{3}, but not clearly."
    ours, theirs = apart(first["value"], second["value"])
    evidence = [
        html(
            "{} has {}{}, against {} for {}{}.",
            name(first["model"]) if "{1}" in template else "It",
            *(ours, bracketed_interval(first), theirs, name(second["model"])),
            ", the next best" * (len(ranked) > 2),
        ),
        f"They were judged on different {content.task.unit_nouns[1]}: "
        f"{first['n']:,} and {second['n']:,}." * (first["n"] != second["n"]),
        why,
        html("Its lead over {} is not clear.", series(unbeaten)) if unbeaten else "",
        _periods_won(content, first, second),
        _metrics_led_by_others(content, first["model"]),
    ]
    return Conclusion(
        "good" if is_clear else "caution",
        html(
            template,
            name(first["model"]),
            name(second["model"]),
            first["metric_name"],
            content.when,
            content.task.unit_nouns[1],
        ),
        join(filter(None, evidence), " "),
        Html() if is_clear else advice or _longer_window(content),
    )


def _is_level(first: Row, second: Row) -> bool:
    size = abs if first["better"] == "zero" else float
    return bool(size(first["value"]) == size(second["value"]))


def _on_other_rows(content: Content, first: Row, second: Row) -> bool:
    """Whether two models' sizes, overall or segment by segment, show that their rows differ."""
    rows = content.rows("metrics", IS_POOLED, pl.col("metric_name") == first["metric_name"])
    ours, theirs = (pl.col("n").filter(model=row["model"]).sum() for row in (first, second))
    unshared = (
        rows.group_by("segment_by", "segment")
        .agg(surplus=(ours - theirs).abs())
        .group_by("segment_by")
        .agg(pl.sum("surplus"))
    )
    return bool((unshared["surplus"] > MOST_UNSHARED * max(first["n"], second["n"])).any())


def _tests(content: Content, first: Row, second: Row, table: str) -> list[Row]:
    """The overall rows of `comparisons` or `gaps` that test one model against the other."""
    pair = [first["model"], second["model"]]
    other = (
        pl.col("baseline").is_in(pair)
        if table == "comparisons"
        else (pl.col("against") == "model") & pl.col("reference").is_in(pair)
    )
    is_about = (pl.col("metric_name") == first["metric_name"]) & pl.col("model").is_in(pair)
    is_tested = pl.col("p_adjusted").is_not_null()
    return content.rows(table, IS_OVERALL, IS_POOLED, is_about, other, is_tested).to_dicts()


def _on_shared_rows(test: Row, first: Row, second: Row) -> Html:
    """The values that a paired test compared, where they are not the overall ones."""
    if "baseline" not in test or test["n"] == first["n"] == second["n"]:
        return Html()
    value, other = apart(test["value"], test["baseline_value"])
    return html(
        " On those, {} has {} and {} has {}.",
        *(name(test["model"]), value, name(test["baseline"]), other),
    )


def _separation(content: Content, first: Row, second: Row) -> tuple[bool, Html, Html]:
    """Whether the lead is clear, why, and advice. The pair's own test decides, if there is one."""
    pair = [first["model"], second["model"]]
    tests = (_tests(content, first, second, table) for table in ("comparisons", "gaps"))
    for test in chain(*tests):
        agreeing = "better" if test["model"] == first["model"] else "worse"
        says = {agreeing: "confirms the lead", "unclear": "cannot tell them apart"}
        why = html(
            "{} {} (adjusted {}).{}",
            f"A paired test on their {content.units(test['n'], 'shared')}"
            if "baseline" in test
            else "A test of the gap",
            says.get(test["verdict"], "finds the opposite"),
            p_value(test["p_adjusted"]),
            _on_shared_rows(test, first, second),
        )
        return test["verdict"] == agreeing, why, Html()
    if _on_other_rows(content, first, second):
        units = content.task.unit_nouns[1]
        advice = html(
            "{} would compare them on the {} that they share. For the arms of an A/B test, use {}.",
            *(code(option("baseline", second["model"])), units),
            code(option("reference", f"{content.settings.get('model') or 'model'}={pair[1]}")),
        )
        return False, html("The lead may come from easier {}.", units), advice
    sides = (content.standing.filter(model=model) for model in pair)
    contrast = unpaired(next(sides), next(sides), Family(content.confidence))
    if contrast.verdict[0] == "better":
        return True, Html("Their intervals do not overlap."), Html()
    has_intervals = None not in (first["ci_low"], second["ci_low"])
    why = Html(
        "Their intervals overlap, and no paired test was made."
        if has_intervals
        else "There are no intervals to judge by."
    )
    return False, why, html("{} would test the pair.", code(option("baseline", second["model"])))


def _longer_window(content: Content) -> Html:
    if content.period is None or is_window(content.grain):
        return Html()
    return html("With {} in the job, they are compared on a window.", code("rolling = [7]"))


def _periods_won(content: Content, first: Row, second: Row) -> str:
    """One period says little, so count the periods in which the leader has beaten the other."""
    rows = content.history.filter(HAS_VALUE, metric_name=first["metric_name"]).with_columns(
        BADNESS.alias("badness")
    )
    both = rows.filter(model=first["model"]).join(rows.filter(model=second["model"]), on="period")
    if both.height < 2:
        return ""
    wins = (both["badness"] < both["badness_right"]).sum()
    return f"It is the better of the two in {wins:,} of {counted(both.height, both['grain'][0])}."


def _metrics_led_by_others(content: Content, model: str) -> Html:
    directed = content.summary.filter(HAS_VALUE, pl.col("better").is_not_null())
    own = BADNESS.filter(pl.col("model") == model).first().over("metric_name")
    ahead = directed.filter((BADNESS.min().over("metric_name") == BADNESS) & (own > BADNESS))
    leads = [
        html("{} leads on {}", name(rows["model"][0]), series(rows["metric_name"].to_list()))
        for rows in ahead.unique("metric_name", keep="first", maintain_order=True).partition_by(
            "model"
        )
    ]
    return html("But {}.", join(leads[:MOST_OTHER_LEADERS], "; ")) if leads else Html()
