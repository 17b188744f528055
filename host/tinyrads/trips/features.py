"""The twelve published groups of features: what a driver's autoencoder reads."""

import numpy as np
from numpy.typing import NDArray

from tinyrads.trips.motion import Motion, mean, percentiles

RANKS = (5, 10, 50, 75, 85, 95)
STOPPED = 1.0  # m/s
_STAY, _STAY_SECONDS = 10.0, 10  # a stop by distance: within so many metres after so long


def _spread(name: str) -> tuple[str, ...]:
    return (f"mean {name}", *(f"{name} p{rank}" for rank in RANKS))


FEATURES = (
    "length",
    *_spread("speed"),
    "stops by distance",
    "stops by speed",
    "stops per km",
    *_spread("acceleration"),
    *_spread("heading change"),
    *_spread("turning aggression"),
)


def features(motion: Motion) -> list[float]:
    """In metres, seconds and radians, and all finite. Waiting dilutes no turn or acceleration."""
    moving = motion.moving
    stays = _spells(np.abs(motion.way[_STAY_SECONDS:] - motion.way[:-_STAY_SECONDS]) < _STAY)
    stops = _spells(motion.speed < STOPPED)
    row = [motion.length, mean(motion.speed), *percentiles(motion.speed, RANKS)]
    row += [stays, stops, stops / max(motion.length / 1000, 1)]
    for values in (
        motion.acceleration[moving],
        np.abs(motion.turn[moving]),
        np.abs(motion.sideways[moving]),
    ):
        row += [mean(np.abs(values), 0), *percentiles(values, RANKS, 0)]
    return row


def _spells(still: NDArray[np.bool_]) -> int:
    return int(still[0]) + int(np.count_nonzero(still[1:] > still[:-1]))
