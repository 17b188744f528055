"""From verdicts to a steady alarm: the reference for `tinyrads_watch.c`."""

from collections import deque
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tinyrads.detector import UNSEEN, Verdicts
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Blueprint
from tinyrads_codegen.protocol import DIGEST_STRIDE, FROZEN_REPEATS


@dataclass(frozen=True)
class AlarmRule:
    """Raise when `needs` of the last `window` samples are above the threshold. Clear after a
    whole window at or below `release` times the threshold."""

    needs: int = 1
    window: int = 1
    release: float = 0.9
    adapt: bool = False  # frames: follow daylight and weather while all is normal

    @classmethod
    def usual(cls, blueprint: Blueprint) -> Self:
        """A person stays for several frames, but a sensor's one spike may be all there is."""
        return cls(2, 3) if blueprint.frames else cls()

    def __post_init__(self) -> None:
        if not 1 <= self.needs <= self.window <= 32:
            raise TinyradsError(
                f"An alarm cannot need {self.needs} of {self.window} samples. "
                "Give K/N with 1 <= K <= N <= 32."
            )


class Alarm:
    def __init__(self, rule: AlarmRule, threshold: float) -> None:
        self.rule, self.low = rule, np.float32(rule.release) * np.float32(threshold)
        self.history = deque[bool](maxlen=rule.window)
        self.calm, self.raised = 0, False

    def steady(self, verdicts: Verdicts) -> Verdicts:
        """The next verdicts, with the alarm as it stands after each."""
        pairs = zip(verdicts.scores.tolist(), verdicts.alarms.tolist(), strict=True)
        alarms = [score == UNSEEN or self._take(score, above) for score, above in pairs]
        return verdicts._replace(alarms=np.array(alarms))

    def _take(self, score: float, above: bool) -> bool:
        self.history.append(above)
        self.calm = 0 if score > self.low else self.calm + 1
        if sum(self.history) >= self.rule.needs:
            self.raised = True
        elif self.calm >= self.rule.window:
            self.raised = False
        return self.raised

    @property
    def quiet(self) -> bool:
        return not self.raised and not any(self.history)


class Freeze:
    """Notices a frame that comes again and again, which the noise of a live camera rules out."""

    def __init__(self) -> None:
        self.last, self.repeats = b"", 0

    def take(self, pixels: NDArray[np.uint8]) -> bool:
        some = pixels.ravel()[::DIGEST_STRIDE].tobytes()
        self.last, self.repeats = some, self.repeats + 1 if some == self.last else 0
        return self.repeats >= FROZEN_REPEATS
