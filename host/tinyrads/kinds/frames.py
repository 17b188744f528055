"""Frames from a camera that watches a track."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tinyrads.detector import Scaler, ThresholdRule, Verdicts
from tinyrads.kinds.base import Columns, Hints, Lesson, Recipe, Samples, Tensors
from tinyrads.vision import pictures
from tinyrads.vision.disturb import disturb
from tinyrads.vision.embed import Rectangle, locate, outline, see
from tinyrads.vision.grid import COLUMNS, HEIGHT, ROWS, WIDTH, Bytes, Mask
from tinyrads.vision.reading import Shot, is_frames, read_frames, resized
from tinyrads.vision.study import draw, learn_scene, strays
from tinyrads.vision.view import TILES, Fault, Sight, View
from tinyrads.vision.zone import tiled
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Activation, Blueprint, Network, Optimizer, Score, Training

__all__ = ["FrameSamples", "Frames", "is_frames"]

LEAST_FRAMES = 4
KEPT_FRAMES = 48  # held in memory, to learn the scene from and to make copies of
COPIES = 96  # to train on; half as many again set the threshold
MOST_SAMPLES = 2000  # to train on: more frames of one scene teach nothing new
STEPS = 12_000  # samples shown to the network, over all epochs
STRAY_SHARE = 0.08  # what is seen in fewer of the frames than this is not normal
RUN = 32  # frames read at a time

UNIT = 64  # of a tile, for a score of 1
FLOOR = 40  # of a tile: four cells that differ by 20%

BLUEPRINT = Blueprint(
    Network.autoencoder(TILES, (12,), Activation.LEAKY_RELU),
    Training(Optimizer.ADAM, rate=0.02, momentum=0.9, batch=8, noise=0.3, anneal=True),
    Score.PEAK,
    frames=True,
)
SCALER = Scaler(np.zeros(TILES, np.float32), np.full(TILES, 1 / UNIT, np.float32))
RULE = ThresholdRule(false_alarm_rate=0.005, margin=1.25, floor=FLOOR / UNIT)
RECIPE = Recipe(BLUEPRINT, SCALER, RULE, epochs=24)

_COLOURS = {
    "normal": pictures.GREEN,
    "beside": pictures.AMBER,
    "alarm": pictures.RED,
    "fault": pictures.VIOLET,
}
_PLANES = ("reference", "tiles", "slack", "drift")


@dataclass(frozen=True)
class FrameSamples(Samples):
    sights: Sequence[Sight]
    shots: Sequence[Shot]  # without pixels if the sights came alone


class Finding(NamedTuple):
    state: str  # normal, beside, alarm or fault
    box: Rectangle | None  # in a frame of WIDTH x HEIGHT


@dataclass(frozen=True)
class Frames:
    name: ClassVar[str] = "frames"

    view: View
    backdrop: Bytes | None = field(default=None, compare=False)  # not saved: only for pictures

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(f"tile {n}" for n in range(TILES))

    @classmethod
    def starter(cls) -> tuple[Self, Recipe]:
        """For a new board: it watches the whole frame, and reports a fault until it has learned."""
        everywhere = tiled(np.ones((ROWS, COLUMNS), bool))
        return cls(View.plain(np.zeros_like(everywhere), everywhere)), RECIPE

    @classmethod
    def study(
        cls, paths: Sequence[Path], hints: Hints, rng: np.random.Generator, known: Self | None
    ) -> Lesson:
        source = ", ".join(map(str, paths))
        if known and hints.zone:
            raise TinyradsError(
                f"A model keeps its zone, so {hints.zone} cannot replace it. "
                "Leave out --zone or --from."
            )
        kept = draw(chain.from_iterable(map(read_frames, paths)), KEPT_FRAMES, rng)
        if len(kept) < LEAST_FRAMES:
            raise TinyradsError(
                f"Only {len(kept)} of the frames in {source} can be read and are not blank. "
                f"Give at least {LEAST_FRAMES} frames of the empty track; 40 or more do better."
            )
        kind = known or cls(*learn_scene(list(kept.values()), hints.zone, source))
        return kind._lesson(paths, kept, max(STRAY_SHARE, hints.contamination), rng)

    def read(self, path: Path) -> Iterator[FrameSamples]:
        shots = read_frames(path)
        while run := list(islice(shots, RUN)):
            sights = [see(self.view, shot.pixels) for shot in run]
            yield self.samples([shot.id for shot in run], sights, run)

    def samples(
        self, ids: Sequence[str], sights: Sequence[Sight], shots: Sequence[Shot] = ()
    ) -> FrameSamples:
        """Samples from sights. With the `shots`, boxes are in each frame's own pixels."""
        values = _rows([sight.tiles for sight in sights]).astype(np.float32)
        values[[bool(sight.fault) for sight in sights]] = np.nan
        return FrameSamples(ids, values, sights, shots or [Shot(name, None) for name in ids])

    def finding(self, sight: Sight, alarm: bool, tile: int) -> Finding:
        """What to tell of a sight, given the verdict on it and its worst tile."""
        if sight.fault:
            return Finding("fault", None)
        if alarm:
            return Finding("alarm", locate(self.view, sight, tile))
        if sight.beside:
            return Finding("beside", outline(sight.pose, sight.bystander))
        return Finding("normal", None)

    def explain(self, samples: FrameSamples, verdicts: Verdicts) -> Columns:
        rows = []
        for sight, shot, alarm, places in zip(
            samples.sights, samples.shots, verdicts.alarms, verdicts.places, strict=True
        ):
            state, box = self.finding(sight, alarm, places[0])
            scale = np.tile(np.divide(shot.size, (WIDTH, HEIGHT)), 2)
            sides = [round(side) for side in scale * box] if box else [None] * 4
            rows.append((state, sight.fault.name.lower() if sight.fault else "", *sides))
        headings = "state", "fault", "x", "y", "width", "height"
        return dict(zip(headings, zip(*rows, strict=True), strict=True))

    def overlay(self, pixels: Bytes | None, sight: Sight, alarm: bool, tile: int) -> Bytes:
        """A frame with the zone, a heat map and a box, in BGR."""
        pixels = np.zeros((HEIGHT, WIDTH), np.uint8) if pixels is None else pixels
        picture = pictures.zoned(self.view, pixels, sight.pose)
        pictures.add_heat(picture, self.view, pixels)
        state, box = self.finding(sight, alarm, tile)
        caption = f"{state}: {sight.fault.name.lower()}" if sight.fault else state
        pictures.add_finding(picture, caption, _COLOURS[state], box)
        return picture

    def zone_picture(self) -> Bytes:
        """The empty scene with the zone, in BGR. It is sharp only right after training."""
        scene = resized(self.view.reference) if self.backdrop is None else self.backdrop
        return pictures.zoned(self.view, scene)

    def dump(self) -> tuple[dict[str, Any], Tensors]:
        return {}, {name: getattr(self.view, name) for name in _PLANES}

    @classmethod
    def load(cls, facts: dict[str, Any], tensors: Tensors) -> Self:
        return cls(View.from_bytes(b"".join(tensors[name].tobytes() for name in _PLANES)))

    def _lesson(
        self, paths: Sequence[Path], kept: dict[int, Bytes], rare: float, rng: np.random.Generator
    ) -> Lesson:
        """`kept` holds some of the frames, by their position among those of all the paths."""
        ids, owners, faults, tiles = zip(*self._census(paths), strict=True)
        values, owner = _rows(tiles), np.array(owners)
        normal = _normal(values, faults, rare, FLOOR)
        held, taught = np.zeros_like(normal), []
        for n, path in enumerate(paths):
            own = rng.permutation(np.flatnonzero(normal & (owner == n)))
            if 2 * len(own) <= np.count_nonzero(owner == n):
                raise TinyradsError(
                    f"Half or more of the frames in {path} do not show the empty scene that the "
                    "model watches. Train on frames from one camera position."
                )
            held[own[: len(own) // 4]] = True
            taught += own[len(own) // 4 :][: 1 + MOST_SAMPLES // len(paths)].tolist()
        originals = [position for position in kept if normal[position]]
        copied, copies = self._copies(kept, [p for p in originals if not held[p]], COPIES, rng)
        rows = np.vstack([values[taught], copies]).astype(np.float32)
        checks = np.vstack([values[held], self._copies(kept, originals, COPIES // 2, rng)[1]])
        return Lesson(
            kind=self,
            recipe=replace(RECIPE, epochs=min(RECIPE.epochs, STEPS // len(rows))),
            shares=[rows[owner[[*taught, *copied]] == n] for n in range(len(paths))],
            calibration=checks.astype(np.float32),
            support=int(held.sum()),
            set_aside={ids[n]: _reason(faults[n]) for n in np.flatnonzero(~normal)},
        )

    def _census(self, paths: Sequence[Path]) -> Iterator[tuple[str, int, Fault, bytes]]:
        for n, path in enumerate(paths):
            for shot in read_frames(path):
                sight = see(self.view, shot.pixels)
                name = shot.id if len(paths) == 1 else f"{path}: {shot.id}"
                yield name, n, sight.fault, sight.tiles

    def _copies(
        self, kept: dict[int, Bytes], positions: list[int], count: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.intp], Bytes]:
        """Disturbed copies of some frames in turn: the position behind each, and their tiles."""
        turns = (positions * count)[:count]
        sights = [see(self.view, disturb(kept[p], int(rng.integers(1 << 32)))) for p in turns]
        tiles = _rows([sight.tiles for sight in sights])
        # One copy that is aligned wrongly would lift the threshold above any person.
        sound = _normal(tiles, [sight.fault for sight in sights], STRAY_SHARE, 2 * FLOOR)
        return np.array(turns, np.intp)[sound], tiles[sound]


def _rows(tiles: Sequence[bytes]) -> Bytes:
    return np.frombuffer(b"".join(tiles), np.uint8).reshape(-1, TILES)


def _normal(tiles: Bytes, faults: Sequence[Fault], rare: float, least: int) -> Mask:
    normal = np.array([not fault for fault in faults], bool)
    if normal.any():
        normal[normal] = ~strays(tiles[normal], rare, least)
    return normal


def _reason(fault: Fault) -> str:
    return f"fault: {fault.name.lower()}" if fault else "something is on the track"
