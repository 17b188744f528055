"""Boards that gather the same samples every time, so that two runs can be compared."""

from contextlib import ExitStack, contextmanager
from itertools import cycle

from bench import Bench, Meddler, rows
from tinyrads.boards.link import unframe
from tinyrads_codegen.protocol import Opcode, Region


class Sensor:
    def __init__(self, samples):
        self.samples, self.readings = samples, cycle(samples)

    def read(self):
        return next(self.readings).tobytes()

    def overhear(self, packet, toward_board):
        message = unframe(packet.strip(b"\0"))
        if toward_board and message and message[2] == Opcode.GATHER:
            self.readings = cycle(self.samples)
        return packet


@contextmanager
def sensing_boards(model, count):
    """Each sees a part of the data that the others do not."""
    sensors = [Sensor(rows(seed=n) + n) for n in range(count)]
    with ExitStack() as stack:
        yield [
            stack.enter_context(Bench(model, sense=sensor.read, wire=Meddler(sensor.overhear)))
            for sensor in sensors
        ]


def ports(boards):
    return ",".join(board.port for board in boards)


def kept_weights(bench):
    """Those that the board wakes with."""
    bench.reset()
    with bench.board() as board:
        return board.read_floats(Region.WEIGHTS, board.hello.weights)
