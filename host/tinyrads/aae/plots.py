"""Draws the latent space."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from tinyrads.aae.model import Adversarial

_DOTS = 5000


def latent_space(model: "Adversarial", path: Path | None) -> Figure:
    """The prior, the training samples, and the first alarms in `path`.

    Longer codes are seen along their two widest directions, and a single number against itself.
    """
    judge, codes, rejected = model.judge, model.findings.codes, model.findings.rejected
    groups = [
        ("prior", "0.75", judge.prior.sample(_DOTS, np.random.default_rng(0))),
        ("kept", "tab:blue", codes[~rejected]),
        ("rejected", "tab:orange", codes[rejected]),
    ]
    if path:
        values = next(model.kind.read(path)).values
        values = values[judge(values).verdicts.alarms & np.isfinite(values).all(1)][:_DOTS]
        if len(values):
            groups.append(("alarm", "tab:red", judge.coder.encoder(judge.scaler(values))))
    dimensions = codes.shape[1]
    view = np.eye(2) if dimensions == 2 else np.ones((1, 2))
    if dimensions > 2:
        view = np.linalg.eigh(np.cov(codes.T))[1][:, :-3:-1]
    figure = Figure((7, 7), layout="constrained")
    axes = figure.add_subplot(title=f"Latent space, of {dimensions} dimensions")
    for label, colour, points in groups:
        axes.plot(*(points @ view).T, ".", markersize=3, color=colour, label=label)
    # Linear across the prior and logarithmic beyond, since anomalies may lie very far out.
    reach = float(np.abs(groups[0][2] @ view).max())
    for axis, set_scale in ((axes.xaxis, axes.set_xscale), (axes.yaxis, axes.set_yscale)):
        set_scale("symlog", linthresh=reach, linscale=2)
        axis.set_major_formatter("{x:g}")
    axes.legend(markerscale=3, loc="upper right")
    return figure
