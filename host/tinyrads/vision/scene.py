"""Generated track scenes, for the demo and the tests.

    scene, rng = Scene(seed=0), np.random.default_rng(0)
    empty = scene.frame(rng)
    trespass = scene.frame(rng, scene.person(rng))

Places on the ground are in metres: `along` the track, and `aside` from its middle.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinyrads.vision.grid import HEIGHT, WIDTH, Bytes, Mask
from tinyrads_codegen.network import Floats

Reals = NDArray[np.float64]

GAUGE = 1.435
BED = 2.3  # from the middle of the track to the edge of the ballast
PATH = 4.4  # and to the far edge of the path beside it
_FINE = 3  # the ground is drawn this many times too large, then shrunk
_SUBPIXEL = 4  # bits


class Layout(NamedTuple):
    """A camera that looks at the middle of the track."""

    distance: float  # metres
    pitch: float  # degrees below the horizon
    heading: float  # of the track: 0 runs across the picture and 90 up it
    focal: float  # pixels
    bend: float  # 1 / the radius of the track


LAYOUTS = {
    "curved": Layout(15, 42, 4, 440, 1 / 45),
    "across": Layout(17, 38, -3, 450, 0),
    "diagonal": Layout(16, 45, 35, 430, 0),
    "up": Layout(30, 50, 88, 900, 0),
    "converging": Layout(12, 22, 90, 330, 1 / 300),
}


class Tones(NamedTuple):
    ballast: float
    sleeper: float
    rail: float
    path: float
    grass: float


GROUNDS = {
    "summer": Tones(140, 112, 52, 190, 105),
    "snow": Tones(205, 196, 70, 84, 215),
    "dark": Tones(62, 48, 150, 104, 44),
}


@dataclass(frozen=True)
class Person:
    along: float
    aside: float
    grey: float
    stride: float = 0.15  # metres from each foot to the middle


@dataclass(frozen=True)
class Crate:
    """A box that stands on the ground. A large one does for a tram."""

    along: float
    aside: float
    grey: float
    size: tuple[float, float, float] = (0.5, 0.5, 0.5)  # along, aside and up


@dataclass(frozen=True)
class Shadow:
    """A strip of shade across the track."""

    along: float
    slant: float = 0.6  # metres along for each metre aside
    width: float = 0.3
    depth: float = 0.2  # the share of the light that it takes
    reach: tuple[float, float] = (-PATH, PATH)  # from and to, aside


class Scene:
    def __init__(self, seed: int = 0, layout: str = "curved", ground: str = "summer") -> None:
        self.layout, self.tones = LAYOUTS[layout], GROUNDS[ground]
        pitch, heading = np.radians([self.layout.pitch, self.layout.heading])
        turn = np.array([[np.cos(heading), -np.sin(heading)], [np.sin(heading), np.cos(heading)]])
        axes = np.array([[1, 0], [0, -np.sin(pitch)], [0, np.cos(pitch)]]) @ turn
        lens = np.array([[1, 0, WIDTH / 2], [0, 1, HEIGHT / 2], [0, 0, 1.0]])
        lens[:2, :2] *= self.layout.focal
        up, origin = (0, -np.cos(pitch), -np.sin(pitch)), (0, 0, self.layout.distance)
        self._camera = lens @ np.column_stack([axes, up, origin])
        rng = np.random.default_rng(seed)
        self._ground = _shrunk(self._paint(rng))
        for along in np.arange(9, -9, -3.0) + rng.uniform(-1, 1, 6):  # cabinets and bollards
            size = (0.7, 0.4, 0.6) if rng.random() < 0.4 else (0.14, 0.14, 0.9)
            aside = rng.choice([-1, 1]) * (BED + 0.45)
            self._draw_crate(self._ground, Crate(along, aside, self.tones.ballast, size))

    @property
    def zone(self) -> Mask:
        """The pixels that show the track bed."""
        _, aside, land = self._places(1)
        return (np.abs(aside) < BED) & land

    def person(self, rng: np.random.Generator, beside: bool = False) -> Person:
        """Someone on the track or on a path, who stands out from the ballast."""
        aside = rng.choice([-1, 1]) * (rng.uniform(3.7, 4.2) if beside else rng.uniform(0, 1.9))
        grey = rng.uniform(20, 60) if self.tones.ballast > 100 else rng.uniform(150, 220)
        return Person(rng.uniform(-2.5, 2.5), aside, grey, rng.uniform(0.08, 0.25))

    def pixel(self, along: float, aside: float, up: float = 0.0) -> Reals:
        """The x and y of a place, before the camera shakes."""
        x, y, depth = self._camera @ (along, aside + self.layout.bend * along**2 / 2, up, 1)
        return np.array([x / depth, y / depth])

    def frame(
        self,
        rng: np.random.Generator,
        *things: Person | Crate | Shadow,
        daylight: float = 1.0,
        wet: float = 0.0,
        shake: float = 1.5,
    ) -> Bytes:
        """A frame. `wet`, up to 1, darkens the ground in patches; `shake` is in pixels."""
        picture = self._ground * (1 - 0.12 * wet * self._puddles)
        for thing in sorted(things, key=lambda thing: not isinstance(thing, Shadow)):
            if isinstance(thing, Shadow):
                picture *= 1 - thing.depth * cv2.GaussianBlur(self._shade(thing), (0, 0), 1.2)
            elif isinstance(thing, Person):
                self._draw_person(picture, thing)
            else:
                self._draw_crate(picture, thing)
        return _exposed(_shaken(picture, shake, rng) * daylight * rng.uniform(0.95, 1.05), 2, rng)

    def _places(self, scale: int) -> tuple[Reals, Reals, Mask]:
        """Along and aside at each pixel, and which pixels show land and not sky."""
        y, x = (np.indices((HEIGHT * scale, WIDTH * scale)) + 0.5) / scale - 0.5
        inverse = np.linalg.inv(self._camera[:, [0, 1, 3]])
        along, aside, nearness = np.tensordot(inverse, [x, y, np.ones_like(x)], 1)
        land = nearness > 1 / 120
        along, aside = (metres / np.maximum(nearness, 1 / 120) for metres in (along, aside))
        return along, aside - self.layout.bend * along**2 / 2, land

    def _paint(self, rng: np.random.Generator) -> Floats:
        along, aside, land = self._places(_FINE)
        tones, out = self.tones, np.abs(aside)
        lattice = rng.standard_normal((128, 128), np.float32)

        def mottle(metres: float) -> Floats:
            x, y = ((place / metres % 128).astype(np.float32) for place in (along, aside))
            mottled = cv2.remap(lattice, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            return np.asarray(mottled, np.float32)

        stones, tufts, patches = mottle(0.06), mottle(0.25), mottle(1.3)
        from_rail = np.abs(out - GAUGE / 2)
        surfaces: list[tuple[Mask, ArrayLike]] = [
            (~land, 215.0),
            (from_rail < 0.04, tones.rail),
            (from_rail < 0.07, (tones.rail + tones.sleeper) / 2),
            ((out < 1.25) & (along % 0.62 < 0.24), tones.sleeper * (1 + 0.04 * stones)),
            (out < BED + 0.04 * tufts, tones.ballast * (1 + 0.11 * stones + 0.03 * tufts)),
            (out < PATH, tones.path * (1 + 0.02 * stones - 0.14 * (along % 1.5 < 0.04))),
        ]
        grass = tones.grass * (1 + 0.06 * stones + 0.08 * tufts)
        self._puddles = _shrunk(mottle(0.7).clip(0, 1))
        painted = np.select([where for where, _ in surfaces], [t for _, t in surfaces], grass)
        return np.asarray(painted * (1 + 0.03 * patches * land), np.float32)

    def _shade(self, shadow: Shadow) -> Floats:
        edges = [(aside, along) for aside in shadow.reach for along in (0, shadow.width)]
        return _cover([self.pixel(shadow.along + shadow.slant * a + w, a) for a, w in edges])

    def _draw_person(self, picture: Floats, person: Person) -> None:
        feet, top = (self.pixel(person.along, person.aside, up) for up in (0, 1.75))
        metre = np.linalg.norm(top - feet) / 1.75 / np.cos(np.radians(self.layout.pitch))
        head = [(0.1 * np.cos(a), 1.62 + 0.14 * np.sin(a)) for a in np.arange(12) * np.pi / 6]
        parts = [(head, 1.25), ([(-0.2, 1.48), (0.2, 1.48), (0.18, 0.8), (-0.18, 0.8)], 1.0)]
        for side in (-1, 1):
            foot = person.stride
            leg = [(0.01, 0.85), (0.18, 0.85), (foot + 0.06, 0), (foot - 0.06, 0)]
            arm = [(0.16, 1.47), (0.25, 1.42), (0.33, 0.82), (0.25, 0.8)]
            parts += [([(side * x, up) for x, up in limb], 0.9) for limb in (leg, arm)]
        for outline, tone in parts:
            corners = [feet + (top - feet) * up / 1.75 + (x * metre, 0) for x, up in outline]
            picture += _cover(corners) * (tone * person.grey - picture)

    def _draw_crate(self, picture: Floats, crate: Crate) -> None:
        length, width, height = crate.size
        corners = [
            self.pixel(crate.along + a * length / 2, crate.aside + b * width / 2, up)
            for up in (0, height)
            for a in (-1, 1)
            for b in (-1, 1)
        ]
        picture += _cover(corners) * (0.85 * crate.grey - picture)
        picture += _cover(corners[4:]) * (crate.grey - picture)


def knocked(pixels: Bytes, rng: np.random.Generator) -> Bytes:
    """Any frame, treated worse than the copies that a detector trains on."""
    gamma, gain = 1.3 ** rng.uniform(-1, 1), rng.uniform(0.7, 1.2)
    tones = (np.linspace(0, 1, 256) ** gamma * 255 * gain).astype(np.float32)
    return _exposed(_shaken(tones[pixels], 7, rng), 5, rng)


def _shaken(picture: Floats, pixels: float, rng: np.random.Generator) -> Floats:
    """Shifted by up to `pixels` each way, and turned by up to a third of a degree for each."""
    turn, *shift = rng.uniform(-pixels, pixels, 3)
    move = np.asarray(cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), turn / 3, 1), np.float64)
    move[:, 2] += shift
    moved = cv2.warpAffine(picture, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
    return np.asarray(moved, np.float32)


def _exposed(picture: Floats, noise: float, rng: np.random.Generator) -> Bytes:
    grain = noise * rng.standard_normal(picture.shape, np.float32)
    return np.asarray((picture + grain).clip(0, 255), np.uint8)


def _cover(points: list[Reals]) -> Floats:
    """How much of each pixel the convex hull of some points covers."""
    canvas = np.zeros((2 * HEIGHT, 2 * WIDTH), np.uint8)
    hull = cv2.convexHull(np.rint((2 * np.array(points) + 0.5) * 2**_SUBPIXEL).astype(np.int32))
    cv2.fillConvexPoly(canvas, hull, (255,), shift=_SUBPIXEL)
    return _shrunk(canvas) / np.float32(255)


def _shrunk(picture: Floats | Bytes) -> Floats:
    return np.asarray(cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), "f")
