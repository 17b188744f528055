"""The table detector as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tinyrads.detector import UNSEEN
from tinyrads.kinds.base import Hints
from tinyrads.kinds.table import Table
from tinyrads.options import Options
from tinyrads.tables import Sheet
from tinyrads.tables.lesson import FEWEST_ROWS
from tinyrads.training import fit
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats


class AnomalyDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """An autoencoder that a Nano can train and run. Every column of X is a feature.

    Parameters
    ----------
    contamination : "auto" or float
        The share of anomalies in X. That share of X is then predicted to be outliers, as in
        scikit-learn. With "auto", X is taken to be normal.
    false_alarm_rate, epochs, layers
        As the options of `tinyrads train`. `false_alarm_rate` applies with "auto".
    int8 : bool
        Score with the int8 network, as a board does.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : tinyrads.model.Model
        To save, generate or export. It has the estimator's threshold.
    offset_ : float
        `decision_function` is `score_samples` less this.
    """

    def __init__(
        self,
        *,
        contamination: float | str = "auto",
        false_alarm_rate: float = 0.01,
        epochs: int | None = None,
        layers: Sequence[int] | None = None,
        int8: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.contamination = contamination
        self.false_alarm_rate = false_alarm_rate
        self.epochs = epochs
        self.layers = layers
        self.int8 = int8
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn what is normal. `y` is ignored, and so are rows with a missing value."""
        rows = self._rows(X, reset=True, ensure_min_samples=FEWEST_ROWS)
        share = 0.0 if self.contamination == "auto" else float(self.contamination)
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        names = getattr(self, "feature_names_in_", None)
        try:
            options = Options(
                epochs=self.epochs,
                seed=seed,
                layers=self.layers,
                false_alarm_rate=self.false_alarm_rate,
                contamination=share,
            )
            lesson = Table.study_rows(
                [rows], names, Hints(share), np.random.default_rng(seed), None
            )
            self.model_ = fit(lesson, options)
        except TinyradsError as error:
            raise ValueError(str(error)) from error
        if share:
            detector = replace(
                self.model_.detector,
                float_threshold=self._quantile(rows, 1 - share, int8=False),
                int8_threshold=self._quantile(rows, 1 - share, int8=True),
            )
            self.model_ = replace(self.model_, detector=detector)
        self.offset_ = -self.model_.detector.threshold(self.int8)
        return self

    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """The lower, the more anomalous. A row with a missing value has the lowest score."""
        check_is_fitted(self)
        return -self._scores(self._rows(X, reset=False), self.int8)

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """-1 for an outlier, 1 for a normal row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _rows(self, X: ArrayLike, **checks: Any) -> NDArray[np.float64]:
        return np.asarray(
            validate_data(self, X, dtype=np.float64, ensure_all_finite=False, **checks)
        )

    def _scores(self, rows: NDArray[np.float64], int8: bool) -> NDArray[np.float64]:
        table = cast(Table, self.model_.kind)
        sheet = table.schema.match(Sheet.of_array("X", rows, None))
        detector = self.model_.detector
        if not int8:  # in float32, the last bit of a score depends on the row's place in X
            detector = replace(detector, weights=cast(Floats, detector.weights.astype(np.float64)))
        scores = detector.judge(table.schema.values(sheet), int8).scores
        return np.minimum(scores, UNSEEN, dtype=np.float64)

    def _quantile(self, rows: NDArray[np.float64], share: float, int8: bool) -> float:
        scores = self._scores(rows, int8)
        return float(np.float32(np.quantile(scores[scores < UNSEEN], share)))
