"""What the page does with boards, files and the model in hand, through the commands' functions."""

import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tinyrads.boards.session import is_virtual
from tinyrads.capturing import capture
from tinyrads.dashboard import frames
from tinyrads.dashboard.hand import InHand
from tinyrads.dashboard.jobs import Job
from tinyrads.dashboard.station import Station
from tinyrads.dashboard.stations import Stations
from tinyrads.dashboard.workspace import Workspace
from tinyrads.events import Listener, Note
from tinyrads.files import PathLike, existing
from tinyrads.flashing import flash
from tinyrads.model import Model, load_detector, load_for_board, save
from tinyrads.options import Options
from tinyrads.starter import starter
from tinyrads.training import train
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.errors import TinyradsError

_MOST_CAPTURED = 100_000
_LONGEST_WAIT = 60  # seconds between captured readings: only after one can a series be stopped


class Question(TinyradsError):
    """The user must agree first. The page asks, and repeats the request with `agreed`."""


def _ask(agreed: bool, *questions: str) -> None:
    """One answer stands for all, so all are asked at once. An empty one needs no asking."""
    if any(questions) and not agreed:
        raise Question(" ".join(filter(None, questions)))


class Desk:
    """Hold `lock` to act. Long work goes on in jobs, and a snapshot never waits for it."""

    def __init__(self, folder: PathLike, model: Model | PathLike | None = None) -> None:
        self.workspace, self.stations = Workspace(folder), Stations(self._model_with)
        self.lock = threading.Lock()
        self.training: Job | None = None
        self.held: InHand | None = None
        if isinstance(model, Model):
            self.held = InHand(model, "model.safetensors", saved=False)
        elif model:
            self.load(Path(model))

    def close(self) -> None:
        if self.training:
            self.training.close()
        self.stations.close()

    def snapshot(self, shown: int | None = None) -> dict[str, Any]:
        return self.stations.snapshot(shown) | {
            "time": time.time(),
            "folder": str(self.workspace.folder),
            "model": self.held and self.held.snapshot,
            "training": self.training and self.training.snapshot(),
        }

    def add_virtual(self, feed: Path) -> None:
        """It runs the model in hand, or an untrained one for frames."""
        model = self.held.model if self.held else starter()
        self.stations.add_virtual(model, existing(feed), self.workspace.name(feed))

    def capture(self, station: Station, output: Path, count: int, every: float) -> None:
        if not (1 <= count <= _MOST_CAPTURED and 0 <= every <= _LONGEST_WAIT):
            raise TinyradsError(
                f"Capture 1 to {_MOST_CAPTURED:,} readings, 0 to {_LONGEST_WAIT} seconds apart. "
                "`tinyrads capture` can wait longer."
            )

        def work(port: str, listener: Listener) -> None:
            capture(output, port, count=count, every=every, listener=listener)
            station.note(f"Saved {count} in {self.workspace.name(output)}")

        station.begin("Capturing", work)

    def send(self, station: Station, agreed: bool = False) -> None:
        """With no model in hand, a new Nano gets an untrained one, so that it can capture."""
        station.require_idle()
        held, hello, device = self.held, station.hello, station.device
        if held and hello and hello.fingerprint == held.contents.fingerprint:
            unknown = f"{station.name} has a model that was not loaded here. Replace it?"
            _ask(agreed or bool(station.model), unknown)
        elif device and (device.serial or device.bootloader):
            what = held.name if held else "an untrained model"
            _ask(agreed, f"Replace all on {station.name} with new firmware and {what}?")
        else:
            raise TinyradsError(
                f"{station.name} does not run the network of {self._in_hand().name}, and only a "
                "Nano on USB can be flashed. Load another model, or add a virtual board."
            )

        def work(port: str, listener: Listener) -> None:
            for outcome in flash(held.model if held else None, port, listener=listener).values():
                station.note(outcome)

        station.begin("Receiving the model", work)

    def sketch(self, station: Station) -> dict[str, Any]:
        if station.pixels is None:
            raise TinyradsError(f"{station.name} has sent no frame to draw on. Wait for one.")
        return frames.sketch(station.view, station.pixels)

    def save_zone(self, output: Path, shapes: list[Any], frame: str, agreed: bool = False) -> None:
        _ask(agreed, self.workspace.claim(output, ".json"))
        frames.write_zone(output, shapes, frame)

    def load(self, path: Path, agreed: bool = False) -> None:
        model = load_for_board(path)
        _ask(agreed, self._dropping())
        self.held = InHand(model, self.workspace.name(path))
        if self.training and self.training.status == "done":
            self.training = None  # its losses are another model's

    def save(self, path: Path, agreed: bool = False) -> None:
        model = self._in_hand().model
        _ask(agreed, self.workspace.claim(path, ".safetensors"))
        save(model, path)
        self.held = InHand(model, self.workspace.name(path))

    def set_threshold(self, threshold: float) -> None:
        """For the model in hand, and for every board that runs it."""
        old = self._in_hand()
        running = [s for s in self.stations if s.hello and self._model_with(s.hello.checksum)]
        for station in running:
            station.require_idle()
        self.held = old.with_threshold(threshold)
        for station in running:
            self.send(station, agreed=True)

    def train(
        self,
        data: Path,
        output: Path,
        where: str,
        agreed: bool = False,
        *,
        may_flash: bool = False,
        carry_on: bool = False,
        **options: Any,
    ) -> None:
        """`where` is "host", "connected" or "virtual:N"; `options` are those of `Options`."""
        if self.training and self.training.active:
            raise TinyradsError("A training is under way. Stop it, or wait for it.")
        options["start"] = load_detector(self._in_hand().model) if carry_on else None
        options["confirm"] = lambda question: may_flash
        Options(**options)  # what is wrong is refused before any board stops watching
        existing(data)
        trainers = [] if where == "host" or is_virtual(where) else self._trainers()
        _ask(agreed, self.workspace.claim(output, ".safetensors"), self._dropping())
        name = self.workspace.name(output)

        def work(listener: Listener) -> None:
            with ExitStack() as stack:
                ports = [stack.enter_context(station.lent("Training")) for station in trainers]
                boards = where if is_virtual(where) else ",".join(ports) or None
                model = train(data, output, listener=listener, boards=boards, **options)
                if isinstance(model, Model):
                    self.held = InHand(model, name)
            listener(Note(f"Wrote {name}."))

        aliases = {station.device.name: station.name for station in trainers if station.device}
        self.training = Job("Training", work, aliases)

    def started_training(self) -> Job:
        if not self.training:
            raise TinyradsError("No training has been started. Start one.")
        return self.training

    def _trainers(self) -> list[Station]:
        stations = [station for station in self.stations if station.event["state"] != "lost"]
        if not stations:
            raise TinyradsError("No board is connected to train on. Add one, or train elsewhere.")
        for station in stations:
            station.require_idle()
        return stations

    def _in_hand(self) -> InHand:
        if not self.held:
            raise TinyradsError("There is no model yet. Load one, or train one.")
        return self.held

    def _dropping(self) -> str:
        """The question to ask before another model takes its place."""
        held = self.held
        return f"{held.name} has unsaved changes. Drop them?" if held and not held.saved else ""

    def _model_with(self, checksum: int) -> Contents | None:
        held = self.held
        return held.contents if held and held.contents.checksum == checksum else None
