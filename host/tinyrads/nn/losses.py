"""Losses, on batches of features x samples."""

import numpy as np

from tinyrads_codegen.network import Floats


def squared_loss(y: Floats, targets: Floats, ignored: int = 0) -> tuple[float, Floats]:
    """0.5 |y - target|^2 over all samples but the `ignored` worst, and its gradient.

    Of samples with equal loss, the later is the worse.
    """
    error = y - targets
    if ignored:
        error[:, np.einsum("ij,ij->j", error, error).argsort(kind="stable")[-ignored:]] = 0
    return 0.5 * float(np.vdot(error, error)), error
