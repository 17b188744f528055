"""Boards as participants in training."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from tinyrads.boards.board import Board
from tinyrads.boards.errors import BoardError
from tinyrads.boards.session import greet, is_virtual, open_boards
from tinyrads.events import Listener, Note, Step
from tinyrads.federation.packing import unpack
from tinyrads.federation.participants import Task, Update
from tinyrads.federation.roster import in_parallel
from tinyrads.model import Model
from tinyrads.options import Options
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.memory import plan
from tinyrads_codegen.network import Floats
from tinyrads_codegen.protocol import Region

_REJOIN_PATIENCE = 2.0  # seconds


class BoardParticipant(ABC):
    """Trains on a board, whatever samples it has. Subclasses say how it gets them."""

    def __init__(self, board: Board, contents: Contents, count: int) -> None:
        self.board, self.name, self.contents, self.count = board, board.name, contents, count
        self.closed = False

    @abstractmethod
    def enlist(self) -> None:
        """Make a board that has just been greeted ready for rounds."""

    def train(self, span: range, task: Task) -> float:
        return self.board.train(span, task.seed, task.rate, task.epsilon)

    def round(self, task: Task) -> Update:
        board = self.board
        if task.step:
            board.unpack(task.step, task.weights)
        else:
            board.write(Region.WEIGHTS, task.weights.tobytes())
        if task.fresh:
            board.apply()
        loss = self.train(task.span(self.count), task)
        if task.packed:
            return Update(unpack(board.pack(), task.weights.size), loss)
        weights = board.read_floats(Region.WEIGHTS, task.weights.size)
        with np.errstate(invalid="ignore"):
            return Update(weights.astype(np.float64) - task.weights, loss)

    def rejoin(self) -> None:
        """Find the board by its serial number, on whatever port it now has."""
        self.board.close()
        if self.closed:
            return
        self.board = greet(self.board.device.now(), _REJOIN_PATIENCE)
        if self.closed:
            self.board.close()
        self.enlist()

    def close(self) -> None:
        self.closed = True
        self.board.close()


class SuppliedParticipant(BoardParticipant):
    """With the host's samples. If it has no room for them all, they are streamed each round."""

    def __init__(self, board: Board, contents: Contents, samples: Floats) -> None:
        super().__init__(board, contents, len(samples))
        self.samples, self.streamed = samples, len(samples) > board.hello.capacity

    def enlist(self) -> None:
        self.board.load(self.contents)
        if not self.streamed:
            self.board.supply(self.samples)

    def train(self, span: range, task: Task) -> float:
        if not self.streamed:
            return super().train(span, task)
        batch, loss = self.contents.blueprint.training.batch, 0.0
        room = self.board.hello.capacity // batch * batch
        for n, first in enumerate(span[::room]):
            part = self.samples[first : min(first + room, span.stop)]
            self.board.supply(part)
            loss += len(part) * super().train(range(len(part)), task._replace(seed=task.seed ^ n))
        return loss / len(span)


@contextmanager
def open_fleet(model: Model, options: Options, listener: Listener) -> Iterator[list[Board]]:
    """The chosen boards, all with this model's network: the user may have others flashed."""
    assert options.boards
    contents = model.contents(trainable=True)
    plan(contents)
    if is_virtual(options.boards):
        listener(Step("Starting virtual boards"))
    else:
        from tinyrads.flashing import offer_flash

        offer_flash(model, options.boards, options.confirm, listener)
    with open_boards(options.boards, contents.blank()) as boards:
        for board in boards:
            board.require(contents)
        yield boards


@contextmanager
def enlisted(participants: Sequence[BoardParticipant]) -> Iterator[None]:
    with ExitStack() as stack:
        for participant in participants:
            stack.callback(participant.close)
        in_parallel(lambda participant: participant.enlist(), participants)
        yield


@contextmanager
def supplied_fleet(
    draft: Model, shares: list[Floats], options: Options, listener: Listener
) -> Iterator[list[SuppliedParticipant]]:
    with open_fleet(draft, options, listener) as boards:
        contents = draft.contents(trainable=True)
        pairs = zip(boards, _dealt(shares, len(boards)), strict=True)
        participants = [SuppliedParticipant(board, contents, share) for board, share in pairs]
        with enlisted(participants):
            yield participants


def can_pack(model: Model) -> bool:
    """Whether a board has the RAM to exchange packed changes."""
    return plan(model.contents(trainable=True)).packs


def with_each(
    participants: Sequence[BoardParticipant], action: Callable[[Board], None], listener: Listener
) -> None:
    """Have each board save the result. One that is gone by now is named, and stops nothing."""

    def attempt(participant: BoardParticipant) -> str:
        try:
            action(participant.board)
        except BoardError as error:
            return f"{participant.name} keeps the model that it had. {error}"
        return f"{participant.name} has saved the model, and watches with it."

    for outcome in in_parallel(attempt, participants):
        listener(Note(outcome))


def hand_over(participants: Sequence[BoardParticipant], model: Model, listener: Listener) -> None:
    """Leave the model on the boards, except on virtual ones that are about to end."""
    contents = model.contents()
    lasting = [participant for participant in participants if not participant.board.device.alias]
    with_each(lasting, lambda board: board.install(contents), listener)


def _dealt(shares: list[Floats], boards: int) -> list[Floats]:
    if len(shares) == boards:
        return shares
    if len(shares) > 1:
        raise TinyradsError(
            f"There are {len(shares)} sets of data for {boards} boards. Give one set to deal "
            "out, or one for each board."
        )
    if len(shares[0]) < boards:
        raise TinyradsError(f"{len(shares[0])} samples are too few for {boards} boards. Use fewer.")
    return np.array_split(shares[0], boards)
