"""Group changed cells into blobs, and sum up the zone: the reference for `tinyrads_objects.c`.

A blob is a trick of the light, a bystander whose feet are off the track, or an object.
"""

import cv2
import numpy as np

from tinyrads.vision.compare import BRIDGE, Look, texture
from tinyrads.vision.grid import COLUMNS, ROWS, Bytes, Ints, Mask
from tinyrads.vision.view import NO_BOX, OBJECTS, OUTSIDE, TILES, Box, Sight, View

# A cell's mass is the square of its change.
NOTABLE = 20**2  # a blob of less mass is not examined: it counts where it lies
BYSTANDER = 40**2  # the least mass that is reported beside the track
FAINT = 22**2  # the most mass that a soft shadow gives a cell
BROAD = 160  # cells: a larger blob is no bystander
OVERLAP = 12  # the most rows of the zone that a bystander hides
LEAST_CORE = 12  # cells inside a blob: fewer say nothing of its texture
TEXTURED = 1000  # the least detail whose loss tells an object from a shadow

_CROSS = np.array([[1], [-1], [COLUMNS], [-COLUMNS]], np.int32)


def survey(view: View, look: Look, change: Ints) -> Sight:
    """Each tile gets the root of the mass that counts in it."""
    joined = change > 0
    cells = np.flatnonzero(joined).astype(np.int32)
    labels = cv2.connectedComponents(joined.view(np.uint8), connectivity=8)[1].take(cells)
    tiles, masses = view.tiles.take(cells), change.take(cells) ** 2
    objects, bystanders = [], []
    for label in np.flatnonzero(np.bincount(labels, masses) >= NOTABLE):
        members = np.flatnonzero(labels == label)
        blob = _Blob(cells[members], tiles[members], masses[members])
        if blob.is_light(look, joined):
            masses[members] *= blob.masses > FAINT
        mass = int(masses[members].sum())
        ranked = -mass, int(blob.cells[0]), blob.box
        if not blob.is_on_track(look):
            tiles[members] = OUTSIDE
            if mass >= BYSTANDER and (len(blob.within) or blob.height >= blob.width + 4):
                bystanders.append(ranked)
        elif mass >= NOTABLE:
            objects.append(ranked)
            if len(members) <= BROAD and not blob.is_streak():  # a body counts at its feet
                foot = blob.within[-1]
                tiles[members[:foot][blob.tiles[:foot] >= TILES]] = blob.tiles[foot]
    sums = np.bincount(tiles, masses, TILES)[:TILES]
    return Sight(
        tiles=np.minimum(np.sqrt(sums), 255).astype(np.uint8).tobytes(),
        beside=min(len(bystanders), 255),
        pose=look.pose,
        objects=tuple(box for *_, box in sorted(objects)[:OBJECTS]),
        bystander=min(bystanders)[-1] if bystanders else NO_BOX,
    )


class _Blob:
    """Cells that touch, in reading order."""

    def __init__(self, cells: Ints, tiles: Bytes, masses: Ints) -> None:
        self.cells, self.tiles, self.masses = cells, tiles, masses
        self.within = np.flatnonzero(tiles < TILES)
        self.y, self.x = np.divmod(cells, COLUMNS)
        left, right = int(self.x.min()), int(self.x.max()) + 1
        self.box = Box(left, int(self.y[0]), right, int(self.y[-1]) + 1)
        self.width, self.height = right - left, self.box.bottom - self.box.top

    def is_light(self, look: Look, joined: Mask) -> bool:
        """Whether it is faint, and leaves the texture under it or else lies flat."""
        area = len(self.cells)
        if 6 * np.count_nonzero(self.masses > FAINT) > area:
            return False
        changed = self.cells[self.masses > BRIDGE]
        core = changed[joined.take(changed + _CROSS).all(0)]
        if len(core) >= LEAST_CORE and 4 * len(core) >= area:
            expected, seen, kept = texture(look.seen, look.expected, core)
            if kept > 0 and 2 * kept**2 > expected * seen:
                return True
            if expected >= TEXTURED and 3 * kept < expected:
                return False
        return area > BROAD or self.is_streak()

    def is_streak(self) -> bool:
        """Whether it is long, thin and not upright, by its second moments."""
        area, x, y = len(self.cells), self.x, self.y
        across, down = int(x.sum()), int(y.sum())
        xx, yy = area * int(x @ x) - across**2, area * int(y @ y) - down**2
        xy = area * int(x @ y) - across * down
        long, thin = xx + yy >= 6 * area**2, (xx + yy) ** 2 > 9 * (xx * yy - xy**2)
        return long and thin and (xx > yy or 5 * abs(xy) > yy)

    def is_on_track(self, look: Look) -> bool:
        """Whether it may meet the ground in the zone. In doubt it does."""
        if not len(self.within):
            return False
        first, last = int(self.y[self.within[0]]), int(self.y[self.within[-1]])
        beyond = self.box.bottom - 1 - last
        if beyond < 2 or last - first >= OVERLAP or not self._is_a_figure():
            return True
        fades, solid = self._fades(look), self.y[self.masses > FAINT]
        if 4 * len(solid) >= len(self.cells) and solid[-1] + 2 * fades <= last:
            return True  # only its shadow leaves the zone
        # A body whose end cannot be seen goes on, to at least twice its width.
        unseen = max(2 * self.width - self.height, 0) if fades else 0
        return 3 * (beyond + unseen) < self.height + unseen + 3

    def _is_a_figure(self) -> bool:
        """Whether it may be one person: not large, nor squat, nor bent as with a long shadow."""
        area, width, height = len(self.cells), self.width, self.height
        return area <= BROAD and 2 * width <= 3 * height and 5 * area >= 2 * width * height

    def _fades(self, look: Look) -> bool:
        """Whether it leaves the frame, or ends on ground of its own tone."""
        peak, end = self.cells[self.masses.argmax()], self.cells[-1]
        if self.box.bottom == ROWS or not look.inside.flat[end]:
            return True
        tone, ground = look.seen.flat[peak], look.expected.flat
        return bool(3 * abs(ground[end] - tone) < abs(ground[peak] - tone))
