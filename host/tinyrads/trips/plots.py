"""Plots of a fleet: reconstruction errors, repeated routes, and scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tinyrads.detector import UNSEEN
from tinyrads.trips import routes
from tinyrads.trips.comparing import Memory
from tinyrads.trips.driver import Driver

if TYPE_CHECKING:
    from tinyrads.trips.model import Fleet

PANELS = 6
_COLUMNS = 3
_DOTS = 20_000  # scores, at most


def figures(fleet: "Fleet", path: Path | None) -> dict[str, Figure]:
    drawn = {"errors": _errors(list(fleet.drivers.values()))}
    repeats = [
        (int(count), memory, int(first))
        for cohort in fleet.cohorts
        if (memory := cohort.memory)
        for first, count in zip(*np.unique(memory.routes, return_counts=True), strict=True)
        if first >= 0
    ]
    if repeats:
        drawn["routes"] = _routes(sorted(repeats, key=lambda repeat: -repeat[0])[:PANELS])
    if path:
        drawn["scores"] = _scores(fleet, path)
    return drawn


def _errors(drivers: list[Driver]) -> Figure:
    shown = sorted(drivers, key=lambda driver: driver.ks[1])[:PANELS]
    chosen = f": the {PANELS} drivers likeliest to be overfitted" if len(drivers) > PANELS else ""
    figure, panels = _grid(len(shown), f"Reconstruction errors{chosen}")
    for axes, driver in zip(panels, shown, strict=True):
        for label, errors in (("training", driver.training_errors), ("test", driver.test_errors)):
            axes.plot(np.linspace(0, 100, len(errors)), np.sort(errors), ".", label=label)
        axes.axhline(driver.threshold, color="tab:red", linewidth=1, label="threshold")
        axes.set_title(f"Driver {driver.name}, KS p = {driver.ks[1]:.2g}", parse_math=False)
        axes.set(xlabel="percentile of trips", ylabel="L2 norm", ylim=0)
    panels[0].legend()
    return figure


def _routes(repeats: list[tuple[int, Memory, int]]) -> Figure:
    figure, panels = _grid(len(repeats), "The most repeated routes, each trip laid on the first")
    for axes, (count, memory, first) in zip(panels, repeats, strict=True):
        for way in _overlaid(memory.paths.only(np.flatnonzero(memory.routes == first))):
            axes.plot(way.real / 1000, way.imag / 1000, linewidth=0.8)
        axes.set_title(f"{memory.ids[first]}: {count} trips", parse_math=False)
        axes.set(xlabel="km", ylabel="km")
        axes.set_aspect("equal", adjustable="datalim")
    return figure


def _overlaid(paths: routes.Paths) -> Iterator[np.ndarray]:
    """The first path, then each other one turned and mirrored onto it by their longest segment."""
    first, lengths = paths.only(np.array([0])), paths.lengths()
    shared = routes.segments(routes.match(paths.bends(), first.bends(), np.full(len(lengths), -1)))
    for trip in np.unique(shared.trip):
        n = np.argmax((shared.end - shared.start) * (shared.trip == trip))
        ours = paths.points(trip, np.linspace(shared.start[n], shared.end[n]))
        theirs = first.points(0, np.linspace(shared.other_start[n], shared.other_end[n]))
        way = paths.points(trip, np.linspace(0, lengths[trip], 500)) - ours.mean()
        ours -= ours.mean()
        straight, mirrored = np.vdot(ours, theirs), np.vdot(ours.conj(), theirs)
        way, turn = (way, straight) if abs(straight) > abs(mirrored) else (way.conj(), mirrored)
        yield way * turn / abs(turn) + theirs.mean()


def _scores(fleet: "Fleet", path: Path) -> Figure:
    runs = [(run["score"], run["alarm"]) for run in fleet.score_runs(path)]
    scores, alarms = (np.concatenate(column) for column in zip(*runs, strict=True))
    judged, stride = scores < UNSEEN, -(-len(scores) // _DOTS)
    title = "Scores" + (f" of one trip in {stride}" if stride > 1 else "")
    title += f"; {(~judged).sum():,} trips could not be judged" if not judged.all() else ""
    figure = Figure((12, 4), layout="constrained")
    axes = figure.add_subplot(
        title=title, xlabel="trip, in the order of the output", ylabel="score"
    )
    for label, colour, chosen in (("normal", "tab:blue", ~alarms), ("alarm", "tab:red", alarms)):
        trips = np.flatnonzero((chosen & judged)[::stride]) * stride
        axes.plot(trips + 1, scores[trips], ".", color=colour, label=label)
    axes.legend()
    return figure


def _grid(count: int, title: str) -> tuple[Figure, list[Axes]]:
    rows, columns = -(-count // _COLUMNS), min(count, _COLUMNS)
    figure = Figure((max(4 * columns, 6), 3.5 * rows), layout="constrained")
    figure.suptitle(title)
    return figure, [figure.add_subplot(rows, columns, n + 1) for n in range(count)]
