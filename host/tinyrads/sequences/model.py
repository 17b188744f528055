"""A forecaster: for each row, the probability that its unit has the event within the horizon."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tinyrads.detector import UNSEEN, Scaler
from tinyrads.events import Listener
from tinyrads.files import PathLike
from tinyrads.model import Scores, save
from tinyrads.model_file import Facts, Tensors, prefixed, under
from tinyrads.sequences.forecasting import log_odds, separated
from tinyrads.sequences.log import Log, Rows
from tinyrads.sequences.reader import Reader
from tinyrads.sequences.targets import Question
from tinyrads.sequences.unmixing import unmixed
from tinyrads_codegen.contents import Contents, settings_type
from tinyrads_codegen.lstm.network import INPUT_LIMIT, Lstm
from tinyrads_codegen.lstm.quantize import probability
from tinyrads_codegen.network import Blueprint, Floats, Optimizer, Score, Training

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tinyrads.options import Options

_RUN = 1 << 16  # rows of output at a time
_NO_TRAINING = Training(Optimizer.ADAM, rate=0.0, momentum=0.0, batch=1)


@dataclass(frozen=True)
class Forecaster:
    reader: Reader
    question: Question
    network: Lstm
    weights: Floats
    scaler: Scaler
    threshold: float
    losses: Floats  # of each epoch
    validation: dict[str, float]
    unmixing: Floats | None = None

    @property
    def features(self) -> tuple[str, ...]:
        return self.reader.features

    @np.errstate(over="ignore", invalid="ignore")
    def inputs(self, values: Floats) -> Floats:
        """Scaled and bounded. Counters of faults span decades: clipping would lose their order."""
        x = self.scaler(values)
        if self.unmixing is not None:
            x = unmixed(x, self.unmixing)
        x /= 1 + np.abs(x) / INPUT_LIMIT
        return x

    def risks(self, x: Floats, depths: Rows, int8: bool) -> Floats:
        """For rows of the network's inputs. In int8 a board gives the same bits."""
        odds = log_odds(self.network, self.weights, x, depths, int8)
        return np.where(np.isfinite(odds), probability(odds), UNSEEN)

    def judge(self, log: Log, int8: bool, board: str | None = None) -> Floats:
        x = self.inputs(log.values)
        if not board:
            return self.risks(x, log.depths(x), int8)
        from tinyrads.sequences.on_board import board_risks

        return board_risks(self, board, log.values, log.depths(x))

    def readings(self, path: Path) -> Floats:
        """A file as the stream that a board's sensor would give."""
        log = self.reader.read([path])
        return separated(log.values, log.depths(log.values))[0]

    def score_runs(self, path: Path, int8: bool, board: str | None) -> Iterator[Scores]:
        """Rows come in the file's order. Rank 1 is the unit whose latest row has the most risk."""
        log = self.reader.read([path])
        scores, back = self.judge(log, int8, board), np.argsort(log.order)
        ranks = np.argsort(log.ranking(scores)) + 1
        why = [""] * len(log)
        for row in np.flatnonzero(scores == UNSEEN):
            why[log.order[row]] = self.reader.lacking(log.values[row])
        told = self.reader.columns(log)
        columns: Scores = {
            "id": list(map(str, range(1, len(log) + 1))),
            "score": scores[back],
            "alarm": scores[back] > self.threshold,
            "unit": told.pop("unit"),
            "time": told.pop("time"),
            "rank": ranks[log.units[back]],
            "why": why,
            **told,
        }
        for first in range(0, len(log), _RUN):
            yield {heading: cells[first : first + _RUN] for heading, cells in columns.items()}

    def truth(self, path: Path) -> dict[str, bool]:
        """By id, for the rows whose future the file tells. Without the event column, none."""
        log = self.reader.read([path])
        known, positive, _ = self.question.targets(log)
        if (self.reader.event or "") not in log.sheets[0]:
            return {}
        known &= ~(log.events & np.isnan(log.values).all(1))  # these only record the event
        return dict(zip(map(str, log.order[known] + 1), positive[known].tolist(), strict=True))

    def contents(self, trainable: bool | None = None) -> Contents:
        """The model as a board holds it: never trainable. One risky reading raises the alarm."""
        settings = np.zeros((), settings_type(self.network))
        settings["offset"], settings["gain"] = self.scaler.offset, self.scaler.gain
        settings["int8_threshold"] = settings["float_threshold"] = self.threshold
        settings["alarm_needs"] = settings["alarm_window"] = settings["alarm_release"] = 1
        blueprint = Blueprint(self.network, _NO_TRAINING, Score.PEAK)
        return Contents(
            blueprint,
            self.weights,
            settings,
            b"",
            self.features,
            trainable=False,
            unmixing=self.unmixing,
        )

    def describe(self) -> dict[str, Any]:
        reader, network = self.reader, self.network
        return {
            "kind": "sequences",
            "forecasts": f"{reader.event} {self.question}",
            "unit": reader.unit,
            "time": reader.time,
            "step": reader.step,
            "features": self.features,
            "unmixed": self.unmixing is not None,
            "network": str(network),
            "history": f"the last {network.window} rows" if network.window else "the whole run",
            "weights": network.size,
            "multiply_adds": network.multiply_adds,
            "epochs": len(self.losses),
            "last_loss": self.losses[-1:].tolist(),
            "threshold": self.threshold,
            "validation": self.validation,
        }

    def figures(self, path: Path | None) -> "dict[str, Figure]":
        from tinyrads.sequences.figures import figures

        return figures(self, path)

    def save(self, path: PathLike) -> None:
        save(self, path)

    def dump(self) -> tuple[Facts, Tensors]:
        network = self.network
        facts = {
            "kind": "sequences",
            "data": self.reader.dump(),
            "question": asdict(self.question),
            "network": [network.inputs, network.hidden, network.dense, network.window],
            "threshold": self.threshold,
            "validation": self.validation,
        }
        scaler = prefixed("scaler", asdict(self.scaler))
        unmixing = {} if self.unmixing is None else {"unmixing": self.unmixing}
        return facts, {**network.tensors(self.weights), **scaler, **unmixing, "losses": self.losses}

    @classmethod
    def restore(cls, facts: Facts, tensors: Tensors) -> Self:
        features, hidden, dense, window = facts["network"]
        network = Lstm.of(features, tuple(hidden), tuple(dense), window)
        return cls(
            Reader.load(facts["data"]),
            Question(**facts["question"]),
            network,
            network.flat(tensors),
            Scaler(**under("scaler", tensors)),
            facts["threshold"],
            tensors["losses"],
            facts["validation"],
            tensors.get("unmixing"),
        )


def train(paths: Sequence[Path], options: "Options", listener: Listener) -> Forecaster:
    from tinyrads.sequences import training  # SciPy is slow to import, and scoring needs none

    return training.train(paths, options, listener)
