"""Measures a model against labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrads.events import Listener, Note, unheard
from tinyrads.files import PathLike, existing
from tinyrads.model import AnyModel, Model, load
from tinyrads.scoring import score
from tinyrads_codegen.errors import TinyradsError

_RESAMPLES = 400
_GROUPS = 2000  # of like scores, at most, in a resample


def evaluate(
    model: AnyModel | PathLike,
    data: PathLike,
    *,
    labels: PathLike | None = None,
    label: str | None = None,
    normal: Sequence[str] = (),
    listener: Listener = unheard,
    **options: Any,
) -> dict[str, Any]:
    """AUROC, average precision, and the shares caught and falsely alarmed, each with its 95%
    interval. `options` are those of `score`."""
    model, path = load(model), existing(data)
    scores = score(model, path, listener=listener, **options)
    ids = scores["id"].tolist()
    truth = find_labels(model, path, ids, labels, label, normal)
    known = np.array([name in truth for name in ids])
    odd = np.array([truth[name] for name in ids if name in truth], bool)
    if not odd.size:
        raise TinyradsError(
            f"No sample of {path} has a label; their ids are like {ids[0]!r}. Give --labels FILE "
            "or --label COLUMN, or put the normal ones in a folder named normal."
        )
    if not known.all():
        listener(Note(f"{np.count_nonzero(~known):,} samples have no label, and are left out."))
    if isinstance(model, Model):
        asked, count = model.detector.rule.false_alarm_rate, np.count_nonzero(~odd)
        needed = int(np.ceil(np.log(0.025) / np.log1p(-asked)))
        if count < needed:
            listener(
                Note(
                    f"{count:,} normal samples are too few to confirm the false-alarm rate of "
                    f"{asked:g} asked for. With no alarm among them, that takes {needed:,}."
                )
            )
    return metrics(odd, scores["score"][known], scores["alarm"][known].astype(bool))


def find_labels(
    model: AnyModel,
    path: Path,
    ids: Sequence[str],
    labels: PathLike | None = None,
    label: str | None = None,
    normal: Sequence[str] = (),
) -> Mapping[str, bool]:
    """Whether each sample is an anomaly, by id; empty if nothing tells."""
    from tinyrads.tables import read_labels

    if labels or label:
        return read_labels(existing(labels or path), label)
    if truth := getattr(model, "truth", None):
        return dict(truth(path))
    wanted = {name.casefold() for name in normal or ["normal"]}
    found = {name: wanted.isdisjoint(PurePosixPath(name.casefold()).parts[:-1]) for name in ids}
    return {} if all(found.values()) else found


def metrics(
    odd: NDArray[np.bool_], scores: NDArray[np.floating], alarms: NDArray[np.bool_]
) -> dict[str, Any]:
    result: dict[str, Any] = {"normal": int((~odd).sum()), "anomalous": int(odd.sum())}
    if odd.any() and not odd.all():
        result |= _ranking(odd, scores)
    for name, group in (("caught", odd), ("false_alarms", ~odd)):
        if group.any():
            result[name] = _share(int(alarms[group].sum()), int(group.sum()))
    return result


def _share(hits: int, count: int) -> dict[str, Any]:
    """With Clopper and Pearson's exact interval."""
    from scipy.stats import binomtest

    interval = binomtest(hits, count).proportion_ci()
    return {"value": hits / count, "interval": [float(interval.low), float(interval.high)]}


def _ranking(odd: NDArray[np.bool_], scores: NDArray[np.floating]) -> dict[str, Any]:
    """The intervals come from resampling each class. A bootstrap of perfect ranks is always
    perfect, so each class also gets half a sample at either end."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    ranks = np.unique(-scores, return_inverse=True)[1]
    groups = ranks * min(_GROUPS, ranks.max() + 1) // (ranks.max() + 1) + 1
    rng, draws = np.random.default_rng(0), []
    for members in (odd, ~odd):
        counts = np.bincount(groups[members], minlength=groups.max() + 2).astype(float)
        counts[[0, -1]] = 0.5
        draws.append(rng.multinomial(members.sum(), counts / counts.sum(), _RESAMPLES))
    hits, misses = draws  # resamples x groups, the highest scores first
    found, wrong = hits.cumsum(1), misses.cumsum(1)
    areas = (misses * (found - hits / 2)).sum(1) / (odd.sum() * (~odd).sum())
    precisions = (hits * found / np.maximum(found + wrong, 1)).sum(1) / odd.sum()
    result = {}
    for name, measure, spread in (
        ("auroc", roc_auc_score, areas),
        ("average_precision", average_precision_score, precisions),
    ):
        value = float(measure(odd, scores.astype(float)))
        low, high = np.quantile(spread, (0.025, 0.975)).tolist()
        result[name] = {"value": value, "interval": [min(low, value), max(high, value)]}
    return result
