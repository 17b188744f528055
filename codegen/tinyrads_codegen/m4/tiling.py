"""Chooses how a product is cut into tiles and how far its loop is unrolled, by estimated cycles."""

import math
from typing import NamedTuple

from tinyrads_codegen.m4.assembler import runs

FLOAT_REGISTERS = 32
PRODUCT_REGISTERS = 2  # take turns, when a loaded number is needed again and must not be replaced
LOOP_CYCLES = 6  # count, branch and two pointers
TILE_INSTRUCTIONS = 480  # of 4 bytes at most: a loop must stay within the 2 KB instruction cache
# Fetching an instruction from flash costs 1.5 cycles. Some calls find it in the cache.
FETCH_CYCLES = 0.5
_WINDOW = 510  # floats that loads can reach from one position of a pointer


class Shape(NamedTuple):
    """What matters to the speed of c = a b, where a is rows x depth and b is depth x columns."""

    rows: int
    depth: int
    columns: int
    row_stride: int  # floats from one row of a to the next
    column_stride: int  # and from one column of b to the next
    edge: int  # instructions to start and finish one sum
    spare: int  # registers that finishing needs
    sparse: bool  # about half of a is zeros


class Tiling(NamedTuple):
    rows: int
    columns: int
    skipping: bool  # of zeros in a, which takes tiles of one row


def choose(shape: Shape) -> Tiling:
    candidates = [
        Tiling(rows, columns, skipping)
        for rows in range(1, min(shape.rows, FLOAT_REGISTERS) + 1)
        for columns in range(1, min(shape.columns, FLOAT_REGISTERS // rows) + 1)
        for skipping in ((False, True) if shape.sparse and rows == 1 else (False,))
        if operand_registers(rows, columns) > rows
        and rows * columns + shape.spare <= FLOAT_REGISTERS
    ]
    return min(candidates, key=lambda tiling: _cycles(shape, tiling))


def operand_registers(rows: int, columns: int) -> int:
    return FLOAT_REGISTERS - rows * columns - (PRODUCT_REGISTERS if rows > 1 else 0)


def unrolling(depth: int, step: int, edge: int, tiles: int) -> int:
    """Steps in a round of a tile's loop. `step` and `edge` count instructions."""

    def cycles(size: int) -> float:
        written, rounds = size + depth % size, depth // size
        if size > 1 and edge + written * step > TILE_INSTRUCTIONS:
            return math.inf
        return FETCH_CYCLES * written * step + (tiles * rounds * LOOP_CYCLES if rounds > 1 else 0)

    return min(range(1, min(depth, TILE_INSTRUCTIONS // step + 1) + 1), key=cycles)


def step_instructions(rows: int, columns: int, skipping: bool) -> int:
    return rows + columns + 2 * rows * columns + 3 * skipping


def _cycles(shape: Shape, tiling: Tiling) -> float:
    return sum(
        _tile_cycles(shape, len(rows), len(columns), tiling.skipping, down * across)
        for rows, down in runs(shape.rows, tiling.rows)
        for columns, across in runs(shape.columns, tiling.columns)
    )


def _tile_cycles(shape: Shape, rows: int, columns: int, skipping: bool, tiles: int) -> float:
    """What all tiles of one size cost beyond their edges, which are the same for any tiling."""
    free = operand_registers(rows, columns)
    loads = rows + columns
    bursts = (loads - rows / 2) / (free - rows / 2) if loads <= free else columns / (free - rows)
    bursts = math.ceil(bursts) if skipping else bursts
    moves = _moves(rows, shape.row_stride) + _moves(columns, shape.column_stride)
    stalls = bursts if rows == 1 and min(columns, free - 1) == 1 else 0
    step = loads + 2 * rows * columns + bursts + 2 * moves + stalls
    step = 4.25 + step / 2 if skipping else step  # load, test and branch

    edge, written = shape.edge * rows * columns, step_instructions(rows, columns, skipping)
    steps = min(shape.depth, max(1, (TILE_INSTRUCTIONS - edge) // written))
    looping = LOOP_CYCLES * (1 + (shape.depth / steps if steps < shape.depth else 0))
    finishing = 4 * rows + rows * columns / (FLOAT_REGISTERS - rows * columns)
    fetching = FETCH_CYCLES * (edge + steps * written)
    return tiles * (shape.depth * step + looping + finishing) + fetching


def _moves(count: int, stride: int) -> float:
    """Of a pointer, to load `count` floats that lie `stride` apart and to come back."""
    windows = math.ceil(count / (_WINDOW // max(stride, 1) + 1))
    return windows - 0.5 if windows > 1 else 0
