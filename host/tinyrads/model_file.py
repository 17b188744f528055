"""The container of every model: safetensors, with one JSON key that carries a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from tinyrads.files import write_atomically
from tinyrads_codegen.errors import TinyradsError

FORMAT = 1

Facts = dict[str, Any]
Tensors = dict[str, NDArray[Any]]


def write_model_file(path: Path, facts: Facts, tensors: Tensors) -> None:
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    facts = {**facts, "format": FORMAT}
    text = json.dumps({**facts, "checksum": _checksum(facts, tensors)}, sort_keys=True)
    write_atomically(path, safetensors.numpy.save(tensors, {"tinyrads": text}))


def read_model_file(
    path: Path, remedy: str = "Restore it from a copy, or train again."
) -> tuple[Facts, Tensors]:
    if not path.is_file():
        raise TinyradsError(f"{path} is not a file. Name a model that `tinyrads train` wrote.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            facts = json.loads((file.metadata() or {})["tinyrads"])
            version, checksum = int(facts["format"]), facts.pop("checksum")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise TinyradsError(f"Cannot read {path}: {error}. Check its permissions.") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise TinyradsError(
            f"{path} is truncated or damaged, or is no tinyrads model ({error}). {remedy}"
        ) from error
    if version > FORMAT:
        raise TinyradsError(
            f"{path} has the newer format {version}, and this tinyrads reads {FORMAT}. "
            "Upgrade tinyrads."
        )
    if checksum != _checksum(facts, tensors):
        raise TinyradsError(f"{path} is damaged: its checksum does not match. {remedy}")
    return facts, tensors


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def _checksum(facts: Facts, tensors: Tensors) -> str:
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.str, tensor.shape]).encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
