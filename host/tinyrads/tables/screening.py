"""Decides which rows are trained on, and which set the threshold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinyrads.tables.recipe import scaler_for
from tinyrads_codegen.network import Floats

_LANDMARKS = 512  # distances are taken to this many rows, so that time is linear
_RUN = 4096


class Screening(NamedTuple):
    """Masks of the rows."""

    trained: NDArray[np.bool_]
    held_out: NDArray[np.bool_]  # presumably normal, and never trained on


def screen(rows: Floats, contamination: float, rng: np.random.Generator) -> Screening:
    """Hold out a random part, since a network scores its own training rows too well.

    The `contamination` most isolated rows are taken for anomalies. As many again are too doubtful
    to learn from, but count for the threshold: it would be too low without them.
    """
    count = len(rows)
    rank = np.full(count, count)  # 0 for the most isolated
    if contamination:
        rank[np.argsort(-isolation(rows, contamination, rng), kind="stable")] = np.arange(count)
    normal = np.flatnonzero(rank >= contamination * count)
    spare = min(len(normal) // 5, max(len(normal) // 10, 200))
    held_out = np.zeros(count, np.bool_)
    held_out[rng.choice(normal, max(1, spare), replace=False)] = True
    return Screening((rank >= min(2 * contamination, 0.5) * count) & ~held_out, held_out)


def isolation(rows: Floats, share: float, rng: np.random.Generator) -> Floats:
    """How far each row must reach to meet `share` of all rows: further than a clump of them."""
    scaler = scaler_for(rows)
    landmarks = _bounded(scaler(rng.choice(rows, min(len(rows), _LANDMARKS), replace=False)))
    nearest = min(max(round(share * len(landmarks)), 3), len(landmarks) - 1)
    reaches = []
    for first in range(0, len(rows), _RUN):
        run = _bounded(scaler(rows[first : first + _RUN]))
        distances = np.square(landmarks).sum(1) - 2 * run @ landmarks.T
        reaches.append(np.partition(distances, nearest)[:, nearest] + np.square(run).sum(1))
    return np.concatenate(reaches)


def _bounded(scaled: Floats) -> Floats:
    return scaled.clip(-1e6, 1e6)  # so that the square of a glitch is finite
