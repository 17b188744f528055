"""An LSTM with int8 weights, in integers throughout: the reference for `tinyrads_lstm.c`.

Readings, outputs and sums count in 1/1024, gates and cells in 1/32768. Values in int8 would not
do: a cell gathers changes far below such a step, over hundreds of readings.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tinyrads_codegen.lstm.network import GATES, Lstm
from tinyrads_codegen.network import Floats

Integers = NDArray[np.int64]

ONE = 1024
TANH = np.rint(32767 * np.tanh(np.linspace(-8, 8, 257))).astype(np.int64)
SQUARINGS = 12  # that stand in for an exponential
_HEAVIEST = 63  # a weight beyond it saturates, so that every multiplier fits 31 bits


@dataclass(frozen=True)
class Product:
    """An output is its sum of weights times values, times its multiplier / 2^32, plus its bias."""

    weights: NDArray[np.float64]  # outputs x inputs; whole numbers, which BLAS sums exactly
    multipliers: Integers
    biases: Integers

    @classmethod
    def of(cls, block: Floats) -> Self:
        rows = block[:-1].T.astype(np.float64)
        steps = np.abs(rows).max(1).clip(1e-6, _HEAVIEST) / 127
        return cls(
            np.rint(rows / steps[:, None]).clip(-127, 127),
            np.rint(steps * 2**32).astype(np.int64),
            np.rint(block[-1] * ONE).clip(-(2**29), 2**29).astype(np.int64),
        )

    def __call__(self, values: Integers) -> Integers:
        sums = (self.weights @ values.astype(np.float64)).astype(np.int64)
        return (sums * self.multipliers[:, None] >> 32) + self.biases[:, None]


@dataclass(frozen=True)
class QuantizedLstm:
    network: Lstm
    recurrent: list[Product]
    head: list[Product]

    @classmethod
    def of(cls, network: Lstm, weights: Floats) -> Self:
        *blocks, last = network.blocks(weights.copy())
        for units, block in zip(network.hidden, blocks, strict=False):
            block[:, : 3 * units] /= 2  # sigmoid(x) = (1 + tanh(x / 2)) / 2
        # A softmax over 2 depends on the difference alone.
        products = [Product.of(block) for block in (*blocks, last[:, 1:] - last[:, :1])]
        return cls(network, products[: len(network.hidden)], products[len(network.hidden) :])

    def forward(self, x: Floats, states: list[Integers] | None) -> tuple[Floats, list[Integers]]:
        """Like `tinyrads.nn.lstm.forward`."""
        states = states or [np.zeros((2, n, x.shape[2]), np.int64) for n in self.network.hidden]
        tops = []
        for values in (x * ONE).astype(np.int64):
            for product, (outputs, cells) in zip(self.recurrent, states, strict=True):
                gates = _tanh(product(np.vstack([outputs, values]))).reshape(GATES, *cells.shape)
                admit, keep, show = (gates[:3] + 32768) >> 1
                cells[...] = (keep * cells + admit * gates[3] + (1 << 14)) >> 15
                outputs[...] = values = (show * _tanh(cells >> 5) + (1 << 19)) >> 20
            tops.append(values)
        values = tops[-1] if self.network.window else np.hstack(tops)
        for product in self.head[:-1]:
            values = product(values).clip(0, 32767)
        return (self.head[-1](values) / ONE).astype(np.float32).reshape(-1, x.shape[2]), states


def probability(odds: Floats) -> Floats:
    """From log odds. Unlike expf, (1 + x / 4096)^4096 gives the same bits everywhere.

    Odds grow slowly above 8, or float32 would round the riskiest units to a tie at 1.
    """
    odds = odds.clip(-64, 64)
    power = 1 - np.minimum(odds, 7 + odds / 8) / np.float32(2**SQUARINGS)
    for _ in range(SQUARINGS):
        power *= power
    return np.reciprocal(1 + power)


def _tanh(x: Integers) -> Integers:
    x = np.minimum(np.maximum(x, -8 * ONE), 8 * ONE - 1) + 8 * ONE
    y: Integers = TANH[x >> 6]
    y += (TANH[(x >> 6) + 1] - y) * (x & 63) >> 6
    return y
