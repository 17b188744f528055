"""The host's side of training: hand out weights, take in changes, combine them."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tinyrads.events import Epoch, Listener, Note
from tinyrads.federation.averaging import AVERAGINGS, objections
from tinyrads.federation.checkpoint import Checkpoint, Standing
from tinyrads.federation.packing import pack, unpack
from tinyrads.federation.participants import Participant, Task, Update
from tinyrads.federation.roster import RETRY, Roster
from tinyrads.federation.steering import BOARD_EPSILON, rounds_an_epoch, steer
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats, Training

PATIENCE = 60.0  # seconds for which a run waits with nobody to train
_STRETCH_STEPS = 1000  # at least, between fresh rounds
_STRETCH_EPOCHS = 20  # but at most so many epochs


class Diverged(TinyradsError):
    exit_code = 4


@dataclass(frozen=True)
class Schedule:
    training: Training
    epochs: int
    seed: int = 0
    averaging: str = "steady"
    packed: bool = False  # changes travel in four bits; otherwise weights do, in float32
    first_loss: float = 0.0  # of a sample: the most that sound training may show
    boards: tuple[int, ...] = ()  # samples on each board, if the participants are gateways


class Outcome(NamedTuple):
    weights: Floats
    counts: tuple[int, ...]  # of samples, by participant
    losses: Floats  # epochs x participants; NaN where one had no part


def federate(
    participants: Sequence[Participant],
    weights: Floats,
    schedule: Schedule,
    listener: Listener,
    checkpoint: Checkpoint | None = None,
) -> Outcome:
    """Train from `weights`, or from the checkpoint if it is of this run."""
    losses = np.full((schedule.epochs, len(participants)), np.nan, np.float32)
    standing = Standing(0, weights, weights, np.zeros((2, weights.size), np.float32), losses)
    if checkpoint and (saved := checkpoint.load()):
        listener(Note(f"Resuming after epoch {saved.done}, from {checkpoint.path}."))
        standing = saved
    with closing(Roster(participants, listener)) as roster:
        run = _Run(roster, schedule, standing)
        while standing.done < schedule.epochs:
            run.epoch()
            if checkpoint and standing.done % run.stretch == 0:
                checkpoint.save(standing)
    for participant, missed in zip(participants, np.isnan(standing.losses).sum(0), strict=True):
        if missed:
            listener(Note(f"{participant.name} missed {missed} of {schedule.epochs} epochs."))
    return Outcome(standing.weights, run.counts, standing.losses)


class _Run:
    """Every `stretch` epochs the participants forget their optimizer's state and what they owe.
    They then hold nothing that a checkpoint lacks, so a resumed run equals an unbroken one."""

    def __init__(self, roster: Roster, schedule: Schedule, standing: Standing) -> None:
        self.roster, self.schedule, self.standing = roster, schedule, standing
        self.names = [participant.name for participant in roster.participants]
        self.counts = tuple(participant.count for participant in roster.participants)
        boards = schedule.boards or self.counts
        self.combine, steered = AVERAGINGS[schedule.averaging]
        steps = max(1, min(boards) // schedule.training.batch)
        parts = rounds_an_epoch(schedule.training, schedule.epochs, steps)
        self.steered = bool(steered and parts and len(boards) > 1)
        self.parts = parts if self.steered else 1
        self.stretch = min(-(-_STRETCH_STEPS // steps), _STRETCH_EPOCHS)
        self.step: bytes | None = None

    def epoch(self) -> None:
        standing, schedule = self.standing, self.schedule
        losses: dict[int, list[float]] = {}
        for part in range(self.parts):
            rounds, training = standing.done * self.parts + part, schedule.training
            rate = training.rate * (1 - training.anneal * rounds / (schedule.epochs * self.parts))
            fresh = part == 0 and standing.done % self.stretch == 0
            task = Task(
                standing.shared, self.step, schedule.packed, fresh, part, self.parts, 0, rate
            )
            if self.steered:
                task = task._replace(rate=training.rate, epsilon=BOARD_EPSILON)
            updates = self._updates(task)
            self._advance(updates, rounds, rate)
            for n, update in updates.items():
                losses.setdefault(n, []).append(update.loss)
        means = {n: sum(each) / len(each) for n, each in sorted(losses.items())}
        standing.losses[standing.done, list(means)] = list(means.values())
        standing.done += 1
        named = {self.names[n]: loss for n, loss in means.items()}
        self.roster.listener(Epoch(standing.done, schedule.epochs, named))

    def _updates(self, task: Task) -> dict[int, Update]:
        """Run a round, again if need be, until it gives updates that can be believed."""
        task = task._replace(entropy=(self.schedule.seed, self.standing.done, task.part))
        seeds = task.seeds(len(self.counts))
        deadline = None
        while True:
            updates = self.roster.round(task, seeds)
            reasons = objections(updates, self.counts, task.weights, self.schedule.first_loss)
            if len(reasons) == len(self.counts):
                raise Diverged(
                    f"Training diverged in epoch {self.standing.done + 1}: on {self.names[0]}, "
                    f"{reasons[0]}. The learning rate {self.schedule.training.rate:g} is too high "
                    "for this data. No model was saved. Give a lower --rate."
                )
            if sound := self.roster.sifted(updates, reasons):
                return sound
            deadline = deadline or time.monotonic() + PATIENCE
            if time.monotonic() > deadline:
                raise TinyradsError(
                    f"Nobody is left to train. {self.roster.trouble} The same command will resume."
                )
            time.sleep(RETRY)

    def _advance(self, updates: dict[int, Update], rounds: int, rate: float) -> None:
        standing = self.standing
        changes = np.array([update.change for update in updates.values()], np.float64)
        change = self.combine(changes, [self.counts[n] for n in updates])
        if self.steered:
            change32 = change.astype(np.float32)
            standing.weights = steer(standing.weights, standing.moments, change32, rounds, rate)
        else:
            standing.weights = (standing.weights + change).astype(np.float32)
        if self.schedule.packed:
            self.step = pack(standing.weights - standing.shared)
            standing.shared = standing.shared + unpack(self.step, len(change))
        else:
            standing.shared = standing.weights
