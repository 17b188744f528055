"""A few drivers who are compared with one another: the unit of work, and so of memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tinyrads.detector import UNSEEN, Verdicts
from tinyrads.events import Listener
from tinyrads.model import Model
from tinyrads.model_file import Facts, Tensors, prefixed, under
from tinyrads.options import Options
from tinyrads.trips.comparing import Evidence, Memory
from tinyrads.trips.driver import Driver, norm
from tinyrads.trips.features import FEATURES
from tinyrads.trips.measuring import Measures, measure_all
from tinyrads.trips.reading import Trip
from tinyrads.trips.routes import Indices
from tinyrads_codegen.network import Floats

FEWEST_TRIPS = 10

Judge = Callable[[Model, Floats, bool], Verdicts]  # an autoencoder, features, and whether in int8


def on_host(model: Model, rows: Floats, int8: bool) -> Verdicts:
    return model.detector.judge(rows, int8)


class Finding(NamedTuple):
    score: float
    alarm: bool
    why: str
    route: str = ""  # the first training trip on the same route
    shared_with: str = ""  # the training trip with the most road in common
    shared_metres: int = 0

    @classmethod
    def unjudged(cls, why: str) -> Self:
        return cls(float(UNSEEN), True, why)


@dataclass(frozen=True)
class Cohort:
    drivers: tuple[Driver, ...]
    memory: Memory | None  # the published method has none,
    thresholds: tuple[float, ...]  # and uses those of the autoencoders

    @classmethod
    def learn(
        cls, folders: Mapping[str, Sequence[Trip]], options: Options, listener: Listener
    ) -> tuple[Self, dict[str, str]]:
        """Also returns what was set aside, and why."""
        usable, set_aside = _usable(folders)
        rows = [np.array([trip.features for trip in own]) for own in usable.values()]
        drivers = tuple(
            Driver.learn(name, own, options, listener)
            for name, own in zip(usable, rows, strict=True)
        )
        if options.method or not drivers:
            return cls(drivers, None, tuple(driver.threshold for driver in drivers)), set_aside
        trips = [trip for own in usable.values() for trip in own]
        owners = np.repeat(np.arange(len(rows)), [len(own) for own in rows])
        memory, evidence = Memory.learn(trips, owners)
        errors = _reconstruct(drivers, trips, owners, False, on_host)
        scores = evidence.scores(owners, errors.scores / _limits(drivers, False)[owners])
        thresholds = (
            d.autoencoder.detector.rule(scores[owners == n]) for n, d in enumerate(drivers)
        )
        return cls(drivers, memory, tuple(thresholds)), set_aside

    def judge(
        self, trips: Sequence[Trip], owners: Sequence[int], int8: bool, judge: Judge = on_host
    ) -> list[Finding]:
        results = list(measure_all(trips))
        read = [n for n, result in enumerate(results) if isinstance(result, Measures)]
        measured = [result for result in results if isinstance(result, Measures)]
        found = iter(self._findings(measured, np.array(owners)[read], int8, judge) if read else ())
        return [Finding.unjudged(r) if isinstance(r, str) else next(found) for r in results]

    def _findings(
        self, trips: list[Measures], owners: Indices, int8: bool, judge: Judge
    ) -> list[Finding]:
        errors = _reconstruct(self.drivers, trips, owners, int8, judge)
        if self.memory:
            evidence = self.memory.weigh(trips)
            scores = evidence.scores(owners, errors.scores / _limits(self.drivers, int8)[owners])
            alarms = scores > np.array(self.thresholds)[owners]
            roads = _roads(self.memory, evidence)
        else:
            scores, alarms, evidence, roads = norm(errors.scores), errors.alarms, None, {}
        findings = []
        for n, (trip, score, alarm) in enumerate(zip(trips, scores, alarms, strict=True)):
            why = ["never drives off"] if trip.parked else []
            if alarm and evidence:
                why += self._suspicions(evidence, n, owners[n])
            if alarm and errors.alarms[n]:
                why += [FEATURES[place] for place in errors.places[n]]
            findings.append(Finding(score, alarm, "; ".join(why), *roads.get(n, ())))
        return findings

    def _suspicions(self, evidence: Evidence, trip: int, owner: int) -> list[str]:
        likeliest = evidence.odds[trip].argmax()
        rival = f"more like driver {self.drivers[likeliest].name}"
        style = "an unusual style" if likeliest == owner else rival
        return [style] if evidence.shared[trip, owner] else [style, "no familiar road"]

    def dump(self) -> tuple[Facts, Tensors]:
        remembered, tensors = self.memory.dump() if self.memory else (None, {})
        drivers = []
        for n, driver in enumerate(self.drivers):
            facts, own = driver.dump()
            drivers.append(facts)
            tensors |= prefixed(str(n), own)
        return {"drivers": drivers, "memory": remembered, "thresholds": self.thresholds}, tensors

    @classmethod
    def restore(cls, facts: Facts, tensors: Tensors) -> Self:
        drivers = (
            Driver.restore(f, under(str(n), tensors)) for n, f in enumerate(facts["drivers"])
        )
        memory = Memory.restore(facts["memory"], tensors) if facts["memory"] else None
        return cls(tuple(drivers), memory, tuple(facts["thresholds"]))


def _usable(
    folders: Mapping[str, Sequence[Trip]],
) -> tuple[dict[str, list[Measures]], dict[str, str]]:
    usable, set_aside = {}, dict[str, str]()
    for name, trips in folders.items():
        results = list(measure_all(trips))
        set_aside |= {t.name: r for t, r in zip(trips, results, strict=True) if isinstance(r, str)}
        if len(own := [r for r in results if isinstance(r, Measures)]) >= FEWEST_TRIPS:
            usable[name] = own
        else:
            set_aside[f"{name}/"] = (
                f"Driver {name} has too few usable trips: {len(own)}. Give {FEWEST_TRIPS} or more."
            )
    return usable, set_aside


def _reconstruct(
    drivers: Sequence[Driver], trips: Sequence[Measures], owners: Indices, int8: bool, judge: Judge
) -> Verdicts:
    """The verdict on each trip of its owner's autoencoder."""
    rows, back = (
        np.array([trip.features for trip in trips]),
        owners.argsort(kind="stable").argsort(),
    )
    parts = [judge(drivers[n].autoencoder, rows[owners == n], int8) for n in np.unique(owners)]
    return Verdicts(*(np.concatenate(column)[back] for column in zip(*parts, strict=True)))


def _limits(drivers: Sequence[Driver], int8: bool) -> Floats:
    thresholds = [driver.autoencoder.detector.threshold(int8) for driver in drivers]
    return np.maximum(np.array(thresholds, np.float32), 1e-6)


def _roads(memory: Memory, evidence: Evidence) -> dict[int, tuple[str, str, int]]:
    """The last fields of `Finding`, for each trip that shares any road."""
    pairs = evidence.pairs
    order = pairs.metres.argsort(kind="stable")  # so that the longest is written last
    closest = dict(zip(pairs.trip[order].tolist(), order.tolist(), strict=True))
    whole = order[pairs.same_route[order]]
    firsts = np.where(memory.routes < 0, np.arange(len(memory.ids)), memory.routes)
    route = {pairs.trip[n]: memory.ids[firsts[pairs.other[n]]] for n in whole}
    return {
        trip: (route.get(trip, ""), memory.ids[pairs.other.item(n)], round(pairs.metres.item(n)))
        for trip, n in closest.items()
    }
