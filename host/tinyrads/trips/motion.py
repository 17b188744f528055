"""From the steps of a trip to speeds and turns, with the receiver's jumps mended."""

from collections.abc import Sequence
from math import nan

import numpy as np
from numpy.typing import NDArray

from tinyrads.tables.sheet import Doubles
from tinyrads.trips.tracks import Steps

FASTEST = 70.0  # m/s
HARDEST = 12.0  # m/s^2, more than tyres can give
WALKING = 1.5  # m/s: below it, a heading is the receiver's noise
_LEAST_MOVING = 20  # s: less is a parked receiver's twitching, or too little to take figures from


def jumps(steps: Steps) -> NDArray[np.bool_]:
    """The steps that no car can have made."""
    wrong, jolt = np.abs(steps) > FASTEST, np.abs(steps[1:] - steps[:-1]) > HARDEST
    wrong[1:] |= jolt
    wrong[:-1] |= jolt
    return wrong


class Motion:
    """`steps` and `speed` have a value for each second, the rest for each pair of seconds."""

    def __init__(self, steps: Steps) -> None:
        wrong = jumps(steps)
        self.jumps = np.count_nonzero(wrong)
        if self.jumps:
            steps = np.interp(np.arange(len(steps)), np.flatnonzero(~wrong), steps[~wrong])
        self.steps, self.way, self.speed = steps, steps.cumsum(), np.abs(steps)
        before, after = self.speed[:-1], self.speed[1:]
        self.length = float(self.speed.sum())  # m
        self.pace = (before + after) / 2  # m/s
        self.moving = np.minimum(before, after) > WALKING
        self.moving &= np.count_nonzero(self.moving) >= _LEAST_MOVING
        self.acceleration = after - before  # m/s^2
        self.turn = np.angle(steps[1:] * steps[:-1].conj()) * self.moving  # rad/s, to the left
        self.sideways = self.turn * self.pace  # m/s^2


def percentiles(values: Doubles, ranks: Sequence[int], empty: float = nan) -> list[float]:
    """The nearest values. A trip takes dozens of these, and NumPy's own costs ten times more."""
    if not len(values):
        return [empty] * len(ranks)
    ordered, last = values.copy(), len(values) - 1
    ordered.sort()
    return [ordered.item((rank * last + 50) // 100) for rank in ranks]


def mean(values: Doubles | NDArray[np.bool_], empty: float = nan) -> float:
    return float(values.sum()) / len(values) if len(values) else empty
