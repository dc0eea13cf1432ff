"""The pages in Chromium. Scripts press the keys, so every rating here is simulated."""

import statistics
from contextlib import ExitStack

import httpx
import numpy as np
import polars as pl
import pydicom
import pytest

import overread

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
# Times each key from its arrival to the first frame drawn after the next image is in place.
STOPWATCH = """() => {
  window.delays = [];
  let pressed;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  new MutationObserver(([{ target }]) => {
    const from = pressed;
    if (target.dataset.task && from)
      requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - from)));
  }).observe(document.getElementById("viewer"), { attributeFilter: ["data-task"] });
}"""
SHADE = "document.querySelector('canvas').getContext('2d').getImageData(0, 0, 1, 1).data[0]"


@pytest.fixture
def tab(browser):
    errors = []
    with ExitStack() as stack:

        def open_link(link, **options):
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(link)
            return page

        yield open_link
    assert errors == []


def showing(page, other_than=""):
    ready = f'#viewer[data-task]:not([data-task=""], [data-task="{other_than}"])'
    return page.locator(ready).get_attribute("data-task")


def press(page, *keys):
    """Wait for an image, press the keys, and give the task that was on the screen."""
    task = showing(page)
    for key in keys:
        page.keyboard.press(key)
    return task


def says(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for()
    return True


def test_three_raters_by_keyboard_and_the_export_feeds_evaluate(
    serve, tab, exported, data, tmp_path, record_property
):
    files = sorted((data / "fetal-heart/images").iterdir())[:16]
    manifest = pl.DataFrame({"file": [str(path) for path in files]})
    study = serve(manifest, scale="no,yes", rater=["a", "b", "c"], hidden_repeats=0)
    shades = [float(overread.read_image(path).mean() * 255) for path in files]
    middle = statistics.median(shades)
    mean_shade = """() => {
      const canvas = document.querySelector("canvas");
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      let sum = 0;
      for (let at = 0; at < data.length; at += 4) sum += data[at];
      return (4 * sum) / data.length;
    }"""
    delays = []
    for link, leniency in zip(study.links.values(), (-6, 0, 6), strict=True):
        page = tab(link)
        page.evaluate(STOPWATCH)
        for _ in files:
            showing(page)
            press(page, "2" if page.evaluate(mean_shade) > middle + leniency else "1")
        assert says(page, "#message", "All done")
        delays += page.evaluate("delays")
    record_property("median_ms_to_next_image", statistics.median(delays))

    assert len(exported()) == 48
    predictions = manifest.with_columns(score=pl.Series(shades))
    results = overread.evaluate(predictions, tmp_path / "export/private/consensus.csv")
    auroc = results.metrics.filter(metric="auroc").row(0, named=True)
    assert (auroc["estimate"], auroc["n"], auroc["positives"]) == (1, 16, 8)


def test_undo_cannot_rate_comment_and_resuming(serve, scans, tab, exported):
    study = serve(
        scans(4), scale="0,1,2", rater="ann", instructions="Look closely.", hidden_repeats=0
    )
    page = tab(study.links["ann"])
    assert says(page, "dialog[open]", "Look closely.")
    page.keyboard.press("Enter")
    first = press(page, "2")
    press(page, "u")
    assert showing(page) == first
    assert page.locator(".choice[aria-pressed=true] span").inner_text() == "2"
    press(page, "0")
    press(page, "c", "x", "1", "Enter", "x")
    assert says(page, "#status", "Saved")
    third = showing(page)

    page.reload()
    assert showing(page) == third
    assert page.inner_text("#count") == "2 of 4"
    assert {(row["rating"], row["status"], row["comment"]) for row in exported()} == {
        ("0", "rated", ""),
        ("", "cannot rate", "x1"),
    }
    press(page, "Backspace")
    showing(page, other_than=third)
    assert page.input_value("#comment") == "x1"


def test_holding_a_key_rates_once_and_the_view_can_be_changed(serve, scans, tab):
    page = tab(serve(scans(), scale="no,yes", rater="ann", hidden_repeats=0).links["ann"])
    showing(page)
    for _ in range(4):
        page.keyboard.down("1")
    page.keyboard.up("1")
    showing(page)
    assert page.inner_text("#count") == "1 of 12"

    width, shade = page.locator("canvas").bounding_box()["width"], page.evaluate(SHADE)
    press(page, "+", "ArrowUp", "ArrowUp")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.locator("canvas").bounding_box()["width"] == pytest.approx(1.5 * width)
    assert page.evaluate(SHADE) == pytest.approx(shade + 25.5, abs=1)
    press(page, "r")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.evaluate(SHADE) == shade


def test_a_lost_connection_shows_and_loses_nothing(serve, scans, tab, exported):
    study = serve(scans(), scale="no,yes", rater="ann", hidden_repeats=0)
    page = tab(study.links["ann"])
    page.wait_for_load_state("networkidle")
    study.stop()
    press(page, "1")
    press(page, "2")
    assert says(page, "#banner", "2 answers are kept on this device, not yet saved")
    assert exported() == []

    context = page.context
    page.close()
    serve(port=httpx.URL(study.organiser).port)
    page = context.new_page()
    page.goto(study.links["ann"])
    assert says(page, "#status", "Saved")
    assert page.inner_text("#count") == "2 of 12"
    assert [row["rating"] for row in exported("history.csv")] == ["no", "yes"]


def test_several_findings_by_touch_on_a_tablet(serve, scans, tab, exported):
    study = serve(scans(2), finding=["effusion", "mass", "nodule"], rater="ann", hidden_repeats=0)
    page = tab(study.links["ann"], viewport={"width": 820, "height": 1180}, has_touch=True)
    showing(page)
    page.get_by_role("group", name="mass").get_by_text("present").tap()
    page.get_by_text("Save and next").tap()
    press(page, "1", "3", "3", "Enter")
    assert says(page, "#message", "All done")
    marked = [row["finding"] for row in exported("history.csv") if row["rating"] == "present"]
    assert marked == ["mass", "effusion"]
    assert page.evaluate("document.documentElement.scrollWidth") == 820


def test_markup_stays_text_on_every_page(serve, scans, tab, visit):
    study = serve(scans(1), scale=[MARKUP, "no"], rater=[MARKUP, "bo"], instructions=MARKUP)
    visit(study.links["bo"]).rate_all(lambda case: 1)
    rater = tab(study.links[MARKUP])
    assert says(rater, "#instructions", MARKUP)
    assert rater.inner_text("#name") == MARKUP
    rater.click("#close-help")
    rater.fill("#comment", MARKUP)
    rater.locator(".choice").first.click()
    assert says(rater, "#message", "All done")

    organiser = tab(study.organiser)
    assert says(organiser, "#people", MARKUP)
    assert says(organiser, "#comments td:last-child", MARKUP)
    organiser.get_by_role("button", name="Disagreements").click()
    assert says(organiser, "blockquote", MARKUP)
    for page in (rater, organiser):
        assert page.locator("img, b:text('bold')").count() == 0


def test_the_organiser_masks_releases_invites_and_settles(
    serve, tab, visit, exported, data, tmp_path
):
    dataset = pydicom.dcmread(data / "dicom/files/MR_small.dcm")
    dataset.BurnedInAnnotation = "YES"
    dataset.save_as(tmp_path / "held.dcm")
    study = serve(tmp_path / "held.dcm", scale="no,yes", rater="ann", hidden_repeats=0)
    page = tab(study.organiser)
    # The table of people arrives after the page, and moves the button below it.
    assert says(page, "#people", "ann")
    page.fill("#new-name", "bo")
    page.click("#add-rater")
    bo = visit(page.get_by_label("Link for bo").input_value())

    page.get_by_role("button", name="Images and masks").click()
    box = page.locator("#mask-viewer canvas").bounding_box()
    page.mouse.move(box["x"] - 5, box["y"] + 1)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.49, box["y"] + box["height"] * 0.24, steps=3)
    page.mouse.up()
    page.get_by_text("Release with the mask").click()
    assert says(page, "#case-state", "Raters get this image")
    (task,) = bo.read("state")["queue"]
    dark = bo.pixels(f"images/{task}") == 0
    assert dark[:16, :32].all()
    assert np.count_nonzero(dark) <= 16 * 32 + 1

    bo.rate(task, 0)
    visit(study.links["ann"]).rate_all(lambda case: 1)
    page.get_by_role("button", name="Disagreements").click()
    page.locator("#dispute-viewer canvas").wait_for()
    page.keyboard.press("2")
    assert says(page, "#dispute-state", "Settled as yes")
    assert exported("consensus.csv")[0]["label"] == "yes"
