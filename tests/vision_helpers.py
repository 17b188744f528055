"""Views, folders and trained detectors for the tests of frames."""

import cv2
import numpy as np

from tinyrads.vision.grid import HEIGHT, WIDTH
from tinyrads.vision.learn import first_view, settle
from tinyrads.vision.zone import cells_of, tiled


def view_of(scene):
    """The view of a generated scene, with its true zone."""
    rng = np.random.default_rng(0)
    first = first_view(scene.frame(rng, shake=0), tiled(cells_of(scene.zone)))
    return settle(first, [scene.frame(rng) for _ in range(8)])


def knocked(pixels, rng):
    """The frame after a knock to the camera, a change of exposure and sensor noise."""
    move = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), rng.uniform(-2, 2), 1)
    move[:, 2] += rng.uniform(-6, 6, 2)
    moved = cv2.warpAffine(pixels, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE) / 255
    lit = 255 * rng.uniform(0.7, 1.2) * moved ** rng.uniform(0.75, 1.3)
    return (lit + rng.normal(0, 5, pixels.shape)).clip(0, 255).astype(np.uint8)


def shifted(pixels, right, down):
    move = np.array([[1.0, 0, right], [0, 1, down]])
    return cv2.warpAffine(pixels, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
