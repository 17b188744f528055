"""The one description of a network, read by NumPy, the templates, the model file and the wire."""

import json
import zlib
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

LEAK = 0.125  # slope of the leaky ReLU below zero: a shift in integer arithmetic
ADAM_DECAY = 0.999  # of the mean squared gradient; the mean gradient decays by Training.momentum
ADAM_EPSILON = 1e-8
PLACES = 3  # a verdict names this many features, the worst first


class Activation(StrEnum):
    LINEAR = "linear"
    RELU = "relu"
    LEAKY_RELU = "leaky_relu"
    SIGMOID = "sigmoid"


class Optimizer(StrEnum):
    MOMENTUM = "momentum"
    ADAM = "adam"


class Score(StrEnum):
    """How the residuals, input less reconstruction, become one number."""

    MEAN_SQUARE = "mean_square"
    PEAK = "peak"  # the largest residual, or 0: only more than expected counts


@dataclass(frozen=True)
class Layer:
    inputs: int
    outputs: int
    activation: Activation

    @property
    def size(self) -> int:
        return (self.inputs + 1) * self.outputs


@dataclass(frozen=True)
class Network:
    """Linear layers, each with an activation, whose parameters lie in one flat float32 vector.

    A layer's block of that vector is (inputs + 1) x outputs: a row per input, then the biases.
    """

    layers: tuple[Layer, ...]

    @classmethod
    def autoencoder(cls, inputs: int, hidden: tuple[int, ...], activation: Activation) -> Self:
        """A network from `inputs` back to `inputs`, with a linear output."""
        activations = [activation] * len(hidden) + [Activation.LINEAR]
        shapes = pairwise((inputs, *hidden, inputs))
        return cls(tuple(Layer(*s, a) for s, a in zip(shapes, activations, strict=True)))

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.inputs, *(layer.outputs for layer in self.layers))

    @property
    def inputs(self) -> int:
        return self.layers[0].inputs

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Where each block starts, then where the last one ends."""
        return (0, *accumulate(layer.size for layer in self.layers))

    @property
    def size(self) -> int:
        return self.offsets[-1]

    def blocks(self, flat: Floats) -> list[Floats]:
        """A view of each layer's block."""
        return [
            flat[start:end].reshape(-1, layer.outputs)
            for layer, (start, end) in zip(self.layers, pairwise(self.offsets), strict=True)
        ]

    def tensors(self, flat: Floats) -> dict[str, Floats]:
        """Views under the names of the model file. A weight is outputs x inputs."""
        return {
            f"layers.{n}.{part}": view
            for n, block in enumerate(self.blocks(flat))
            for part, view in (("weight", block[:-1].T), ("bias", block[-1]))
        }

    def flat(self, tensors: dict[str, Any]) -> Floats:
        """The inverse of `tensors`."""
        flat = np.empty(self.size, np.float32)
        for name, view in self.tensors(flat).items():
            view[...] = tensors[name]
        return flat

    def __str__(self) -> str:
        return "-".join(map(str, self.widths))


@dataclass(frozen=True)
class Training:
    """A training step. Its loss is 0.5 |y - target|^2, summed over the batch."""

    optimizer: Optimizer
    rate: float
    momentum: float
    batch: int
    ignored: int = 0  # this many samples of a batch, those with the worst loss, teach nothing
    noise: float = 0.0  # each input gets noise, of a deviation drawn per sample from 0 to this
    anneal: bool = False  # the rate falls in a straight line, epoch by epoch, toward 0
    stretch: float = 0.0  # with noise, a sample is scaled by 1 give or take from 0 to this
    skew: int = 1  # 1 to 3: a sample's share of both is a random fraction to this power

    def __post_init__(self) -> None:
        if not 0 <= self.ignored < self.batch:
            raise ValueError(f"cannot ignore {self.ignored} samples of a batch of {self.batch}")

    @property
    def noise_step(self) -> np.float32:
        """Noise is this, times a random byte to the `skew`, times a sum of four more less 510."""
        return np.float32(self.noise / 256**self.skew / 147.8)  # the deviation of that sum

    @property
    def stretch_step(self) -> np.float32:
        """Stretch is this, times that same power, times a sum of two more less its mean of 255."""
        return np.float32(self.stretch / 256**self.skew / 104.5)


@dataclass(frozen=True)
class Blueprint:
    """All that is compiled into a board. Models of one blueprint are exchanged over serial."""

    network: Network
    training: Training
    score: Score
    frames: bool = False  # the samples come from the camera front end

    @classmethod
    def from_facts(cls, facts: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        layers = tuple(
            Layer(layer["inputs"], layer["outputs"], Activation(layer["activation"]))
            for layer in facts["network"]["layers"]
        )
        training = facts["training"] | {"optimizer": Optimizer(facts["training"]["optimizer"])}
        return cls(Network(layers), Training(**training), Score(facts["score"]), facts["frames"])

    @property
    def fingerprint(self) -> int:
        return zlib.crc32(json.dumps(asdict(self), sort_keys=True).encode())
