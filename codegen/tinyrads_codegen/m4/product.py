"""The matrix product that the forward pass, the backward pass and the update all are.

A tile of sums stays in registers while the depth goes by, so each operand that is loaded serves a
whole row or column of the tile. The passes differ in how a tile starts and how it finishes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tinyrads_codegen.m4 import tiling
from tinyrads_codegen.m4.assembler import (
    Code,
    Place,
    Skippable,
    access,
    repeat,
    runs,
    store_floats,
    unrolled,
)
from tinyrads_codegen.m4.bursts import bursts

FLOATS = tuple(f"s{n}" for n in range(tiling.FLOAT_REGISTERS))
WORDS = ("r4", "r5", "r6", "r7")  # for looking at a float's bits
COUNTERS = ("lr", "ip", "r8")


class Matrix(NamedTuple):
    """Strides and start count floats."""

    pointer: str
    down: int
    across: int = 1
    start: int = 0

    def at(self, row: int, column: int) -> Place:
        return Place(self.pointer, 4 * (self.start + row * self.down + column * self.across))


@dataclass(frozen=True)
class Tile:
    rows: range
    columns: range

    @property
    def sums(self) -> Sequence[str]:
        """Row by row."""
        return FLOATS[: len(self.rows) * len(self.columns)]

    @property
    def free(self) -> Sequence[str]:
        return FLOATS[len(self.sums) :]

    def places(self, matrix: Matrix) -> list[Place]:
        return [matrix.at(row, column) for row in self.rows for column in self.columns]

    def pieces(self, most: int) -> Iterator[tuple[Sequence[str], int, range]]:
        """The sums, row and columns of each stretch of at most this many."""
        sums = iter(self.sums)
        for row in self.rows:
            for first in range(0, len(self.columns), most):
                columns = self.columns[first : first + most]
                yield [next(sums) for _ in columns], row, columns

    def load(self, matrix: Matrix) -> Code:
        return (access("vldr", *pair) for pair in zip(self.sums, self.places(matrix), strict=True))

    def store(self, matrix: Matrix) -> Code:
        if matrix.down == len(self.columns):  # the rows follow on each other
            yield store_floats(self.sums, matrix.at(self.rows[0], 0))
        else:
            for sums, row, columns in self.pieces(len(self.columns)):
                yield store_floats(sums, matrix.at(row, columns[0]))


class Edges(NamedTuple):
    """What comes before and after the sums of a tile."""

    start: Callable[[Tile], Code]
    finish: Callable[[Tile], Code]
    matrices: tuple[Matrix, ...]  # rows x columns: all that the two touch
    instructions: int  # for each sum
    spare: int = 2  # float registers that they need


def product(
    a: Matrix | None, b: Matrix, size: tuple[int, int, int], edges: Edges, sparse: bool = False
) -> Code:
    """Adds a b to the sums, where `size` is rows, depth and columns. No `a` means a row of ones."""
    rows, depth, columns = size
    shape = tiling.Shape(
        *size, a.down if a else 0, b.across, edges.instructions, edges.spare, sparse
    )
    cut = tiling.choose(shape)
    down = {m.pointer: 4 * m.down for m in (a, *edges.matrices) if m}
    across = {m.pointer: 4 * m.across for m in (b, *edges.matrices)}
    inward = {b.pointer: 4 * b.down} | ({a.pointer: 4 * a.across} if a else {})

    def whole(tile: Tile, tiles: int) -> Code:
        def steps(part: range) -> Code:
            if not a:
                return _additions(tile, b, part)
            return (_skipping_steps if cut.skipping else _steps)(tile, a, b, part)

        step = tiling.step_instructions(len(tile.rows), len(tile.columns), cut.skipping)
        size = tiling.unrolling(depth, step, edges.instructions * len(tile.sums), tiles)
        yield from edges.start(tile)
        yield from unrolled(depth, size, inward, steps)
        yield from edges.finish(tile)

    # One size of tile is finished before the next begins, so only one need fit in the cache.
    for row_part, high in runs(rows, cut.rows):
        for column_part, wide in runs(columns, cut.columns):
            band = repeat(
                wide, across, cut.columns, whole(Tile(row_part, column_part), high * wide)
            )
            yield from repeat(high, down, cut.rows, band)


def clear(registers: Sequence[str]) -> Code:
    yield f"movs {WORDS[0]}, #0"
    yield from (f"vmov {register}, {WORDS[0]}" for register in registers)


def _steps(tile: Tile, a: Matrix, b: Matrix, part: range) -> Code:
    width = len(tile.columns)
    needs = [
        [*(a.at(row, k) for row in tile.rows), b.at(k, column)]
        for k in part
        for column in tile.columns
    ]
    operands = tiling.operand_registers(len(tile.rows), width)
    spare = tile.free[operands:]
    for burst in bursts("vldr", needs, tile.free[:operands]):
        yield from burst.loads
        terms = [
            (total, x, y)
            for n, (*xs, y) in burst.served
            for total, x in zip(tile.sums[n % width :: width], xs, strict=True)
        ]
        # Each addition trails its multiplication by one term.
        trailing: list[str] = []
        for n, (total, x, y) in enumerate(terms):
            result = spare[n % len(spare)] if spare else y
            yield f"vmul.f32 {result}, {x}, {y}"
            yield from trailing
            trailing = [f"vadd.f32 {total}, {total}, {result}"]
        yield from trailing


def _skipping_steps(tile: Tile, a: Matrix, b: Matrix, part: range) -> Code:
    for burst in bursts("ldr", [[a.at(tile.rows[0], k)] for k in part], WORDS):
        yield from burst.loads
        for n, (bits,) in burst.served:
            yield f"cmp {bits}, #0"
            yield Skippable("beq", list(_steps(tile, a, b, part[n : n + 1])))


def _additions(tile: Tile, b: Matrix, part: range) -> Code:
    for burst in bursts("vldr", [[b.at(k, j)] for k in part for j in tile.columns], tile.free):
        yield from burst.loads
        for n, (term,) in burst.served:
            total = tile.sums[n % len(tile.sums)]
            yield f"vadd.f32 {total}, {total}, {term}"
