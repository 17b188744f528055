"""One driver's autoencoder: a table model over the features of their trips."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tinyrads.detector import Scaler, ThresholdRule
from tinyrads.events import Listener
from tinyrads.kinds.base import Lesson, Recipe
from tinyrads.kinds.table import Table
from tinyrads.model import History, Model
from tinyrads.model_file import Facts, Tensors
from tinyrads.options import Options
from tinyrads.streams import AlarmRule
from tinyrads.training import fit
from tinyrads.trips import published
from tinyrads.trips.features import FEATURES
from tinyrads_codegen.network import (
    Activation,
    Blueprint,
    Floats,
    Network,
    Optimizer,
    Score,
    Training,
)

TESTED = 0.3  # of a driver's trips are not trained on
FALSE_ALARM_RATE = 0.05
OVERFIT = 0.05  # the p-value below which training and test errors count as different

_KIND = Table.starter(FEATURES)[0]
_BATCH = 32


@dataclass(frozen=True)
class Driver:
    name: str
    autoencoder: Model
    training_errors: Floats
    test_errors: Floats
    ks: tuple[float, float]  # Kolmogorov-Smirnov, between the two: statistic and p-value

    @classmethod
    def learn(cls, name: str, rows: Floats, options: Options, listener: Listener) -> Self:
        from scipy.stats import ks_2samp

        rng = np.random.default_rng(options.seed)
        test, training = np.split(rng.permutation(rows), [round(TESTED * len(rows))])
        options = replace(options, false_alarm_rate=alarm_share(options))
        if options.method:
            recipe = options.recipe(published.recipe(options.method, training))
            detector, losses = published.learn(recipe, training, rng)
            history = History((len(training),), losses[:, None])
            model = Model(_KIND, detector, options.alarm_rule(AlarmRule()), history)
        else:
            recipe = _denoising(training, options.contamination)
            model = fit(Lesson(_KIND, recipe, [training], test, len(test)), options, listener)
        errors = [norm(model.detector.judge(part, int8=False).scores) for part in (training, test)]
        ks = ks_2samp(errors[0], errors[1], method="asymp")
        return cls(name, model, errors[0], errors[1], (float(ks.statistic), float(ks.pvalue)))

    @property
    def threshold(self) -> float:
        return float(norm(np.array(self.autoencoder.detector.float_threshold, np.float32)))

    @property
    def overfits(self) -> bool:
        worse = np.median(self.test_errors) > np.median(self.training_errors)
        return self.ks[1] < OVERFIT and bool(worse)

    def dump(self) -> tuple[Facts, Tensors]:
        facts, tensors = self.autoencoder.dump()
        errors = {"training_errors": self.training_errors, "test_errors": self.test_errors}
        return {"name": self.name, "autoencoder": facts, "ks": self.ks}, tensors | errors

    @classmethod
    def restore(cls, facts: Facts, tensors: Tensors) -> Self:
        model = Model.restore(facts["autoencoder"], tensors)
        errors = tensors["training_errors"], tensors["test_errors"]
        return cls(facts["name"], model, *errors, tuple(facts["ks"]))


def norm(mean_squares: Floats) -> Floats:
    """The L2 norm of the reconstruction error, from the score that a board computes."""
    return np.sqrt(mean_squares) * np.float32(len(FEATURES) ** 0.5)


def alarm_share(options: Options) -> float:
    """How many of the trips in a folder should alarm: the strangers, and some of the rest."""
    if options.method and not (options.false_alarm_rate or options.contamination):
        return published.WORST
    rate = options.false_alarm_rate or FALSE_ALARM_RATE
    return options.contamination + rate * (1 - options.contamination)


def _denoising(rows: Floats, contamination: float) -> Recipe:
    """Small and noisy, since there are few trips and some of them are strangers'."""
    ignored = max(1, round(contamination * _BATCH))
    training = Training(Optimizer.ADAM, 0.02, 0.9, _BATCH, ignored, noise=2.0, anneal=True)
    network = Network.autoencoder(rows.shape[1], (12,), Activation.SIGMOID)
    return Recipe(
        Blueprint(network, training, Score.MEAN_SQUARE),
        Scaler.standard(rows.mean(0, np.float64), rows.std(0, np.float64)),
        ThresholdRule(FALSE_ALARM_RATE),
        epochs=20,
    )
