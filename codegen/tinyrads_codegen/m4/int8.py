"""The int8 kernels of `tinyrads_kernels.h`.

SMLAD multiplies two pairs of halfwords. Unpacking four bytes for it would take two instructions;
here it takes one. A halfword holds the weights a and b of two outputs as 256 a + b. Multiplied as
it is, it sums to 256 A + B. With its low byte extended, it sums to B, and that leaves A.

The cells of a tile of outputs are a bias for each output; for each pair of inputs, a word for each
pair of outputs; and a halfword multiplier for each output. `tinyrads_m4.c` packs them.
"""

from collections.abc import Sequence

from tinyrads_codegen import sigmoid
from tinyrads_codegen.layout import Q8_TILE, Layout, Stage, pairs
from tinyrads_codegen.m4 import tiling
from tinyrads_codegen.m4.assembler import (
    Access,
    Code,
    Place,
    Skippable,
    access,
    address_of,
    repeat,
    runs,
    store_floats,
    unrolled,
)
from tinyrads_codegen.m4.bursts import bursts
from tinyrads_codegen.m4.product import FLOATS, WORDS
from tinyrads_codegen.network import Activation
from tinyrads_codegen.quantize import HIDDEN_BITS, LEAK_SHIFT

CELLS, HIDDEN = "r2", "r3"
OPERANDS = ("r0", "r1", "r4", "r5", "r6", "r7")
SUMS = ("r8", "r9", "r10", "r11", "ip", "lr")
# That is every core register, so whatever else a layer needs waits in the FPU.
RESULT, TARGET, TABLE = "s0", "s1", "s2"
COUNTERS = ("s3", "s4")

_STEP, _ZERO = Place("r2", 0), Place("r2", 4)  # the fields of tinyrads_grid


def layers(layout: Layout) -> Code:
    yield f"vmov {RESULT}, r1"
    yield from _widen(layout.stages[0].inputs)
    for stage in layout.stages:
        source, target = (4 * layout.hidden_pairs * ((stage.index + n) % 2) for n in (0, 1))
        if stage.last:
            yield f"vmov.f32 {TARGET}, {RESULT}"
        else:
            yield Access(f"vmov {TARGET}, @", Place(HIDDEN, target))
        if stage.activation is Activation.SIGMOID:
            yield from address_of("r0", f"tinyrads_sigmoids_q8 + {1 << sigmoid.BITS - 1}")
            yield f"vmov {TABLE}, r0"
        column = 2 * (3 + pairs(stage.inputs))  # bytes for each output
        for outputs, count in runs(stage.outputs, Q8_TILE):
            start = 4 * stage.cells + column * outputs[0]
            tile = _tile(stage, len(outputs), start, source, count)
            yield from repeat(count, {CELLS: column}, Q8_TILE, tile)


def encode(count: int) -> Code:
    gain, one, *free = FLOATS[:16]

    def convert(part: range) -> Code:
        values = free[: len(part)]
        yield from (
            access("vldr", v, Place("r0", 4 * n)) for v, n in zip(values, part, strict=True)
        )
        yield from (f"vmul.f32 {v}, {v}, {gain}" for v in values)
        yield from (f"vcvtr.s32.f32 {v}, {v}" for v in values)  # saturates, and takes NaN for 0
        for v in values:
            yield from (f"vmov r2, {v}", "qadd r2, r2, r3", "ssat r2, #8, r2", "strb r2, [r1], #1")

    yield access("vldr", gain, _STEP)
    yield access("ldr", "r3", _ZERO)
    yield f"vmov.f32 {one}, #1.0"
    yield f"vdiv.f32 {gain}, {one}, {gain}"
    yield from unrolled(count, len(free), {"r0": 4}, convert)


def decode(count: int) -> Code:
    step, *free = FLOATS[:16]

    def convert(part: range) -> Code:
        values = free[: len(part)]
        for burst in bursts("ldrsb", [[Place("r0", n)] for n in part], WORDS):
            yield from burst.loads
            for n, (q,) in burst.served:
                yield from (f"subs {q}, {q}, r3", f"vmov {values[n]}, {q}")
        yield from (f"vcvt.f32.s32 {v}, {v}" for v in values)
        yield from (f"vmul.f32 {v}, {v}, {step}" for v in values)
        yield store_floats(values, Place("r1", 4 * part[0]))

    yield access("vldr", step, _STEP)
    yield access("ldr", "r3", _ZERO)
    yield from unrolled(count, len(free), {"r0": 1, "r1": 4}, convert)


def _widen(count: int) -> Code:
    """Bytes to halfwords. Each whole four comes out in the order 0 2 1 3, as its weights are."""
    words = (*OPERANDS[2:], *SUMS[:4])

    def fours(part: range) -> Code:
        for burst in bursts("ldr", [[Place("r0", 4 * n)] for n in part], words):
            yield from burst.loads
            for n, (word,) in burst.served:
                for half, rotation in enumerate(("", ", ror #8")):
                    yield f"sxtb16 r1, {word}{rotation}"
                    yield access("str", "r1", Place(HIDDEN, 8 * part[n] + 4 * half))

    yield from unrolled(count // 4, len(words), {"r0": 4, HIDDEN: 8}, fours)
    for n in range(count - count % 4, count):
        yield access("ldrsb", "r1", Place("r0", n))
        yield access("strh", "r1", Place(HIDDEN, 2 * n))


def _tile(stage: Stage, outputs: int, start: int, source: int, tiles: int) -> Code:
    """`start` and `source` are the offsets of the tile's cells and of the layer's inputs."""
    words = pairs(outputs)  # for each pair of inputs

    def needs(pair: int) -> list[Place]:
        first = start + 4 * (2 + pair) * words
        return [Place(CELLS, first + 4 * n) for n in range(words)]

    def multiply(n: int, x: str, w: str) -> Code:
        low, high = SUMS[2 * n : 2 * n + 2]
        if 2 * n + 1 < outputs:  # else the halfwords hold one weight each
            yield f"smlad {high}, {x}, {w}, {high}"
            yield f"sxtb16 {w}, {w}"
        yield f"smlad {low}, {x}, {w}, {low}"

    def steps(part: range) -> Code:
        operands = [[Place(HIDDEN, source + 4 * pair), w] for pair in part for w in needs(pair)]
        for burst in bursts("ldr", operands, OPERANDS + SUMS[outputs:]):
            yield from burst.loads
            for n, (x, w) in burst.served:
                yield from multiply(n % words, x, w)

    def skipping_steps(part: range) -> Code:
        """After a ReLU, about one pair in four is two zeros."""
        ws = OPERANDS[:words]
        inputs = [[Place(HIDDEN, source + 4 * pair)] for pair in part]
        for burst in bursts("ldr", inputs, OPERANDS[words:]):
            yield from burst.loads
            for n, (x,) in burst.served:
                loads = [access("ldr", *load) for load in zip(ws, needs(part[n]), strict=True)]
                work = [line for word, w in enumerate(ws) for line in multiply(word, x, w)]
                yield Skippable(f"cbz {x},", loads + work)

    # In a smaller tile, or with fewer inputs, the test costs what it saves.
    skipping = stage.source is Activation.RELU and outputs == Q8_TILE and stage.inputs > 4
    depth = pairs(stage.inputs)
    size = tiling.unrolling(depth, 1 + 4 * words, 8 * outputs, tiles)
    for n, total in enumerate(SUMS[:outputs]):
        yield access("ldr", total, Place(CELLS, start + 4 * n))
    shifts = {CELLS: 4 * words, HIDDEN: 4}
    yield from unrolled(depth, size, shifts, skipping_steps if skipping else steps)
    yield from _finish(stage, SUMS[:outputs], needs(depth))


def _finish(stage: Stage, sums: Sequence[str], places: Sequence[Place]) -> Code:
    """`places` are those of the multipliers."""
    value, target, table, *multipliers = OPERANDS
    yield from (access("ldr", *load) for load in zip(multipliers, places, strict=False))
    yield f"vmov {target}, {TARGET}"
    if stage.activation is Activation.SIGMOID:
        yield f"vmov {table}, {TABLE}"
    for n, total in enumerate(sums):
        if n % 2:
            yield f"sub {total}, {total}, {sums[n - 1]}"
        yield f"smulw{'bt'[n % 2]} {value}, {total}, {multipliers[n // 2]}"
        scaled = f"{value}, asr #8" if n % 2 else value
        if stage.activation is Activation.LEAKY_RELU:
            yield from (f"cmp {value}, #0", "it lt", f"asrlt {value}, {value}, #{LEAK_SHIFT}")
        if stage.activation is Activation.SIGMOID:
            yield f"ssat {value}, #{sigmoid.BITS}, {scaled}"
            yield f"ldrb {value}, [{table}, {value}]"
            yield from [f"subs {value}, #128"] * stage.last
        elif stage.activation is Activation.RELU and not stage.last:
            yield f"usat {value}, #{HIDDEN_BITS - 1}, {scaled}"
        else:
            yield f"ssat {value}, #{8 if stage.last else HIDDEN_BITS}, {scaled}"
        yield f"strb {value}, [{target}], #1" if stage.last else f"strh {value}, [{target}], #2"
    yield f"vmov {TARGET}, {target}"
