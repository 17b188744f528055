"""A model: a detector, the kind of data that it reads, and how it was trained."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, cast

import numpy as np

from tinyrads.detector import Detector, Scaler, ThresholdRule
from tinyrads.files import PathLike
from tinyrads.kinds import kind_named
from tinyrads.kinds.base import Columns, Kind
from tinyrads.model_file import Facts, Tensors, prefixed, read_model_file, under, write_model_file
from tinyrads.streams import AlarmRule
from tinyrads_codegen.contents import Contents, settings_type
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Blueprint, Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tinyrads.sequences.model import Forecaster

Scores = Columns  # id, score, alarm, then where or why


def _no_losses() -> Floats:
    return np.zeros((0, 0), np.float32)


@dataclass(frozen=True)
class History:
    samples: tuple[int, ...] = ()  # that each participant trained on
    losses: Floats = field(default_factory=_no_losses)  # epochs x participants; NaN: absent
    set_aside: dict[str, str] = field(default_factory=dict)  # id: why it was not trained on
    scores: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # of some trained on


@dataclass(frozen=True)
class Model:
    kind: Kind[Any]
    detector: Detector
    alarm: AlarmRule
    history: History = field(default_factory=History)

    def save(self, path: PathLike) -> None:
        save(self, path)

    def dump(self) -> tuple[Facts, Tensors]:
        detector = self.detector
        kind_facts, kind_tensors = self.kind.dump()
        facts = {
            "kind": self.kind.name,
            "data": kind_facts,
            "blueprint": asdict(detector.blueprint),
            "rule": asdict(detector.rule),
            "thresholds": {"float": detector.float_threshold, "int8": detector.int8_threshold},
            "alarm": asdict(self.alarm),
            "samples": self.history.samples,
            "set_aside": self.history.set_aside,
        }
        tensors = {
            **detector.blueprint.network.tensors(detector.weights),
            **prefixed("scaler", asdict(detector.scaler)),
            **prefixed("data", kind_tensors),
            "ranges": detector.ranges,
            "losses": self.history.losses,
            "scores": self.history.scores,
        }
        return facts, tensors

    @classmethod
    def restore(cls, facts: Facts, tensors: Tensors) -> Self:
        blueprint = Blueprint.from_facts(facts["blueprint"])
        detector = Detector(
            blueprint,
            blueprint.network.flat(tensors),
            Scaler(**under("scaler", tensors)),
            ThresholdRule(**facts["rule"]),
            tensors["ranges"],
            facts["thresholds"]["float"],
            facts["thresholds"]["int8"],
        )
        return cls(
            kind_named(facts["kind"]).load(facts["data"], under("data", tensors)),
            detector,
            AlarmRule(**facts["alarm"]),
            History(
                tuple(facts["samples"]), tensors["losses"], facts["set_aside"], tensors["scores"]
            ),
        )

    def contents(self, trainable: bool | None = None) -> Contents:
        """The model as a board holds it: by default trainable, if a Nano has room for that."""
        from tinyrads_codegen.memory import fits

        detector = self.detector
        settings = np.zeros((), settings_type(detector.blueprint.network))
        for name, value in {
            "offset": detector.scaler.offset,
            "gain": detector.scaler.gain,
            "ranges": detector.ranges.ravel(),
            "float_threshold": detector.float_threshold,
            "int8_threshold": detector.int8_threshold,
            "false_alarm_rate": detector.rule.false_alarm_rate,
            "margin": detector.rule.margin,
            "least_threshold": detector.rule.floor,
            "alarm_needs": self.alarm.needs,
            "alarm_window": self.alarm.window,
            "alarm_release": self.alarm.release,
            "adapt": self.alarm.adapt,
        }.items():
            settings[name] = value
        view = getattr(self.kind, "view", None)
        whole = Contents(
            detector.blueprint,
            detector.weights,
            settings,
            view.to_bytes() if view else b"",
            self.kind.features,
        )
        return replace(whole, trainable=fits(whole) if trainable is None else trainable)


class Compound(Protocol):
    """A model that is more than one detector: of a fleet's drivers, or of coming failures."""

    def dump(self) -> tuple[Facts, Tensors]: ...

    def score_runs(self, path: Path, int8: bool, board: str | None) -> Iterator[Scores]: ...

    def describe(self) -> dict[str, Any]: ...

    def figures(self, path: Path | None) -> dict[str, "Figure"]: ...


AnyModel = Model | Compound

# By the "family" in a model file: the module, which also has `train`, and the class.
FAMILIES = {
    "detector": ("tinyrads.model", "Model"),
    "adversarial": ("tinyrads.aae.model", "Adversarial"),
    "fleet": ("tinyrads.trips.model", "Fleet"),
    "forecaster": ("tinyrads.sequences.model", "Forecaster"),
}


def save(model: AnyModel, path: PathLike) -> None:
    facts, tensors = model.dump()
    family = next(family for family, (_, name) in FAMILIES.items() if name == type(model).__name__)
    write_model_file(Path(path), facts | {"family": family}, tensors)


def load(model: AnyModel | PathLike) -> AnyModel:
    """Read a model file. A model that is already in memory passes through."""
    if not isinstance(model, str | os.PathLike):
        return model
    facts, tensors = read_model_file(Path(model))
    if facts.get("family") not in FAMILIES:
        raise TinyradsError(
            f"{model} is no finished model. If it is a checkpoint, run its `train` command again."
        )
    module, name = FAMILIES[facts["family"]]
    loaded: AnyModel = getattr(import_module(module), name).restore(facts, tensors)
    return loaded


def load_detector(model: AnyModel | PathLike, driver: str | None = None) -> Model:
    """Read one detector: all of a model, or the part that is one driver's."""
    found = load(model)
    if part := getattr(found, "part", None):
        found = part(driver)
    elif driver:
        raise TinyradsError("Only a model of trips has drivers. Leave out --driver.")
    if not isinstance(found, Model):
        raise TinyradsError(
            "This needs a plain autoencoder. Train one without --method or --event."
        )
    return found


def load_for_board(model: AnyModel | PathLike) -> "Model | Forecaster":
    """Read what a board can hold: one detector, or a forecaster."""
    found = load(model)
    return cast("Model | Forecaster", found) if hasattr(found, "contents") else load_detector(found)
