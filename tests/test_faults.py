"""Boards and hosts that fail in the middle of training."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import tinyrads
from bench import Bench, Meddler, PowerCut, heed_ctrl_c, lesson, noise, rows, table_model, until
from bench import tinyrads as command
from tinyrads.boards import discovery, link
from tinyrads.boards.discovery import Device
from tinyrads.events import Epoch, Note
from tinyrads.federation import checkpoint, roster, rounds
from tinyrads.options import Options
from tinyrads.training import fit
from tinyrads_codegen.protocol import Opcode, Region

IN_A_ROUND = [Opcode.WRITE, Opcode.UNPACK, Opcode.CHECK, Opcode.TRAIN, Opcode.PACK, Opcode.READ]


class Fleet(ExitStack):
    """Three boards on a make-believe USB. `meddle(opcode)` sees each request to board C."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.model, self.notes, self.epochs, self.meddle = table_model(epochs=0), [], [], None
        self.benches = {"A": self.plug(), "B": self.plug(), "C": self.plug(wire=Meddler(self._tap))}
        monkeypatch.setattr(discovery, "nanos", self._nanos)
        monkeypatch.setattr(roster, "RETRY", 0.02)

    def plug(self, **parts):
        return self.enter_context(Bench(self.model, **parts))

    def _nanos(self):
        return [Device(b.port, name) for name, b in self.benches.items() if b.thread.is_alive()]

    def _tap(self, packet, toward_board):
        if self.meddle and toward_board and packet[0] == 0 and len(self.epochs) >= 2:
            self.meddle(packet[4])  # behind the zero, the COBS code and the sequence number
        return packet

    def told(self, text):
        return any(text in note for note in self.notes)

    def train(self, on_epoch=lambda: None, **options):
        def listen(event):
            if isinstance(event, Note):
                self.notes.append(event.text)
            elif isinstance(event, Epoch):
                self.epochs.append(set(event.losses))
                on_epoch()

        options = Options(start=self.model, boards="auto", epochs=30, **options)
        return fit(lesson(rows(300)), options, listen)

    def slow_while_absent(self):
        time.sleep(0.3 * ("C" not in self.epochs[-1]))


@pytest.fixture
def fleet(monkeypatch):
    with Fleet(monkeypatch) as made:
        yield made


def check_rejoined(fleet, model):
    assert fleet.told("Going on without C") and fleet.told("C has rejoined")
    assert {"A", "B"} in fleet.epochs and fleet.epochs[-1] == {"A", "B", "C"}
    assert {entry.model for entry in tinyrads.list_boards()} == {
        tinyrads.inspect(model)["checksum"]
    }


@pytest.mark.parametrize("point", IN_A_ROUND)
def test_an_unplugged_board_rejoins_on_another_port(fleet, point):
    def unplug(opcode):
        if opcode == point:
            raise PowerCut

    def replug():
        if not fleet.benches["C"].thread.is_alive():
            fleet.benches["C"] = elsewhere
        fleet.slow_while_absent()

    fleet.meddle, elsewhere = unplug, fleet.plug()
    check_rejoined(fleet, fleet.train(replug))


@pytest.mark.parametrize("point", IN_A_ROUND)
def test_a_board_that_restarts_is_noticed_and_rejoins(fleet, point):
    def reset(opcode):
        if opcode == point:
            fleet.meddle = None
            fleet.benches["C"].reset()

    fleet.meddle = reset
    check_rejoined(fleet, fleet.train(fleet.slow_while_absent))
    assert fleet.told("it has restarted")


@pytest.mark.parametrize("point", [Opcode.WRITE, Opcode.TRAIN, Opcode.READ])
def test_the_others_do_not_wait_for_a_hung_or_slow_board(fleet, monkeypatch, point):
    def hang(opcode):
        if opcode == point:
            fleet.meddle = None
            monkeypatch.setattr(roster, "GRACE", 1.0)
            until(lambda: fleet.epochs.count({"A", "B"}) >= 3)
            monkeypatch.setattr(roster, "GRACE", 20.0)

    fleet.meddle = hang
    check_rejoined(fleet, fleet.train(fleet.slow_while_absent))
    assert fleet.told("far longer than the others")


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("lie", ["nan", "huge", "foreign"])
def test_a_bad_update_is_refused_and_its_board_named(fleet, monkeypatch, lie, exact):
    foreign = table_model(seed=5).detector.weights
    weights = {"nan": foreign * np.nan, "huge": foreign * 1e6, "foreign": foreign}[lie]
    train = tinyrads.boards.board.Board.train

    def train_and_spoil(board, *arguments):
        loss = train(board, *arguments)
        if board.name == "C" and len(fleet.epochs) >= 2:
            board.write(Region.WEIGHTS, weights.tobytes())
        return loss

    monkeypatch.setattr(tinyrads.boards.board.Board, "train", train_and_spoil)
    model = fleet.train(exact=exact)
    assert sum("Refused the update of C" in note for note in fleet.notes) == 1
    assert fleet.epochs[2:] == [{"A", "B"}] * 28 and fleet.told("C missed 28 of 30 epochs")
    assert model.history.losses[-1, 0] < 0.7 * model.history.losses[0, 0]


def test_with_every_board_gone_the_run_ends_with_the_reason(fleet, monkeypatch):
    monkeypatch.setattr(rounds, "PATIENCE", 0.3)
    with pytest.raises(tinyrads.TinyradsError, match=r"Nobody is left.*Lost the board"):
        fleet.train(lambda: [bench.unplug() for bench in fleet.benches.values()])


def test_a_noisy_link_gives_the_model_of_a_clean_one(monkeypatch):
    monkeypatch.setattr(link, "_RESEND", 0.05)

    def run(rate):
        start, wires = table_model(epochs=0), [Meddler(noise(rate, seed)) for seed in range(2)]
        with Bench(start, wire=wires[0]), Bench(start, wire=wires[1]):
            options = Options(start=start, epochs=10, boards=",".join(w.port for w in wires))
            return fit(lesson(rows()), options).contents().parts, wires[0].damage.count

    (clean, _), (noisy, faults) = run(0), run(0.05)
    assert noisy == clean and faults > 10


@pytest.mark.parametrize("boards", [None, "virtual:2"])
def test_after_a_full_disk_the_same_command_gives_the_unbroken_model(tmp_path, monkeypatch, boards):
    monkeypatch.setattr(checkpoint, "_EVERY", 0)
    options, heard = Options(epochs=70, layers=(9, 9), boards=boards), []
    fit(lesson(rows()), options, output=tmp_path / "unbroken")
    room = iter([None, None])

    def fill_up(descriptor):
        if next(room, "full"):
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(tinyrads.TinyradsError, match="No space"):
        patch.setattr(os, "fsync", fill_up)
        fit(lesson(rows()), options, output=tmp_path / "resumed")
    fit(lesson(rows()), options, heard.append, tmp_path / "resumed")
    assert next(event.done for event in heard if isinstance(event, Epoch)) == 41
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert len(list(tmp_path.iterdir())) == 2


def test_a_checkpoint_of_other_data_is_not_resumed(tmp_path, monkeypatch):
    def stop(event):
        if isinstance(event, Epoch) and event.done == 25:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "_EVERY", 0)
    with pytest.raises(KeyboardInterrupt):
        fit(lesson(rows(seed=1)), Options(epochs=30), stop, tmp_path / "model")
    assert (tmp_path / "model.checkpoint").exists()
    again = fit(lesson(rows()), Options(epochs=30), output=tmp_path / "model")
    assert again.contents().parts == fit(lesson(rows()), Options(epochs=30)).contents().parts


def running(pid):
    status = Path(f"/proc/{pid}/status")
    try:
        return "zombie" not in status.read_text()
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_killed_or_interrupted_host_leaves_no_process_and_resumes(tmp_path):
    np.save(tmp_path / "rows.npy", rows())
    words = ["train", "rows.npy", "--boards", "virtual:2", "--layers", "9,9", "--epochs", "400"]
    command(*words, "-o", "unbroken", cwd=tmp_path)
    saved = tmp_path / "resumed.checkpoint"
    for stop, code in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        before = saved.exists() and saved.read_bytes()
        with subprocess.Popen(
            [sys.executable, "-m", "tinyrads", *words, "-o", "resumed"],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=heed_ctrl_c,
        ) as host:
            until(lambda before=before: saved.exists() and saved.read_bytes() != before)
            boards = [
                stat.parent.name
                for stat in Path("/proc").glob("[0-9]*/stat")
                if running(stat.parent.name)
                and f" {host.pid} " in stat.read_text().rpartition(")")[2][:12]
            ]
            host.send_signal(stop)
            assert "Traceback" not in host.communicate()[1] and host.returncode == code
        assert len(boards) == 2
        until(lambda boards=boards: not any(map(running, boards)))
    assert "Resuming after epoch" in command(*words, "-o", "resumed", cwd=tmp_path).stderr
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
