"""Training and scoring, on pumps that heat up before they break."""

import csv
import io
import json

import numpy as np
import pytest

from tinyrads.detector import UNSEEN
from tinyrads.evaluating import evaluate
from tinyrads.model import load, save
from tinyrads.scoring import score
from tinyrads.training import train
from tinyrads_codegen.errors import TinyradsError

ROLES = {"unit": "pump", "time": "hour"}
TASK = {**ROLES, "event": "broke", "horizon": 10}


def pumps(seed, count, warning=1.0, wearing=0.7):
    rng, rows = np.random.default_rng(seed), []
    for n in range(count):
        hours, wears = int(rng.integers(40, 70)), n < wearing * count
        for hour in range(hours):
            left = hours - 1 - hour if wears else np.inf
            heat = 60 + warning * 8 * np.exp(-left / 8) + rng.normal(0, 0.5)
            rows.append(
                {
                    "pump": f"p{n}",
                    "hour": 500 + hour,
                    "heat": round(heat, 3),
                    "flow": round(rng.normal(5, 1), 3),
                    "volts": 230,
                    "broke": int(left == 0),
                }
            )
    return rows


def written(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    return written(tmp_path_factory.mktemp("pumps") / "past.csv", pumps(0, 40))


@pytest.fixture(scope="module")
def model(past):
    return train(past, epochs=100, **TASK)


@pytest.fixture
def new(tmp_path):
    return written(tmp_path / "new.csv", pumps(1, 20))


@pytest.mark.parametrize("int8", [False, True])
def test_it_foretells_failures_of_other_units(model, new, int8):
    found = evaluate(model, new, int8=int8)
    assert found["average_precision"]["value"] > 0.97
    assert found["caught"]["value"] > 0.85
    assert found["false_alarms"]["value"] < 0.03
    assert model.features == ("heat", "flow") and model.unmixing is None


def under_load(rows):
    """Each hour has its own load, which heats a pump far more than wear does."""
    for row, duty in zip(rows, np.random.default_rng(len(rows)).random(len(rows)), strict=True):
        row.update(heat=row["heat"] + 300 * duty, amps=9 * duty, watts=230 * 9 * duty)
    return rows


def test_wear_is_seen_beneath_a_changing_load(tmp_path):
    past = written(tmp_path / "past.csv", under_load(pumps(0, 40)))
    train(past, tmp_path / "model", epochs=100, **TASK)
    rows = under_load(pumps(1, 20))
    found = evaluate(tmp_path / "model", written(tmp_path / "new.csv", rows), int8=True)
    assert found["average_precision"]["value"] > 0.95
    rows[3]["amps"] = ""
    found = score(tmp_path / "model", written(tmp_path / "new.csv", rows))
    assert (found["score"][3], found["why"][3]) == (UNSEEN, "amps (no number)")


@pytest.mark.parametrize("options", [{}, {"preset": "published", "layers": [4]}])
def test_with_nothing_to_go_by_the_risk_is_the_base_rate(tmp_path, options):
    """However many negatives were left out of training."""
    path = written(tmp_path / "noise.csv", pumps(2, 150, warning=0, wearing=0.2))
    model = train(path, epochs=12, rate=0.02, **TASK, **options)
    truth, found = model.truth(path), score(model, path)
    risk = found["score"][np.isin(found["id"], list(truth))].mean()
    assert risk == pytest.approx(np.mean(list(truth.values())), rel=0.4)


def test_weights_that_have_learned_their_units_by_heart_are_not_kept(tmp_path):
    path = written(tmp_path / "faint.csv", pumps(2, 15, warning=0.15, wearing=1))
    assert train(path, epochs=400, **TASK).validation["kept_epoch"] < 400


def test_the_published_network_learns(past, new):
    model = train(past, preset="published", epochs=3, **TASK)
    assert evaluate(model, new)["average_precision"]["value"] > 0.9


def test_scores_ignore_the_order_of_rows_and_the_future(model, tmp_path):
    rows = pumps(1, 6)
    whole = score(model, written(tmp_path / "a.csv", rows), int8=True)["score"]
    kept = [n for n in np.random.default_rng(0).permutation(len(rows)) if rows[n]["hour"] < 535]
    part = score(model, written(tmp_path / "b.csv", [rows[n] for n in kept]), int8=True)
    assert np.array_equal(part["score"], whole[kept])
    assert part["unit"].tolist() == [rows[n]["pump"] for n in kept]


def test_units_are_ranked_by_their_latest_risk(model, tmp_path):
    rows = pumps(3, 3, wearing=1)
    lives = [[row for row in rows if row["pump"] == f"p{n}"] for n in range(3)]
    found = score(
        model, written(tmp_path / "now.csv", lives[0][:5] + lives[1][:-2] + lives[2][:-12])
    )
    assert dict(zip(found["unit"], found["rank"], strict=True)) == {"p1": 1, "p2": 2, "p0": 3}


def test_a_missing_reading_is_never_normal(model, tmp_path):
    rows = pumps(1, 1)[:5]
    rows[2]["flow"] = "n/a"
    found = score(model, written(tmp_path / "holes.csv", rows))
    assert found["alarm"].tolist() == [0, 0, 1, 0, 0]
    assert (found["score"][2], found["why"][2]) == (UNSEEN, "flow (no number)")


def test_the_false_alarm_rate_sets_the_threshold(past, new):
    model = train(past, epochs=20, false_alarm_rate=0.25, **TASK)
    assert 0.12 < evaluate(model, new)["false_alarms"]["value"] < 0.4


def test_the_scaler_never_sees_the_held_out_units(tmp_path, monkeypatch):
    monkeypatch.setattr("tinyrads.sequences.training.hold_out", lambda log, *_: log.units < 5)
    rows = [row | {"flow": 900} if row["pump"] < "p5" else row for row in pumps(0, 10, wearing=1)]
    model = train(written(tmp_path / "a.csv", rows), epochs=0, **TASK)
    flow = [row["flow"] for row in rows if row["flow"] != 900]
    assert model.scaler.offset[1] == pytest.approx(np.median(flow))
    assert 1 / model.scaler.gain[1] == pytest.approx(np.ptp(np.quantile(flow, (0.25, 0.75))), 1e-5)


def test_a_seed_gives_one_file_which_scores_as_the_model_did(past, new, tmp_path):
    files = [tmp_path / name for name in "abc"]
    models = [
        train(past, f, epochs=2, seed=s, **TASK) for f, s in zip(files, (1, 1, 2), strict=True)
    ]
    assert files[0].read_bytes() == files[1].read_bytes() != files[2].read_bytes()
    assert np.array_equal(score(files[0], new)["score"], score(models[0], new)["score"])
    save(load(files[0]), files[2])
    assert files[0].read_bytes() == files[2].read_bytes()
    assert json.loads(json.dumps(load(files[0]).describe()))["epochs"] == 2


def test_each_unit_is_drawn_under_its_own_name(model, tmp_path):
    rows = [row | {"pump": row["pump"] + "$\\x{$"} for row in pumps(1, 2, wearing=0.5)]
    figure = model.figures(written(tmp_path / "a.csv", rows))["Units 1 to 2 of 2 by risk"]
    assert [axes.get_title() for axes in figure.axes] == ["#1: p0$\\x{$", "#2: p1$\\x{$"]
    figure.savefig(io.BytesIO(), format="png", dpi=20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boards": "virtual:2"}, "no use for --boards"),
        ({"contamination": 0.1}, "no use for --contamination"),
        ({"horizon": None}, "--horizon"),
        ({"horizon": 500}, "shorter --horizon"),
        ({"horizon": 500, "exactly": True}, "another --horizon"),
        ({"preset": "rads"}, "Give published"),
        ({"layers": [600]}, "smaller --layers"),
        ({"event": "pump"}, "same column"),
        ({"event": "failed"}, 'no column "failed"'),
    ],
)
def test_options_that_cannot_work_are_refused(past, options, message):
    with pytest.raises(TinyradsError, match=message):
        train(past, **TASK | options)


@pytest.mark.parametrize("glitches", [0, 9])
def test_with_no_failure_on_record_windows_go_to_the_autoencoder(tmp_path, new, glitches):
    rows, heard = pumps(4, 30, wearing=0), []
    for row in rows[20::150][:glitches]:
        row["heat"] = -99999
    healthy = written(tmp_path / "healthy.csv", rows)
    with pytest.raises(TinyradsError, match="leave out --event"):
        train(healthy, **TASK)
    train(healthy, tmp_path / "model", epochs=8, carry=["broke"], listener=heard.append, **ROLES)
    assert ('(a glitch in "heat"): row 21 and 8 more' in str(heard)) == bool(glitches)
    found = score(tmp_path / "model", new)
    broke, sound = found["broke"] == "1", np.isin(found["unit"], [f"p{n}" for n in range(14, 20)])
    assert found["alarm"][broke].all()
    assert all(why.startswith("heat") for why in found["why"][broke])
    assert found["alarm"][sound].mean() < 0.05
