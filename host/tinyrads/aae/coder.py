"""An autoencoder that can be taken apart at its code."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinyrads.nn.layers import activations
from tinyrads_codegen.network import Activation, Floats, Layer, Network

_RUN = 1024  # samples in the network at a time


class Part(NamedTuple):
    network: Network
    weights: Floats

    def __call__(self, rows: Floats) -> Floats:
        runs = (rows[first : first + _RUN] for first in range(0, len(rows), _RUN))
        return np.concatenate([activations(self.network, self.weights, run)[-1] for run in runs])


@dataclass(frozen=True)
class Coder:
    """The narrowest hidden layer is the code. Both parts are views of the one weight vector."""

    network: Network
    weights: Floats

    @property
    def encoder(self) -> Part:
        depth = _depth(self.network.widths[1:-1])
        layers, end = self.network.layers[:depth], self.network.offsets[depth]
        return Part(Network(layers), self.weights[:end])

    @property
    def decoder(self) -> Part:
        first = self.encoder.network
        return Part(Network(self.network.layers[len(first.layers) :]), self.weights[first.size :])

    def errors(self, rows: Floats) -> Floats:
        """The mean square of each sample's residuals."""
        return np.asarray(np.square(rows - self.decoder(self.encoder(rows))).mean(1), np.float32)

    def align(self, rows: Floats, wanted: Floats) -> None:
        """Give the codes of `rows` the mean and covariance of `wanted`, at no loss."""
        codes = self.encoder(rows)
        turn = np.linalg.solve(_spread(codes), _spread(wanted))
        shift = wanted.mean(0) - codes.mean(0) @ turn
        depth = len(self.encoder.network.layers)
        last, first = self.network.blocks(self.weights)[depth - 1 : depth + 1]
        last[:] = last @ turn
        last[-1] += shift
        first[:-1] = np.linalg.solve(turn, first[:-1])
        first[-1] -= shift @ first[:-1]


def autoencoder(inputs: int, hidden: tuple[int, ...]) -> Network:
    depth = _depth(hidden)
    halves = perceptron(inputs, *hidden[:depth]), perceptron(*hidden[depth - 1 :], inputs)
    return Network(halves[0].layers + halves[1].layers)


def perceptron(*widths: int) -> Network:
    """With leaky hidden layers and a linear output."""
    kinds = [Activation.LEAKY_RELU] * (len(widths) - 2) + [Activation.LINEAR]
    return Network(tuple(Layer(*s, k) for s, k in zip(pairwise(widths), kinds, strict=True)))


def _spread(codes: Floats) -> NDArray[np.float64]:
    """The square root of the covariance, with a floor for directions that are not in use."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(codes.T)))
    return np.asarray(axes * np.sqrt(np.maximum(variances, 1e-2)) @ axes.T)


def _depth(hidden: tuple[int, ...]) -> int:
    return hidden.index(min(hidden)) + 1
