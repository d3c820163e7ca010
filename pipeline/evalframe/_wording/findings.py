"""What a search for weak segments found, in sentences."""

from evalframe._wording.markup import Html, html, name
from evalframe._wording.numbers import Row, apart, counted, p_value
from evalframe._wording.segments import description

UNSEEN = (
    "There may still be a weak segment: a small or slight one can go unseen, and so can one that "
    "only another metric shows."
)


def finding_claim(finding: Row) -> Html:
    return html(
        "{} does worse{}{} where {}.",
        name(finding["model"]),
        "" if finding["baseline"] is None else html(" than {}", name(finding["baseline"])),
        "" if finding["target"] is None else html(" on {}", name(finding["target"])),
        name(description(finding)),
    )


def finding_evidence(finding: Row, metric: str, unit_nouns: tuple[str, str]) -> Html:
    value, other = apart(finding["value"], finding["rest_value"])
    whose = "in the rest" if finding["baseline"] is None else "for the baseline"
    return html(
        "Its {} is {} in those {}, against {} {} (adjusted {}).",
        *(metric, value, counted(finding["n"], *unit_nouns), other, whose),
        p_value(finding["p_adjusted"]),
    )


def nothing_found(metric: str, baseline: str | None) -> Html:
    other = name(baseline) if baseline else "the rest"
    return html("No segment is clearly worse than {} on {}.", other, metric)
