import numpy as np
import pytest
from scipy.stats import norm

import tinyrads
from bench import rows, table_model
from tinyrads.evaluating import metrics
from tinyrads.events import Note
from tinyrads.pictures import write_picture


def test_the_intervals_cover_the_truth():
    rng, odd = np.random.default_rng(0), np.arange(200) < 40
    truths = {"auroc": norm.cdf(1.5 / 2**0.5), "caught": norm.sf(-0.5), "false_alarms": norm.sf(1)}
    covered = dict.fromkeys(truths, 0)
    for _ in range(40):
        scores = rng.normal(1.5 * odd)
        result = metrics(odd, scores, scores > 1)
        for name, truth in truths.items():
            low, high = result[name]["interval"]
            covered[name] += low <= truth <= high
            assert high - low < 0.35
    assert min(covered.values()) >= 35


def test_a_few_perfect_ranks_are_not_called_certain():
    odd = np.arange(20) < 8
    result = metrics(odd, odd * 1.0, odd)
    assert result["auroc"]["value"] == 1 and result["auroc"]["interval"][0] < 0.9
    assert result["false_alarms"]["interval"] == pytest.approx([0, 0.2646], abs=1e-4)


def test_frames_take_their_labels_from_folders(tmp_path, scene, track_model):
    rng, heard = np.random.default_rng(3), []
    for n in range(4):
        write_picture(tmp_path / f"Normal/{n}.png", scene.frame(rng))
        write_picture(tmp_path / f"people/{n}.png", scene.frame(rng, scene.person(rng)))
    result = tinyrads.evaluate(track_model, tmp_path, int8=True, listener=heard.append)
    assert (result["normal"], result["anomalous"]) == (4, 4)
    assert (result["caught"]["value"], result["false_alarms"]["value"]) == (1, 0)
    assert any("too few" in event.text for event in heard if isinstance(event, Note))


def test_a_table_takes_them_from_a_file(tmp_path):
    samples = rows(50, seed=1)
    samples[:5, 0] += 30
    np.save(data := tmp_path / "rows.npy", samples)
    with pytest.raises(tinyrads.TinyradsError, match="--labels FILE"):
        tinyrads.evaluate(table_model(), data)
    labels = tmp_path / "labels.csv"
    labels.write_text("id,label\n" + "".join(f"{n},{int(n <= 5)}\n" for n in range(50, 0, -1)))
    result = tinyrads.evaluate(table_model(), data, labels=labels)
    assert result["auroc"]["value"] == result["average_precision"]["value"] == 1
