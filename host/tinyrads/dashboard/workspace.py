"""The folder in which the page may read and write."""

import os
from itertools import chain, islice
from pathlib import Path

from tinyrads.files import PathLike, check_output
from tinyrads.tables import is_table
from tinyrads.vision.reading import VIDEOS
from tinyrads_codegen.errors import TinyradsError

_MOST_SEEN = 5000  # entries, when suggesting names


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

    def claim(self, path: Path, suffix: str) -> str:
        """Make sure that a file can be written. Returns the question to ask first, if any."""
        if path.suffix != suffix:
            raise TinyradsError(
                f"{self.name(path)} will not do. Give a name that ends in {suffix}."
            )
        check_output(path, [])
        return f"{self.name(path)} exists. Replace it?" if path.exists() else ""

    def listing(self) -> dict[str, list[str]]:
        """Names to suggest, from two levels of folders."""
        found: dict[str, list[str]] = {"models": [], "zones": [], "data": []}
        entries = chain(self.folder.glob("[!.]*"), self.folder.glob("[!.]*/[!.]*"))
        for path in sorted(islice(entries, _MOST_SEEN)):
            if path.suffix == ".safetensors":
                found["models"].append(self.name(path))
            elif path.suffix == ".json":
                found["zones"].append(self.name(path))
            elif path.is_dir() or is_table(path) or path.suffix.lower() in VIDEOS:
                found["data"].append(self.name(path))
        return found
