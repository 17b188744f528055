"""The one description of an LSTM network."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

from tinyrads_codegen.network import Activation, Layer, Network

GATES = 4  # input, forget, output, candidate: in this order, a run of outputs each
INPUT_LIMIT = 8  # scaled readings are squeezed to within this, either side of 0
WIDEST = 512  # inputs, or units of a layer: sums over more could overflow 32 bits


@dataclass(frozen=True)
class Lstm(Network):
    """LSTM layers, dense ones with ReLU, and a softmax over 2: no event, and event.

    An LSTM layer is laid out as a linear one: from its own last output, followed by its input,
    to its gates.
    """

    hidden: tuple[int, ...]  # units of each LSTM layer
    dense: tuple[int, ...]
    window: int  # readings on which each forecast starts afresh; with 0, the state is carried on

    @classmethod
    def of(cls, inputs: int, hidden: tuple[int, ...], dense: tuple[int, ...], window: int) -> Self:
        layers = (
            *(Layer(n + m, GATES * n, Activation.LINEAR) for m, n in pairwise((inputs, *hidden))),
            *(Layer(m, n, Activation.RELU) for m, n in pairwise((hidden[-1], *dense))),
            Layer((*hidden, *dense)[-1], 2, Activation.LINEAR),
        )
        return cls(layers, hidden, dense, window)

    @property
    def inputs(self) -> int:
        return self.layers[0].inputs - self.hidden[0]

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.inputs, *self.hidden, *self.dense, 2)

    @cached_property
    def recurrent(self) -> Network:
        return Network(self.layers[: len(self.hidden)])

    @cached_property
    def head(self) -> Network:
        return Network(self.layers[len(self.hidden) :])

    @property
    def multiply_adds(self) -> int:
        """For one reading."""
        products = [layer.inputs * layer.outputs for layer in self.layers]
        depth = len(self.hidden)
        return (self.window or 1) * sum(products[:depth]) + sum(products[depth:])

    def __str__(self) -> str:
        return "-".join(map(str, (self.inputs, *(f"lstm{n}" for n in self.hidden), *self.dense, 2)))
