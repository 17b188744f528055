"""Learning where the data is. Only weights, sums and histograms leave the boards."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tinyrads.boards.board import Board, fault_name
from tinyrads.boards.errors import BoardError
from tinyrads.boards.session import open_boards
from tinyrads.events import Listener, Note, Step, unheard
from tinyrads.federation.roster import in_parallel
from tinyrads.federation.rounds import Schedule, federate
from tinyrads.federation.summaries import Calibration, Moments, calibrated, merged_scaler
from tinyrads.files import PathLike
from tinyrads.fleet import BoardParticipant, can_pack, enlisted, open_fleet, with_each
from tinyrads.kinds.base import Recipe
from tinyrads.model import History, Model
from tinyrads.options import Options
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.network import Floats
from tinyrads_codegen.protocol import LESSON_EPOCHS, Region, State

_FEWEST = 16  # samples


def learn(board: str = "auto", samples: int = 0, listener: Listener = unheard) -> dict[str, str]:
    """Let each board gather, train, set its threshold and save, all by itself."""
    with open_boards(board, None) as boards:
        counts = in_parallel(lambda b: take_lesson(b, samples, True, listener), boards)
    return {b.name: f"learned from {n} samples" for b, n in zip(boards, counts, strict=True)}


def take_lesson(board: Board, samples: int, alone: bool, listener: Listener) -> int:
    """Returns how many samples the board gathered."""
    if samples and not _FEWEST <= samples <= board.hello.capacity:
        raise BoardError(
            f"{board.name} cannot gather {samples} samples. "
            f"Ask for {_FEWEST} to {board.hello.capacity}."
        )
    board.gather(samples, alone)
    while (tick := board.tick())["state"] == State.LEARNING:
        listener(Step("Gathering and learning", int(tick["gathered"]), samples or None))
    if tick["state"] == State.FAULT:
        raise BoardError(
            f"{board.name} could not learn (fault '{fault_name(tick['verdict']['fault'])}') "
            "and keeps the model that it had. See to its sensor, and try again."
        )
    return int(tick["gathered"])


class GatheringParticipant(BoardParticipant):
    """With samples of its own. It keeps its reference frame, and sets its own threshold."""

    def __init__(
        self, board: Board, contents: Contents, wanted: int | None, listener: Listener
    ) -> None:
        super().__init__(board, contents, 0)
        self.wanted, self.listener, self.gathered = wanted, listener, 0

    def enlist(self) -> None:
        board = self.board
        board.require(self.contents)
        if self.wanted is None and board.hello.gathered:
            self.gathered = board.hello.gathered
        else:
            wanted = self.gathered or self.wanted or 0
            self.gathered = take_lesson(board, wanted, False, self.listener)
        self.count = self.gathered - self.gathered // 4  # the last quarter sets the threshold
        self.brief(self.contents)

    def brief(self, contents: Contents) -> None:
        self.contents = contents
        self.board.write(Region.SETTINGS, contents.settings.tobytes())

    def moments(self) -> Moments:
        return Moments(self.gathered, *self.board.moments().T)


def redrafted(start: Model, options: Options) -> tuple[Model, int]:
    """The model with the user's choices in it, and the epochs to train it for."""
    old = start.detector
    recipe = options.recipe(Recipe(old.blueprint, old.scaler, old.rule, LESSON_EPOCHS))
    detector = replace(old, blueprint=recipe.blueprint, rule=recipe.rule)
    return replace(start, detector=detector, alarm=options.alarm_rule(start.alarm)), recipe.epochs


def train_on_gathered(
    start: Model, options: Options, listener: Listener, output: PathLike | None
) -> Model:
    """Train one network on boards that each have their own samples, and leave it on them."""
    draft, epochs = redrafted(start, options)
    detector, blueprint = draft.detector, draft.detector.blueprint
    with open_fleet(draft, options, listener) as boards:
        contents = draft.contents(trainable=True)
        members = [GatheringParticipant(b, contents, options.gather, listener) for b in boards]
        with enlisted(members):
            if not blueprint.frames:
                moments = in_parallel(GatheringParticipant.moments, members)
                detector = replace(detector, scaler=merged_scaler(moments))
                contents = replace(draft, detector=detector).contents(trainable=True)
                in_parallel(lambda member: member.brief(contents), members)
            packed = not options.exact and can_pack(draft)
            schedule = Schedule(blueprint.training, epochs, options.seed, options.averaging, packed)
            outcome = federate(members, detector.weights, schedule, listener)
            calibrations = settle(members, outcome.weights, listener)
    detector = calibrated(replace(detector, weights=outcome.weights), calibrations)
    model = replace(draft, detector=detector, history=History(outcome.counts, outcome.losses))
    if blueprint.frames:
        listener(Note("Each board keeps its own reference frame: the model file has none of them."))
    if output:
        model.save(output)
    return model


def settle(
    members: Sequence[GatheringParticipant], weights: Floats, listener: Listener
) -> list[Calibration]:
    """Have each board take the weights, set its own threshold, and save."""
    layout, calibrations = members[0].contents.settings.dtype, []

    def finish(board: Board) -> None:
        board.write(Region.WEIGHTS, weights.tobytes())
        histograms = board.calibrate(int8=False), board.calibrate(int8=True)
        ranges = np.frombuffer(board.read(Region.SETTINGS, layout.itemsize), layout)["ranges"]
        board.save()
        calibrations.append(Calibration(ranges.reshape(-1, 2), *histograms))

    with_each(members, finish, listener)
    if not calibrations:
        raise BoardError("No board was left to set a threshold. Check their cables, and try again.")
    return calibrations
