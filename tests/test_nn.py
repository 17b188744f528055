import numpy as np
import pytest

from bench import lesson, rows
from tinyrads.events import Note
from tinyrads.federation.rounds import Diverged
from tinyrads.nn import chance
from tinyrads.nn.layers import Stack, initial_weights
from tinyrads.nn.losses import squared_loss
from tinyrads.nn.optimizers import Adam, Momentum
from tinyrads.options import Options
from tinyrads.training import fit
from tinyrads_codegen.network import Activation, Network, Optimizer, Training


@pytest.mark.parametrize("activation", Activation)
@pytest.mark.parametrize(("hidden", "ignored"), [((1,), 0), ((7, 2, 3), 0), ((4, 4), 2)])
def test_gradients_match_finite_differences(activation, hidden, ignored):
    rng, network = np.random.default_rng(1), Network.autoencoder(5, hidden, activation)
    weights = initial_weights(network, rng) + rng.normal(0, 0.1, network.size)
    stack, (x, target) = Stack(network, weights, 6), rng.normal(size=(2, 5, 6))

    def loss(n, nudge):
        weights[n] += nudge
        value = squared_loss(stack.forward(x), target, ignored)[0]
        weights[n] -= nudge
        return value

    slopes = [(loss(n, 1e-6) - loss(n, -1e-6)) / 2e-6 for n in range(network.size)]
    stack.backward(squared_loss(stack.forward(x), target, ignored)[1])
    np.testing.assert_allclose(stack.gradient, slopes, atol=1e-6)


def test_optimizers_follow_their_papers():
    gradients = np.random.default_rng(0).normal(size=(20, 4))
    momentum, adam = Momentum(np.zeros(4), 0.2), Adam(np.zeros(4), 0.9)
    velocity = mean = square = by_momentum = by_adam = 0
    for t, g in enumerate(gradients, 1):
        momentum.step(g.copy(), 0.1)
        adam.step(g.copy(), 0.1)
        velocity = 0.2 * velocity + g
        by_momentum -= 0.1 * velocity
        mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g * g
        by_adam -= 0.1 * mean / (1 - 0.9**t) / np.sqrt(square / (1 - 0.999**t))
    np.testing.assert_allclose(momentum.weights, by_momentum)
    np.testing.assert_allclose(adam.weights, by_adam, atol=1e-5)


def test_an_epoch_visits_every_sample_and_fills_its_last_batch():
    rng = np.random.default_rng(0)
    for seed, count, batch in rng.integers((0, 1, 1), (2**32, 300, 33), (300, 3)).tolist():
        order = chance.order(seed, count, batch)
        assert sorted(order[:count]) == list(range(count))
        assert len(order) % batch == 0 and len(order) < count + batch


def test_the_preset_is_the_published_network():
    blueprint = fit(lesson(rows(64, 100)), Options(preset="rads", epochs=0)).detector.blueprint
    assert str(blueprint.network) == "100-10-2-10-100"
    assert [layer.activation for layer in blueprint.network.layers] == 3 * ["relu"] + ["linear"]
    assert blueprint.training == Training(Optimizer.MOMENTUM, 1e-4, 0.2, 2)


@pytest.mark.parametrize("seed", range(8))
def test_the_default_learns_on_every_seed(seed):
    detector = fit(lesson(rows(400, 12)), Options(seed=seed, epochs=40)).detector
    assert detector.judge(rows(400, 12, seed=1), int8=False).scores.mean() < 0.15  # unlearned: 1


def test_the_same_seed_gives_the_same_file(tmp_path):
    for name, seed in (("a", 3), ("b", 3), ("c", 4)):
        fit(lesson(rows()), Options(seed=seed, epochs=3), output=tmp_path / name)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize("boards", [None, "virtual:2"])
def test_a_run_that_diverges_tells_why_and_saves_nothing(tmp_path, boards):
    options = Options(preset="rads", rate=0.5, epochs=5, boards=boards)
    with pytest.raises(Diverged, match=r"diverged.*lower --rate"):
        fit(lesson(rows()), options, output=tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_dead_units_are_reported():
    start = fit(lesson(rows()), Options(preset="rads", epochs=0, seed=1))
    start.detector.blueprint.network.blocks(start.detector.weights)[0][-1, :3] = -100
    heard = []
    fit(lesson(rows()), Options(start=start, epochs=1), heard.append)
    notes = [event.text for event in heard if isinstance(event, Note)]
    assert any("3 of the 10 units of hidden layer 1 are dead" in note for note in notes)


def test_glitches_in_the_data_are_not_taken_for_divergence():
    data = lesson(rows(40_000))
    data.shares[0][:3] = -99999
    for seed in range(3):  # the preset ignores no sample, and at this rate learns nothing
        assert fit(data, Options(preset="rads", rate=1e-30, epochs=1, seed=seed)).detector.trained
