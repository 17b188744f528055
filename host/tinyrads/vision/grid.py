"""Frames, cells and poses.

A cell is 4 x 4 pixels. A patch is the mean of any 4 x 4 square: of pixels, or of cells.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from tinyrads_codegen.network import Floats

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Mask = NDArray[np.bool_]

# x and then y in the frame, in 1/4096 pixel, each as a + b u + c v, where u and v count cells
# from the middle of the view. The point is the top left corner of the cell.
Pose = tuple[int, ...]

WIDTH, HEIGHT, CELL = 320, 240, 4
COLUMNS, ROWS = WIDTH // CELL, HEIGHT // CELL
POSE_BITS = 12
PIXEL = 1 << POSE_BITS
STILL: Pose = (WIDTH // 2 * PIXEL, CELL * PIXEL, 0, HEIGHT // 2 * PIXEL, 0, CELL * PIXEL)

V, U = np.mgrid[-ROWS // 2 : ROWS // 2, -COLUMNS // 2 : COLUMNS // 2].astype(np.int32)
AROUND = np.ones((3, 3), np.uint8)


def patches(image: Bytes) -> Bytes:
    """The patch at every position, by its top left corner."""
    sums = cv2.boxFilter(image, cv2.CV_16U, (4, 4), anchor=(0, 0), normalize=False)
    return np.right_shift(sums[:-3, :-3], 4).astype(np.uint8)


def project(pose: Pose, u: Ints, v: Ints, bits: int = POSE_BITS) -> tuple[Ints, Ints]:
    """The nearest x and y, in units of 2^bits / 4096 pixels."""
    half = 1 << bits - 1
    return (
        (pose[1] * u + pose[2] * v + (pose[0] + half)) >> bits,
        (pose[4] * u + pose[5] * v + (pose[3] + half)) >> bits,
    )


def pick(image: Bytes, x: Ints, y: Ints) -> tuple[Bytes, Mask]:
    """The values at some positions, and which of these lie in the image."""
    height, width = image.shape
    inside = (x.view(np.uint32) < width) & (y.view(np.uint32) < height)
    return image.take(y * width + x, mode="clip"), inside


def matrix(pose: Pose) -> NDArray[np.float64]:
    """The pose for OpenCV: from pixels of the view to pixels of the frame."""
    terms = np.reshape(pose, (2, 3)) / PIXEL
    linear, middle = terms[:, 1:] / CELL, (CELL - 1) / 2
    offset = terms[:, 0] + middle - linear @ (WIDTH / 2 + middle, HEIGHT / 2 + middle)
    return np.column_stack([linear, offset])


def quantile(stack: Floats, share: float) -> Floats:
    """Along the first axis, leaving out NaN. NumPy's nanquantile loops in Python."""
    ranks = np.rint(share * (np.isfinite(stack).sum(0) - 1)).astype(np.intp)
    return np.take_along_axis(np.sort(stack, axis=0), ranks[None], axis=0).squeeze(0)
