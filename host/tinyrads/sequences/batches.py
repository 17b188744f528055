"""Draws the batches of an epoch: all that leads to an event, and twice as much that does not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tinyrads.sequences.forecasting import lanes, runs
from tinyrads.sequences.log import Mask, Rows, windows
from tinyrads.sequences.targets import Targets
from tinyrads_codegen.network import Floats

NEGATIVES = 2  # drawn for each positive

_WINDOWS = 128  # in a batch
_STEPS = 256  # through which a gradient flows back
_STRETCH = 4 * _STEPS  # through which a state is carried
_ROWS = 4096  # in a batch of stretches, about
_LATE = 0.75  # the share of stretches that start late, as a history does after a gap
_NOISE = 0.3  # on the inputs: without it a unit is known by its jitter, and learned by heart
_OFFSET = 0.1  # of each input, for a whole stretch: no two sensors agree


class Batch(NamedTuple):
    x: Floats  # steps x features x samples
    targets: Floats  # as the network's outputs: steps x samples
    counted: Mask
    room: int  # the most rows that such a batch counts
    goes_on: bool = False  # from the state in which the batch before ended


@dataclass(frozen=True)
class Windows:
    """As published: whole windows, each with the label of its last row."""

    x: Floats
    depths: Rows
    targets: Targets
    length: int

    def _ends(self) -> tuple[Rows, Rows]:
        whole, positive = (
            self.targets.known & (self.depths >= self.length - 1),
            self.targets.positive,
        )
        return np.flatnonzero(whole & positive), np.flatnonzero(whole & ~positive)

    @property
    def drawn(self) -> float:
        """The share of the negatives that an epoch holds."""
        positives, negatives = map(len, self._ends())
        return min(1, NEGATIVES * positives / negatives)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        drawn = _draw(*self._ends(), rng)
        for ends in np.resize(drawn, (math.ceil(len(drawn) / _WINDOWS), _WINDOWS)):
            x = windows(self.x, self.depths, ends, self.length).transpose(1, 2, 0)
            labels = self.targets.positive[None, ends]
            yield Batch(x, labels.astype(np.float32), np.ones_like(labels), _WINDOWS)


@dataclass(frozen=True)
class Stretches:
    """Runs, or long parts of them, in which every row is taught how near the event is."""

    x: Floats
    depths: Rows
    targets: Targets

    def _cut(self, phase: int) -> tuple[Rows, Rows, Mask, Mask]:
        """First rows and lengths; which stretches have a positive row, and which negatives only."""
        depths, (_, lengths) = self.depths.copy(), runs(self.depths)
        long = np.flatnonzero(depths >= 0)[np.repeat(lengths > _STRETCH, lengths)]
        depths[long] = np.minimum(depths[long], (depths[long] + phase) % _STRETCH)
        firsts, lengths = runs(depths)
        known, positive = (
            np.logical_or.reduceat(mask & (depths >= 0), firsts) for mask in self.targets[:2]
        )
        return firsts, lengths, positive, known & ~positive

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        firsts, lengths, positive, negative = self._cut(int(rng.integers(_STRETCH)))
        late = rng.integers(lengths) * (rng.random(len(lengths)) < _LATE)
        firsts, lengths = firsts + late, lengths - late
        drawn = _draw(np.flatnonzero(positive), np.flatnonzero(negative), rng)
        across = min(_ROWS // min(lengths[drawn].max(), _STEPS), _WINDOWS)
        for group in np.array_split(drawn, math.ceil(len(drawn) / across)):
            offsets = _OFFSET * rng.standard_normal((self.x.shape[1], len(group)), np.float32)
            for start in range(0, lengths[group].max(), _STEPS):
                rows = lanes(firsts[group], lengths[group], start, _STEPS)
                x = np.nan_to_num(self.x[rows].swapaxes(1, 2))
                x += _NOISE * rng.standard_normal(x.shape, np.float32) + offsets
                counted = self.targets.known[rows] & (rows >= 0)
                yield Batch(x, self.targets.nearness[rows], counted, _ROWS, goes_on=start > 0)


def _draw(positives: Rows, negatives: Rows, rng: np.random.Generator) -> Rows:
    chosen = rng.permutation(negatives)[: NEGATIVES * len(positives)]
    return rng.permutation(np.concatenate([positives, chosen]))
