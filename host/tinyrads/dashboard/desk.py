"""All that the page shows and does: the boards, the model in hand, and its training."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from tinyrads.boards import discovery
from tinyrads.boards.discovery import Device
from tinyrads.boards.session import is_virtual
from tinyrads.capturing import capture
from tinyrads.census import list_boards
from tinyrads.dashboard import frames
from tinyrads.dashboard.alarms import Alarms
from tinyrads.dashboard.jobs import POINTS, Job
from tinyrads.dashboard.station import Station
from tinyrads.dashboard.workspace import Question, Workspace
from tinyrads.detector import UNSEEN
from tinyrads.events import Listener, Note
from tinyrads.files import PathLike, existing
from tinyrads.flashing import flash
from tinyrads.inspecting import inspect
from tinyrads.model import Model, load_detector
from tinyrads.options import Options
from tinyrads.simulating import simulated
from tinyrads.starter import starter
from tinyrads.training import train
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.errors import TinyradsError

MOST_BOARDS = 16
_MOST_CAPTURED = 100_000
_LONGEST_WAIT = 3600  # seconds between two captured readings
_SHOWN = "kind", "network", "weights", "epochs", "threshold", "alarm", "checksum"


@dataclass(frozen=True)
class InHand:
    """The model that the page works on."""

    model: Model
    name: str
    saved: bool = True

    @cached_property
    def contents(self) -> Contents:
        return self.model.contents()

    @cached_property
    def facts(self) -> dict[str, Any]:
        facts, losses = inspect(self.model), self.model.history.losses
        epochs = range(0, len(losses), len(losses) // POINTS + 1)
        curves = {
            f"board {number}": [(n + 1, float(own[n])) for n in epochs if np.isfinite(own[n])]
            for number, own in enumerate(losses.T, 1)
        }
        if len(curves) == 1:  # which may have been the host
            curves = {"loss": curves["board 1"]}
        return {key: facts[key] for key in _SHOWN} | {
            "name": self.name,
            "saved": self.saved,
            "losses": curves,
        }


class Desk:
    """Hold `lock` to act. Long work goes on in jobs, and a snapshot never waits for it."""

    def __init__(self, folder: PathLike, model: Model | PathLike | None = None) -> None:
        self.workspace, self.alarms, self.lock = Workspace(folder), Alarms(), threading.Lock()
        self.stations: dict[int, Station] = {}
        self.numbers, self.virtual_numbers = count(1), count(1)
        self.training: Job | None = None
        self.held: InHand | None = None
        if isinstance(model, Model):
            self.held = InHand(model, "model.safetensors", saved=False)
        elif model:
            self.load(Path(model), agreed=True)

    def close(self) -> None:
        if self.training:
            self.training.close()
        for number in list(self.stations):
            self.stations.pop(number).close()

    def snapshot(self, board: int | None) -> dict[str, Any]:
        stations = dict(self.stations)
        return {
            "time": time.time(),
            "folder": str(self.workspace.folder),
            "boards": [station.summary() | {"number": n} for n, station in stations.items()],
            "shown": stations[board].details() | {"number": board} if board in stations else None,
            "model": self.held and self.held.facts,
            "training": self.training and self.training.snapshot(),
            "alarms": self.alarms.snapshot(),
        }

    # Boards

    def station(self, board: int) -> Station:
        if station := self.stations.get(board):
            return station
        raise TinyradsError("That board has been removed. Choose another.")

    def find(self) -> list[dict[str, Any]]:
        """The Nanos on USB that are not connected yet."""
        ports = [device.port for device in discovery.nanos() if not self._has(device)]
        return [asdict(entry) for entry in list_boards(",".join(ports))] if ports else []

    def connect(self, choice: str) -> None:
        if is_virtual(choice):
            raise TinyradsError("A virtual board needs data for its sensor. Give it a feed.")
        for device in discovery.devices(choice):
            if self._has(device):
                raise TinyradsError(f"{device.name} is connected already. Choose it in the list.")
            self._open(device.name, nullcontext(device))

    def add_virtual(self, feed: Path) -> None:
        """It runs the model in hand, or an untrained one for frames."""
        source = _virtual(self.held.model if self.held else starter(), existing(feed))
        self._open(f"virtual {next(self.virtual_numbers)}", source, self.workspace.name(feed))

    def remove(self, board: int) -> None:
        if self.training and self.training.active and self.station(board).busy:
            raise TinyradsError("A board cannot be removed while it trains. Stop the training.")
        self.station(board).close()
        del self.stations[board]

    def capture(self, board: int, output: Path, count: int, every: float) -> None:
        if not (1 <= count <= _MOST_CAPTURED and 0 <= every <= _LONGEST_WAIT):
            raise TinyradsError(
                f"Capture 1 to {_MOST_CAPTURED:,} readings, 0 to {_LONGEST_WAIT} seconds apart."
            )
        station = self.station(board)

        def work(port: str, listener: Listener) -> None:
            capture(output, port, count=count, every=every, listener=listener)
            station.note(f"Saved {count} in {self.workspace.name(output)}")

        station.begin("Capturing", work)

    def send(self, board: int, agreed: bool) -> None:
        """With no model in hand, a new Nano gets an untrained one, so that it can capture."""
        station, held = self.station(board), self.held
        hello, device = station.hello, station.device
        on_usb = device and (device.serial or device.bootloader)
        if not (held and hello and hello.fingerprint == held.contents.fingerprint):
            if not on_usb:
                raise TinyradsError(
                    f"{station.name} was built for another network, and only a Nano on USB can be "
                    "flashed. Load a model with its network, or add a virtual board."
                )
            if not agreed:
                what = held.name if held else "an untrained model"
                raise Question(f"Replace all on {station.name} with new firmware and {what}?")
        elif not (agreed or station.model):
            raise Question(f"{station.name} has a model that is not loaded here. Replace it?")

        def work(port: str, listener: Listener) -> None:
            for outcome in flash(held and held.model, port, listener=listener).values():
                station.note(outcome)

        station.begin("Receiving the model", work)

    def _has(self, device: Device) -> bool:
        devices = (station.device for station in self.stations.values())
        return any(other and other.name == device.name for other in devices)

    def _open(
        self, name: str, source: AbstractContextManager[Device], feed: str | None = None
    ) -> None:
        if len(self.stations) >= MOST_BOARDS:
            raise TinyradsError(f"The dashboard holds {MOST_BOARDS} boards. Remove one first.")
        self.stations[next(self.numbers)] = Station(name, source, self.alarms, self._known, feed)

    def _known(self, checksum: int) -> Model | None:
        held = self.held
        return held.model if held and held.contents.checksum == checksum else None

    # The zone

    def sketch(self, board: int) -> dict[str, Any]:
        station = self.station(board)
        if station.pixels is None:
            raise TinyradsError(f"{station.name} has sent no frame to draw on. Wait for one.")
        return frames.sketch(station.view, station.pixels)

    def save_zone(self, output: Path, shapes: list[Any], frame: str, agreed: bool) -> None:
        self.workspace.claim(output, ".json", agreed)
        frames.write_zone(output, shapes, frame)

    # The model

    def load(self, path: Path, agreed: bool) -> None:
        model = load_detector(path)
        self._let_go(agreed)
        self.held = InHand(model, self.workspace.name(path))
        if self.training and not self.training.active:
            self.training = None  # its losses are another model's

    def save(self, path: Path, agreed: bool) -> None:
        model = self._in_hand().model
        self.workspace.claim(path, ".safetensors", agreed)
        model.save(path)
        self.held = InHand(model, self.workspace.name(path))

    def set_threshold(self, threshold: float) -> None:
        """For the model in hand, and for every board that runs it."""
        held = self._in_hand()
        if not 0 < threshold < float(UNSEEN):
            raise TinyradsError(f"A threshold of {threshold:g} cannot work. Give one above 0.")
        if not held.model.detector.trained:
            raise TinyradsError(f"{held.name} has learned nothing yet. Train it first.")
        running = {
            number: station
            for number, station in self.stations.items()
            if station.hello and station.hello.checksum == held.contents.checksum
        }
        for station in running.values():
            station.require_idle()
        value = float(np.float32(threshold))
        detector = replace(held.model.detector, float_threshold=value, int8_threshold=value)
        self.held = InHand(replace(held.model, detector=detector), held.name, saved=False)
        for number in running:
            self.send(number, agreed=True)

    def _in_hand(self) -> InHand:
        if not self.held:
            raise TinyradsError("There is no model yet. Load one, or train one.")
        return self.held

    def _let_go(self, agreed: bool) -> None:
        if self.held and not (self.held.saved or agreed):
            raise Question(f"The changes to {self.held.name} are not saved. Drop them?")

    # Training

    def run(self) -> Job:
        if not self.training:
            raise TinyradsError("No training has been started. Start one.")
        return self.training

    def train(
        self,
        data: Path,
        output: Path,
        where: str,
        agreed: bool,
        *,
        flash: bool = False,
        carry_on: bool = False,
        **options: Any,
    ) -> None:
        """`where` is "host", "connected" or "virtual:N"; `options` are those of `Options`."""
        if self.training and self.training.active:
            raise TinyradsError("A training is under way. Stop it, or wait for it.")
        options |= {"start": self._in_hand().model if carry_on else None}
        options |= {"boards": where if is_virtual(where) else None, "confirm": lambda _: flash}
        Options(**options)
        existing(data)
        trainers = self._trainers(where)
        self._agree_to_train(output, carry_on, agreed)

        def work(listener: Listener) -> None:
            with ExitStack() as stack:
                ports = [stack.enter_context(station.lent("Training")) for station in trainers]
                boards = {"boards": ",".join(ports)} if ports else {}
                model = train(data, output, listener=listener, **options | boards)
                name = self.workspace.name(output)
                if isinstance(model, Model):
                    self.held = InHand(model, name)
            listener(Note(f"Wrote {name}."))

        aliases = {station.device.name: station.name for station in trainers if station.device}
        self.training = Job("Training", work, aliases)

    def _trainers(self, where: str) -> list[Station]:
        if where == "host" or is_virtual(where):
            return []
        stations = [s for s in self.stations.values() if s.event["state"] != "lost"]
        if where != "connected" or not stations:
            raise TinyradsError("No board is connected to train on. Add one, or train on the host.")
        for station in stations:
            station.require_idle()
        return stations

    def _agree_to_train(self, output: Path, carry_on: bool, agreed: bool) -> None:
        """One "yes" answers all, so all is asked at once."""
        questions = []
        for check in (
            lambda: self.workspace.claim(output, ".safetensors", agreed),
            lambda: self._let_go(agreed or carry_on),
        ):
            try:
                check()
            except Question as question:
                questions.append(str(question))
        if questions:
            raise Question(" ".join(questions))


@contextmanager
def _virtual(model: Model, feed: Path) -> Iterator[Device]:
    with simulated(model, feed) as port:
        yield Device(port)
