"""The three stages: pretrain, reject outlying codes, and retrain against the rejected."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import OneClassSVM

from tinyrads.aae.game import Game
from tinyrads.events import Epoch, Listener
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

REJECTED_WEIGHT = -0.3
_MARGIN = 4  # a rejected sample's error is driven up to this many times the median
_FINAL_PULL = 3  # times the first: with the anomalies known, the prior can be pressed home
_ROUNDS = 4
_MOST_REJECTED = 0.4  # the share after which no further round starts
_MOST_FITTED = 5000  # codes: the time of an SVM grows as their square


@dataclass(frozen=True)
class Stages:
    """Epochs of each stage."""

    pretraining: int
    rounds: int
    round: int
    retraining: int

    @classmethod
    def planned(cls, epochs: int, contamination: float) -> Self:
        """`epochs` are those of pretraining. Without contamination there is nothing to refine."""
        rounds = min(_ROUNDS, max(1, int(_MOST_REJECTED / contamination))) if contamination else 0
        return cls(epochs, rounds, -(-epochs // 3), epochs)

    @property
    def total(self) -> int:
        return self.pretraining + self.rounds * self.round + self.retraining


def refine(
    game: Game, rows: Floats, contamination: float, stages: Stages, rate: float, listener: Listener
) -> NDArray[np.uint8]:
    """Train on scaled samples. Returns the round that rejected each, or 0."""
    rejected, done = np.zeros(len(rows), np.uint8), 0

    def train(rates: list[float], rejected_weight: float) -> None:
        nonlocal done
        weights = np.where(rejected, rejected_weight, 1).astype(np.float32)
        for each in rates:
            with np.errstate(over="ignore", invalid="ignore"):
                loss, done = game.epoch(rows, weights, each), done + 1
            if not np.isfinite(loss):
                raise TinyradsError("Training diverged. Give a lower --rate.")
            listener(Epoch(done, stages.total, {"host": loss}))
        # The game alone would take thousands of steps to get the first two moments right.
        game.coder.align(rows[rejected == 0], game.prior.sample(_MOST_FITTED, game.rng))

    train([rate] * stages.pretraining, 1)
    for number in range(1, stages.rounds + 1):
        kept = np.flatnonzero(rejected == 0)
        codes = game.coder.encoder(rows[kept])
        rejected[kept[_outliers(codes, contamination, game.rng)]] = number
        train([rate] * stages.round, 0)
    game.pull *= _FINAL_PULL
    game.margin = _MARGIN * float(np.median(game.coder.errors(rows)))
    train(np.linspace(rate, 0, stages.retraining, endpoint=False).tolist(), REJECTED_WEIGHT)
    return rejected


def _outliers(codes: Floats, share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    # A kernel wider than the codes' spread gives one smooth boundary, with no holes in it.
    gamma = 0.1 / max(float(codes.var(0).sum()), 1e-12)
    svm = OneClassSVM(nu=share, gamma=gamma).fit(rng.permutation(codes)[:_MOST_FITTED])
    depths = svm.decision_function(codes)
    # By rank, since the sign is a matter of chance for the support vectors on the boundary.
    return np.asarray(depths < np.quantile(depths, share))
