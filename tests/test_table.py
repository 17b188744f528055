"""From a user's table to alarms."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import tinyrads
from tinyrads.detector import UNSEEN
from tinyrads.kinds.base import Hints
from tinyrads.kinds.table import Table
from tinyrads.options import Options
from tinyrads.tables.glitches import glitches
from tinyrads.tables.recipe import scaler_for, trains_on_nano
from tinyrads.training import fit
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.memory import fits

READINGS = ["speed", "current", "heat", "flow"]


def pump(count, seed=0):
    """Four sensors that follow one load."""
    rng = np.random.default_rng(seed)
    load = rng.uniform(0, 1, (count, 1))
    return pd.DataFrame((load + rng.normal(0, 0.02, (count, 4))) * [3000, 8, 60, 1], None, READINGS)


def lesson_of(rows, contamination=0.0, seed=0):
    hints, rng = Hints(contamination), np.random.default_rng(seed)
    return Table.study_rows([np.asarray(rows)], None, hints, rng, None)


@pytest.fixture
def saved(tmp_path):
    def saved(frame, name="t.csv", **options):
        frame.to_csv(tmp_path / name, **{"index": False} | options)
        return tmp_path / name

    return saved


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("table"), pump(1000)
    frame = frame.assign(ID=range(1000), site="A", shift=np.arange(1000) % 3)
    frame.to_csv(folder / "t.csv", index=False)
    tinyrads.train(folder / "t.csv", folder / "m.safetensors", carry=["SHIFT"], epochs=30)
    return tinyrads.load(folder / "m.safetensors")


@pytest.mark.parametrize("int8", [False, True])
def test_an_alarm_names_the_column_behind_it(model, saved, int8):
    frame = pump(5, 1)
    frame.loc[:] = [600, 1.6, 12, 0.2] + np.diag([1800, 5, 40, 0.6, 0])[:, :4]
    scores = tinyrads.score(model, saved(frame), int8=int8)
    assert [why.split(";")[0] for why in scores["why"]] == [*READINGS, ""]
    assert scores["alarm"].tolist() == [True, True, True, True, False]


def test_columns_are_matched_by_name_or_else_by_position(model, saved):
    frame = pump(9, 1)
    expected = tinyrads.score(model, saved(frame))["score"]
    shuffled = frame[READINGS[::-1]].assign(extra=1).rename(columns=lambda name: f" {name.upper()}")
    for path in (saved(shuffled, "a.csv"), saved(frame, "b.csv", header=False)):
        np.testing.assert_array_equal(tinyrads.score(model, path)["score"], expected)


def test_a_table_that_does_not_match_is_refused(model, saved):
    frame = pump(9, 1)
    for path, message in (
        (saved(frame.drop(columns="heat"), "a.csv"), 'no column "heat"'),
        (saved(frame.drop(columns="heat"), "b.csv", header=False), "has 3 columns"),
        (saved(frame.assign(heat="20 C"), "c.csv"), 'no numbers in column "heat"'),
    ):
        with pytest.raises(TinyradsError, match=message):
            tinyrads.score(model, path)


def test_other_columns_are_carried_as_they_were_written(model, saved):
    assert model.kind.features == tuple(READINGS)
    scores = tinyrads.score(model, saved(pump(2).assign(id=["007", "8.0"], shift=[2, 0])))
    assert list(scores) == ["id", "score", "alarm", "why", "input_ID", "shift"]
    assert (scores["id"].tolist(), scores["input_ID"].tolist()) == (["1", "2"], ["007", "8.0"])


@pytest.mark.parametrize("int8", [False, True])
def test_a_gap_never_scores_as_normal(model, saved, int8):
    frame = pump(7, 1).astype(object)
    frame.loc[:5, "heat"] = ["", "NaN", "inf", "-1e300", "#DIV/0!", "hot"]
    scores = tinyrads.score(model, saved(frame), int8=int8)
    assert (scores["score"] == UNSEEN).tolist() == [True] * 6 + [False]
    assert scores["alarm"][:6].all() and set(scores["why"][:6]) == {"heat (no number)"}


def test_bookkeeping_never_becomes_a_feature(saved):
    rng, notes = np.random.default_rng(0), []
    frame = pump(50).sort_values("speed", ignore_index=True)
    frame["response time"] = rng.random(50)
    chaff = {
        "t": 1.7e9 + 0.1 * np.arange(50),
        "n": rng.integers(1, 90, 50).cumsum(),
        "Machine_ID": rng.integers(0, 9, 50),
        "Label": rng.integers(0, 2, 50),
        "when": "2024-05-01 10:00",
        "spare": np.nan,
    }
    model = tinyrads.train(
        saved(frame.assign(**chaff), index=True), epochs=0, listener=notes.append
    )
    assert model.kind.features == (*READINGS, "response time")
    assert all(f'"{name}"' in str(notes) for name in chaff)


def test_incomplete_rows_are_named_and_not_learned(saved):
    frame = pump(50)
    frame.loc[[4, 9], "heat"] = np.nan, np.inf
    paths = [saved(pump(20), "a.csv"), saved(frame[READINGS[::-1]], "b.csv")]
    model = tinyrads.train(paths, epochs=1)
    expected = {f"row {row} of {paths[1]}": 'no number in "heat"' for row in (5, 10)}
    assert model.history.set_aside == expected
    with pytest.raises(TinyradsError, match=r"t\.csv has 7 usable"):
        tinyrads.train(saved(frame[:8]))


def test_a_huge_offset_loses_no_detail_and_a_constant_is_still_watched(saved):
    def shifted(frame):
        return frame.assign(flow=frame["flow"] + 1.7e9, mode=5)

    model = tinyrads.train(saved(shifted(pump(1000))), epochs=20)
    assert model.kind.features[3] == "flow - 1700000000"
    test = shifted(pd.DataFrame([[600, 1.6, 12, 0.2]] * 3, None, READINGS))
    test.loc[1, "flow"] += 0.7
    test.loc[2, "mode"] = 7
    whys = tinyrads.score(model, saved(test))["why"]
    assert [why.split(";")[0] for why in whys] == ["", "flow", "mode"]


def test_continuing_keeps_the_columns(model, saved):
    path = saved(pump(100, 2)[READINGS[::-1]].assign(extra=np.arange(100) % 7))
    assert tinyrads.train(path, start=model, epochs=1).kind == model.kind


def test_the_scaler_passes_over_the_most_extreme_rows():
    rows = pump(2000).to_numpy(np.float32, copy=True)
    clean = scaler_for(rows)
    rows[7, 2] = -99999
    np.testing.assert_allclose(scaler_for(rows).gain, clean.gain, rtol=0.01)
    assert clean(rows[8:]).var() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("method", [None, "aae"])
@pytest.mark.parametrize(
    "wild", [[-99999], [1e9], [-99999] * 30 + [65535] * 10, [-9999] * 20 + [1e20], [np.nan, -9999]]
)
def test_glitches_are_named_and_blind_no_column(saved, wild, method):
    frame, hot = pump(300), pump(50, 1)
    frame.loc[: len(wild) - 1, "heat"] = wild
    hot["heat"] += 90
    model = tinyrads.train(saved(frame), method=method)
    aside = (model.findings if method else model.history).set_aside
    assert len(aside) == len(wild) and aside[f"row {len(wild)}"] == 'a glitch in "heat"'
    assert tinyrads.score(model, saved(hot), int8=not method)["alarm"].all()


def test_rare_states_and_long_tails_are_no_glitches():
    rng = np.random.default_rng(0)
    rare, noise = rng.random(2000) < 0.05, rng.normal(size=2000)
    columns = [
        rare,  # a flag
        np.where(rare, 1500 + 5 * noise, 0.01 * noise),  # seldom running
        np.where(rare, 0, 1500 + 5 * noise),  # seldom at rest
        rare * np.exp(noise),
        np.exp(2 * noise),
        np.full(2000, 7),
        np.full(2000, np.nan),
    ]
    assert not glitches(np.float32(columns).T).any()


@pytest.mark.parametrize("seed", range(3))
def test_every_seed_keeps_the_false_alarm_rate(seed):
    options = Options(seed=seed, epochs=5, false_alarm_rate=0.05)
    detector = fit(lesson_of(pump(5000, seed), seed=seed), options).detector
    normal = pump(5000, 9).to_numpy(np.float32)
    mismatched = np.random.default_rng(seed).permuted(normal, axis=0)
    assert 0.02 < detector.judge(normal, int8=True).alarms.mean() < 0.07
    assert detector.judge(mismatched, int8=True).alarms.mean() > 0.9


def test_a_small_break_between_coupled_sensors_is_caught():
    detector = fit(lesson_of(pump(5000)), Options(false_alarm_rate=0.02)).detector
    drifted = pump(1000, 9).to_numpy(np.float32) + np.float32([0, 0, 0, 0.2])
    assert detector.judge(drifted, int8=True).alarms.mean() > 0.9


def test_a_clump_of_anomalies_is_not_learned_nor_sets_the_threshold():
    rows = pump(1000).to_numpy(np.float32, copy=True)
    rows[:80] = np.float32([3000, 0, 60, 0]) + 0.02 * rows[:80]
    plain, screened = (
        fit(lesson_of(rows, share), Options(epochs=30)).detector.judge(rows, False).alarms
        for share in (0, 0.1)
    )
    assert plain[:80].mean() < 0.5 and screened[:80].all() and screened[80:].mean() < 0.05


@pytest.mark.parametrize("width", [1, 40, 90, 166, 270])
def test_the_default_fits_a_nano(width):
    lesson = lesson_of(np.random.default_rng(0).normal(size=(64, width)))
    assert trains_on_nano(width) and not lesson.notes
    assert fits(fit(lesson, Options(epochs=0)).contents(trainable=True))


def test_a_table_too_wide_for_a_nano_says_so():
    rng = np.random.default_rng(0)
    assert "no room" in lesson_of(rng.normal(size=(64, 400))).notes[0]
    with pytest.raises(TinyradsError, match="limit is 10,000"):
        lesson_of(rng.normal(size=(8, 10_001)))


def test_a_real_table(shared_data):
    table = np.load(shared_data / "tables" / "40_vowels.npz")
    rows, odd = table["X"].astype(np.float32), table["y"] == 1
    learned = ~odd & (np.random.default_rng(0).random(len(odd)) < 0.5)
    scores = fit(lesson_of(rows[learned]), Options()).detector.judge(rows[~learned], True).scores
    assert roc_auc_score(odd[~learned], scores) > 0.97
