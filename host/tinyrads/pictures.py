"""Saves pictures."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from tinyrads.files import write_atomically


def png(picture: NDArray[np.uint8]) -> bytes:
    """Grey or BGR."""
    return cv2.imencode(".png", picture)[1].tobytes()


def write_picture(path: Path, picture: NDArray[np.uint8]) -> None:
    write_atomically(path, png(picture))
