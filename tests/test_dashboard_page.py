"""The dashboard's page in a real browser."""

import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import tinyrads
from dashboard_helpers import MARKUP, PATIENCE, furnish, related_rows, write_table
from tinyrads.dashboard import Dashboard

pytestmark = pytest.mark.chromium
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails on a script error, a breach of the content policy, or a request to another host."""
    page, trouble = browser.new_page(viewport={"width": 1440, "height": 960}), []
    page.set_default_timeout(1000 * PATIENCE)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda line: "Failed to load" in line.text or trouble.append(line.text))
    ours = "http://127.0.0.1:", "data:"
    page.on("request", lambda asked: asked.url.startswith(ours) or trouble.append(asked.url))
    yield page
    page.close()
    assert not trouble


def test_watch_an_alarm_redraw_the_zone_and_train(page, tmp_path, scene, track_model):
    furnish(tmp_path, scene, track_model)
    with Dashboard(folder=tmp_path) as dashboard:
        page.goto(dashboard.url)
        page.fill("#file [name=model]", "track.safetensors")
        page.click("#file [value=load]")
        expect(page.locator("#model")).to_contain_text("track.safetensors")
        page.fill("[name=feed]", "trespass")
        page.click("#add_virtual button")
        expect(page.locator("#state")).to_have_text("alarm")
        expect(page.locator("#picture")).to_have_js_property("naturalWidth", 640)
        expect(page.locator("#scores rect[data-state=alarm]").first).to_be_attached()
        page.locator("#alarms button").last.click()
        expect(page.locator("#viewer img")).to_have_js_property("naturalWidth", 640)
        page.keyboard.press("Escape")

        page.click("#sketch")
        expect(page.locator("#canvas polygon")).to_have_count(1)
        frame = page.locator("#canvas image").bounding_box()

        def at(x, y):
            return frame["x"] + x / 320 * frame["width"], frame["y"] + y / 240 * frame["height"]

        page.click("#clear-zone")
        for corner in ((10, 80), (150, 80), (200, 120), (150, 170), (10, 170), (10, 80)):
            page.mouse.click(*at(*corner))
        page.mouse.click(*at(200, 120), button="right")
        page.mouse.move(*at(150, 80))
        page.mouse.down()
        page.mouse.move(*at(130, 70))
        page.mouse.up()
        page.click("text=Save zone")
        expect(page.locator("#train [name=zone]")).to_have_value("zone.json")
        (shape,) = json.loads((tmp_path / "zone.json").read_text())["shapes"]
        assert np.allclose(shape["points"], [(10, 80), (130, 70), (150, 170), (10, 170)], atol=1)

        page.fill("#train [name=data]", "calm")
        page.fill("#train [name=output]", "track.safetensors")
        page.fill("#train [name=epochs]", "3")
        page.click("#start")
        expect(page.locator("#question")).to_contain_text("track.safetensors exists")
        page.click("#question [value=yes]")
        expect(page.locator("#run")).to_have_text("done, epoch 3 of 3")
        expect(page.locator("#legend")).to_contain_text("virtual 1")
        expect(page.locator("#state")).to_have_text("beside")  # the person is outside the new zone


def test_names_stay_text_and_a_page_cut_off_shows_nothing_as_normal(page, tmp_path):
    names = MARKUP, "b", "c"
    model = tinyrads.train(write_table(tmp_path / "rows.csv", names, related_rows(100)), epochs=20)
    model.save(tmp_path / f"{MARKUP}.safetensors")
    feed = write_table(tmp_path / f"{MARKUP}.csv", names, [(9, 0, 0), (8, 0, 0)])
    with Dashboard(tmp_path / f"{MARKUP}.safetensors", folder=tmp_path, feeds=[feed]) as dashboard:
        page.goto(dashboard.url)
        for place in ("#boards", "#model", "#log", "#detail", "#alarms"):
            expect(page.locator(place)).to_contain_text(MARKUP)
        page.fill("#file [name=model]", MARKUP)
        page.click("#file [value=load]")
        expect(page.locator("#message")).to_contain_text(f"{MARKUP} is not a file")
        expect(page.locator("img[src=x]")).to_have_count(0)

        page.fill("[name=threshold]", "1000000")
        page.click("#apply")
        expect(page.locator("#overall")).to_have_text("all normal")
        expect(page.locator("#model")).to_contain_text("not saved")
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator("[data-state=normal]")).to_have_count(0)
