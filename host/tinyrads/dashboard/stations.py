"""The boards that the page has: finding, adding and removing them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from tinyrads.boards import discovery
from tinyrads.boards.discovery import Device
from tinyrads.boards.session import is_virtual
from tinyrads.census import list_boards
from tinyrads.dashboard.alarms import Alarms
from tinyrads.dashboard.station import Station
from tinyrads.model import Model
from tinyrads.sequences.model import Forecaster
from tinyrads.simulating import simulated
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.errors import TinyradsError

MOST_BOARDS = 16


class Stations:
    """Each has a number that is never used again, so a stale page cannot reach another board."""

    def __init__(self, model_with: Callable[[int], Contents | None]) -> None:
        self.model_with, self.alarms = model_with, Alarms()
        self.numbered: dict[int, Station] = {}
        self.numbers, self.virtual_numbers = count(1), count(1)

    def __iter__(self) -> Iterator[Station]:
        return iter(list(self.numbered.values()))

    def __getitem__(self, number: int) -> Station:
        if station := self.numbered.get(number):
            return station
        raise TinyradsError("That board has been removed. Choose another.")

    def snapshot(self, shown: int | None) -> dict[str, Any]:
        boards = dict(self.numbered)
        return {
            "boards": [station.summary() | {"number": n} for n, station in boards.items()],
            "shown": boards[shown].details() | {"number": shown} if shown in boards else None,
            "alarms": self.alarms.snapshot(),
        }

    def find(self) -> list[dict[str, Any]]:
        """The Nanos on USB that are not connected yet."""
        ports = [device.port for device in discovery.nanos() if not self._has(device)]
        return [asdict(entry) for entry in list_boards(",".join(ports))] if ports else []

    def connect(self, choice: str) -> None:
        if is_virtual(choice):
            raise TinyradsError("A virtual board needs data for its sensor. Add it with a feed.")
        for device in discovery.devices(choice):
            if self._has(device):
                raise TinyradsError(f"{device.name} is connected already. Choose it in the list.")
            self._open(device.name, nullcontext(device))

    def add_virtual(self, model: Model | Forecaster, feed: Path, feed_name: str) -> None:
        self._open(f"virtual {next(self.virtual_numbers)}", _virtual(model, feed), feed_name)

    def remove(self, number: int) -> None:
        station = self[number]
        if station.borrower:
            raise TinyradsError(f"{station.name} is busy. Stop what it is doing, then remove it.")
        self.numbered.pop(number).close()

    def close(self) -> None:
        for station in self:
            station.close()

    def _has(self, device: Device) -> bool:
        return any(
            station.name == device.name or (station.device and station.device.port == device.port)
            for station in self
        )

    def _open(
        self, name: str, source: AbstractContextManager[Device], feed: str | None = None
    ) -> None:
        if len(self.numbered) >= MOST_BOARDS:
            raise TinyradsError(f"The dashboard holds {MOST_BOARDS} boards. Remove one first.")
        station = Station(name, source, self.alarms, self.model_with, feed)
        self.numbered[next(self.numbers)] = station


@contextmanager
def _virtual(model: Model | Forecaster, feed: Path) -> Iterator[Device]:
    with simulated(model, feed) as port:
        yield Device(port)
