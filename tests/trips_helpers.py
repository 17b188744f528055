"""Generated roads, and drivers who differ in how they take them."""

from typing import NamedTuple

import numpy as np


class Style(NamedTuple):
    cruise: float  # m/s
    pedal: float  # m/s^2
    noise: float  # m


STYLES = {"ann": Style(13, 1.0, 0.05), "bob": Style(15, 1.8, 0.12), "cyd": Style(14, 2.6, 0.07)}


def road(rng, metres=3500):
    """A point for each metre, with a corner every few hundred."""
    turns = np.zeros(metres)
    corners = rng.integers(120, 380, metres // 120).cumsum()
    corners = corners[corners < metres]
    turns[corners] = rng.uniform(0.4, 1.7, len(corners)) * rng.choice([-1, 1], len(corners))
    return np.exp(1j * np.convolve(turns, np.full(15, 1 / 15), "same").cumsum()).cumsum()


def drive(rng, points, style=STYLES["ann"]):
    """A position for each second, from zero, in a random direction."""
    cruise, speed, at, places = style.cruise * rng.uniform(0.85, 1.15), 0.0, 0.0, []
    while at < len(points) - 1:
        wanted = rng.choice([0, 0.5, 1, 1]) * cruise
        for _ in range(rng.integers(12, 35)):
            speed += max(-style.pedal, min(style.pedal, wanted - speed))
            places.append(at := at + speed)
    way = np.interp([at for at in places if at < len(points)], np.arange(len(points)), points)
    way += rng.normal(0, style.noise, (len(way), 2)) @ [1, 1j]
    return (way - way[0]) * np.exp(2j * np.pi * rng.random())


def write_trip(path, way):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (f"{point.real + 0:.1f},{point.imag + 0:.1f}\n" for point in way)
    path.write_text("x,y\n" + "".join(rows))
    return path


def write_fleet(root, seed, trips=40, planted=0):
    """Trips 1 to `planted` of a folder are the next driver's. Every fourth is the commute."""
    rng, names = np.random.default_rng(seed), list(STYLES)
    for n, name in enumerate(names):
        commute = road(np.random.default_rng(n))
        for number in range(1, trips + 1):
            own = number > planted
            points = commute if own and number % 4 == 0 else road(rng, rng.integers(2000, 4000))
            style = STYLES[name if own else names[(n + 1) % len(names)]]
            write_trip(root / name / f"{number}.csv", drive(rng, points, style))
    return root
