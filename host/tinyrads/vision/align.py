"""Find where the learned scene lies in a frame: the reference for `tinyrads_align.c`.

Most cameras stand still, so that is tried first. Otherwise a search over shifts on a 20 x 15
sketch gets close, and Lucas-Kanade steps fit an affine pose: to wide patches, then to cells.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tinyrads.vision.grid import (
    CELL,
    COLUMNS,
    PIXEL,
    POSE_BITS,
    ROWS,
    STILL,
    Bytes,
    Ints,
    Pose,
    patches,
    pick,
    project,
)

REACH = 6  # of the search, in strides each way
HALF_STRIDE = 8 * PIXEL
STEPS = 4  # of Lucas-Kanade at one level, at most
SPACING = 5  # cells along a block that gives one landmark
SAY = 16  # the weight of a landmark that fits exactly

# Percent of the full weight that the landmarks of a fit keep.
CLOSE = 88  # the camera has not moved
FAIR = 72  # a fit that is no better than this may be chance

_SPANS = (256 * PIXEL, PIXEL, PIXEL) * 2  # how far each term of a pose may be from STILL
_PHASE, _DOWN, _ACROSS = np.mgrid[:2, -REACH : REACH + 1, -REACH : REACH + 1].reshape(3, -1)
_SHIFTS = 2 * np.array([_ACROSS, _DOWN]) - _PHASE  # in half strides
_TOLLS = 50 * np.abs(_SHIFTS).sum(0)  # the least shift wins a near tie
_DAMPING = (2_000, 20_000, 20_000) * 2  # holds still what a scene of parallel lines cannot tell


class Level(NamedTuple):
    bits: int  # a position in its image is 2^bits / 4096 pixels
    arm: int  # slopes are taken this many cells to either side
    run: int  # pixels over which an edge rises by such a slope
    settled: int  # a step that moves no corner this far is the last


WIDE = Level(POSE_BITS + 2, 2, 24, 2 * PIXEL)
FINE = Level(POSE_BITS, 1, 6, PIXEL // 2)


class Fit(NamedTuple):
    pose: Pose
    say: int  # summed over the landmarks in the frame
    landmarks: int
    steady: bool  # the light was taken to be that of the reference

    def beats(self, percent: int) -> bool:
        return 100 * self.say > percent * SAY * self.landmarks


class Aligner:
    def __init__(self, reference: Bytes) -> None:
        wide = patches(reference)
        # The second sketch is drawn half a stride further right and down, for shifts in between.
        between = np.pad(wide, (0, 2), mode="edge")[2:, 2:]
        self.sketches = np.array([_sketch(wide), _sketch(between)]).reshape(2, 1, -1)
        self.wide, self.fine = Landmarks(wide, WIDE), Landmarks(reference, FINE)

    def __call__(self, fine: Bytes) -> Fit:
        """Fit a frame, given its patches."""
        # A tram upsets any measure of the light, so this fit takes none.
        still = self.fine.refine(STILL, fine, steady=True)
        if still.beats(CLOSE):
            return still
        wide = patches(np.ascontiguousarray(fine[::CELL, ::CELL]))
        rough = self.wide.refine(self._search(_sketch(wide)), wide)
        moved = self.fine.refine(rough.pose, fine)
        better = moved.say * still.landmarks > still.say * moved.landmarks
        return moved if better and moved.beats(FAIR) else still

    def _search(self, sketch: NDArray[np.int16]) -> Pose:
        padded = cv2.copyMakeBorder(sketch, REACH, REACH, REACH, REACH, cv2.BORDER_CONSTANT)
        windows = sliding_window_view(padded, sketch.shape).reshape(-1, sketch.size)
        # Without the second term, pushing a strong edge out of the frame would pay.
        costs = 2 * np.abs(windows - self.sketches).sum(2, np.int16).astype(np.int32)
        costs -= np.abs(windows).sum(1, np.int16)
        x, y = _SHIFTS[:, (costs.ravel() + _TOLLS).argmin()].tolist()
        return _moved(STILL, [x * HALF_STRIDE, 0, 0, y * HALF_STRIDE, 0, 0])


class Landmarks:
    """The steepest point of each block of an image of the reference."""

    def __init__(self, image: Bytes, level: Level) -> None:
        grey, arm = image.astype(np.int32), level.arm
        blocks = ((size - 4) // SPACING for size in image.shape)
        y, x, dy, dx = np.indices((*blocks, SPACING, SPACING), np.int32).reshape(4, -1, SPACING**2)
        y, x = SPACING * y + dy + 2, SPACING * x + dx + 2
        across, down = grey[y, x + arm] - grey[y, x - arm], grey[y + arm, x] - grey[y - arm, x]
        steepness = np.abs(across) + np.abs(down)
        best = np.arange(len(y)), steepness.argmax(1)
        self.level, self.greys = level, grey[y, x][best]
        self.u, self.v = x[best] - COLUMNS // 2, y[best] - ROWS // 2
        self.leeway = (steepness[best] // 2 + 4) ** 2  # the squared error that halves the say
        terms = [(g, g * self.u >> 5, g * self.v >> 5) for g in (across[best], down[best])]
        # Floats hold these integers exactly, and are multiplied faster.
        self.slopes = np.concatenate(terms, dtype=np.float64)

    def refine(self, pose: Pose, image: Bytes, steady: bool = False) -> Fit:
        for _ in range(STEPS):
            found, inside = pick(image, *project(pose, self.u, self.v, self.level.bits))
            shown = inside.astype(np.int32)
            errors = self.greys - found if steady else _errors(self.greys, found, shown)
            say = SAY * self.leeway // (self.leeway + errors * errors) * shown
            fit = Fit(pose, int(say @ shown), int(shown @ shown), steady)
            if steady and not fit.beats(FAIR):
                break
            sums = (self.slopes * say) @ np.concatenate([self.slopes, errors[None]]).T
            solution = _solve(sums.astype(np.int64).tolist())
            step = [s * self.level.run >> (5 if n % 3 else 0) for n, s in enumerate(solution)]
            pose = _moved(pose, step)
            if max(_travel(*step[:3]), _travel(*step[3:])) < self.level.settled:
                break
        return fit._replace(pose=pose)


def _sketch(wide: Bytes) -> NDArray[np.int16]:
    """How each patch stands out from those around it, at a standard contrast."""
    small = np.ascontiguousarray(wide[::4, ::4])
    around = cv2.boxFilter(
        small, cv2.CV_32S, (3, 3), normalize=False, borderType=cv2.BORDER_REPLICATE
    )
    relief = 9 * small.astype(np.int32) - around.astype(np.int32)
    gain = (32 << 12) // (int(np.abs(relief).sum()) // relief.size + 1)
    return (relief * gain >> 12).clip(-48, 48).astype(np.int16)


def _errors(greys: Ints, seen: Bytes, shown: Ints) -> Ints:
    """Greys less what is seen, once both have the same mean and contrast where `shown` is 1."""
    both = np.array([greys, seen])
    both -= (both @ shown // max(shown @ shown, 1))[:, None]
    known, found = (np.abs(both) @ shown).tolist()
    return np.asarray(both[0] - (both[1] * min((known << 8) // (found + 1), 8 << 8) >> 8))


def _solve(rows: list[list[int]]) -> list[int]:
    """4096 times the solution of six symmetric equations, by damped Gaussian elimination."""
    for i, row in enumerate(rows):
        row[i] += (row[i] >> 8) + _DAMPING[i]
    for i, pivot in enumerate(rows):
        for j in range(i + 1, 6):
            factor, row = (pivot[j] << 20) // pivot[i], rows[j]
            for k in range(j, 7):
                row[k] -= factor * pivot[k] >> 20
    solution = [0] * 6
    for i in reversed(range(6)):
        rest = rows[i][6] * PIXEL
        for k in range(i + 1, 6):
            rest -= rows[i][k] * solution[k]
        solution[i] = rest // rows[i][i]
    return solution


def _moved(pose: Pose, step: list[int]) -> Pose:
    return tuple(
        min(max(term + change, still - span), still + span)
        for term, change, still, span in zip(pose, step, STILL, _SPANS, strict=True)
    )


def _travel(shift: int, across: int, down: int) -> int:
    return abs(shift) + COLUMNS // 2 * abs(across) + ROWS // 2 * abs(down)
