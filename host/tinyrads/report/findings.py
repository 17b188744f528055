"""What a report tells, gathered from the functions behind the other commands."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import ks_2samp

from tinyrads.aae.model import Adversarial
from tinyrads.detector import UNSEEN
from tinyrads.evaluating import find_labels, metrics
from tinyrads.events import Listener, Step
from tinyrads.files import PathLike
from tinyrads.model import AnyModel, Model, load_detector
from tinyrads.profiling import profile
from tinyrads.scoring import score
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

Flags = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]

_WORST = 12
_REASONS = 8  # columns
_EXAMPLES = 4  # of each other sort


@dataclass(frozen=True)
class Findings:
    model: AnyModel
    columns: Columns  # of `tinyrads score`
    int8: Columns  # its scores and alarms; empty for a model that has no int8 form
    odd: Flags  # labelled as anomalies
    normal: Flags  # labelled as normal
    training_scores: Floats  # empty if unknown

    @property
    def scores(self) -> Floats:
        return self.columns["score"]

    @property
    def alarms(self) -> Flags:
        return self.columns["alarm"].astype(bool)

    @property
    def judged(self) -> Flags:
        return self.scores < UNSEEN

    @property
    def labelled(self) -> Flags:
        return self.odd | self.normal

    @property
    def test_scores(self) -> Floats:
        """Those that should be like the training scores: of all samples, if none has a label."""
        return self.scores[self.judged & (self.normal | ~self.labelled.any())]

    def summary(self) -> dict[str, Any]:
        """Plain values, fit for JSON."""
        return {
            "samples": len(self.scores),
            "alarms": int(self.alarms.sum()),
            "unjudged": int((~self.judged).sum()),
            "float": self._metrics(self.columns),
            "int8": self._metrics(self.int8) if self.int8 else None,
            "int8_against_float": self._agreement() if self.int8 else None,
            "ks": self._ks(),
        }

    def examples(self) -> Iterator[tuple[str, int, list[int]]]:
        """For each sort of sample worth a look: a title, their number, and the worst ones' rows."""
        falling = np.argsort(-self.scores, kind="stable")
        for title, chosen, order, most in (
            ("Highest scores", self.judged, falling, _WORST),
            ("Missed anomalies", self.odd & ~self.alarms, falling[::-1], _EXAMPLES),
            ("False alarms", self.normal & self.alarms, falling, _EXAMPLES),
            ("Could not be judged", ~self.judged, falling, _EXAMPLES),
        ):
            if chosen.any():
                yield title, int(chosen.sum()), order[chosen[order]][:most].tolist()

    def reasons(self, rows: list[int]) -> list[str]:
        """The headings of where or why under which these rows have something."""
        beyond = list(self.columns.items())[3:]  # id, score and alarm
        return [name for name, cells in beyond if set(cells[rows]) - {"", None}][:_REASONS]

    def _metrics(self, columns: Columns) -> dict[str, Any] | None:
        known = self.labelled
        if not known.any():
            return None
        return metrics(self.odd[known], columns["score"][known], columns["alarm"][known] > 0)

    def _agreement(self) -> dict[str, Any]:
        gaps = np.abs(self.int8["score"] - self.scores)[self.judged]
        return {
            "alarms_that_differ": int((self.int8["alarm"] != self.alarms).sum()),
            "median_difference": float(np.median(gaps)) if gaps.size else None,
            "largest_difference": float(gaps.max()) if gaps.size else None,
        }

    def _ks(self) -> dict[str, Any] | None:
        """The two-sample Kolmogorov-Smirnov test."""
        training, test = self.training_scores, self.test_scores
        if not (training.size and test.size):
            return None
        result = ks_2samp(training, test)
        return {
            "training_samples": len(training),
            "test_samples": len(test),
            "statistic": float(result.statistic),
            "p_value": float(result.pvalue),
            "test_is_higher": bool(result.statistic_sign > 0),
        }


def examine(
    model: AnyModel,
    path: Path,
    labels: PathLike | None,
    label: str | None,
    normal: Sequence[str],
    training: PathLike | None,
    listener: Listener,
) -> Findings:
    columns = score(model, path, listener=listener)
    ids = columns["id"].tolist()
    truth = find_labels(model, path, ids, labels, label, normal)
    odd, usual = (np.array([truth.get(name) == side for name in ids]) for side in (True, False))
    if (labels or label or normal) and not (odd | usual).any():
        raise TinyradsError(
            f"The labels fit no sample of {path}, whose ids are like {ids[0]!r}. Check --labels, "
            "--label or --normal, or leave them out."
        )
    int8 = {}
    if not isinstance(model, Adversarial):
        whole = score(model, path, int8=True, listener=listener)
        int8 = {key: whole[key] for key in ("score", "alarm")}
    trained = model.history.scores if isinstance(model, Model) else np.zeros(0, np.float32)
    if training:
        trained = score(model, training, listener=listener)["score"]
    return Findings(model, columns, int8, odd, usual, trained[trained < UNSEEN])


def deployed(model: AnyModel) -> AnyModel:
    """What one board would run. Of a fleet, that is the first driver's autoencoder."""
    drivers = getattr(model, "drivers", None)
    return load_detector(model, next(iter(drivers))) if drivers else model


def cost(model: AnyModel, listener: Listener) -> dict[str, Any]:
    """The profile, or why there is none."""
    listener(Step("Profiling"))
    try:
        return asdict(profile(deployed(model)))
    except TinyradsError as error:
        return {"error": str(error)}
