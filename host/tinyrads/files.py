"""Checks on the paths that users give, and writing that never leaves half a file."""

import os
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

from tinyrads_codegen.errors import TinyradsError

PathLike = str | os.PathLike[str]


def existing(path: PathLike) -> Path:
    if not Path(path).exists():
        raise TinyradsError(f"{path} does not exist. Check its spelling.")
    return Path(path)


def check_output(path: Path, inputs: Sequence[Path], folder: bool = False) -> None:
    """Refuse, before any work is done, an output that is unwritable or would spoil an input."""
    _check_replaceable(path)
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest.is_dir() != (folder or nearest != path):
        what = "a folder" if nearest.is_dir() else "a file"
        raise TinyradsError(f"Cannot write {path}, as {nearest} is {what}. Choose another name.")
    if not os.access(nearest if nearest.is_dir() else nearest.parent, os.W_OK):
        raise TinyradsError(f"Cannot write {path}: permission denied. Choose another place.")
    for source in inputs:
        ours, theirs = path.resolve(), source.resolve()
        holder = theirs if theirs.is_dir() else theirs.parent
        if ours == theirs or (folder and (ours == holder or ours.is_relative_to(theirs))):
            raise TinyradsError(f"Writing {path} would spoil {source}. Choose another place.")


def write_atomically(path: Path, content: bytes) -> None:
    """Make `path` hold `content`, or leave it as it was."""
    _check_replaceable(path)
    target = path.resolve()  # a link stays a link
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TinyradsError(
            f"Cannot write {path}: {error.strerror}. Choose a place that is writable and has room."
        ) from error


def _check_replaceable(path: Path) -> None:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise TinyradsError(f"Cannot write {path}, which is a device or a pipe. Name a file.")
