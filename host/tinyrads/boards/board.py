"""What a host can ask of one board."""

import struct
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tinyrads.boards.discovery import Device
from tinyrads.boards.errors import BoardError, Foreign, NoAnswer
from tinyrads.boards.link import PATIENCE, Link
from tinyrads_codegen import protocol
from tinyrads_codegen.contents import FRAME_BYTES, FRAME_SHAPE, Contents
from tinyrads_codegen.network import ADAM_EPSILON, PLACES, Floats
from tinyrads_codegen.protocol import READ_BYTES, SMALL_BYTES, WRITE_BYTES, Job, Opcode, Region

# tinyrads_verdict, and tinyrads_event with the count of gathered samples after it
VERDICT = np.dtype([("score", "<f4"), ("places", "<u2", PLACES), ("alarm", "?"), ("fault", "u1")])
TICK = np.dtype(
    [
        ("state", "<u4"),
        ("verdict", VERDICT),
        ("threshold", "<f4"),
        ("box", "<i2", 4),
        ("gathered", "<u4"),
    ]
)

_WEIGHT_SECONDS = 20 / 64e6  # that a Nano takes to train one weight on one sample, at most
_SENSOR_SECONDS = 0.5
_ATTEMPTS = 5  # of a long message, before falling back to single packets


@dataclass(frozen=True)
class Hello:
    fingerprint: int  # of the network and its training
    build: int  # of the firmware's code
    checksum: int  # of the model that it wakes with
    capacity: int  # samples that it can hold
    gathered: int  # samples of its own that it holds
    weights: int
    inputs: int
    frames: int
    version: str  # of tinyrads
    sensor: str
    network: str


class Board:
    """A session with a board. What it changes and does not save is undone when it ends."""

    def __init__(self, device: Device, patience: float = PATIENCE) -> None:
        self.device, self.port, self.name = device, device.port, device.name
        self.link = Link(device.port)
        self.most = {Opcode.READ: READ_BYTES, Opcode.WRITE: WRITE_BYTES}
        try:
            self.hello = self._greet(patience)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.link.close()

    def _greet(self, patience: float) -> Hello:
        body = self.link.ask(Opcode.HELLO, expect=4, patience=patience)
        version, facts = int.from_bytes(body[:4], "little"), struct.Struct("<4x8I")
        if version != protocol.VERSION or len(body) < facts.size:
            raise Foreign(
                f"The board at {self.port} speaks protocol {version}, and this tinyrads "
                f"{protocol.VERSION}. Flash it again with `tinyrads flash`."
            )
        banner = "".join(chr(c) if 32 <= c < 127 else "?" for c in body[facts.size :])
        fields: list[Any] = [*facts.unpack_from(body), *f"{banner}  ".split(" ")[:3]]
        return Hello(*fields)

    def _ask(
        self, opcode: Opcode, argument: int = 0, *words: int, expect: int = 0, work: float = 0.0
    ) -> bytes:
        body = struct.pack(f"<{len(words)}I", *words)
        return self.link.ask(opcode, argument, body, expect=expect, work=work)

    def _expect(self, sensible: bool) -> None:
        if not sensible:
            raise BoardError(
                f"The reply of the board at {self.port} makes no sense. Flash it again."
            )

    def _placed(self, verdicts: NDArray[np.void]) -> bool:
        return bool((verdicts["places"] < self.hello.inputs).all())

    def _work(self, samples: int) -> float:
        return _WEIGHT_SECONDS * self.hello.weights * samples

    def _move(self, opcode: Opcode, region: Region, size: int, data: bytes = b"") -> bytes:
        """Read or write the start of a region, in small parts if large ones do not get through."""
        parts, offset = [], 0
        while offset < size:
            part = min(self.most[opcode], size - offset)
            expect = part if opcode is Opcode.READ else 0
            body = struct.pack("<I", offset)
            body += struct.pack("<I", part) if expect else data[offset : offset + part]
            attempts = _ATTEMPTS if part > SMALL_BYTES else None
            try:
                reply = self.link.ask(opcode, region, body, expect=expect, attempts=attempts)
            except NoAnswer:
                if not attempts:
                    raise
                self.most[opcode] = SMALL_BYTES
                continue
            parts.append(reply[:expect])
            offset += part
        return b"".join(parts)

    def confirm(self, region: Region, data: bytes) -> None:
        """Make sure that a region starts with `data`."""
        reply = self._ask(Opcode.CHECK, region, len(data), expect=4)
        if reply != struct.pack("<I", zlib.crc32(data)):
            raise BoardError(
                f"The {region.name.lower()} on {self.name} differ from the host's after a "
                "transfer. Try another cable, and run the command again."
            )

    def write(self, region: Region, data: bytes) -> None:
        self._move(Opcode.WRITE, region, len(data), data)
        self.confirm(region, data)

    def read(self, region: Region, size: int) -> bytes:
        data = self._move(Opcode.READ, region, size)
        self.confirm(region, data)
        return data

    def read_floats(self, region: Region, count: int) -> Floats:
        return np.frombuffer(self.read(region, 4 * count), np.float32)

    def apply(self) -> None:
        """Derive the int8 network from what was written, and reset the optimizer."""
        self._ask(Opcode.APPLY, work=self._work(4))

    def holds(self, contents: Contents) -> bool:
        return self.hello.fingerprint == contents.fingerprint

    def require(self, contents: Contents) -> None:
        if not self.holds(contents):
            raise BoardError(
                f"The board at {self.port} ({self.hello.network}) was built for another network "
                f"than this model's {contents.blueprint.network}, or trains it otherwise. "
                f"Run `tinyrads flash MODEL --board {self.port}`."
            )

    def load(self, contents: Contents) -> None:
        self.require(contents)
        for region, data in enumerate(contents.parts):
            if data:
                self.write(Region(region), data)
        self.apply()

    def save(self) -> int:
        """Keep the model in hand through restarts; return its checksum."""
        pages = 6 + self.hello.weights // 1024
        return int.from_bytes(self._ask(Opcode.SAVE, expect=4, work=0.1 * pages)[:4], "little")

    def install(self, contents: Contents) -> None:
        """Make this the model that the board watches with, also after a restart."""
        self.load(contents)
        if self.hello.checksum != contents.checksum:  # flash wears out
            self.save()

    def supply(self, samples: NDArray[Any]) -> None:
        """Send up to `hello.capacity` unscaled samples."""
        self.write(Region.SAMPLES, samples.astype("u1" if self.hello.frames else "<f4").tobytes())

    def train(self, span: range, seed: int, rate: float, epsilon: float = ADAM_EPSILON) -> float:
        """One epoch over some of the samples; returns the mean loss of a sample."""
        words = (
            span.start,
            len(span),
            seed,
            *struct.unpack("<2I", struct.pack("<2f", rate, epsilon)),
        )
        reply = self._ask(Opcode.TRAIN, 0, *words, expect=4, work=self._work(len(span)))
        return float(struct.unpack_from("<f", reply)[0])

    def pack(self) -> bytes:
        """What training has changed, packed."""
        self._ask(Opcode.PACK, work=self._work(4))
        return self.read(Region.BLOCKS, protocol.packed_bytes(self.hello.weights))

    def unpack(self, step: bytes, weights: Floats) -> None:
        """Send the packed step that must lead the board to these very weights."""
        self._move(Opcode.WRITE, Region.BLOCKS, len(step), step)
        self._ask(Opcode.UNPACK, work=self._work(2))
        self.confirm(Region.WEIGHTS, weights.tobytes())

    def score(self, samples: Floats, int8: bool) -> NDArray[np.void]:
        """A VERDICT for each unscaled sample."""
        replies = []
        for start, held in _spans(len(samples), self.hello.capacity):
            self.supply(samples[start : start + held])
            for first, count in _spans(held, self.most[Opcode.READ] // VERDICT.itemsize):
                size, work = count * VERDICT.itemsize, self._work(count)
                reply = self._ask(Opcode.SCORE, int8, first, count, expect=size, work=work)
                replies.append(reply[:size])
        verdicts = np.frombuffer(b"".join(replies), VERDICT)
        self._expect(self._placed(verdicts))
        return verdicts

    def see(self, pixels: NDArray[np.uint8], int8: bool) -> tuple[NDArray[np.void], bytes]:
        """One VERDICT on a frame, and the bytes of its sight."""
        self._move(Opcode.WRITE, Region.READING, pixels.size, pixels.tobytes())
        reply = self._ask(Opcode.SEE, int8, expect=VERDICT.itemsize, work=0.05)
        verdicts = np.frombuffer(reply, VERDICT, 1)
        self._expect(self._placed(verdicts))
        return verdicts, reply[VERDICT.itemsize :]

    def tick(self) -> np.void:
        """Let the board watch one reading, or take one step of a lesson; returns a TICK."""
        reply = self._ask(Opcode.TICK, expect=TICK.itemsize, work=_SENSOR_SECONDS)
        tick: np.void = np.frombuffer(reply, TICK, 1)[0]
        self._expect(tick["state"] < len(protocol.State) and self._placed(tick["verdict"]))
        return tick

    def keep_until(self, moment: float) -> None:
        """Wait for a `time.monotonic`, never so silently that the board takes a frame unasked."""
        while (left := moment - time.monotonic()) > 1:
            time.sleep(1)
            self.confirm(Region.SETTINGS, b"")
        time.sleep(max(left, 0))

    def capture(self) -> NDArray[Any]:
        """One reading of the sensor: rows of pixels, or a sample."""
        self._ask(Opcode.CAPTURE, work=_SENSOR_SECONDS)
        if self.hello.frames:
            return np.frombuffer(self.read(Region.READING, FRAME_BYTES), np.uint8).reshape(
                FRAME_SHAPE
            )
        return self.read_floats(Region.READING, self.hello.inputs)

    def gather(self, samples: int, alone: bool) -> None:
        """Start a lesson, which ticks then carry on. With 0 samples the board chooses."""
        self._ask(Opcode.GATHER, alone, samples)

    def moments(self) -> Floats:
        """Features x 2: mean and variance over the gathered samples."""
        replies = (
            self._ask(Opcode.MOMENTS, 0, first, count, expect=8 * count)[: 8 * count]
            for first, count in _spans(self.hello.inputs, self.most[Opcode.READ] // 8)
        )
        return np.frombuffer(b"".join(replies), np.float32).reshape(-1, 2)

    def calibrate(self, int8: bool) -> NDArray[np.uint16]:
        """Let the board set its own ranges and threshold; returns the histogram of scores."""
        work = self._work(self.hello.capacity) / 4
        reply = self._ask(Opcode.CALIBRATE, int8, expect=2 * protocol.BINS, work=work)
        return np.frombuffer(reply, np.uint16, protocol.BINS)

    def probe(self, job: Job) -> int:
        """Run a job on the first samples; returns its cycles, or 0 with no counter."""
        reply = self._ask(Opcode.PROBE, job, expect=4, work=self._work(32))
        return int.from_bytes(reply[:4], "little")


def fault_name(code: int) -> str:
    from tinyrads.vision.view import Fault

    faults: list[IntEnum] = [*Fault, *protocol.Trouble]
    names = {int(fault): fault.name.lower() for fault in faults}
    return names.get(int(code), f"fault {code}").replace("_", " ")


def _spans(count: int, most: int) -> Iterator[tuple[int, int]]:
    return ((first, min(most, count - first)) for first in range(0, count, most))
