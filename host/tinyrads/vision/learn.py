"""Learn a view from frames, and keep it up to date.

`learn_reference` and `adapt` are the reference for `tinyrads_reference.c`. A host has room for many
frames at once, and uses `settle`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np

from tinyrads.vision.compare import BRIDGE, INNER, Blind, changes, glance, look
from tinyrads.vision.grid import AROUND, CELL, Bytes, patches, quantile
from tinyrads.vision.view import View

LEARNING_LIMIT = 16  # grey levels of a frame's difference that enter the running mean
DRIFT_SHARE = 8  # adaptation moves a cell by at most its grey level divided by this


def first_view(pixels: Bytes, tiles: Bytes) -> View:
    return View.plain(np.ascontiguousarray(patches(pixels)[::CELL, ::CELL]), tiles)


def learn_reference(view: View, pixels: Bytes, n: int) -> View | None:
    """The view after frame number `n` of its scene, or None if that frame has a fault."""
    try:
        if n == 0:
            glance(patches(pixels))
            return first_view(pixels, view.tiles)
        frame = look(view, pixels)
    except Blind:
        return None
    surprise, count = frame.surprise * (frame.inside & INNER), min(n, 255) + 1
    step = (surprise.clip(-LEARNING_LIMIT, LEARNING_LIMIT) + count // 2) // count
    slack = np.maximum(view.slack, np.minimum(np.abs(surprise), sum(view.relief)))
    reference = (view.reference + step).clip(0, 255)
    return replace(view, reference=reference.astype(np.uint8), slack=slack.astype(np.uint8))


def adapt(view: View, pixels: Bytes) -> View:
    """The view a quarter of a grey level closer to a frame that was judged normal.

    It cannot absorb an object. Cells at and next to a change stand still, and whatever creeps in
    more slowly meets the limit on drift.
    """
    try:
        frame = look(view, pixels)
    except Blind:
        return view
    near = cv2.dilate((changes(view, frame) > BRIDGE).view(np.uint8), AROUND)
    step = np.sign(frame.seen - frame.expected) * (frame.inside & INNER & (near == 0))
    limit = 4 * (view.reference.astype(np.int32) // DRIFT_SHARE)
    step *= np.abs(view.drift + step) <= limit
    return replace(view, drift=(view.drift + step).astype(np.int8))


def settle(view: View, frames: Sequence[Bytes]) -> View:
    """The view with the median of some frames as its reference: what passes leaves no trace."""
    for _ in range(2):
        layers = [view.reference.astype(np.float32)]
        for pixels in frames:
            with suppress(Blind):
                frame = look(view, pixels)
                layers.append(np.where(frame.inside, view.greys + frame.surprise, np.nan))
        stack = np.array(layers, np.float32)
        median = quantile(stack, 0.5)
        view = View.plain(median.clip(0, 255).astype(np.uint8), view.tiles)
    # Only an edge can waver. Darkening that no edge explains is a shadow: the network's job.
    errors, relief = stack - median, sum(view.relief)
    waver = 1.25 * cv2.dilate(quantile(np.abs(errors) * (errors >= -relief), 0.9), AROUND)
    return replace(view, slack=np.minimum(waver, relief).astype(np.uint8))
