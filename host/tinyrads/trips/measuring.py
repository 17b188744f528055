"""Reads trips, and keeps of each only its features, habits and simplified path."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tinyrads.files import PathLike, existing
from tinyrads.trips.features import FEATURES, features
from tinyrads.trips.habits import habits
from tinyrads.trips.motion import Motion, jumps
from tinyrads.trips.reading import Trip, find_trips
from tinyrads.trips.routes import Legs, simplify
from tinyrads.trips.tracks import read_steps
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

FEWEST_SECONDS = 30


class Measures(NamedTuple):
    name: str
    features: Floats
    habits: Floats
    legs: Legs
    parked: bool


def measure(trip: Trip) -> Measures:
    path = trip.path
    steps = read_steps(path)
    if len(steps) < FEWEST_SECONDS:
        raise TinyradsError(
            f"{path} lasts {len(steps)} s, too short to judge. Give {FEWEST_SECONDS} s or more."
        )
    if 2 * np.count_nonzero(wrong := jumps(steps)) > len(steps):
        raise TinyradsError(
            f"{path} moves as no car can in most of its seconds. Check its units and times."
        )
    motion = Motion(steps, wrong)
    coarse, fine = (np.array(row(motion), np.float32) for row in (features, habits))
    return Measures(trip.name, coarse, fine, simplify(motion.way), not motion.moving.any())


def measure_all(trips: Iterable[Trip]) -> list[Measures | str]:
    """One bad file among thousands stops nothing: in its place stands what is wrong with it."""
    results: list[Measures | str] = []
    for trip in trips:
        try:
            results.append(measure(trip))
        except TinyradsError as error:
            results.append(str(error))
    return results


def feature_table(data: PathLike) -> dict[str, Any]:
    """The columns that a driver's autoencoder reads, after `id`. A faulty trip has NaN."""
    trips = find_trips(existing(data))
    rows = np.full((len(trips), len(FEATURES)), np.nan, np.float32)
    for row, trip in zip(rows, trips, strict=True):
        if isinstance(found := measure_all([trip])[0], Measures):
            row[:] = found.features
    return {"id": [trip.id for trip in trips], **dict(zip(FEATURES, rows.T, strict=True))}
