"""A fleet's model, and its training: cohorts of drivers, each learned and scored by itself."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from tinyrads.detector import Verdicts
from tinyrads.events import Listener, Note, Step, unheard
from tinyrads.model import Model
from tinyrads.model_file import Facts, Tensors, prefixed
from tinyrads.options import Options
from tinyrads.tables.sheet import listed
from tinyrads.trips.cohort import Cohort, Finding
from tinyrads.trips.driver import OVERFIT, Driver
from tinyrads.trips.measuring import measure
from tinyrads.trips.published import METHODS
from tinyrads.trips.reading import Trip, find_trips
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tinyrads.scoring import Scores

COHORT = 10  # drivers at most: time grows with the cube of their trips, memory with the square
MOST_LEARNED = 400  # trips of one driver
_RUN = COHORT * MOST_LEARNED  # trips scored at a time
_MOST_WORKERS = 8
_MOST_NOTES = 20
_OPTIONS = {"kind", "method", "seed", "epochs", "layers", "rate", "false_alarm_rate"}
_OPTIONS |= {"contamination", "alarm", "confirm"}
_DEFAULT_ONLY = {"preset", "boards", "averaging", "exact"}

T = TypeVar("T")


@dataclass(frozen=True)
class Fleet:
    method: str | None
    cohorts: tuple[Cohort, ...]
    set_aside: dict[str, str]  # id: why it was not trained on

    @property
    def drivers(self) -> dict[str, Driver]:
        return {driver.name: driver for cohort in self.cohorts for driver in cohort.drivers}

    def part(self, name: str | None) -> Model:
        """One driver's autoencoder, as a table model."""
        drivers = self.drivers
        if name is None and len(drivers) == 1:
            (name,) = drivers
        if name is None or name not in drivers:
            raise TinyradsError(f"Choose a driver with --driver: {listed(list(drivers))}.")
        return drivers[name].autoencoder

    def score_runs(
        self, path: Path, int8: bool = False, board: str | None = None
    ) -> Iterator["Scores"]:
        runs = self._runs(path)
        if not path.is_dir():
            measure(runs[0][1][0])  # a file given by name is refused, not merely reported
        found = self._on_board(runs, int8, board) if board else _map(_judge, runs, int8)
        for (_, trips, _), findings in zip(runs, found, strict=True):
            score, alarm, why, route, shared_with, metres = zip(*findings, strict=True)
            columns: Scores = {
                "id": [trip.id for trip in trips],
                "score": np.array(score, np.float32),
                "alarm": np.array(alarm),
                "why": why,
            }
            if not self.method:
                columns.update(route=route, shared_with=shared_with, shared_metres=np.array(metres))
            yield columns

    def _runs(self, path: Path) -> list[tuple[Cohort | None, list[Trip], list[int]]]:
        """Neighbouring trips of one cohort, or of none, and each one's driver in it."""
        homes = {
            driver.name: (c, n)
            for c, cohort in enumerate(self.cohorts)
            for n, driver in enumerate(cohort.drivers)
        }
        elsewhere = (0, 0) if len(homes) == 1 else (-1, 0)

        def home(trip: Trip) -> tuple[int, int]:
            return next((homes[name] for name in trip.folders if name in homes), elsewhere)

        runs = []
        for c, group in groupby(find_trips(path), lambda trip: home(trip)[0]):
            trips = list(group)
            for run in (trips[first : first + _RUN] for first in range(0, len(trips), _RUN)):
                runs.append((self.cohorts[c] if c >= 0 else None, run, [home(t)[1] for t in run]))
        if not any(cohort for cohort, *_ in runs):
            raise TinyradsError(
                f"Cannot tell whose trips are in {path}. Put each in a folder with the name of "
                f"its driver: {listed(list(homes))}."
            )
        return runs

    def _on_board(self, runs: Sequence[Any], int8: bool, port: str) -> Iterator[list[Finding]]:
        """The board takes each driver's autoencoder in turn."""
        from tinyrads.boards.session import open_board

        trainable = None if int8 else True
        blank = self.cohorts[0].drivers[0].autoencoder.contents(trainable).blank()
        with open_board(port, blank) as board:

            def judge(model: Model, rows: Floats, int8: bool) -> Verdicts:
                board.load(model.contents(trainable))
                return model.detector.from_board(board.score(rows, int8))

            yield from (_judge(*run, int8, judge) for run in runs)

    def describe(self) -> dict[str, Any]:
        from tinyrads.trips.describing import describe

        return describe(self)

    def figures(self, path: Path | None = None) -> dict[str, "Figure"]:
        """Errors and routes from training, and the scores of the trips under `path`."""
        from tinyrads.trips.plots import figures

        return figures(self, path)

    def dump(self) -> tuple[Facts, Tensors]:
        cohorts, tensors = [], {}
        for n, cohort in enumerate(self.cohorts):
            facts, own = cohort.dump()
            cohorts.append(facts)
            tensors.update(prefixed(str(n), own))
        whole = {"method": self.method, "cohorts": cohorts, "set_aside": self.set_aside}
        return {"kind": "trips", **whole}, tensors

    @classmethod
    def restore(cls, facts: Facts, tensors: Tensors) -> Self:
        groups = defaultdict[str, Tensors](dict)
        for name, tensor in tensors.items():
            cohort, _, rest = name.partition(".")
            groups[cohort][rest] = tensor
        cohorts = (Cohort.restore(f, groups[str(n)]) for n, f in enumerate(facts["cohorts"]))
        return cls(facts["method"], tuple(cohorts), facts["set_aside"])


def train(paths: Sequence[Path], options: Options, listener: Listener = unheard) -> Fleet:
    """Learn each driver. Folders of one name under several paths are one driver's."""
    _check(options)
    folders = _folders(paths, np.random.default_rng(options.seed), listener)
    names = list(folders)
    if options.boards and len(names) > 1:
        raise TinyradsError(
            f"Boards learn one driver's autoencoder, and there are {len(names)} drivers. "
            "Give one driver's folder, or leave out --boards."
        )
    count = -(-len(names) // COHORT)
    parts = np.array_split(np.array(names, object), count)
    jobs = [({name: folders[name] for name in part},) for part in parts]
    cohorts, set_aside = [], {}
    listener(Step("Learning drivers", 0, len(names)))
    learned = _map(Cohort.learn, jobs, options, listener if len(names) == 1 else unheard)
    for done, (cohort, faults) in zip(np.cumsum(list(map(len, parts))), learned, strict=True):
        cohorts += [cohort] if cohort.drivers else []
        set_aside.update(faults)
        listener(Step("Learning drivers", int(done), len(names)))
    if not cohorts:
        raise TinyradsError(next(iter(set_aside.values())))
    fleet = Fleet(options.method, tuple(cohorts), set_aside)
    for note in _notes(fleet):
        listener(Note(note))
    return fleet


def _check(options: Options) -> None:
    if options.method not in (None, *METHODS):
        raise TinyradsError(
            f"Trips have no method {options.method}. Leave out --method, or give "
            f"{' or '.join(METHODS)}."
        )
    usable = _OPTIONS if options.method else _OPTIONS | _DEFAULT_ONLY
    for option in fields(options):
        if option.name not in usable and getattr(options, option.name) not in (option.default, []):
            flag = "from" if option.name == "start" else option.name.replace("_", "-")
            subject = "the published method" if option.name in _DEFAULT_ONLY else "trips"
            raise TinyradsError(f"--{flag} does not apply to {subject}. Leave it out.")


def _folders(
    paths: Sequence[Path], rng: np.random.Generator, listener: Listener
) -> dict[str, list[Trip]]:
    folders = defaultdict[str, list[Trip]](list)
    for path in paths:
        for trip in find_trips(path):
            folders[trip.folders[0]].append(trip)
    if crowded := [name for name, trips in folders.items() if len(trips) > MOST_LEARNED]:
        listener(Note(f"Learning {MOST_LEARNED} trips, drawn at random, of {listed(crowded)}."))
    for name in crowded:
        drawn = np.sort(rng.choice(len(folders[name]), MOST_LEARNED, replace=False))
        folders[name] = [folders[name][n] for n in drawn]
    return folders


def _notes(fleet: Fleet) -> list[str]:
    notes = [f"Set aside: {why}" for why in list(fleet.set_aside.values())[:_MOST_NOTES]]
    if len(fleet.set_aside) > _MOST_NOTES:
        notes.append(f"In all, {len(fleet.set_aside):,} were set aside: see `tinyrads inspect`.")
    drivers = fleet.drivers
    if len(drivers) == 1 and not fleet.method:
        notes.append("With one driver there is nobody to compare with. A fleet does much better.")
    if overfit := [name for name, driver in drivers.items() if driver.overfits]:
        notes.append(
            f"Test errors exceed training errors (Kolmogorov-Smirnov, p < {OVERFIT}) for "
            f"{len(overfit)} of {len(drivers)} drivers: {listed(overfit)}. Chance does that to "
            "1 in 40; beyond that it is overfitting, so give fewer --epochs or smaller --layers."
        )
    return notes


def _judge(cohort: Cohort | None, trips: list[Trip], *how: Any) -> list[Finding]:
    if cohort:
        return cohort.judge(trips, *how)
    return [Finding.unjudged(f"the model has no driver {trip.folders[0]}") for trip in trips]


def _map(work: Callable[..., T], jobs: Sequence[tuple[Any, ...]], *common: Any) -> Iterator[T]:
    """Results in order, from a process for each core if there is work for several."""
    if len(jobs) == 1:
        yield work(*jobs[0], *common)
        return
    from joblib import Parallel, cpu_count, delayed

    pool = Parallel(
        min(cpu_count(), len(jobs), _MOST_WORKERS), return_as="generator", max_nbytes=None
    )
    yield from pool(delayed(work)(*job, *common) for job in jobs)
