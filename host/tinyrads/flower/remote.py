"""Gateways as a run sees them: participants that come and go."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar

from tinyrads.events import Listener, Note, Step
from tinyrads.federation.participants import Task, Update
from tinyrads.federation.roster import RETRY
from tinyrads.federation.summaries import Calibration
from tinyrads.flower import messages
from tinyrads.flower.messages import Census, Fields, Request, Verb
from tinyrads.model import Model
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Network

T = TypeVar("T")

MOST_GATEWAYS = 256

_FINISHING = 300.0  # seconds for each step after the rounds, in which no roster keeps time


class Carrier(Protocol):
    def nodes(self) -> list[int]: ...

    def ask(self, node: int, request: bytes, patience: float | None = None) -> bytes: ...


class Directory:
    """Enlists each node that connects. A gateway is known by its name, as its node changes."""

    def __init__(self, carrier: Carrier, model: Model, seed: int, listener: Listener) -> None:
        self.carrier, self.model, self.seed, self.listener = carrier, model, seed, listener
        self.pool, self.lock = ThreadPoolExecutor(MOST_GATEWAYS), threading.Lock()
        self.calls: dict[int, Future[Census | None]] = {}

    def close(self) -> None:
        self.pool.shutdown(wait=False)

    def present(self) -> dict[int, Census]:
        """The gateways that are connected and ready, by node."""
        with self.lock:
            self.calls = {
                node: self.calls.get(node) or self.pool.submit(self._enlist, node)
                for node in self.carrier.nodes()
            }
            ended = {node: call.result() for node, call in self.calls.items() if call.done()}
        return {node: census for node, census in ended.items() if census}

    def assemble(self, wanted: int) -> list["Remote"]:
        """Wait for so many. They come by name, so that each gets the same seeds every time."""
        while len(present := self.present()) < wanted:
            self.listener(Step("Waiting for gateways", len(present), wanted))
            time.sleep(RETRY)
        gateways: list[Remote] = []
        for node, census in sorted(present.items(), key=lambda entry: entry[1].name):
            if gateways and gateways[-1].name == census.name:
                raise TinyradsError(f"Two gateways are called {census.name}. Give each a --name.")
            gateways.append(Remote(self, node, census, sum(len(g.census.counts) for g in gateways)))
        return gateways

    def ask(
        self,
        node: int,
        name: str,
        request: Request,
        read: Callable[[Network, Fields], T],
        patience: float | None = None,
    ) -> T:
        if not (reply := self.carrier.ask(node, messages.encode_request(request), patience)):
            raise TinyradsError(f"No answer came from {name}. See the messages on its host.")
        return messages.decode(reply, name, partial(read, request.model.detector.blueprint.network))

    def _enlist(self, node: int) -> Census | None:
        request = Request(Verb.ENLIST, self.model, self.seed)
        try:
            census = self.ask(node, f"node {node}", request, messages.read_census)
        except TinyradsError as error:
            self.listener(Note(f"A gateway could not join. {error}"))
            return None
        counts = " + ".join(f"{count:,}" for count in census.counts)
        self.listener(Note(f"{census.name} is ready, with {counts} samples on its boards."))
        return census


class Remote:
    """A gateway: one participant, with the samples of all its boards."""

    def __init__(self, directory: Directory, node: int, census: Census, first: int) -> None:
        self.directory, self.node, self.census, self.first = directory, node, census, first
        self.name, self.count = census.name, sum(census.counts)

    def round(self, task: Task) -> Update:
        draft = self.directory.model
        model = replace(draft, detector=replace(draft.detector, weights=task.weights))
        request = Request(Verb.ROUND, model, self.directory.seed, task, self.first)
        return self.directory.ask(self.node, self.name, request, messages.read_update)

    def rejoin(self) -> None:
        nodes = {census.name: node for node, census in self.directory.present().items()}
        if self.name not in nodes:
            raise TinyradsError(f"{self.name} is not connected. Start its gateway again.")
        self.node = nodes[self.name]

    def calibrate(self, model: Model) -> list[Calibration]:
        return self._finish(Verb.CALIBRATE, model, messages.read_calibrations)

    def install(self, model: Model) -> None:
        self._finish(Verb.INSTALL, model, lambda network, fields: None)

    def _finish(self, verb: Verb, model: Model, read: Callable[[Network, Fields], T]) -> T:
        self.rejoin()
        request = Request(verb, model, self.directory.seed)
        return self.directory.ask(self.node, self.name, request, read, _FINISHING)
