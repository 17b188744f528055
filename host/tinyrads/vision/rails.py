"""Find the track bed in a picture of the empty scene.

Canny's edges and a Hough transform give line segments. Those that run along the picture fix a
family of curves, which may bend and converge. Straightened by that family, rails are thin lines
that come in like pairs, and the bed ends where the ground changes. The bed's edges meet the
segments that run across, and it stops at one beyond which the rails do not go on. All this is
tried with the picture lying and standing, and the rails that more edges run with win.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tinyrads.vision.grid import Bytes, Mask, quantile
from tinyrads_codegen.network import Floats

Reals = NDArray[np.float64]

RAIL_WIDTH = 11  # pixels, at most
LEAST_GAUGE, WIDEST_GAUGE = 8, 120  # pixels between two rails
MOST_RAILS = 10  # more lines than this are sleepers or a fence
UNLIKE = 0.25  # the share by which other ground differs in tone
LEAST_RIDGE = 2.5  # grey levels by which a rail stands out, along half of its length
STEEPEST = 1.5  # slope of a segment that still runs along
SHOULDER = 1.0  # gauges of bed beside the rails, where the ground shows no edge
WIDEST_SHOULDER = 4.0
_UNIT = 100  # pixels: keeps the terms of a family near 1
_MARGIN = 60  # curves are followed this far beyond the picture, since they may bend into it


class Bed(NamedTuple):
    support: float  # pixels of edge that run with the rails
    mask: Mask


@dataclass(frozen=True)
class Family:
    """Curves y = t + (a + b t) s + (c + d t) s^2, where s is x less `middle`, all in _UNITs."""

    middle: float
    terms: Reals

    def spread(self, x: Reals) -> Reals:
        """How far apart the curves are, where they are 1 apart in the middle."""
        s = (x - self.middle) / _UNIT
        return np.asarray(1 + self.terms[1] * s + self.terms[3] * s**2)

    def y(self, x: Reals, t: Reals | float) -> Reals:
        s = (x - self.middle) / _UNIT
        return np.asarray(t * self.spread(x) + _UNIT * (self.terms[0] * s + self.terms[2] * s**2))

    def t(self, x: Reals, y: Reals) -> Reals:
        return (y - self.y(x, 0)) / np.maximum(self.spread(x), 0.05)

    def straighten(self, picture: Floats) -> Floats:
        """A row for each t from -_MARGIN on; NaN beyond the picture and where curves crowd."""
        height, width = picture.shape
        x, t = np.arange(width, dtype=float), np.arange(-_MARGIN, height + _MARGIN, dtype=float)
        y = np.where(self.spread(x) > 0.4, self.y(x, t[:, None]), -9).astype(np.float32)
        columns = np.broadcast_to(x, y.shape).astype(np.float32)
        straight = cv2.remap(picture, columns, y, cv2.INTER_LINEAR, borderValue=(np.nan,))
        return np.asarray(straight, np.float32)


def find_bed(picture: Bytes) -> Mask | None:
    """The pixels of the track bed, or None if no rails are found."""
    beds = []
    if lying := _bed(picture):
        beds.append(lying)
    if standing := _bed(np.ascontiguousarray(picture.T)):
        beds.append(Bed(standing.support, standing.mask.T))
    return max(beds, key=lambda bed: bed.support).mask if beds else None


def _bed(picture: Bytes) -> Bed | None:
    """The bed of a track that runs from side to side."""
    segments = _segments(picture)
    run, rise = np.abs(segments[:, 2:] - segments[:, :2]).T
    along = rise < STEEPEST * run
    if np.count_nonzero(along) < 2:
        return None
    grey = picture.astype(np.float32)
    ridges = _ridges(picture)
    family, support = _fit(segments[along])
    family = _sharpen(family, ridges)
    greys, lines = family.straighten(grey), family.straighten(ridges)
    tone = _profile(greys)
    grain = float(np.median(np.abs(ridges)))  # rough ground has lines of its own, by chance
    rails, gauge = _rails(tone, _profile(lines), LEAST_RIDGE + grain)
    if not 0 < len(rails) <= MOST_RAILS:
        return None
    edges = [_edge(tone, rails, gauge, way) - _MARGIN for way in (-1, 1)]
    y, x = np.indices(picture.shape, float)
    t = family.t(x, y)
    mask = (edges[0] <= t) & (t <= edges[1]) & (family.spread(x) > 0.1)
    ground, shown = greys[rails[0] : rails[-1]], np.abs(lines[rails])
    rows = [family.y(x[0], edge).clip(0, len(y) - 1).astype(int) for edge in edges]
    open_ends = {-1, 1}
    for x1, y1, x2, y2 in sorted(segments[rise > run], key=lambda s: -abs(s[3] - s[1])):
        past = x - x1 - (y - y1) * (x2 - x1) / (y2 - y1)  # how far right of the segment's line
        meetings = [int(np.abs(past[row, np.arange(len(row))]).argmin()) for row in rows]
        sides = {-1: slice(min(meetings)), 1: slice(max(meetings), None)}
        for way in sorted(open_ends):
            if _ends(ground, shown, sides[-way], sides[way]):
                mask &= way * past < 0
                open_ends.remove(way)
    return Bed(support, mask)


def _segments(picture: Bytes) -> Reals:
    """Rows of x1, y1, x2, y2."""
    smooth = cv2.GaussianBlur(picture, (0, 0), 1)
    strong = max(float(np.quantile(np.abs(cv2.Sobel(smooth, cv2.CV_32F, 0, 1)), 0.9)), 12)
    edges = cv2.Canny(smooth, strong / 2, strong, L2gradient=True)
    found = cv2.HoughLinesP(edges, 1, np.pi / 360, 25, minLineLength=30, maxLineGap=3)
    return np.empty((0, 4)) if found is None else found.reshape(-1, 4).astype(float)


def _ridges(picture: Bytes) -> Floats:
    """By how much each pixel stands out from those above and below. A step gives nothing."""
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(picture, ((RAIL_WIDTH, RAIL_WIDTH), (0, 0)), mode="edge"), 2 * RAIL_WIDTH + 1, 0
    )
    return picture.astype(np.float32) - np.partition(around, RAIL_WIDTH)[..., RAIL_WIDTH]


def _fit(segments: Reals) -> tuple[Family, float]:
    """The family whose slopes agree with most segments, and the length of those that agree."""
    starts, ends = segments[:, :2].T, segments[:, 2:].T
    (x, y), (run, rise) = (starts + ends) / 2, ends - starts
    lengths, slopes = np.hypot(run, rise), rise / run
    family = Family(float(np.average(x, weights=lengths)), np.zeros(4))
    s, weights = (x - family.middle) / _UNIT, lengths
    for leeway in np.geomspace(0.5, 0.03, 20):  # reweighted least squares
        t = family.t(x, y) / _UNIT
        basis = np.column_stack([np.ones_like(s), t, 2 * s, 2 * s * t])
        restraint = np.diag([0, 1e-3, 1e-2, 1e-2]) * weights.sum()
        normal = basis.T @ (weights[:, None] * basis) + restraint
        family = Family(family.middle, np.linalg.solve(normal, basis.T @ (weights * slopes)))
        weights = lengths / (1 + ((basis @ family.terms - slopes) / leeway) ** 2)
    return family, float(weights.sum())


def _sharpen(family: Family, ridges: Floats) -> Family:
    """Nudge the family until thin lines lie straight in it."""
    capped = ridges.clip(-12, 12)  # or a bright kerb would outvote the rails

    def sharpness(candidate: Family) -> float:
        return float(np.square(np.nansum(candidate.straighten(capped), axis=1)).sum())

    best = sharpness(family)
    tilt = -ridges.shape[0] / 2 / _UNIT  # so that b and d leave the middle curve in place
    moves = np.array([[1, 0, 0, 0], [tilt, 1, 0, 0], [0, 0, 1, 0], [0, 0, tilt, 1]])
    for size in np.geomspace(0.03, 0.003, 10):
        for move in (*moves, *-moves):
            candidate = Family(family.middle, family.terms + size * move)
            if (value := sharpness(candidate)) > best:
                family, best = candidate, value
    return family


def _profile(straight: Floats) -> Floats:
    """The median along each curve; NaN for one that barely enters the picture."""
    enough = np.isfinite(straight).sum(1) >= straight.shape[1] // 3
    return np.where(enough, quantile(straight.T, 0.5), np.float32(np.nan))


def _rails(tone: Floats, ridge: Floats, least: float) -> tuple[list[int], int]:
    """The rows of the thin lines that have a like neighbour, and the usual gap within a pair."""
    size = np.nan_to_num(np.abs(ridge))
    highest = cv2.dilate(size, np.ones(2 * LEAST_GAUGE - 1, np.uint8)).ravel()
    ground = tone - ridge
    lines = np.flatnonzero((size == highest) & (size >= least)).tolist()
    pairs = [
        (a, b)
        for a, b in combinations(lines, 2)
        if LEAST_GAUGE <= b - a <= WIDEST_GAUGE
        and 0.4 < size[a] / size[b] < 2.5
        and all(size[c] < min(size[a], size[b]) / 2 for c in lines if a + 1 < c < b - 1)
        and np.abs(ground[a:b] - ground[a]).max() < UNLIKE * ground[a]
    ]
    if not pairs:
        return [], 0
    clearest = max(min(size[a], size[b]) for a, b in pairs)
    pairs = [(a, b) for a, b in pairs if min(size[a], size[b]) > clearest / 4]
    return sorted({row for pair in pairs for row in pair}), min(b - a for a, b in pairs)


def _edge(tone: Floats, rails: list[int], gauge: int, way: int) -> int:
    """The row at which the ground stops looking like that between the rails."""
    bed = np.nanmedian(tone[rails[0] : rails[-1]])
    rail = rails[0] if way < 0 else rails[-1]
    rows = rail + way * np.arange(RAIL_WIDTH // 2 + 1, round(WIDEST_SHOULDER * gauge))
    unlike = np.nan_to_num(np.abs(tone.take(rows, mode="clip") - bed))
    if not (unlike > UNLIKE * bed).any():
        return rail + way * round(SHOULDER * gauge)
    # Where the ground changes by degrees, the bed goes on until the change is nearly complete.
    fringe = unlike[: (unlike > UNLIKE * bed).argmax() + 2 * RAIL_WIDTH]
    return int(rows[(fringe > 0.8 * fringe.max()).argmax()])


def _ends(ground: Floats, rails: Floats, before: slice, beyond: slice) -> bool:
    """Whether, from some columns to others, the rails vanish and the ground changes too."""
    parts = [plane[:, columns] for plane in (ground, rails) for columns in (before, beyond)]
    if min(np.isfinite(part).any(0).sum() for part in parts) < 16:
        return False
    tone, other_tone, ridge, other_ridge = (float(np.nanmedian(part)) for part in parts)
    return abs(other_tone - tone) > UNLIKE * tone and other_ridge < ridge / 4
