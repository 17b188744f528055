"""Models to test with, and a virtual board whose peripherals a test can reach."""

import functools
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import numpy as np

from tinyrads.boards.board import Board
from tinyrads.boards.chip import Chip, Peripherals
from tinyrads.boards.discovery import Device
from tinyrads.boards.virtual import firmware_image
from tinyrads.kinds.base import Hints
from tinyrads.kinds.table import Table
from tinyrads.options import Options
from tinyrads.training import fit

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-Wdouble-promotion", "-ffp-contract=off"]
SANITIZERS = ["-g", "-O1", "-fsanitize=address,undefined,float-cast-overflow"]
SANITIZERS += ["-fno-sanitize-recover=all"]


def rows(count=200, width=6, seed=0):
    """Generated readings that lie near a plane."""
    plane = np.random.default_rng(width).normal(size=(2, width))
    rng = np.random.default_rng(seed)
    flat = rng.normal(size=(count, 2)) @ plane
    return (5 + flat + 0.05 * rng.normal(size=flat.shape)).astype(np.float32)


def lesson(*parts, names=None):
    return Table.study_rows(list(parts), names, Hints(), np.random.default_rng(0), None)


@functools.cache
def table_model(seed=0, epochs=60, **options):
    return fit(lesson(rows()), Options(seed=seed, epochs=epochs, layers=(9, 9), **options))


def tinyrads(*words, check=True, **arguments):
    command = [sys.executable, "-m", "tinyrads", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, **arguments)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def heed_ctrl_c():
    """For a child process, which would ignore it if the tests run in a shell's background."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class PowerCut(Exception):
    pass


class Bench:
    """A board on a thread, behind a real port. A PowerCut from a peripheral unplugs it."""

    def __init__(self, firmware, **parts):
        self.image = firmware_image(firmware.contents()) if hasattr(firmware, "dump") else firmware
        self.lights, self.held, self.powered = [], False, True
        self.awake = threading.Event()
        self.awake.set()
        self.parts = Peripherals(show=self.lights.append, button=lambda: self.held, **parts)
        self.chip, self.port = Chip(self.image, self.parts), self.parts.wire.port
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def _run(self):
        try:
            with suppress(PowerCut):
                while self.awake.wait() and self.powered:
                    self.chip.step()
        finally:
            self.parts.wire.close()

    def board(self):
        return Board(Device(self.port))

    def reset(self):
        """Restart, with the port staying open."""
        self.chip = Chip(self.image, self.parts)

    def unplug(self):
        self.powered = False
        self.awake.set()
        self.thread.join()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.unplug()


class Meddler:
    """A wire on which `damage(packet, toward_board)` replaces each USB packet."""

    def __init__(self, damage):
        self.wire, self.damage = Peripherals().wire, damage
        self.port, self.close = self.wire.port, self.wire.close
        self.waiting, self.bytes = b"", 0

    def _carry(self, data, toward_board):
        self.bytes += len(data)
        packets = (data[first : first + 64] for first in range(0, len(data), 64))
        return b"".join(self.damage(packet, toward_board) for packet in packets)

    def receive(self, most):
        if not self.waiting:
            if (data := self.wire.receive(most)) is None:
                return None
            self.waiting = self._carry(data, True)
        data, self.waiting = self.waiting[:most], self.waiting[most:]
        return data

    def send(self, data):
        self.wire.send(self._carry(data, False))


def noise(rate, seed):
    """For a Meddler: loses, repeats or flips a bit of this share of the packets."""
    rng = np.random.default_rng(seed)

    def damage(packet, toward_board):
        if rng.random() >= rate:
            return packet
        damage.count += 1
        flipped = bytearray(packet)
        flipped[rng.integers(len(packet))] ^= 1 << rng.integers(8)
        return [b"", packet * 2, bytes(flipped)][rng.integers(3)]

    damage.count = 0
    return damage
