"""Trains an LSTM, and makes its output a probability."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from tinyrads.events import Epoch, Listener
from tinyrads.nn.lstm import LstmStack
from tinyrads.nn.optimizers import Adam
from tinyrads.sequences.batches import Batch, Stretches, Windows
from tinyrads.sequences.log import Mask
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.lstm.network import Lstm
from tinyrads_codegen.network import Floats

_LONGEST_GRADIENT = 0.3
_CHECKPOINTS = 16
_CLOSE = 0.95
_DECAY = 0.02  # of the weights, in proportion to the rate


@dataclass(frozen=True)
class Design:
    hidden: tuple[int, ...]
    dense: tuple[int, ...]
    window: int
    rate: float
    updates: int  # that the usual number of epochs comes to


DEFAULT = Design(hidden=(16,), dense=(), window=0, rate=0.02, updates=1200)
PUBLISHED = Design(hidden=(128, 128, 128), dense=(64, 32), window=10, rate=1e-3, updates=600)


class LstmTrainer:
    """Adam on the cross-entropy. It changes `weights` in place."""

    def __init__(self, network: Lstm, weights: Floats) -> None:
        self.network, self.weights, self.optimizer = network, weights, Adam(weights, momentum=0.9)
        self.stack, self.shape = LstmStack(network, weights, 1, 1), (1, 1)

    def step(self, batch: Batch, rate: float) -> float:
        """Learn from one batch; return the sum of its losses."""
        states = self.stack.states if batch.goes_on else None
        if (shape := batch.x.shape[::2]) != self.shape:
            self.stack, self.shape = LstmStack(self.network, self.weights, *shape), shape
        odds = self.stack.forward(batch.x, states)
        # Over a constant, so that a row counts the same in a batch that is mostly padding.
        error: Floats = expit(odds) - batch.targets
        error *= batch.counted / batch.room
        self.stack.backward(error)
        gradient = self.stack.gradient
        gradient *= _LONGEST_GRADIENT / max(float(np.linalg.norm(gradient)), _LONGEST_GRADIENT)
        self.optimizer.step(gradient, rate)
        self.weights *= 1 - _DECAY * rate
        return float(_cross_entropy(odds, batch.targets).sum(where=batch.counted))

    @np.errstate(over="ignore", invalid="ignore")  # divergence shows in the loss
    def epoch(self, batches: Iterable[Batch], rate: float) -> float:
        """The mean loss of a row."""
        total, rows = np.sum([(self.step(b, rate), b.counted.sum()) for b in batches], axis=0)
        return float(total / max(rows, 1))


def fit(
    trainer: LstmTrainer,
    source: Windows | Stretches,
    epochs: int,
    rate: float,
    rng: np.random.Generator,
    listener: Listener,
) -> tuple[Floats, dict[int, Floats]]:
    """The mean loss in each epoch, and the weights after some, the last among them.

    The rate falls in a straight line toward 0.
    """
    losses, saved = np.zeros(epochs, np.float32), {}
    stops = {math.ceil(epochs * n / _CHECKPOINTS) for n in range(1, _CHECKPOINTS + 1)}
    for done in range(1, epochs + 1):
        losses[done - 1] = loss = trainer.epoch(source.epoch(rng), rate * (1 - (done - 1) / epochs))
        if not (math.isfinite(loss) and np.isfinite(trainer.weights).all()):
            raise TinyradsError(f"Training diverged in epoch {done}. Give a smaller --rate.")
        listener(Epoch(done, epochs, {"host": loss}))
        if done in stops:
            saved[done] = trainer.weights.copy()
    return losses, saved


class Calibration(NamedTuple):
    """Platt's: the line that makes log odds true of some rows."""

    slope: float
    shift: float
    gain: float  # in cross-entropy, over guessing the base rate

    @classmethod
    def of(cls, odds: Floats, positive: Mask) -> Self:
        from sklearn.linear_model import LogisticRegression

        line = LogisticRegression().fit(odds[:, None].astype(np.float64), positive)
        slope, shift = float(line.coef_[0, 0]), float(line.intercept_[0])
        guess = np.float32(logit(positive.mean()))
        if slope <= 0:  # a network that is wrong on these rows is not right upside down
            return cls(0.0, float(guess), 0.0)
        gains = _cross_entropy(np.full_like(odds, guess), positive)
        gains -= _cross_entropy(slope * odds + shift, positive)
        return cls(slope, shift, max(float(gains.mean()), 0.0))


def before_overfitting(calibrations: dict[int, Calibration]) -> int:
    """The latest epoch that gains nearly as much as the best: a few units decide no close call."""
    best = max(calibration.gain for calibration in calibrations.values())
    return max(n for n, line in calibrations.items() if line.gain >= _CLOSE * best)


def adjust(network: Lstm, weights: Floats, slope: float, shift: float) -> None:
    """Fold a change of the log odds into the last layer, where it costs a board nothing."""
    last = network.blocks(weights)[-1]
    last *= slope
    last[-1, 1] += shift


def _cross_entropy(odds: Floats, targets: Floats | Mask) -> Floats:
    losses: Floats = np.logaddexp(0, odds) - odds * targets
    return losses
