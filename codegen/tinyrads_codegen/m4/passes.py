"""The float kernels of `tinyrads_kernels.h`, whose arguments come in r0 to r3."""

from tinyrads_codegen.layout import Layout, Stage
from tinyrads_codegen.m4 import activations, optimizers
from tinyrads_codegen.m4.assembler import Code, access, repeat, store_floats, unrolled
from tinyrads_codegen.m4.product import FLOATS, Edges, Matrix, Tile, clear, product
from tinyrads_codegen.network import Activation, Optimizer


def forward(stage: Stage, samples: int) -> Code:
    x = Matrix("r0", stage.inputs)
    w, y = Matrix("r1", stage.outputs), Matrix("r2", stage.outputs)
    biases = Matrix("r3", 0, start=stage.inputs * stage.outputs)

    def finish(tile: Tile) -> Code:
        return activations.activate(tile, stage.activation, y)

    yield f"mov {biases.pointer}, {w.pointer}"
    edges = Edges(lambda tile: tile.load(biases), finish, (biases, y), instructions=4)
    size = samples, stage.inputs, stage.outputs
    yield from product(x, w, size, edges, sparse=stage.source is Activation.RELU)
    if stage.activation is Activation.SIGMOID:
        yield from activations.sigmoid(y, samples * stage.outputs, table=biases.pointer)


def backward(stage: Stage, samples: int) -> Code:
    e, transposed = Matrix("r0", stage.outputs), Matrix("r1", 1, stage.outputs)
    d, x = Matrix("r2", stage.inputs), Matrix("r3", stage.inputs)

    def finish(tile: Tile) -> Code:
        yield from activations.slope(tile, stage.source, x)
        yield from tile.store(d)

    edges = Edges(lambda tile: clear(tile.sums), finish, (d, x), instructions=5, spare=5)
    size = samples, stage.outputs, stage.inputs
    yield from product(e, transposed, size, edges, sparse=stage.activation is Activation.RELU)


def update(stage: Stage, layout: Layout, optimizer: Optimizer) -> Code:
    transposed, e = Matrix("r0", 1, stage.inputs), Matrix("r1", stage.outputs)
    pointers = ("r2", "r9", "r10")[: 1 + layout.moments]
    edges = optimizers.adam if optimizer is Optimizer.ADAM else optimizers.momentum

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
    # Saving and restoring the upper registers pays only over many values.
    loss, gain, *free = FLOATS[: 32 if outputs * samples > 150 else 16]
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
        yield from clear([loss])
        yield from unrolled(outputs, size, {y.pointer: 4, targets.pointer: 4}, differences)
        yield store_floats([loss], losses.at(0, 0))

    yield access("vldr", gain, optimizers.GAIN)
    yield from repeat(samples, {m.pointer: 4 * m.down for m in (y, targets, losses)}, 1, sample())
