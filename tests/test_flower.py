"""The two commands on Flower's own SuperLink and SuperNodes, in a network with only loopback."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest

import tinyrads
from bench import heed_ctrl_c, rows, table_model, until
from conftest import lacking
from flower_helpers import kept_weights, ports, sensing_boards
from tinyrads.events import Epoch

PATIENCE = 300  # seconds
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-384 -nodes -subj /CN=tinyrads "
    "-addext subjectAltName=IP:127.0.0.1 -keyout run.key -out run.crt"
)
# Flower starts a process for each message, and compiling its source would be most of that.
BYTECODE = {
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": str(Path(os.environ["TINYRADS_CACHE"], "bytecode").absolute()),
}


class Network:
    """A namespace, which lasts as long as the process that made it."""

    def __init__(self, holder, folder, stack):
        self.holder, self.folder, self.stack = holder, folder, stack
        self.log, self.commands = folder / "log", []

    def start(self, words):
        enter = ["nsenter", f"--target={self.holder}", "--user", "--net", "--preserve-credentials"]
        process = subprocess.Popen(
            [*enter, sys.executable, "-m", "tinyrads", *words.split()],
            cwd=self.folder,
            env=os.environ | BYTECODE | {"TMPDIR": str(self.folder)},
            stderr=self.stack.enter_context(self.log.open("a")),
            start_new_session=True,
            preexec_fn=heed_ctrl_c,
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        self.commands.append(process)
        return process

    def hear(self, words):
        """Wait for a command to say them, unless one fails first."""

        def over():
            return words in self.log.read_text() or any(c.poll() for c in self.commands)

        until(over, PATIENCE)
        assert words in self.log.read_text(), self.log.read_text()

    def processes(self):
        """The environment of each, by its command line."""
        ours, found = Path(f"/proc/{self.holder}/ns/net").readlink(), {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if int(process.name) != self.holder and (process / "ns/net").readlink() == ours:
                    found[(process / "cmdline").read_text()] = (process / "environ").read_bytes()
        return found


@pytest.fixture
def network(offline, tmp_path_factory):
    for tool in ("nsenter", "ip", "openssl", "ssh-keygen"):
        if not shutil.which(tool):
            lacking(tool)
    hold = [*offline, "sh", "-c", "ip link set lo up && echo up && exec cat"]
    with ExitStack() as stack:
        holder = subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert stack.enter_context(holder).stdout.readline() == b"up\n"
        yield Network(holder.pid, tmp_path_factory.mktemp("net"), stack)


def test_two_gateways_match_one_host_and_survive_the_loss_of_one(network):
    folder, start = network.folder, table_model(epochs=0)
    with sensing_boards(start, 4) as boards:

        def lose_two(event):
            if isinstance(event, Epoch) and event.done == 1:
                for board in boards[2:]:
                    board.unplug()

        choices = {"epochs": 2, "gather": 64, "listener": lose_two}
        alone = tinyrads.train(boards=ports(boards), start=start, **choices).detector

    start.save(folder / "start")
    keys = [f"ssh-keygen -t ecdsa -b 384 -N '' -f {name}" for name in ("north", "south")]
    subprocess.run(" && ".join([CERTIFICATE, *keys]), shell=True, cwd=folder, check=True)
    with sensing_boards(start, 4) as boards:
        run = network.start(
            "federate start -o end --epochs 2 --ca run.crt --cert run.crt --key run.key "
            "--allow north.pub --allow south.pub"
        )
        network.hear("Listening")
        north, south = (
            network.start(f"gateway --boards {own} --gather 64 --name {n} --key {n} --ca run.crt")
            for n, own in (("north", ports(boards[:2])), ("south", ports(boards[2:])))
        )
        network.hear("Epoch 1/2")
        south.kill()
        assert run.wait(PATIENCE) == north.wait(PATIENCE) == 0, network.log.read_text()
        saved = [kept_weights(board) for board in boards[:2]]

    told = network.log.read_text()
    assert "Going on without south" in told and "south missed 1 of 2 epochs" in told
    model = tinyrads.load(folder / "end")
    ours = model.detector
    assert np.abs(alone.weights - start.detector.weights).max() > 0.01
    np.testing.assert_allclose(ours.weights, alone.weights, atol=1e-6)
    np.testing.assert_array_equal(ours.scaler.gain, alone.scaler.gain)
    assert (ours.float_threshold, ours.int8_threshold) == (
        alone.float_threshold,
        alone.int8_threshold,
    )
    assert np.isnan(model.history.losses).tolist() == [[False, False], [False, True]]
    np.testing.assert_array_equal(saved, [ours.weights] * 2)
    until(lambda: not network.processes())


def test_ctrl_c_leaves_nothing_behind_and_nothing_calls_home(network):
    folder = network.folder
    table_model(epochs=0).save(folder / "start")
    np.save(folder / "rows.npy", rows())
    run = network.start("federate start -o end --gateways 2")
    gateway = network.start("gateway rows.npy --boards virtual:1 --name north")
    network.hear("north is ready")
    flowers = [env for line, env in network.processes().items() if "/flower-super" in line]
    assert len(flowers) >= 4  # a SuperLink, a SuperNode, and a SuperExec for each
    for environment in flowers:
        assert {
            b"FLWR_TELEMETRY_ENABLED=0",
            b"FLWR_DISABLE_UPDATE_CHECK=1",
            b"FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION=1",
        } <= set(environment.split(b"\0"))
    for process in (gateway, run):
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    assert "Traceback" not in network.log.read_text()
    until(lambda: not network.processes())
    assert sorted(path.name for path in folder.iterdir()) == ["log", "rows.npy", "start"]
