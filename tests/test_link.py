import errno
import struct

import numpy as np
import pytest
import serial

from bench import Bench, Meddler, noise, rows, table_model
from tinyrads.boards import link
from tinyrads.boards.board import Board
from tinyrads.boards.discovery import Device
from tinyrads.boards.errors import BoardError, NoAnswer
from tinyrads.boards.session import greet
from tinyrads.boards.wires import Socket
from tinyrads_codegen import protocol
from tinyrads_codegen.protocol import Opcode, Region


def trained(**parts):
    with Bench(table_model(), **parts) as bench, bench.board() as board:
        board.supply(rows())
        for seed in range(3):
            board.train(range(200), seed, 0.01)
        return board.read(Region.WEIGHTS, 4 * board.hello.weights)


@pytest.fixture(scope="module")
def clean():
    return trained()


def test_lost_repeated_and_damaged_packets_change_nothing(clean):
    damage = noise(0.1, seed=0)
    assert trained(wire=Meddler(damage)) == clean
    assert damage.count > 10


def test_a_repeated_command_never_trains_twice(clean):
    lost = set()

    def lose_each_reply_once(packet, toward_board):
        first = not toward_board and Opcode.TRAIN in packet[:6] and packet not in lost
        lost.add(packet)
        return b"" if first else packet

    assert trained(wire=Meddler(lose_each_reply_once)) == clean


def test_it_falls_back_to_single_packets(clean):
    def lose_full_packets(packet, toward_board):
        return b"" if toward_board and len(packet) == 64 else packet

    assert trained(wire=Meddler(lose_full_packets)) == clean


def test_a_loopback_socket_does_for_a_terminal(clean):
    wire = Socket()
    assert wire.port.startswith("socket://127.0.0.1:")
    assert trained(wire=wire) == clean


@pytest.mark.parametrize("fill", [b"\0", b"\xff"])
def test_a_request_fits_the_nanos_ring_and_a_small_one_a_short_packet(fill):
    assert len(link.frame(fill * (8 + protocol.WRITE_BYTES))) <= protocol.REQUEST_BYTES
    assert len(link.frame(fill * (8 + protocol.SMALL_BYTES))) < 64


def test_half_a_frame_from_the_last_host_does_no_harm():
    with Bench(table_model()) as bench:
        with serial.Serial(bench.port) as port:
            port.write(link.frame(bytes(range(100)))[:50])
        with bench.board() as board:
            assert board.hello.network == "6-9-9-6"


def test_the_handshake_checks_protocol_and_network(monkeypatch):
    with Bench(table_model()) as bench:
        with bench.board() as board, pytest.raises(BoardError, match="another network"):
            board.load(table_model(rate=0.5, epochs=0).contents())
        monkeypatch.setattr(protocol, "VERSION", 2)
        with pytest.raises(BoardError, match="speaks protocol 1"):
            bench.board()


def test_each_port_that_will_not_open_has_its_remedy(monkeypatch, tmp_path):
    with Bench(table_model()) as bench, bench.board(), pytest.raises(BoardError, match="busy"):
        bench.board()
    with pytest.raises(BoardError, match=r"nowhere.*tinyrads boards"):
        Board(Device(str(tmp_path / "nowhere")))
    with pytest.raises(BoardError, match=r"bootloader.*reset"):
        greet(Device("port", "1", bootloader=True))

    def forbidden(*arguments, **options):
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial, "serial_for_url", forbidden)
    with pytest.raises(BoardError, match="dialout"):
        Board(Device("port"))


def test_a_silent_board_meets_a_deadline():
    wire = Meddler(lambda packet, toward_board: b"")
    with Bench(table_model(), wire=wire), pytest.raises(NoAnswer, match=wire.port):
        Board(Device(wire.port), patience=0.3)


class Babbler:
    """A port that answers with noise, and with nonsense under a good checksum."""

    in_waiting = 0

    def __init__(self, seed):
        self.rng, self.pending = np.random.default_rng(seed), b""

    def write(self, request):
        rng, echo = self.rng, link.unframe(request.strip(b"\0"))[:3]
        body = rng.bytes(rng.choice([0, 3, 4, 12, 40, 1100]))
        if echo[2] == Opcode.HELLO and rng.random() < 0.8:
            body = struct.pack("<9I", 1, 0, 0, 0, 8, 0, 20, 6, 0) + body
        reply = link.frame(echo + bytes([rng.choice([0, 0, 0, rng.integers(256)])]) + body)
        self.pending += rng.bytes(rng.choice([0, 5, 3000])) + reply[: rng.choice([9, 9999, 9999])]
        self.pending += b"\1\0"

    def read(self, size):
        data, self.pending = self.pending[:size], self.pending[size:]
        return data

    def close(self):
        pass


def test_no_reply_gets_past_the_host_as_anything_but_a_board_error(monkeypatch):
    calls = [
        lambda board: table_model().detector.from_board(board.score(rows(2), True)),
        lambda board: board.read(Region.WEIGHTS, 80),
        lambda board: board.train(range(2), 0, 0.1),
        lambda board: board.calibrate(True),
        *(Board.tick, Board.pack, Board.moments, Board.capture, Board.save),
    ]
    outcomes = set()
    for seed in range(300):
        port = Babbler(seed)
        monkeypatch.setattr(serial, "serial_for_url", lambda *_, port=port, **options: port)
        try:
            calls[seed % len(calls)](Board(Device("babbler")))
            outcomes.add("answered")
        except BoardError:
            outcomes.add("refused")
    assert outcomes == {"answered", "refused"}
