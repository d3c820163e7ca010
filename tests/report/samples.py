"""Inputs for the report's tests, and ways to read what it says."""

import re
from functools import cache
from html import unescape
from pathlib import Path

import numpy as np
import polars as pl

import evalframe
from evalframe._report.charts import sections
from evalframe._report.content import Content

DATA = Path(__file__).parents[2] / "data"


@cache
def fraud():
    return evalframe.evaluate(
        DATA / "fraud.parquet",
        id="id",
        baseline="champion",
        by=["region", "region,device"],
        metrics="roc_auc,recall_at_fpr@0.05",
    )


@cache
def fraud_charts():
    return fraud().charts()


def scored(rows=2000, seed=0, **skills):
    """A wide binary table with a score column for each skill; 0 is guessing."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=rows)
    scores = {
        name: (truth - 0.5) * skill + random.normal(size=rows) for name, skill in skills.items()
    }
    probabilities = {name: 1 / (1 + np.exp(-score)) for name, score in scores.items()}
    return pl.DataFrame({"y_true": truth, **probabilities})


def conclusions(result):
    """The opening sentences, as a notebook shows them."""
    items = re.findall(r"<li .*?</li>", result._repr_html_(), re.DOTALL)
    return [unescape(re.sub(r"<[^>]*>", "", item)).strip() for item in items]


def rows_of(chart, *columns):
    """The chart's first data set that has these columns."""
    datasets = chart.to_dict(validate=False)["datasets"].values()
    return next(pl.DataFrame(rows) for rows in datasets if set(columns) <= set(rows[0]))


def figures_of(content):
    """By name and then choice, as `Result.charts` names them."""
    content = content if isinstance(content, Content) else Content(content._tables)
    return {
        "/".join(filter(None, (each.name, choice))): each
        for section in sections(content)
        for choice, figures in section.views.items()
        for each in figures
    }


def numbers_of(each):
    """A figure's table, as a dict of texts for each row."""
    heading, *lines = (
        [unescape(re.sub("<[^>]*>", "", cell)) for cell in re.findall("<t[hd][ >].*?</t[hd]>", row)]
        for row in re.findall("<tr>.*?</tr>", each.numbers)
    )
    return [dict(zip(heading, line, strict=True)) for line in lines]


def figure(page, name):
    return page.locator(f'figure[data-name="{name}"]:visible')


def figure_names(page):
    return [each.get_attribute("data-name") for each in page.locator("figure:visible").all()]
