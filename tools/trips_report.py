"""Measures the figures in docs/trips.md, on a folder of drivers who have x,y trips.

python tools/trips_report.py accuracy DRIVERS
python tools/trips_report.py speed DRIVERS --drivers 200
"""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from sklearn.metrics import roc_auc_score

from tinyrads.options import Options
from tinyrads.scoring import score
from tinyrads.trips import routes
from tinyrads.trips.measuring import measure
from tinyrads.trips.model import COHORT, train
from tinyrads.trips.reading import find_trips

PLANTED = 10
Folders = dict[str, list[Path]]
DRIVERS = click.argument("root", type=click.Path(True, file_okay=False, path_type=Path))


@click.group(help=__doc__)
def main() -> None:
    pass


@contextmanager
def laid_out(folders: Folders) -> Iterator[Path]:
    """Links to the trips, numbered from 0 in each folder."""
    with TemporaryDirectory() as root:
        for name, files in folders.items():
            Path(root, name).mkdir()
            for number, file in enumerate(files):
                Path(root, name, f"{number}.csv").symlink_to(file.resolve())
        yield Path(root)


def shuffled(root: Path, seed: int) -> Folders:
    rng, folders = np.random.default_rng(seed), {}
    for folder in sorted(path for path in root.iterdir() if path.is_dir()):
        files = sorted(folder.glob("*.csv"))
        folders[folder.name] = [files[n] for n in rng.permutation(len(files))]
    return folders


def swapped(folders: Folders) -> Folders:
    """The first trips of each folder become those of the other drivers, in turn."""
    own = list(folders.values())
    return {
        name: [own[(n + 1 + k % (len(own) - 1)) % len(own)][k] for k in range(PLANTED)]
        + own[n][PLANTED:]
        for n, name in enumerate(folders)
    }


def trial(taught: Folders, tested: Folders, options: Options) -> list[tuple[float, ...]]:
    """AUROC, share caught and share of false alarms, for each driver."""
    with laid_out(taught) as first, laid_out(tested) as second:
        scores = score(train([first], options), second)
    owners, numbers = np.array([name.removesuffix(".csv").split("/") for name in scores["id"]]).T
    results: list[tuple[float, ...]] = []
    for own in (owners == name for name in tested):
        odd, alarms = numbers[own].astype(int) < PLANTED, scores["alarm"][own]
        area = roc_auc_score(odd, scores["score"][own])
        results.append((area, alarms[odd].mean(), alarms[~odd].mean()))
    return results


def settings(own: Folders, seed: int) -> Iterator[tuple[str, Folders, Folders, str | None]]:
    """Its name, the trips to learn, those to score, and the method."""
    fleet, names = swapped(own), list(own)
    yield "fleet", fleet, fleet, None
    early = {name: files[PLANTED::2] for name, files in own.items()}
    late = {name: files[:PLANTED] + files[PLANTED + 1 :: 2] for name, files in fleet.items()}
    yield "half learned, the rest scored later", early, late, None
    outsider = names[seed % len(names)]
    visited = {
        name: own[outsider][n * PLANTED :][:PLANTED] + own[name][PLANTED:]
        for n, name in enumerate(names)
        if name != outsider
    }
    yield "strangers from outside the fleet", visited, visited, None
    for name in names:
        yield "one driver", {name: fleet[name]}, {name: fleet[name]}, None
    for method in ("published", "published-relu"):
        yield method, fleet, fleet, method


@main.command()
@DRIVERS
@click.option("--repeats", default=5)
def accuracy(root: Path, repeats: int) -> None:
    """Plant trips in each folder, and see how they rank."""
    results: dict[str, list[tuple[float, ...]]] = {}
    for seed in range(repeats):
        for name, taught, tested, method in settings(shuffled(root, seed), seed):
            options = Options(seed=seed, method=method)
            results.setdefault(name, []).extend(trial(taught, tested, options))
    click.echo("| Setting | AUROC | Caught | False alarms |\n|---|---|---|---|")
    for name, rows in results.items():
        click.echo("| {} | {:.3f} | {:.0%} | {:.1%} |".format(name, *np.mean(rows, 0)))


@main.command()
@DRIVERS
def roads(root: Path) -> None:
    """Match the roads of all trips at once. Few matches should be between drivers."""
    trips = find_trips(root)
    paths = routes.Paths.of([measure(trip).legs for trip in trips])
    owners, selves = np.array([trip.folders[0] for trip in trips]), np.arange(len(trips))
    bends = paths.bends()
    pairs = routes.pairs(routes.segments(routes.match(bends, bends, selves)), paths, paths)
    repeats = routes.repeated_routes(pairs, selves, len(trips))
    click.echo(
        f"{len(trips)} trips of {paths.counts.mean():.0f} legs; "
        f"{len(set(pairs.trip))} share a segment, "
        f"{(owners[pairs.trip] == owners[pairs.other]).mean():.1%} of pairs within one driver; "
        f"{(repeats >= 0).sum()} lie on {len(set(repeats) - {-1})} repeated routes"
    )


@main.command()
@DRIVERS
@click.option("--drivers", default=100)
def speed(root: Path, drivers: int) -> None:
    """Time the commands on a fleet made by repeating these drivers."""
    with TemporaryDirectory() as work:
        own = list(shuffled(root, 0).values())
        # Copies within a cohort would be dropped, which saves time. Trips run backward are not.
        for n, files in enumerate(own[: max(0, COHORT - len(own))]):
            own.append([Path(work, f"{n}-{file.name}") for file in files])
            for file, backward in zip(files, own[-1], strict=True):
                rows = np.loadtxt(file, delimiter=",", skiprows=1)[::-1]
                np.savetxt(backward, rows - rows[0], "%.1f", ",", header="x,y", comments="")
        folders = {str(n): own[n % len(own)] for n in range(drivers)}
        count, model = sum(map(len, folders.values())), Path(work, "fleet.safetensors")
        with laid_out(folders) as fleet:
            for words in (
                ("train", fleet, "--kind", "trips", "-o", model),
                ("score", model, fleet),
            ):
                wall, usage = timed([sys.executable, "-m", "tinyrads", *map(str, words)])
                seconds = usage.ru_utime + usage.ru_stime
                click.echo(
                    f"{words[0]}: {count:,} trips, {count / wall:,.0f} a second, "
                    f"{count / seconds:,.0f} a CPU second, "
                    f"largest process {usage.ru_maxrss >> 10} MiB"
                )
        click.echo(f"model: {model.stat().st_size / drivers / 1000:.0f} kB a driver")


def timed(command: list[str]) -> tuple[float, resource.struct_rusage]:
    """Seconds on the clock, and what the command and its workers used."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{' '.join(command)} failed.")
    return time.monotonic() - start, usage


if __name__ == "__main__":
    main()
