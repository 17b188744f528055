"""The LSTM in NumPy: against the textbook, finite differences and its own int8 form."""

import numpy as np
import pytest
from scipy.special import expit

from tinyrads.nn.lstm import LstmStack, forward, initial_lstm
from tinyrads.sequences.fitting import PUBLISHED
from tinyrads.sequences.forecasting import log_odds
from tinyrads_codegen.lstm.network import Lstm
from tinyrads_codegen.lstm.quantize import probability

CARRIED, WINDOWED = Lstm.of(3, (4, 2), (), 0), Lstm.of(3, (4, 3, 2), (5, 3), 6)
BOTH = pytest.mark.parametrize("network", [CARRIED, WINDOWED], ids=["carried", "windowed"])


def textbook(network, weights, readings):
    """The log odds after the last of one sample's readings."""
    blocks = network.blocks(weights)
    for units, block in zip(network.hidden, blocks, strict=False):
        h, c, outputs = np.zeros(units), np.zeros(units), []
        for x in readings:
            i, f, o, g = np.split(np.concatenate([h, x, [1]]) @ block, 4)
            c = expit(f) * c + expit(i) * np.tanh(g)
            outputs.append(h := expit(o) * np.tanh(c))
        readings = outputs
    for block in blocks[len(network.hidden) : -1]:
        h = np.maximum(np.append(h, 1) @ block, 0)
    against, event = np.append(h, 1) @ blocks[-1]
    return event - against


@BOTH
def test_forward_is_the_textbook_lstm(network):
    rng = np.random.default_rng(0)
    weights, x = rng.normal(0, 0.7, network.size), rng.normal(size=(6, 3, 5))
    expected = [textbook(network, weights, x[..., sample]) for sample in range(5)]
    np.testing.assert_allclose(forward(network, weights, x, None)[0][-1], expected, rtol=1e-9)


@BOTH
@pytest.mark.parametrize("carried_in", [False, True])
def test_every_gradient_matches_finite_differences(network, carried_in):
    rng = np.random.default_rng(1)
    weights, x = rng.normal(0.1, 0.7, network.size), rng.normal(size=(6, 3, 4))
    states = [rng.normal(size=(2, n, 4)) for n in network.hidden] if carried_in else None
    stack = LstmStack(network, weights, 6, 4)
    labels = rng.integers(2, size=stack.forward(x, states).shape)
    stack.backward(expit(stack.forward(x, states)) - labels)

    def loss(changed):
        odds = forward(network, changed, x, states)[0]
        return np.sum(np.logaddexp(0, odds) - labels * odds)

    numeric = [(loss(weights + d) - loss(weights - d)) / 2e-6 for d in 1e-6 * np.eye(network.size)]
    assert all(np.abs(block).max() > 1e-5 for block in network.blocks(stack.gradient))
    np.testing.assert_allclose(stack.gradient, numeric, rtol=1e-5, atol=1e-8)


@BOTH
def test_a_row_is_scored_from_its_own_run_alone(network, monkeypatch):
    monkeypatch.setattr("tinyrads.sequences.forecasting._CELLS", 60)  # many short passes
    monkeypatch.setattr("tinyrads.sequences.forecasting._LANES", 3)
    rng = np.random.default_rng(2)
    depths = np.concatenate([*map(np.arange, (3, 14, 1)), [-1], *map(np.arange, (9, 2))])
    weights = rng.normal(0, 0.7, network.size).astype(np.float32)
    x = rng.normal(size=(len(depths), 3)).astype(np.float32)
    x[depths < 0] = np.nan
    odds = log_odds(network, weights, x, depths, int8=False)
    assert np.array_equal(np.isnan(odds), depths < 0)
    for row in np.flatnonzero(depths >= 0):
        history = list(x[row - depths[row] : row + 1])
        history = ([history[0]] * network.window + history)[-network.window :]
        assert odds[row] == pytest.approx(textbook(network, weights, history), abs=1e-5)


def test_int8_follows_float_over_a_long_history():
    network, rng = Lstm.of(6, (16,), (), 0), np.random.default_rng(3)
    weights = initial_lstm(network, rng)
    x = (rng.normal(size=(1500, 6)) + np.linspace(-2, 2, 1500)[:, None]).astype(np.float32)
    exact, rounded = (log_odds(network, weights, x, np.arange(1500), q) for q in (False, True))
    assert np.abs(exact - rounded).max() < 0.02 * np.ptp(exact)


def test_probability_is_the_logistic_function_and_keeps_the_riskiest_apart():
    odds = np.linspace(-8, 8, 999, dtype=np.float32)
    np.testing.assert_allclose(probability(odds), expit(odds), atol=3e-4)
    assert (np.diff(probability(np.arange(-60, 60, 4, dtype=np.float32))) > 0).all()


def test_the_published_network_has_the_published_size():
    network = Lstm.of(17, PUBLISHED.hidden, PUBLISHED.dense, PUBLISHED.window)
    assert (str(network), network.size) == ("17-lstm128-lstm128-lstm128-64-32-2", 348_322)
