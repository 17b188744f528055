"""A virtual board: the firmware on an emulated Cortex-M4F, with the peripherals of its port.

As a program, `python -m tinyrads.boards.chip IMAGE` prints its port, and runs until its
standard input closes, so that it never outlives whoever started it.
"""

import os
import struct
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import unicorn
from unicorn import arm_const

from tinyrads.boards import cortex
from tinyrads.boards.wires import Wire, new_wire

PAGE = 4096
_ERASED = b"\xff" * PAGE


class Flash:
    """The pages that the firmware saves to, by address, with the rules of NOR flash."""

    def __init__(self) -> None:
        self.pages: dict[int, bytes] = {}

    def erase(self, address: int) -> bool:
        if address % PAGE:
            return False
        self.pages[address] = _ERASED
        return True

    def program(self, address: int, data: bytes) -> bool:
        """Whole words only, and a bit can only be cleared."""
        if address % 4 or len(data) % 4:
            return False
        while data:
            start, offset = address - address % PAGE, address % PAGE
            part, data = data[: PAGE - offset], data[PAGE - offset :]
            mask = int.from_bytes(_ERASED[:offset] + part + _ERASED[offset + len(part) :])
            old = int.from_bytes(self.pages.get(start, _ERASED))
            self.pages[start] = (old & mask).to_bytes(PAGE)
            address += len(part)
        return True


@dataclass
class Peripherals:
    wire: Wire = field(default_factory=new_wire)
    flash: Flash = field(default_factory=Flash)
    sense: Callable[[], bytes | None] = lambda: None
    show: Callable[[int], None] = lambda lights: None
    button: Callable[[], bool] = lambda: False
    clock: Callable[[], float] = time.monotonic  # seconds


class Chip:
    """One run of a firmware from power-on. Calls are those of `tinyrads_virtual.c`."""

    def __init__(self, image: Path, peripherals: Peripherals) -> None:
        self.peripherals, self.born = peripherals, peripherals.clock()
        self.cpu, self.pc = cortex.load(image)
        self.cpu.hook_add(unicorn.UC_HOOK_INTR, lambda cpu, number, data: cpu.emu_stop())
        self.calls = (self._exchange, self._show, self._erase, self._program, self._sense)
        self.mailbox = self.answer = 0
        self._mirror(*peripherals.flash.pages)

    def step(self) -> None:
        """Run until the firmware calls a peripheral, and serve that call."""
        cpu = self.cpu
        cpu.emu_start(self.pc, 0)
        self.pc = cpu.reg_read(arm_const.UC_ARM_REG_PC) | 1
        if not self.mailbox:
            self.mailbox = cpu.reg_read(arm_const.UC_ARM_REG_R0)
            self.answer = cpu.reg_read(arm_const.UC_ARM_REG_R1)
        call, *arguments = struct.unpack("<4I", cpu.mem_read(self.mailbox, 16))
        cpu.mem_write(self.answer, self.calls[call](*arguments))

    def run(self) -> None:
        while True:
            self.step()

    def _exchange(self, output: int, size: int, wanted: int) -> bytes:
        parts = self.peripherals
        if size:
            parts.wire.send(bytes(self.cpu.mem_read(output, size)))
        if not wanted:
            return bytes(4)
        data = parts.wire.receive(wanted)
        millis = int(1000 * (parts.clock() - self.born)) & 0xFFFFFFFF
        inputs = struct.pack("<4I", len(data or b""), millis, data is not None, parts.button())
        return inputs + (data or b"")

    def _show(self, lights: int, *unused: int) -> bytes:
        self.peripherals.show(lights)
        return bytes(4)

    def _erase(self, address: int, *unused: int) -> bytes:
        done = self.peripherals.flash.erase(address)
        self._mirror(address)
        return struct.pack("<I", done)

    def _program(self, address: int, source: int, size: int) -> bytes:
        done = self.peripherals.flash.program(address, bytes(self.cpu.mem_read(source, size)))
        self._mirror(address, address + size - 1)
        return struct.pack("<I", done)

    def _mirror(self, *addresses: int) -> None:
        """Let the processor read the flash pages around these addresses."""
        for start in {address - address % PAGE for address in addresses}:
            self.cpu.mem_write(start, self.peripherals.flash.pages.get(start, _ERASED))

    def _sense(self, target: int, size: int, *unused: int) -> bytes:
        reading = self.peripherals.sense() or b""
        if len(reading) == size:
            self.cpu.mem_write(target, reading)
        return struct.pack("<I", len(reading) == size)


def _leave_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


def serve(chip: Chip) -> None:
    """Print the port, and run until standard input closes."""
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    print(chip.peripherals.wire.port, flush=True)
    chip.run()


if __name__ == "__main__":
    serve(Chip(Path(sys.argv[1]), Peripherals()))
