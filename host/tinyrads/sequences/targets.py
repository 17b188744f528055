"""What each row should have foretold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tinyrads.sequences.log import Log, Mask
from tinyrads.tables.sheet import Doubles
from tinyrads_codegen.network import Floats

_SHARPNESS = 3  # twice the horizon away, a row's nearness has odds of 1 to 2^3


class Targets(NamedTuple):
    known: Mask  # not so, if the unit's rows end before its horizon and with no event
    positive: Mask
    nearness: Floats  # from 1 at an event, through a half at the horizon, to 0


@dataclass(frozen=True)
class Question:
    """Will the event come within `horizon` steps, this one included? Or `exactly` then?"""

    horizon: int
    exactly: bool

    def targets(self, log: Log) -> Targets:
        observed = np.rint((log.times[log.lasts][log.units] - log.times) / log.step)
        left = _steps_left(log, 0)
        if self.exactly:
            positive = _steps_left(log, self.horizon - 0.5) == self.horizon
            nearness = positive.astype(np.float64)
        else:
            positive = left <= self.horizon
            nearness = 1 / (1 + ((left + 0.5) / (self.horizon + 1)) ** _SHARPNESS)
        # An event ends a life: nothing about its last rows is in doubt.
        known = np.isfinite(left) | (observed >= self.horizon)
        return Targets(known, positive, nearness.astype(np.float32))

    def __str__(self) -> str:
        return f"{'exactly in' if self.exactly else 'within'} {self.horizon} steps"


def _steps_left(log: Log, least: float) -> Doubles:
    """To the unit's next event that is `least` steps away or more; infinite if there is none."""
    # Complex numbers sort by their real part first, so one search serves all units.
    moments = log.units + 1j * log.times
    events = np.append(moments[log.events], np.inf)
    found = events[np.searchsorted(events, moments + 1j * least * log.step)]
    return np.where(found.real == log.units, np.rint((found.imag - log.times) / log.step), np.inf)
