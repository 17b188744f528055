"""Estimates the cycles of Cortex-M4F code from an exact trace of its basic blocks.

Times are those of the Cortex-M4 Technical Reference Manual, with no wait states. They have not been
checked on silicon. An instruction under an IT is charged as if its condition held.
"""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import capstone
import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection
from unicorn import arm_const

from tinyrads.boards import cortex

REFILL = 2  # of the pipeline after a taken branch; the manual says 1 to 3
# The nRF52840's instruction cache, taken to be direct-mapped.
CACHE_BYTES, LINE_BYTES, MISS_CYCLES = 2048, 8, 3

_ARGUMENTS = [getattr(arm_const, f"UC_ARM_REG_R{n}") for n in range(4)]
_HOME = cortex.FLASH_END - 4  # a call returns here, which ends the run
_UNTOUCHED = b"\xc3"
_SLOW = (
    (re.compile("vdiv|vsqrt"), 14),
    (re.compile("[su]div"), 7),  # 2 to 12, by the operands
    (re.compile("vn?ml[as]|vfn?m[as]|ldrd|strd"), 3),
    (re.compile("tb[bh]"), 2),
)
_FLOAT_ARITHMETIC = re.compile("v(add|sub|n?mul|n?ml[as]|fn?m[as]|div|sqrt|cvt)")
_REGISTERS = re.compile(r"\b([rsd]\d\d?|sb|sl|fp|ip|sp|lr|pc)\b")

Block = tuple[int, int]  # address, bytes


class Cost(NamedTuple):
    cycles: int
    cold_cycles: int  # from flash, with the instruction cache empty at the start
    stack: int  # bytes


class _Timing(NamedTuple):
    """An instruction's own cycles, and what its neighbours' cycles depend on."""

    cycles: int = 1
    narrow: bool = False  # 16 bits, so an IT after it is free
    folds: bool = False
    loaded: str = ""  # by a load that the next access can overlap...
    address: tuple[str, ...] = ()  # ...unless that access needs it for its address
    result: str = ""  # of float arithmetic, which comes a cycle late...
    operands: frozenset[str] = frozenset()  # ...for an instruction that needs it at once


class _Run(NamedTuple):
    first: _Timing
    last: _Timing
    cycles: int


class Processor:
    """An emulated board. Its functions take up to four words; a name stands for its address."""

    def __init__(self, image: Path) -> None:
        self.cpu, _ = cortex.load(image)
        with image.open("rb") as stream:
            elf = ELFFile(stream)
            table = elf.get_section_by_name(".symtab")
            assert isinstance(table, SymbolTableSection)
            symbols = list(table.iter_symbols())
            stored = (
                s for s in elf.iter_sections() if s["sh_addr"] and s["sh_type"] != "SHT_NOBITS"
            )
            self.flash: int = sum(section["sh_size"] for section in stored)
        self.symbols: dict[str, int] = {symbol.name: symbol["st_value"] for symbol in symbols}
        self.sizes: dict[str, int] = {symbol.name: symbol["st_size"] for symbol in symbols}
        self._decoder = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB)
        self._runs: dict[Block, _Run] = {}

    def write(self, symbol: str, data: bytes) -> None:
        self.cpu.mem_write(self.symbols[symbol], data)

    def read(self, symbol: str, size: int) -> bytes:
        return bytes(self.cpu.mem_read(self.symbols[symbol], size))

    def call(self, function: str, *arguments: int | str) -> None:
        for register, value in zip(_ARGUMENTS, arguments, strict=False):
            self.cpu.reg_write(register, self.symbols[value] if isinstance(value, str) else value)
        self.cpu.reg_write(arm_const.UC_ARM_REG_SP, cortex.STACK_TOP)
        self.cpu.reg_write(arm_const.UC_ARM_REG_LR, _HOME | 1)
        self.cpu.emu_start(self.symbols[function] | 1, _HOME)

    def measure(self, function: str, *arguments: int | str) -> Cost:
        """Call a function, and count from its first instruction through its return."""
        trace: list[Block] = []
        self.cpu.mem_write(cortex.RAM, _UNTOUCHED * cortex.STACK_BYTES)
        hook = self.cpu.hook_add(
            unicorn.UC_HOOK_BLOCK, lambda _cpu, address, size, _: trace.append((address, size))
        )
        # Code that is already translated would go past the hook.
        self.cpu.ctl_remove_cache(cortex.PROGRAM, cortex.FLASH_END)
        try:
            self.call(function, *arguments)
        finally:
            self.cpu.hook_del(hook)
        cycles = self._cycles(trace)
        stack = self.cpu.mem_read(cortex.RAM, cortex.STACK_BYTES).lstrip(_UNTOUCHED)
        return Cost(cycles, cycles + MISS_CYCLES * _misses(trace), len(stack))

    def _cycles(self, trace: list[Block]) -> int:
        cycles = REFILL + sum(self._run(block).cycles * n for block, n in Counter(trace).items())
        for (block, after), n in Counter(pairwise(trace)).items():
            fell_through = sum(block) == after[0]
            join = _between(self._run(block).last, self._run(after).first)
            cycles += n * (join if fell_through else REFILL)
        return cycles

    def _run(self, block: Block) -> _Run:
        if block not in self._runs:
            code = self._decoder.disasm_lite(bytes(self.cpu.mem_read(*block)), block[0])
            timings = [_timing(name, operands, size) for _, size, name, operands in code]
            cycles = sum(t.cycles for t in timings) + sum(_between(*p) for p in pairwise(timings))
            self._runs[block] = _Run(timings[0], timings[-1], cycles)
        return self._runs[block]


def _timing(name: str, operands: str, size: int) -> _Timing:
    registers = _REGISTERS.findall(operands)
    timing = _Timing(narrow=size == 2, folds=name.startswith("it"))
    if slow := next((cycles for names, cycles in _SLOW if names.match(name)), 0):
        timing = timing._replace(cycles=slow)
    elif "{" in operands:
        listed = _REGISTERS.findall(operands.partition("{")[2])
        timing = timing._replace(cycles=1 + len(_words(listed)))
    elif re.match("v?(ldr|str)", name):
        timing = _access(timing, name, operands, registers)
    elif name.startswith("vmov") and len(registers) > 2:
        timing = timing._replace(cycles=2)

    if _FLOAT_ARITHMETIC.match(name):  # the addend of a multiply-accumulate may come late
        return timing._replace(result=registers[0], operands=frozenset(_words(registers[1:])))
    if re.match("v(st|push|cmp)", name):
        return timing._replace(operands=frozenset(_words(registers)))
    if re.match("v(mov|abs|neg)", name):
        return timing._replace(operands=frozenset(_words(registers[1:])))
    return timing


def _access(timing: _Timing, name: str, operands: str, registers: list[str]) -> _Timing:
    """A load or store of one register."""
    data, *address = registers
    if data.startswith("d"):
        return timing._replace(cycles=3)
    if name.startswith("str") and len(address) == 1:  # the write buffer takes it
        return timing
    overlaps = "ldr" in name and data != "pc" and operands.endswith("]")  # no write-back
    return timing._replace(cycles=2, address=tuple(address), loaded=data if overlaps else "")


def _between(before: _Timing, after: _Timing) -> int:
    """Cycles lost, or saved, because one instruction follows the other."""
    folded = after.folds and before.narrow
    overlapped = bool(before.loaded and after.address and before.loaded not in after.address)
    return (before.result in after.operands) - folded - overlapped


def _words(registers: list[str]) -> list[str]:
    """The same registers, with each double as its two singles."""
    words = []
    for name in registers:
        words += [f"s{2 * int(name[1:]) + half}" for half in (0, 1)] if name[0] == "d" else [name]
    return words


def _misses(trace: list[Block]) -> int:
    address, size = np.array(trace).T
    first = address // LINE_BYTES
    count = (address + size - 1) // LINE_BYTES - first + 1
    lines = np.repeat(first - (count.cumsum() - count), count) + np.arange(count.sum())
    # Within a slot, in the order of time, each change of line is a miss.
    slots = (lines % (CACHE_BYTES // LINE_BYTES)).astype(np.uint16)
    return 1 + int(np.count_nonzero(np.diff(lines[slots.argsort(kind="stable")])))
