"""Frames for the page: with what is watched drawn on them, or to draw a zone on."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from tinyrads.files import write_atomically
from tinyrads.pictures import jpeg, png
from tinyrads.vision import pictures
from tinyrads.vision.embed import see
from tinyrads.vision.grid import CELL, HEIGHT, WIDTH, Bytes, matrix
from tinyrads.vision.view import View
from tinyrads.vision.zone import read_zone
from tinyrads_codegen.errors import TinyradsError

_ROUGHNESS = 4  # pixels by which an outline may stray, to have few enough corners to drag
_MARGIN = 4  # pixels around a box


def illustrate(view: View | None, pixels: Bytes, box: Sequence[int] | None) -> bytes:
    """A JPEG with the board's box. Zone and heat map take the view, which no board gives away."""
    scale = pictures.SCALE
    if view:
        picture = pictures.zoned(view, pixels, see(view, pixels).pose)
        pictures.add_heat(picture, view, pixels)
    else:
        large = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        picture = np.dstack([large] * 3)
    if box:
        around = scale * np.array(box) + _MARGIN * np.array([-1, -1, 2, 2])
        cv2.rectangle(picture, around.tolist(), pictures.RED, 2)
    return jpeg(picture)


def sketch(view: View | None, pixels: Bytes) -> dict[str, Any]:
    """A frame as a PNG in base64, and the polygons of the zone as they lie in it."""
    shapes = []
    if view:
        zone = view.zone.astype(np.uint8).repeat(CELL, 0).repeat(CELL, 1)
        move = matrix(see(view, pixels).pose)
        for border in cv2.findContours(zone, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            corners = cv2.transform(cv2.approxPolyDP(border, _ROUGHNESS, True), move)[:, 0]
            shapes.append(np.clip(corners, 0, (WIDTH, HEIGHT)).tolist())
    frame = base64.b64encode(png(pixels)).decode()
    return {"frame": frame, "shapes": shapes, "width": WIDTH, "height": HEIGHT}


def write_zone(path: Path, shapes: list[Any], frame: str) -> None:
    """A LabelMe file that holds its frame, so that training can align the zone with others."""
    notes = {
        "version": "5.0.1",
        "flags": {},
        "shapes": [{"label": "zone", "shape_type": "polygon", "points": s} for s in shapes],
        "imagePath": path.with_suffix(".png").name,
        "imageData": frame,
        "imageHeight": HEIGHT,
        "imageWidth": WIDTH,
    }
    content = json.dumps(notes).encode()
    with TemporaryDirectory() as folder:
        write_atomically(trial := Path(folder, "zone.json"), content)
        try:
            read_zone(trial)
        except TinyradsError as error:
            raise TinyradsError(
                f"{path.name} was not saved: the zone covers too little. Draw around the track."
            ) from error
    write_atomically(path, content)
