"""Pictures for people: what is watched, and what was seen. All are BGR, at SCALE times a frame."""

from contextlib import suppress

import cv2
import numpy as np

from tinyrads.vision.compare import Blind, changes, look
from tinyrads.vision.embed import Rectangle
from tinyrads.vision.grid import CELL, HEIGHT, STILL, WIDTH, Bytes, Pose, matrix
from tinyrads.vision.view import View
from tinyrads_codegen.network import Floats

SCALE = 2
HOT = 40  # percent of change at which the heat map is at its strongest
GREEN, AMBER, RED, VIOLET = (90, 220, 60), (0, 190, 255), (40, 40, 240), (220, 80, 200)

Colour = tuple[int, int, int]


def zoned(view: View, pixels: Bytes, pose: Pose = STILL) -> Bytes:
    """A frame with the zone on it."""
    size = SCALE * WIDTH, SCALE * HEIGHT
    large = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
    picture = np.asarray(cv2.cvtColor(large, cv2.COLOR_GRAY2BGR), np.uint8)
    zone = _spread(cv2.blur(view.zone.astype(np.float32), (3, 3)), pose) > 0.5
    _tint(picture, 0.1 * zone.astype(np.float32), np.full_like(picture, GREEN))
    borders, _ = cv2.findContours(zone.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.polylines(
        picture, [cv2.approxPolyDP(b, 2, True) for b in borders], True, GREEN, 1, cv2.LINE_AA
    )
    return picture


def add_heat(picture: Bytes, view: View, pixels: Bytes) -> None:
    """Colour what differs from the reference, on the track or off it."""
    with suppress(Blind):
        frame = look(view, pixels)
        heat = _spread(changes(view, frame) / HOT, frame.pose).clip(0, 1)
        colours = cv2.applyColorMap((255 - 200 * heat).astype(np.uint8), cv2.COLORMAP_AUTUMN)
        _tint(picture, 0.55 * heat, colours)


def add_finding(picture: Bytes, caption: str, colour: Colour, box: Rectangle | None) -> None:
    if box:
        x, y, width, height = (SCALE * side for side in box)
        cv2.rectangle(picture, (x - 4, y - 4), (x + width + 3, y + height + 3), colour, 2)
    (width, height), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.7, 1)
    cv2.rectangle(picture, (0, 0), (width + 16, height + 18), (30, 30, 30), cv2.FILLED)
    cv2.putText(
        picture, caption, (8, height + 7), cv2.FONT_HERSHEY_SIMPLEX, 0.7, colour, 1, cv2.LINE_AA
    )


def _spread(cells: cv2.typing.MatLike, pose: Pose) -> Floats:
    """A value for each cell of the view, as one for each pixel of the picture."""
    move = matrix(pose) @ [[CELL, 0, (CELL - 1) / 2], [0, CELL, (CELL - 1) / 2], [0, 0, 1]]
    size = SCALE * WIDTH, SCALE * HEIGHT
    return np.asarray(cv2.warpAffine(cells, SCALE * move, size), np.float32)


def _tint(picture: Bytes, share: Floats, colours: cv2.typing.MatLike) -> None:
    picture[...] = cv2.blendLinear(colours, picture, share, 1 - share)
