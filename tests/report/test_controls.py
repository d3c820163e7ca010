"""The page by touch, by keyboard, on a phone, after a resize and in print."""

import polars as pl
import pytest
from playwright.sync_api import expect

import evalframe
from report.samples import figure, scored

PHONE = 390
MODELS = [f"gradient_boosting_with_merchant_features_v{number}" for number in (1, 2, 3)]


@pytest.fixture(scope="module")
def result():
    rows = scored(1200, **dict(zip(MODELS, (1, 1.5, 2), strict=True)))
    rows = rows.with_columns(shop=pl.int_range(pl.len()) % 12 + 1)
    return evalframe.evaluate(rows, score=MODELS, by="shop", metrics="roc_auc", curves=30)


def column_of(table, place):
    return table.locator(f"tbody tr > :nth-child({place})").all_inner_texts()


def test_touch_on_a_phone(show, result):
    page = show(result, PHONE, has_touch=True, is_mobile=True)
    segments = figure(page, "segments/by shop")
    segments.get_by_text("The numbers").tap()
    segments.get_by_role("button", name="Segment").tap()
    assert column_of(segments, 1)[::3] == [str(shop) for shop in range(1, 13)]

    slider = figure(page, "threshold").get_by_role("slider")
    slider.tap(position={"x": 3, "y": 10})
    expect(slider).to_have_value("0")
    expect(figure(page, "threshold").locator("svg.marks")).to_contain_text("recall 1.00")

    legend = figure(page, "roc").locator(".role-legend-label text").all_text_contents()
    assert set(MODELS) <= set(legend)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE


def test_keyboard(show, result):
    page = show(result)
    slider = figure(page, "threshold").get_by_role("slider")
    assert slider.get_attribute("aria-valuetext").startswith("Score ≥ 0.5 (in use). Precision 0.")
    slider.press("End")
    expect(slider).to_have_attribute(
        "aria-valuetext", "Nothing is flagged. Precision none, recall 0"
    )

    segments = figure(page, "segments/by shop")
    segments.locator("summary").press("Enter")
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):  # The box, two headings, and then the metric.
        page.keyboard.press(key)
    values = result.metrics.filter(segment_by="shop")["value"].sort()
    rising = [f"{value:.3f}" for value in values]
    assert [text.split()[0] for text in column_of(segments, 3)] == rising
    page.keyboard.press("Space")
    assert [text.split()[0] for text in column_of(segments, 3)] == rising[::-1]
    assert segments.locator("th[aria-sort=descending]").inner_text() == "roc_auc"


def test_a_resize_keeps_the_cut_off_and_hints_at_a_cut_table(show, result):
    page = show(result)
    threshold, hint = figure(page, "threshold"), page.locator("#scorecard .hint")
    slider = threshold.get_by_role("slider")
    slider.press("ArrowLeft")
    chosen = slider.get_attribute("aria-valuetext")
    assert "in use" not in chosen
    expect(hint).to_be_hidden()

    page.set_viewport_size({"width": PHONE, "height": 800})
    page.wait_for_function(
        f"() => [...document.querySelectorAll('svg.marks')].every(s => s.clientWidth < {PHONE})"
    )
    page.wait_for_selector("body[aria-busy=false]")
    expect(slider).to_have_attribute("aria-valuetext", chosen)
    expect(slider).to_be_focused()
    expect(threshold.locator("svg.marks")).to_contain_text(chosen.split(". ")[0])
    expect(hint).to_be_visible()


def test_print_keeps_headings_with_charts_that_fit_the_paper(show, result):
    page = show(result)
    page.emulate_media(media="print")
    for each in page.locator(".heading, .guide, h3").all():
        assert each.evaluate("node => getComputedStyle(node).breakAfter") == "avoid"
    page.evaluate("document.body.style.width = '18cm'")  # Printing does not draw the charts again.
    for each in page.locator("figure:visible").all():
        assert each.locator("svg.marks").bounding_box()["width"] <= each.bounding_box()["width"]
