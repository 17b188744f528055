"""Estimated Cortex-M4F cycles of the generated network, beside emlearn and plain C loops.

    uv run python tools/benchmark.py [100-10-2-10-100 ...]

Needs arm-none-eabi-gcc. Every contender runs the same ReLU network on the same samples, and its
results are checked against NumPy. Peers get the best of several flags; ours are the project's.
"""

import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from statistics import fmean

import emlearn
import numpy as np
from emlearn.net import c_generate_net_loadable

from tinyrads.boards import toolchain
from tinyrads.cycles import Processor
from tinyrads.nn.layers import activations, initial_weights
from tinyrads.nn.trainer import Trainer
from tinyrads.presets import PRESETS
from tinyrads.profiling import typical_inputs
from tinyrads_codegen.network import Activation, Floats, Network
from tinyrads_codegen.quantize import quantize
from tinyrads_codegen.render import render_net

SHAPES = (
    "100-10-2-10-100",
    "128-64-16-64-128",
    "97-11-3-11-97",
    "37-23-7-23-37",
    "61-31-13-31-61",
    "211-13-5-13-211",
    "7-41-37-7",
    "199-5-199",
    "331-3-331",
)
SEEDS, SAMPLES = 3, 6
TRAINING = PRESETS["rads"].training
JOBS = ("forward", "forward_q8", "train_step")
# GCC's fused multiply-add is slower on the M4 than its two halves, so the toolchain has it off.
PEER_FLAGS = (("-O2",), ("-O3", "-funroll-loops"), ("-Ofast", "-funroll-loops"))

BUFFERS = "float x[BATCH * WIDTH], y[WIDTH];\nsigned char q_in[WIDTH], q_out[WIDTH];\n"
TINYRADS = """
#include "tinyrads_net.h"
tinyrads_net net;
void start(void) { tinyrads_init(&net); }
void forward(void) { tinyrads_forward(&net, x, y); }
void forward_q8(void) { tinyrads_forward_q8(&net, q_in, q_out); }
void train_step(void) { tinyrads_train_step(&net, x); }
"""
EMLEARN = """
void start(void) {}
void forward(void) { peer_regress(x, WIDTH, y, WIDTH); }
"""


class Trial:
    """A network with initial weights, and what NumPy makes of some samples."""

    def __init__(self, network: Network, seed: int) -> None:
        self.network = network
        self.weights = initial_weights(network, np.random.default_rng(seed))
        x = typical_inputs(network, self.weights)
        spans = [(a.min(), a.max()) for a in activations(network, self.weights, x)]
        self.x, self.ranges = x[:SAMPLES], np.array(spans, np.float32)

    def outputs(self, weights: Floats) -> Floats:
        return activations(self.network, weights, self.x)[-1]

    def generated(self) -> dict[str, str]:
        files = render_net(self.network, TRAINING, self.weights, self.ranges)
        return files | {"main.c": BUFFERS + TINYRADS}

    def emlearn(self) -> dict[str, str]:
        blocks = self.network.blocks(self.weights)
        kinds = ["relu"] * (len(blocks) - 1) + ["identity"]
        code = c_generate_net_loadable(
            kinds, [b[:-1] for b in blocks], [b[-1] for b in blocks], "peer"
        )
        return {"main.c": f"#include <stddef.h>\n{code}\n{BUFFERS}{EMLEARN}"}

    def run(self, sources: dict[str, str], flags: tuple[str, ...]) -> Iterator[tuple[str, float]]:
        """The mean cycles of each job that the sources have."""
        sizes = f"-DWIDTH={self.network.inputs}", f"-DBATCH={TRAINING.batch}"
        board = Processor(toolchain.build(sources, "start", toolchain.gcc(), (*sizes, *flags)))
        board.call("start")

        def each(job: str, source: str, rows: np.ndarray, target: str) -> tuple[float, np.ndarray]:
            cycles, results = [], []
            for row in rows:
                board.write(source, row.tobytes())
                cycles.append(board.measure(job).cycles)
                results.append(np.frombuffer(board.read(target, board.sizes[target]), rows.dtype))
            return fmean(cycles), np.array(results)

        cycles, before = each("forward", "x", self.x, "y")
        _check("forward", before, self.outputs(self.weights), 1e-4)  # emlearn keeps six decimals
        yield "forward", cycles
        if "train_step" not in board.symbols:
            return

        quantized = quantize(self.network, self.weights, self.ranges)
        q = quantized.to_q8(self.x)
        cycles, results = each("forward_q8", "q_in", q, "q_out")
        _check("forward_q8", results.astype(int), quantized.forward_q8(q).astype(int), 0)
        yield "forward_q8", cycles

        batches = self.x.reshape(-1, TRAINING.batch, self.network.inputs)
        cycles, _ = each("train_step", "x", batches, "y")
        trainer = Trainer(self.network, TRAINING, self.weights)
        for batch in batches:
            trainer.step(batch.T, batch.T, TRAINING.rate)
        moved = each("forward", "x", self.x, "y")[1] - before
        _check("train_step", moved, self.outputs(trainer.weights) - before, 1e-2)
        yield "train_step", cycles


def _check(job: str, got: np.ndarray, expected: np.ndarray, tolerance: float) -> None:
    if not np.linalg.norm(got - expected) <= tolerance * np.linalg.norm(expected):
        sys.exit(f"{job} differs from NumPy")


def contest(trial: Trial) -> Iterator[tuple[str, str, float]]:
    """Contender, job and cycles."""
    for job, cycles in trial.run(trial.generated(), ()):
        yield "tinyrads", job, cycles
    for name, sources, needed in (
        ("plain C", trial.generated(), "-DTINYRADS_PORTABLE"),
        ("emlearn", trial.emlearn(), f"-I{Path(emlearn.includedir)}"),
    ):
        runs = [dict(trial.run(sources, (needed, *flags))) for flags in PEER_FLAGS]
        for job in runs[0]:
            yield name, job, min(run[job] for run in runs)


def rows(shape: str) -> Iterator[str]:
    inputs, *hidden, _ = map(int, shape.split("-"))
    network = Network.autoencoder(inputs, tuple(hidden), Activation.RELU)
    weights = sum(layer.inputs * layer.outputs for layer in network.layers)
    results = [result for seed in range(SEEDS) for result in contest(Trial(network, seed))]
    for job in JOBS:
        ours, *peers = (
            [cycles for *key, cycles in results if key == [name, job]]
            for name in ("tinyrads", "plain C", "emlearn")
        )
        cells = [f"{fmean(p):,.0f} ({fmean(p) / fmean(ours):.1f}x)" if p else "" for p in peers]
        yield (
            f"{network} | {job} | {fmean(ours):,.0f} | {fmean(ours) / weights:.2f} | "
            + " | ".join(cells)
        )


def main() -> None:
    if not toolchain.gcc():
        sys.exit("The benchmark needs arm-none-eabi-gcc: peers are C, and Zig's C is slower.")
    peer = f"emlearn {metadata.version('emlearn')}"
    print(f"| Network | Job | tinyrads | a weight | plain C loops | {peer} |")
    print("|---|---|--:|--:|--:|--:|")
    for shape in sys.argv[1:] or SHAPES:
        for row in rows(shape):
            print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main()
