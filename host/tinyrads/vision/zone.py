"""The zone that is watched: read from a user's file, and cut into tiles."""

import base64
import io
import json
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from tinyrads.vision.grid import COLUMNS, HEIGHT, ROWS, WIDTH, Bytes, Mask
from tinyrads.vision.reading import read_shot
from tinyrads.vision.view import OUTSIDE, TILES
from tinyrads_codegen.errors import TinyradsError

MOST_BYTES = 64 << 20  # of a LabelMe file, which may hold its picture
REMEDY = "Give a LabelMe file with a polygon around the track, or an image that is white on it."


class Drawing(NamedTuple):
    mask: Mask  # HEIGHT x WIDTH
    frame: Bytes | None  # the one that it was drawn on, if the file tells


def read_zone(path: Path) -> Drawing:
    drawing = _labelme(path) if path.suffix.lower() == ".json" else _painted(path)
    if np.count_nonzero(cells_of(drawing.mask)) < TILES:
        raise TinyradsError(f"The zone in {path} covers under 2% of the picture. {REMEDY}")
    return drawing


def cells_of(mask: Mask) -> Mask:
    """The cells that lie mostly in a mask of pixels."""
    return np.asarray(mask.reshape(ROWS, -1, COLUMNS, WIDTH // COLUMNS).mean((1, 3)) >= 0.5)


def tiled(zone: Mask) -> Bytes:
    """Cut a zone of cells into TILES parts of equal area, as near to square as strips allow."""
    x, y = np.nonzero(zone.T)
    aspect = len(np.unique(x)) ** 2 / len(x)
    strips = min((2, 4, 5, 10, 20, 25, 50), key=lambda n: abs(np.log(n * n / TILES / aspect)))
    rank = np.arange(len(x))
    order = np.lexsort((x, y, rank * strips // len(x)))
    tiles = np.full(zone.shape, OUTSIDE, np.uint8)
    tiles[y[order], x[order]] = rank * TILES // len(x)
    return tiles


def _painted(path: Path) -> Drawing:
    grey = read_shot(path).pixels
    if grey is None:
        raise TinyradsError(f"Cannot read the zone {path} as an image. {REMEDY}")
    return Drawing(grey > grey.max() // 2, None)


def _labelme(path: Path) -> Drawing:
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise TinyradsError(f"{path} is larger than {MOST_BYTES >> 20} MB. {REMEDY}")
        notes = json.loads(path.read_bytes())
        scale = [WIDTH / notes["imageWidth"], HEIGHT / notes["imageHeight"]]
        areas = [corners for corners in map(_corners, notes["shapes"]) if corners]
        if not areas:
            raise TinyradsError(f"{path} holds no polygon or rectangle. {REMEDY}")
        for corners in areas:
            points = np.asarray_chkfinite(corners, float) * scale
            cv2.fillPoly(mask, [np.rint(points.clip(-9999, 9999)).astype(np.int32)], (1,))
        if embedded := notes.get("imageData"):
            shot = read_shot(io.BytesIO(base64.b64decode(embedded)))
        else:  # LabelMe on Windows writes backslashes
            shot = read_shot(path.parent / (notes.get("imagePath") or "").replace("\\", "/"))
    except OSError as error:
        raise TinyradsError(f"Cannot read the zone {path}: {error.strerror}. {REMEDY}") from error
    except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as e:
        raise TinyradsError(
            f"{path} is not a LabelMe file ({type(e).__name__}: {e}). {REMEDY}"
        ) from e
    return Drawing(mask > 0, shot.pixels)


def _corners(shape: dict[str, Any]) -> list[tuple[float, float]]:
    """Nothing for a shape without an area of its own, such as a line."""
    points = [(x, y) for x, y in shape["points"]]
    kind = shape.get("shape_type") or "polygon"
    if kind == "rectangle" and len(points) == 2:
        (left, top), (right, bottom) = points
        return [(left, top), (right, top), (right, bottom), (left, bottom)]
    return points if kind in ("polygon", "rectangle") else []
