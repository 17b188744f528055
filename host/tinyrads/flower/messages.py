"""All that passes between a run and a gateway: JSON and arrays, in safetensors.

Every request carries the model, so that a gateway which has restarted can answer any of them.
Whatever a gateway replies is checked before it is used.
"""

import json
from collections.abc import Callable, Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from tinyrads.federation.participants import Task, Update
from tinyrads.federation.summaries import Calibration, Moments
from tinyrads.model import Model
from tinyrads.model_file import prefixed, under
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Network
from tinyrads_codegen.protocol import BINS

VERSION = 1

T = TypeVar("T")
Fields = dict[str, Any]

_MOST_SAMPLES = 100_000_000  # at one gateway


class Verb(StrEnum):
    ENLIST = auto()  # open the boards and give them samples; the reply is a Census
    ROUND = auto()  # an Update
    CALIBRATE = auto()  # Calibrations
    INSTALL = auto()  # no fields


class Request(NamedTuple):
    verb: Verb
    model: Model  # in a round, with the task's weights
    seed: int  # of the run
    task: Task | None = None
    first: int = 0  # the number of the gateway's first board, among all in the run


class Census(NamedTuple):
    name: str
    counts: tuple[int, ...]  # of samples to train on, by board
    moments: Sequence[Moments]


def encode(**fields: Any) -> bytes:
    arrays = {n: np.ascontiguousarray(v) for n, v in fields.items() if isinstance(v, np.ndarray)}
    facts = {name: value for name, value in fields.items() if name not in arrays}
    text = json.dumps(facts | {"version": VERSION}).encode()
    return safetensors.numpy.save(arrays | {"facts": np.frombuffer(text, np.uint8)})


def decode(data: bytes, sender: str, read: Callable[[Fields], T]) -> T:
    try:
        arrays = safetensors.numpy.load(data)
        facts = json.loads(arrays.pop("facts").tobytes())
        _expect(facts["version"] == VERSION, f"version {facts['version']}, not {VERSION}")
        return read(facts | arrays)
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        raise TinyradsError(
            f"The message from {sender} makes no sense ({error}). Install the same version of "
            "tinyrads on every host."
        ) from error


def encode_request(request: Request) -> bytes:
    facts, tensors = request.model.dump()
    fields = request._asdict() | {"model": facts} | prefixed("model", tensors)
    if task := request.task:
        fields["task"] = task._asdict() | {"weights": None, "step": None}
        fields["step"] = np.frombuffer(task.step or b"", np.uint8)
    return encode(**fields)


def read_request(fields: Fields) -> Request:
    model, task = Model.restore(fields["model"], under("model", fields)), None
    if fields["task"]:
        step = fields["step"].tobytes() or None
        task = Task(**fields["task"])._replace(weights=model.detector.weights, step=step)
    return Request(Verb(fields["verb"]), model, fields["seed"], task, fields["first"])


def encode_census(census: Census) -> bytes:
    return encode(name=census.name, counts=np.array(census.counts), **_columns(census.moments))


def read_census(network: Network, fields: Fields) -> Census:
    counts, samples = _counts(fields, "counts"), _counts(fields, "samples")
    _expect(counts.min() > 0 and samples.min() > 0, "no samples")
    mean, variance = (_finite(fields, name, network.inputs) for name in ("mean", "variance"))
    _expect(variance.min() >= 0, "a variance below 0")
    moments = [Moments(*row) for row in zip(samples.tolist(), mean, variance, strict=True)]
    return Census(str(fields["name"]), tuple(counts.tolist()), moments)


def encode_update(update: Update) -> bytes:
    return encode(**update._asdict())


def read_update(network: Network, fields: Fields) -> Update:
    """Its values are for `objections` to judge, as a board's are."""
    change = np.asarray(fields["change"], np.float64)
    _expect(change.shape == (network.size,), f"weights that are not those of {network}")
    return Update(change, float(fields["loss"]))


def encode_calibrations(calibrations: Sequence[Calibration]) -> bytes:
    return encode(**_columns(calibrations))


def read_calibrations(network: Network, fields: Fields) -> list[Calibration]:
    ranges = _finite(fields, "ranges", len(network.widths), 2).astype(np.float32)
    histograms = [_counts(fields, name, BINS) for name in ("float_counts", "int8_counts")]
    return [Calibration(*row) for row in zip(ranges, *histograms, strict=True)]


def _columns(rows: Sequence[Moments] | Sequence[Calibration]) -> Fields:
    return {name: np.array([getattr(row, name) for row in rows]) for name in rows[0]._fields}


def _finite(fields: Fields, name: str, *row: int) -> NDArray[np.float64]:
    """Any number of rows of that shape."""
    rows = np.asarray(fields[name], np.float64)
    _expect(rows.shape == (len(rows), *row) and np.isfinite(rows).all(), f"unusable {name}")
    return rows


def _counts(fields: Fields, name: str, *row: int) -> NDArray[np.int64]:
    counts = np.floor(_finite(fields, name, *row))
    _expect(counts.min() >= 0 and 0 < counts.sum() <= _MOST_SAMPLES, f"unusable {name}")
    return counts.astype(np.int64)


def _expect(sensible: object, otherwise: str) -> None:
    if not sensible:
        raise ValueError(otherwise)
