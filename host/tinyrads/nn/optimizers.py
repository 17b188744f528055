"""Optimizers, which update one flat vector of weights in place and use up its gradient."""

import math

import numpy as np

from tinyrads_codegen.network import ADAM_DECAY, ADAM_EPSILON, Floats, Optimizer


class Momentum:
    """v = momentum v + g;  w -= rate v"""

    def __init__(self, weights: Floats, momentum: float) -> None:
        self.weights, self.momentum = weights, momentum
        self.state = np.zeros_like(weights)

    def step(self, gradient: Floats, rate: float) -> None:
        self.state *= self.momentum
        self.state += gradient
        self.weights -= np.multiply(self.state, rate, out=gradient)


class Adam:
    """Kingma and Ba's Adam, with both bias corrections folded into the rate.

    m = momentum m + (1 - momentum) g;  v = decay v + (1 - decay) g^2
    w -= rate sqrt(1 - decay^t) / (1 - momentum^t) m / (sqrt(v) + epsilon)
    """

    def __init__(self, weights: Floats, momentum: float) -> None:
        self.weights, self.momentum, self.steps = weights, momentum, 0
        self.epsilon, self.decay = ADAM_EPSILON, ADAM_DECAY
        self.state = np.zeros((2, weights.size), weights.dtype)

    def step(self, gradient: Floats, rate: float) -> None:
        mean, square = self.state
        self.steps += 1
        mean *= self.momentum
        mean += (1 - self.momentum) * gradient
        gradient *= gradient
        gradient *= 1 - self.decay
        square *= self.decay
        square += gradient
        change = np.sqrt(square, out=gradient)
        change += self.epsilon
        np.divide(mean, change, out=change)
        change *= rate * math.sqrt(1 - self.decay**self.steps) / (1 - self.momentum**self.steps)
        self.weights -= change


OPTIMIZERS: dict[Optimizer, type[Momentum | Adam]] = {
    Optimizer.MOMENTUM: Momentum,
    Optimizer.ADAM: Adam,
}
