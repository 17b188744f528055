"""The figures that every kind of model has. None of them holds a user's text."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from sklearn.metrics import precision_recall_curve, roc_curve

from tinyrads.detector import UNSEEN
from tinyrads.report.findings import Findings
from tinyrads_codegen.network import Floats

_BLUE, _RED, _GREY, _AMBER = "#2563c9", "#cf2233", "#667283", "#e07b14"
_BINS = 50
_DOTS = 5000  # of one sort in a plot, at most
_NAMED = 8  # boards in a legend
_WIDE = 30  # times the usual score, beyond which an axis turns logarithmic


def losses(history: Floats) -> Figure:
    """From epochs x participants."""
    figure, (axes,) = _figure(("epoch", "mean loss of a sample"))
    for number, own in enumerate(history.T, 1):
        marker = "." if len(own) < _BINS else ""
        axes.plot(np.arange(len(own)) + 1, own, marker=marker, label=f"board {number}")
    if (history > 0).any():
        axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if 1 < history.shape[1] <= _NAMED:
        axes.legend()
    return figure


def distributions(found: Findings, threshold: float | None) -> Figure:
    """A model without a single threshold gets the lowest score that raised its alarm."""
    figure, (axes,) = _figure(("score", "share of the group"))
    scores = found.scores[found.judged]
    title, raised = "threshold", scores[found.alarms[found.judged]]
    if threshold is None and raised.size:
        title, threshold = "lowest alarm", float(raised.min())
    span = np.append(scores, [] if threshold is None else [threshold])
    _fit_scale(axes, "x", span)
    warp = axes.xaxis.get_transform()
    edges = warp.inverted().transform(np.histogram_bin_edges(warp.transform(span), _BINS))
    for name, colour, chosen in (
        ("normal", _BLUE, found.normal),
        ("anomalies", _RED, found.odd),
        ("no label", _GREY, ~found.labelled),
    ):
        if (own := scores[chosen[found.judged]]).size:
            counts = np.histogram(own.clip(edges[0], edges[-1]), edges)[0]
            label = f"{name} ({own.size:,})"
            axes.stairs(counts / own.size, edges, fill=True, color=colour, alpha=0.55, label=label)
    if threshold is not None:
        axes.axvline(threshold, color="black", linestyle="--", label=f"{title} {threshold:.3g}")
    axes.legend()
    return figure


def curves(found: Findings) -> Figure:
    figure, (roc, pr) = _figure(("false alarms", "caught"), ("caught (recall)", "precision"))
    known = found.labelled
    odd, alarms = found.odd[known], found.alarms[known]
    for name, columns, colour, style in (
        ("float", found.columns, _BLUE, "-"),
        ("int8", found.int8, _AMBER, "--"),
    ):
        if not columns:
            continue
        scores = columns["score"][known].astype(float)
        roc.plot(*roc_curve(odd, scores)[:2], style, color=colour, label=name)
        precision, recall, _ = precision_recall_curve(odd, scores, drop_intermediate=True)
        pr.step(recall, precision, style, color=colour, where="post")
    roc.plot(alarms[~odd].mean(), alarms[odd].mean(), "ko", label="at the threshold")
    if alarms.any():
        pr.plot(alarms[odd].mean(), odd[alarms].mean(), "ko")
    roc.plot([0, 1], [0, 1], ":", color=_GREY, label="chance")
    pr.plot([0, 1], [odd.mean()] * 2, ":", color=_GREY)
    for axes, title in ((roc, "ROC"), (pr, "Precision and recall")):
        axes.set(title=title, xlim=(-0.02, 1.02), ylim=(-0.02, 1.04))
    roc.legend(loc="lower right")
    return figure


def agreement(found: Findings) -> Figure:
    figure, (axes,) = _figure(("score in float", "score in int8"))
    judged = found.judged & (found.int8["score"] < UNSEEN)
    x, y = found.scores[judged], found.int8["score"][judged]
    differ = (found.int8["alarm"] != found.alarms)[judged]
    for name, colour, chosen in (("same alarm", _BLUE, ~differ), ("alarm differs", _RED, differ)):
        if chosen.any():
            some = np.flatnonzero(chosen)[:: chosen.sum() // _DOTS + 1]
            axes.plot(x[some], y[some], ".", color=colour, alpha=0.6, label=name)
    _fit_scale(axes, "xy", x)
    axes.plot(*[[x.min(), x.max()]] * 2, ":", color=_GREY, label="equal")
    axes.legend()
    return figure


def cumulative(training: Floats, test: Floats) -> Figure:
    figure, (axes,) = _figure(("score", "share at or below"))
    for name, colour, scores in (("training", _BLUE, training), ("test", _AMBER, test)):
        axes.ecdf(np.sort(scores)[:: len(scores) // _DOTS + 1], color=colour, label=name)
    _fit_scale(axes, "x", np.append(training, test))
    axes.legend(loc="lower right")
    return figure


def _figure(*labels: tuple[str, str]) -> tuple[Figure, list[Axes]]:
    """A panel for each pair of axis labels."""
    figure = Figure((9, 3.2), layout="constrained")
    panels = [
        figure.add_subplot(1, len(labels), n, xlabel=x, ylabel=y, axisbelow=True)
        for n, (x, y) in enumerate(labels, 1)
    ]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6e9ee")
    return figure, panels


def _fit_scale(axes: Axes, sides: str, scores: Floats) -> None:
    """A few huge scores must not squeeze all others into one bin."""
    sizes = np.abs(scores[scores != 0]).astype(float)
    if not sizes.size or sizes.max() < _WIDE * np.median(sizes):
        return
    knee = 10 ** np.floor(np.log10(np.quantile(sizes, 0.1)))
    for side in sides:
        getattr(axes, f"set_{side}scale")("symlog", linthresh=knee)
        getattr(axes, f"{side}axis").set_major_formatter(StrMethodFormatter("{x:g}"))
