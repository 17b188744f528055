"""Forward and backward passes.

Inside a pass a batch is features x samples, over a last row of ones that picks up the biases.
A layer is then one matrix product each way.
"""

import numpy as np

from tinyrads.nn.activations import RULES
from tinyrads_codegen.network import Activation, Floats, Network


class Linear:
    """A linear layer and its activation, on buffers that it is given."""

    def __init__(
        self, block: Floats, gradient: Floats, activation: Activation, x: Floats, y: Floats
    ) -> None:
        self.weights, self.transposed, self.gradient = block[:-1], block.T, gradient
        self.x, self.y, self.rule = x, y[:-1], RULES[activation]

    def forward(self) -> None:
        self.transposed.dot(self.x, self.y)
        self.rule.forward(self.y)

    def backward(self, error: Floats) -> None:
        """Turn the gradient at the outputs into that at the sums, and fill `gradient`."""
        self.rule.backward(self.y, error)
        self.x.dot(error.T, self.gradient)


class Stack:
    """A network bound to its weights, for batches of one size."""

    def __init__(self, network: Network, weights: Floats, batch: int) -> None:
        self.gradient = np.zeros_like(weights)
        buffers = [np.ones((width + 1, batch), weights.dtype) for width in network.widths]
        self.values = [buffer[:-1] for buffer in buffers]  # the input, then each layer's output
        blocks = zip(network.blocks(weights), network.blocks(self.gradient), strict=True)
        self.layers = [
            Linear(block, gradient, network.layers[n].activation, buffers[n], buffers[n + 1])
            for n, (block, gradient) in enumerate(blocks)
        ]

    def forward(self, x: Floats) -> Floats:
        """Features x samples, in and out. The next pass overwrites the result."""
        self.values[0][...] = x
        for layer in self.layers:
            layer.forward()
        return self.values[-1]

    def backward(self, error: Floats) -> Floats:
        """Fill `gradient` from that at the outputs; return the gradient at the first sums."""
        for layer in self.layers[:0:-1]:
            layer.backward(error)
            error = layer.weights.dot(error)
        self.layers[0].backward(error)
        return error


def activations(network: Network, weights: Floats, rows: Floats) -> list[Floats]:
    """The input and each layer's output, a row per sample."""
    stack = Stack(network, weights, len(rows))
    stack.forward(rows.T)
    return [value.T for value in stack.values]


def initial_weights(network: Network, rng: np.random.Generator) -> Floats:
    """Weights scaled by fan-in, so that every layer starts at the variance of its input."""
    weights = np.zeros(network.size, np.float32)
    for layer, block in zip(network.layers, network.blocks(weights), strict=True):
        rectified = layer.activation in (Activation.RELU, Activation.LEAKY_RELU)
        limit = np.sqrt((6 if rectified else 3) / layer.inputs)
        block[:-1] = rng.uniform(-limit, limit, (layer.inputs, layer.outputs))
    return weights
