"""Simplifying paths, and matching them."""

import numpy as np
import pytest

from tinyrads.trips import routes
from trips_helpers import drive, road


def paths_of(*ways):
    return routes.Paths.of([routes.simplify(way[1:]) for way in ways])


def shared(paths):
    bends = paths.bends()
    return routes.segments(routes.match(bends, bends, np.arange(len(paths.counts))))


def joined(*roads):
    return np.concatenate([np.diff(points) for points in roads]).cumsum()


@pytest.mark.parametrize("seed", range(6))
def test_a_simplified_path_stays_within_the_tolerance(seed):
    rng = np.random.default_rng(seed)
    points = road(rng)
    # There and back, or part of the way back, which a distance to the chord's line would miss.
    way = drive(rng, np.r_[points, points[::-1][: (0, 100, len(points))[seed % 3]]])
    paths = paths_of(way)
    dense = paths.points(0, np.arange(0, paths.lengths()[0] + 1))
    assert len(paths.legs) < len(way) / 8
    assert np.abs(way[:, None] - dense).min(1).max() < routes.TOLERANCE + 1


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_segment_is_found_where_it_lies(seed, backward, mirrored):
    rng = np.random.default_rng(seed)
    common = road(rng, 3000)
    other = joined(road(rng, 2000), common, road(rng, 500))
    other = other[::-1] if backward else other
    first = drive(rng, joined(road(rng, 1000), common, road(rng, 1500)))
    found = shared(paths_of(first, drive(rng, other.conj() if mirrored else other)))
    (n,) = np.flatnonzero(found.trip == 0)
    start, end = found.start[n], found.end[n]
    assert 850 < start < end - 1800 < 4150 - 1800  # most of the road from 1,000 m to 4,000 m
    expected = [4500 - start, 4500 - end] if backward else [start + 1000, end + 1000]
    assert [found.other_start[n], found.other_end[n]] == pytest.approx(expected, abs=80)


def test_repeated_routes_among_unrelated_ones():
    rng = np.random.default_rng(0)
    work, shop = road(rng, 5000), road(rng)
    half = joined(work[:2500], road(rng, 2500))
    roads = [work, shop, work[::-1], half, shop.conj(), work, *(road(rng) for _ in range(150))]
    paths = paths_of(*(drive(rng, points) for points in roads))
    pairs = routes.pairs(shared(paths), paths, paths)
    found = routes.repeated_routes(pairs, np.arange(len(roads)), len(roads))
    assert found.tolist() == [0, 1, 0, -1, 1, 0] + [-1] * 150
    assert set(pairs.trip) == set(range(6))
    assert pairs.metres[(pairs.trip == 3) & (pairs.other == 0)] == pytest.approx([2200], abs=400)


def test_straight_and_empty_paths_match_nothing():
    straight, still = np.arange(300) * 20 + 0j, np.zeros(50, complex)
    paths = paths_of(straight, straight, still, still)
    assert not len(routes.pairs(shared(paths), paths, paths).trip)


def test_matches_do_not_grow_with_the_square_of_repeats():
    rng = np.random.default_rng(0)
    commute = road(rng)
    ways = [drive(rng, commute) for _ in range(120)]
    few, many = (paths_of(*ways[:count]).bends() for count in (30, 120))
    counts = [len(routes.match(bends, bends, np.arange(120)).trip) for bends in (few, many)]
    assert 0 < counts[1] < 5 * counts[0]
