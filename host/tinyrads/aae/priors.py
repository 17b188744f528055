"""The distributions that codes are pushed toward."""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

_MOST_COMPONENTS = 64


class Prior(Protocol):
    """Any distribution that can be sampled and evaluated. Codes are samples x dimensions."""

    @property
    def dimensions(self) -> int: ...

    def sample(self, count: int, rng: np.random.Generator) -> Floats: ...

    def log_density(self, codes: Floats) -> Floats: ...


@dataclass(frozen=True)
class Mixture:
    """Of Gaussians with independent dimensions. Only this prior goes into a file, or into C."""

    shares: Floats  # of each component: they sum to 1
    means: Floats  # components x dimensions
    deviations: Floats  # likewise

    @classmethod
    def named(cls, name: str, dimensions: int) -> Self:
        """`gaussian`, or `mixture:K`: K unit Gaussians on a ring, 6 deviations apart."""
        counts = {"gaussian": 1} | {f"mixture:{n}": n for n in range(2, _MOST_COMPONENTS + 1)}
        if name not in counts:
            raise TinyradsError(
                f"There is no prior {name!r}. Give gaussian, or mixture:2 to "
                f"mixture:{_MOST_COMPONENTS}."
            )
        count = counts[name]
        means = np.zeros((count, dimensions), np.float32)
        if count > 1 and dimensions == 1:
            means[:, 0] = 6 * np.arange(count) - 3 * (count - 1)
        elif count > 1:
            angles = 2 * np.pi * np.arange(count) / count
            means[:, :2] = 3 / math.sin(np.pi / count) * np.c_[np.cos(angles), np.sin(angles)]
        return cls(np.full(count, 1 / count, np.float32), means, np.ones_like(means))

    @property
    def dimensions(self) -> int:
        return int(self.means.shape[1])

    @property
    def log_peaks(self) -> Floats:
        """The logarithm of what each component adds to the density at its mean."""
        volumes = np.log(self.deviations * math.sqrt(2 * math.pi)).sum(1)
        return np.asarray(np.log(self.shares) - volumes, np.float32)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        components = self.shares[:-1].cumsum().searchsorted(rng.random(count))
        spread = rng.standard_normal((count, self.dimensions), np.float32)
        return self.means[components] + self.deviations[components] * spread

    def log_density(self, codes: Floats) -> Floats:
        distances = np.square((codes[:, None] - self.means) / self.deviations).sum(2)
        return np.asarray(np.logaddexp.reduce(self.log_peaks - distances / 2, axis=1), np.float32)
