"""Where each layer's numbers lie within `tinyrads_net`."""

from dataclasses import dataclass
from itertools import accumulate

from tinyrads_codegen.network import Activation, Layer, Network, Optimizer, Training

Q8_TILE = 6  # outputs that the M4 sums at a time: 6 sums, 6 operands and 2 pointers fill its core


def pairs(count: int) -> int:
    return (count + 1) // 2


@dataclass(frozen=True)
class Stage(Layer):
    """A layer in its place. Offsets count the elements of the array that they are named for."""

    index: int
    source: Activation  # what made its inputs
    last: bool
    weights: int
    values: int  # its outputs: a row per sample
    errors: int  # within `values`: the gradient at its sums, a row per sample
    cells: int


@dataclass(frozen=True)
class Layout:
    """The stages, and the length of each array."""

    stages: tuple[Stage, ...]
    weights: int
    moments: int  # numbers that the optimizer keeps for each weight
    batch: int
    kept: int  # samples of a batch that teach
    kept_inputs: int  # within `values`: where their inputs are gathered, if any sample is ignored
    values: int
    cells: int
    hidden_pairs: int  # in each of the two buffers that int8 layers take turns to read and write


def lay_out(network: Network, training: Training) -> Layout:
    layers, batch, kept = network.layers, training.batch, training.batch - training.ignored
    *values, end = 0, *accumulate(batch * layer.outputs for layer in layers)
    *cells, all_cells = 0, *accumulate(map(_cells, layers))

    # A hidden layer's errors are needed only until those of the layer before it are made.
    even, odd = (kept * max(network.widths[first:-1:2], default=0) for first in (1, 2))
    errors = [end + n % 2 * even for n in range(len(layers) - 1)]
    end += even + odd
    if layers[-1].activation is Activation.LINEAR:  # its slope does not need the outputs
        errors.append(values[-1])
    else:
        errors.append(end)
        end += batch * layers[-1].outputs

    stages = tuple(
        Stage(
            layer.inputs,
            layer.outputs,
            layer.activation,
            index=n,
            source=layers[n - 1].activation if n else Activation.LINEAR,
            last=n == len(layers) - 1,
            weights=network.offsets[n],
            values=values[n],
            errors=errors[n],
            cells=cells[n],
        )
        for n, layer in enumerate(layers)
    )
    return Layout(
        stages,
        weights=network.size,
        moments=2 if training.optimizer is Optimizer.ADAM else 1,
        batch=batch,
        kept=kept,
        kept_inputs=end,
        values=end + (kept * network.inputs if training.ignored else 0),
        cells=all_cells,
        hidden_pairs=pairs(max(network.widths[:-1])),
    )


def _cells(layer: Layer) -> int:
    """Words for each pair of outputs: two biases, the multipliers, and 2 x 2 weights in each."""
    return pairs(layer.outputs) * (3 + pairs(layer.inputs))
