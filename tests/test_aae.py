import csv
import ctypes
import subprocess
from dataclasses import dataclass

import cv2
import numpy as np
import pytest
from scipy.stats import norm

import tinyrads
from tinyrads.aae.coder import Coder, autoencoder
from tinyrads.aae.game import BATCH, Game
from tinyrads.aae.priors import Mixture
from tinyrads.aae.training import PULL, fit
from tinyrads.detector import UNSEEN
from tinyrads.kinds.base import Hints
from tinyrads.kinds.table import Table
from tinyrads.nn.layers import initial_weights
from tinyrads.options import Options
from tinyrads_codegen.errors import TinyradsError

PLANTED = 30


def readings(count, odd, seed):
    """Six sensors that follow two causes. The first `odd` rows are a clump of their own."""
    causes = np.random.default_rng(seed).normal(size=(count, 8))
    causes[:odd, :2] = 4 + 0.3 * causes[:odd, :2]
    mixing = np.random.default_rng(0).normal(size=(2, 6))
    return (100 + causes[:, :2] @ mixing + 0.1 * causes[:, 2:]).astype(np.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aae")
    np.save(folder / "train.npy", readings(1000, PLANTED, 1))
    np.save(folder / "test.npy", readings(400, 100, 2))
    tinyrads.train(folder / "train.npy", folder / "m.safetensors", method="aae", contamination=0.03)
    return folder


@pytest.fixture
def game():
    rng = np.random.default_rng(0)
    network = autoencoder(5, (4, 2, 4))
    coder = Coder(network, initial_weights(network, rng).astype(np.float64))
    return Game(coder, Mixture.named("gaussian", 2), 0.7, rng)


def slopes(loss, weights, which):
    found = []
    for n in which:
        weights[n] += 1e-6
        above = loss()
        weights[n] -= 2e-6
        found.append((above - loss()) / 2e-6)
        weights[n] += 1e-6
    return found


def test_gradients_of_the_autoencoder(game):
    x, weights = game.rng.normal(size=(5, BATCH)), game.rng.choice([1, 0.3, 0, -0.5], BATCH)
    game.margin = float(np.median(game.coder.errors(x.T)))
    game.autoencoder_loss(x, weights)
    gradient = np.r_[game.encoder.gradient, game.decoder.gradient]
    numeric = slopes(
        lambda: game.autoencoder_loss(x, weights), game.coder.weights, range(gradient.size)
    )
    np.testing.assert_allclose(gradient, numeric, atol=1e-7)


def test_gradients_of_the_discriminator(game):
    codes, real = game.rng.normal(size=(2, 2, BATCH))
    weights, which = game.rng.choice([1, 0.3, 0], BATCH), range(0, game.critic.gradient.size, 37)
    game.discriminator_loss(codes, weights, real)
    gradient = game.critic.gradient[which]
    numeric = slopes(
        lambda: game.discriminator_loss(codes, weights, real), game.discriminator.weights, which
    )
    np.testing.assert_allclose(gradient, numeric, atol=1e-7)


def test_a_sample_of_weight_zero_teaches_nothing(game):
    x, weights = game.rng.normal(size=(5, BATCH)), np.arange(BATCH) % 2
    gradients = []
    for batch in (x, np.where(weights, x, 9)):
        game.autoencoder_loss(batch, weights)
        game.discriminator_loss(game.encoder.values[-1], weights, x[:2])
        gradients.append(np.r_[game.encoder.gradient, game.decoder.gradient, game.critic.gradient])
    np.testing.assert_array_equal(*gradients)


def test_aligning_moves_the_codes_and_no_reconstruction(game):
    rows, wanted = game.rng.normal(size=(500, 5)), game.rng.normal((3, -1), (2, 0.5), (500, 2))
    errors = game.coder.errors(rows)
    game.coder.align(rows, wanted)
    codes = game.coder.encoder(rows)
    np.testing.assert_allclose(codes.mean(0), wanted.mean(0))
    np.testing.assert_allclose(np.cov(codes.T), np.cov(wanted.T))
    np.testing.assert_allclose(game.coder.errors(rows), errors, rtol=1e-6)


def test_a_mixture_is_sampled_as_it_is_evaluated():
    prior = Mixture(np.float32([0.2, 0.8]), np.float32([[-5], [5]]), np.float32([[1], [0.5]]))
    codes = prior.sample(5000, np.random.default_rng(0))
    density = 0.2 * norm.pdf(codes[:, 0], -5, 1) + 0.8 * norm.pdf(codes[:, 0], 5, 0.5)
    np.testing.assert_allclose(prior.log_density(codes), np.log(density), atol=1e-4)
    assert [(codes > 0).mean(), codes[codes > 0].std()] == pytest.approx([0.8, 0.5], abs=0.02)


def test_the_planted_samples_are_rejected_and_listed(folder):
    with (folder / "m.rejected.csv").open() as listing:
        rejected = {row["id"] for row in csv.DictReader(listing)}
    assert {f"row {n + 1}" for n in range(PLANTED)} <= rejected
    assert len(rejected) <= 4 * PLANTED
    assert rejected == set(tinyrads.inspect(folder / "m.safetensors")["set_aside"])
    assert cv2.imread(str(folder / "m.latent.png")).std() > 0


def test_retraining_drives_up_the_error_of_their_like(folder):
    refined = tinyrads.score(folder / "m.safetensors", folder / "test.npy")
    plain = tinyrads.score(tinyrads.train(folder / "train.npy", method="aae"), folder / "test.npy")
    ratios = [np.median(s["error"][:100]) / np.median(s["error"][100:]) for s in (plain, refined)]
    assert ratios[1] > 2 * ratios[0]
    assert refined["alarm"][:100].mean() > 0.9 and refined["alarm"][100:].mean() < 0.05
    assert (refined["alarm"] == refined["error_alarm"] | refined["likelihood_alarm"]).all()


@dataclass
class Far:
    """A prior that is no `Mixture`: Laplace, around 3."""

    dimensions: int = 2

    def sample(self, count, rng):
        return rng.laplace(3, 0.5, (count, self.dimensions)).astype(np.float32)

    def log_density(self, codes):
        return -2 * np.abs(codes - 3).sum(1)


def test_codes_follow_any_prior(folder):
    model = tinyrads.train(folder / "train.npy", method="aae", prior=Far(), epochs=10)
    np.testing.assert_allclose(np.median(model.findings.codes, 0), 3, atol=0.4)
    with pytest.raises(TinyradsError, match="prior of your own"):
        tinyrads.save(model, folder / "far.safetensors")


def test_the_discriminator_shapes_the_codes(folder):
    """Over seeds, 12 to 22% of the codes lie between the peaks, and 32 to 43% with no pull."""
    rows = Table.gather([folder / "train.npy"], Hints(), None)
    options = Options(method="aae", prior="mixture:2", layers=(32, 1, 32))
    shaped, free = (fit(rows, options, pull=pull).findings.codes for pull in (PULL, 0))
    assert (np.abs(shaped) < 1.5).mean() < 0.25 < (np.abs(free) < 1.5).mean()


def test_generated_data_is_like_the_normal_data(folder):
    values = tinyrads.sample(folder / "m.safetensors", folder / "new.csv", count=1000)
    normal = readings(1000, 0, 3)
    np.testing.assert_allclose(np.corrcoef(values.T), np.corrcoef(normal.T), atol=0.3)
    np.testing.assert_allclose(values.std(0), normal.std(0), rtol=0.35)
    assert tinyrads.score(folder / "m.safetensors", folder / "new.csv")["alarm"].mean() < 0.05


def test_whole_images(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "parts").mkdir()
    for n in range(100):
        picture = rng.normal(rng.uniform(80, 160), 3, (8, 12))
        picture[2:5, 8:11] = 255 if n == 7 else 20
        cv2.imwrite(str(tmp_path / "parts" / f"{n}.png"), picture.astype(np.uint8))
    (tmp_path / "parts" / "torn.png").write_bytes(b"\x89PNG")
    path = tmp_path / "m.safetensors"
    model = tinyrads.train(tmp_path / "parts", path, method="aae", contamination=0.02, epochs=60)
    assert model.findings.set_aside["torn.png"] == "cannot be decoded"
    scores = tinyrads.score(path, tmp_path / "parts")
    assert scores["id"][scores["score"].argsort()[-2:]].tolist() == ["7.png", "torn.png"]
    assert scores["why"][-1] == "cannot be decoded"
    assert (
        model.figures(tmp_path / "parts")["latent space"].axes[0].lines[-1].get_label() == "alarm"
    )
    tinyrads.sample(path, tmp_path / "new", count=2)
    assert cv2.imread(str(tmp_path / "new" / "2.png"), 0)[3, 9] < 60


@pytest.mark.native_cc
@pytest.mark.parametrize(
    ("layers", "prior"), [(None, "gaussian"), ((9, 7, 5, 3), "mixture:5"), ((1, 8), "mixture:2")]
)
def test_c_matches_numpy(folder, tmp_path, layers, prior):
    model = tinyrads.train(folder / "train.npy", method="aae", layers=layers, prior=prior, epochs=3)
    tinyrads.generate(model, tmp_path, name="pump")
    flags = "-std=c99 -O2 -Wall -Wextra -Werror -Wdouble-promotion -shared -fPIC"
    source = tmp_path / "src" / "model" / "pump_aae.c"
    subprocess.run(["cc", *flags.split(), source, "-o", tmp_path / "aae.so", "-lm"], check=True)
    library = ctypes.CDLL(str(tmp_path / "aae.so"))

    values, judge = readings(60, 20, 4), model.judge
    values[:4, 2] = np.nan, np.inf, 1e30, 1e4
    states, verdicts = np.zeros((60, 200), np.float32), np.zeros((60, 4), np.float32)
    for arrays in zip(states, values, verdicts, strict=True):
        library.pump_score(*(array.ctypes for array in arrays))
    expected, errors, log_likelihoods = judge(values)
    codes = judge.coder.encoder(judge.scaler(values[3:]))
    steps = np.c_[judge.scaler(values[3:]), codes, judge.coder.decoder(codes)]
    np.testing.assert_allclose(states[3:, : steps.shape[1]], steps, rtol=1e-3, atol=1e-4)
    criteria = np.c_[expected.scores, errors, log_likelihoods]
    np.testing.assert_allclose(verdicts[3:, :3], criteria[3:], rtol=1e-4, atol=1e-5)
    assert (verdicts[:3, 0] == UNSEEN).all() and (expected.scores[:3] == UNSEEN).all()
    np.testing.assert_array_equal(verdicts[:, 3] != 0, expected.alarms)


def test_a_model_too_large_for_a_nano_is_not_generated(folder, tmp_path):
    model = tinyrads.train(folder / "train.npy", method="aae", layers=(500, 500, 2), epochs=0)
    with pytest.raises(TinyradsError, match=r"flash, [\d,]+ more than"):
        tinyrads.generate(model, tmp_path)


@pytest.mark.parametrize("options", [{"boards": "virtual:2"}, {"prior": "ring"}, {"rate": 1e5}])
def test_options_that_cannot_work_are_named(folder, options):
    with pytest.raises(TinyradsError, match=next(iter(options))):
        tinyrads.train(folder / "train.npy", method="aae", **options)


def test_samples_that_are_all_alike(tmp_path):
    np.save(tmp_path / "same.npy", np.ones((20, 3)))
    np.save(tmp_path / "test.npy", [[1, 1, 1], [1, 9, 1]])
    model = tinyrads.train(tmp_path / "same.npy", method="aae", contamination=0.1, epochs=5)
    assert tinyrads.score(model, tmp_path / "test.npy")["alarm"].tolist() == [False, True]
