"""Turns a kernel into a function: moves its pointers, counts its loops and saves registers.

A kernel names memory by offsets from where a pointer started. Where the register points at any
moment is this module's affair: it moves only when an offset is out of an instruction's reach.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import Template
from typing import NamedTuple

# The offsets that an instruction can encode.
_REACH = {"vldr": (-1020, 1020), "vstr": (-1020, 1020), "ldr": (-255, 4095), "str": (-255, 4095)}
_CORE_SAVED = ("r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "lr")


class Place(NamedTuple):
    pointer: str
    offset: int  # bytes


@dataclass(frozen=True)
class Access:
    """An instruction that needs a pointer near a place. In `text`, @ stands for the address."""

    text: str
    place: Place
    reach: tuple[int, int] = (0, 0)
    stride: int = 0  # how far it could move the pointer for free, by writing it back


@dataclass(frozen=True)
class Loop:
    count: int
    steps: Mapping[str, int]  # bytes by which each round shifts the places of a pointer
    body: Sequence["Item"]


@dataclass(frozen=True)
class Skippable:
    branch: str  # the start of an instruction that jumps over the body
    body: Sequence["Item"]


Item = str | Access | Loop | Skippable
Code = Iterator[Item]


class Kernel(NamedTuple):
    name: str
    lines: tuple[str, ...]


def access(operation: str, register: str, place: Place) -> Access:
    reach = next(reach for name, reach in _REACH.items() if operation.startswith(name))
    return Access(f"{operation} {register}, @", place, reach)


def store_floats(registers: Sequence[str], place: Place) -> Access:
    """Consecutive registers go to consecutive words, at a cycle each and one more."""
    span = registers[0] if len(registers) == 1 else f"{registers[0]}-{registers[-1]}"
    return Access(f"vstmia @, {{{span}}}", place, stride=4 * len(registers))


def address_of(register: str, symbol: str) -> Code:
    yield f"movw {register}, #:lower16:({symbol})"
    yield f"movt {register}, #:upper16:({symbol})"


def in_lanes(registers: Mapping[str, Sequence[str]], *instructions: str) -> Code:
    """Each instruction for all lanes in turn, with a lane's own register in place of each $name."""
    lanes = [
        dict(zip(registers, lane, strict=True)) for lane in zip(*registers.values(), strict=False)
    ]
    return (
        Template(instruction).substitute(lane) for instruction in instructions for lane in lanes
    )


def runs(total: int, size: int) -> list[tuple[range, int]]:
    """Cuts range(total) into parts of `size` and a rest: the first of each kind, and how many."""
    whole = total - total % size
    kinds = (range(size), total // size), (range(whole, total), int(whole < total))
    return [(part, count) for part, count in kinds if count]


def repeat(count: int, steps: Mapping[str, int], by: int, body: Iterable[Item]) -> Code:
    """Each round is `by` steps further on."""
    if count == 1:
        yield from body
    else:
        yield Loop(count, {pointer: by * step for pointer, step in steps.items()}, list(body))


def unrolled(
    total: int, size: int, steps: Mapping[str, int], body: Callable[[range], Code]
) -> Code:
    for part, count in runs(total, size):
        yield from repeat(count, steps, size, body(part))


def assemble(name: str, code: Iterable[Item], counters: Sequence[str]) -> Kernel:
    """`counters` are for loops, the innermost first. A float register counts by way of r1."""
    writer = _Writer(counters)
    writer.write(list(code))
    used = set(re.findall(r"\b(?:[rs]\d+|lr)\b", " ".join(writer.lines)))
    core = [register for register in _CORE_SAVED if register in used]
    top = max((n for n in range(16, 32) if f"s{n}" in used), default=0)
    floats = f"{{d8-d{top // 2}}}" if top > 17 else "{d8}"

    lines = [f"vpush {floats}", *writer.lines, f"vpop {floats}"] if top else writer.lines
    if core:
        saved = ", ".join(register for register in core if register != "lr")
        saved += ", " if saved else ""
        return Kernel(name, (f"push {{{saved}lr}}", *lines, f"pop {{{saved}pc}}"))
    return Kernel(name, (*lines, "bx lr"))


class _Writer:
    def __init__(self, counters: Sequence[str]) -> None:
        self.counters = counters
        self.lines: list[str] = []
        self.positions: dict[str, int] = {}
        self.last_use: dict[str, tuple[int, int]] = {}  # of a pointer: the line and its stride

    def write(self, items: Sequence[Item]) -> None:
        for n, item in enumerate(items):
            if isinstance(item, str):
                self.lines.append(item)
            elif isinstance(item, Access):
                pointer, offset = item.place
                if not item.reach[0] <= offset - self.positions.get(pointer, 0) <= item.reach[1]:
                    self._approach(pointer, items[n:])
                self._access(item)
            elif isinstance(item, Loop):
                self._loop(item)
            else:
                entry = self._enter(item.body, items[n:])
                self.lines.append(f"{item.branch} 9f")
                self._body(item.body, entry)
                self.lines.append("9:")

    def _access(self, item: Access) -> None:
        pointer, offset = item.place
        offset -= self.positions.get(pointer, 0)
        address = pointer if item.reach == (0, 0) else f"[{pointer}, #{offset}]"
        self.last_use[pointer] = len(self.lines), item.stride
        self.lines.append(item.text.replace("@", address))

    def _loop(self, loop: Loop) -> None:
        level = _depth(loop.body)
        counter, label = self.counters[level], level + 1
        parked = counter.startswith("s")
        entry = self._enter(loop.body, loop.body)
        self.lines.append(f"movw {'r1' if parked else counter}, #{loop.count}")
        self.lines += [f"vmov {counter}, r1"] * parked + [f"{label}:"]
        self._body(loop.body, {p: at + loop.steps.get(p, 0) for p, at in entry.items()})
        if parked:
            self.lines += [f"vmov r1, {counter}", "subs r1, #1", f"vmov {counter}, r1"]
        else:
            self.lines.append(f"subs {counter}, #1")
        self.lines.append(f"bne {label}b")
        for pointer, position in entry.items():
            self.positions[pointer] = position + loop.count * loop.steps.get(pointer, 0)

    def _enter(self, body: Sequence[Item], upcoming: Sequence[Item]) -> dict[str, int]:
        """Readies the pointers of a body outside it, and returns their positions."""
        pointers = dict.fromkeys(item.place.pointer for item in _accesses(body))
        for pointer in pointers:
            least, most, _ = _window(pointer, body)
            if not least <= self.positions.get(pointer, 0) <= most:
                self._approach(pointer, upcoming)
        return {pointer: self.positions.get(pointer, 0) for pointer in pointers}

    def _body(self, body: Sequence[Item], leave: Mapping[str, int]) -> None:
        self.last_use.clear()
        self.write(body)
        for pointer, position in leave.items():
            self._move(pointer, position)
        self.last_use.clear()

    def _approach(self, pointer: str, upcoming: Sequence[Item]) -> None:
        least, most, first = _window(pointer, upcoming)
        self._move(pointer, min(max(first, least), most))  # small offsets encode in 16 bits

    def _move(self, pointer: str, position: int) -> None:
        distance = position - self.positions.get(pointer, 0)
        self.positions[pointer] = position
        line, stride = self.last_use.pop(pointer, (-1, 0))
        if distance and distance == stride:
            self.lines[line] = self.lines[line].replace(",", "!,", 1)
            return
        # Go before a burst of loads rather than break it.
        at = len(self.lines)
        while at > line + 1 and self.lines[at - 1].startswith(("ldr", "vldr")):
            at -= 1
        additions = list(_additions(pointer, distance))
        self.lines[at:at] = additions
        for other, (line, stride) in self.last_use.items():
            self.last_use[other] = line + len(additions) * (line >= at), stride


def _additions(register: str, distance: int) -> Iterator[str]:
    """An immediate has 12 bits, or any 8 in a row."""
    operation, left = ("add", distance) if distance > 0 else ("sub", -distance)
    while left > 4095:
        shift = left.bit_length() - 8
        yield f"{operation} {register}, {register}, #{left >> shift << shift}"
        left %= 1 << shift
    if left:
        yield f"{operation}w {register}, {register}, #{left}"


def _window(pointer: str, items: Sequence[Item]) -> tuple[int, int, int]:
    """The least and most position that serve the most accesses to come, and their first offset."""
    first, *others = (item for item in _accesses(items) if item.place.pointer == pointer)
    least, most = first.place.offset - first.reach[1], first.place.offset - first.reach[0]
    for item in others:
        low, high = item.place.offset - item.reach[1], item.place.offset - item.reach[0]
        if low > most or high < least:
            break
        least, most = max(least, low), min(most, high)
    return least, most, first.place.offset


def _accesses(items: Sequence[Item]) -> Iterator[Access]:
    for item in items:
        if isinstance(item, Access):
            yield item
        elif not isinstance(item, str):
            yield from _accesses(item.body)


def _depth(items: Sequence[Item]) -> int:
    return max((1 + _depth(item.body) for item in items if isinstance(item, Loop)), default=0)
