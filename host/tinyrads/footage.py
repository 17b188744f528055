"""Frames judged one by one: on a board, as a stream, or with a picture of each."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tinyrads.detector import Verdicts
from tinyrads.files import PathLike, check_output
from tinyrads.kinds.frames import Frames, FrameSamples
from tinyrads.model import Model
from tinyrads.pictures import write_picture
from tinyrads.streams import Alarm, Freeze
from tinyrads.vision.embed import see
from tinyrads.vision.learn import adapt
from tinyrads.vision.reading import read_frames
from tinyrads.vision.view import Fault, Sight

if TYPE_CHECKING:
    from tinyrads.boards.board import Board


def judge_frames(
    model: Model,
    path: Path,
    int8: bool,
    board: "Board | None",
    stream: bool,
    overlay: PathLike | None,
) -> Iterator[tuple[FrameSamples, Verdicts]]:
    kind, detector = model.kind, model.detector
    assert isinstance(kind, Frames)
    if overlay:
        check_output(Path(overlay), [path], folder=True)
    alarm, freeze = Alarm(model.alarm, detector.int8_threshold), Freeze()
    for shot in read_frames(path):
        verdicts = None
        if board and shot.pixels is not None:
            verdict, seen = board.see(shot.pixels, int8)
            sight, verdicts = Sight.from_bytes(seen), detector.from_board(verdict)
        else:
            sight = see(kind.view, shot.pixels)
        if stream and shot.pixels is not None and freeze.take(shot.pixels):
            sight = replace(sight, fault=Fault.FROZEN)
        samples = kind.samples([shot.id], [sight], [shot])
        verdicts = verdicts or detector.judge(samples.values, int8)
        if stream:
            verdicts = alarm.steady(verdicts)
            if model.alarm.adapt and alarm.quiet and shot.pixels is not None and not sight.fault:
                kind = replace(kind, view=adapt(kind.view, shot.pixels))
        if overlay:
            picture = kind.overlay(shot.pixels, sight, verdicts.alarms[0], verdicts.places[0, 0])
            name = shot.id if shot.id.endswith(".png") else f"{shot.id}.png"
            write_picture(Path(overlay, name), picture)
        yield samples, verdicts
