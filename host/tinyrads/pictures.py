"""Saves pictures."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from tinyrads.files import write_atomically


def png(picture: NDArray[np.uint8]) -> bytes:
    """Grey or BGR."""
    return cv2.imencode(".png", picture)[1].tobytes()


def jpeg(picture: NDArray[np.uint8]) -> bytes:
    """For looking at: a tenth of the size."""
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def write_picture(path: Path, picture: NDArray[np.uint8]) -> None:
    write_atomically(path, png(picture))
