"""From a user's files to a model."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from tinyrads import diagnosis
from tinyrads.detector import Detector
from tinyrads.events import Listener, Note, Step, unheard
from tinyrads.federation.checkpoint import Checkpoint
from tinyrads.federation.participants import HostParticipant, Participant
from tinyrads.federation.rounds import Schedule, federate
from tinyrads.files import PathLike, check_output, existing
from tinyrads.kinds import infer_kind, kind_named
from tinyrads.kinds.base import Hints, Lesson, Recipe
from tinyrads.model import FAMILIES, AnyModel, History, Model, load_detector, save
from tinyrads.nn.layers import initial_weights
from tinyrads.options import Options
from tinyrads.streams import AlarmRule
from tinyrads_codegen.errors import TinyradsError

_REMEMBERED = 512  # scores of training samples, for a report to compare new data with
_SURVEYED = 4096  # samples on which the first loss is taken, and dead units are sought


def train(
    data: PathLike | Sequence[PathLike] = (),
    output: PathLike | None = None,
    *,
    listener: Listener = unheard,
    **options: Any,
) -> AnyModel:
    """Learn what is normal. `options` are the fields of `Options`.

    With no data, boards train on what their own sensors have gathered.
    """
    chosen = Options(**options)
    paths = [existing(path) for path in ([data] if isinstance(data, str | os.PathLike) else data)]
    if output:
        check_output(Path(output), paths)
    if not paths or chosen.gather is not None:
        if paths or not (chosen.boards and chosen.start):
            raise TinyradsError(
                "Give either DATA, or --boards and --from MODEL to train on what boards gather."
            )
        from tinyrads.gathering import train_on_gathered

        return train_on_gathered(load_detector(chosen.start), chosen, listener, output)
    listener(Step("Reading"))
    kind = _kind(paths, chosen)
    if chosen.method == "aae":
        from tinyrads.aae import training

        return training.train(paths, kind, chosen, listener, output)
    if kind == "trips" or chosen.event:
        module = import_module(FAMILIES["forecaster" if chosen.event else "fleet"][0])
        model: AnyModel = module.train(paths, chosen, listener)
        if output:
            save(model, output)
        return model
    lesson = study(paths, kind, chosen)
    if output and (zone_picture := getattr(lesson.kind, "zone_picture", None)):
        from tinyrads.pictures import write_picture

        picture = Path(output).with_suffix(".zone.png")
        write_picture(picture, zone_picture())
        listener(Note(f"See in {picture} which zone is watched."))
    return fit(lesson, chosen, listener, output)


def study(paths: list[Path], kind: str, options: Options) -> Lesson:
    zone = existing(options.zone) if options.zone else None
    hints = Hints(options.contamination, zone, tuple(options.carry), options.unit, options.time)
    known = load_detector(options.start).kind if options.start else None
    return kind_named(kind).study(paths, hints, np.random.default_rng(options.seed), known)


def fit(
    lesson: Lesson,
    options: Options,
    listener: Listener = unheard,
    output: PathLike | None = None,
) -> Model:
    """Train on data that a kind has read. With an output, a broken run can be resumed."""
    for note in (*diagnosis.set_aside(lesson), *lesson.notes):
        listener(Note(note))
    rng = np.random.default_rng(options.seed)
    draft, epochs = _draft(lesson, options, rng)
    detector = draft.detector
    shares = [rng.permutation(share) for share in lesson.shares]
    survey = np.concatenate([share[: _SURVEYED // len(shares) + 1] for share in shares])
    training, first_loss = (
        detector.blueprint.training,
        diagnosis.first_loss(detector, survey, shares),
    )
    schedule = Schedule(training, epochs, options.seed, options.averaging, False, first_loss)

    with ExitStack() as stack:
        participants: Sequence[Participant]
        if options.boards:
            from tinyrads import fleet

            members = stack.enter_context(fleet.supplied_fleet(draft, shares, options, listener))
            participants = members
            schedule = replace(schedule, packed=not options.exact and fleet.can_pack(draft))
        else:
            rows = shares[0] if len(shares) == 1 else rng.permutation(np.concatenate(shares))
            participants = [HostParticipant("host", detector, rows)]
        run = (
            replace(schedule, first_loss=0),
            len(participants),
            bool(options.boards),
            detector.blueprint,
        )
        arrays = detector.weights, detector.scaler.offset, detector.scaler.gain, *shares
        checkpoint = Checkpoint(Path(output), run, arrays) if output else None
        outcome = federate(participants, detector.weights, schedule, listener, checkpoint)

        detector = Detector.calibrated(
            detector.blueprint, outcome.weights, detector.scaler, detector.rule, lesson.calibration
        )
        dead = diagnosis.dead_units(detector, draft.detector.weights, survey)
        for note in (*dead, *diagnosis.thin_support(detector, lesson.support)):
            listener(Note(note))
        scores = detector.judge(survey[:: len(survey) // _REMEMBERED + 1], int8=False).scores
        history = History(outcome.counts, outcome.losses, dict(lesson.set_aside), scores)
        model = replace(draft, detector=detector, history=history)
        if output and checkpoint:
            model.save(output)
            checkpoint.discard()
        if options.boards:
            fleet.hand_over(members, model, listener)
        return model


def _kind(paths: list[Path], options: Options) -> str:
    """The kind of the data, for which the options must make sense."""
    sequences = options.unit or options.time or options.event or options.horizon or options.exactly
    known = load_detector(options.start).kind.name if options.start else None
    kind = options.kind or known or ("sequences" if sequences else infer_kind(paths))
    adversarial = options.method == "aae"
    if adversarial and kind == "frames":
        kind = "images"
    with_method = ("table", "images") if adversarial else ("trips",)
    for option, wrong in (
        ("--from", known not in (None, kind)),
        ("--zone", options.zone and kind != "frames"),
        ("--carry", options.carry and kind in ("frames", "images")),
        ("--adapt", options.adapt and kind != "frames"),
        ("--unit, --time, --event and --horizon", sequences and kind != "sequences"),
        ("--horizon", (options.horizon or options.exactly) and not options.event),
        (f"--method {options.method}", options.method and kind not in with_method),
        ("--prior without --method aae", options.prior and not adversarial),
    ):
        if wrong:
            raise TinyradsError(f"{paths[0]} is read as {kind}, which leaves no use for {option}.")
    return kind


def _draft(lesson: Lesson, options: Options, rng: np.random.Generator) -> tuple[Model, int]:
    """The model before training, and the epochs to train it for."""
    recipe = lesson.recipe
    if options.start:
        start = load_detector(options.start)
        old = start.detector
        scaler = old.scaler if old.trained else recipe.scaler
        recipe = options.recipe(Recipe(old.blueprint, scaler, old.rule, recipe.epochs))
        weights, alarm = old.weights, start.alarm
    else:
        recipe = options.recipe(recipe)
        weights = initial_weights(recipe.blueprint.network, rng)
        alarm = AlarmRule.usual(recipe.blueprint)
    detector = Detector.untrained(recipe.blueprint, weights, recipe.scaler, recipe.rule)
    return Model(lesson.kind, detector, options.alarm_rule(alarm)), recipe.epochs
