"""What a board sees, as it happens."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count as counter
from typing import Any

import numpy as np

from tinyrads.boards.board import Board, fault_name
from tinyrads.boards.session import open_board
from tinyrads.files import PathLike
from tinyrads.model import AnyModel, load_for_board
from tinyrads_codegen.protocol import State

_PERIOD = 0.1  # seconds between readings, at least: as when the board is alone


def watch(
    model: AnyModel | PathLike | None = None,
    board: str = "auto",
    *,
    everything: bool = False,
    count: int | None = None,
) -> Iterator[dict[str, Any]]:
    """An event for each change of state, or for every reading. The board runs its own model, or
    for the while the one given."""
    contents = load_for_board(model).contents() if model else None
    with open_board(board, None) as session:
        if contents:
            session.load(contents)
        last = None
        for _ in range(count) if count else counter():
            due = time.monotonic() + _PERIOD
            event = describe(session, session.tick(), contents.features if contents else ())
            if everything or (event["state"], event.get("fault")) != last:
                yield event
            last = event["state"], event.get("fault")
            session.keep_until(due)


def describe(board: Board, tick: np.void, features: Sequence[str] = ()) -> dict[str, Any]:
    """A board's tick, ready for JSON."""
    verdict, state = tick["verdict"], State(tick["state"])
    event: dict[str, Any] = {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "board": board.name,
        "state": state.name.lower(),
    }
    if verdict["fault"]:
        return event | {"fault": fault_name(verdict["fault"])}
    if state in (State.LEARNING, State.BUSY):
        return event | {"gathered": int(tick["gathered"])}
    event |= {"score": float(verdict["score"]), "threshold": float(tick["threshold"])}
    if board.hello.frames and (verdict["alarm"] or state is State.BESIDE):
        event["box"] = tick["box"].tolist()
    elif verdict["alarm"] and "lstm" not in board.hello.network:  # which blames no one feature
        places = verdict["places"][: board.hello.inputs].tolist()
        event["why"] = [features[n] if features else n + 1 for n in places]
    return event
