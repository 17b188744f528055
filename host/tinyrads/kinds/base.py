"""What every kind of data gives to training and scoring."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tinyrads.detector import Scaler, ThresholdRule, Verdicts
from tinyrads.model_file import Tensors as Tensors
from tinyrads_codegen.network import Blueprint, Floats

# Text; whole numbers, of which some may be absent; or an array of numbers or truth values.
Cells = Sequence[str] | Sequence[int | None] | NDArray[Any]
Columns = dict[str, Cells]  # for the output: by heading, a cell per sample


@dataclass(frozen=True)
class Samples:
    """A run of samples. One that cannot be judged holds NaN, and so raises the alarm."""

    ids: Sequence[str]
    values: Floats  # samples x features, unscaled


@dataclass(frozen=True)
class Hints:
    """What the user said about the training data."""

    contamination: float = 0.0
    zone: Path | None = None
    carry: tuple[str, ...] = ()  # columns that go to the output and are no features
    unit: str | None = None
    time: str | None = None
    event: str | None = None
    horizon: int | None = None
    exactly: bool = False


@dataclass(frozen=True)
class Recipe:
    """A kind's defaults for the data in hand."""

    blueprint: Blueprint
    scaler: Scaler
    rule: ThresholdRule
    epochs: int


@dataclass(frozen=True)
class Lesson:
    """Training data, read and ready. All values are finite and unscaled."""

    kind: "Kind[Any]"
    recipe: Recipe
    shares: list[Floats]  # to train on, one for each path given
    calibration: Floats  # to set the int8 ranges and the threshold
    support: int  # independent samples behind `calibration`: copies do not count
    set_aside: Mapping[str, str] = field(default_factory=dict)  # id: why it was not trained on
    notes: Sequence[str] = ()  # anything else that the user should hear


S = TypeVar("S", bound=Samples)


class Kind(Protocol[S]):
    """What a model remembers of its data: enough to read more of it in the same way."""

    name: ClassVar[str]

    @property
    def features(self) -> tuple[str, ...]: ...

    @classmethod
    def study(
        cls, paths: Sequence[Path], hints: Hints, rng: np.random.Generator, known: Self | None
    ) -> Lesson:
        """Read training data. A `known` kind is that of a model to continue from."""

    def read(self, path: Path) -> Iterator[S]:
        """Read data to score, in runs that are never empty."""

    def explain(self, samples: S, verdicts: Verdicts) -> Columns:
        """Where or why."""

    def dump(self) -> tuple[dict[str, Any], Tensors]:
        """JSON and tensors for the model file."""

    @classmethod
    def load(cls, facts: dict[str, Any], tensors: Tensors) -> Self: ...
