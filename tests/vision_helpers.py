"""Views, folders and trained detectors for the tests of frames."""

import cv2
import numpy as np

from tinyrads.vision.embed import see
from tinyrads.vision.grid import HEIGHT, WIDTH
from tinyrads.vision.learn import first_view, settle
from tinyrads.vision.scene import Shadow
from tinyrads.vision.zone import cells_of, tiled


def view_of(scene):
    """The view of a generated scene, with its true zone."""
    rng = np.random.default_rng(0)
    first = first_view(scene.frame(rng, shake=0), tiled(cells_of(scene.zone)))
    return settle(first, [scene.frame(rng) for _ in range(8)])


def peak(view, pixels):
    """The largest tile of a frame that must be free of faults."""
    sight = see(view, pixels)
    assert not sight.fault
    return max(sight.tiles)


def shifted(pixels, right, down):
    move = np.array([[1.0, 0, right], [0, 1, down]])
    return cv2.warpAffine(pixels, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)


def cast_by(person, rng):
    """A person's shadow, soft or hard, that falls toward the camera."""
    slant, length, depth = rng.uniform([-1, 1.5, 0.15], [1, 3, 0.45])
    along = person.along - 0.2 - slant * person.aside
    return Shadow(along, slant, 0.4, depth, (person.aside, person.aside - length))


def saved(folder, frames):
    """Write frames as 0.png, 1.png and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for n, pixels in enumerate(frames):
        cv2.imwrite(str(folder / f"{n}.png"), pixels)
    return folder


def overlap(a, b):
    return np.count_nonzero(a & b) / np.count_nonzero(a | b)
