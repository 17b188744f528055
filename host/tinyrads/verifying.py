"""Checks a board's arithmetic against NumPy."""

from dataclasses import dataclass, replace

import numpy as np

from tinyrads.boards.board import Board
from tinyrads.boards.errors import BoardError
from tinyrads.boards.session import open_board
from tinyrads.detector import Detector
from tinyrads.files import PathLike
from tinyrads.model import AnyModel, Model, load_for_board
from tinyrads.nn.trainer import Trainer
from tinyrads.sequences import on_board
from tinyrads_codegen.network import Floats
from tinyrads_codegen.protocol import Job, Region

# Float sums are taken in another order than NumPy's; int8 has no such excuse.
_TOLERANCES = {Job.FORWARD: 1e-4, Job.FORWARD_Q8: 0.0, Job.TRAIN_STEP: 1e-2}
_TRIES = 5


@dataclass(frozen=True)
class Check:
    passed: bool
    error: float  # relative: of the outputs, or of the change that training made to them
    tolerance: float
    measured_cycles: int | None  # the least of some tries, by the DWT counter of a real board


def verify(model: AnyModel | PathLike, board: str = "virtual") -> dict[str, Check]:
    """Run each job on generated samples. The board keeps the model that it had."""
    model = load_for_board(model)
    contents, rng = model.contents(), np.random.default_rng(0)
    jobs = list(Job) if contents.trainable else [Job.FORWARD_Q8]
    checks = {}
    with open_board(board, contents) as session:
        session.load(contents)
        if not isinstance(model, Model):
            error, cycles = on_board.compare(model, session)
            return {"forecast": Check(error == 0, error, 0.0, cycles or None)}
        count = contents.blueprint.training.batch if contents.trainable else 1
        batches = [_samples(model.detector, count, rng) for _ in range(_TRIES)]
        for job in jobs:
            error, cycles = _compare(session, model.detector, job, batches)
            check = Check(error <= _TOLERANCES[job], error, _TOLERANCES[job], cycles or None)
            checks[job.name.lower()] = check
    return checks


def require_passed(checks: dict[str, Check]) -> None:
    if failed := [job for job, check in checks.items() if not check.passed]:
        raise BoardError(
            f"The board differs from NumPy in {' and '.join(failed)}. Flash it with --rebuild; "
            "if it still differs, please report this output."
        )


def _samples(detector: Detector, count: int, rng: np.random.Generator) -> Floats:
    low, high = detector.ranges[0] / 2
    scaled = rng.uniform(low, high, (count, detector.blueprint.network.inputs))
    gain = np.where(detector.scaler.gain, detector.scaler.gain, 1)
    values = scaled / gain + detector.scaler.offset
    return np.asarray(values.clip(0, 255).round() if detector.blueprint.frames else values, "f4")


def _compare(
    board: Board, detector: Detector, job: Job, batches: list[Floats]
) -> tuple[float, int]:
    """The relative error of a job, and its cycles."""
    outputs, cycles = [], []
    for batch in batches:
        board.supply(batch)
        cycles.append(board.probe(job))
        outputs.append(board.read_floats(Region.OUTPUT, board.hello.inputs))
    x = detector.scaler(np.array([batch[0] for batch in batches]))
    got, expected = np.array(outputs), detector.reconstruct(x, int8=job is Job.FORWARD_Q8)
    if job is Job.TRAIN_STEP:
        # Adam magnifies the rounding of gradients that are all but zero, in weights that do
        # not matter. So compare what training did to the outputs.
        trained = (
            board.read_floats(Region.WEIGHTS, board.hello.weights),
            _trained(detector, batches),
        )
        got, expected = [
            replace(detector, weights=weights).reconstruct(x, int8=False) - expected
            for weights in trained
        ]
    size = max(float(np.linalg.norm(expected)), 1e-30)
    return float(np.linalg.norm(got.astype(float) - expected)) / size, min(cycles)


def _trained(detector: Detector, batches: list[Floats]) -> Floats:
    training = detector.blueprint.training
    trainer = Trainer(detector.blueprint.network, training, detector.weights)
    for batch in batches:
        columns = detector.scaler(batch).T
        trainer.step(columns, columns, training.rate)
    return trainer.weights
