"""Finer features, which tell one driver, car and receiver from another.

Most are taken within a band of speed, so that they say how a road was driven and not which kind
of road it was. One that a trip gives no occasion for is NaN.
"""

from math import log1p, nan

import numpy as np

from tinyrads.tables.sheet import Doubles
from tinyrads.trips.features import STOPPED
from tinyrads.trips.motion import Motion, mean, percentiles

_BANDS = np.array([1.0, 4, 8, 13, 20])  # m/s, where each starts
_RANKS = ((3, 20, 80, 97), (50, 85, 98), (25, 50, 90), (50, 90))  # of each signal in a band
_SPEEDS = np.array([0.01, 0.12, 0.25, 0.5, 1, 2, 4, 8, 12, 16, 20, 25, 30])  # m/s
_JERKS = 0.05 * 2.0 ** np.arange(7) + 1e-6  # m/s^3, just off the values that rounding produces
_SMOOTH = np.array([0.25, 0.5, 0.25])
_RUN_UP = 8  # seconds after a start, or before a stop
_CORNER = 0.15  # rad/s


def habits(motion: Motion) -> list[float]:
    return _outline(motion) + _handling(motion) + _corners(motion) + _halts(motion)


def _outline(motion: Motion) -> list[float]:
    """The errand: how long, how direct, how fast, and how it starts and ends."""
    speed, ends = motion.speed, (np.s_[:5], np.s_[:30], np.s_[-5:], np.s_[-30:], np.s_[-90:])
    return [
        log1p(len(speed)),
        log1p(motion.length),
        abs(motion.way[-1]) / (motion.length + 1),
        motion.jumps / len(speed),
        *(mean(speed[end]) for end in ends),
        *percentiles(motion.pace[motion.moving], (10, 25, 50, 75, 90, 100)),
        *_shares(speed, _SPEEDS),
    ]


def _handling(motion: Motion) -> list[float]:
    """Pedals and wheel: how hard, how abruptly, and for how long at a time."""
    along, across, moving = motion.acceleration, motion.sideways, motion.moving
    jerk, swerve = _change(along), _change(across)
    signals = np.abs([along, across, jerk, swerve])
    row = percentiles(along[moving], (1, 10, 25, 75, 90, 99)) + _shares(signals[2][moving], _JERKS)
    signals[0] = np.convolve(along, _SMOOTH, "same")
    bands = _BANDS.searchsorted(motion.pace)
    for band in range(1, len(_BANDS) + 1):
        ordered = signals.compress(bands == band, axis=1)
        ordered.sort()
        last = ordered.shape[1] - 1
        row += [
            ordered.item(signal, (rank * last + 50) // 100) if last >= 0 else nan
            for signal, ranks in enumerate(_RANKS)
            for rank in ranks
        ]
    row += _echoes(along * moving, 2, (1, 2, 3, 5, 8)) + _echoes(jerk * moving, 0.5, (1, 2, 3, 4))
    return row + _echoes(across, 2, (1, 2, 3, 5)) + _echoes(swerve * moving, 0.5, (1, 2, 3))


def _corners(motion: Motion) -> list[float]:
    turn = np.abs(motion.turn)
    corner = turn > _CORNER
    return [
        mean(corner),
        *percentiles(motion.pace[corner], (25, 50, 90)),
        *percentiles(motion.acceleration[corner], (15, 50, 85)),
        *percentiles(turn[motion.moving], (25, 50, 75, 95)),
    ]


def _halts(motion: Motion) -> list[float]:
    """Pulling away, pulling up, and the wander of the receiver in between."""
    speed = motion.speed
    still = speed < STOPPED
    starts = np.flatnonzero((still[:-1] > still[1:])[: 1 - _RUN_UP] & (speed[_RUN_UP:] > 4))
    stops = np.flatnonzero((still[:-1] < still[1:])[_RUN_UP:] & (speed[: -1 - _RUN_UP] > 4))
    wander = speed[still]
    return [
        len(starts) / (motion.length + 100),
        np.count_nonzero(still[:-1] > still[1:]) / len(speed),
        *(mean(speed[starts + after]) for after in (1, 2, 4, _RUN_UP)),
        *(mean(speed[stops + _RUN_UP - before]) for before in (0, 1, 3, 7)),
        mean(wander),
        mean(wander < _SPEEDS[0]),
        *percentiles(wander, (50, 75, 90)),
        *_echoes(motion.acceleration * (motion.pace < STOPPED), 0.3, (1, 2)),
    ]


def _change(values: Doubles) -> Doubles:
    change = np.zeros_like(values)
    np.subtract(values[1:], values[:-1], out=change[1:])
    return change


def _shares(values: Doubles, edges: Doubles) -> list[float]:
    counts = np.bincount(edges.searchsorted(values), minlength=len(edges) + 1)
    return [count / (len(values) or nan) for count in counts.tolist()]


def _echoes(signal: Doubles, most: float, lags: tuple[int, ...]) -> list[float]:
    """Autocorrelations, clipped first so that no single jolt decides them."""
    signal = np.minimum(np.maximum(signal, -most), most)
    power = float(signal.dot(signal))
    return [signal[lag:].dot(signal[:-lag]) / power if power > 1e-9 else nan for lag in lags]
