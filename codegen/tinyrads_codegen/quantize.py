"""The int8 network: the reference for the C, which gives the same bits.

Weights, inputs and outputs are int8, and each unit's weights have their own scale. Hidden values
have 11 bits, since the M4 multiplies halfwords anyway. Scales are worked out in float32, in the
order that C uses.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinyrads_codegen import sigmoid
from tinyrads_codegen.network import LEAK, Activation, Floats, Layer, Network

Bytes = NDArray[np.int8]

HIDDEN_BITS = 11  # with the sign
HIDDEN_PEAK = 511  # where normal data peaks: an anomaly may go twice as far before it saturates
LEAK_SHIFT = round(-np.log2(LEAK))
LEAST_STEP = np.float32(1e-12)
# The M4 kernel keeps a sum in 24 bits. Its products get PRODUCTS_ROOM, which rounding can at
# worst double; the bias and the zero point get OFFSET_ROOM each.
PRODUCTS_ROOM = 3_000_000
OFFSET_ROOM = 1_000_000
MULTIPLIER_BITS = 16  # of its fraction
LEAST_MULTIPLIER = 9  # keeps a zero point within its room
MOST_MULTIPLIER = 32767
SIGMOID_STEP = np.float32(2**-sigmoid.Q8_SHIFT)


class Grid(NamedTuple):
    """The integer q stands for (q - zero) * step."""

    step: np.float32
    zero: int


@dataclass(frozen=True)
class QuantizedLayer:
    weights: Bytes  # inputs x outputs
    biases: NDArray[np.int32]  # with both zero points, and the half step that rounds
    multipliers: NDArray[np.int32]  # from sums to the grid of the outputs
    activation: Activation
    last: bool

    def __call__(self, x: NDArray[np.integer]) -> NDArray[np.int64]:
        # Every partial sum is below 2^24, so float32 is exact, and far quicker than integers.
        y = (x.astype(np.float32) @ self.weights.astype(np.float32)).astype(np.int64)
        y += self.biases
        y *= self.multipliers
        y >>= MULTIPLIER_BITS
        if self.activation is Activation.SIGMOID:
            y[:] = sigmoid.Q8_TABLE[_saturate(y, sigmoid.BITS) + len(sigmoid.Q8_TABLE) // 2]
            y -= 128 * self.last
        elif self.activation is Activation.LEAKY_RELU:
            np.maximum(y, y >> LEAK_SHIFT, out=y)
        elif self.activation is Activation.RELU and not self.last:  # there, 0 is the lowest int8
            np.maximum(y, 0, out=y)
        return _saturate(y, 8 if self.last else HIDDEN_BITS)


@dataclass(frozen=True)
class Quantized:
    """The methods take and give samples x features."""

    input: Grid
    layers: tuple[QuantizedLayer, ...]
    output: Grid

    @np.errstate(all="ignore")
    def to_q8(self, rows: Floats) -> Bytes:
        """Saturates. NaN counts as 0."""
        steps = _nearest(np.asarray(rows, np.float32) * (1 / self.input.step), 255)
        return np.clip(steps + self.input.zero, -128, 127).astype(np.int8)

    def forward_q8(self, q: Bytes) -> Bytes:
        values: NDArray[np.integer] = q
        for layer in self.layers:
            values = layer(values)
        return values.astype(np.int8)

    @np.errstate(all="ignore")
    def from_q8(self, q: Bytes) -> Floats:
        return (q.astype(np.float32) - np.float32(self.output.zero)) * self.output.step


@np.errstate(all="ignore")
def quantize(network: Network, weights: Floats, ranges: Floats) -> Quantized:
    """`ranges` has the least and the most of the input, then of each layer's output."""
    ranges = np.asarray(ranges, np.float32)
    grid = first = _spanning(*ranges[0])
    layers = []
    for n, (layer, block) in enumerate(zip(network.layers, network.blocks(weights), strict=True)):
        last = n == len(network.layers) - 1
        reach = 1 << HIDDEN_BITS - 1 if n else 255
        wanted = _wanted(layer.activation, last, *ranges[n + 1])
        quantized, grid = _quantize_layer(layer, last, block, grid, reach, wanted)
        layers.append(quantized)
    return Quantized(first, tuple(layers), grid)


def _quantize_layer(
    layer: Layer, last: bool, block: Floats, source: Grid, reach: int, wanted: Grid
) -> tuple[QuantizedLayer, Grid]:
    """Inputs lie within `reach` of their zero. Also returns the grid that the outputs are on."""
    sizes = np.fmax(np.abs(block), np.float32(0))
    total = sizes[:-1].cumsum(0)[-1]  # cumsum adds in order, as C does
    finest = np.fmax(
        np.fmax(sizes[:-1].max(0) / 127, total * reach / PRODUCTS_ROOM),
        sizes[-1] / source.step / OFFSET_ROOM,
    )
    squashed = layer.activation is Activation.SIGMOID
    step = wanted.step
    if not squashed:  # a multiplier is below a half
        step = np.fmax(step, np.fmax.reduce(finest) * source.step * 2)

    # Rounding the multiplier up, and the weights' step with it, leaves no error in the scale.
    grain = step / source.step / (1 << MULTIPLIER_BITS)
    multipliers = np.maximum(_nearest(finest / grain, MOST_MULTIPLIER - 1) + 1, LEAST_MULTIPLIER)
    weight_step = np.fmax(finest, multipliers.astype(np.float32) * grain)
    unit = source.step * weight_step  # of a sum

    weights = _nearest(block[:-1] / weight_step, 127)
    biases = _nearest(block[-1] / unit, OFFSET_ROOM) - source.zero * weights.sum(0, np.int32)
    biases += _nearest(np.float32(wanted.zero + 0.5) * step / unit, OFFSET_ROOM)
    quantized = QuantizedLayer(weights.astype(np.int8), biases, multipliers, layer.activation, last)
    if squashed:
        return quantized, Grid(np.float32(1) / 255, -128 if last else 0)
    return quantized, Grid(step, wanted.zero)


def _wanted(activation: Activation, last: bool, least: np.float32, most: np.float32) -> Grid:
    """The grid for a layer's sums."""
    if activation is Activation.SIGMOID:
        return Grid(SIGMOID_STEP, 0)
    if last and activation is not Activation.LEAKY_RELU:
        return _spanning(np.float32(0) if activation is Activation.RELU else least, most)
    peak = np.fmax(np.fmax(np.float32(0), -least), most)
    return Grid(np.fmax(LEAST_STEP, peak / (127 if last else HIDDEN_PEAK)), 0)


def _spanning(least: np.float32, most: np.float32) -> Grid:
    """The int8 grid over a range and 0."""
    below, above = np.fmax(np.float32(0), -least), np.fmax(np.float32(0), most)
    step = np.fmax(LEAST_STEP, (below + above) / 255)
    return Grid(step, int(_nearest(np.array([below / step]), 255)[0]) - 128)


def _nearest(x: NDArray[np.floating], limit: int) -> NDArray[np.int32]:
    """Halves go to the even integer, and NaN to 0."""
    rounded: NDArray[np.floating] = np.rint(np.clip(x, -limit, limit))
    rounded[np.isnan(rounded)] = 0
    return rounded.astype(np.int32)


def _saturate(y: NDArray[np.int64], bits: int) -> NDArray[np.int64]:
    return np.clip(y, -(1 << bits - 1), (1 << bits - 1) - 1, out=y)
