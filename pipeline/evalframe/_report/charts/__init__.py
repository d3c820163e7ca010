"""The report's pictures, as Altair charts."""

import altair as alt

from evalframe._report.charts import (
    calibration,
    changes,
    confusion,
    curves,
    findings,
    folds,
    gaps,
    gates,
    models,
    quantiles,
    segments,
    threshold,
    trends,
    worst,
)
from evalframe._report.charts.section import Section
from evalframe._report.charts.style import finished
from evalframe._report.content import Content

_IN_ORDER = (
    gates.section,
    changes.section,
    gaps.reference_section,
    trends.section,
    gaps.past_section,
    findings.section,
    models.section,
    curves.section,
    threshold.section,
    confusion.section,
    segments.targets_section,
    quantiles.section,
    calibration.section,
    segments.section,
    segments.bias_section,
    segments.differences_section,
    folds.section,
    worst.section,
)


def sections(content: Content) -> list[Section]:
    """Those that the tables have something for."""
    built = (build(content) for build in _IN_ORDER)
    return [section for section in built if section.views]


def named_charts(content: Content) -> dict[str, alt.TopLevelMixin]:
    return {
        "/".join(filter(None, (figure.name, choice))): finished(figure.chart, figure.title)
        for section in sections(content)
        for choice, figures in section.views.items()
        for figure in figures
    }
