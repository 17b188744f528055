"""LSTM layers, with backpropagation through time.

A batch is steps x features x samples. Each gate of a step is then one contiguous block, and a
step is one matrix product each way.
"""

import numpy as np

from tinyrads.nn.layers import Stack, initial_weights
from tinyrads_codegen.lstm.network import GATES, Lstm
from tinyrads_codegen.network import Floats

_LONGEST_SPAN = 60  # steps
_DAMPING = 0.3  # of the first weights, so that a state that is carried on stays calm


class Recurrent:
    """One layer. A state is 2 x units x samples: the outputs, then the cells."""

    def __init__(self, block: Floats, gradient: Floats, steps: int, batch: int) -> None:
        self.block, self.gradient = block, gradient
        self.units = units = block.shape[1] // GATES
        self.joined = np.ones((steps + 1, len(block), batch), block.dtype)  # output, input, 1
        self.outputs = self.joined[:, :units]
        self.cells = np.empty((steps + 1, units, batch), block.dtype)
        self.squashed = np.empty_like(self.cells[1:])
        self.gates = np.empty((steps, GATES, units, batch), block.dtype)
        self.skipped = 0  # rows that the first step leaves out, because its state is zero

    def forward(self, x: Floats, state: Floats | None) -> Floats:
        self.joined[:-1, self.units : -1] = x
        self.outputs[0], self.cells[0] = (0, 0) if state is None else state
        self.skipped = first = self.units if state is None else 0
        for t, gates in enumerate(self.gates):
            sums = gates.reshape(GATES * self.units, -1)
            np.matmul(self.block[first:].T, self.joined[t, first:], out=sums)
            sigmoids = gates[:3]  # sigmoid(x) = (1 + tanh(x / 2)) / 2, which cannot overflow
            sigmoids *= 0.5
            np.tanh(sums, out=sums)
            sigmoids *= 0.5
            sigmoids += 0.5
            admit, keep, show, candidate = gates
            cell = np.multiply(keep, self.cells[t], out=self.cells[t + 1])
            cell += admit * candidate
            np.multiply(show, np.tanh(cell, out=self.squashed[t]), out=self.outputs[t + 1])
            first = 0
        return self.outputs[1:]

    def backward(self, errors: Floats, deeper: bool) -> Floats:
        """Fill `gradient` from that at the outputs. If `deeper`, return that at the inputs."""
        steps, units, batch = errors.shape
        passed = np.zeros(
            (steps + 1, len(self.block) - 1 if deeper else units, batch), errors.dtype
        )
        at_cell, at_gates = np.zeros_like(errors[0]), np.empty_like(self.gates[0])
        for t in reversed(range(steps)):
            gates, output = self.gates[t], self.outputs[t + 1]
            admit, keep, show, candidate = gates
            at_output = errors[t] + passed[t + 1, :units]
            at_cell += at_output * (show - output * self.squashed[t])
            at_candidate = at_cell * admit
            np.multiply(at_candidate, candidate, out=at_gates[0])
            at_cell *= keep
            np.multiply(at_cell, self.cells[t], out=at_gates[1])
            np.multiply(at_output, output, out=at_gates[2])
            # The gates are done with, and make room for the gradient at their sums.
            candidate *= at_gates[0]
            np.subtract(at_candidate, candidate, out=candidate)
            sigmoids = np.subtract(1, gates[:3], out=gates[:3])
            sigmoids *= at_gates[:3]
            rows = slice(0 if t else units, passed.shape[1])
            np.matmul(self.block[rows], gates.reshape(-1, batch), out=passed[t, rows])
        joined, sums = _side_by_side(self.joined[:-1]), _side_by_side(self.gates)
        first = batch if self.skipped else 0
        np.matmul(joined[:units, first:], sums[:, first:].T, out=self.gradient[:units])
        np.matmul(joined[units:], sums.T, out=self.gradient[units:])
        return passed[:-1, units:]


class LstmStack:
    """A network bound to its weights, for batches of one shape."""

    def __init__(self, network: Lstm, weights: Floats, steps: int, batch: int) -> None:
        self.gradient = np.zeros_like(weights)
        blocks = zip(*map(network.recurrent.blocks, (weights, self.gradient)), strict=True)
        self.layers = [Recurrent(block, gradient, steps, batch) for block, gradient in blocks]
        self.heard = 1 if network.window else steps  # last steps, whose outputs reach the head
        self.head = Stack(network.head, weights[network.recurrent.size :], self.heard * batch)

    @property
    def states(self) -> list[Floats]:
        """After the last step."""
        return [np.stack([layer.outputs[-1], layer.cells[-1]]) for layer in self.layers]

    def forward(self, x: Floats, states: list[Floats] | None = None) -> Floats:
        """The log odds of the event, as steps x samples: of a window, for its last step alone."""
        for n, layer in enumerate(self.layers):
            x = layer.forward(x, states[n] if states else None)
        against, event = self.head.forward(_side_by_side(x[-self.heard :]))
        odds: Floats = (event - against).reshape(self.heard, -1)
        return odds

    def backward(self, error: Floats) -> None:
        """Fill `gradient` from that at the log odds. Each forward pass can be gone back once."""
        sums = self.head.backward(np.stack([-error.ravel(), error.ravel()]))
        self.gradient[-self.head.gradient.size :] = self.head.gradient
        errors = np.zeros_like(self.layers[-1].squashed)
        at_head = self.head.layers[0].weights @ sums
        errors[-self.heard :] = at_head.reshape(-1, *error.shape).swapaxes(0, 1)
        for layer in reversed(self.layers):
            errors = layer.backward(errors, deeper=layer is not self.layers[0])


def forward(
    network: Lstm, weights: Floats, x: Floats, states: list[Floats] | None
) -> tuple[Floats, list[Floats]]:
    """The log odds of the event, and the states to go on from."""
    stack = LstmStack(network, weights, len(x), x.shape[2])
    return stack.forward(x, states), stack.states


def initial_lstm(network: Lstm, rng: np.random.Generator) -> Floats:
    """Each cell starts as a running mean, over a span of its own (Tallec and Ollivier's chrono)."""
    weights = initial_weights(network, rng)
    for units, block in zip(network.hidden, network.blocks(weights), strict=False):
        if not network.window:
            block *= _DAMPING
        spans = np.log(rng.uniform(1, network.window or _LONGEST_SPAN, units))
        block[-1, : 2 * units] = np.concatenate([-spans, spans])
    return weights


def _side_by_side(batch: Floats) -> Floats:
    """As one matrix, with a column for each step of each sample."""
    steps, samples = len(batch), batch.shape[-1]
    return batch.reshape(steps, -1, samples).swapaxes(0, 1).reshape(-1, steps * samples)
