"""A run over gateways: a SuperLink, and rounds in which each gateway is one participant."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from tinyrads.events import Listener, Note, Step, unheard
from tinyrads.federation import rounds
from tinyrads.federation.checkpoint import Checkpoint
from tinyrads.federation.roster import in_parallel
from tinyrads.federation.summaries import calibrated, merged_scaler
from tinyrads.files import PathLike, check_output, existing
from tinyrads.fleet import can_pack
from tinyrads.flower.endpoint import LOOPBACK, Endpoint
from tinyrads.flower.programs import Credentials, flower
from tinyrads.flower.remote import MOST_GATEWAYS, Carrier, Directory, Remote
from tinyrads.gathering import redrafted
from tinyrads.model import History, Model, load_detector
from tinyrads.options import Options
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.memory import plan

T = TypeVar("T")


def federate(
    model: Model | PathLike,
    output: PathLike | None = None,
    *,
    gateways: int | None = None,
    listen: str = LOOPBACK,
    ca: PathLike | None = None,
    cert: PathLike | None = None,
    key: PathLike | None = None,
    allow: Sequence[PathLike] = (),
    listener: Listener = unheard,
    **options: Any,
) -> Model:
    """Train `model` on the boards of so many `gateways`: by default, of all that are allowed.

    `options` are those of `train` that suit a model to continue from.
    """
    endpoint = Endpoint.parse(listen, ca, {"--cert": cert, "--key": key, "--allow": allow})
    credentials = None
    if cert and key:
        files = [existing(path).absolute() for path in (cert, key, *allow)]
        credentials = Credentials(files[0], files[1], files[2:])
    wanted, most = len(allow) if gateways is None else gateways, len(allow) or MOST_GATEWAYS
    if not 1 <= wanted <= most:
        raise TinyradsError(f"Say how many gateways to wait for: --gateways, from 1 to {most}.")
    start = load_detector(model)
    chosen = Options(start=start, **options)
    plan(start.contents(trainable=True))
    if output:
        check_output(Path(output), [])
    with flower(endpoint) as programs:
        listener(Step("Starting Flower"))
        with programs.superlink(credentials):
            listener(Note(f"Listening for gateways on {endpoint}."))
            return lead(programs, wanted, start, chosen, listener, output)


def lead(
    carrier: Carrier,
    wanted: int,
    start: Model,
    options: Options,
    listener: Listener,
    output: PathLike | None,
) -> Model:
    """The run itself, whatever carries its messages."""
    draft, epochs = redrafted(replace(start, history=History()), options)
    detector, blueprint = draft.detector, draft.detector.blueprint
    with closing(Directory(carrier, draft, options.seed, listener)) as directory:
        gateways = directory.assemble(wanted)
        moments = [part for gateway in gateways for part in gateway.census.moments]
        if not blueprint.frames:
            detector = replace(detector, scaler=merged_scaler(moments))
            directory.model = replace(draft, detector=detector)
        schedule = rounds.Schedule(
            blueprint.training,
            epochs,
            options.seed,
            options.averaging,
            packed=not options.exact and can_pack(draft),
            boards=tuple(count for gateway in gateways for count in gateway.census.counts),
        )
        run = schedule, blueprint, [gateway.name for gateway in gateways]
        arrays = detector.weights, *(part.mean.astype("f4") for part in moments)
        checkpoint = Checkpoint(Path(output), run, arrays) if output else None
        outcome = rounds.federate(gateways, detector.weights, schedule, listener, checkpoint)

        listener(Step("Setting the threshold"))
        model = replace(draft, detector=replace(detector, weights=outcome.weights))
        parts = _from_each(gateways, lambda gateway: gateway.calibrate(model), listener)
        if not parts:
            raise TinyradsError(
                "No gateway was left to set a threshold. Run this again, to resume."
            )
        detector = calibrated(model.detector, [part for each in parts.values() for part in each])
        model = replace(model, detector=detector, history=History(outcome.counts, outcome.losses))
        if output and checkpoint:
            model.save(output)
            checkpoint.discard()
        for gateway in _from_each(list(parts), lambda gateway: gateway.install(model), listener):
            listener(Note(f"{gateway.name} has handed the model to its boards."))
    if blueprint.frames:
        listener(
            Note("Each site keeps its own reference frames: the run's model has none of them.")
        )
    return model


def _from_each(
    gateways: Sequence[Remote], ask: Callable[[Remote], T], listener: Listener
) -> dict[Remote, T]:
    """The answers that come. A gateway that is gone by now is named, and stops nothing."""

    def attempt(gateway: Remote) -> list[T]:
        try:
            return [ask(gateway)]
        except TinyradsError as error:
            listener(Note(f"The boards of {gateway.name} may not have the new model. {error}"))
            return []

    answers = zip(gateways, in_parallel(attempt, gateways), strict=True)
    return {gateway: answer for gateway, some in answers for answer in some}
