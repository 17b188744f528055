"""Times the host on generated data: `uv run python tools/host_benchmark.py [PART...]`."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.neural_network import MLPRegressor

import tinyrads
from tinyrads.boards.session import open_board
from tinyrads.events import Epoch, Event
from tinyrads.nn.layers import initial_weights
from tinyrads.nn.trainer import Trainer
from tinyrads.tables import write_csv
from tinyrads.vision.scene import Scene
from tinyrads_codegen.network import Activation, Floats, Network, Optimizer, Training

RNG = np.random.default_rng(0)


def best(job: Callable[[], object], tries: int = 5) -> float:
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def command(words: str) -> int:
    """Run it; return its peak memory in MB. A small launcher keeps ours out of that."""
    launcher = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    )
    line = [sys.executable, "-S", "-c", launcher, sys.executable, "-m", "tinyrads", *words.split()]
    return int(subprocess.check_output(line, stderr=subprocess.DEVNULL))


def rows(count: int, width: int = 20) -> Floats:
    flat = RNG.normal(size=(count, 3)) @ np.random.default_rng(1).normal(size=(3, width))
    return (flat + 0.1 * RNG.normal(size=flat.shape)).astype(np.float32)


def table(count: int) -> str:
    columns = {f"sensor {n}": column for n, column in enumerate(rows(count).T)}
    write_csv(Path(f"{count}.csv"), columns)
    return f"{count}.csv"


def frames(count: int) -> str:
    scene, folder = Scene(), Path(f"frames{count}")
    folder.mkdir()
    for n in range(count):
        if n < 200:
            cv2.imwrite(f"{folder}/{n}.png", scene.frame(RNG))
        else:
            os.link(folder / f"{n % 200}.png", folder / f"{n}.png")
    return str(folder)


def epochs() -> None:
    """The published network on 10,000 rows, beside scikit-learn."""
    x, network = rows(10_000, 100), Network.autoencoder(100, (10, 2, 10), Activation.RELU)
    for batch in (2, 256):
        training = Training(Optimizer.MOMENTUM, 1e-4 / batch, 0.2, batch)
        trainer = Trainer(network, training, initial_weights(network, RNG))
        peer = MLPRegressor(
            hidden_layer_sizes=(10, 2, 10),
            solver="sgd",
            alpha=0,
            batch_size=batch,
            learning_rate_init=1e-4,
            momentum=0.2,
            nesterovs_momentum=False,
        )
        tries = 5 if batch == 2 else 50
        ours = best(partial(trainer.epoch, x, 0, training.rate), tries)
        theirs = best(partial(peer.partial_fit, x, x), tries)
        print(
            f"epoch, batch {batch}: {1e3 * ours:.1f} ms; "
            f"MLPRegressor {1e3 * theirs:.1f} ms ({theirs / ours:.1f}x)"
        )


def starts() -> None:
    model = tinyrads.train(table(200), "small.safetensors")
    for words in (
        "--help",
        "score small.safetensors 200.csv",
        "score small.safetensors 200.csv --int8 --board virtual",
        "inspect small.safetensors",
        "generate small.safetensors -o project",
        "verify small.safetensors",
        "profile small.safetensors",
        "demo",
    ):
        line = [sys.executable, "-m", "tinyrads", *words.split()]
        seconds = best(partial(subprocess.run, line, check=True, capture_output=True))
        print(f"tinyrads {words}: {seconds:.2f} s")
    assert isinstance(model, tinyrads.Model)
    contents = model.contents().blank()

    def start_board() -> None:
        with open_board("virtual", contents):
            pass

    print(f"a cached virtual board, up and greeted: {best(start_board):.2f} s")


def sizes() -> None:
    """Each command and its twin, at a size and at ten times that."""
    for make, counts in ((table, (100_000, 1_000_000)), (frames, (1000, 10_000))):
        for count in counts:
            data, labels = make(count), Path("labels.csv")
            ids = [f"{n}.png" if make is frames else str(n + 1) for n in range(count)]
            write_csv(labels, {"id": ids, "label": RNG.random(count) < 0.1})
            for words, twin in (
                (f"train {data} -o model", partial(tinyrads.train, data)),
                (f"score model {data}", partial(tinyrads.score, "model", data)),
                (f"score model {data} --int8", partial(tinyrads.score, "model", data, int8=True)),
                (
                    f"evaluate model {data} --labels {labels}",
                    partial(tinyrads.evaluate, "model", data, labels=labels),
                ),
                (
                    f"report model {data} -o report.html",
                    partial(tinyrads.write_report, "model", data, "report.html"),
                ),
            ):
                start, memory = time.perf_counter(), command(words)
                seconds = time.perf_counter() - start
                print(f"{words}: {seconds:.1f} s, {memory} MB; in Python {best(twin, 1):.1f} s")


def boards() -> None:
    """Rounds of 100 rows a board."""
    for count in (1, 4, 32):
        ends: list[float] = []

        def listen(event: Event, ends: list[float] = ends) -> None:
            if isinstance(event, Epoch):
                ends.append(time.perf_counter())

        data = table(125 * count)
        tinyrads.train(data, epochs=0, boards="virtual")  # fills the cache
        start = time.perf_counter()
        tinyrads.train(data, epochs=11, listener=listen, boards=f"virtual:{count}")
        print(
            f"{count} virtual boards: first round done after {ends[0] - start:.1f} s, "
            f"then {1e3 * np.median(np.diff(ends)):.0f} ms a round"
        )


def main() -> None:
    parts = {part.__name__: part for part in (epochs, starts, sizes, boards)}
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
