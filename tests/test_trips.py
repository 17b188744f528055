"""Training and scoring, on generated fleets."""

import io
import json
import shutil
import tarfile

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from tinyrads.detector import UNSEEN
from tinyrads.events import Note
from tinyrads.model import load
from tinyrads.scoring import score
from tinyrads.tables import write_csv
from tinyrads.training import train
from tinyrads.trips import model as fleets
from tinyrads.trips.measuring import feature_table
from tinyrads.trips.styles import Styles
from tinyrads_codegen.errors import TinyradsError
from trips_helpers import STYLES, drive, road, write_fleet, write_trip

PLANTED = 3


def learn(data, output=None, **options):
    return train(data, output, kind="trips", **options)


def planted(scores):
    return np.array([int(name.split("/")[-1][:-4]) <= PLANTED for name in scores["id"]])


def auroc(scores):
    return roc_auc_score(planted(scores), scores["score"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_fleet(tmp_path_factory.mktemp("fleet"), 0, planted=PLANTED)


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    return write_fleet(tmp_path_factory.mktemp("later"), 1, planted=PLANTED)


@pytest.fixture(scope="module")
def fleet(folder):
    return learn(folder, contamination=PLANTED / 40)


@pytest.fixture(scope="module")
def published(folder):
    return learn(folder, method="published")


def test_planted_trips_are_found_and_explained(fleet, folder):
    scores = score(fleet, folder)
    assert scores["id"][:2].tolist() == ["ann/1.csv", "ann/2.csv"]
    assert auroc(scores) > 0.97
    assert scores["alarm"][planted(scores)].mean() > 0.7
    assert scores["why"][0].startswith("more like driver bob; no familiar road")
    assert set(scores["route"][3:40:4]) == {"ann/4.csv"}
    assert not any(scores["route"][4:40:4])
    assert not any(scores["shared_with"] == scores["id"])


def test_new_trips_are_judged_as_the_old_were(fleet, later):
    scores = score(fleet, later)
    assert auroc(scores) > 0.97
    assert scores["alarm"][~planted(scores)].mean() < 0.12
    assert set(scores["route"][3:40:4]) == {"ann/4.csv"}
    for part, rows in (("bob", np.s_[40:80]), ("bob/2.csv", np.s_[41:42])):
        assert score(fleet, later / part)["score"] == pytest.approx(scores["score"][rows], rel=1e-3)


def test_a_learned_trip_is_judged_as_if_left_out():
    rng = np.random.default_rng(0)
    codes, owners = rng.integers(-60, 60, (30, 20), np.int8), rng.integers(0, 3, 30, np.int16)
    fits, selves = Styles.learn(codes, owners, 3)(codes[:1])
    unseen, nobody = Styles.learn(codes[1:], owners[1:], 3)(codes[:1])
    assert (selves, nobody) == ([0], [-1])
    assert fits == pytest.approx(unseen, abs=1e-4)


def test_copies_do_not_vouch_for_a_stranger(folder, tmp_path):
    copied = shutil.copytree(folder, tmp_path / "fleet")
    for n in range(5):
        shutil.copy(copied / "ann/1.csv", copied / f"ann/copy {n}.csv")
    scores = score(learn(copied), copied / "ann")
    assert scores["score"][0] == pytest.approx(scores["score"][-1], rel=1e-4)
    assert scores["score"][0] > np.quantile(scores["score"][PLANTED:40], 0.9)


def test_one_driver(folder, later):
    alone = learn(folder / "ann")
    assert auroc(score(alone, later / "ann")) > 0.85
    own, other = (score(alone, later / name)["score"] for name in ("ann", "cyd"))
    assert np.median(other) > np.quantile(own, 0.75)  # any folder is set beside Ann's
    assert alone.part(None) is alone.part("ann")


@pytest.mark.parametrize("method", [None, "published"])
def test_a_model_file_keeps_everything(folder, tmp_path, method):
    first, again, other = (tmp_path / name for name in "abc")
    model = learn(folder, first, method=method, seed=3)
    learn(folder, again, method=method, seed=3)
    learn(folder, other, method=method, seed=4)
    assert first.read_bytes() == again.read_bytes() != other.read_bytes()
    np.testing.assert_equal(score(first, folder / "bob"), score(model, folder / "bob"))
    assert load(first).describe() == json.loads(json.dumps(model.describe()))


def test_the_published_score_threshold_and_test(published, folder, tmp_path):
    driver, scores = published.drivers["ann"], score(published, folder / "ann")
    write_csv(tmp_path / "features.csv", feature_table(folder / "ann"))
    squares = score(published.part("ann"), tmp_path / "features.csv")["score"]
    assert scores["score"] == pytest.approx(np.sqrt(32 * squares), rel=1e-5)
    training, test = driver.training_errors, driver.test_errors
    assert (len(training), len(test)) == (28, 12)
    assert np.sort(np.r_[training, test]) == pytest.approx(np.sort(scores["score"]), rel=1e-5)
    assert (training >= driver.threshold).sum() == 2  # 15 in 200
    assert driver.ks[0] == pytest.approx(ks_2samp(training, test).statistic)


@pytest.mark.parametrize(
    ("method", "activation"), [("published", "sigmoid"), ("published-relu", "relu")]
)
def test_pretraining_and_tuning_both_learn(folder, method, activation):
    model = learn(folder / "ann", method=method, layers=(20, 10, 20), epochs=200).part(None)
    network, losses = model.detector.blueprint.network, model.history.losses[:, 0]
    assert (str(network), network.layers[0].activation) == ("32-20-10-20-32", activation)
    bare = learn(folder / "ann", method=method, layers=(20, 10, 20), epochs=1)  # no pretraining
    assert losses[0] < 0.8 * bare.part(None).history.losses[0, 0]
    assert losses[-1] < losses[0] / 2


def test_overfitting_is_reported(folder):
    events = []
    options = {"method": "published", "layers": (64,), "epochs": 600}
    assert learn(folder / "bob", listener=events.append, **options).drivers["bob"].overfits
    assert any("Kolmogorov-Smirnov" in event.text for event in events if isinstance(event, Note))


def test_the_rates_set_the_share_of_alarms(folder):
    model = learn(folder, false_alarm_rate=0.2, contamination=0.25)
    assert score(model, folder)["alarm"].mean() == pytest.approx(0.4, abs=0.04)


def test_what_cannot_be_judged_is_set_aside_and_alarms(folder, tmp_path):
    copied, rng = shutil.copytree(folder, tmp_path / "fleet"), np.random.default_rng(0)
    (copied / "ann/broken.csv").write_text("x,y\n0,0\n1,oops\n2,2\n3,3\n")
    write_trip(copied / "ann/brief.csv", np.arange(5) + 0j)
    write_trip(copied / "dan/1.csv", drive(rng, road(rng)))
    model = learn(copied)
    assert set(model.set_aside) == {"ann/broken.csv", "ann/brief.csv", "dan/"}
    scores = score(model, copied)
    unseen = scores["score"] == UNSEEN
    assert scores["id"][unseen].tolist() == ["ann/brief.csv", "ann/broken.csv", "dan/1.csv"]
    assert scores["alarm"][unseen].all()
    assert scores["why"][-1] == "the model has no driver dan"
    for data, message in (("dan", "whose trips"), ("ann/broken.csv", 'row 2 has "oops"')):
        with pytest.raises(TinyradsError, match=message):
            score(model, copied / data)
    with pytest.raises(TinyradsError, match="too few usable trips: 1"):
        learn(copied / "dan")


@pytest.mark.parametrize("method", [None, "published"])
def test_a_car_that_never_moves(tmp_path, method):
    for n in range(12):
        write_trip(tmp_path / f"parked/{n}.csv", np.zeros(60, complex))
    scores = score(learn(tmp_path, method=method), tmp_path)
    assert (scores["score"] < UNSEEN).all()
    assert all(why.startswith("never drives off") for why in scores["why"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "nosuch"}, "method nosuch"),
        ({"carry": ("x",)}, "--carry does not apply"),
        ({"boards": "virtual:2"}, "one driver's folder"),
        ({"method": "published", "preset": "rads"}, "--preset does not apply"),
        ({"method": "published", "layers": (16, 8)}, "mirror"),
        ({"method": "published", "rate": 50}, "diverged"),
    ],
)
def test_options_that_cannot_apply_are_refused(folder, options, message):
    with pytest.raises(TinyradsError, match=message):
        learn(folder, **options)


def test_cohorts_are_independent_and_keep_their_order(folder, monkeypatch):
    monkeypatch.setattr(fleets, "COHORT", 2)
    split = learn(folder)
    assert [len(cohort.drivers) for cohort in split.cohorts] == [2, 1]
    scores, alone = score(split, folder), score(learn(folder / "cyd"), folder / "cyd")
    assert [name[:3] for name in scores["id"][::40]] == list(STYLES)
    assert scores["score"][80:] == pytest.approx(alone["score"], rel=1e-3)


def test_a_crowded_folder_is_sampled(folder, monkeypatch):
    monkeypatch.setattr(fleets, "MOST_LEARNED", 15)
    model = learn(folder / "ann")
    assert len(model.cohorts[0].memory.ids) == 15
    assert (score(model, folder / "ann")["score"] < UNSEEN).sum() == 40


def test_a_board_scores_each_driver_s_autoencoder(fleet, folder):
    on_host = score(fleet, folder, int8=True)
    np.testing.assert_equal(score(fleet, folder, int8=True, board="virtual"), on_host)
    assert not np.array_equal(on_host["score"], score(fleet, folder)["score"])
    with pytest.raises(TinyradsError, match='--driver: "ann", "bob", "cyd"'):
        fleet.part(None)


def test_boards_train_one_driver(folder, later):
    model = learn(folder / "ann", boards="virtual:2", epochs=10)
    assert model.part(None).history.samples == (14, 14)
    assert auroc(score(model, later / "ann")) > 0.8


def test_figures_show_names_as_text(folder, tmp_path):
    shutil.copytree(folder / "ann", tmp_path / r"$\nosuch$")
    figures = learn(tmp_path).figures(tmp_path)
    assert list(figures) == ["errors", "routes", "scores"]
    for figure in figures.values():
        figure.savefig(io.BytesIO(), dpi=30)
    ways = np.array([line.get_xydata()[250] for line in figures["routes"].axes[0].lines])
    assert len(ways) == 10
    assert np.ptp(ways, axis=0).max() < 0.05  # km: the commutes lie on one another


def test_real_drivers(shared_data, tmp_path):
    with tarfile.open(shared_data / "trips/drivers.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    folders = sorted(tmp_path.glob("*/*/"))
    for number in range(1, PLANTED + 1):
        files = [folder / f"{number}.csv" for folder in folders]
        contents = [file.read_bytes() for file in files]
        for file, content in zip(files, contents[number:] + contents[:number], strict=True):
            file.write_bytes(content)
    root = folders[0].parent
    assert auroc(score(learn(root), root)) > 0.94
