"""Finds where trips took the same road, whatever their rotation, mirroring or direction.

Ramer-Douglas-Peucker leaves the corners of a path. The road on both sides of a corner, laid along
its chord and with its bulge upward, is a point in a k-d tree. Two trips that took that road give
nearly the same point, so the tree finds them and no pairs of trips are compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from tinyrads.tables.sheet import Doubles
from tinyrads.trips.tracks import Steps

Indices = NDArray[np.intp]
Legs = NDArray[np.float16]  # legs x (east, north), metres: good to 1 part in 2,000

TOLERANCE = 8.0  # m that a simplified path may stray
REACH = 400.0  # m of road on each side of a corner
SHORTEST = 1000.0  # m of a segment: a single corner has its like in many towns
_POINTS = 9  # taken along that road
_FIT = 4.0  # m, root mean square, between roads that count as the same
_BEND = 16.0  # m, root mean square, off a straight line: straight roads are all alike
_NEAREST = 12  # matches of one corner, so that a daily route costs no more than a rare one
_BRIDGE = 2000.0  # m between matching corners of one segment
_SAME_ROUTE = 0.7  # of the longer trip


def simplify(way: Steps) -> Legs:
    """The legs of a path that starts from zero and goes through `way`."""
    points = np.concatenate([[0], way]).astype(np.complex64).view(np.float32).reshape(-1, 2)
    corners = np.asarray(cv2.approxPolyDP(points, TOLERANCE, closed=False))[:, 0]
    legs = corners[1:] - corners[:-1]
    return legs.clip(-6e4, 6e4).astype(np.float16)


class Bends(NamedTuple):
    trip: Indices
    at: Doubles  # m from the start of the trip
    roads: Steps  # bends x _POINTS


@dataclass(frozen=True)
class Paths:
    """Simplified trips, back to back."""

    legs: Legs
    counts: NDArray[np.int32]  # of legs in each trip

    @classmethod
    def of(cls, trips: Sequence[Legs]) -> Self:
        legs = np.concatenate([np.zeros((0, 2), np.float16), *trips])
        return cls(legs, np.array([len(trip) for trip in trips], np.int32))

    def only(self, trips: Indices) -> Self:
        each = np.split(self.legs, self.counts.cumsum())
        return self.of([each[trip] for trip in trips])

    def _chain(self) -> tuple[Steps, Doubles, Doubles]:
        """As if each trip went on from the last: corners, metres to each, metres to each trip."""
        legs = self.legs.astype(np.float64).view(np.complex128)[:, 0]
        travelled = np.r_[0, np.abs(legs).cumsum()]
        return np.r_[0, legs.cumsum()], travelled, travelled[np.r_[0, self.counts.cumsum()]]

    def lengths(self) -> Doubles:
        return np.diff(self._chain()[2])

    def points(self, trip: int, metres: Doubles) -> Steps:
        corners, travelled, starts = self._chain()
        return np.asarray(np.interp(starts[trip] + metres, travelled, corners))

    def bends(self) -> Bends:
        corners, travelled, starts = self._chain()
        trip, at = np.repeat(np.arange(len(self.counts)), self.counts), travelled[1:]
        inside = (at - REACH >= starts[trip]) & (at + REACH <= starts[trip + 1])
        trip, at = trip[inside], at[inside]
        roads = np.interp(at[:, None] + np.linspace(-REACH, REACH, _POINTS), travelled, corners)
        bent = _shapes(roads)[:, _POINTS:].std(1) > _BEND
        return Bends(trip[bent], (at - starts[trip])[bent], roads[bent])


class Matches(NamedTuple):
    """Corners of some trips, each with the same corner in a known trip."""

    trip: Indices
    other: Indices
    backward: NDArray[np.bool_]
    at: Doubles
    other_at: Doubles


class Segments(NamedTuple):
    """Stretches of road that two trips share, in metres from the start of each."""

    trip: Indices
    other: Indices
    start: Doubles
    end: Doubles
    other_start: Doubles  # above `other_end` if the other went the opposite way
    other_end: Doubles


class Pairs(NamedTuple):
    trip: Indices
    other: Indices
    metres: Doubles
    same_route: NDArray[np.bool_]


Rows = TypeVar("Rows", Matches, Segments, Pairs)


def match(ours: Bends, theirs: Bends, selves: Indices) -> Matches:
    """`selves` is the place of each of our trips among theirs, or -1: none matches itself."""
    count = len(theirs.trip)
    tree = KDTree(_shapes(np.concatenate([theirs.roads, theirs.roads[:, ::-1]])))
    # With `eps` the search skips far branches: a third less time, for 1 match in 500.
    near = tree.query(
        _shapes(ours.roads), _NEAREST, eps=1, distance_upper_bound=_FIT * _POINTS**0.5
    )
    found = np.reshape(near[1], (-1, _NEAREST))
    bend, rank = np.nonzero(found < 2 * count)
    backward, other = np.divmod(found[bend, rank], max(count, 1))
    every = Matches(
        ours.trip[bend], theirs.trip[other], backward == 1, ours.at[bend], theirs.at[other]
    )
    return _rows(every, selves[every.trip] != every.other)


def segments(matches: Matches) -> Segments:
    """Join corners that follow one another at the same distance in both trips."""
    order = np.lexsort((matches.at, matches.backward, matches.other, matches.trip))
    trip, other, backward, at, other_at = _rows(matches, order)
    sense, onward = np.where(backward, -1, 1), np.diff(at)
    slip = np.abs(np.diff(other_at) * sense[1:] - onward)
    joined = (np.diff(trip) == 0) & (np.diff(other) == 0) & (np.diff(sense) == 0)
    joined &= (onward <= _BRIDGE) & (slip <= 4 * TOLERANCE + 0.02 * onward)
    first = np.flatnonzero(np.r_[True, ~joined][: len(at)])
    last = np.flatnonzero(np.r_[~joined, True][: len(at)])
    reach = REACH * sense[first]
    ends = at[first] - REACH, at[last] + REACH, other_at[first] - reach, other_at[last] + reach
    every = Segments(trip[first], other[first], *ends)
    return _rows(every, every.end - every.start >= SHORTEST)


def pairs(shared: Segments, paths: Paths, known: Paths) -> Pairs:
    """How much road each two trips share, if any."""
    keys, pair = np.unique(shared.trip * len(known.counts) + shared.other, return_inverse=True)
    trip, other = np.divmod(keys, len(known.counts))
    lengths = paths.lengths()[trip], known.lengths()[other]
    # On one line, with the pairs far apart, a stretch that lies in two segments counts once.
    order = np.lexsort((shared.start, pair))
    start, end = (metres[order] + 1e8 * pair[order] for metres in (shared.start, shared.end))
    covered = np.r_[-np.inf, np.maximum.accumulate(end)[:-1]]
    fresh = np.maximum(end - np.maximum(start, covered), 0)
    metres = np.bincount(pair[order], fresh, len(keys)).astype(np.float64)
    return Pairs(trip, other, metres, metres >= _SAME_ROUTE * np.maximum(*lengths))


def repeated_routes(found: Pairs, selves: Indices, count: int) -> NDArray[np.int32]:
    """For each of `count` known trips, the first on its route, or -1 if it was driven once."""
    whole = _rows(found, found.same_route & (selves[found.trip] >= 0))
    links = selves[whole.trip], whole.other
    graph = coo_array((np.ones(len(links[0])), links), shape=(count, count))
    route = connected_components(graph, directed=False)[1]
    _, first, sizes = np.unique(route, return_index=True, return_counts=True)
    return np.where(sizes > 1, first, -1)[route].astype(np.int32)


def _rows(table: Rows, chosen: NDArray[Any]) -> Rows:
    return type(table)(*(column[chosen] for column in table))


def _shapes(roads: Steps) -> Doubles:
    """Each road's x and then its y, in a form that no shift, rotation or mirroring changes."""
    chords = roads[:, -1:] - roads[:, :1]
    level = (roads - roads.mean(1, keepdims=True)) * np.exp(-1j * np.angle(chords))
    return np.hstack([level.real, np.where(level.imag[:, :1] > 0, -level.imag, level.imag)])
