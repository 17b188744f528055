"""Reads trips, and keeps of each only its features, habits and simplified path."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tinyrads.files import PathLike, existing
from tinyrads.trips.features import FEATURES, features
from tinyrads.trips.habits import habits
from tinyrads.trips.motion import Motion, jumps
from tinyrads.trips.reading import Trip, find_trips
from tinyrads.trips.routes import Legs, simplify
from tinyrads.trips.tracks import Steps, read_steps
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

FEWEST_SECONDS = 30
_BATCH = 20  # trips that take each stage together, which keeps its code in the processor's cache


class Measures(NamedTuple):
    name: str
    features: Floats
    habits: Floats
    legs: Legs
    parked: bool


def measure(trip: Trip) -> Measures:
    return _measures([trip], [_checked_steps(trip.path)])[0]


def measure_all(trips: Sequence[Trip]) -> Iterator[Measures | str]:
    """One bad file among thousands stops nothing: in its place stands what is wrong with it."""
    for first in range(0, len(trips), _BATCH):
        batch, steps, faults = trips[first : first + _BATCH], [], {}
        for trip in batch:
            try:
                steps.append(_checked_steps(trip.path))
            except TinyradsError as error:
                faults[trip] = str(error)
        measured = iter(_measures([trip for trip in batch if trip not in faults], steps))
        yield from (faults.get(trip) or next(measured) for trip in batch)


def feature_table(data: PathLike) -> dict[str, Any]:
    """The columns that a driver's autoencoder reads, after `id`. A faulty trip has NaN."""
    trips = find_trips(existing(data))
    rows = np.full((len(trips), len(FEATURES)), np.nan, np.float32)
    for row, found in zip(rows, measure_all(trips), strict=True):
        if isinstance(found, Measures):
            row[:] = found.features
    return {"id": [trip.id for trip in trips], **dict(zip(FEATURES, rows.T, strict=True))}


def _checked_steps(path: Path) -> Steps:
    steps = read_steps(path)
    if len(steps) < FEWEST_SECONDS:
        raise TinyradsError(
            f"{path} lasts {len(steps)} s, too short to judge. Give {FEWEST_SECONDS} s or more."
        )
    if 2 * np.count_nonzero(jumps(steps)) > len(steps):
        raise TinyradsError(
            f"{path} moves as no car can in most of its seconds. Check its units and times."
        )
    return steps


def _measures(trips: Sequence[Trip], steps: Sequence[Steps]) -> list[Measures]:
    motions = [Motion(each) for each in steps]
    coarse, fine = (np.array(list(map(row, motions)), np.float32) for row in (features, habits))
    return [
        Measures(trip.name, coarse[n], fine[n], simplify(motion.way), not motion.moving.any())
        for n, (trip, motion) in enumerate(zip(trips, motions, strict=True))
    ]
