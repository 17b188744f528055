"""Pictures of a forecaster: how it learned, and the history of each unit's risk."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tinyrads.detector import UNSEEN
from tinyrads.sequences.log import Log, Mask, Rows
from tinyrads_codegen.network import Floats

if TYPE_CHECKING:
    from tinyrads.sequences.model import Forecaster

MOST_UNITS = 200  # that are drawn, the riskiest first
_ACROSS, _PAGE = 5, 25
_CALM, _ALARM, _GREY = "#2a6f97", "#c1121f", "#6c757d"


def figures(model: "Forecaster", path: Path | None) -> dict[str, Figure]:
    drawn = {"Training loss": _losses(model.losses)} if len(model.losses) else {}
    if path:
        log = model.reader.read([path])
        scores = model.judge(log, int8=True)
        depths, ranking = log.depths(log.values), log.ranking(scores)[:MOST_UNITS]
        for first in range(0, len(ranking), _PAGE):
            page = ranking[first : first + _PAGE]
            across, down = min(len(page), _ACROSS), math.ceil(len(page) / _ACROSS)
            figure = Figure(figsize=(11, 1.6 * down + 1))
            figure.subplots_adjust(0.07, 0.6 / (1.6 * down + 1), 0.98, 1 - 0.4 / (1.6 * down + 1))
            grid = figure.add_gridspec(down, across, hspace=0.6, wspace=0.1)
            for n, unit in enumerate(page):
                axes = figure.add_subplot(grid[n])
                _history(axes, log, log.units == unit, scores, depths, model.threshold)
                axes.set_title(
                    f"#{first + n + 1}: {_short(log.names[unit])}", size=10, parse_math=False
                )
                axes.tick_params(labelleft=n % across == 0, labelsize=8)
            figure.supxlabel("steps before the unit's latest row", fontsize=10)
            figure.supylabel(f"risk {model.question}", fontsize=10)
            drawn[f"Units {first + 1} to {first + len(page)} of {len(log.names)} by risk"] = figure
    return drawn


def _history(
    axes: Axes, log: Log, rows: Mask, scores: Floats, depths: Rows, threshold: float
) -> None:
    """The line breaks where the history starts afresh. A cross is a row that was not judged."""
    steps, risks = (log.times[rows] - log.times[rows][-1]) / log.step, scores[rows]
    unseen, colour = risks == UNSEEN, _ALARM if risks[-1] > threshold else _CALM
    risks = np.where(unseen, np.nan, risks)
    starts = np.flatnonzero(depths[rows] == 0)
    axes.plot(*np.insert([steps, risks], starts, np.nan, axis=1), ".-", c=colour, ms=2, lw=1)
    axes.plot(steps[unseen], np.ones(unseen.sum()), "x", c=_GREY)
    axes.vlines(steps[log.events[rows]], 0, 1, colors="black", lw=1)
    axes.axhline(threshold, c=_GREY, ls=":", lw=1)
    axes.set(ylim=(-0.05, 1.05), yticks=(0, 0.5, 1))
    axes.locator_params("x", nbins=3, integer=True)


def _losses(losses: Floats) -> Figure:
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="epoch", ylabel="cross-entropy")
    axes.plot(np.arange(1, len(losses) + 1), losses, ".-", c=_CALM)
    return figure


def _short(name: str) -> str:
    """Serial numbers and paths differ at their ends."""
    return name if len(name) <= 16 else f"…{name[-15:]}"
