"""Compare a frame with the reference, cell by cell: the reference for `tinyrads_compare.c`."""

from itertools import product
from typing import NamedTuple

import numpy as np

from tinyrads.vision.align import SAY
from tinyrads.vision.grid import (
    CELL,
    COLUMNS,
    ROWS,
    STILL,
    Bytes,
    Ints,
    Mask,
    Pose,
    U,
    V,
    patches,
    pick,
    project,
)
from tinyrads.vision.view import Fault, View

UNIT_GAIN = 256
LEAST_GAIN = UNIT_GAIN // 5
LEAST_CONTRAST = 3 * 16  # as `measure` gives it
DUSK = 24  # added to a grey level before dividing by it: noise is no object in the dark
LEAST_CHANGE, MOST_CHANGE = 4, 127  # percent
BRIDGE = 1  # the change given to a cell only to join it to the one above
PANE_COLUMNS, PANE_ROWS = 8, 10  # cells of a part of the view that is checked for a cover
LEAST_DETAIL = 400  # summed steps between a pane's cells: with less, a cover would not show
HIDDEN = 24  # the change given to a covered cell: more than any soft shadow's
BLOCK = 10  # cells along a square that shares a correction for glare

_BLOCKS = (V + ROWS // 2) // BLOCK * (COLUMNS // BLOCK) + (U + COLUMNS // 2) // BLOCK
_PROBES = (U % BLOCK % 3 == 1) & (V % 2 == 0)  # 15 cells of a block are enough to measure the light
INNER = np.pad(np.ones((ROWS - 2, COLUMNS - 2), bool), 1)  # the cells with eight neighbours
_ONWARD = np.array([[1], [COLUMNS]], np.int32)


class Blind(Exception):
    """The frame cannot be judged."""

    def __init__(self, fault: Fault, pose: Pose = STILL) -> None:
        self.fault, self.pose = fault, pose


class Look(NamedTuple):
    """A frame, laid over the view."""

    pose: Pose
    inside: Mask  # the cells that the frame shows
    seen: Ints  # 0 in the others
    expected: Ints  # the reference in the light of this frame
    gain: int  # the frame's contrast, where the reference has UNIT_GAIN
    noise: int  # grey levels
    shake: int  # sixteenths of a cell by which edges may be out of place

    @property
    def surprise(self) -> Ints:
        """Seen less expected, in grey levels of the reference."""
        return (self.seen - self.expected) * UNIT_GAIN // self.gain


class Texture(NamedTuple):
    """Sums of products of the steps to the right of and below some cells."""

    expected: int  # by expected
    seen: int  # by seen
    kept: int  # expected by seen


def look(view: View, pixels: Bytes) -> Look:
    """Align a frame and match its light. Raises Blind."""
    fine = patches(pixels)
    dull = glance(fine)
    pose, say, landmarks, steady = view.aligner(fine)
    picked, inside = pick(fine, *project(pose, U, V))
    seen = (picked | 1).astype(np.int32) * inside  # in C the low bit tells what is inside
    probes = np.flatnonzero(inside & _PROBES).astype(np.int32)
    if not len(probes):
        raise Blind(Fault.LOST, pose)
    expected, gain, noise = _relight(view.greys, seen, probes, steady)
    if gain < LEAST_GAIN:
        raise Blind(dull, pose)
    detail = texture(seen, expected, probes[inside.take(probes + _ONWARD).all(0)])
    if 6 * detail.kept <= detail.expected:
        raise Blind(Fault.LOST, pose)
    if 3 * np.count_nonzero(view.zone & inside) < 2 * np.count_nonzero(view.zone):
        raise Blind(Fault.TURNED, pose)
    # A rolling shutter bends a moving picture, and the landmarks then fit less well.
    misfit = 8 * (SAY * landmarks - say) // max(landmarks, 1)
    return Look(pose, inside, seen, expected, gain, noise, min(max(misfit - 5, 7), 24))


def glance(fine: Bytes) -> Fault:
    """What to blame if these patches have too little contrast. Raises Blind if they have none."""
    level, contrast = measure(fine[::CELL, ::CELL].astype(np.int32))
    fault = Fault.DARK if level < 48 else Fault.DAZZLED if level > 208 else Fault.COVERED
    if contrast < LEAST_CONTRAST:
        raise Blind(fault)
    return fault


def changes(view: View, look: Look) -> Ints:
    """By how many percent each cell differs, beyond what noise and a shaken edge explain."""
    difference = look.seen - look.expected
    waver = np.maximum(np.where(difference < 0, *view.relief) * look.shake >> 4, view.slack)
    excess = np.abs(difference) - (waver * look.gain >> 8)
    # Haze takes away contrast but no light, so the ground counts at the lesser of two levels.
    ground = np.minimum(look.expected, view.greys * look.gain >> 8)
    percent = 100 * excess // (ground + np.maximum(difference, 0) + DUSK)
    changed = look.inside & INNER & (excess > look.noise) & (percent >= LEAST_CHANGE)
    change = np.asarray(np.minimum(percent, MOST_CHANGE) * changed, np.int32)
    change[1:] = np.maximum(change[1:], BRIDGE * changed[:-1])  # thin legs join their body
    for top, left in np.argwhere(_blank(look)) * (PANE_ROWS, PANE_COLUMNS):
        pane = np.s_[top : top + PANE_ROWS, left : left + PANE_COLUMNS]
        change[pane] = np.maximum(change[pane], HIDDEN * INNER[pane])
    return change


def texture(seen: Ints, expected: Ints, cells: Ints) -> Texture:
    found, known = (plane.take(cells + _ONWARD) - plane.take(cells) for plane in (seen, expected))
    return Texture(
        int(np.vdot(known, known)), int(np.vdot(found, found)), int(np.vdot(known, found))
    )


def measure(greys: Ints) -> tuple[int, int]:
    """The mean, and 16 times the mean deviation from it."""
    mean = int(greys.sum()) // greys.size
    return mean, 16 * int(np.abs(greys - mean).sum()) // greys.size


def _blank(look: Look) -> Mask:
    """The panes that have lost their detail: a cover may have the very tone of the ground."""
    rows = np.array([look.seen, look.expected], np.int16).reshape(2, -1, PANE_ROWS * COLUMNS)
    here, right, below = rows[..., :-COLUMNS], rows[..., 1 : 1 - COLUMNS], rows[..., COLUMNS:]
    steps = np.abs(right - here) + np.abs(below - here)
    columns = steps.reshape(2, -1, PANE_ROWS - 1, COLUMNS).sum(2, np.int32)
    seen, expected = columns.reshape(2, ROWS // PANE_ROWS, -1, PANE_COLUMNS).sum(3)
    blank = (expected >= LEAST_DETAIL) & (3 * seen < expected)
    for y, x in product((0, PANE_ROWS - 1), (0, PANE_COLUMNS - 1)):
        blank &= look.inside[y::PANE_ROWS, x::PANE_COLUMNS]
    return np.asarray(blank)


def _relight(greys: Ints, seen: Ints, probes: Ints, steady: bool) -> tuple[Ints, int, int]:
    """The reference in the light that was seen, the gain, and the noise.

    A straight tone curve is bent band by band, and glare is added block by block. Each
    correction is a mean of clipped errors, so an object cannot bend the light to hide in it.
    """
    known, found = greys.take(probes), seen.take(probes)
    (known_level, known_contrast), (level, contrast) = measure(known), measure(found)
    gain = min(contrast * UNIT_GAIN // (known_contrast + 1), 8 * UNIT_GAIN)
    if steady:
        gain, level = UNIT_GAIN, known_level
    curve = _grey(((np.arange(256, dtype=np.int32) - known_level) * gain >> 8) + level)
    for limit in (24, 8):
        curve = _grey(curve + _pull(known >> 4, found - curve.take(known), limit, 16).repeat(16))
    blocks, errors = _BLOCKS.take(probes), found - curve.take(known)
    glare = _pull(blocks, errors, 10, _BLOCKS.size // BLOCK**2)
    scatter = int(np.minimum(np.abs(errors - glare.take(blocks)), 4).sum())
    return _grey(curve.take(greys) + glare.take(_BLOCKS)), gain, 3 + 2 * scatter // len(probes)


def _pull(groups: Ints, errors: Ints, limit: int, count: int) -> Ints:
    """The rounded mean of each group's clipped errors. A small group is drawn toward zero."""
    sums = np.bincount(groups, np.minimum(np.maximum(errors, -limit), limit), count)
    sizes = np.bincount(groups, minlength=count).astype(np.int32) + 2
    return (sums.astype(np.int32) + sizes // 2) // sizes


def _grey(values: Ints) -> Ints:
    return np.minimum(np.maximum(values, 0), 255)
