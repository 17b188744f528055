"""Whose style a trip is in: kernel ridge regression from habits to drivers.

One inverse serves all drivers, and also gives what each trip would have scored had it been left
out. So the trips that taught the model are judged as fairly as new ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from tinyrads.trips.motion import percentiles
from tinyrads.trips.routes import Indices
from tinyrads_codegen.network import Floats

Codes = NDArray[np.int8]  # trips x habits

_UNIT = 32  # of a code, for one deviation
_WIDTH = 1.3  # of the kernel, as a squared distance per habit: 2/3 of that between unrelated trips
_RIDGE = 0.2
_COPY = 0.95  # trips so alike are one recording, perhaps turned or saved another way


@dataclass(frozen=True)
class Coder:
    """Scales habits, draws in their tails, and takes a missing one to be usual."""

    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, habits: Floats) -> Self:
        ranked = [percentiles(h[np.isfinite(h)], (0, 10, 50, 90, 100), 0) for h in habits.T]
        least, low, centre, high, most = np.array(ranked, np.float32).T
        # The 10th and 90th percentiles of a bell curve are 2.56 deviations apart.
        return cls(centre, np.maximum(high - low, (most - least) / 20 + 1e-6) / 2.56)

    def __call__(self, habits: Floats) -> Codes:
        scaled = np.arcsinh(np.nan_to_num((habits - self.centre) / self.spread))
        return np.asarray(np.rint(_UNIT * scaled).clip(-127, 127), np.int8)


@dataclass(frozen=True)
class Styles:
    codes: Codes
    owners: NDArray[np.int16]  # the driver of each trip
    weights: Floats  # trips x drivers
    pivots: Floats  # the diagonal of the inverse

    @classmethod
    def learn(cls, codes: Codes, owners: NDArray[np.int16], drivers: int) -> Self:
        kernel = _likeness(codes, codes)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        factor = lapack.spotrf(kernel.T, lower=True, overwrite_a=True)[0]
        root = lapack.strtri(factor, lower=True, overwrite_c=True)[0]  # inverse = root' root
        weights = root.T @ (root @ np.eye(drivers, dtype=np.float32)[owners])
        return cls(codes, owners, weights, np.einsum("ij,ij->j", root, root))

    def __call__(self, codes: Codes) -> tuple[Floats, Indices]:
        """Trips x drivers, near 1 for a driver's own style and near 0 for any other. Also the
        place of each trip among those learned, or -1."""
        kernel = _likeness(codes, self.codes)
        fits, selves = kernel @ self.weights, np.where(kernel.max(1) > _COPY, kernel.argmax(1), -1)
        known = selves[selves >= 0]
        taught = np.eye(fits.shape[1], dtype=np.float32)[self.owners[known]]
        fits[selves >= 0] = taught - self.weights[known] / self.pivots[known, None]
        return fits, selves


def originals(codes: Codes) -> Indices:
    """The trips that copy no earlier one. A copy would vouch for its original."""
    return np.flatnonzero((_likeness(codes, codes) > _COPY).argmax(1) == np.arange(len(codes)))


def _likeness(ours: Codes, theirs: Codes) -> Floats:
    """exp(-distance^2 / width). Sums of such small whole numbers are exact in float32."""
    a, b = ours.astype(np.float32), theirs.astype(np.float32)
    kernel: Floats = a @ (2 * b.T)
    kernel -= np.square(a).sum(1, keepdims=True)
    kernel -= np.square(b).sum(1)
    kernel *= np.float32(1 / (_WIDTH * _UNIT**2 * a.shape[1]))
    return np.exp(kernel, out=kernel)
