"""Tables: each row is a sample, each numeric column a feature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tinyrads.detector import Scaler, ThresholdRule, Verdicts
from tinyrads.kinds.base import Columns, Hints, Lesson, Recipe, Samples, Tensors
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Activation, Blueprint, Network, Optimizer, Score, Training


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".npy")


def _read(path: Path) -> tuple[list[str] | None, NDArray[Any]]:
    if path.suffix.lower() == ".npy":
        return None, np.load(path)
    rows = np.loadtxt(path, str, delimiter=",", ndmin=2)
    return rows[0].tolist(), rows[1:].astype(float)


@dataclass(frozen=True)
class Table:
    name: ClassVar[str] = "table"
    features: tuple[str, ...]

    @classmethod
    def study(
        cls, paths: Sequence[Path], hints: Hints, rng: np.random.Generator, known: Self | None
    ) -> Lesson:
        names, parts = zip(*map(_read, paths), strict=True)
        return cls.study_rows(list(parts), names[0], hints, rng, known)

    @classmethod
    def study_rows(
        cls,
        parts: list[NDArray[Any]],
        names: Sequence[str] | None,
        hints: Hints,
        rng: np.random.Generator,
        known: Self | None,
    ) -> Lesson:
        """Like `study`, for arrays of rows x columns."""
        shares = [part.astype(np.float32) for part in parts]
        rows = np.concatenate(shares)
        if not np.isfinite(rows).all():
            raise TinyradsError("The training data has missing values. Remove their rows.")
        width = rows.shape[1]
        kind = known or cls(tuple(names or (f"column {n + 1}" for n in range(width))))
        training = Training(Optimizer.ADAM, 3e-3, 0.9, batch=16, noise=2.0, anneal=True)
        network = Network.autoencoder(width, (48, 48), Activation.RELU)
        recipe = Recipe(
            Blueprint(network, training, Score.MEAN_SQUARE),
            Scaler.standard(rows.mean(0, np.float64), rows.std(0, np.float64)),
            ThresholdRule(0.01),
            epochs=30,
        )
        return Lesson(kind, recipe, shares, rows, len(rows))

    def read(self, path: Path) -> Iterator[Samples]:
        rows = _read(path)[1]
        yield Samples([str(n + 1) for n in range(len(rows))], rows.astype(np.float32))

    def explain(self, samples: Samples, verdicts: Verdicts) -> Columns:
        return {
            "why": [
                "; ".join(self.features[n] for n in places) if alarm else ""
                for alarm, places in zip(verdicts.alarms, verdicts.places, strict=True)
            ]
        }

    def dump(self) -> tuple[dict[str, Any], Tensors]:
        return {"features": self.features}, {}

    @classmethod
    def load(cls, facts: dict[str, Any], tensors: Tensors) -> Self:
        return cls(tuple(facts["features"]))
