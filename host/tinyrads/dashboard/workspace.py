"""The folder in which the page may read and write."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tinyrads.files import PathLike, check_output
from tinyrads.tables import is_table
from tinyrads.vision.reading import VIDEOS
from tinyrads_codegen.errors import TinyradsError

_MOST_SEEN = 5000  # entries, when suggesting names


class Question(TinyradsError):
    """The user must agree first. The page asks, and repeats the request with "yes"."""


class Workspace:
    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).resolve()
        if not self.folder.is_dir():
            raise TinyradsError(f"{folder} is not a folder. Give one that exists with --folder.")

    def path(self, name: str) -> Path:
        """Links are followed: only the folder's owner can have put them there."""
        path = Path(os.path.normpath(self.folder / name))
        if "\0" in name or not path.is_relative_to(self.folder):
            raise TinyradsError(
                f"{name} is not in {self.folder}. Move it there, or start the dashboard with "
                "another --folder."
            )
        return path

    def name(self, path: Path) -> str:
        whole = path.absolute()
        inside = whole.is_relative_to(self.folder)
        return whole.relative_to(self.folder).as_posix() if inside else str(path)

    def claim(self, path: Path, suffix: str, agreed: bool) -> None:
        """Make sure that a file may be written."""
        if path.suffix != suffix:
            raise TinyradsError(
                f"{self.name(path)} will not do. Give a name that ends in {suffix}."
            )
        check_output(path, [])
        if path.exists() and not agreed:
            raise Question(f"{self.name(path)} exists. Replace it?")

    def listing(self) -> dict[str, list[str]]:
        """Names to suggest, from two levels of folders."""
        found: dict[str, list[str]] = {"models": [], "zones": [], "data": []}
        for path in sorted(islice(self._entries(), _MOST_SEEN)):
            if path.suffix == ".safetensors":
                found["models"].append(self.name(path))
            elif path.suffix == ".json":
                found["zones"].append(self.name(path))
            elif os.path.isdir(path) or is_table(path) or path.suffix.lower() in VIDEOS:  # noqa: PTH112
                found["data"].append(self.name(path))
        return found

    def _entries(self) -> Iterator[Path]:
        for pattern in ("[!.]*", "[!.]*/[!.]*"):
            yield from self.folder.glob(pattern)
