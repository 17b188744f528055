"""The model in hand: the one that the page shows, changes, saves and sends."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from tinyrads.dashboard.jobs import POINTS
from tinyrads.detector import UNSEEN
from tinyrads.inspecting import inspect
from tinyrads.model import Model
from tinyrads.sequences.model import Forecaster
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.errors import TinyradsError

_SHOWN = "kind", "network", "weights", "epochs"


@dataclass(frozen=True)
class InHand:
    model: Model | Forecaster
    name: str
    saved: bool = True

    @cached_property
    def contents(self) -> Contents:
        return self.model.contents()

    @cached_property
    def snapshot(self) -> dict[str, Any]:
        model, facts, settings = self.model, inspect(self.model), self.contents.settings
        losses = model.history.losses if isinstance(model, Model) else model.losses[:, None]
        epochs = range(len(losses))[:: -(len(losses) // POINTS + 1)][::-1]
        curves = {
            # A single participant may have been the host.
            f"board {number}" if losses.shape[1] > 1 else "loss": [
                (n + 1, float(own[n])) for n in epochs if np.isfinite(own[n])
            ]
            for number, own in enumerate(losses.T, 1)
        }
        return {key: facts[key] for key in _SHOWN} | {
            "name": self.name,
            "saved": self.saved,
            "checksum": f"{self.contents.checksum:08x}",
            "threshold": float(settings["int8_threshold"]),
            "needs": int(settings["alarm_needs"]),
            "window": int(settings["alarm_window"]),
            "losses": curves,
        }

    def with_threshold(self, threshold: float) -> Self:
        """The same for float and int8."""
        if not 0 < threshold < float(UNSEEN):
            raise TinyradsError(f"A threshold of {threshold:g} cannot work. Give one above 0.")
        value = float(np.float32(threshold))
        if isinstance(self.model, Forecaster):
            return replace(self, model=replace(self.model, threshold=value), saved=False)
        if not self.model.detector.trained:
            raise TinyradsError(f"{self.name} has learned nothing yet. Train it first.")
        detector = replace(self.model.detector, float_threshold=value, int8_threshold=value)
        return replace(self, model=replace(self.model, detector=detector), saved=False)
