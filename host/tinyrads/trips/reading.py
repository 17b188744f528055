"""Finds the trips under a path, and whose folder each lies in."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, NoReturn

from tinyrads.tables import is_table
from tinyrads.trips.tracks import is_track
from tinyrads_codegen.errors import TinyradsError

MOST_TRIPS = 2_000_000
_TRIED = 5  # files that `is_trips` opens: labels and notes may lie among the trips


class Trip(NamedTuple):
    root: Path
    home: str  # the name of that folder
    id: str  # the rest of its path

    @property
    def path(self) -> Path:
        return self.root / self.id

    @property
    def folders(self) -> list[str]:
        """The names that may be its driver's, the likeliest first."""
        return [*self.id.split("/")[:-1], self.home]

    @property
    def name(self) -> str:
        """Its id, with the driver in it even if `root` is the driver's own folder."""
        return self.id if "/" in self.id else f"{self.home}/{self.id}"


def is_trips(path: Path) -> bool:
    """Whether it is a GPX file or a folder of trips. A single CSV file is taken for a table."""
    if not path.is_dir():
        return path.suffix.lower() == ".gpx"
    return any(is_track(path / name) for name in islice(_walk(path), _TRIED))


def find_trips(path: Path) -> list[Trip]:
    """Every trip, in the order of its name with numbers counted as numbers."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its name, and "." gets one)
    if not path.is_dir():
        return [Trip(path.parent, whole.parent.name, whole.name)]
    trips = []
    for name in _walk(path):
        trips.append(Trip(path, whole.name, name))
        if len(trips) > MOST_TRIPS:
            raise TinyradsError(f"{path} holds over {MOST_TRIPS:,} trips. Split the fleet.")
    if not trips:
        raise TinyradsError(
            f"{path} holds no trips. Give a folder for each driver, with a CSV or GPX file "
            "for each trip."
        )
    return trips


def _walk(root: Path) -> Iterator[str]:
    def refuse(error: OSError) -> NoReturn:
        raise TinyradsError(f"Cannot list {error.filename}: {error.strerror}. Check its access.")

    for place, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        here = Path(place)
        above = (here.resolve(), *here.resolve().parents)  # a link to one of these is a loop
        folders[:] = [name for name in _shown(folders) if (here / name).resolve() not in above]
        prefix = "".join(f"{part}/" for part in here.relative_to(root).parts)
        for name in _shown(files):
            if name.lower().endswith(".gpx") or is_table(here / name):
                yield prefix + name


def _shown(names: list[str]) -> list[str]:
    """In order, and without what file managers and spreadsheets leave behind."""
    kept = (name for name in names if not name.startswith((".", "~$", "__MACOSX")))
    return sorted(kept, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))
