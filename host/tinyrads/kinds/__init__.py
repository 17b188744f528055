"""Each kind of data turns a user's files into samples. A kind is imported only when used."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tinyrads_codegen.errors import TinyradsError

if TYPE_CHECKING:
    from tinyrads.kinds.base import Kind

_CLASSES = {"frames": "Frames", "images": "Images", "table": "Table", "sequences": "Sequences"}


def kind_named(name: str) -> "type[Kind[Any]]":
    if name not in _CLASSES:
        raise TinyradsError(
            f"There is no kind {name!r}. Choose one of {', '.join(_CLASSES)}, trips."
        )
    found: type[Kind[Any]] = getattr(import_module(f"tinyrads.kinds.{name}"), _CLASSES[name])
    return found


def infer_kind(paths: Sequence[Path]) -> str:
    """The kind that these files plainly are."""
    from tinyrads.tables import is_table

    if all(path.is_file() and is_table(path) for path in paths):
        return "table"
    from tinyrads.trips.reading import is_trips

    if all(map(is_trips, paths)):
        return "trips"
    from tinyrads.kinds.frames import is_frames

    for path in paths:
        if not is_frames(path):
            raise TinyradsError(
                f"Cannot tell what kind of data {path} is. Give a folder of pictures, a video or "
                "a table, or say which with --kind."
            )
    return "frames"
