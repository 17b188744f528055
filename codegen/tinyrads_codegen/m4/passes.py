"""The float kernels of `tinyrads_kernels.h`, whose arguments come in r0 to r3."""

from collections.abc import Sequence

from tinyrads_codegen.layout import Layout, Stage
from tinyrads_codegen.m4.assembler import Code, Place, access, repeat, store_floats, unrolled
from tinyrads_codegen.m4.bursts import bursts
from tinyrads_codegen.m4.product import FLOATS, WORDS, Edges, Matrix, Tile, product
from tinyrads_codegen.network import LEAK, Activation, Optimizer

# The fields of tinyrads_factors.
GAIN, DECAY, SQUARE_DECAY, EPSILON, RATE = (Place("r3", 4 * n) for n in range(5))


def forward(stage: Stage, samples: int) -> Code:
    x = Matrix("r0", stage.inputs)
    w, y = Matrix("r1", stage.outputs), Matrix("r2", stage.outputs)
    biases = Matrix("r3", 0, start=stage.inputs * stage.outputs)

    def finish(tile: Tile) -> Code:
        bits, leak = WORDS[0], tile.free[0]
        if stage.activation is Activation.RELU:
            for total, place in zip(tile.sums, tile.places(y), strict=True):
                yield f"vmov {bits}, {total}"
                yield f"bic {bits}, {bits}, {bits}, asr #31"
                yield access("str", bits, place)
            return
        if stage.activation is Activation.LEAKY_RELU:
            yield f"vmov.f32 {leak}, #{LEAK}"
            for total in tile.sums:
                yield f"vmov {bits}, {total}"
                yield from _unless_positive(bits, f"vmulle.f32 {total}, {total}, {leak}")
        yield from tile.store(y)

    yield f"mov {biases.pointer}, {w.pointer}"
    edges = Edges(lambda tile: _load(tile, biases), finish, (biases, y), instructions=4)
    size = samples, stage.inputs, stage.outputs
    yield from product(x, w, size, edges, sparse=stage.source is Activation.RELU)


def backward(stage: Stage, samples: int) -> Code:
    e, transposed = Matrix("r0", stage.outputs), Matrix("r1", 1, stage.outputs)
    d, x = Matrix("r2", stage.inputs), Matrix("r3", stage.inputs)

    def finish(tile: Tile) -> Code:
        constant = tile.free[0]
        if stage.source in (Activation.RELU, Activation.LEAKY_RELU):
            leaky = stage.source is Activation.LEAKY_RELU
            yield from [f"vmov.f32 {constant}, #{LEAK}"] if leaky else _clear([constant])
            for burst in bursts("ldr", [[place] for place in tile.places(x)], WORDS):
                yield from burst.loads
                for n, (bits,) in burst.served:
                    total = tile.sums[n]
                    change = f"vmulle.f32 {total}, {total}" if leaky else f"vmovle.f32 {total}"
                    yield from _unless_positive(bits, f"{change}, {constant}")
        yield from tile.store(d)

    edges = Edges(lambda tile: _clear(tile.sums), finish, (d, x), instructions=4)
    size = samples, stage.outputs, stage.inputs
    yield from product(e, transposed, size, edges, sparse=stage.activation is Activation.RELU)


def update(stage: Stage, layout: Layout, optimizer: Optimizer) -> Code:
    """A gradient never leaves the registers: the tile that summed it applies it."""
    transposed, e = Matrix("r0", 1, stage.inputs), Matrix("r1", stage.outputs)
    pointers = ("r2", "r9", "r10")[: 1 + layout.moments]
    edges = _adam if optimizer is Optimizer.ADAM else _momentum

    def from_row(row: int) -> Edges:
        starts = range(row * stage.outputs, len(pointers) * layout.weights, layout.weights)
        return edges(
            *(Matrix(p, stage.outputs, 1, s) for p, s in zip(pointers, starts, strict=True))
        )

    yield from (f"mov {pointer}, r2" for pointer in pointers[1:])
    size = stage.inputs, layout.kept, stage.outputs
    yield from product(transposed, e, size, from_row(0), sparse=stage.source is Activation.RELU)
    yield from product(None, e, (1, layout.kept, stage.outputs), from_row(stage.inputs))


def compare(outputs: int, samples: int) -> Code:
    y, targets, losses = Matrix("r0", outputs), Matrix("r1", outputs), Matrix("r2", 1)
    loss, gain, *free = FLOATS[: 32 if outputs * samples > 150 else 16]  # the upper must be saved
    size = len(free) // 2

    def differences(part: range) -> Code:
        pairs = list(zip(free[: len(part)], free[size:], strict=False))
        for j, (ours, theirs) in zip(part, pairs, strict=True):
            yield access("vldr", ours, y.at(0, j))
            yield access("vldr", theirs, targets.at(0, j))
        yield from (f"vsub.f32 {ours}, {ours}, {theirs}" for ours, theirs in pairs)
        yield from (f"vmul.f32 {square}, {error}, {error}" for error, square in pairs)
        for error, square in pairs:
            yield f"vmul.f32 {error}, {error}, {gain}"
            yield f"vadd.f32 {loss}, {loss}, {square}"
        yield store_floats(free[: len(part)], y.at(0, part[0]))

    def sample() -> Code:
        yield from _clear([loss])
        yield from unrolled(outputs, size, {y.pointer: 4, targets.pointer: 4}, differences)
        yield store_floats([loss], losses.at(0, 0))

    yield access("vldr", gain, GAIN)
    yield from repeat(samples, {m.pointer: 4 * m.down for m in (y, targets, losses)}, 1, sample())


def _momentum(*matrices: Matrix) -> Edges:
    """The sums start as the faded velocity, and end as the new one."""
    w, velocity = matrices

    def start(tile: Tile) -> Code:
        decay = tile.free[0]
        yield access("vldr", decay, DECAY)
        yield from _load(tile, velocity)
        yield from (f"vmul.f32 {total}, {total}, {decay}" for total in tile.sums)

    def finish(tile: Tile) -> Code:
        yield from tile.store(velocity)
        yield from _subtract(tile, w)

    return Edges(start, finish, matrices, instructions=4)


def _adam(*matrices: Matrix) -> Edges:
    """The sums start as zeros, become the gradient, and end as the change of the weights."""
    w, means, squares = matrices

    def finish(tile: Tile) -> Code:
        decay, square_decay, epsilon, rate, *free = tile.free
        yield access("vldr", decay, DECAY)
        yield access("vldr", square_decay, SQUARE_DECAY)
        yield access("vldr", epsilon, EPSILON)
        yield access("vldr", rate, RATE)
        size, width = len(free) // 2, len(tile.columns)
        mean_places, square_places = tile.places(means), tile.places(squares)
        for row in range(0, len(tile.sums), width):
            for first in range(row, row + width, size):
                part = range(first, min(first + size, row + width))
                gs, ms, vs = (
                    tile.sums[first : part.stop],
                    free[: len(part)],
                    free[size:][: len(part)],
                )
                for n, m, v in zip(part, ms, vs, strict=True):
                    yield access("vldr", m, mean_places[n])
                    yield access("vldr", v, square_places[n])
                lanes = list(zip(gs, ms, vs, strict=True))
                yield from _in_lanes(
                    lanes,
                    f"vmul.f32 M, M, {decay}",
                    f"vmul.f32 V, V, {square_decay}",
                    "vadd.f32 M, M, G",
                    "vmul.f32 G, G, G",
                    "vadd.f32 V, V, G",
                )
                yield store_floats(ms, mean_places[first])
                yield store_floats(vs, square_places[first])
                yield from _in_lanes(
                    lanes,
                    "vsqrt.f32 V, V",
                    f"vmul.f32 M, M, {rate}",
                    f"vadd.f32 V, V, {epsilon}",
                    "vdiv.f32 G, M, V",
                )
        yield from _subtract(tile, w)

    return Edges(lambda tile: _clear(tile.sums), finish, matrices, instructions=15, spare=12)


def _in_lanes(lanes: Sequence[tuple[str, str, str]], *instructions: str) -> Code:
    """Each instruction for all lanes in turn. G, M and V stand for the registers of a lane."""
    names = [str.maketrans(dict(zip("GMV", lane, strict=True))) for lane in lanes]
    return (instruction.translate(lane) for instruction in instructions for lane in names)


def _subtract(tile: Tile, w: Matrix) -> Code:
    for burst in bursts("vldr", [[place] for place in tile.places(w)], tile.free):
        yield from burst.loads
        yield from (f"vsub.f32 {tile.sums[n]}, {old}, {tile.sums[n]}" for n, (old,) in burst.served)
    yield from tile.store(w)


def _load(tile: Tile, matrix: Matrix) -> Code:
    return (access("vldr", *pair) for pair in zip(tile.sums, tile.places(matrix), strict=True))


def _clear(registers: Sequence[str]) -> Code:
    yield f"movs {WORDS[0]}, #0"
    yield from (f"vmov {register}, {WORDS[0]}" for register in registers)


def _unless_positive(bits: str, instruction: str) -> Code:
    """As an integer, a float has the same sign."""
    yield from (f"cmp {bits}, #0", "it le", instruction)
