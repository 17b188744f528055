"""Activations. They work in place, since a small step costs what its NumPy calls cost."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tinyrads_codegen.network import LEAK, Activation, Floats

_ZERO, _HALF, _ONE, _LEAK = (np.array(x, np.float32) for x in (0, 0.5, 1, LEAK))


class Rule(NamedTuple):
    forward: Callable[[Floats], object]  # turns sums into outputs
    backward: Callable[[Floats, Floats], object]  # given outputs, scales their gradient


def _sigmoid(y: Floats) -> None:
    y[...] = _HALF + _HALF * np.tanh(_HALF * y)  # unlike exp, tanh cannot overflow


RULES = {
    Activation.LINEAR: Rule(lambda y: None, lambda y, g: None),
    Activation.RELU: Rule(
        lambda y: np.maximum(y, _ZERO, out=y),
        lambda y, g: np.multiply(g, y > _ZERO, out=g),
    ),
    Activation.LEAKY_RELU: Rule(
        lambda y: np.maximum(y, _LEAK * y, out=y),
        lambda y, g: np.multiply(g, np.maximum(y > _ZERO, _LEAK), out=g),
    ),
    Activation.SIGMOID: Rule(_sigmoid, lambda y, g: np.multiply(g, y * (_ONE - y), out=g)),
}
