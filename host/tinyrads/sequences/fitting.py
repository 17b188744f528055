"""Trains an LSTM, and makes its output a probability."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tinyrads.events import Epoch, Listener
from tinyrads.nn.lstm import LstmStack
from tinyrads.nn.optimizers import Adam
from tinyrads.sequences.batches import Batch, Stretches, Windows
from tinyrads.sequences.log import Mask
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.lstm.network import Lstm
from tinyrads_codegen.network import Floats

_LONGEST_GRADIENT = 0.3
_DECAY = 0.02  # of the weights, in proportion to the rate


@dataclass(frozen=True)
class Design:
    hidden: tuple[int, ...]
    dense: tuple[int, ...]
    window: int
    rate: float
    updates: int  # that the usual number of epochs comes to


DEFAULT = Design(hidden=(16,), dense=(), window=0, rate=0.02, updates=800)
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
        return float(np.sum(np.logaddexp(0, odds) - odds * batch.targets, where=batch.counted))


@np.errstate(over="ignore", invalid="ignore")  # divergence shows in the loss
def fit(
    trainer: LstmTrainer,
    source: Windows | Stretches,
    epochs: int,
    rate: float,
    rng: np.random.Generator,
    listener: Listener,
) -> Floats:
    """The mean loss in each epoch. The rate falls in a straight line toward 0."""
    losses = np.zeros(epochs, np.float32)
    for epoch in range(epochs):
        total, rows = 0.0, 0
        for batch in source.epoch(rng):
            total += trainer.step(batch, rate * (1 - epoch / epochs))
            rows += int(batch.counted.sum())
        losses[epoch] = loss = total / max(rows, 1)
        if not (math.isfinite(loss) and np.isfinite(trainer.weights).all()):
            raise TinyradsError(f"Training diverged in epoch {epoch + 1}. Give a smaller --rate.")
        listener(Epoch(epoch + 1, epochs, {"host": loss}))
    return losses


def platt(odds: Floats, positive: Mask) -> tuple[float, float]:
    """The slope and shift that make these log odds true of these rows."""
    from sklearn.linear_model import LogisticRegression

    line = LogisticRegression().fit(odds[:, None].astype(np.float64), positive)
    return float(line.coef_[0, 0]), float(line.intercept_[0])


def adjust(network: Lstm, weights: Floats, slope: float, shift: float) -> None:
    """Fold a change of the log odds into the last layer, where it costs a board nothing."""
    last = network.blocks(weights)[-1]
    last *= slope
    last[-1, 1] += shift
