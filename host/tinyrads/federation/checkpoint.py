"""Where a run stands, kept beside its output so that the same command carries on from there."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tinyrads.model_file import read_model_file, write_model_file
from tinyrads_codegen.network import Floats

_EVERY = 1.0  # seconds between checkpoints, at least


@dataclass
class Standing:
    """All of a run that outlasts a fresh round."""

    done: int  # epochs
    weights: Floats  # the host's own, unrounded
    shared: Floats  # as packed changes have made them, on the host and on every board
    moments: Floats  # of the host's optimizer
    losses: Floats  # epochs x participants; NaN where one had no part


class Checkpoint:
    def __init__(self, output: Path, choices: object, arrays: Iterable[Floats]) -> None:
        """The `repr` of `choices`, and the arrays, hold all that decides the result."""
        digest = hashlib.sha256(repr(choices).encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
        self.path, self.run = output.with_name(f"{output.name}.checkpoint"), digest.hexdigest()
        self.saved = time.monotonic()

    def load(self) -> Standing | None:
        if not self.path.exists():
            return None
        facts, tensors = read_model_file(self.path, "Delete it, to train from the start.")
        return Standing(facts["done"], **tensors) if facts.get("run") == self.run else None

    def save(self, standing: Standing) -> None:
        if time.monotonic() - self.saved >= _EVERY:
            arrays = {n: a for n, a in vars(standing).items() if isinstance(a, np.ndarray)}
            write_model_file(self.path, {"run": self.run, "done": standing.done}, arrays)
            self.saved = time.monotonic()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
