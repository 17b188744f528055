"""What the templates of the bare network are told, and what that network takes on a board."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from tinyrads_codegen import quantize, sigmoid
from tinyrads_codegen.layout import Q8_TILE, lay_out
from tinyrads_codegen.m4 import int8, passes, product
from tinyrads_codegen.m4.assembler import Kernel, assemble
from tinyrads_codegen.network import (
    ADAM_DECAY,
    ADAM_EPSILON,
    LEAK,
    Activation,
    Floats,
    Network,
    Training,
)

STACK = 512  # calls nest a few frames deep, and none has an array
# Bytes of flash for the C around the kernels, with room for -O0.
Q8_CODE, TRAINING_CODE, LAYER_CODE = 2500, 6500, 400


class Footprint(NamedTuple):
    """Bytes."""

    state: int  # sizeof(tinyrads_net)
    stack: int  # at most
    flash: int  # at most


def net_context(
    network: Network, training: Training, weights: Floats, ranges: Floats, trainable: bool
) -> dict[str, Any]:
    quantized = quantize.quantize(network, weights, ranges)
    return {
        "network": network,
        "training": training,
        "trainable": trainable,
        "layout": lay_out(network, training),
        "has_sigmoid": any(layer.activation is Activation.SIGMOID for layer in network.layers),
        "weights": weights,
        "quantized": quantized,
        "q8_weights": np.concatenate([layer.weights.ravel() for layer in quantized.layers]),
        "q8_biases": np.concatenate([layer.biases for layer in quantized.layers]),
        "q8_multipliers": np.concatenate([layer.multipliers for layer in quantized.layers]),
        "kernels": _m4_kernels(network, training, trainable),
        "sigmoid": sigmoid,
        "q8": quantize,
        "q8_tile": Q8_TILE,
        "leak": LEAK,
        "adam_decay": ADAM_DECAY,
        # The C keeps its sums of squares without the factor (1 - decay).
        "adam_epsilon": ADAM_EPSILON,
        "adam_root": 1 / math.sqrt(1 - ADAM_DECAY),
    }


def net_memory(network: Network, training: Training, trainable: bool) -> Footprint:
    layout = lay_out(network, training)
    words = 6 + layout.cells + 2 * layout.hidden_pairs  # 6: rate, epsilon and two grids
    biases = sum(network.widths[1:])
    flash = network.size + 5 * biases + sigmoid.Q8_TABLE.nbytes
    flash += Q8_CODE + LAYER_CODE * len(layout.stages)
    if trainable:
        words += layout.moments + (1 + layout.moments) * layout.weights
        words += layout.batch + layout.values
        flash += 4 * network.size + sigmoid.FLOAT_TABLE.nbytes + TRAINING_CODE
    flash += 4 * sum(len(kernel.lines) for kernel in _m4_kernels(network, training, trainable))
    return Footprint(4 * words, STACK, flash)


@functools.lru_cache(maxsize=16)
def _m4_kernels(network: Network, training: Training, trainable: bool) -> tuple[Kernel, ...]:
    layout, outputs = lay_out(network, training), network.widths[-1]
    codes = {"encode_q8": int8.encode(network.inputs), "decode_q8": int8.decode(outputs)}
    if trainable:
        codes["compare"] = passes.compare(outputs, layout.batch)
        for stage in layout.stages:
            codes[f"sample_{stage.index}"] = passes.forward(stage, 1)
        for stage in layout.stages:
            codes[f"batch_{stage.index}"] = passes.forward(stage, layout.batch)
            codes[f"update_{stage.index}"] = passes.update(stage, layout, training.optimizer)
        for stage in layout.stages[1:]:
            codes[f"backward_{stage.index}"] = passes.backward(stage, layout.kept)
    return (
        assemble("layers_q8", int8.layers(layout), int8.COUNTERS),
        *(assemble(name, code, product.COUNTERS) for name, code in codes.items()),
    )
