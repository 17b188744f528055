"""Print the tables of docs/frames.md.

    python tools/frames_report.py           generated scenes
    python tools/frames_report.py FOLDER    recorded ones

Each scene in FOLDER has train/, test/normal/, test/people/, test/tram/, extra/offtrack/ and a
LabelMe zone.json.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from tinyrads.boards import toolchain
from tinyrads.cycles import Processor
from tinyrads.detector import Detector
from tinyrads.kinds.base import Hints, Lesson
from tinyrads.kinds.frames import Frames
from tinyrads.options import Options
from tinyrads.training import fit
from tinyrads.vision.embed import see
from tinyrads.vision.grid import HEIGHT, WIDTH, Bytes, matrix
from tinyrads.vision.reading import read_frames
from tinyrads.vision.scene import GROUNDS, LAYOUTS, Crate, Person, Scene, Shadow, knocked
from tinyrads.vision.zone import read_zone

Groups = dict[str, list[Bytes]]
Things = Sequence[Person | Crate | Shadow]

METHODS = ("Default", "Training mean", "`--preset rads`")
HARNESS = """#include "tinyrads_vision.h"
tinyrads_view view;
tinyrads_eye eye;
tinyrads_sight sight;
_Alignas(4) uint8_t frame[TINYRADS_FRAME_WIDTH * TINYRADS_FRAME_HEIGHT];
void embed(int focus) {
    if (focus) tinyrads_focus(&eye, &view);
    else tinyrads_embed(&eye, &view, frame, &sight);
}
"""


class Tally:
    """Alarms in int8, for each group of frames and each method."""

    def __init__(self) -> None:
        self.alarms: dict[str, list[list[bool]]] = defaultdict(lambda: [[] for _ in METHODS])

    def add(self, lesson: Lesson, groups: Groups) -> None:
        kind, detectors = lesson.kind, list(trained(lesson))
        assert isinstance(kind, Frames)
        for name, frames in groups.items():
            values = kind.samples([name] * len(frames), [see(kind.view, f) for f in frames]).values
            for alarms, detector in zip(self.alarms[name], detectors, strict=True):
                alarms += detector.judge(values, int8=True).alarms.tolist()

    def show(self) -> None:
        rows = ([name, len(a[0]), *map(sum, a)] for name, a in self.alarms.items())
        table(["Alarms for", "Frames", *METHODS], rows)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def study(frames: Path, zone: Path | None = None) -> Lesson:
    return Frames.study([frames], Hints(zone=zone), np.random.default_rng(0), None)


def study_pictures(frames: Iterable[Bytes], zone: Path | None = None) -> Lesson:
    with tempfile.TemporaryDirectory() as folder:
        for n, pixels in enumerate(frames):
            cv2.imwrite(f"{folder}/{n}.png", pixels)
        return study(Path(folder), zone)


def trained(lesson: Lesson) -> Iterator[Detector]:
    """A detector for each of METHODS."""
    usual = fit(lesson, Options()).detector
    yield usual
    constant = np.zeros_like(usual.weights)
    constant[-usual.blueprint.network.inputs :] = usual.scaler(lesson.shares[0]).mean(0)
    yield Detector.calibrated(
        usual.blueprint, constant, usual.scaler, usual.rule, lesson.calibration
    )
    yield fit(lesson, Options(preset="rads")).detector


def pictures(folder: Path) -> list[Bytes]:
    return [shot.pixels for shot in read_frames(folder) if shot.pixels is not None]


def striped(pixels: Bytes, tops: Iterable[float], lean: float, depth: float) -> Bytes:
    """With the shadows of poles, 8 pixels wide, over the lower half."""
    y, x = np.indices((HEIGHT, WIDTH)) - np.array([HEIGHT // 2 - 10, 0])[:, None, None]
    shade = sum(np.clip((5.5 - np.abs(x - top - lean * y)) / 3, 0, 1) for top in tops) * (y > 0)
    return np.asarray(pixels * (1 - depth * shade), np.uint8)


def overlap(lesson: Lesson, zone: Path) -> float:
    """Intersection over union of the found zone and the drawn one, in the frame of the drawing."""
    assert isinstance(lesson.kind, Frames)
    view, (drawn, frame) = lesson.kind.view, read_zone(zone)
    found = cv2.resize(view.zone.view(np.uint8), (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)
    moved = cv2.warpAffine(found, matrix(see(view, frame).pose), (WIDTH, HEIGHT)) > 0
    return float(np.count_nonzero(moved & drawn) / np.count_nonzero(moved | drawn))


def speed(lesson: Lesson, scene: Path) -> list[str]:
    """Estimated cycles of the embedding, and frames a second of processor time on this host."""
    assert isinstance(lesson.kind, Frames)
    detector, start = next(trained(lesson)), time.process_time()
    count = sum(len(detector.judge(run.values, True).scores) for run in lesson.kind.read(scene))
    rate = count / (time.process_time() - start)
    sources = {p.name: p.read_text() for p in files("tinyrads_firmware.vision").iterdir()}
    board, cycles = Processor(toolchain.build({**sources, "harness.c": HARNESS}, "embed")), []
    board.write("view", lesson.kind.view.to_bytes())
    board.call("embed", 1)
    for pixels in pictures(scene):
        board.write("frame", pixels.tobytes())
        cycles.append(board.measure("embed", 0).cycles)
    return [f"{np.median(cycles):,.0f}", f"{max(cycles):,}", f"{rate:.0f}"]


def recorded(folder: Path) -> None:
    rng, drawn, found, facts = np.random.default_rng(0), Tally(), Tally(), []
    for scene in sorted(path for path in folder.iterdir() if path.is_dir()):
        zone, training = scene / "zone.json", pictures(scene / "train")
        empty, people, trams = (pictures(scene / "test" / g) for g in ("normal", "people", "tram"))
        groups = {
            "People and trams": people + trams,
            "The empty track": empty,
            "People beside the track": pictures(scene / "extra" / "offtrack"),
        }
        found.add(lesson := study(scene / "train"), groups)
        facts.append([scene.name, f"{overlap(lesson, zone):.2f}", *speed(lesson, scene)])
        groups["People, knocked"] = [knocked(pixels, rng) for pixels in people * 4]
        groups["The empty track, knocked"] = [knocked(pixels, rng) for pixels in empty * 4]
        groups["A new soft shadow"] = [
            striped(pixels, [rng.uniform(20, 200)], rng.uniform(0.25, 0.7), 0.2) for pixels in empty
        ]
        drawn.add(lesson := study(scene / "train", zone), groups)
        assert isinstance(lesson.kind, Frames)
        poses = [matrix(see(lesson.kind.view, pixels).pose) for pixels in training]
        if np.ptp(poses, axis=0).max() < 8:  # a shadow painted on frames recurs only if still
            states: list[list[float]] = [[], [40, 100], [170, 240]]
            shaded = [striped(f, states[n % 3], 0.25, 0.45) for n, f in enumerate(training)]
            among = {
                f"{name} among recurring shadows": [
                    striped(pixels, state, 0.25, 0.45) for pixels in frames for state in states
                ]
                for name, frames in (("People", people), ("The empty track", empty))
            }
            drawn.add(study_pictures(shaded, zone), among)
    drawn.show()
    found.show()
    table(["Scene", "Zone overlap", "Cycles, median", "Cycles, most", "Frames a second"], facts)


def cases(scene: Scene, rng: np.random.Generator) -> dict[str, Things]:
    person, ground = scene.person(rng), scene.tones.ballast
    along, aside, slant = person.along, person.aside, rng.uniform(0.4, 1.2)
    edge = rng.uniform(-2.1, -1.2)
    cast = Shadow(along - 0.2 - (slant - 0.8) * edge, slant - 0.8, 0.4, 0.45, (edge, edge - 2.5))
    return {
        "A person": [person],
        "A person 30% darker than the ballast": [replace(person, grey=0.7 * ground)],
        "A person at the near edge, with a hard shadow": [replace(person, aside=edge), cast],
        "A crate of 30 cm": [Crate(along, aside, person.grey, (0.3, 0.3, 0.3))],
        "A sheet 30% darker than the ballast": [Crate(along, aside / 2, 0.7 * ground, (2, 1.5, 0))],
        "The empty track": [],
        "A person beside the track": [scene.person(rng, beside=True)],
        "A new soft shadow, 30 cm wide": [Shadow(along, slant)],
        "A new soft shadow, 3 m wide": [Shadow(along, slant, 3)],
    }


def generated() -> None:
    rng, tally = np.random.default_rng(0), Tally()
    for scene in (Scene(7, layout, ground) for layout in LAYOUTS for ground in GROUNDS):
        groups: Groups = defaultdict(list)
        for n in range(20):
            for name, things in cases(scene, rng).items():
                pixels = scene.frame(rng, *things)
                groups[name].append(knocked(pixels, rng) if n % 2 else pixels)
        tally.add(study_pictures(scene.frame(rng) for _ in range(24)), groups)
    tally.show()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    if folder := parser.parse_args().folder:
        recorded(folder)
    else:
        generated()
