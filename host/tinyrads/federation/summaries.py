"""A scaler and thresholds from statistics that merge exactly, where samples may not be seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tinyrads.detector import Detector, Scaler
from tinyrads_codegen.network import Floats
from tinyrads_codegen.protocol import BIN_SHIFT, BINS, FIRST_BIN

BIN_ENDS = ((FIRST_BIN + 1 + np.arange(BINS, dtype=np.uint32)) << BIN_SHIFT).view(np.float32)


class Moments(NamedTuple):
    samples: int
    mean: NDArray[np.floating]  # by feature
    variance: NDArray[np.floating]


class Calibration(NamedTuple):
    ranges: Floats  # as a detector has them
    float_counts: NDArray[np.integer]  # of held-out scores, by bin
    int8_counts: NDArray[np.integer]


def histogram(scores: Floats) -> NDArray[np.integer]:
    """Counts by bin, as a board takes them."""
    return np.bincount(np.searchsorted(BIN_ENDS[:-1], scores, "right"), minlength=BINS)


def merged_scaler(parts: Sequence[Moments]) -> Scaler:
    samples, means, variances = (
        np.array(column, np.float64) for column in zip(*parts, strict=True)
    )
    mean = np.average(means, axis=0, weights=samples)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=samples)
    return Scaler.standard(mean, np.sqrt(variance))


def calibrated(detector: Detector, parts: Sequence[Calibration]) -> Detector:
    ranges, float_counts, int8_counts = (np.array(column) for column in zip(*parts, strict=True))
    return replace(
        detector,
        ranges=np.stack([ranges[..., 0].min(0), ranges[..., 1].max(0)], axis=1),
        float_threshold=detector.rule(BIN_ENDS.repeat(float_counts.sum(0, np.intp))),
        int8_threshold=detector.rule(BIN_ENDS.repeat(int8_counts.sum(0, np.intp))),
    )
