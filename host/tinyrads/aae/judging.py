"""Two criteria and the one score: the reference for `tinyrads_aae.c`."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tinyrads.aae.coder import Coder
from tinyrads.aae.priors import Prior
from tinyrads.detector import UNSEEN, Scaler, Verdicts, worst_places
from tinyrads_codegen.network import Floats

_TAIL = 0.999  # the two criteria count alike at this quantile of the samples that were kept


class Judgement(NamedTuple):
    verdicts: Verdicts
    errors: Floats
    log_likelihoods: Floats


@dataclass(frozen=True)
class Judge:
    """Each criterion counts from 0 at its median to 1 at its threshold. The score is the larger."""

    scaler: Scaler
    coder: Coder
    prior: Prior
    medians: Floats  # of the error, then of the log-likelihood
    thresholds: Floats  # likewise: the most error, and the least log-likelihood

    @classmethod
    def calibrated(
        cls,
        scaler: Scaler,
        coder: Coder,
        prior: Prior,
        scaled: Floats,
        kept: NDArray[np.bool_],
        alarms: float,
    ) -> Self:
        """Both thresholds move together until the share `alarms` of the samples passes either."""
        signs = np.array([1, -1], np.float32)
        worse = np.c_[coder.errors(scaled), prior.log_density(coder.encoder(scaled))] * signs
        medians, tails = np.quantile(worse[kept], (0.5, _TAIL), axis=0)
        least = 1e-4 * (1 + np.abs(medians))  # for samples that are all alike
        spans = np.maximum(tails - medians, least)
        reach = np.quantile(((worse - medians) / spans).max(1), 1 - alarms)
        thresholds = medians + np.maximum(reach * spans, least)
        return cls(scaler, coder, prior, *(np.array([medians, thresholds], np.float32) * signs))

    @np.errstate(over="ignore", invalid="ignore")
    def __call__(self, values: Floats) -> Judgement:
        """Judge unscaled samples."""
        x = self.scaler(values)
        codes = self.coder.encoder(x)
        blame = np.square(x - self.coder.decoder(codes))
        criteria = np.c_[blame.mean(1), self.prior.log_density(codes)]
        scores = ((criteria - self.medians) / (self.thresholds - self.medians)).max(1)
        scores[~np.isfinite(scores)] = UNSEEN
        return Judgement(Verdicts(scores, scores > 1, worst_places(x, blame)), *criteria.T)
