"""Training steps and epochs: what `tinyrads_train_pairs` and `tinyrads_train_epoch` do in C."""

import numpy as np

from tinyrads.nn import chance
from tinyrads.nn.layers import Stack
from tinyrads.nn.losses import squared_loss
from tinyrads.nn.optimizers import OPTIMIZERS
from tinyrads_codegen.network import Floats, Network, Training

_RUN = 1 << 16  # values shuffled and given noise at a time: they stay in the cache


class Trainer:
    """Trains its own copy of the weights, and keeps the optimizer's state between epochs."""

    def __init__(self, network: Network, training: Training, weights: Floats) -> None:
        self.training, self.weights = training, weights.copy()
        self.stack = Stack(network, self.weights, training.batch)
        self.reset()

    def reset(self) -> None:
        """Forget the optimizer's state."""
        self.optimizer = OPTIMIZERS[self.training.optimizer](self.weights, self.training.momentum)

    def step(self, inputs: Floats, targets: Floats, rate: float) -> float:
        """Learn from one batch of features x samples; return its loss."""
        loss, error = squared_loss(self.stack.forward(inputs), targets, self.training.ignored)
        self.stack.backward(error)
        self.optimizer.step(self.stack.gradient, rate)
        return loss

    @np.errstate(over="ignore", invalid="ignore")  # divergence shows in the loss
    def epoch(self, rows: Floats, seed: int, rate: float) -> float:
        """Learn from each scaled sample once; return the mean loss of a sample."""
        batch, width = self.training.batch, rows.shape[1]
        order = chance.order(seed, len(rows), batch)
        run, loss = batch * max(1, _RUN // (batch * width)), 0.0
        for first in range(0, len(order), run):
            clean = rows[order[first : first + run]]
            inputs = targets = _batches(clean, batch)
            if self.training.noise:
                inputs = _batches(chance.disturb(clean, seed, first, self.training), batch)
            for x, target in zip(inputs, targets, strict=True):
                loss += self.step(x, target, rate)
            # The state of a dead unit decays to denormal numbers, on which a PC crawls.
            self.optimizer.state[np.abs(self.optimizer.state) < 1e-30] = 0
        return loss / len(order)


def _batches(rows: Floats, batch: int) -> Floats:
    return np.ascontiguousarray(rows.reshape(-1, batch, rows.shape[1]).transpose(0, 2, 1))
