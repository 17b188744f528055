"""Takes out what a machine's load does to many of its sensors at once.

Load changes from one row to the next, and wear hardly does. So the steps between rows show the
directions in which load moves the readings, and whitening by their covariance shrinks those.
"""

import numpy as np

from tinyrads.sequences.log import Rows
from tinyrads.tables.sheet import Doubles
from tinyrads_codegen.network import Floats

_MOST_FEATURES = 128  # the matrix is in float32, and a board multiplies by it for every reading
_SHARED = 1.5  # so many sensors' worth of steps lie in one direction, if there is a load to see
_LEAST_VARIANCE = 1e-6  # two sensors may tell exactly the same
_RUN = 4096


def whitening(values: Floats, depths: Rows) -> Doubles | None:
    """Features x features, or nothing if the sensors step each by itself."""
    later = np.flatnonzero(depths > 0)
    if values.shape[1] > _MOST_FEATURES or len(later) <= values.shape[1]:
        return None
    covariance = np.atleast_2d(np.cov(values[later] - values[later - 1], rowvar=False))
    steady = covariance.diagonal() == 0  # such as the age, which stays as it is
    covariance += np.diag(steady)
    deviations = np.sqrt(covariance.diagonal())
    variances, directions = np.linalg.eigh(covariance / np.outer(deviations, deviations))
    if variances[-1] < _SHARED:
        return None
    matrix: Doubles = directions / np.sqrt(variances.clip(_LEAST_VARIANCE)) @ directions.T
    matrix /= deviations[:, None]
    return matrix


def unmixed(x: Floats, unmixing: Floats) -> Floats:
    """The last row of `unmixing` is a bias. Terms are added in order, as C does."""
    y = np.tile(unmixing[-1], (len(x), 1))
    for run in (slice(first, first + _RUN) for first in range(0, len(x), _RUN)):
        for feature, weights in zip(x[run].T, unmixing[:-1], strict=True):
            y[run] += feature[:, None] * weights
    return y
