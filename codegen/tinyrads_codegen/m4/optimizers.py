"""How each optimizer starts and finishes a tile of gradients, which never leave the registers."""

from tinyrads_codegen.m4.assembler import Code, Place, access, in_lanes, store_floats
from tinyrads_codegen.m4.bursts import bursts
from tinyrads_codegen.m4.product import Edges, Matrix, Tile, clear

# The fields of tinyrads_factors.
GAIN, DECAY, SQUARE_DECAY, EPSILON, RATE = (Place("r3", 4 * n) for n in range(5))


def momentum(*matrices: Matrix) -> Edges:
    """The sums start as the faded velocity, and end as the new one."""
    w, velocity = matrices

    def start(tile: Tile) -> Code:
        decay = tile.free[0]
        yield access("vldr", decay, DECAY)
        yield from tile.load(velocity)
        yield from (f"vmul.f32 {total}, {total}, {decay}" for total in tile.sums)

    def finish(tile: Tile) -> Code:
        yield from tile.store(velocity)
        yield from _subtract(tile, w)

    return Edges(start, finish, matrices, instructions=4)


def adam(*matrices: Matrix) -> Edges:
    """The sums start as zeros, become the gradient, and end as the change of the weights."""
    w, means, squares = matrices

    def finish(tile: Tile) -> Code:
        decay, square_decay, epsilon, rate, *free = tile.free
        yield access("vldr", decay, DECAY)
        yield access("vldr", square_decay, SQUARE_DECAY)
        yield access("vldr", epsilon, EPSILON)
        yield access("vldr", rate, RATE)
        width = len(free) // 2
        for gs, row, columns in tile.pieces(width):
            ms, vs = free[: len(gs)], free[width:][: len(gs)]
            for m, v, column in zip(ms, vs, columns, strict=True):
                yield access("vldr", m, means.at(row, column))
                yield access("vldr", v, squares.at(row, column))
            lanes = {"g": gs, "m": ms, "v": vs}
            yield from in_lanes(
                lanes,
                f"vmul.f32 $m, $m, {decay}",
                f"vmul.f32 $v, $v, {square_decay}",
                "vadd.f32 $m, $m, $g",
                "vmul.f32 $g, $g, $g",
                "vadd.f32 $v, $v, $g",
            )
            yield store_floats(ms, means.at(row, columns[0]))
            yield store_floats(vs, squares.at(row, columns[0]))
            yield from in_lanes(
                lanes,
                "vsqrt.f32 $v, $v",
                f"vmul.f32 $m, $m, {rate}",
                f"vadd.f32 $v, $v, {epsilon}",
                "vdiv.f32 $g, $m, $v",
            )
        yield from _subtract(tile, w)

    return Edges(lambda tile: clear(tile.sums), finish, matrices, instructions=15, spare=12)


def _subtract(tile: Tile, w: Matrix) -> Code:
    for burst in bursts("vldr", [[place] for place in tile.places(w)], tile.free):
        yield from burst.loads
        yield from (f"vsub.f32 {tile.sums[n]}, {old}, {tile.sums[n]}" for n, (old,) in burst.served)
    yield from tile.store(w)
