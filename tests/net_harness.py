"""The generated network as a Python object: compiled natively, or for an emulated Cortex-M4F."""

import struct
import subprocess
from pathlib import Path

import numpy as np

from tinyrads.boards import toolchain
from tinyrads.cycles import Processor
from tinyrads.nn.layers import activations, initial_weights
from tinyrads_codegen.network import Activation, Layer, Network, Optimizer, Training
from tinyrads_codegen.render import render_net

MOMENTUM = Training(Optimizer.MOMENTUM, rate=1e-3, momentum=0.2, batch=2)
ADAM = Training(Optimizer.ADAM, rate=1e-3, momentum=0.9, batch=8)
HARNESS = Path(__file__).with_suffix(".c").read_text()
STRICT = ("-Wall", "-Wextra", "-Werror", "-Wdouble-promotion")
INIT, TO_Q8, FORWARD_Q8, FROM_Q8, FORWARD, TRAIN, GET, SET, RESET, RATE, WIDEN, QUANTIZE = range(12)
RUN = 301  # weights moved at a time
FENCE = b"\x5a" * 32


def network_of(text):
    """From the like of "7 relu 3 linear 7"."""
    words = text.split()
    layers = zip(words[:-1:2], words[2::2], words[1::2], strict=True)
    return Network(tuple(Layer(int(i), int(o), Activation(a)) for i, o, a in layers))


def ranges_of(network, weights, rows):
    return np.array([(a.min(), a.max()) for a in activations(network, weights, rows)], np.float32)


class Case:
    """A network with random weights, biases included, and samples for it."""

    def __init__(self, network, training, trainable=True, seed=0):
        self.network, self.training, self.trainable = network, training, trainable
        self.rng = np.random.default_rng(seed)
        self.weights = initial_weights(network, self.rng) + 0.05 * self.normal(network.size)
        self.rows = self.normal(40, network.inputs) + np.float32(0.3)
        self.ranges = ranges_of(network, self.weights, self.rows)

    def normal(self, *shape):
        return self.rng.standard_normal(shape, np.float32)

    def sources(self):
        net = render_net(self.network, self.training, self.weights, self.ranges, self.trainable)
        return net | {"harness.c": HARNESS}


class Net:
    """The C functions, on arrays of samples x features."""

    def __init__(self, case):
        self.network, self.outputs = case.network, case.network.widths[-1]
        self.init()

    def ask(self, job, data=None, count=0, dtype=np.float32, span=(0, 0)):
        data = b"" if data is None else data.tobytes()
        size = count * np.dtype(dtype).itemsize
        return np.frombuffer(self.exchange(struct.pack("<3I", job, *span), data, size), dtype)

    def each(self, job, rows, count, dtype):
        return np.array([self.ask(job, row, count, dtype) for row in rows])

    def init(self):
        self.ask(INIT)

    def to_q8(self, rows):
        return self.each(TO_Q8, rows, self.network.inputs, np.int8)

    def forward_q8(self, q):
        return self.each(FORWARD_Q8, q, self.outputs, np.int8)

    def from_q8(self, q):
        return self.each(FROM_Q8, q, self.outputs, np.float32)

    def forward(self, rows):
        return self.each(FORWARD, rows, self.outputs, np.float32)

    def train(self, inputs, targets):
        return self.ask(TRAIN, np.concatenate([inputs.ravel(), targets.ravel()]), 1)[0]

    def spans(self):
        size = self.network.size
        return [(first, min(RUN, size - first)) for first in range(0, size, RUN)]

    def weights(self):
        return np.concatenate([self.ask(GET, count=span[1], span=span) for span in self.spans()])

    def set_weights(self, weights):
        for first, count in self.spans():
            self.ask(SET, weights[first : first + count], span=(first, count))

    def reset_optimizer(self):
        self.ask(RESET)

    def set_rate(self, rate):
        self.ask(RATE, np.float32(rate))

    def widened(self, ranges, x):
        return self.ask(WIDEN, np.concatenate([x, ranges.ravel()]), ranges.size).reshape(-1, 2)

    def quantize(self, ranges):
        self.ask(QUANTIZE, ranges)

    def close(self):
        pass


class NativeNet(Net):
    """Under ASan and UBSan, with buffers of exactly the size that the header promises."""

    def __init__(self, case, folder):
        sources = case.sources()
        for name, text in sources.items():
            (folder / name).write_text(text)
        # As one unit it compiles quicker, and shows that no two files share a private name.
        units = "".join(f'#include "{name}"\n' for name in sources if name.endswith(".c"))
        (folder / "all.c").write_text(units)
        checks = ("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
        flags = ("-std=c99", "-ffp-contract=off", "-DNATIVE", *STRICT, *checks)
        subprocess.run(["cc", *flags, "all.c", "-lm", "-o", "net"], cwd=folder, check=True)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(folder / "net", **pipes)
        super().__init__(case)

    def exchange(self, request, data, size):
        self.process.stdin.write(request + struct.pack("<2I", len(data), size) + data)
        self.process.stdin.flush()
        reply = self.process.stdout.read(size)
        assert len(reply) == size, "the program stopped: see what it wrote to stderr"
        return reply

    def close(self):
        self.process.communicate()
        assert self.process.returncode == 0


class ArmNet(Net):
    """In the emulator, with bytes at every alignment in turn and fences around what is written."""

    def __init__(self, case, compiler, *flags):
        widest = max(case.network.widths) * 2 * case.training.batch
        room = max(widest, RUN) + 64
        self.image = toolchain.build(
            case.sources(), "entry", compiler, (f"-DROOM={room}", *STRICT, *flags)
        )
        self.processor = Processor(self.image)
        self.state_bytes = int.from_bytes(self.processor.read("state_bytes", 4), "little")
        self.processor.write("fenced", FENCE + bytes(self.state_bytes) + FENCE)
        self.calls, self.costs, self.measuring = 0, [], False
        super().__init__(case)

    def exchange(self, request, data, size):
        processor, job = self.processor, request[0]
        self.calls += 1
        skew_in = self.calls % 4 if job in (FORWARD_Q8, FROM_Q8) else 0
        skew_out = self.calls // 4 % 4 if job in (TO_Q8, FORWARD_Q8) else 0
        before = FENCE + FENCE[:skew_out]
        processor.write("request", request)
        processor.write("input", FENCE[:skew_in] + data + FENCE)
        processor.write("output", before + bytes(size) + FENCE)
        at = processor.symbols
        arguments = at["request"], at["input"] + skew_in, at["output"] + len(before)
        if self.measuring:
            self.costs.append(processor.measure("serve", *arguments))
        else:
            processor.call("serve", *arguments)
        reply = processor.read("output", len(before) + size + len(FENCE))
        for fenced in (reply, processor.read("fenced", self.state_bytes + 2 * len(FENCE))):
            assert fenced.startswith(FENCE) and fenced.endswith(FENCE)
        assert reply.startswith(before)
        return reply[len(before) : len(before) + size]

    def cost(self, method, *arguments):
        """The mean cycles, cold cycles and stack of the calls that a method makes."""
        self.costs, self.measuring = [], True
        method(*arguments)
        self.measuring = False
        return type(self.costs[0])(*np.mean(self.costs, axis=0))
