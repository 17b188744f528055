"""What takes part in a round, and the participant that trains in NumPy."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tinyrads.detector import Detector
from tinyrads.federation.packing import halved, pack, unpack
from tinyrads.nn.optimizers import Adam
from tinyrads.nn.trainer import Trainer
from tinyrads_codegen.network import ADAM_EPSILON, Floats


class Task(NamedTuple):
    """One round for one participant."""

    weights: Floats  # to start from
    step: bytes | None  # packed: what leads to them from the last round's, for one who has those
    packed: bool  # the answer is to be packed too
    fresh: bool  # forget the optimizer's state and what is owed
    part: int  # of the samples to train on
    parts: int
    seed: int
    rate: float
    epsilon: float = ADAM_EPSILON
    entropy: tuple[int, ...] = ()  # of the round, from which every board's seed comes

    def seeds(self, boards: int) -> list[int]:
        return list(map(int, np.random.SeedSequence(self.entropy).generate_state(boards)))

    def span(self, count: int) -> range:
        return range(self.part * count // self.parts, (self.part + 1) * count // self.parts)


class Update(NamedTuple):
    change: NDArray[np.floating]  # of the weights
    loss: float  # the mean of a sample


class Participant(Protocol):
    """Either method raises TinyradsError if it cannot be reached."""

    name: str
    count: int  # of samples

    def round(self, task: Task) -> Update: ...

    def rejoin(self) -> None: ...


class HostParticipant:
    """Trains in NumPy, as a board would."""

    def __init__(self, name: str, detector: Detector, samples: Floats) -> None:
        self.name, self.count, self.rows = name, len(samples), detector.scaler(samples)
        blueprint = detector.blueprint
        self.trainer = Trainer(blueprint.network, blueprint.training, detector.weights)
        self.owed = np.zeros_like(detector.weights)

    @np.errstate(all="ignore")
    def round(self, task: Task) -> Update:
        if task.fresh:
            self.trainer.reset()
            self.owed[:] = 0
        self.trainer.weights[:] = task.weights
        if isinstance(self.trainer.optimizer, Adam):
            self.trainer.optimizer.epsilon = task.epsilon
        span = task.span(self.count)
        loss = self.trainer.epoch(self.rows[span.start : span.stop], task.seed, task.rate)
        if not task.packed:
            return Update(self.trainer.weights.astype(np.float64) - task.weights, loss)
        change = self.trainer.weights - task.weights + self.owed
        sent = unpack(pack(change), len(change))
        self.owed = halved(change - sent)
        return Update(sent, loss)

    def rejoin(self) -> None:
        """It never leaves."""
