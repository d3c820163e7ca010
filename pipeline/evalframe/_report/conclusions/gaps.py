"""Clear gaps: to a reference segment or model, and to the past."""

from collections.abc import Iterator

import polars as pl

from evalframe._interface import command
from evalframe._report.conclusions.conclusion import Conclusion, Tone
from evalframe._report.content import IS_OF_THE_DATA, IS_OVERALL, Content
from evalframe._report.gaps import (
    IS_CLEAR,
    IS_PSI,
    clear_first,
    newest_gaps,
    past_gaps,
    reference_gaps,
    reference_name,
)
from evalframe._tables import OVERALL
from evalframe._wording.markup import Html, code, html, join, name, series
from evalframe._wording.names import during, in_plain_words, period_name
from evalframe._wording.numbers import Row, apart, bracketed_interval, counted, number, percent
from evalframe._wording.segments import places

MOST_GAPS = 3
_TONES: dict[str, Tone] = {"worse": "bad", "better": "good"}
_IS_JUDGED = pl.col("verdict").is_not_null()


def clear_gaps(content: Content) -> Iterator[Conclusion]:
    """For each segment or model, its clearest gap to the reference. The others are its evidence."""
    gaps = reference_gaps(content).filter(_IS_JUDGED)
    if gaps.is_empty():
        return
    # `leader` tells how models compare overall on the main metric.
    is_told = IS_OVERALL & pl.col("metric_name").is_in(content.metric_names[:1])
    is_told &= pl.col("better").is_not_null()
    clear = clear_first(content, gaps).filter(~is_told)
    yield from _by_place(content, clear, clear.filter(~IS_OF_THE_DATA))
    if clear.filter(~IS_OF_THE_DATA).is_empty() and "segment" in gaps["against"]:
        yield Conclusion(
            "plain",
            html("No segment differs clearly from its reference{}.", content.when),
            html("{} A gap may still be too small for these rows to show.", _allowing(gaps)),
        )


def clear_changes(content: Content) -> Iterator[Conclusion]:
    """The newest period's or window's clear gaps to its past."""
    gaps = newest_gaps(content).filter(_IS_JUDGED)
    clear = clear_first(content, gaps)
    # A change over all the rows is no news in a segment.
    overall = clear.filter(IS_OVERALL)
    clear = pl.concat([overall, clear.join(overall, on=["model", "metric_name"], how="anti")])
    yield from _by_place(content, clear, clear)


def steady_or_past_changes(content: Content) -> Iterator[Conclusion]:
    """That the newest period is like its past, and which earlier ones were not."""
    gaps = newest_gaps(content).filter(_IS_JUDGED)
    if gaps.is_empty():
        return
    first = gaps.row(0, named=True)
    if clear_first(content, gaps).is_empty():
        # A metric that needs no truth can have a newer period than the others.
        for tests in gaps.partition_by("period"):
            when = during(content.grains[0], tests["period"][0])
            claim = html("There is no clear change{} from {}.", when, reference_name(first))
            yield Conclusion("plain", claim, html("{}", _allowing(tests)))
    history = past_gaps(content).filter(
        _IS_JUDGED, model=first["model"], metric_name=first["metric_name"]
    )
    for grain in content.grains[::-1]:
        earlier = history.filter(pl.col("period") < first["period"], grain=grain)
        if earlier.filter(IS_CLEAR, pl.col("verdict") != "better").height:
            yield _earlier(content, earlier)
            return


def _allowing(gaps: pl.DataFrame) -> str:
    tested = series(gaps["metric_name"].unique(maintain_order=True).to_list())
    return f"That rests on tests of {tested.text}."


def _by_place(content: Content, clear: pl.DataFrame, leading: pl.DataFrame) -> Iterator[Conclusion]:
    """A conclusion for each of the first few places in `leading`, whichever model it is of."""
    place = ["against", "segment_by", "segment"]
    leads = leading.unique(place, keep="first", maintain_order=True).to_dicts()
    for lead in leads[:MOST_GAPS]:
        there = clear.filter(**{key: lead[key] for key in place})
        yield _gap(content, lead, there, is_first=lead is leads[0])
    if rest := [lead for lead in leads[MOST_GAPS:] if lead["segment_by"] != OVERALL]:
        yield Conclusion("caution", html("There are also clear gaps {}.", places(rest)))


def _gap(content: Content, lead: Row, there: pl.DataFrame, *, is_first: bool) -> Conclusion:
    own = there.filter(pl.col("metric_name") != lead["metric_name"], model=lead["model"])
    own = own.unique("metric_name", keep="first", maintain_order=True)
    alike = there.filter(
        pl.col("model") != lead["model"], metric_name=lead["metric_name"], verdict=lead["verdict"]
    )["model"].unique(maintain_order=True)
    is_past = lead["against"] == "past"
    # A job judges whole periods, but an evaluation's input can end anywhere.
    is_cut_short = is_past and not content.period and lead["metric"] == "volume"
    is_cut_short &= lead["verdict"] == "lower"
    evidence = (
        _size(content, lead),
        *map(_also, own.filter(~IS_OF_THE_DATA, ~IS_PSI).partition_by("verdict")),
        "The predictions have also shifted (psi)." * own.filter(IS_PSI).height,
        *map(_data_differs, own.filter(IS_OF_THE_DATA).to_dicts()),
        html("The same holds for {}.", series(list(map(name, alike)))) if len(alike) else "",
        f"The input may end before that {content.grains[0]} does." if is_cut_short else "",
        "A gap does not show its cause." * (is_first and lead["against"] == "segment"),
    )
    # One segment's advantage is the reference's disadvantage.
    is_advantage = (lead["against"], lead["verdict"]) == ("segment", "better")
    return Conclusion(
        "caution" if is_advantage else _TONES.get(lead["verdict"], "caution"),
        _claim(lead),
        join(filter(None, evidence), " "),
        html("{} says where such a change sits.", code(command("explain")))
        if is_past and is_first and lead["better"]
        else Html(),
    )


def _claim(gap: Row) -> Html:
    where = Html() if gap["segment_by"] == OVERALL else html(" {}", places([gap]))
    other = (
        html("in {}", reference_name(gap))
        if gap["against"] == "past"
        else html("for {}", name(gap["reference"]))
    )
    model, when = name(gap["model"]), during(gap["grain"], gap["period"])
    if gap["metric"] == "psi":
        target = html(" for {}", name(gap["target"])) if gap["target"] else ""
        template = "The predictions of {}{}{}{} are clearly distributed otherwise than {}."
        return html(template, model, target, where, when, other)
    return html(
        "The {} of {}{} is clearly {}{} than {}.",
        *(in_plain_words(gap["metric_name"]), model, when, gap["verdict"], where, other),
    )


def _size(content: Content, gap: Row) -> Html:
    sizes = f"That rests on {content.units(gap['n'])}, against {gap['n_reference']:,}."
    if gap["metric"] == "psi":
        return html("The psi is {}{}. {}", number(gap["value"]), bracketed_interval(gap), sizes)
    if gap["ratio"] is not None and gap["ratio_high"] is not None:
        ends = {"ci_low": gap["ratio_low"], "ci_high": gap["ratio_high"]}
        size = f"{number(gap['ratio'])} times as much"
    else:
        ends, size = gap, f"a difference of {number(gap['difference'])}"
    span = bracketed_interval(ends | {"confidence": content.confidence})
    values = apart(gap["value"], gap["reference_value"])
    return html("It is {} against {}: {}{}. {}", *values, size, span, sizes)


def _also(rows: pl.DataFrame) -> Html:
    values = [
        "{} ({} against {})".format(
            row["metric_name"], *apart(row["value"], row["reference_value"])
        )
        for row in rows.iter_rows(named=True)
    ]
    return html("Clearly {}: {}.", rows["verdict"][0], series(values, most=2))


def _data_differs(gap: Row) -> str:
    what = "share of positives" if gap["metric_name"] == "prevalence" else gap["metric_name"]
    return "The {} differs too: {} against {}.".format(
        what, *apart(gap["value"], gap["reference_value"])
    )


def _earlier(content: Content, tests: pl.DataFrame) -> Conclusion:
    """Of one model, metric and grain. It tells the worst of the last unbroken run of them."""
    is_off = IS_CLEAR & (pl.col("verdict") != "better")
    off = tests.with_columns(spell=is_off.rle_id()).filter(is_off)
    spell = off.filter(pl.col("spell") == pl.col("spell").max())
    worst = spell.sort(pl.col("difference").abs()).row(-1, named=True)
    grain, period = worst["grain"], content.grains[0]
    claim = html(
        "The {} of {} was last clearly {} than its past{}.",
        *(in_plain_words(worst["metric_name"]), name(worst["model"]), worst["verdict"]),
        during(grain, spell["period"][-1]),
    )
    value = (
        number(worst["value"])
        if worst["metric"] == "psi"
        else "{}, against {}".format(*apart(worst["value"], worst["reference_value"]))
        + f" in {reference_name(worst)}"
    )
    earlier = counted(tests.height, f"earlier {period if grain == period else 'window'}")
    evidence = html(
        "{} {}. Of {}, {} stood out; chance alone may do that in up to {} of them.",
        f"At its furthest, in {period_name(grain, worst['period'])}, it was"
        if spell.height > 1
        else "It was",
        *(value, earlier),
        *(f"{off.height:,}", percent(round(1 - content.confidence, 5))),
    )
    return Conclusion("caution", claim, evidence)
