"""One board, watched by a thread that holds its session."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from tinyrads.boards.board import Board, Hello
from tinyrads.boards.discovery import Device
from tinyrads.boards.errors import NoAnswer
from tinyrads.boards.session import GREETING, greet
from tinyrads.dashboard.alarms import Alarms
from tinyrads.dashboard.frames import illustrate
from tinyrads.dashboard.jobs import Job
from tinyrads.events import Listener
from tinyrads.vision.grid import Bytes
from tinyrads.vision.view import View
from tinyrads.watching import describe
from tinyrads_codegen.contents import FRAME_BYTES, FRAME_SHAPE, Contents
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.protocol import Region, Trouble

SILENCE = 4.0  # seconds after which a board's last word no longer counts
_PERIOD = 0.25  # seconds between readings, at least
_REST = 0.02  # seconds after a slow reading, in which others can take the session
_RETRY = 1.0  # seconds between attempts to connect
_ATTENTION = 2.0  # seconds for which frames are fetched after a page has looked
_SCORES = 600
_LINES = 200
_WATCHING = ("normal", "beside", "suspect", "alarm", "fault", "learning")

Event = dict[str, Any]  # of `tinyrads watch`, or a state that only the host knows of


class Station:
    def __init__(
        self,
        name: str,
        source: AbstractContextManager[Device],
        alarms: Alarms,
        model_with: Callable[[int], Contents | None],
        feed: str | None = None,
    ) -> None:
        """`source` lasts as long as the station. `model_with` finds a model by its checksum."""
        self.name, self.alarms, self.model_with, self.feed = name, alarms, model_with, feed
        self.device: Device | None = None
        self.board: Board | None = None
        self.hello: Hello | None = None
        self.model: Contents | None = None  # the one that the board runs, if the host has it
        self.view: View | None = None  # that model's
        self.job: Job | None = None
        self.borrower = ""  # the work that has its port
        self.event: Event = {"state": "starting"}
        self.pixels: Bytes | None = None
        self.picture: bytes | None = None
        self.heard = self.looked = self.pictured = -math.inf
        self.scores = deque[tuple[float, float | None, float | None, str]](maxlen=_SCORES)
        self.log = deque[tuple[float, str]](maxlen=_LINES)
        self.session, self.closed = threading.Lock(), threading.Event()
        self.thread = threading.Thread(target=self._run, args=[source], daemon=True)
        self.thread.start()

    @property
    def busy(self) -> bool:
        return bool(self.job and self.job.active) or self.event["state"] in ("starting", "busy")

    def begin(self, title: str, work: Callable[[str, Listener], object]) -> None:
        """Start work that opens the board's port by itself, as a command does."""
        self.require_idle()

        def run(listener: Listener) -> None:
            try:
                with self.lent(title) as port:
                    work(port, listener)
            except TinyradsError as error:
                self.note(str(error))
                raise

        self.job = Job(title, run)

    def require_idle(self) -> None:
        if self.busy:
            raise TinyradsError(f"{self.name} is busy. Wait for it, or stop what it is doing.")

    def cancel(self) -> None:
        if self.job:
            self.job.stop()

    @contextmanager
    def lent(self, purpose: str) -> Iterator[str]:
        """The port, free for another session. Watching goes on afterwards."""
        with self.session:
            if not self.device:
                raise TinyradsError(f"{self.name} is not running. Remove it, and add another.")
            self._hang_up()
            self._enter({"state": "busy", "detail": purpose})
            self.borrower = purpose
            try:
                yield self.device.port
            finally:
                self.borrower = ""

    def note(self, text: str) -> None:
        self.log.append((time.time(), text))

    def close(self) -> None:
        self.closed.set()
        if self.job:
            self.job.close()
        if board := self.board:
            board.close()  # ends the wait for a board that does not answer
        self.thread.join(SILENCE)

    def summary(self) -> dict[str, Any]:
        event, hello = self.event, self.hello
        if event["state"] in _WATCHING and time.monotonic() - self.heard > SILENCE:
            event = {"state": "silent", "detail": "It has stopped answering."}
        return {
            "name": self.name,
            "port": self.device and self.device.port,
            "feed": self.feed,
            "event": event,
            "busy": self.busy,
            "job": self.job and self.job.snapshot(),
            "hello": hello and vars(hello) | {"checksum": f"{hello.checksum:08x}"},
            "known": bool(self.model),
        }

    def details(self) -> dict[str, Any]:
        """For the board that a page shows. Asking keeps its frames coming."""
        self.looked = time.monotonic()
        fresh = self.picture and self.looked - self.pictured < SILENCE
        return {
            "picture": self.picture and f"{self.pictured:.3f}",
            "fresh": bool(fresh),
            "scores": list(self.scores),
            "log": list(self.log),
        }

    def _run(self, source: AbstractContextManager[Device]) -> None:
        why = "It has stopped. Remove it, and add another."
        try:
            with source as self.device:
                while (pause := self._attend()) and not self.closed.wait(pause):
                    pass
        except (TinyradsError, OSError) as error:
            why = str(error)
        finally:
            self._enter({"state": "lost", "detail": why})
            self.device = None
            self._hang_up()

    def _attend(self) -> float | None:
        """Take one reading; returns the seconds until the next, if there is to be one."""
        with self.session:
            due = time.monotonic() + _PERIOD
            try:
                self._watch(self.board or self._connect())
            except TinyradsError as error:
                self._hang_up()
                # A virtual board that has died leaves its port to some other program.
                if self.feed and not isinstance(error, NoAnswer):
                    return None
                self._enter({"state": "lost", "detail": str(error)})
                return _RETRY
        return max(due - time.monotonic(), _REST)

    def _connect(self) -> Board:
        assert self.device
        self.device = self.device.now()
        self.board = board = greet(self.device, GREETING)
        if board.hello != self.hello:
            hello = board.hello
            self.note(f"On {board.port}: network {hello.network}, model {hello.checksum:08x}")
        self._recognize(board.hello)
        return board

    def _recognize(self, hello: Hello) -> None:
        kept = self.model if self.hello and self.hello.checksum == hello.checksum else None
        self.hello, model = hello, kept or self.model_with(hello.checksum)
        if model is not self.model:
            self.view = View.from_bytes(model.view) if model and model.view else None
            self.model = model

    def _hang_up(self) -> None:
        if self.board:
            self.board.close()
        self.board = None

    def _watch(self, board: Board) -> None:
        self._recognize(board.hello)
        tick = board.tick()
        event = describe(board, tick, self.model.features if self.model else ())
        event["board"] = self.name
        for key in ("score", "threshold"):  # JSON has no NaN
            if not math.isfinite(event.get(key, 0)):
                del event[key]
        self.scores.append(
            (time.time(), event.get("score"), event.get("threshold"), event["state"])
        )
        before = _news(self.event)
        raised = event["state"] in ("alarm", "fault") and _news(event) != before
        seen = event["state"] != "learning" and tick["verdict"]["fault"] != Trouble.NO_READING
        self._enter(event)
        self.heard, picture = time.monotonic(), None
        try:
            if board.hello.frames and seen and (raised or self.heard - self.looked < _ATTENTION):
                box = None if event["state"] == "beside" else event.get("box")
                picture = self._fetch(board, box)
        finally:  # an alarm counts, even if its picture never comes
            if raised:
                self.alarms.add(event, picture)
        if before[0] == "learning" != event["state"]:
            self._hang_up()  # only a greeting tells which model it has now

    def _fetch(self, board: Board, box: list[int] | None) -> bytes:
        frame = board.read(Region.READING, FRAME_BYTES)
        self.pixels = np.frombuffer(frame, np.uint8).reshape(FRAME_SHAPE)
        self.picture, self.pictured = illustrate(self.view, self.pixels, box), time.monotonic()
        return self.picture

    def _enter(self, event: Event) -> None:
        if _news(event) != _news(self.event):
            why = ", ".join(map(str, event.get("why", ())))
            self.note(": ".join(filter(None, (*_news(event), why))))
        self.event = event


def _news(event: Event) -> tuple[str, str]:
    """The part of an event whose change is worth a line in the log."""
    return event["state"], event.get("fault") or event.get("detail", "")
