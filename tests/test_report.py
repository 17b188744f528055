"""Reports on each kind of model."""

import base64
import json
import subprocess
import sys
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

import tinyrads
from dashboard_helpers import MARKUP, furnish, related_rows, write_table
from test_sequences import TASK, pumps, written
from tinyrads.report import write_report
from trips_helpers import write_fleet

NAMES = MARKUP, "$b_{$", "c"


class Page(HTMLParser):
    """Holds that a report has no script, and nothing outside itself."""

    def __init__(self, path):
        super().__init__()
        self.text, self.pictures = "", {}
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        assert tag not in ("script", "link", "iframe") and "href" not in attributes
        if tag == "img":
            start, data = attributes["src"].split(",")
            picture = cv2.imdecode(np.frombuffer(base64.b64decode(data), np.uint8), 1)
            assert start.startswith("data:image/") and picture.std() > 0
            self.pictures.setdefault(attributes["alt"], []).append(picture)

    def handle_data(self, data):
        self.text += f" {data}"


@pytest.fixture(scope="module")
def table_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    tinyrads.train(
        write_table(folder / "rows.csv", NAMES, related_rows(400)), folder / "m", epochs=30
    )
    return folder / "m"


def test_a_table_with_labels_agrees_with_the_other_commands(table_model, tmp_path):
    rows = related_rows(200, seed=1)
    rows[:10, 0] += np.linspace(0, 9, 10)
    rows[20, 2] = np.nan
    data, labels = write_table(tmp_path / "test.csv", NAMES, rows), tmp_path / "labels.csv"
    labels.write_text("label\n" + "1\n" * 10 + "0\n" * 190)
    result = write_report(table_model, data, tmp_path / "r.html", labels=labels)
    for name, int8 in (("float", False), ("int8", True)):
        assert result[name] == tinyrads.evaluate(table_model, data, labels=labels, int8=int8)
    assert result["ks"]["test_samples"] == 189 and result["unjudged"] == 1
    assert result["cost"]["ram_bytes"] == tinyrads.profile(table_model).ram_bytes

    page = Page(tmp_path / "r.html")
    assert len(page.pictures) == 5
    first = page.text.partition("id score alarm label why")[2]
    assert first.split()[0] == "10" and MARKUP in first[:80]
    for words in (
        f"{result['float']['auroc']['value']:.3f} AUROC",
        f"{result['cost']['jobs']['forward_q8']['cycles']:,}",
        "Missed anomalies",
        "c (no number)",
        "estimates",
    ):
        assert words in page.text


def test_the_command_warns_of_data_unlike_the_training_data(table_model, tmp_path):
    data = write_table(tmp_path / "test.csv", NAMES, related_rows(100, seed=1) + 1)
    command = "report", table_model, data, "-o", tmp_path / "r.html", "--json"
    result = json.loads(subprocess.check_output([sys.executable, "-m", "tinyrads", *command]))
    assert result["float"] is None and result["ks"]["p_value"] < 1e-6
    text = Page(tmp_path / "r.html").text
    assert "The test scores are higher" in text and "no labels" in text


def test_a_report_spoils_no_input_and_hides_no_wrong_labels(table_model, tmp_path):
    data, labels = write_table(tmp_path / "test.csv", NAMES, related_rows(9)), tmp_path / "l.csv"
    labels.write_text("id,label\nother,1\n")
    for output in (data, table_model, labels):
        with pytest.raises(tinyrads.TinyradsError, match="would spoil"):
            write_report(table_model, data, output, labels=labels)
    with pytest.raises(tinyrads.TinyradsError, match="labels fit no sample"):
        write_report(table_model, data, tmp_path / "r.html", labels=labels)


def test_frames_are_shown_with_where(tmp_path, scene, track_model):
    folder = furnish(tmp_path / "frames", scene, track_model)
    (folder / "covered/broken.png").write_bytes(b"no picture")
    result = write_report(track_model, folder, tmp_path / "r.html", normal=["calm"])
    assert (result["alarms"], result["unjudged"]) == (5, 3)
    page = Page(tmp_path / "r.html")
    assert page.text.partition("Highest scores 10 of 10 ")[2].startswith("trespass/")
    frames = page.pictures["The sample"]
    reds = [(frame[..., 2].astype(int) - frame[..., 1] > 100).sum() for frame in frames]
    assert len(frames) == 13 and min(reds[:2]) > 500 > max(reds[2:10])


def test_an_adversarial_model_has_no_int8_and_is_told_its_training_data(tmp_path):
    past = write_table(tmp_path / "past.csv", NAMES, related_rows(100))
    data = write_table(tmp_path / "new.csv", NAMES, related_rows(40, seed=1))
    model = tinyrads.train(past, method="aae", epochs=5)
    result = write_report(model, data, tmp_path / "r.html", training=past)
    assert result["int8_against_float"] is None and result["ks"]["training_samples"] == 100
    assert "latent space" in Page(tmp_path / "r.html").pictures


def test_trips(tmp_path):
    fleet = write_fleet(tmp_path / "fleet", seed=0, trips=12)
    result = write_report(tinyrads.train(fleet, kind="trips"), fleet, tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert result["samples"] == 36 and result["cost"]["jobs"]["score"]["cycles"] > 0
    assert "errors" in page.pictures and "ks p value" in page.text and "cyd" in page.text


def test_sequences(tmp_path):
    model = tinyrads.train(written(tmp_path / "past.csv", pumps(0, 16)), epochs=3, **TASK)
    data = written(tmp_path / "new.csv", pumps(1, 6))
    result = write_report(model, data, tmp_path / "r.html")
    assert result["float"] == tinyrads.evaluate(model, data)
    assert result["cost"]["jobs"]["score"]["cycles"] > 0
    pictures = Page(tmp_path / "r.html").pictures
    assert {"ROC and precision-recall curves", *model.figures(data)} <= set(pictures)
