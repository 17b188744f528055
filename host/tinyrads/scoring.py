"""Scores a user's files, on the host or on a board."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tinyrads.detector import Verdicts
from tinyrads.events import Listener, Step, unheard
from tinyrads.files import PathLike, existing
from tinyrads.kinds.base import Samples
from tinyrads.model import AnyModel, Model, load
from tinyrads.model import Scores as Scores
from tinyrads.streams import Alarm
from tinyrads_codegen.errors import TinyradsError

if TYPE_CHECKING:
    from tinyrads.boards.board import Board

Judged = Iterator[tuple[Samples, Verdicts]]


def score(model: AnyModel | PathLike, data: PathLike, **options: Any) -> dict[str, NDArray[Any]]:
    """The columns of `tinyrads score`, whole. The options are those of `score_runs`."""
    runs = list(score_runs(model, data, **options))
    return {heading: np.concatenate([run[heading] for run in runs]) for heading in runs[0]}


def score_runs(
    model: AnyModel | PathLike,
    data: PathLike,
    *,
    int8: bool = False,
    board: str | None = None,
    stream: bool = False,
    overlay: PathLike | None = None,
    listener: Listener = unheard,
) -> Iterator[Scores]:
    """Score in runs of samples, so that memory does not grow with the data.

    With `stream` the samples are taken as a board takes its readings: in int8 and in order,
    under the model's rule for raising and clearing the alarm.
    """
    model, path, int8 = load(model), existing(data), int8 or stream
    frames = isinstance(model, Model) and model.detector.blueprint.frames
    if overlay and not frames:
        raise TinyradsError(
            f"Only frames can be overlaid, and {path} is none. Leave out --overlay."
        )
    if stream and board:
        raise TinyradsError("A board streams its own sensor. Use `tinyrads watch`, or no --board.")
    if isinstance(model, Model):
        runs = _runs(model, path, int8, board, stream, overlay)
    elif stream:
        raise TinyradsError(f"The samples of {path} are not one stream. Leave out --stream.")
    else:
        runs = model.score_runs(path, int8, board)
    done = 0
    listener(Step("Scoring"))
    for run in runs:
        done += len(run["id"])
        listener(Step("Scoring", done))
        yield run


def _runs(
    model: Model, path: Path, int8: bool, board: str | None, stream: bool, overlay: PathLike | None
) -> Iterator[Scores]:
    judged: Judged
    with _session(model, board, int8) as session:
        if model.detector.blueprint.frames and (session or stream or overlay):
            from tinyrads.footage import judge_frames

            judged = judge_frames(model, path, int8, session, stream, overlay)
        else:
            judged = _judge(model, path, int8, session, stream)
        for samples, verdicts in judged:
            columns: Scores = {
                "id": samples.ids,
                "score": verdicts.scores,
                "alarm": verdicts.alarms,
            }
            columns |= model.kind.explain(samples, verdicts)
            if stream and "state" in columns:
                suspect = (verdicts.scores > model.detector.int8_threshold) & ~verdicts.alarms
                columns["state"] = np.where(suspect, "suspect", np.array(columns["state"]))
            yield columns


def _judge(model: Model, path: Path, int8: bool, board: "Board | None", stream: bool) -> Judged:
    alarm = Alarm(model.alarm, model.detector.int8_threshold)
    for samples in model.kind.read(path):
        if board:
            verdicts = model.detector.from_board(board.score(samples.values, int8))
        else:
            verdicts = model.detector.judge(samples.values, int8)
        yield samples, alarm.steady(verdicts) if stream else verdicts


@contextmanager
def _session(model: Model, choice: str | None, int8: bool) -> Iterator["Board | None"]:
    if not choice:
        yield None
        return
    from tinyrads.boards.session import open_board

    contents = model.contents(trainable=None if int8 else True)
    with open_board(choice, contents.blank()) as board:
        board.load(contents)
        yield board
