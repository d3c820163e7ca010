"""Every kind of report, in a real browser."""

import re
import shutil

import polars as pl
import pytest

import evalframe
from report.samples import DATA, figure, figure_names, fraud, scored

PHONE = 360
CLASS_SCORES = {name: f"p_{name}" for name in ("billing", "bug", "account", "other")}


def assert_drawn(page, width):
    """Each choice of each section has marks, and nothing is wider than the screen."""
    for select in page.locator("select").all():
        select.select_option(index=select.locator("option").count() - 1)
    page.wait_for_selector("body[aria-busy=false]")
    for each in page.locator("figure:visible").all():
        assert each.locator("svg .role-mark > :is(path, line, text)").count() > 0
        assert each.locator("svg.marks").bounding_box()["width"] <= each.bounding_box()["width"] + 1
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def matrix(page):
    texts = figure(page, "threshold").locator(".mark-text.role-mark text").all_text_contents()
    counts = [int(text.replace(",", "")) for text in texts if re.fullmatch(r"[\d,]+", text)]
    cutoff = next(text for text in texts if text.startswith("Score"))
    return float(cutoff.split()[2]), counts, texts[-1]


@pytest.mark.parametrize("width", [1200, PHONE])
def test_binary(show, width):
    page = show(fraud(), width)
    assert figure_names(page) == [
        *("roc", "pr", "threshold", "calibration", "scores"),
        *("segments/by region", "segments/by region,device", "differences/overall"),
        *("differences/by region", "differences/by region,device"),
    ]
    assert figure(page, "roc").locator(".mark-line.role-mark path").count() == 3 + 1
    assert_drawn(page, width)


def test_a_phone_keeps_a_models_name_on_one_line(show):
    heights = show(fraud(), PHONE).locator(".scorecard thead bdi").all()
    assert len({name.bounding_box()["height"] for name in heights}) == 1


def test_the_slider_moves_the_counts(show):
    page = show(fraud())
    page.get_by_label("Model").first.select_option("champion")
    page.wait_for_selector("body[aria-busy=false]")
    rows = pl.read_parquet(DATA / "fraud.parquet").filter(model="champion")

    def expected(cutoff):
        flagged = pl.col("y_score") >= cutoff
        cells = [rows.filter(side, y_true=y).height for y in (1, 0) for side in (flagged, ~flagged)]
        tp, fn, fp, _ = cells
        return cells, pytest.approx([tp / (tp + fp), tp / (tp + fn)], abs=5e-4)

    def seen():
        cutoff, counts, rates = matrix(page)
        return cutoff, (counts, [float(rate) for rate in re.findall(r"\d\.\d+", rates)])

    assert seen() == (0.5, expected(0.5))
    figure(page, "threshold").locator("input[type=range]").fill("40")
    figure(page, "threshold").get_by_text("(in use)").wait_for(state="detached")
    cutoff, shown = seen()
    assert cutoff < 0.5
    in_full = figure(page, "threshold").locator("tbody th").nth(40).text_content()
    assert cutoff == pytest.approx(float(in_full), rel=0.005)
    assert shown == expected(float(in_full))


def test_multiclass(show):
    result = evalframe.evaluate(
        DATA / "tickets.parquet",
        prediction="y_pred",
        class_score=CLASS_SCORES,
        by="language",
        metrics="f1_macro,recall",
    )
    page = show(result, PHONE)
    assert {"roc", "pr", "calibration", "classes/recall"} <= set(figure_names(page))
    mistaken = pl.read_parquet(DATA / "tickets.parquet").filter(y_true="other", y_pred="account")
    cells = figure(page, "confusion/y_pred").locator(".mark-text.role-mark text").all()
    reading_order = sorted(cells, key=lambda cell: [cell.bounding_box()[axis] for axis in "yx"])
    assert reading_order[3 * 4].text_content() == str(mistaken.height)
    assert_drawn(page, PHONE)


def test_regression_with_folds(show):
    rows = pl.read_parquet(DATA / "delivery.parquet")
    rows = rows.with_columns(fold=pl.col("id").rank("dense") % 5)
    page = show(evalframe.evaluate(rows, id="id", by="city", fold="fold", metrics="mae,bias"))
    assert figure_names(page) == [
        *("overall/mae", "overall/bias", "calibration", "scores"),
        *("segments/by city", "bias/by city", "folds"),
    ]
    assert figure(page, "folds").locator(".mark-symbol.role-mark path").count() == 2 * (5 + 1)
    assert "Over 5 folds, the mae of boosted" in page.inner_text("#conclusions")
    assert_drawn(page, 1200)


def test_labels_alone_with_no_intervals(show):
    rows = scored(100, y_pred=1).with_columns(pl.col("y_pred") > 0.6, pl.col("y_true") == 1)
    page = show(evalframe.evaluate(rows, no_intervals=True, metrics="accuracy"))
    assert figure_names(page) == ["overall/accuracy", "confusion/y_pred"]
    assert_drawn(page, 1200)


def test_slices_alone(show):
    found = evalframe.slices(DATA / "fraud.parquet", column=["region", "device"])
    page = show(found, PHONE)
    assert figure_names(page) == ["slices"]
    assert "does worse where" in page.inner_text("#conclusions")
    assert page.locator(".findings code").first.inner_text() == found.slices["predicate"][0]
    assert_drawn(page, PHONE)


def copy_job(folder, changes):
    shutil.copytree(DATA / "nightly", folder / "job", ignore=shutil.ignore_patterns("store"))
    job = folder / "job" / "job.toml"
    text = 'metrics = "roc_auc,fpr"\n' + job.read_text()
    for old, new in changes.items():
        text = text.replace(old, new)
    job.write_text(text)
    return job


def test_a_store(show, cli, tmp_path):
    job = copy_job(tmp_path, {"lookback = 7": "lookback = 3", "max = 0.12": "max = 0.001"})
    cli("run", job, "--date", "2025-03-20", "--through", "2025-03-21", code=3)
    page = show(job.parent / "store", timezone_id="America/Los_Angeles")
    told = page.locator("#conclusions li").first.inner_text()
    assert told.startswith("The gate false-alarms failed for 2025-03-18.")
    assert "the bound is at most 0.001" in told
    assert "on roc_auc on 2025-03-18" in page.inner_text("#conclusions")
    assert "the better of the two in 5 of 5 days" in page.inner_text("#conclusions")
    assert figure_names(page)[0] == "gate/false-alarms"
    assert_drawn(page, 1200)
    trend = figure(page, "trend")
    assert trend.locator(".mark-area.role-mark path").count() == 2
    assert "false-alarms: at most 0.001" in trend.locator("svg.marks").text_content()
    days = trend.locator(".role-axis-label").first.locator("text").all_text_contents()
    assert days == [f"{day} Mar" for day in range(17, 22)]


def test_a_first_night_with_no_labels_claims_nothing(show, cli, tmp_path):
    job = copy_job(tmp_path, {"lookback = 7": "lookback = 0", "gate_lag = 3": "gate_lag = 0"})
    cli("run", job, "--date", "2025-03-30")
    told = show(job.parent / "store").inner_text("#conclusions")
    assert "The gate auc-floor was inconclusive" in told
    assert "1 day has no labels yet" in told
    assert "passed" not in told
    assert "ahead" not in told


def test_thousands_of_segments_give_a_small_page_that_says_so(show, tmp_path):
    rows = scored(60_000, a=1, b=2).with_columns(shop=pl.int_range(pl.len()) % 3000)
    page = show(evalframe.evaluate(rows, score=["a", "b"], by="shop", metrics="accuracy,brier"))
    assert "25 most surely weak of 3,000 segments" in figure(page, "segments/by shop").inner_text()
    assert (tmp_path / "0.html").stat().st_size < 2_000_000


HOSTILE = [
    "</script><script>alert(1)</script>",
    '<img src=x onerror="alert(2)">',
    "<!--<script>",
    "{{ 7 * 7 }} {0} '\"\\",
    "constructor",
    "__proto__",
]


@pytest.fixture(scope="module")
def hostile():
    column = "<b>a.b[0]</b>"
    names = pl.lit(pl.Series(HOSTILE)).gather(pl.int_range(pl.len()) % len(HOSTILE))
    rows = pl.concat(
        scored(600, y_score=skill).with_columns(
            names.alias(column), model=pl.lit(model), id=pl.int_range(pl.len())
        )
        for skill, model in enumerate(HOSTILE)
    )
    return evalframe.evaluate(rows, id="id", by=column, baseline=HOSTILE[0], metrics="roc_auc")


def test_names_stay_text_in_the_page(show, hostile):
    page = show(hostile)
    page.locator("figure:visible .mark-symbol.role-mark path").last.hover(force=True)
    assert page.locator("body img, body b:not(td > b)").count() == 0
    assert set(page.locator(".scorecard thead bdi").all_inner_texts()) == set(HOSTILE)
    labels = figure(page, "roc").locator(".role-legend-label text").all_text_contents()
    # A legend may break a long name at a space.
    shown = {re.sub("[ \u2060]", "", label) for label in labels}
    assert shown >= {name.replace(" ", "") for name in HOSTILE}
    assert_drawn(page, 1200)


def test_names_stay_text_in_a_notebook(visit, hostile, tmp_path):
    chart = hostile.charts()["segments/by <b>a.b[0]</b>/roc_auc"]
    (tmp_path / "cell.html").write_text(chart.to_html(inline=True) + hostile._repr_html_())
    page = visit(tmp_path / "cell.html")
    page.wait_for_selector(".vega-embed .marks")
    assert page.locator("body img").count() == 0
    assert set(page.locator(".scorecard thead bdi").all_inner_texts()) == set(HOSTILE)
