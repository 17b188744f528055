"""The default method: sets a trip beside those of its driver, and of the others in the cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from tinyrads.model_file import Facts, Tensors, prefixed, under
from tinyrads.tables.sheet import Doubles
from tinyrads.trips import routes
from tinyrads.trips.measuring import Measures
from tinyrads.trips.routes import Indices, Pairs, Paths
from tinyrads.trips.styles import Coder, Styles, originals
from tinyrads_codegen.network import Floats

# Evidence for a driver is a weighted sum, read as a log of odds.
_STYLE = 6.0
_CORNERS = 0.5  # times the log of the corners that the driver has also taken
_ROADS = 1.0  # times the log of the kilometres shared with the driver's trips
_ERROR = 0.5  # times the log of the autoencoder's error over its threshold


class Evidence(NamedTuple):
    odds: Doubles  # trips x drivers
    shared: Doubles  # trips x drivers, km
    stranger: Doubles  # the odds of someone outside the cohort
    pairs: Pairs
    selves: Indices  # the place of each trip among those learned, or -1

    def scores(self, owners: Indices, errors: Floats) -> Floats:
        """-log of the owner's share of the odds. `errors` are relative to their threshold."""
        own = np.arange(len(owners)), owners
        rivals = self.odds.copy()
        support = rivals[own] - _ERROR * np.log(np.maximum(errors, 1e-3))
        rivals[own] = self.stranger
        return np.asarray(np.logaddexp(0, logsumexp(rivals, axis=1) - support), np.float32)


@dataclass(frozen=True)
class Memory:
    """What a cohort keeps of the trips that it learned from."""

    ids: Sequence[str]
    coder: Coder
    styles: Styles
    paths: Paths
    routes: NDArray[np.int32]  # of each trip: the first on the same route, or -1

    @classmethod
    def learn(cls, trips: Sequence[Measures], owners: Indices) -> tuple[Self, Evidence]:
        """Also returns the evidence on each of these trips, had it been left out."""
        habits = np.array([trip.habits for trip in trips])
        coder = Coder.of(habits)
        codes = coder(habits)
        kept = originals(codes)
        styles = Styles.learn(codes[kept], owners[kept].astype(np.int16), owners.max() + 1)
        paths = Paths.of([trips[n].legs for n in kept])
        draft = cls([trips[n].name for n in kept], coder, styles, paths, np.zeros(0, np.int32))
        evidence = draft.weigh(trips)
        repeated = routes.repeated_routes(evidence.pairs, evidence.selves, len(kept))
        return replace(draft, routes=repeated), evidence

    def weigh(self, trips: Sequence[Measures]) -> Evidence:
        fits, selves = self.styles(self.coder(np.array([trip.habits for trip in trips])))
        paths = Paths.of([trip.legs for trip in trips])
        bends = paths.bends()
        matches = routes.match(bends, self.paths.bends(), selves)
        pairs = routes.pairs(routes.segments(matches), paths, self.paths)
        corners, shared = np.zeros((2, *fits.shape))
        np.add.at(corners, (matches.trip, self.styles.owners[matches.other]), 1)
        np.add.at(shared, (pairs.trip, self.styles.owners[pairs.other]), pairs.metres / 1000)
        odds = _STYLE * fits + _CORNERS * np.log1p(corners) + _ROADS * np.log1p(shared)
        # The more corners a trip has, the more it means if none of them is familiar.
        stranger = np.log1p(np.bincount(bends.trip, minlength=len(trips)))
        return Evidence(odds, shared, stranger, pairs, selves)

    def dump(self) -> tuple[Facts, Tensors]:
        tensors: Tensors = {"routes": self.routes}
        for name in ("coder", "styles", "paths"):
            part = getattr(self, name)
            tensors |= prefixed(name, {f.name: getattr(part, f.name) for f in fields(part)})
        return {"ids": self.ids}, tensors

    @classmethod
    def restore(cls, facts: Facts, tensors: Tensors) -> Self:
        return cls(
            facts["ids"],
            Coder(**under("coder", tensors)),
            Styles(**under("styles", tensors)),
            Paths(**under("paths", tensors)),
            tensors["routes"],
        )
