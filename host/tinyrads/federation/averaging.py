"""Which updates to believe, and how to make one change of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinyrads.federation.participants import Update
from tinyrads_codegen.network import Floats

Changes = NDArray[np.float64]  # participants x weights

_BLOWN_UP = 100  # times the loss before training, or times the size of the weights
_ASTRAY = 5  # times what the others moved


def _mean(changes: Changes, counts: Sequence[int]) -> Changes:
    return np.average(changes, axis=0, weights=counts)


def _median(changes: Changes, counts: Sequence[int]) -> Changes:
    return np.median(changes, axis=0)


def _trimmed(changes: Changes, counts: Sequence[int]) -> Changes:
    """Without each weight's lowest and highest quarter; from three up, at least one of each."""
    cut = max(len(changes) // 4, len(changes) >= 3)
    kept = np.sort(changes, axis=0)[cut : len(changes) - cut]
    return np.average(kept, axis=0)


class Averaging(NamedTuple):
    combine: Callable[[Changes, Sequence[int]], Changes]
    steered: bool = True  # where it can be: see `steering`


AVERAGINGS = {
    "steady": Averaging(_mean),
    "plain": Averaging(_mean, steered=False),
    "median": Averaging(_median),
    "trimmed": Averaging(_trimmed),
}


def objections(
    updates: dict[int, Update], counts: Sequence[int], weights: Floats, first_loss: float
) -> dict[int, str]:
    """Why an update must be refused, by participant."""
    size = max(float(np.linalg.norm(weights)), 1.0)
    with np.errstate(all="ignore"):
        moved = {n: float(np.linalg.norm(u.change.astype(float))) for n, u in updates.items()}
    reasons = {}
    for n, update in updates.items():
        # Who has more samples takes more steps, and may go that much further.
        others = sorted(
            distance * max(1, counts[n] / counts[other])
            for other, distance in moved.items()
            if other != n and np.isfinite(distance)
        )
        usual = others[len(others) // 2] if others else np.inf
        if not np.isfinite([moved[n], update.loss]).all():
            reasons[n] = "its weights or its loss are not finite"
        elif update.loss > _BLOWN_UP * max(first_loss, weights.size**0.5):
            reasons[n] = f"its loss rose to {update.loss:.3g}"
        elif moved[n] > min(_BLOWN_UP * size, max(_ASTRAY * usual, size / 2)):
            reasons[n] = f"its weights moved by {moved[n] / size:.3g} times their size"
    return reasons
