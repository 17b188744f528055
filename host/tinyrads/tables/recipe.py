"""The default for tables: a denoising autoencoder, as wide as a Nano has room to train."""

import numpy as np

from tinyrads.detector import Scaler, ThresholdRule
from tinyrads.kinds.base import Recipe
from tinyrads_codegen.network import (
    Activation,
    Blueprint,
    Floats,
    Network,
    Optimizer,
    Score,
    Training,
)

# Noise teaches the way back from beside the data, and stretch from the gaps along it.
# Most samples get little of either, or the network would not learn the fine detail.
TRAINING = Training(
    Optimizer.ADAM,
    0.009,
    momentum=0.9,
    batch=16,
    ignored=1,
    noise=3.0,
    stretch=3.0,
    skew=3,
    anneal=True,
)

_ROOM = 150_000  # bytes to train in: the rest of a Nano's RAM holds samples
_ROOM_WITH_SAMPLES = 172_000
_HIDDEN = range(48, 7, -4)
_SAMPLES = 100_000  # seen in all, however many rows there are
_FEWEST_EPOCHS = 4  # the rate is annealed between epochs
_MOST_EPOCHS = 300  # on boards each one is a round trip
_EXTREME = 0.001  # the share of rows at each end that does not count for the range


def recipe_for(scaler: Scaler, rows: int, support: int) -> Recipe:
    """For `rows` to train on, and `support` more to set the threshold."""
    networks = _networks(len(scaler.gain))
    return Recipe(
        Blueprint(next(filter(_fits, networks), networks[0]), TRAINING, Score.MEAN_SQUARE),
        scaler,
        # A few rows seldom include the worst that is normal.
        ThresholdRule(false_alarm_rate=0.01, margin=1 + 16 / max(support, 16)),
        epochs=min(max(_SAMPLES // rows, _FEWEST_EPOCHS), _MOST_EPOCHS),
    )


def trains_on_nano(features: int) -> bool:
    return _fits(_networks(features)[-1])


def scaler_for(rows: Floats) -> Scaler:
    """Gives all features the same range, and a mean variance of 1.

    Dividing by its deviation would let a feature that seldom moves drown all the others.
    """
    columns = np.array(rows.T, np.float64, order="C")
    low, high = np.quantile(columns, (_EXTREME, 1 - _EXTREME), axis=1, method="nearest")
    flat = low == high
    low[flat], high[flat] = columns[flat].min(1), columns[flat].max(1)
    columns.clip(low[:, None], high[:, None], out=columns)
    span, varies = high - low, high > low
    deviations = columns.std(1)[varies] / span[varies]
    return Scaler.standard(
        columns.mean(1), span * np.sqrt(np.square(deviations).sum() / max(1, varies.sum()))
    )


def _networks(features: int) -> list[Network]:
    """The widest first. A sigmoid saturates, so it cannot pass a far-off sample through."""
    return [Network.autoencoder(features, (width, width), Activation.SIGMOID) for width in _HIDDEN]


def _fits(network: Network) -> bool:
    """A weight has a float, two Adam moments and an int8; a unit has a value and a gradient."""
    samples = 4 * 2 * TRAINING.batch * network.inputs  # the fewest that a board must hold
    room = min(_ROOM, _ROOM_WITH_SAMPLES - samples)
    return 13 * network.size + 8 * TRAINING.batch * sum(network.widths) <= room
