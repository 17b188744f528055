"""What a model will cost on a Nano 33 BLE, found by running its C on an emulated Cortex-M4F."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from tinyrads.boards import toolchain
from tinyrads.cycles import Cost, Processor
from tinyrads.detector import Detector
from tinyrads.files import PathLike
from tinyrads.model import AnyModel, Model, load_for_board
from tinyrads.nn.layers import activations
from tinyrads.vision.view import View
from tinyrads_codegen import memory
from tinyrads_codegen.contents import Contents, value_type
from tinyrads_codegen.network import Activation, Floats, Network
from tinyrads_codegen.render import render_model

CYCLES_A_MS = 64_000
_SAMPLES, _BATCHES, _FRAMES = 32, 8, 3  # that a typical figure is the mean of

_HARNESS = """
#include "model/tinyrads.h"

tinyrads_detector detector; /* which starts with its network */
tinyrads_event event;
tinyrads_verdict verdict;
_Alignas(4) tinyrads_value reading[TINYRADS_READING];
#if !TINYRADS_TRAINABLE
#undef TINYRADS_BATCH
#define TINYRADS_BATCH 1
#endif
float x[TINYRADS_BATCH * TINYRADS_INPUTS], y[TINYRADS_INPUTS];
int8_t q_in[TINYRADS_INPUTS], q_out[TINYRADS_INPUTS];

/* Keeps the linker from dropping what only the emulator uses. */
void entry(void) {
    tinyrads_start(&detector);
#if !TINYRADS_FORECASTS
    tinyrads_to_q8(&detector.net, x, q_in);
    tinyrads_forward_q8(&detector.net, q_in, q_out);
#endif
    tinyrads_scale(&detector.settings, reading, x);
    tinyrads_score(&detector, reading, &verdict);
    tinyrads_watch(&detector, reading, &event);
#if TINYRADS_FRAMES
    tinyrads_disturb(reading, 0);
#endif
#if TINYRADS_TRAINABLE
    tinyrads_forward(&detector.net, x, y);
    tinyrads_train_step(&detector.net, x);
    tinyrads_train_epoch(&detector, reading, 1, 0);
    tinyrads_quantize(&detector.net, x);
#endif
}
"""


@dataclass(frozen=True)
class Job:
    """Estimates for a typical sample, and for one that lets the kernels skip no ReLU unit."""

    cycles: int
    ms: float
    cycles_with_a_cold_cache: int
    cycles_with_every_unit_active: int
    ms_with_every_unit_active: float


@dataclass(frozen=True)
class Profile:
    """Memory is that of `src/model/` alone, unless its name says otherwise."""

    compiler: str
    jobs: dict[str, Job]  # forward, forward_q8, score, frame_to_alarm, train_step
    ram_bytes: int  # a tinyrads_detector and the stack
    stack_bytes: int  # the most that any of the jobs took
    flash_bytes: int
    firmware_ram_bytes: int  # static, at most, with its room for samples to learn from


def profile(model: AnyModel | PathLike, trainable: bool | None = None) -> Profile:
    """Profile the build that `generate` would write. An inference-only one has fewer jobs."""
    model = load_for_board(model)
    contents = model.contents(trainable)
    plan = memory.plan(contents)
    if contents.lstm:  # which takes the same time whatever it reads
        x = np.zeros((2, contents.lstm.inputs), np.float32)
    else:
        x = typical_inputs(contents.blueprint.network, contents.weights).clip(*contents.ranges[0])
    board = _Board(contents)
    typical = busiest = board.costs(x)
    activated = {layer.activation for layer in contents.blueprint.network.layers}
    if isinstance(model, Model) and Activation.RELU in activated:
        active = replace(model, detector=_all_active(model.detector))
        busiest = _Board(active.contents(contents.trainable)).costs(x)
    stack = max(cost.stack for costs in typical.values() for cost in costs)
    return Profile(
        board.compiler.name,
        {name: _job(costs, busiest[name]) for name, costs in typical.items()},
        ram_bytes=board.processor.sizes["detector"] + stack,
        stack_bytes=stack,
        flash_bytes=board.processor.flash,
        firmware_ram_bytes=plan.ram,
    )


def typical_inputs(network: Network, weights: Floats) -> Floats:
    """Random, as a model keeps no data. Those that silence a whole layer would flatter it."""
    x = np.random.default_rng(0).standard_normal((8 * _SAMPLES, network.inputs), np.float32)
    silent = np.sum([~a.any(axis=1) for a in activations(network, weights, x)], axis=0)
    return x[np.flatnonzero(silent == silent.min())]


class _Board:
    def __init__(self, contents: Contents) -> None:
        self.contents, self.compiler = contents, toolchain.default_compiler()
        sources = {f"model/{name}": text for name, text in render_model(contents).items()}
        image = toolchain.build(sources | {"profile.c": _HARNESS}, "entry", self.compiler)
        self.processor = Processor(image)

    def costs(self, x: Floats) -> dict[str, list[Cost]]:
        costs = defaultdict(list)
        self.processor.call("tinyrads_start", "detector")
        for job, cost in self._jobs(x):
            costs[job].append(cost)
        return costs

    def _jobs(self, x: Floats) -> Iterator[tuple[str, Cost]]:
        blueprint, trainable = self.contents.blueprint, self.contents.trainable
        write, call, measure = self.processor.write, self.processor.call, self.processor.measure
        for row, sample in zip(x[:_SAMPLES], self._unscaled(x), strict=False):
            write("x", row.tobytes())
            write("reading", sample.tobytes())
            if trainable:
                yield "forward", measure("tinyrads_forward", "detector", "x", "y")
            if not self.contents.lstm:
                call("tinyrads_to_q8", "detector", "x", "q_in")
                yield "forward_q8", measure("tinyrads_forward_q8", "detector", "q_in", "q_out")
            yield "score", measure("tinyrads_score", "detector", "reading", "verdict")
        for seed in range(_FRAMES if blueprint.frames else 0):
            write("reading", _blocked_track(self.contents.view).tobytes())
            call("tinyrads_disturb", "reading", seed)
            yield "frame_to_alarm", measure("tinyrads_watch", "detector", "reading", "event")
        # Last, since it changes the weights.
        shape = _BATCHES if trainable else 0, blueprint.training.batch, x.shape[1]
        for batch in np.resize(x, shape):
            write("x", batch.tobytes())
            yield "train_step", measure("tinyrads_train_step", "detector", "x")

    def _unscaled(self, x: Floats) -> NDArray[np.generic]:
        values: Floats = x / self.contents.settings["gain"] + self.contents.settings["offset"]
        blueprint = self.contents.blueprint
        return (values.clip(0, 255) if blueprint.frames else values).astype(value_type(blueprint))


def _job(typical: list[Cost], busiest: list[Cost]) -> Job:
    cycles = round(fmean(cost.cycles for cost in typical))
    cold = round(fmean(cost.cold_cycles for cost in typical))
    most = max(cost.cycles for cost in typical + busiest)
    return Job(cycles, cycles / CYCLES_A_MS, cold, most, most / CYCLES_A_MS)


def _all_active(detector: Detector) -> Detector:
    """Small weights under large biases, which stay so for a few steps of training."""
    network = detector.blueprint.network
    weights = np.full(network.size, 1e-6, np.float32)
    for block in network.blocks(weights):
        block[-1] = 1
    ranges = np.vstack([detector.ranges[:1], np.tile([0, 2], (len(network.layers), 1))])
    return replace(detector, weights=weights, ranges=ranges.astype(np.float32))


def _blocked_track(view: bytes) -> NDArray[np.uint8]:
    """The learned scene, with something of the opposite shade standing in the zone."""
    scene = View.from_bytes(view)
    cells = scene.reference.copy()
    zone = np.argwhere(scene.zone)
    row, column = zone[len(zone) // 2]
    thing = cells[max(row - 11, 0) : row + 1, max(column - 2, 0) : column + 3]
    thing[...] = 20 if thing.mean() > 128 else 235
    return cells.repeat(4, axis=0).repeat(4, axis=1)
