"""1,000 rounds on 8 virtual boards with seeded faults: `uv run python tests/soak.py [SEED]`."""

import sys
import time
from collections import Counter
from contextlib import ExitStack

import numpy as np

import tinyrads
from bench import Bench, Meddler, lesson, noise, rows, table_model
from tinyrads.boards import discovery
from tinyrads.boards.board import Board
from tinyrads.boards.discovery import Device
from tinyrads.events import Epoch, Note
from tinyrads.federation import roster
from tinyrads.options import Options
from tinyrads.training import fit
from tinyrads_codegen.protocol import Region

ROUNDS, BOARDS, FAULT_RATE, PACKET_DAMAGE = 1000, 8, 0.1, 0.005
FAULTS = ["unplugged", "reset", "hung", "NaN", "huge"]


class Soak(ExitStack):
    def __init__(self, seed):
        super().__init__()
        self.rng, self.model = np.random.default_rng(seed), table_model(epochs=0)
        self.benches, self.due, self.lies, self.damages = {}, {}, {}, []
        self.faults, self.notes, self.present = Counter(), Counter(), []
        for n in range(BOARDS):
            self.plug(f"B{n}")

    def plug(self, name):
        self.damages.append(noise(PACKET_DAMAGE, int(self.rng.integers(1 << 32))))
        self.benches[name] = self.enter_context(Bench(self.model, wire=Meddler(self.damages[-1])))

    def nanos(self):
        return [Device(b.port, name) for name, b in list(self.benches.items()) if b.powered]

    def listen(self, event):
        if isinstance(event, Note):
            self.notes.update(w for w in ("Going on", "rejoined", "Refused") if w in event.text)
        if not isinstance(event, Epoch):
            return
        self.present.append(len(event.losses))
        for name, (epoch, mend) in list(self.due.items()):
            if event.done >= epoch:
                del self.due[name]
                mend()
        name, fault = f"B{self.rng.integers(BOARDS)}", str(self.rng.choice(FAULTS))
        if self.rng.random() < FAULT_RATE and name not in self.due and event.done < ROUNDS - 100:
            self.faults[fault] += 1
            self.due[name] = event.done + int(self.rng.integers(1, 12)), self.strike(name, fault)

    def strike(self, name, fault):
        """Returns what mends it."""
        bench = self.benches[name]
        if fault == "unplugged":
            bench.unplug()
            return lambda: self.plug(name)
        if fault == "hung":
            bench.awake.clear()
            return bench.awake.set
        if fault == "reset":
            bench.reset()
        else:
            self.lies[name] = np.nan if fault == "NaN" else 1e9
        return lambda: self.lies.pop(name, None)


def main(seed):
    data, honest = lesson(rows(1000)), Board.train
    with Soak(seed) as soak:

        def train(board, *arguments):
            loss = honest(board, *arguments)
            if lie := soak.lies.get(board.name):
                board.write(Region.WEIGHTS, np.float32(lie).tobytes())
            return loss

        discovery.nanos, Board.train, roster.GRACE = soak.nanos, train, 3.0
        start = time.monotonic()
        model = fit(data, Options(start=soak.model, epochs=ROUNDS, boards="auto"), soak.listen)
        seconds = time.monotonic() - start
        holding = [e.model == tinyrads.inspect(model)["checksum"] for e in tinyrads.list_boards()]
    clean = fit(data, Options(start=soak.model, epochs=ROUNDS, boards=f"virtual:{BOARDS}"))
    errors = [m.detector.judge(rows(1000, seed=1), False).scores.mean() for m in (model, clean)]
    print(f"{len(soak.present)} rounds in {seconds:.0f} s; faults: {dict(soak.faults)}")
    print(f"damaged packets: {sum(d.count for d in soak.damages)}; notes: {dict(soak.notes)}")
    print(f"boards in a round: {np.mean(soak.present):.2f}, at least {min(soak.present)}")
    print(f"boards that end with the model: {sum(holding)} of {BOARDS}")
    print("mean score of unseen normal rows: {:.5f}; with no faults: {:.5f}".format(*errors))
    sys.exit(not all(holding) or not errors[0] < 1.5 * errors[1])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
