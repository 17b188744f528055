"""The generated LSTM against NumPy: on this machine, on an emulated Cortex-M4F and on a board."""

import subprocess
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from test_sequences import TASK, pumps, written
from tinyrads.boards import toolchain
from tinyrads.boards.session import open_board
from tinyrads.boards.virtual import virtual_ports
from tinyrads.cycles import Processor
from tinyrads.generating import generate
from tinyrads.nn.lstm import initial_lstm
from tinyrads.profiling import profile
from tinyrads.scoring import score
from tinyrads.sequences.fitting import PUBLISHED
from tinyrads.simulating import simulated
from tinyrads.training import train
from tinyrads.verifying import verify
from tinyrads_codegen import memory
from tinyrads_codegen.lstm.network import Lstm
from tinyrads_codegen.lstm.packing import lstm_memory
from tinyrads_codegen.protocol import State
from tinyrads_codegen.render import render_firmware, render_model
from tinyrads_codegen.sensors import Sensor

STRICT = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wdouble-promotion")
ODD = [Lstm.of(5, (7, 3), (), 0), Lstm.of(19, (6, 17), (9, 5), 4)]  # no size fills a tile

HARNESS = """
#include "tinyrads.h"

tinyrads_detector detector;
tinyrads_verdict verdict;
float reading[TINYRADS_INPUTS];

#ifdef __arm__
void entry(void) {
    tinyrads_start(&detector);
    tinyrads_score(&detector, reading, &verdict);
}
#else
#include <stdio.h>

int main(void) {
    tinyrads_start(&detector);
    while (fread(reading, sizeof reading, 1, stdin)) {
        tinyrads_score(&detector, reading, &verdict);
        fwrite(&verdict.score, sizeof verdict.score, 1, stdout);
    }
}
#endif
"""


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    rows = pumps(0, 10)
    rows[7]["heat"] = ""
    del rows[20:23]
    return written(tmp_path_factory.mktemp("pumps") / "log.csv", rows[::-1])


@pytest.fixture(scope="module")
def model(log):
    return train(log, epochs=40, **TASK)


def with_network(model, network, spread, unmixed=False):
    """Random weights, under a last layer that keeps the probability off 0 and 1."""
    rng, count = np.random.default_rng(0), network.inputs
    weights = initial_lstm(network, rng) + spread * rng.standard_normal(network.size, np.float32)
    network.blocks(weights)[-1][...] /= 1 + 10 * spread**2
    schema = replace(model.reader.schema, origins={f"x{n}": 0.0 for n in range(count)})
    offset, gain = rng.uniform(0.5, 2, (2, count)).astype(np.float32)
    unmixing = rng.standard_normal((count + 1, count), np.float32) if unmixed else None
    return replace(
        model,
        reader=replace(model.reader, schema=schema),
        network=network,
        weights=weights,
        scaler=replace(model.scaler, offset=offset, gain=gain),
        unmixing=unmixing,
    )


def stream(model, count=40):
    """Readings, among them a missing and some huge ones, and NumPy's scores for them."""
    values = np.random.default_rng(1).normal(1, 2, (count, model.network.inputs)).astype(np.float32)
    values[8, 1], values[12], values[13] = np.nan, 1e29, -1e29
    depths = np.concatenate([np.arange(8), np.arange(-1, count - 9)])
    expected = model.risks(model.inputs(values), depths, int8=True)
    assert len(set(expected.tolist())) > 5
    return values, expected


def emulated(model, values, compiler):
    sources = render_model(model.contents()) | {"harness.c": HARNESS}
    processor = Processor(toolchain.build(sources, "entry", compiler, STRICT))
    processor.call("tinyrads_start", "detector")
    for reading in values:
        processor.write("reading", reading.tobytes())
        processor.call("tinyrads_score", "detector", "reading", "verdict")
        yield np.frombuffer(processor.read("verdict", 4), np.float32)[0]


@pytest.mark.native_cc
@pytest.mark.parametrize(
    ("network", "spread", "unmixed"),
    [(ODD[0], 0.3, False), (ODD[1], 0.3, False), (ODD[0], 20, False), (ODD[0], 0.3, True)],
)
def test_portable_c_gives_numpys_bits(model, tmp_path, network, spread, unmixed):
    model = with_network(model, network, spread, unmixed)
    for name, text in (render_model(model.contents()) | {"harness.c": HARNESS}).items():
        (tmp_path / name).write_text(text)
    checked = ("-ffp-contract=off", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    subprocess.run(
        ["cc", *STRICT, *checked, *tmp_path.glob("*.c"), "-o", tmp_path / "a"], check=True
    )
    values, expected = stream(model, 300)
    done = subprocess.run(tmp_path / "a", input=values.tobytes(), capture_output=True, check=True)
    assert np.array_equal(np.frombuffer(done.stdout, np.float32), expected)


@pytest.mark.parametrize(
    ("network", "compiler"),
    [pytest.param(ODD[0], toolchain.gcc, marks=pytest.mark.arm_gcc), (ODD[1], toolchain.zig)],
)
@pytest.mark.parametrize("unmixed", [False, True])
def test_the_m4_kernel_gives_numpys_bits(model, network, compiler, unmixed):
    model = with_network(model, network, 0.3, unmixed)
    values, expected = stream(model)
    assert np.array_equal(list(emulated(model, values, compiler())), expected)


@pytest.mark.arm_gcc
def test_the_published_network_fits_a_nano_at_1_6_cycles_a_multiply_add(model):
    network = Lstm.of(17, PUBLISHED.hidden, PUBLISHED.dense, PUBLISHED.window)
    model = with_network(model, network, 0.02)
    found, planned = profile(model), lstm_memory(network)
    assert found.jobs["score"].cycles <= 1.6 * network.multiply_adds
    assert found.stack_bytes <= planned.stack
    assert found.flash_bytes <= planned.flash + 2000 < memory.plan(model.contents()).program
    assert verify(model)["forecast"].passed


def test_a_board_with_another_unmixing_has_another_firmware(model):
    ours = with_network(model, ODD[0], 0.3, unmixed=True)
    others = replace(ours, unmixing=None), replace(ours, unmixing=2 * ours.unmixing)
    assert len({each.contents().fingerprint for each in (ours, *others)}) == 3
    assert verify(ours)["forecast"].passed


def test_it_is_profiled_without_gcc_too(model, monkeypatch):
    monkeypatch.setattr(toolchain, "default_compiler", toolchain.zig)
    assert profile(model).jobs["score"].cycles > model.network.multiply_adds


def test_a_network_too_large_for_the_flash_is_refused(model, tmp_path):
    with pytest.raises(memory.DoesNotFit, match="flash"):
        generate(with_network(model, Lstm.of(4, (300, 300), (), 0), 0), tmp_path)


def test_a_virtual_board_scores_a_file_as_the_host_does(model, log):
    on_host, on_board = score(model, log, int8=True), score(model, log, board="virtual")
    assert 0 < on_host["alarm"].mean() < 0.5
    for heading, cells in on_host.items():
        assert np.array_equal(on_board[heading], cells), heading


def test_a_watching_board_raises_the_alarm_before_the_failure(model, tmp_path):
    feed = written(tmp_path / "life.csv", pumps(5, 1))
    expected = score(model, feed, int8=True)
    with simulated(model, feed) as port, open_board(port, None) as board:
        # It may have begun alone. The feed starts again with a missing reading.
        assert any(board.tick()["state"] == State.FAULT for _ in range(80))
        ticks = np.array([board.tick() for _ in expected["id"]])
    assert np.array_equal(ticks["verdict"]["score"], expected["score"])
    assert ticks["state"][[0, -5]].tolist() == [State.NORMAL, State.ALARM]


def test_a_board_keeps_its_verdict_until_the_next_reading_is_due(model):
    """With no feed the sensor gives nothing, so each reading that is taken shows as a fault."""
    due = """
    #include "../core/tinyrads_port.h"
    bool tinyrads_is_due(void) { static int calls; return tinyrads_port_host() && ++calls == 30; }
    """
    sources = render_firmware(model.contents(), "virtual", Sensor("virtual", {"due.c": due}))
    image = toolchain.build(sources, flags=("-Wall", "-Wextra", "-Werror"))
    with virtual_ports(image, 1) as (port,), open_board(port, None) as board:
        states = [State(board.tick()["state"]) for _ in range(32)]
    assert [state for state, _ in groupby(states)] == [State.BUSY, State.FAULT]
    assert states[-3:] == [State.FAULT] * 3
