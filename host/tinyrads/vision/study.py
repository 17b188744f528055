"""Learn a scene from a user's frames, in memory that does not grow with their pictures."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from tinyrads.vision.compare import Blind, glance, look
from tinyrads.vision.grid import (
    COLUMNS,
    HEIGHT,
    ROWS,
    STILL,
    WIDTH,
    Bytes,
    Mask,
    Pose,
    matrix,
    patches,
    quantile,
)
from tinyrads.vision.learn import first_view, settle
from tinyrads.vision.rails import find_bed
from tinyrads.vision.reading import Shot
from tinyrads.vision.view import OUTSIDE, TILES, View
from tinyrads.vision.zone import cells_of, read_zone, tiled
from tinyrads_codegen.errors import TinyradsError

ANCHORS = 8  # frames that are tried as the one to align all others with
BACKDROP = 15  # frames behind the picture that rails are sought in
OFF_CENTRE = 12  # pixels nearer to the middle that are worth learning the scene again
PEERS = 256  # frames that each frame is compared with, to tell whether its like recurs

_NO_ZONE = np.full((ROWS, COLUMNS), OUTSIDE, np.uint8)


def draw(shots: Iterable[Shot], count: int, rng: np.random.Generator) -> dict[int, Bytes]:
    """The first frame that is not blank and a fair draw of the others, by their positions."""
    drawn: list[tuple[int, Bytes]] = []
    usable = 0
    for position, shot in enumerate(shots):
        if shot.pixels is None:
            continue
        with suppress(Blind):
            glance(patches(shot.pixels))
            if usable < count:
                drawn.append((position, shot.pixels))
            elif (slot := int(rng.integers(1, usable + 1))) < count:
                drawn[slot] = position, shot.pixels
            usable += 1
    return dict(sorted(drawn, key=lambda entry: entry[0]))


def learn_scene(frames: Sequence[Bytes], zone: Path | None, source: str) -> tuple[View, Bytes]:
    """The view, and a picture of the empty scene that lies as it does."""
    if zone:
        mask, drawn_on = read_zone(zone)
        view, backdrop = _empty_scene(_anchor(frames) if drawn_on is None else drawn_on, frames)
    else:
        view, backdrop = _empty_scene(_anchor(frames), frames)
        mask = _bed(backdrop, source)
        # A view is no larger than a frame. With the track in its middle, it holds the most.
        if (central := _most_central(view, mask, frames)) is not None:
            view, backdrop = _empty_scene(central, frames)
            mask = _bed(backdrop, source)
    return replace(view, tiles=tiled(cells_of(mask))), backdrop


def strays(tiles: Bytes, share: float, least: int) -> Mask:
    """Which samples show something that fewer than a `share` of the samples show.

    A shadow that comes back stays in. A person is elsewhere in each frame, and is left out.
    Differences of up to `least` never count.
    """
    peers = tiles[:: -(-len(tiles) // PEERS)]
    rank = min(max(3, round(share * len(peers))), len(peers) // 2)
    signed = peers.astype(np.int16)
    distances = np.array([np.sort(np.abs(signed - sample).max(1))[rank] for sample in tiles])
    return np.asarray((distances > max(least, 2 * np.median(distances))) & (tiles.max(1) > least))


def _some(frames: Sequence[Bytes], count: int) -> Sequence[Bytes]:
    return frames[:: -(-len(frames) // count)]


def _poses(view: View, frames: Sequence[Bytes]) -> list[tuple[Bytes, Pose]]:
    """The frames that show the view, each with its pose."""
    found = []
    for pixels in frames:
        with suppress(Blind):
            found.append((pixels, look(view, pixels).pose))
    return found


def _anchor(frames: Sequence[Bytes]) -> Bytes:
    """The first frame that the others fit about as well as they fit any: no tram fills it."""
    candidates = _some(frames, ANCHORS)
    fines, merits = [patches(pixels) for pixels in candidates], []
    for pixels in candidates:
        fits = map(first_view(pixels, _NO_ZONE).aligner, fines)
        merits.append(np.median([fit.say / max(fit.landmarks, 1) for fit in fits]))
    return candidates[int(np.argmax(np.array(merits) >= 0.95 * max(merits)))]


def _most_central(view: View, mask: Mask, frames: Sequence[Bytes]) -> Bytes | None:
    """The frame with the mask nearest to its middle, if that is much nearer than in the view."""
    y, x = np.argwhere(mask).mean(0)

    def distance(pose: Pose) -> float:
        return float(np.linalg.norm(matrix(pose) @ (x, y, 1) - (WIDTH / 2, HEIGHT / 2)))

    better = [f for f in _poses(view, frames) if distance(f[1]) < distance(STILL) - OFF_CENTRE]
    return min(better, key=lambda found: distance(found[1]))[0] if better else None


def _empty_scene(anchor: Bytes, frames: Sequence[Bytes]) -> tuple[View, Bytes]:
    view = settle(first_view(anchor, _NO_ZONE), frames)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    layers = [
        cv2.warpAffine(
            pixels.astype(np.float32), matrix(pose), (WIDTH, HEIGHT), None, flags, 0, (np.nan,)
        )
        for pixels, pose in _poses(view, _some(frames, BACKDROP))
    ]
    return view, quantile(np.array([anchor, *layers], np.float32), 0.5).astype(np.uint8)


def _bed(backdrop: Bytes, source: str) -> Mask:
    mask = find_bed(backdrop)
    if mask is None or np.count_nonzero(cells_of(mask)) < TILES:
        raise TinyradsError(
            f"Found no rails in {source}. Aim the camera so that a pair of rails crosses the "
            "picture, or give the area to watch with --zone FILE: a LabelMe polygon, or an image "
            "that is white there."
        )
    return mask
