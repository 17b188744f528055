"""Measures the figures of docs/sequences.md.

python tools/sequences_report.py accuracy FOLDER [--published] [--no-age] [--loads] [--seeds N]
python tools/sequences_report.py speed [--torch]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from numpy.typing import NDArray

HORIZON, FIRST_JUDGED = 30, 10
STEPS, FEATURES = 10, 17


def accuracy(folder: Path, published: bool, age: bool, loads: bool, seeds: int) -> None:
    """Train on FD001's engines that ran to failure, and judge every row of its test engines."""
    from sklearn.metrics import average_precision_score, f1_score

    from tinyrads.scoring import score
    from tinyrads.tables import write_csv
    from tinyrads.training import train

    fit, test, left = (
        np.loadtxt(folder / f"{part}_FD001.txt") for part in ("train", "test", "RUL")
    )
    if loads:
        add_loads(fit[:, 2:], test[:, 2:])
    names = ["unit", "cycle", *(f"s{n}" for n in range(1, fit.shape[1] - 1))]
    units, cycles = test[:, 0].astype(int) - 1, test[:, 1]
    judged = cycles >= FIRST_JUDGED
    truth = (np.bincount(units)[units] - cycles + left[units] <= HORIZON)[judged]
    with tempfile.TemporaryDirectory() as work:
        failure = {"failure": np.diff(fit[:, 0], append=0) != 0}
        write_csv(Path(work, "fit.csv"), dict(zip(names, fit.T, strict=True)) | failure)
        write_csv(Path(work, "test.csv"), dict(zip(names, test.T, strict=True)))
        print("seed  CPU s  float F1  float AP  int8 F1  int8 AP")
        for seed in range(seeds):
            start = time.process_time()
            model = train(
                Path(work, "fit.csv"),
                unit="unit",
                time="cycle",
                event="failure",
                horizon=HORIZON,
                seed=seed,
                preset="published" if published else None,
                carry=() if age else ("cycle",),
            )
            print(f"{seed:4} {time.process_time() - start:6.1f}", end="")
            for int8 in (False, True):
                found = score(model, Path(work, "test.csv"), int8=int8)
                f1 = f1_score(truth, found["alarm"][judged])
                precision = average_precision_score(truth, found["score"][judged])
                print(f"{f1:9.3f} {precision:9.3f}", end="")
            print(flush=True)


def add_loads(fit: NDArray[np.float64], test: NDArray[np.float64]) -> None:
    """Each row gets one of six generated loads, with an offset and a gain for each sensor."""
    rng, mean = np.random.default_rng(0), fit.mean(0)
    offsets = rng.normal(0, 30, (6, len(mean))) * fit.std(0)
    gains = rng.uniform(0.7, 1.1, offsets.shape)
    for readings in (fit, test):
        load = rng.integers(6, size=len(readings))
        readings[:] = np.round(mean + (readings - mean) * gains[load] + offsets[load], 4)


def our_step(batch: int) -> Callable[[], object]:
    from tinyrads.nn.lstm import initial_lstm
    from tinyrads.sequences.batches import Batch
    from tinyrads.sequences.fitting import PUBLISHED, LstmTrainer
    from tinyrads_codegen.lstm.network import Lstm

    rng = np.random.default_rng(0)
    network = Lstm.of(FEATURES, PUBLISHED.hidden, PUBLISHED.dense, STEPS)
    trainer = LstmTrainer(network, initial_lstm(network, rng))
    x = rng.standard_normal((STEPS, FEATURES, batch), np.float32)
    labels = rng.integers(2, size=(1, batch)).astype(np.float32)
    return lambda: trainer.step(Batch(x, labels, labels >= 0, batch), 1e-6)


def torch_step(batch: int) -> Callable[[], object]:
    """The same network, loss and optimizer. PyTorch is no dependency: give it its own venv."""
    torch = import_module("torch")
    torch.set_num_threads(1)
    nn = torch.nn
    lstm = nn.LSTM(FEATURES, 128, num_layers=3)
    head = nn.Sequential(
        nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 2)
    )
    adam = torch.optim.Adam([*lstm.parameters(), *head.parameters()], 1e-6)
    x, labels = torch.randn(STEPS, batch, FEATURES), torch.randint(2, (batch,))

    def step() -> None:
        adam.zero_grad()
        nn.functional.cross_entropy(head(lstm(x)[0][-1]), labels).backward()
        adam.step()

    return step


def speed(make_step: Callable[[int], Callable[[], object]]) -> None:
    for batch in (32, 128, 256):
        step, seconds = make_step(batch), []
        for _ in range(60):
            start = time.process_time()
            step()
            seconds.append(time.process_time() - start)
        print(f"batch {batch}: a training step takes {1000 * np.median(seconds):.1f} ms of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("speed").add_argument("--torch", action="store_true")
    judging = jobs.add_parser("accuracy")
    judging.add_argument("folder", type=Path)
    judging.add_argument("--published", action="store_true")
    judging.add_argument("--no-age", dest="age", action="store_false")
    judging.add_argument("--loads", action="store_true")
    judging.add_argument("--seeds", type=int, default=5)
    chosen = parser.parse_args()
    if chosen.job == "speed":
        speed(torch_step if chosen.torch else our_step)
    else:
        accuracy(chosen.folder, chosen.published, chosen.age, chosen.loads, chosen.seeds)


if __name__ == "__main__":
    main()
