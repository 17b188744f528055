"""From a frame to a sight, and from a sight back to a place in the frame."""

import numpy as np

from tinyrads.vision.compare import Blind, changes, look
from tinyrads.vision.grid import CELL, COLUMNS, HEIGHT, ROWS, WIDTH, Bytes, Pose, project
from tinyrads.vision.objects import survey
from tinyrads.vision.view import Box, Fault, Sight, View

Rectangle = tuple[int, int, int, int]  # x, y, width and height in pixels


def see(view: View, pixels: Bytes | None) -> Sight:
    """What `tinyrads_embed` gives for a frame of HEIGHT x WIDTH pixels."""
    if pixels is None:
        return Sight(fault=Fault.UNREADABLE)
    try:
        frame = look(view, pixels)
    except Blind as blind:
        return Sight(fault=blind.fault, pose=blind.pose)
    return survey(view, frame, changes(view, frame))


def locate(view: View, sight: Sight, tile: int) -> Rectangle:
    """Where in the frame the strongest object in a tile is, or else the tile itself."""
    cells = view.tiles == tile
    for box in sight.objects:
        if cells[box.top : box.bottom, box.left : box.right].any():
            return outline(sight.pose, box)
    y, x = np.nonzero(cells)
    if not len(y):
        return 0, 0, 0, 0
    return outline(sight.pose, Box(x.min(), y.min(), x.max() + 1, y.max() + 1))


def outline(pose: Pose, box: Box) -> Rectangle:
    """The part of the frame that a box of the view covers."""
    u = np.array([box.left, box.right - 1] * 2, np.int32) - COLUMNS // 2
    v = np.array([box.top, box.bottom - 1], np.int32).repeat(2) - ROWS // 2
    x, y = project(pose, u, v)
    left, right = np.clip([x.min(), x.max() + CELL], 0, WIDTH).tolist()
    top, bottom = np.clip([y.min(), y.max() + CELL], 0, HEIGHT).tolist()
    return left, top, right - left, bottom - top
