"""A gateway's boards during a run. Only weights, sums and histograms leave this module."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from tinyrads.boards.errors import BoardError
from tinyrads.detector import Detector
from tinyrads.events import Listener, Note
from tinyrads.federation.averaging import AVERAGINGS, objections
from tinyrads.federation.participants import Task, Update
from tinyrads.federation.roster import Roster, in_parallel
from tinyrads.federation.summaries import Calibration, Moments, histogram
from tinyrads.fleet import BoardParticipant, enlisted, hand_over, open_fleet, supplied_fleet
from tinyrads.flower import messages
from tinyrads.flower.messages import Census, Request, Verb
from tinyrads.gathering import GatheringParticipant, settle
from tinyrads.model import Model
from tinyrads.options import Options
from tinyrads.training import study
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.protocol import Region

_REMINDER = 60.0  # seconds: a board gives up on a host that is silent for ten minutes


class Crew(ABC):
    """Boards with samples. Subclasses say where those come from."""

    members: Sequence[BoardParticipant]

    def __init__(self, model: Model, listener: Listener, stack: ExitStack) -> None:
        self.model, self.listener = model, listener
        self.roster = stack.enter_context(closing(Roster(self.members, listener)))
        self.counts = tuple(member.count for member in self.members)

    @abstractmethod
    def moments(self) -> list[Moments]: ...

    @abstractmethod
    def brief(self, n: int, contents: Contents) -> None: ...

    @abstractmethod
    def calibrate(self) -> list[Calibration]: ...

    @abstractmethod
    def install(self) -> None: ...

    def adopt(self, model: Model) -> None:
        """Take the run's model as it now is. Weights reach the boards with each round."""
        old, new = self.model.detector.scaler, model.detector.scaler
        self.model = replace(model, kind=self.model.kind)
        if not np.array_equal((old.offset, old.gain), (new.offset, new.gain)):
            in_parallel(self._rescale, range(len(self.members)))

    def round(self, task: Task, first: int) -> Update | None:
        """The weighted mean of the boards that answer and can be believed."""
        updates = self.roster.round(task, task.seeds(first + len(self.members))[first:])
        if not updates:
            return None
        sound = self.roster.sifted(updates, objections(updates, self.counts, task.weights, 0.0))
        if not sound:
            return Update(np.full(task.weights.size, np.nan), np.nan)  # for the run to refuse
        changes, losses = (np.array(part, np.float64) for part in zip(*sound.values(), strict=True))
        mean, counts = AVERAGINGS["plain"].combine, [self.counts[n] for n in sound]
        return Update(mean(changes, counts), float(mean(losses, counts)))

    def remind(self) -> None:
        for n, member in enumerate(self.members):
            if n not in self.roster.away:
                with suppress(BoardError):  # the next round will miss it
                    member.board.confirm(Region.SETTINGS, b"")

    def _rescale(self, n: int) -> None:
        try:
            self.brief(n, self.model.contents(trainable=True))
        except BoardError:
            self.members[n].board.close()  # it must rejoin, and is briefed then


class SuppliedCrew(Crew):
    """With the gateway's files."""

    def __init__(
        self,
        model: Model,
        paths: list[Path],
        options: Options,
        listener: Listener,
        stack: ExitStack,
    ) -> None:
        # Columns are the same at every site, but each camera has a scene of its own.
        frames = model.detector.blueprint.frames
        if options.zone and not frames:
            raise TinyradsError("The run's model is not for frames. Leave out --zone.")
        self.lesson = study(
            paths, model.kind.name, replace(options, start=None if frames else model)
        )
        for note in self.lesson.notes:
            listener(Note(note))
        for reason, count in Counter(self.lesson.set_aside.values()).items():
            listener(Note(f"Set aside ({reason}): {count:,} of the samples."))
        model, rng = replace(model, kind=self.lesson.kind), np.random.default_rng(options.seed)
        shares = [rng.permutation(share) for share in self.lesson.shares]
        self.members = stack.enter_context(supplied_fleet(model, shares, options, listener))
        super().__init__(model, listener, stack)

    def moments(self) -> list[Moments]:
        rows = np.concatenate(self.lesson.shares)
        return [Moments(len(rows), rows.mean(0, np.float64), rows.var(0, np.float64))]

    def brief(self, n: int, contents: Contents) -> None:
        self.members[n].contents = contents
        self.members[n].enlist()

    def calibrate(self) -> list[Calibration]:
        run, normal = self.model.detector, self.lesson.calibration
        own = Detector.calibrated(run.blueprint, run.weights, run.scaler, run.rule, normal)
        histograms = (histogram(own.judge(normal, int8).scores) for int8 in (False, True))
        return [Calibration(own.ranges, *histograms)]

    def install(self) -> None:
        hand_over(self.members, self.model, self.listener)


class GatheringCrew(Crew):
    """With what the boards' own sensors gather."""

    members: Sequence[GatheringParticipant]

    def __init__(
        self, model: Model, options: Options, listener: Listener, stack: ExitStack
    ) -> None:
        boards = stack.enter_context(open_fleet(model, options, listener))
        contents = model.contents(trainable=True)
        self.members = [GatheringParticipant(b, contents, options.gather, listener) for b in boards]
        stack.enter_context(enlisted(self.members))
        super().__init__(model, listener, stack)

    def moments(self) -> list[Moments]:
        return in_parallel(GatheringParticipant.moments, self.members)

    def brief(self, n: int, contents: Contents) -> None:
        self.members[n].brief(contents)

    def calibrate(self) -> list[Calibration]:
        return settle(self.members, self.model.detector.weights, self.listener)

    def install(self) -> None:
        """Each board saved the model as it set its own threshold."""


class Site:
    """Answers a run. The boards are held from its first request until its last, or `close`."""

    def __init__(self, name: str, paths: list[Path], options: Options, listener: Listener) -> None:
        self.name, self.paths, self.options, self.listener = name, paths, options, listener
        self.stack, self.reminded = ExitStack(), time.monotonic()
        self.crew: Crew | None = None
        self.result: Model | None = None

    def close(self) -> None:
        """Let the boards go back to watching."""
        self.crew = None
        self.stack.close()

    def idle(self) -> None:
        if self.crew and time.monotonic() - self.reminded > _REMINDER:
            self.crew.remind()
            self.reminded = time.monotonic()

    def answer(self, data: bytes) -> bytes:
        request = messages.decode(data, "the run", messages.read_request)
        if request.verb is Verb.ENLIST or not self.crew:
            self.close()
            self.crew = self._muster(request)
        crew = self.crew
        crew.adopt(request.model)
        match request.verb:
            case Verb.ENLIST:
                return messages.encode_census(Census(self.name, crew.counts, crew.moments()))
            case Verb.ROUND:
                update = request.task and crew.round(request.task, request.first)
                return messages.encode_update(update) if update else b""
            case Verb.CALIBRATE:
                return messages.encode_calibrations(crew.calibrate())
            case Verb.INSTALL:
                crew.install()
                self.result = crew.model
                self.close()
                return messages.encode()

    def _muster(self, request: Request) -> Crew:
        self.listener(
            Note(f"Joining a run that trains {request.model.detector.blueprint.network}.")
        )
        options = replace(self.options, seed=request.seed)
        if self.paths:
            return SuppliedCrew(request.model, self.paths, options, self.listener, self.stack)
        return GatheringCrew(request.model, options, self.listener, self.stack)
