"""How each activation, and its slope, finishes a tile of sums."""

from tinyrads_codegen.m4.assembler import (
    Code,
    access,
    address_of,
    in_lanes,
    store_floats,
    unrolled,
)
from tinyrads_codegen.m4.bursts import bursts
from tinyrads_codegen.m4.product import FLOATS, WORDS, Matrix, Tile, clear
from tinyrads_codegen.network import LEAK, Activation
from tinyrads_codegen.sigmoid import BITS, FLOAT_SHIFT


def activate(tile: Tile, activation: Activation, y: Matrix) -> Code:
    """Stores the tile. A sigmoid is too long to write out for a whole tile, so it comes later."""
    bits, leak = WORDS[0], tile.free[0]
    if activation is Activation.RELU:
        for total, place in zip(tile.sums, tile.places(y), strict=True):
            yield f"vmov {bits}, {total}"
            yield f"bic {bits}, {bits}, {bits}, asr #31"
            yield access("str", bits, place)
        return
    if activation is Activation.LEAKY_RELU:
        yield f"vmov.f32 {leak}, #{LEAK}"
        for total in tile.sums:
            yield f"vmov {bits}, {total}"
            yield from _unless_positive(bits, f"vmulle.f32 {total}, {total}, {leak}")
    yield from tile.store(y)


def sigmoid(y: Matrix, count: int, table: str) -> Code:
    """In place, as `tinyrads_sigmoid` in the portable kernels. `table` is a free core register."""
    width = len(WORDS)
    xs, ts, slopes, bends, (scale, half, one, _) = (FLOATS[n * width :][:width] for n in range(5))

    def values(part: range) -> Code:
        yield from (access("vldr", x, y.at(0, n)) for x, n in zip(xs, part, strict=False))
        yield from in_lanes(
            {"x": xs[: len(part)], "t": ts, "slope": slopes, "bend": bends, "k": WORDS},
            f"vmul.f32 $t, $x, {scale}",
            "vcvtr.s32.f32 $t, $t",
            "vmov $k, $t",
            f"vcvt.f32.s32 $t, $t, #{FLOAT_SHIFT}",
            "vsub.f32 $x, $x, $t",
            f"ssat $k, #{BITS}, $k",
            f"ldr $k, [{table}, $k, lsl #2]",
            "vmov $t, $k",
            f"vsub.f32 $slope, {one}, $t",
            f"vsub.f32 $bend, {half}, $t",
            "vmul.f32 $slope, $slope, $t",
            "vmul.f32 $bend, $bend, $x",
            "vmul.f32 $slope, $slope, $x",
            f"vadd.f32 $bend, $bend, {one}",
            "vmul.f32 $x, $slope, $bend",
            "vadd.f32 $x, $x, $t",
        )
        yield store_floats(xs[: len(part)], y.at(0, part[0]))

    yield from address_of(table, f"tinyrads_sigmoids + {4 << BITS - 1}")
    for register, value in ((scale, 2.0**FLOAT_SHIFT), (half, 0.5), (one, 1.0)):
        yield f"vmov.f32 {register}, #{value}"
    yield from unrolled(count, width, {y.pointer: 4}, values)


def slope(tile: Tile, activation: Activation, y: Matrix) -> Code:
    """Turns errors at the outputs y into errors at their sums."""
    constant, *free = tile.free
    places = tile.places(y)
    if activation is Activation.SIGMOID:
        yield f"vmov.f32 {constant}, #1.0"
        width = len(free) // 2
        for burst in bursts("vldr", [[place] for place in places], free[:width]):
            yield from burst.loads
            sums = [tile.sums[n] for n, _ in burst.served]
            yield from in_lanes(
                {"e": sums, "y": free, "slope": free[width:]},
                f"vsub.f32 $slope, {constant}, $y",
                "vmul.f32 $slope, $slope, $y",
                "vmul.f32 $e, $e, $slope",
            )
    elif activation is not Activation.LINEAR:
        leaky = activation is Activation.LEAKY_RELU
        yield from [f"vmov.f32 {constant}, #{LEAK}"] if leaky else clear([constant])
        for burst in bursts("ldr", [[place] for place in places], WORDS):
            yield from burst.loads
            for n, (bits,) in burst.served:
                total = tile.sums[n]
                change = f"vmulle.f32 {total}, {total}" if leaky else f"vmovle.f32 {total}"
                yield from _unless_positive(bits, f"{change}, {constant}")


def _unless_positive(bits: str, instruction: str) -> Code:
    """As an integer, a float has the same sign."""
    yield from (f"cmp {bits}, #0", "it le", instruction)
