"""How an LSTM lies in a board's memory, and what its templates are told.

All values lie in one array, the top layer's outputs first and the reading last. What an LSTM layer
reads, its own last outputs and then its input, is therefore one run, and nothing is ever copied.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinyrads_codegen.kernels import Footprint
from tinyrads_codegen.lstm.network import INPUT_LIMIT, Lstm
from tinyrads_codegen.lstm.quantize import ONE, SQUARINGS, TANH, Product, QuantizedLstm
from tinyrads_codegen.network import Floats

TILE = 4  # outputs that the kernel sums at once
SPAN = 16  # inputs that it takes in one turn of its loop
_CODE, _FRAMES = 3000, 400  # bytes of flash, and of stack beside the sums, at most


class Packed(NamedTuple):
    spans: int
    tiles: int
    units: int
    reads: int  # where its inputs start among the values
    writes: int
    words: NDArray[np.uint32]
    scales: NDArray[np.int64]  # multiplier and bias of each output


def lstm_context(network: Lstm, weights: Floats) -> dict[str, Any]:
    quantized = QuantizedLstm.of(network, weights)
    widths = (*network.widths[:-1], 0)  # the log odds are not kept
    starts = list(accumulate(widths[:0:-1], initial=0))[::-1]
    layers = [
        _packed(product, widths[n + 1], starts[n + (n < len(network.hidden))], starts[n + 1])
        for n, product in enumerate(quantized.recurrent + quantized.head)
    ]
    return {
        "network": network,
        "layers": layers,
        "reading": starts[0],
        "values": _values(network),
        "sums": _sums(network),
        "one": ONE,
        "limit": INPUT_LIMIT,
        "squarings": SQUARINGS,
        "span": SPAN,
        "tile": TILE,
        "tanh": TANH,
    }


def lstm_memory(network: Lstm) -> Footprint:
    flash = sum(
        _whole(layer.outputs, TILE) * (_whole(layer.inputs, SPAN) + 8) for layer in network.layers
    )
    recent = _whole(network.window * network.inputs, 2)
    state = 4 + 4 * sum(network.hidden) + 2 * (_values(network) + recent)
    return Footprint(state, 4 * _sums(network) + _FRAMES, flash + _CODE)


def _packed(product: Product, units: int, reads: int, writes: int) -> Packed:
    """A word has two inputs of two outputs: each half is 256 times one weight, plus the other."""
    outputs, inputs = product.weights.shape
    spare = -outputs % TILE
    weights = np.pad(product.weights, ((0, spare), (0, -inputs % SPAN)))
    halves = (weights[0::2] + 256 * weights[1::2]).astype("<i2", order="C")
    words = halves.view("<u4").reshape(len(weights) // TILE, TILE // 2, -1).swapaxes(1, 2)
    scales = np.pad(np.stack([product.multipliers, product.biases], 1), ((0, spare), (0, 0)))
    return Packed(weights.shape[1] // SPAN, len(words), units, reads, writes, words, scales)


def _values(network: Lstm) -> int:
    """With room for the kernel to run past the reading, over weights of 0."""
    return _whole(sum(network.widths[:-1]) + SPAN, 2)


def _sums(network: Lstm) -> int:
    return _whole(max(layer.outputs for layer in network.layers), TILE)


def _whole(count: int, unit: int) -> int:
    return count + -count % unit
