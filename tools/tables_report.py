"""Measures the figures in docs/tables.md and docs/aae.md, and prints them as Markdown.

    python tools/tables_report.py accuracy FOLDER    # of ADBench .npz files
    python tools/tables_report.py speed              # beside PyOD, where that is installed
    python tools/tables_report.py refinement FOLDER  # of Fashion-MNIST

Set OPENBLAS_NUM_THREADS=1 and OMP_NUM_THREADS=1.
"""

import gzip
import time
from collections.abc import Callable, Iterable
from importlib import import_module, util
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from tinyrads.aae import training as adversarial
from tinyrads.detector import Detector
from tinyrads.kinds.base import Hints
from tinyrads.kinds.images import Images
from tinyrads.kinds.table import Table
from tinyrads.options import Options
from tinyrads.tables.lesson import Gathered
from tinyrads.training import fit
from tinyrads_codegen.network import Floats

FOLDER = click.argument("folder", type=click.Path(exists=True, path_type=Path))
SEEDS = range(3)
T_SHIRT = 0
MIXED_IN = {"1% pullovers": (2, 0.01), "5% pullovers": (2, 0.05), "5% boots": (9, 0.05)}


@click.group()
def report() -> None:
    pass


@report.command()
@FOLDER
def accuracy(folder: Path) -> None:
    heading("Table", "Clean", "Clean, int8", "False alarms", "Contaminated")
    tables = []
    for path in sorted(folder.glob("*.npz")):
        table = np.load(path)
        rows, odd = table["X"].astype(np.float32), table["y"] == 1
        tables.append(np.mean([_accuracy(rows, odd, seed) for seed in SEEDS], axis=0))
        line(path.stem, tables[-1])
    line("Mean", np.mean(tables, axis=0))


@report.command()
def speed() -> None:
    fits: dict[str, Callable[[Floats], object]] = {"tinyrads": lambda rows: _detector(rows, 0)}
    if util.find_spec("pyod"):
        peer = import_module("pyod.models.auto_encoder").AutoEncoder
        fits["PyOD"] = lambda rows: peer(verbose=0).fit(rows)
    heading("Rows x columns", *(f"{name}, CPU s" for name in fits))
    for learn in fits.values():
        _seconds(learn, (200, 20))  # what is imported on first use does not count
    for shape in ((5000, 20), (5000, 100), (50_000, 20)):
        line(f"{shape[0]:,} x {shape[1]}", (_seconds(learn, shape) for learn in fits.values()))
    line("1,000,000 x 20", [_seconds(fits["tinyrads"], (1_000_000, 20))])


@report.command()
@FOLDER
def refinement(folder: Path) -> None:
    (images, classes), (tests, truths) = _fashion(folder, "train"), _fashion(folder, "t10k")
    heading("Mixed in", "Autoencoder", "AAE", "AAE with refinement", "Its worst seed")
    for name, (odd, share) in MIXED_IN.items():
        normal, tested = images[classes == T_SHIRT], np.isin(truths, (T_SHIRT, odd))
        figures = []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            planted = rng.permutation(images[classes == odd])
            rows = np.r_[normal, planted[: round(len(normal) * share / (1 - share))]]
            figures.append(_three_ways(rows, share, tests[tested], truths[tested] == odd, seed))
        line(name, [*np.mean(figures, axis=0), min(figure[-1] for figure in figures)])


def _detector(rows: Floats, seed: int, contamination: float = 0.0) -> Detector:
    lesson = Table.study_rows([rows], None, Hints(contamination), np.random.default_rng(seed), None)
    return fit(lesson, Options(seed=seed, false_alarm_rate=0.02)).detector


def _accuracy(rows: Floats, odd: NDArray[np.bool_], seed: int) -> list[float]:
    normal = np.random.default_rng(seed).permutation(np.flatnonzero(~odd))
    learned = np.isin(np.arange(len(rows)), normal[: len(normal) // 2])
    clean = _detector(rows[learned], seed)
    in_float, in_int8 = (clean.judge(rows[~learned], int8) for int8 in (False, True))
    return [
        roc_auc_score(odd[~learned], in_float.scores),
        roc_auc_score(odd[~learned], in_int8.scores),
        in_int8.alarms[~odd[~learned]].mean(),
        roc_auc_score(odd, _detector(rows, seed, 0.1).judge(rows, False).scores),
    ]


def _seconds(learn: Callable[[Floats], object], shape: tuple[int, int]) -> float:
    rows = np.random.default_rng(0).standard_normal(shape, np.float32)
    start = time.process_time()
    learn(rows)
    return time.process_time() - start


def _fashion(folder: Path, part: str) -> tuple[Floats, NDArray[np.uint8]]:
    images, classes = (
        np.frombuffer(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8)
        for name in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 28 * 28).astype(np.float32), classes[8:]


def _three_ways(
    rows: Floats, share: float, tests: Floats, odd: NDArray[np.bool_], seed: int
) -> list[float]:
    """Balanced accuracy at the 90th percentile of the training scores."""
    gathered = Gathered(Images(28, 28), rows, str, ["train"], np.zeros(len(rows), np.intp), {})
    plain, unrefined, refined = (
        adversarial.fit(gathered, Options(seed=seed, contamination=told), pull=pull).judge
        for told, pull in ((0, 0), (0, adversarial.PULL), (share, adversarial.PULL))
    )
    ways: list[Callable[[Floats], Floats]] = [
        lambda values: plain(values).errors,
        lambda values: unrefined(values).verdicts.scores,
        lambda values: refined(values).verdicts.scores,
    ]
    return [balanced_accuracy_score(odd, way(tests) > np.percentile(way(rows), 90)) for way in ways]


def heading(*titles: str) -> None:
    print(f"| {' | '.join(titles)} |\n|{'---|' * len(titles)}")


def line(name: str, figures: Iterable[Any]) -> None:
    print(f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    report()
