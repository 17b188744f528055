"""Untrained models, with which a new board can capture, gather and learn."""

from typing import Any

import numpy as np

from tinyrads.detector import Detector
from tinyrads.kinds.base import Kind
from tinyrads.model import Model
from tinyrads.nn.layers import initial_weights
from tinyrads.streams import AlarmRule
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.sensors import ACCELEROMETER_FEATURES


def starter(sensor: str | None = None) -> Model:
    """For the camera, which then watches its whole frame, or for the accelerometer."""
    kind: Kind[Any]
    if sensor in (None, "none", "camera"):
        from tinyrads.kinds.frames import Frames

        kind, recipe = Frames.starter()
    elif sensor and sensor.startswith("accelerometer"):
        from tinyrads.kinds.table import Table

        kind, recipe = Table.starter(ACCELEROMETER_FEATURES)
    else:
        raise TinyradsError(
            f"The sensor {sensor} needs a model that tells its features. Train one on a table of "
            "its readings, and give that."
        )
    weights = initial_weights(recipe.blueprint.network, np.random.default_rng(0))
    detector = Detector.untrained(recipe.blueprint, weights, recipe.scaler, recipe.rule)
    return Model(kind, detector, AlarmRule.usual(recipe.blueprint))
