"""The report's pictures, as Altair charts."""

import altair as alt

from evalframe._report.charts import (
    calibration,
    confusion,
    curves,
    findings,
    folds,
    gates,
    models,
    segments,
    threshold,
    trends,
)
from evalframe._report.charts.section import Section
from evalframe._report.charts.style import finished
from evalframe._report.subject import Subject

_IN_ORDER = (
    gates.section,
    trends.section,
    findings.section,
    models.section,
    curves.section,
    threshold.section,
    confusion.section,
    segments.targets_section,
    calibration.section,
    segments.section,
    segments.bias_section,
    segments.differences_section,
    folds.section,
)


def sections(subject: Subject) -> list[Section]:
    """Those that the tables have something for."""
    built = (build(subject) for build in _IN_ORDER)
    return [section for section in built if section.views]


def named_charts(subject: Subject) -> dict[str, alt.TopLevelMixin]:
    return {
        "/".join(filter(None, (figure.name, choice))): finished(figure.chart, figure.title)
        for section in sections(subject)
        for choice, figures in section.views.items()
        for figure in figures
    }
