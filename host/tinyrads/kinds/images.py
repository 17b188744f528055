"""Whole images: each is a sample, each of its grey pixels a feature."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any, ClassVar, Self

import cv2
import numpy as np

from tinyrads.detector import Verdicts
from tinyrads.kinds.base import Columns, Hints, Lesson, Samples, Tensors
from tinyrads.pictures import write_picture
from tinyrads.tables.lesson import Gathered
from tinyrads.vision.reading import Shot, read_frames
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

_MOST_PIXELS = 1024  # a larger image is reduced to this many
_RUN = 256


@dataclass(frozen=True)
class Images:
    name: ClassVar[str] = "images"
    width: int
    height: int

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(f"x{x} y{y}" for y, x in product(range(self.height), range(self.width)))

    @classmethod
    def study(
        cls, paths: Sequence[Path], hints: Hints, rng: np.random.Generator, known: Self | None
    ) -> Lesson:
        return cls.gather(paths, hints, known).lesson(hints.contamination, rng)

    @classmethod
    def gather(cls, paths: Sequence[Path], hints: Hints, known: Self | None) -> Gathered:
        kind = known or cls._shaped_like(paths[0])
        runs = [(home, run) for home, path in enumerate(paths) for run in kind.read(path)]
        rows = np.concatenate([run.values for _, run in runs])
        homes = np.array([home for home, run in runs for _ in run.ids])
        folders = [f"{path}/" if len(paths) > 1 else "" for path in paths]
        ids = np.array([folders[home] + name for home, run in runs for name in run.ids], object)
        whole = np.isfinite(rows[:, 0])
        set_aside = dict.fromkeys(ids[~whole], "cannot be decoded")
        sources = list(map(str, paths))
        return Gathered(kind, rows[whole], ids[whole].item, sources, homes[whole], set_aside)

    @classmethod
    def _shaped_like(cls, path: Path) -> Self:
        for shot in read_frames(path):
            if shot.pixels is not None:
                scale = min(1, math.sqrt(_MOST_PIXELS / math.prod(shot.size)))
                return cls(*(max(1, int(side * scale)) for side in shot.size))
        raise TinyradsError(f"No image in {path} can be decoded. Give PNG or JPEG files.")

    def read(self, path: Path) -> Iterator[Samples]:
        shots = read_frames(path)
        while run := list(islice(shots, _RUN)):
            yield Samples([shot.id for shot in run], np.array(list(map(self._pixels, run))))

    def _pixels(self, shot: Shot) -> Floats:
        if shot.pixels is None:
            return np.full(self.width * self.height, np.nan, np.float32)
        small = cv2.resize(shot.pixels, (self.width, self.height), interpolation=cv2.INTER_AREA)
        return np.asarray(small, np.float32).ravel()

    def explain(self, samples: Samples, verdicts: Verdicts) -> Columns:
        """For an alarm, the pixels that were reconstructed worst."""
        names = np.array(self.features)[verdicts.places]
        names = np.where(
            np.isnan(samples.values[:, 0]), "cannot be decoded", [*map("; ".join, names)]
        )
        return {"why": np.where(verdicts.alarms, names, "").tolist()}

    def write(self, path: Path, values: Floats) -> None:
        """Save samples in a form that `read` takes."""
        for number, pixels in enumerate(values.round().clip(0, 255).astype(np.uint8), 1):
            write_picture(path / f"{number}.png", pixels.reshape(self.height, self.width))

    def dump(self) -> tuple[dict[str, Any], Tensors]:
        return {"width": self.width, "height": self.height}, {}

    @classmethod
    def load(cls, facts: dict[str, Any], tensors: Tensors) -> Self:
        return cls(facts["width"], facts["height"])
