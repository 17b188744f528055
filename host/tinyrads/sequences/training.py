"""From tables of readings and events to a forecaster."""

import math
from collections.abc import Sequence
from dataclasses import MISSING, fields, replace
from pathlib import Path

import numpy as np

from tinyrads.detector import Scaler, ThresholdRule
from tinyrads.events import Listener, Note, Step
from tinyrads.kinds.base import Hints
from tinyrads.nn.lstm import initial_lstm
from tinyrads.options import Options
from tinyrads.sequences.batches import Stretches, Windows
from tinyrads.sequences.fitting import (
    DEFAULT,
    PUBLISHED,
    Calibration,
    Design,
    LstmTrainer,
    adjust,
    before_overfitting,
    fit,
)
from tinyrads.sequences.forecasting import log_odds
from tinyrads.sequences.log import Log, Mask, hold_out
from tinyrads.sequences.model import Forecaster
from tinyrads.sequences.reader import Reader
from tinyrads.sequences.targets import Question, Targets
from tinyrads.sequences.unmixing import whitening
from tinyrads.tables import name_key
from tinyrads.tables.sheet import Doubles
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.lstm.network import WIDEST, Lstm
from tinyrads_codegen.network import Floats

MOST_WEIGHTS = 3_000_000
_FEWEST_EPOCHS = 4
_HEEDED = {
    *("kind", "unit", "time", "event", "horizon", "exactly", "carry", "confirm"),
    *("seed", "epochs", "preset", "layers", "rate", "false_alarm_rate"),
}


def train(paths: Sequence[Path], options: Options, listener: Listener) -> Forecaster:
    design, question = _choices(options)
    rng = np.random.default_rng(options.seed)
    reader, log, targets, held_out, notes = _prepare(paths, options, design, question, rng)
    for note in notes:
        listener(Note(note))
    network = _network(log, design)
    depths = np.where(held_out, -1, log.depths(log.values))
    rows, nothing = log.values[depths >= 0], np.zeros(0, np.float32)
    draft = Forecaster(reader, question, network, nothing, _scaler(rows), 0.0, nothing, {})
    lesson = log, targets, held_out, design, options, rng, listener
    model = _taught(draft, *lesson)
    matrix = whitening(log.values, depths) if held_out.any() and not options.preset else None
    if matrix is not None:
        listener(Note("The sensors move together, as under a load. Trying with that taken out."))
        rival = _taught(_unmixing(draft, matrix, rows), *lesson)
        model = max(model, rival, key=lambda each: each.validation["average_precision"])
        listener(Note("That did better." if model is rival else "That did no better."))
    listener(Note(_summary(model.validation)))
    return model


def _taught(
    draft: Forecaster,
    log: Log,
    targets: Targets,
    held_out: Mask,
    design: Design,
    options: Options,
    rng: np.random.Generator,
    listener: Listener,
) -> Forecaster:
    """With weights, a threshold, and the figures on the units held out."""
    network, x = draft.network, draft.inputs(log.values)
    depths, weights = log.depths(x), initial_lstm(network, rng)
    learned = x, np.where(held_out, -1, depths), targets
    source = Windows(*learned, design.window) if design.window else Stretches(*learned)
    epochs = options.epochs
    if epochs is None:
        epochs = max(design.updates // sum(1 for _ in source.epoch(rng)), _FEWEST_EPOCHS)
    losses, saved = fit(LstmTrainer(network, weights), source, epochs, design.rate, rng, listener)

    listener(Step("Validating"))
    checked = np.where(held_out, depths, -1) if held_out.any() else depths
    rows = targets.known & (checked >= 0)
    positive = targets.positive[rows]
    if epochs and isinstance(source, Windows):
        adjust(network, weights, 1, math.log(source.drawn))  # undoes the drawing of negatives
    elif epochs:
        calibrations = {
            epoch: Calibration.of(log_odds(network, held, x, checked, int8=False)[rows], positive)
            for epoch, held in saved.items()
        }
        epochs = before_overfitting(calibrations)
        weights = saved[epochs]
        adjust(network, weights, *calibrations[epochs][:2])
    model = replace(draft, weights=weights, losses=losses)
    scores = model.risks(x, checked, int8=True)[rows]
    threshold = _threshold(scores, positive, options.false_alarm_rate)
    figures = _figures(scores, positive, threshold)
    figures |= {"held_out_units": len(np.unique(log.units[held_out])), "kept_epoch": epochs}
    return replace(model, threshold=threshold, validation=figures)


def _prepare(
    paths: Sequence[Path],
    options: Options,
    design: Design,
    question: Question,
    rng: np.random.Generator,
) -> tuple[Reader, Log, Targets, Mask, list[str]]:
    """Read, label, hold some units out and settle the features; and what to tell the user."""
    hints = Hints(carry=tuple(options.carry), unit=options.unit, time=options.time)
    reader, log, notes = Reader.study(paths, replace(hints, event=options.event))
    carried = name_key(reader.time or "") in map(name_key, options.carry)
    if reader.time and log.counts_age and not (design.window or carried):
        reader, log = reader.with_age(log)
        notes.append(
            f'"{reader.time}" counts the age of a unit, and is learned. --carry it if not.'
        )
    targets, depths = question.targets(log), log.depths(log.values)
    taught = targets.known & (depths >= max(design.window - 1, 0))
    _require_both(log, taught, targets, question, design)
    if (unknown := 1 - targets.known.mean()) > 0.25:
        notes.append(
            f"{unknown:.0%} of the rows have an unknown future, and are left out. That overstates "
            "the risk late in a history: give histories of several times the horizon."
        )
    held_out = hold_out(log, taught & targets.positive, rng)
    if any(len(np.unique(targets.positive[taught & side])) < 2 for side in (held_out, ~held_out)):
        held_out[:] = False
        notes.append(
            "Too few units have an event to hold some out. The probabilities, the threshold and "
            "the figures come from the training rows, and flatter the model."
        )
    reader, log, constant = reader.varying(log, (depths >= 0) & ~held_out)
    return reader, log, targets, held_out, notes + constant


def _choices(options: Options) -> tuple[Design, Question]:
    for option in fields(options):
        usual = option.default is MISSING or getattr(options, option.name) == option.default
        if option.name not in _HEEDED and not usual:
            flag = "--from" if option.name == "start" else f"--{option.name.replace('_', '-')}"
            raise TinyradsError(
                f"With --event, an LSTM learns afresh on the host, and has no use for {flag}. "
                "Leave it out."
            )
    if options.horizon is None or not 1 <= options.horizon <= 1_000_000:
        raise TinyradsError("Say how many steps to look ahead: give a --horizon of 1 to 1,000,000.")
    if options.preset not in (None, "published"):
        raise TinyradsError(f"Forecasts have no preset {options.preset!r}. Give published.")
    design = PUBLISHED if options.preset else DEFAULT
    hidden, rate = tuple(options.layers or design.hidden), options.rate or design.rate
    return replace(design, hidden=hidden, rate=rate), Question(options.horizon, options.exactly)


def _require_both(
    log: Log, taught: Mask, targets: Targets, question: Question, design: Design
) -> None:
    rows = f"whole window of {design.window} rows" if design.window else "complete row"
    if not log.events.any():
        raise TinyradsError(
            f"{log.source} records no event. Mark each failure with 1, or leave out --event and "
            "--horizon to learn what is normal."
        )
    if not (taught & targets.positive).any():
        raise TinyradsError(
            f"In {log.source}, no {rows} has an event {question}. Give longer histories, or "
            "another --horizon."
        )
    if not (taught & ~targets.positive).any():
        raise TinyradsError(
            f"In {log.source}, no {rows} is known to have no event {question}. Give longer "
            "histories, or a shorter --horizon."
        )


def _network(log: Log, design: Design) -> Lstm:
    network = Lstm.of(log.values.shape[1], design.hidden, design.dense, design.window)
    if max(network.widths) > WIDEST or network.size > MOST_WEIGHTS:
        raise TinyradsError(
            f"The network {network} is beyond the limits of {WIDEST} features or units a layer "
            f"and {MOST_WEIGHTS:,} weights. --carry some columns, or give smaller --layers."
        )
    return network


def _scaler(rows: Floats) -> Scaler:
    """By median and quartiles. Where those coincide, the deviation keeps the unit out of it."""
    from sklearn.preprocessing import RobustScaler

    deviation = rows.std(0, np.float64)
    robust = RobustScaler().fit(rows / deviation)
    return Scaler.standard(robust.center_ * deviation, robust.scale_ * deviation)


def _unmixing(draft: Forecaster, matrix: Doubles, rows: Floats) -> Forecaster:
    """With `matrix`, which is for unscaled rows, and a second scaler folded into it."""
    matrix = matrix / draft.scaler.gain[:, None]
    after = _scaler((draft.scaler(rows) @ matrix).astype(np.float32))
    unmixing = np.vstack([matrix, -after.offset]) * after.gain
    return replace(draft, unmixing=unmixing.astype(np.float32))


def _threshold(scores: Floats, positive: Mask, false_alarm_rate: float | None) -> float:
    """For true probabilities, half the best F1 is the threshold that gives it (Lipton, Elkan and
    Naryanaswamy). That is far steadier than the score at which a few units happen to peak."""
    from sklearn.metrics import precision_recall_curve

    if false_alarm_rate:
        return ThresholdRule(false_alarm_rate)(scores[~positive])
    precision, recall, _ = precision_recall_curve(positive, scores)
    return float(np.float32(np.max(precision * recall / (precision + recall + 1e-12))))


def _figures(scores: Floats, positive: Mask, threshold: float) -> dict[str, float]:
    from sklearn.metrics import average_precision_score, f1_score

    return {
        "rows": len(scores),
        "positive_rows": int(positive.sum()),
        "f1": float(f1_score(positive, scores > threshold)),
        "average_precision": float(average_precision_score(positive, scores)),
    }


def _summary(figures: dict[str, float]) -> str:
    units = figures["held_out_units"]
    return (
        f"On {f'{units} held-out units' if units else 'the training rows'}, in int8: F1 "
        f"{figures['f1']:.3f}, average precision {figures['average_precision']:.3f} "
        f"(guessing gives {figures['positive_rows'] / figures['rows']:.3f})."
    )
