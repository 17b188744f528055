"""Scaler, network, score and threshold: the reference for `tinyrads_detector.c`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tinyrads.nn.layers import activations
from tinyrads_codegen.network import PLACES, Blueprint, Floats, Score
from tinyrads_codegen.quantize import Quantized, quantize

UNSEEN = np.finfo(np.float32).max  # the score of a sample that cannot be judged: always an alarm
_RUN = 1 << 18  # values in the network at a time


@dataclass(frozen=True)
class Scaler:
    offset: Floats
    gain: Floats

    @classmethod
    def standard(cls, mean: NDArray[np.floating], deviation: NDArray[np.floating]) -> Self:
        """To mean 0 and deviation 1. A constant feature keeps its unit."""
        spread = np.where(deviation > 1e-30, deviation, 1)
        return cls(mean.astype(np.float32), (1 / spread).astype(np.float32))

    def __call__(self, values: Floats) -> Floats:
        return (values - self.offset) * self.gain


@dataclass(frozen=True)
class ThresholdRule:
    """The threshold is `margin` times the normal score at `false_alarm_rate`, at least `floor`."""

    false_alarm_rate: float
    margin: float = 1.0
    floor: float = 0.0

    def __call__(self, scores: Floats) -> float:
        # A new normal score beats the k-th largest of n with a chance of k / (n + 1).
        k = min(max(1, math.floor(self.false_alarm_rate * (len(scores) + 1))), len(scores))
        return float(np.float32(max(self.floor, self.margin * float(np.sort(scores)[-k]))))


class Verdicts(NamedTuple):
    scores: Floats
    alarms: NDArray[np.bool_]
    places: NDArray[np.intp]  # samples x PLACES (or fewer features): the worst feature first


@dataclass(frozen=True)
class Detector:
    blueprint: Blueprint
    weights: Floats
    scaler: Scaler
    rule: ThresholdRule
    ranges: Floats  # (layers + 1) x 2: least and most of the input and of each layer's output
    float_threshold: float
    int8_threshold: float

    @classmethod
    def untrained(
        cls, blueprint: Blueprint, weights: Floats, scaler: Scaler, rule: ThresholdRule
    ) -> Self:
        """With thresholds below every score: it calls nothing normal."""
        ranges = np.tile(np.array([-1, 1], np.float32), (len(blueprint.network.widths), 1))
        return cls(blueprint, weights, scaler, rule, ranges, -1.0, -1.0)

    @classmethod
    def calibrated(
        cls,
        blueprint: Blueprint,
        weights: Floats,
        scaler: Scaler,
        rule: ThresholdRule,
        normal: Floats,
    ) -> Self:
        """Take the int8 ranges, and a threshold for each arithmetic, from normal samples."""
        spans = np.array(
            [
                [(a.min(), a.max()) for a in activations(blueprint.network, weights, scaler(run))]
                for run in _runs(blueprint, normal)
            ]
        )
        ranges = np.stack([spans[..., 0].min(0), spans[..., 1].max(0)], axis=1)
        draft = cls(blueprint, weights, scaler, rule, ranges, 0.0, 0.0)
        return replace(
            draft,
            float_threshold=rule(draft.judge(normal, int8=False).scores),
            int8_threshold=rule(draft.judge(normal, int8=True).scores),
        )

    @property
    def trained(self) -> bool:
        return self.int8_threshold >= 0

    @cached_property
    def quantized(self) -> Quantized:
        return quantize(self.blueprint.network, self.weights, self.ranges)

    def threshold(self, int8: bool) -> float:
        return self.int8_threshold if int8 else self.float_threshold

    def reconstruct(self, x: Floats, int8: bool) -> Floats:
        """The network's output for scaled samples."""
        if int8:
            return self.quantized.from_q8(self.quantized.forward_q8(self.quantized.to_q8(x)))
        return activations(self.blueprint.network, self.weights, x)[-1]

    def judge(self, values: Floats, int8: bool) -> Verdicts:
        """Score unscaled samples. In int8 a board gives the same bits."""
        runs = [self._score(run, int8) for run in _runs(self.blueprint, values)]
        scores, places = (np.concatenate(part) for part in zip(*runs, strict=True))
        return Verdicts(scores, (scores > self.threshold(int8)) | (scores == UNSEEN), places)

    def from_board(self, verdicts: NDArray[np.void]) -> Verdicts:
        """What `judge` gives, from an array of `tinyrads_verdict`."""
        places = verdicts["places"][:, : self.blueprint.network.inputs].astype(np.intp)
        return Verdicts(verdicts["score"], verdicts["alarm"], places)

    @np.errstate(over="ignore", invalid="ignore")
    def _score(self, values: Floats, int8: bool) -> tuple[Floats, NDArray[np.intp]]:
        x = self.scaler(values)
        y = self.reconstruct(x, int8)
        # Residuals are taken from x itself, so what saturates in int8 still counts in full.
        peak = self.blueprint.score is Score.PEAK
        blame = x - y if peak else np.square(x - y)
        sums = blame.cumsum(1)[:, -1]  # cumsum adds from left to right, as C does
        scores = np.maximum(blame.max(1), np.float32(0)) if peak else sums / np.float32(x.shape[1])
        scores[~np.isfinite(sums)] = UNSEEN
        return scores, worst_places(x, blame)


def worst_places(x: Floats, blame: Floats) -> NDArray[np.intp]:
    """The features of scaled samples that have the most `blame`, which is used up."""
    if (broken := ~np.isfinite(blame)).any():
        # A float network spreads one bad input over all its outputs: blame the input.
        blame[broken] = UNSEEN / 2
        blame[~np.isfinite(x)] = UNSEEN
    places = np.empty((len(blame), min(PLACES, x.shape[1])), np.intp)
    for place in places.T:
        place[:] = blame.argmax(1)
        blame[np.arange(len(blame)), place] = -np.inf
    return places


def _runs(blueprint: Blueprint, values: Floats) -> Iterator[Floats]:
    step = max(1, _RUN // max(blueprint.network.widths))
    return (values[first : first + step] for first in range(0, len(values), step))
